// Holte's 1R: a rule on the single column with the lowest training error.
#pragma once

#include "core/learners/training_set.hpp"

namespace noisecore::learners {

struct OneRule {
  int32_t column = 0;
  // Every break is the lower bound of a numeric bucket. A categorical column has a bucket per
  // category.
  std::vector<double> breaks;
  // Buckets x classes; the last bucket holds the missing values.
  std::vector<double> counts;
};

OneRule fit_one_r(const TrainingSet& data, Weights weights, double min_bucket);

}  // namespace noisecore::learners
