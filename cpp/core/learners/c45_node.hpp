// The mutable tree representation used for growing and pruning.
#pragma once

#include <algorithm>
#include <numeric>

#include "core/learners/c45.hpp"

namespace noisecore::learners {

// Weights and gains that differ by less than this are equal, as in Weka.
constexpr double kTolerance = 1e-6;

struct WeightedRow {
  int32_t row;
  int32_t label;
  double weight;
};
using WeightedRows = std::vector<WeightedRow>;

struct NodeTest {
  int32_t column = -1;
  int32_t last_left_rank = 0;  // Unused for a categorical column.
};

struct C45Node {
  NodeTest test;
  std::vector<C45Node> children;
  std::vector<double> counts;
  double estimated_errors = 0;  // Summed over the subtree, after pruning.
};

inline double sum_values(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

inline double count_leaf_errors(std::span<const double> counts) {
  return sum_values(counts) - std::ranges::max(counts);
}

inline void add_counts(std::span<const WeightedRow> rows, std::span<double> counts) {
  for (const WeightedRow& row : rows) counts[row.label] += row.weight;
}

// A row's branch (or kMissing) and its position among that branch's rows.
struct RowDestination {
  int32_t branch;
  int32_t position;
};

// Rows with a missing value come first in every non-empty branch, with a fraction of their weight.
std::vector<WeightedRows> split_rows(const TrainingSet& data, NodeTest test,
                                     std::span<const WeightedRow> rows,
                                     std::vector<RowDestination>& destinations);

C45Node grow_tree(const TrainingSet& data, Weights weights, const WeightedRows& rows,
                  const C45Options& options);

void collapse_tree(C45Node& root);

void prune_tree(C45Node& root, const TrainingSet& data, WeightedRows rows,
                const C45Options& options);

}  // namespace noisecore::learners
