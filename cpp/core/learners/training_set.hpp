// A labelled table, sorted once and reused by every learner and fold. A fit takes one weight per
// row, and ignores rows of weight zero.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace noisecore::learners {

using Weights = std::span<const double>;

constexpr int32_t kMissing = -1;

// A row-major matrix. Categorical values are codes, and NaN is missing.
struct RowMajorMatrix {
  const double* values;
  size_t n_rows;
  size_t n_columns;

  const double* row(size_t index) const { return values + index * n_columns; }
};

struct SortedColumn {
  int32_t n_categories;        // 0 for a numeric column.
  std::vector<double> levels;  // The distinct values, ascending; for categories, every code.
  std::vector<int32_t> ranks;  // Each row's position in `levels`, or kMissing.
  std::vector<int32_t> order;  // The non-missing rows, by rank and then by index.

  bool is_categorical() const { return n_categories > 0; }
};

struct TrainingSet {
  TrainingSet(RowMajorMatrix matrix, std::span<const int32_t> n_categories,
              std::span<const int32_t> row_labels, int32_t class_count);

  size_t n_rows() const { return labels.size(); }
  std::vector<double> sum_class_weights(Weights weights) const;

  std::vector<SortedColumn> columns;
  std::vector<int32_t> labels;
  size_t n_classes;
};

// Sets duplicate_ids[row] to the row's index among the distinct rows, in lexicographic order with
// missing values last.
void assign_duplicate_ids(RowMajorMatrix matrix, std::span<int32_t> duplicate_ids);

// A value in [low, high) halfway between the two, without overflow.
inline double midpoint(double low, double high) {
  const double middle = low / 2 + high / 2;
  return low <= middle && middle < high ? middle : low;
}

}  // namespace noisecore::learners
