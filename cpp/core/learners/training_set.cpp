#include "core/learners/training_set.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "core/interrupt.hpp"

namespace noisecore::learners {
namespace {

struct KeyedRow {
  uint64_t key;
  int32_t row;
};

// Returns a key that sorts like the value, with -0 equal to +0 and NaN last.
uint64_t make_sort_key(double value) {
  if (std::isnan(value)) return UINT64_MAX;
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  return bits >> 63 ? ~bits : bits | uint64_t{1} << 63;
}

// A stable radix sort that skips constant bytes, which are the majority for integer values.
void sort_by_key(std::span<KeyedRow> items, std::vector<KeyedRow>& scratch) {
  if (items.size() < 128) {
    std::ranges::sort(items, {}, [](KeyedRow item) { return std::pair(item.key, item.row); });
    return;
  }
  uint64_t varying_bits = 0;
  for (const KeyedRow& item : items) varying_bits |= item.key ^ items[0].key;
  if (scratch.size() < items.size()) scratch.resize(items.size());
  std::span<KeyedRow> source = items, target(scratch.data(), items.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if (!(varying_bits >> shift & 255)) continue;
    std::array<uint32_t, 256> starts{};
    for (const KeyedRow& item : source) ++starts[item.key >> shift & 255];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0u);
    for (const KeyedRow& item : source) target[starts[item.key >> shift & 255]++] = item;
    std::swap(source, target);
  }
  if (source.data() != items.data()) std::ranges::copy(source, items.begin());
}

SortedColumn sort_column(RowMajorMatrix matrix, size_t index, int32_t n_categories,
                         std::vector<KeyedRow>& observed, std::vector<KeyedRow>& scratch) {
  observed.clear();
  for (size_t row = 0; row < matrix.n_rows; ++row) {
    const double value = matrix.row(row)[index];
    if (std::isnan(value)) continue;
    if (n_categories && !(0 <= value && value < n_categories)) {
      throw std::invalid_argument("a category code is outside [0, n_categories)");
    }
    observed.push_back({make_sort_key(value), static_cast<int32_t>(row)});
  }
  sort_by_key(observed, scratch);

  SortedColumn column{n_categories, std::vector<double>(n_categories),
                      std::vector<int32_t>(matrix.n_rows, kMissing),
                      std::vector<int32_t>(observed.size())};
  std::iota(column.levels.begin(), column.levels.end(), 0.0);
  int32_t rank = kMissing;
  for (size_t i = 0; i < observed.size(); ++i) {
    if (i == 0 || observed[i].key != observed[i - 1].key) {
      const double value = matrix.row(observed[i].row)[index];
      rank = n_categories ? static_cast<int32_t>(value) : rank + 1;
      if (!n_categories) column.levels.push_back(value);
    }
    column.order[i] = observed[i].row;
    column.ranks[observed[i].row] = rank;
  }
  return column;
}

}  // namespace

TrainingSet::TrainingSet(RowMajorMatrix matrix, std::span<const int32_t> n_categories,
                         std::span<const int32_t> row_labels, int32_t class_count)
    : labels(row_labels.begin(), row_labels.end()), n_classes(class_count) {
  std::vector<KeyedRow> observed, scratch;
  for (size_t index = 0; index < matrix.n_columns; ++index) {
    poll_interrupt();
    columns.push_back(sort_column(matrix, index, n_categories[index], observed, scratch));
  }
}

std::vector<double> TrainingSet::sum_class_weights(Weights weights) const {
  std::vector<double> totals(n_classes);
  for (size_t row = 0; row < n_rows(); ++row) totals[labels[row]] += weights[row];
  return totals;
}

void assign_duplicate_ids(RowMajorMatrix matrix, std::span<int32_t> duplicate_ids) {
  struct EqualRowRange {
    std::span<KeyedRow> rows;  // Equal in every column before `column`.
    size_t column;
  };
  std::vector<KeyedRow> items(matrix.n_rows), scratch;
  for (size_t row = 0; row < matrix.n_rows; ++row) items[row].row = static_cast<int32_t>(row);
  std::vector<EqualRowRange> pending{{items, 0}};
  int32_t n_distinct = 0;
  while (!pending.empty()) {
    const auto [rows, column] = pending.back();
    pending.pop_back();
    if (rows.size() <= 1 || column == matrix.n_columns) {
      for (const KeyedRow& item : rows) duplicate_ids[item.row] = n_distinct;
      ++n_distinct;
      continue;
    }
    if (rows.size() > 1024) poll_interrupt();
    for (KeyedRow& item : rows) item.key = make_sort_key(matrix.row(item.row)[column]);
    sort_by_key(rows, scratch);
    for (size_t end = rows.size(), begin = end; begin-- > 0;) {
      if (begin > 0 && rows[begin - 1].key == rows[begin].key) continue;
      pending.push_back({rows.subspan(begin, end - begin), column + 1});
      end = begin;
    }
  }
}

}  // namespace noisecore::learners
