// SIMD kernels for a normal distribution per class and column.
#pragma once

#include "core/dense/column_block.hpp"
#include "core/simd/dispatch.hpp"

namespace noisecore::naive_bayes {

// The per-column arrays of the kernels are padded to a multiple of this.
constexpr size_t kPadding = 8;

// Maps x to (x * factor - offsets[column]) / divisors[column], then optionally to an integer.
struct ColumnTransform {
  double factor;
  const double *offsets, *divisors;
  bool is_rounded;
};

// Each array is classes x `stride`. The sums are of the differences from `origins`.
struct MomentSums {
  double *origins, *weights, *sums, *square_sums;
  size_t stride;
};

// The log density log_peak - slope * (x - mean)^2, with the lower bound `floor`.
struct LogDensity {
  double mean, log_peak, slope, floor;
};

struct NormalKernels {
  // Skips NaN. A lane is a column, so each sum adds its rows in order on every instruction set.
  void (*add_moments)(const dense::ColumnBlock& block, const ColumnTransform& transform,
                      const int32_t* labels, const double* weights, const MomentSums& sums);
  // Divides `values` by `step` and rounds them to integers, in place.
  void (*round_to_steps)(double* values, size_t count, double step);
  // Writes each integer value minus `low`, clamped to [0, last]. NaN gives last + 1. `indices` is
  // padded to a multiple of kPadding.
  void (*compute_indices)(const double* values, size_t count, double low, double last,
                          int32_t* indices);
  // NaN adds nothing.
  void (*add_log_densities)(const double* values, size_t count, LogDensity density, double* scores);
};

}  // namespace noisecore::naive_bayes

namespace noisecore {
NOISECORE_DISPATCH(naive_bayes::NormalKernels, normal_kernels)
}  // namespace noisecore
