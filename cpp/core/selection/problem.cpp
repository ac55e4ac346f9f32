#include "core/selection/problem.hpp"

#include <algorithm>

namespace noisecore::selection {

bool has_valid_levels(const Problem& problem, std::span<const int32_t> columns) {
  return std::ranges::all_of(columns, [&](int32_t column) {
    uint8_t max_level = 0;
    for (const uint8_t level : std::span(problem.get_column(column), problem.n_rows))
      max_level = std::max(max_level, level);
    return max_level < problem.n_levels[column] && problem.n_levels[column] <= 256;
  });
}

}  // namespace noisecore::selection
