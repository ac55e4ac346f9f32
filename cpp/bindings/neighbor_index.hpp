// An Index that keeps alive the arrays it references, for every binding that searches.
#pragma once

#include <memory>

#include "bindings/common.hpp"
#include "core/neighbors/distance_tiles.hpp"

namespace noisecore::bindings {

// Validates the C-contiguous blocks of a table. `numeric` is float32 or float64, and `codes` is
// int8 or int32.
neighbors::RowBlocks view_blocks(const py::array& numeric, const py::array& codes);

struct BoundIndex {
  py::array numeric;
  py::array codes;
  Array<int32_t> labels;
  std::unique_ptr<neighbors::Index> index;

  std::span<const int32_t> view_points(const Array<int32_t>& points) const;
  // External query rows, validated against the columns of the index.
  neighbors::Rows view_queries(const py::array& query_numeric, const py::array& query_codes) const;
};

}  // namespace noisecore::bindings
