// Prediction and leaf lookup for a forest.
#pragma once

#include <span>

#include "core/learners/forest/model.hpp"

namespace noisecore::forest {

struct ForestView {
  std::span<const TreeSize> sizes;
  const ForestNode* nodes;
  const BinSet* sets;
  const LeafProbability* probabilities;
};

// The out-of-bag bit masks from grow_trees, and the training index of every query row.
struct OutOfBag {
  const uint64_t* masks = nullptr;
  size_t words_per_tree = 0;
  const int32_t* rows = nullptr;
};

// Adds every tree's class probabilities to `votes` (rows x classes). If `out_of_bag.masks` is set,
// a tree votes only on its out-of-bag rows.
void add_votes(const ForestView& forest, const BinMatrix& bins, OutOfBag out_of_bag,
               size_t n_classes, double* votes);

// The same for regression trees. `sums` is rows x 2: the sum of the leaf means, and the tree count.
void add_means(const ForestView& forest, const BinMatrix& bins, OutOfBag out_of_bag, double* sums);

// Writes rows x trees: the position of each row's leaf among its tree's nodes.
void find_leaves(const ForestView& forest, const BinMatrix& bins, int32_t* leaves);

}  // namespace noisecore::forest
