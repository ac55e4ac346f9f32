// Selects a node's test by gain ratio.
#pragma once

#include <memory>
#include <optional>

#include "core/learners/c45_split_point.hpp"

namespace noisecore::learners {

// A node's rows and, per column, those with a non-missing value in sorted order. A column
// that is constant in an ancestor has no entries.
struct NodeRows {
  // Allocates the entries unless `buffer` provides them.
  NodeRows(WeightedRows node_rows, size_t n_columns, std::unique_ptr<RankEntry[]> buffer = nullptr)
      : rows(std::move(node_rows)),
        entries(buffer ? std::move(buffer)
                       : std::make_unique_for_overwrite<RankEntry[]>(rows.size() * n_columns)),
        n_observed(n_columns) {}

  RankEntry* get_column_begin(size_t column) const { return entries.get() + column * rows.size(); }
  std::span<const RankEntry> get_sorted_entries(size_t column) const {
    return {get_column_begin(column), n_observed[column]};
  }

  WeightedRows rows;
  std::unique_ptr<RankEntry[]> entries;
  std::vector<size_t> n_observed;
};

class C45SplitFinder {
 public:
  C45SplitFinder(const TrainingSet& data, Weights weights, const C45Options& options);

  std::optional<NodeTest> select_test(const NodeRows& node, std::span<const double> counts);

 private:
  struct SplitCandidate {
    int32_t column;
    int32_t low_rank, high_rank;  // The ranks on either side of a numeric split.
    double gain, ratio;
  };

  std::optional<SplitCandidate> evaluate_categorical(const NodeRows& node, int32_t column,
                                                     const ClassWeights& observed);
  std::optional<SplitCandidate> evaluate_numeric(const NodeRows& node, int32_t column,
                                                 const ClassWeights& observed);
  void sum_class_weights(const NodeRows& node, std::span<const RankEntry> entries,
                         ClassWeights& out) const;
  double compute_gain_ratio(double gain, double branch_x_log_x, double observed_weight) const;
  int32_t find_threshold_rank(const SplitCandidate& candidate) const;

  const TrainingSet& data_;
  Weights weights_;
  C45Options options_;
  // High-cardinality columns, whose gain would inflate the average.
  std::vector<bool> excluded_from_average_;

  // Class weights of the node, of its rows that are non-missing in the current column, and of one
  // category.
  ClassWeights node_weights_, observed_, branch_;
  bool has_integer_weights_ = false;  // Of the current node.
  SplitPointFinder split_point_finder_;
  std::vector<SplitCandidate> candidates_;
};

}  // namespace noisecore::learners
