// The association of the targets with the cells of a contingency table.
#pragma once

#include <span>

#include "core/selection/problem.hpp"

namespace noisecore::selection {

// For each of `columns`, crosses its levels with `other` (a level per row), and writes two values:
// the sum over cells and outputs of (weighted target sum)^2 / (weight), and the number of cells
// with a positive weight.
void compute_cell_sums(const Problem& problem, std::span<const int32_t> columns,
                       std::span<const uint8_t> other, double* result);

}  // namespace noisecore::selection
