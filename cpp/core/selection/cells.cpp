#include "core/selection/cells.hpp"

#include <algorithm>
#include <vector>

namespace noisecore::selection {
namespace {

template <size_t FixedWidth>
void accumulate_cells(const uint8_t* levels, std::span<const uint8_t> other, size_t n_other_levels,
                      const double* __restrict terms, size_t runtime_width,
                      double* __restrict cells) {
  const size_t width = FixedWidth ? FixedWidth : runtime_width;
  for (size_t row = 0; row < other.size(); ++row) {
    double* cell = cells + (levels[row] * n_other_levels + other[row]) * width;
    for (size_t k = 0; k < width; ++k) cell[k] += terms[row * width + k];
  }
}

}  // namespace

void compute_cell_sums(const Problem& problem, std::span<const int32_t> columns,
                       std::span<const uint8_t> other, double* result) {
  const size_t n_outputs = problem.n_outputs, width = n_outputs + 1;
  const size_t n_other_levels = size_t{std::ranges::max(other)} + 1;
  std::vector<double> terms(problem.n_rows * width), cells;
  for (size_t row = 0; row < problem.n_rows; ++row) {
    terms[row * width] = problem.weights[row];
    for (size_t k = 0; k < n_outputs; ++k)
      terms[row * width + 1 + k] = problem.weights[row] * problem.targets[row * n_outputs + k];
  }
  const auto accumulate = width == 2 ? accumulate_cells<2> : accumulate_cells<0>;
  for (const int32_t column : columns) {
    cells.assign(problem.n_levels[column] * n_other_levels * width, 0);
    accumulate(problem.get_column(column), other, n_other_levels, terms.data(), width,
               cells.data());
    double sum_of_squares = 0, n_cells = 0;
    for (size_t cell = 0; cell < cells.size(); cell += width) {
      if (cells[cell] <= 0) continue;
      ++n_cells;
      for (size_t k = 1; k < width; ++k)
        sum_of_squares += cells[cell + k] * cells[cell + k] / cells[cell];
    }
    *result++ = sum_of_squares;
    *result++ = n_cells;
  }
}

}  // namespace noisecore::selection
