// RReliefF's sums. The index has one class, and Metric::targets is scaled to [0, 1].
#pragma once

#include "core/relief/margins.hpp"

namespace noisecore::relief {

struct RegressionSums {
  double& target;            // sum of the target differences
  std::span<double> column;  // sums of the column differences
  std::span<double> product;
};

// `rank_weights` has one weight per neighbour rank; tied rows get the mean weight of their ranks.
void add_regression_sums(const neighbors::Index& index, PointSample sample,
                         std::span<const double> rank_weights, RegressionSums sums);

}  // namespace noisecore::relief
