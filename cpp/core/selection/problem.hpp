// The input of the feature selection kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace noisecore::selection {

struct Problem {
  const uint8_t* levels;    // Columns x rows. A column's last level means missing.
  const int32_t* n_levels;  // Per column, including the missing level.
  const double* targets;    // Rows x outputs.
  const double* weights;    // Per row.
  size_t n_rows, n_outputs;

  const uint8_t* get_column(size_t column) const { return levels + column * n_rows; }
};

// Whether each of `columns` has at most 256 levels, and no level at or above its n_levels.
bool has_valid_levels(const Problem& problem, std::span<const int32_t> columns);

}  // namespace noisecore::selection
