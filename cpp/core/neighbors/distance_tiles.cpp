#include "core/neighbors/distance_tiles.hpp"

#include <algorithm>

namespace noisecore::neighbors {
namespace {

constexpr size_t kMaxCachedDifferences = size_t(1) << 23;
// A pair of rows with missing values costs about as much as a pass over this many slots.
constexpr int kSlotsPerPair = 16;

}  // namespace

DistanceTiles::DistanceTiles(const Index& index) : index_(index), first_slot_{0} {
  const Space& space = index.space();
  const Points& points = index.points();
  const Rows& table = space.rows();
  for (int label = 0; label < space.n_classes(); ++label) {
    for (int32_t point = points.class_begin[label]; point < points.class_begin[label + 1];
         ++point) {
      counts_.push_back(points.count[point]);
      rows_.push_back(points.row[point]);
    }
    while (rows_.size() % kTilePoints) {
      counts_.push_back(0);
      rows_.push_back(rows_.back());
    }
    first_slot_.push_back(int32_t(rows_.size()));
  }
  if (uses_bits()) return;

  const int columns = table.n_columns();
  tiles_.resize(size_t(n_slots()) * columns);
  for (int32_t start = 0; start < n_slots(); start += kTilePoints) {
    double* out = &tiles_[size_t(start) * columns];
    for (int column = 0; column < columns; ++column) {
      for (int i = 0; i < kTilePoints; ++i) *out++ = table.value_at(rows_[start + i], column);
    }
  }

  if (!table.any_missing()) return;
  for (int32_t point : points.of_row) slot_of_row_.push_back(slot_of(point));
  build_missing_runs();
  cache_missing_differences();
}

void DistanceTiles::build_missing_runs() {
  const Space& space = index_.space();
  std::vector<std::vector<int32_t>> by_column(space.rows().n_columns());
  for (int label = 0; label < space.n_classes(); ++label) {
    for (int32_t i = 0; i < index_.points().class_size(label); ++i) {
      const int32_t slot = first_slot_[label] + i;
      for (int32_t column : space.rows().missing_columns(rows_[slot])) {
        by_column[column].push_back(slot);
      }
    }
    for (int32_t column : space.incomplete_columns()) {
      if (by_column[column].empty()) continue;
      missing_slots_.insert(missing_slots_.end(), by_column[column].begin(),
                            by_column[column].end());
      missing_runs_.push_back({label, column, missing_slots_.size()});
      by_column[column].clear();
    }
  }
}

void DistanceTiles::cache_missing_differences() {
  const size_t columns = index_.space().rows().n_columns();
  const size_t n_cached = std::min(missing_runs_.size(), kMaxCachedDifferences / n_slots());
  missing_differences_.resize(index_.space().n_classes() * columns);
  for (const MissingRun& run : std::span(missing_runs_).first(n_cached)) {
    auto& differences = missing_differences_[run.label * columns + run.column];
    differences.resize(n_slots());
    fill_missing_differences(run.label, run.column, 0, n_slots(), differences.data());
  }
}

int32_t DistanceTiles::slot_of(int32_t point) const {
  const int label = index_.space().label_of(index_.points().row[point]);
  return first_slot_[label] + point - index_.points().class_begin[label];
}

void DistanceTiles::fill_missing_differences(int label, int column, int32_t begin, int32_t end,
                                             double* out) const {
  const Space& space = index_.space();
  // A missing value widens no range, so the scale of the index applies to every query.
  const Query unwidened;
  for (int32_t slot = begin; slot < end; ++slot) {
    const double value = space.get_scaled_value(unwidened, space.rows(), rows_[slot], column);
    *out++ = space.compute_missing_difference(column, label, value, space.label_of(rows_[slot]));
  }
}

const double* DistanceTiles::get_missing_differences(const Query& query, int column, int32_t slot,
                                                     double* scratch) const {
  const size_t entry = size_t(query.label) * query.rows->n_columns() + column;
  if (entry < missing_differences_.size() && !missing_differences_[entry].empty()) {
    return &missing_differences_[entry][slot];
  }
  fill_missing_differences(query.label, column, slot, slot + kTilePoints, scratch);
  return scratch;
}

void DistanceTiles::add_missing_differences(const Query& query, WeightedRows others,
                                            std::vector<double>& scratch, double* out) const {
  const Space& space = index_.space();
  if (missing_runs_.empty() || others.count < n_slots() / kSlotsPerPair) {
    return space.add_missing_differences(query, others, out);
  }
  std::vector<double>& weights = scratch;
  weights.assign(n_slots(), 0);
  for (int i = 0; i < others.count; ++i) weights[slot_of_row_[others.rows[i]]] += others.weights[i];

  for (int32_t column : query.rows->missing_columns(query.row)) {
    double sums[kTilePoints] = {}, computed[kTilePoints];
    for (int32_t slot = 0; slot < n_slots(); slot += kTilePoints) {
      const double* differences = get_missing_differences(query, column, slot, computed);
      for (int i = 0; i < kTilePoints; ++i) sums[i] += weights[slot + i] * differences[i];
    }
    for (double sum : sums) out[column] += sum;
  }
  // All rows of a class with a missing value in a column have the same difference from the query.
  size_t position = 0;
  for (const auto [label, column, end] : missing_runs_) {
    double weight = 0;
    for (; position < end; ++position) weight += weights[missing_slots_[position]];
    const double value = space.get_scaled_value(query, *query.rows, query.row, column);
    if (weight == 0 || std::isnan(value)) continue;
    out[column] += weight * space.compute_missing_difference(column, label, value, 0);
  }
}

}  // namespace noisecore::neighbors
