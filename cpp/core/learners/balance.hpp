// Predicts classes from probabilities so that the per-class error rates are about equal.
#pragma once

#include <vector>

#include "core/learners/training_set.hpp"

namespace noisecore::learners {

// Added to every probability, to keep their ratios finite.
inline constexpr double kProbabilityFloor = 1e-6;

// Returns a multiplier per class. `probabilities` is rows x classes.
std::vector<double> fit_class_factors(RowMajorMatrix probabilities, std::span<const int32_t> labels,
                                      Weights weights);

// Writes the argmax of the probabilities scaled by fit_class_factors.
void predict_balanced(RowMajorMatrix probabilities, std::span<const int32_t> labels,
                      Weights weights, std::span<int32_t> predictions);

}  // namespace noisecore::learners
