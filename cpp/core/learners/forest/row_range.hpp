// Routes a range of rows through one node of a fitted tree.
#pragma once

#include "core/learners/forest/model.hpp"

namespace noisecore::forest {

struct RowRange {
  int32_t node;
  size_t count;
  uint32_t *rows, *scratch;
};

// Moves the rows to `range.scratch`, and returns those of the left and of the right child.
inline std::array<RowRange, 2> partition_range(const BinMatrix& bins, const BinSet* sets,
                                               const ForestNode node, const RowRange range) {
  const uint8_t* column_bins = bins.column(node.column);
  const size_t stride = bins.row_stride;
  const auto partition = [&](auto goes_right) {
    // Each row is written to both ends, and the wrong copy is overwritten later.
    size_t n_left = 0;
    for (size_t i = 0; i < range.count; ++i) {
      const uint32_t row = range.rows[i];
      const bool side = goes_right(column_bins[row * stride]);
      range.scratch[n_left] = range.scratch[range.count - 1 - i + n_left] = row;
      n_left += !side;
    }
    return n_left;
  };
  const BinThreshold threshold = BinThreshold::unpack(node.test);
  const size_t n_left =
      node.test < 0 ? partition([set = sets[~node.test]](uint8_t bin) { return set.contains(bin); })
                    : partition([=](uint8_t bin) { return threshold.goes_right(bin); });
  return {{{node.first, n_left, range.scratch, range.rows},
           {node.first + 1, range.count - n_left, range.scratch + n_left, range.rows + n_left}}};
}

}  // namespace noisecore::forest
