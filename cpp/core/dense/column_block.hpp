// Consecutive columns of a row-major table.
#pragma once

#include <cstddef>
#include <cstdint>

namespace noisecore::dense {

// Row r starts at values + r * stride.
struct ColumnBlock {
  const double* values;
  size_t n_rows, n_columns, stride;
};

// Fills `out`, which is columns x rows. If `rows` is not null, it has block.n_rows row indices.
void copy_columns(const ColumnBlock& block, const int64_t* rows, double* out);

}  // namespace noisecore::dense
