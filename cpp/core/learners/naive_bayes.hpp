// Naive Bayes for numeric columns: a normal distribution per class and column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/learners/normal_kernels.hpp"

namespace noisecore::naive_bayes {

struct ClassMoments {
  double weight, mean, variance;
};

// Fills `moments` (columns x classes) for the transformed values, skipping NaN. A class without a
// value gets zeros. The arrays of `transform` need no padding.
void compute_class_moments(const dense::ColumnBlock& block, ColumnTransform transform,
                           const int32_t* labels, const double* weights, size_t n_classes,
                           ClassMoments* moments);

// A column's values are divided by its step and rounded to integers; a step of 0 excludes it.
// `means` and `deviations` are columns x classes.
struct Normals {
  const double *steps, *means, *deviations;
  size_t n_classes;
};

// Adds to `scores` (classes x rows) each class's log probability of the steps that contain the
// row's values. A missing value adds nothing.
void add_log_likelihoods(const dense::ColumnBlock& block, const Normals& normals, double* scores);

}  // namespace noisecore::naive_bayes
