// The logarithm of a window's sum over the rows of each class, as queries x classes.
#pragma once

#include "core/parzen/window.hpp"

namespace noisecore::parzen {

// The fraction of a sum that may be truncated. With rounding, the log error stays below 1e-4.
constexpr double kTailTolerance = 1e-6;

void write_exact_log_sums(const neighbors::DistanceTiles& distance_tiles,
                          const neighbors::Rows& source, std::span<const int32_t> rows,
                          const Window& window, bool leave_one_out, double* out);

// For a Gaussian window on a Euclidean index with float32 tiles. Writes NaN wherever the float32
// error bound is too large.
void write_float32_log_sums(const neighbors::Index& index, const neighbors::Rows& source,
                            std::span<const int32_t> rows, const Window& window, bool leave_one_out,
                            double* out);

}  // namespace noisecore::parzen
