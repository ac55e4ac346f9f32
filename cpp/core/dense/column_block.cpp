#include "core/dense/column_block.hpp"

#include <algorithm>

namespace noisecore::dense {

void copy_columns(const ColumnBlock& block, const int64_t* rows, double* out) {
  // The rows of a tile stay in the L1 cache while each column is written sequentially.
  constexpr size_t kTileRows = 32;
  const auto get_row = [&](size_t position) {
    return block.values + (rows ? size_t(rows[position]) : position) * block.stride;
  };
  for (size_t begin = 0; block.n_columns && begin < block.n_rows; begin += kTileRows) {
    const size_t count = std::min(kTileRows, block.n_rows - begin);
    const double* tile[kTileRows];
    for (size_t i = 0; i < count; ++i) {
      tile[i] = get_row(begin + i);
      const double* next = get_row(std::min(begin + i + kTileRows, block.n_rows - 1));
      __builtin_prefetch(next);
      __builtin_prefetch(next + block.n_columns - 1);
    }
    for (size_t column = 0; column < block.n_columns; ++column) {
      double* target = out + column * block.n_rows + begin;
      for (size_t i = 0; i < count; ++i) target[i] = tile[i][column];
    }
  }
}

}  // namespace noisecore::dense
