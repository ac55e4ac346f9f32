// Duplicate rows of a class are merged into one point with a count, so their ties cost no time.
#pragma once

#include <span>
#include <vector>

#include "core/neighbors/space.hpp"

namespace noisecore::neighbors {

struct Points {
  explicit Points(const Space& space);

  int32_t size() const { return int32_t(row.size()); }
  int32_t class_size(int label) const { return class_begin[label + 1] - class_begin[label]; }

  // Moves old point order[i] to position i. `order` must permute points only within their class.
  // It rebuilds `of_row`, which may have been cleared.
  void reorder(std::span<const int32_t> order);

  std::vector<int32_t> row;          // a point's first row
  std::vector<int32_t> count;        // the number of rows it represents
  std::vector<int32_t> class_begin;  // points are sorted by class
  std::vector<int32_t> of_row;
  std::vector<int32_t> next_duplicate;  // per row: the next row of the same point, or -1
};

}  // namespace noisecore::neighbors
