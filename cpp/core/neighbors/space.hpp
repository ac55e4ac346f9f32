// The definition of distance, in float64. Searches only screen candidates; this class ranks them.
#pragma once

#include <span>
#include <vector>

#include "core/neighbors/distribution.hpp"
#include "core/neighbors/exact.hpp"
#include "core/neighbors/rows.hpp"

namespace noisecore::neighbors {

enum class MissingRule {
  // The expected difference under the column's distribution in the row's class (ReliefF).
  expected,
  // The expected difference under the distribution of all rows, which does not leak the label.
  pooled,
  // The maximum possible difference; a query widens the ranges to include itself (Weka's IBk).
  farthest,
};

struct Metric {
  bool euclidean = false;
  MissingRule missing = MissingRule::expected;
  std::vector<double> low;         // per numeric column
  std::vector<double> range;       // per numeric column; covers the rows' values
  std::vector<double> importance;  // per column, in [0, 1]; scales distances, not differences
  std::vector<double> targets;     // per row, or empty; rows that differ in it are not duplicates
  std::vector<int32_t> duplicate_counts;  // per row, or empty; the number of rows it represents
  int max_categories = 0;
  bool queries_incomplete = false;  // whether external queries may have missing values
};

// Scales numeric columns: (value - low) * inverse_range is in [0, 1].
// weight = inverse_range * importance.
struct Scale {
  std::vector<double> low, inverse_range, weight;
};

// A row from which distances are measured.
struct Query {
  const Rows* rows = nullptr;
  int32_t row = 0;
  int32_t label = 0;  // n_classes for an external query
  bool is_widened = false;
  Scale widened;
  // Conversion buffers for tables that are not Rows::is_direct().
  std::vector<double> values;
  mutable std::vector<double> other_values;

  const double* numeric() const {
    return rows->is_direct() ? rows->numeric + size_t(row) * rows->n_numeric : values.data();
  }
};

class Space {
 public:
  Space(const RowBlocks& blocks, std::span<const int32_t> labels, int n_classes, Metric metric);

  const Rows& rows() const { return rows_; }
  const Metric& metric() const { return metric_; }
  const Scale& scale() const { return scale_; }
  const Scale& scale(const Query& query) const { return query.is_widened ? query.widened : scale_; }
  int n_classes() const { return n_classes_; }
  int32_t label_of(int32_t row) const { return labels_[row]; }
  bool is_weighted() const { return is_weighted_; }
  // The columns that have a missing value in rows().
  const std::vector<int32_t>& incomplete_columns() const { return incomplete_columns_; }

  // A wide table of few integers per column, such as genotypes, is also stored in bytes: the scaled
  // values times max_level(), which is 1, 2 or 4. For other tables max_level() is 0.
  int max_level() const { return max_level_; }
  const uint8_t* levels_of(int32_t row) const { return &levels_[size_t(row) * rows_.n_numeric]; }

  // `source` is rows() or another table with the same columns.
  void set_query(Query& query, const Rows& source, int32_t row) const;

  double compute_distance(const Query& query, int32_t row) const;

  // out[column] = the weighted sum of the query's differences from `others`. Requires
  // rows().is_direct().
  void sum_weighted_differences(const Query& query, WeightedRows others, double* out) const;
  // The two terms of that sum. sum_observed_differences takes several queries with many `others`
  // each, and writes queries x columns; add_missing_differences adds to the output of one query.
  void sum_observed_differences(std::span<const Query> queries, const WeightedRows* others,
                                double* out) const;
  void add_missing_differences(const Query& query, WeightedRows others, double* out) const;

  // A numeric value on the query's scale, or a category code; NaN if missing.
  double get_scaled_value(const Query& query, const Rows& source, int32_t row, int column) const {
    return scale_value(scale(query), source.value_at(row, column), column);
  }

  // The difference between a missing value in class `label` and the scaled `value`. A NaN `value`
  // is a missing value in class `other_label`.
  double compute_missing_difference(int column, int label, double value, int other_label) const;

  // Requires a column that has missing values, and a rule other than MissingRule::farthest.
  const Distribution& distribution(int column, int label) const {
    const std::vector<Distribution>& by_class = distributions_[column];
    const Distribution& class_distribution = by_class[get_distribution_index(label)];
    return class_distribution.empty() ? by_class.back() : class_distribution;
  }

 private:
  double scale_value(const Scale& scale, double value, int column) const {
    return column < rows_.n_numeric ? (value - scale.low[column]) * scale.inverse_range[column]
                                    : value;
  }
  int get_distribution_index(int label) const {
    return metric_.missing == MissingRule::pooled ? 0 : label;
  }
  void fit_distributions(int column);
  void store_levels();
  bool has_levels(const Query& query) const { return max_level_ && query.rows == &rows_; }
  const double* get_direct_numeric() const;
  void sum_category_mismatches(const Query& query, WeightedRows others, double* out) const;
  template <class Visit>
  void visit_missing(const Query& query, int32_t row, Visit visit) const;

  Rows rows_;
  std::span<const int32_t> labels_;
  int n_classes_;
  Metric metric_;
  Scale scale_;
  bool is_weighted_;
  int max_level_ = 0;
  std::vector<uint8_t> levels_;
  std::vector<int32_t> incomplete_columns_;
  // Per column: one distribution per class and a pooled one, and their pairwise differences.
  std::vector<std::vector<Distribution>> distributions_;
  std::vector<std::vector<double>> missing_pair_differences_;
};

}  // namespace noisecore::neighbors
