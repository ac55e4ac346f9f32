// Quinlan's C4.5, with the rules of Weka's J48.
#pragma once

#include "core/learners/training_set.hpp"

namespace noisecore::learners {

enum class GrowthMode {
  pruned,
  unpruned,  // Collapses only subtrees that do not reduce the training error.
  full,      // Splits while `min_leaf` allows, regardless of the gain.
};

struct C45Options {
  GrowthMode growth;
  double min_leaf;
  double confidence;
  double z;  // The normal quantile that leaves `confidence` in the upper tail.
};

// Nodes in breadth-first order. The children of node i are children[i] up to children[i + 1].
template <template <class> class Sequence>
struct TreeArrays {
  Sequence<int32_t> columns;    // -1 at a leaf.
  Sequence<double> thresholds;  // NaN unless the test is numeric.
  Sequence<int32_t> children;
  Sequence<double> counts;  // Nodes x classes.
};

template <class T>
using Owned = std::vector<T>;
template <class T>
using Borrowed = std::span<const T>;
using C45Tree = TreeArrays<Owned>;
using C45TreeView = TreeArrays<Borrowed>;

C45Tree fit_c45(const TrainingSet& data, Weights weights, const C45Options& options);

// A row with a missing value is distributed over all branches in proportion to their training
// weight.
void predict_tree(const C45TreeView& tree, RowMajorMatrix rows, std::span<double> probabilities);

// A row with a missing value follows the branch with the maximum weight. A row stops at a node
// where its category had no training rows.
void find_leaves(const C45TreeView& tree, RowMajorMatrix rows, std::span<int32_t> leaves);

}  // namespace noisecore::learners
