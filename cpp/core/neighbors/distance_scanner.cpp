#include "core/neighbors/distance_scanner.hpp"

#include <algorithm>
#include <bit>

namespace noisecore::neighbors {
namespace {

// The number of columns of a tile that stay in the L1 cache for all queries of a batch.
constexpr int kColumnBlock = 64;

}  // namespace

SelectedPoints::SelectedPoints(const DistanceTiles& distance_tiles)
    : distances(std::make_unique_for_overwrite<double[]>(distance_tiles.n_slots() + 8)),
      weights(std::make_unique_for_overwrite<double[]>(distance_tiles.n_slots() + 8)),
      rows(std::make_unique_for_overwrite<int32_t[]>(distance_tiles.n_slots())) {}

DistanceScanner::DistanceScanner(const DistanceTiles& distance_tiles, SearchRadius search_radius,
                                 bool leave_one_out)
    : distance_tiles_(distance_tiles),
      space_(distance_tiles.index().space()),
      leave_one_out_(leave_one_out),
      // For short rows, keeping the distances in the cache is faster than a large batch.
      batch_size_(std::clamp<size_t>(
          std::min(space_.rows().n_columns() / 4, (1 << 20) / distance_tiles.n_slots()), 4,
          QueryBatch::kMaxQueries)),
      batch_(distance_tiles.index(), search_radius),
      counts_(distance_tiles.counts()),
      distances_(batch_size_ * distance_tiles.n_slots()),
      terms_(batch_size_) {}

void DistanceScanner::compute_distances() {
  const Packs* packs = distance_tiles_.index().packs();
  if (distance_tiles_.uses_bits()) query_words_.resize(size_t(kPackBatch) * packs->words());
  for (size_t q = 0; q < queries().size(); ++q) {
    if (distance_tiles_.uses_bits()) {
      packs->pack_row(space_, *queries()[q].rows, queries()[q].row,
                      &query_words_[q * packs->words()]);
    } else {
      set_query_terms(q);
    }
  }
  for (int label = 0; label < space_.n_classes(); ++label) {
    distance_tiles_.uses_bits() ? compute_bit_distances(label) : compute_tile_distances(label);
  }
}

void DistanceScanner::compute_bit_distances(int label) {
  constexpr int32_t kStep = 64;
  float values[kPackBatch * kStep];
  const int32_t n_points = distance_tiles_.index().points().class_size(label);
  const PackedQueries packed{query_words_.data(), nullptr, int(queries().size())};
  for (int32_t begin = 0; begin < n_points; begin += kStep) {
    const int32_t end = std::min(begin + kStep, n_points);
    packed_kernels().scan(distance_tiles_.index().packs()->view(label), packed, begin, end, values,
                          kStep);
    for (size_t q = 0; q < queries().size(); ++q) {
      double* out =
          &distances_[q * distance_tiles_.n_slots() + distance_tiles_.first_slot(label) + begin];
      std::copy_n(values + q * kStep, end - begin, out);
      if (space_.metric().euclidean) distance_kernels().apply_sqrt(out, end - begin);
    }
  }
}

void DistanceScanner::set_query_terms(size_t q) {
  const Query& query = queries()[q];
  const Rows& source = *query.rows;
  QueryTerms& terms = terms_[q];
  terms.center.resize(source.n_columns());
  for (int i = 0; i < source.n_columns(); ++i) terms.center[i] = source.value_at(query.row, i);
  terms.weight = space_.metric().importance;
  std::ranges::copy(space_.scale(query).weight, terms.weight.begin());
  // finish_tile adds the columns in which the query has a missing value.
  for (int32_t column : source.missing_columns(query.row)) {
    terms.center[column] = terms.weight[column] = 0;
  }
  if (terms.clamp_max.empty() && (source.n_categorical || space_.rows().any_missing())) {
    terms.clamp_max.assign(source.n_numeric, INFINITY);
    terms.clamp_max.resize(source.n_columns(), 1);
    terms.missing.resize(source.n_columns());
  }
}

void DistanceScanner::compute_tile_distances(int label) {
  const DistanceKernels& kernels = distance_kernels();
  const Metric& metric = space_.metric();
  for (size_t q = 0; q < queries().size(); ++q) {
    const Query& query = queries()[q];
    for (int32_t column : space_.incomplete_columns()) {
      const double value = space_.get_scaled_value(query, *query.rows, query.row, column);
      terms_[q].missing[column] =
          std::isnan(value) ? 0
                            : space_.compute_missing_difference(column, label, value, query.label) *
                                  metric.importance[column];
    }
  }
  const int columns = space_.rows().n_columns();
  const uint32_t batch_mask = ~0u >> (32 - queries().size());
  int32_t slot = distance_tiles_.first_slot(label);
  for (uint32_t mask : batch_.query_masks(label)) {
    for (int start = 0; (mask & batch_mask) && start < columns; start += kColumnBlock) {
      for (uint32_t pending = mask & batch_mask; pending; pending &= pending - 1) {
        const size_t q = std::countr_zero(pending);
        const QueryTerms& terms = terms_[q];
        const bool has_clamp = !terms.clamp_max.empty();
        kernels.add_tile(distance_tiles_.tile(slot) + size_t(start) * kTilePoints,
                         std::min(kColumnBlock, columns - start),
                         {&terms.center[start], &terms.weight[start],
                          has_clamp ? &terms.clamp_max[start] : nullptr,
                          has_clamp ? &terms.missing[start] : nullptr, metric.euclidean},
                         start == 0, &distances_[q * distance_tiles_.n_slots() + slot]);
        if (start + kColumnBlock >= columns) finish_tile(q, slot);
      }
    }
    slot += kTilePoints;
  }
}

inline void DistanceScanner::finish_tile(size_t q, int32_t slot) {
  const Query& query = queries()[q];
  const bool squared = space_.metric().euclidean;
  double* sums = &distances_[q * distance_tiles_.n_slots() + slot];
  for (int32_t column : query.rows->missing_columns(query.row)) {
    double scratch[kTilePoints];
    const double zero = 0;
    distance_kernels().add_tile(
        distance_tiles_.get_missing_differences(query, column, slot, scratch), 1,
        {&zero, &space_.metric().importance[column], nullptr, nullptr, squared}, false, sums);
  }
  if (squared) distance_kernels().apply_sqrt(sums, kTilePoints);
}

template <class Visit>
void DistanceScanner::visit_spans(size_t query, int label, Visit visit) {
  const int32_t self = leave_one_out_ ? batch_.point_of(query) : -1;
  if (self >= 0) --counts_[distance_tiles_.slot_of(self)];
  const auto masks = batch_.query_masks(label);
  const auto is_marked = [query](uint32_t mask) { return mask >> query & 1; };
  for (auto end = masks.begin();;) {
    const auto begin = std::find_if(end, masks.end(), is_marked);
    if (begin == masks.end()) break;
    end = std::find_if_not(begin, masks.end(), is_marked);
    const int32_t slot =
        distance_tiles_.first_slot(label) + int32_t(begin - masks.begin()) * kTilePoints;
    visit(DistanceSpan{distances(query) + slot, &counts_[slot], &distance_tiles_.rows()[slot],
                       int32_t(end - begin) * kTilePoints});
  }
  if (self >= 0) ++counts_[distance_tiles_.slot_of(self)];
}

double DistanceScanner::find_nearest_distance(size_t query, int label) {
  double min_distance = INFINITY;
  visit_spans(query, label, [&](const DistanceSpan& span) {
    min_distance = std::min(min_distance, distance_kernels().find_min_distance(span));
  });
  return min_distance;
}

Moments DistanceScanner::compute_moments(size_t query, int label, double center) {
  Moments total{0, 0};
  visit_spans(query, label, [&](const DistanceSpan& span) {
    const Moments part = distance_kernels().compute_moments(span, center);
    total = {total.sum + part.sum, total.sum_of_squares + part.sum_of_squares};
  });
  return total;
}

void DistanceScanner::select_points(size_t query, int label, double low, double high,
                                    SelectedPoints& selection) {
  if (high < std::max(low, 0.0)) return;
  visit_spans(query, label, [&](const DistanceSpan& span) {
    const int32_t position = selection.size;
    selection.size +=
        distance_kernels().select_points(span, low, high, &selection.distances[position],
                                         &selection.weights[position], &selection.rows[position]);
  });
}

}  // namespace noisecore::neighbors
