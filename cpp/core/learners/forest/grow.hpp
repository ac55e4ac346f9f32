// Grows the trees of a random forest.
#pragma once

#include "core/learners/forest/splitter.hpp"

namespace noisecore::forest {

struct GrowOptions {
  SplitOptions split;
  size_t n_classes;
  size_t max_depth;
  // Empty for classification. Otherwise a target from -1 to 1 per row; `n_classes` is then 2 and
  // every label 0.
  std::span<const double> targets;
};

// Grows one independent tree per seed. Every tree writes a row of `out_of_bag` and adds each
// column's fraction of its impurity decrease to `importances`.
ForestArrays grow_trees(const BinMatrix& bins, const BootstrapSampler& sampler,
                        const GrowOptions& options, std::span<const uint64_t> seeds,
                        uint64_t* out_of_bag, double* importances);

}  // namespace noisecore::forest
