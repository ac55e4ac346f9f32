// Float64 loops over the columns of a row. They skip missing values, whose terms Space adds.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/simd/dispatch.hpp"

namespace noisecore::neighbors {

// Rows of a row-major block, each with a weight.
struct WeightedRows {
  const int32_t* rows;
  const double* weights;
  int count;
};

}  // namespace noisecore::neighbors

namespace noisecore {

struct ExactKernels {
  bool (*any_nan)(const double* values, size_t count);
  bool (*any_float32_nan)(const float* values, size_t count);
  // out = values * factor.
  void (*scale_values)(const double* values, double factor, int count, double* out);
  void (*scale_float32_values)(const float* values, double factor, int count, double* out);
  bool (*any_negative_code)(const char* codes, int code_bytes, size_t count);
  // The sum of |a - b| * weight, or of its square.
  double (*sum_differences)(const double* a, const double* b, const double* weight, int columns,
                            bool squared);
  int (*count_mismatches)(const char* a, const char* b, int code_bytes, int columns);
  // out = inverse_range * the weighted sum of |query - row| over `others`.
  void (*sum_weighted_differences)(const double* query, const double* block, size_t stride,
                                   const double* inverse_range, int columns,
                                   neighbors::WeightedRows others, double* out);
  // out = the summed weight of those `others` that differ from the query.
  void (*sum_weighted_mismatches)(const char* query, const char* block, int code_bytes, int columns,
                                  neighbors::WeightedRows others, double* out);
  // Writes (value - low) * factor. Returns false if any value - low is not an integer.
  bool (*convert_to_levels)(const double* values, const double* low, const double* factor,
                            int columns, uint8_t* levels);
  int (*sum_level_differences)(const uint8_t* a, const uint8_t* b, int columns);
  // out = unit * the weighted sum of |query - row| over `others`, for levels of at most 4.
  void (*sum_weighted_level_differences)(const uint8_t* query, const uint8_t* block, double unit,
                                         int columns, neighbors::WeightedRows others, double* out);
};

NOISECORE_DISPATCH(ExactKernels, exact_kernels)

}  // namespace noisecore
