#pragma once

#include "bindings/common.hpp"
#include "core/dense/column_block.hpp"

namespace noisecore::bindings {

// Returns the columns [begin, end) of `values`.
inline dense::ColumnBlock view_columns(const Array<double>& values, size_t begin, size_t end) {
  require(values.ndim() == 2 && begin <= end && end <= size_t(values.shape(1)),
          "values must be rows x columns, with begin <= end <= its column count");
  return {values.data() + begin, size_t(values.shape(0)), end - begin, size_t(values.shape(1))};
}

}  // namespace noisecore::bindings
