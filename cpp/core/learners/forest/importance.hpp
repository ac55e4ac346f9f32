// Column importances from out-of-bag rows, which do not reward a column for its number of levels.
#pragma once

#include "core/learners/forest/predict.hpp"

namespace noisecore::forest {

// The training rows. In regression, every label is 0; in classification, `targets` is empty.
struct WeightedTargets {
  std::span<const int32_t> labels;
  size_t n_classes;
  std::span<const double> targets, weights;
};

// Adds to each column's entry of `gains`, for every split on it, the decrease in impurity of the
// tree's out-of-bag rows minus the decrease expected from a random split of the same sizes.
void add_out_of_bag_gains(ForestView forest, const BinMatrix& bins, const uint64_t* masks,
                          const WeightedTargets& data, double* gains);

}  // namespace noisecore::forest
