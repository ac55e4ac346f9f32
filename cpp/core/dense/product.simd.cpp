#include "core/dense/product.hpp"

#include "core/simd/vector.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

constexpr size_t kWidth = kLanes<double>;
constexpr size_t kTileRows = 4;
// This many steps of the inner dimension stay in the cache while all tiles use them.
constexpr size_t kBlockDepth = 128;

struct DepthBlock {
  size_t begin, end;
};

// Each lane accumulates one element of the result, so the vector width does not change any sum.
template <class V, size_t kRows, size_t kVectors>
void add_tile(const MatrixProduct& product, DepthBlock block, size_t row, size_t column) {
  constexpr size_t kStep = sizeof(V) / sizeof(double);
  const auto load_lanes = [](const double* source) {
    V value;
    __builtin_memcpy(&value, source, sizeof value);
    return value;
  };
  const auto get_output = [&](size_t i, size_t v) {
    return product.out + (row + i) * product.n_columns + column + v * kStep;
  };
  V sums[kRows][kVectors];
  for (size_t i = 0; i < kRows; ++i) {
    for (size_t v = 0; v < kVectors; ++v) sums[i][v] = load_lanes(get_output(i, v));
  }
  for (size_t k = block.begin; k < block.end; ++k) {
    const double* left =
        product.left + ptrdiff_t(row) * product.row_stride + ptrdiff_t(k) * product.depth_stride;
    const double* right = product.right + k * product.n_columns + column;
    for (size_t i = 0; i < kRows; ++i) {
      for (size_t v = 0; v < kVectors; ++v) {
        sums[i][v] += left[ptrdiff_t(i) * product.row_stride] * load_lanes(right + v * kStep);
      }
    }
  }
  for (size_t i = 0; i < kRows; ++i) {
    for (size_t v = 0; v < kVectors; ++v) {
      const V sum = sums[i][v];
      __builtin_memcpy(get_output(i, v), &sum, sizeof sum);
    }
  }
}

template <size_t kRows>
void add_rows(const MatrixProduct& product, DepthBlock block, size_t row) {
  size_t column = 0;
  for (; column + 2 * kWidth <= product.n_columns; column += 2 * kWidth) {
    add_tile<F64, kRows, 2>(product, block, row, column);
  }
  for (; column + kWidth <= product.n_columns; column += kWidth) {
    add_tile<F64, kRows, 1>(product, block, row, column);
  }
  for (; column < product.n_columns; ++column)
    add_tile<double, kRows, 1>(product, block, row, column);
}

void compute_product(const MatrixProduct& product) {
  for (size_t i = 0; i < product.n_rows * product.n_columns; ++i) product.out[i] = 0;
  for (size_t begin = 0; begin < product.depth; begin += kBlockDepth) {
    const DepthBlock block{begin, min(begin + kBlockDepth, product.depth)};
    size_t row = 0;
    for (; row + kTileRows <= product.n_rows; row += kTileRows)
      add_rows<kTileRows>(product, block, row);
    for (; row < product.n_rows; ++row) add_rows<1>(product, block, row);
  }
}

}  // namespace

extern const ProductKernels product_kernels_table = {compute_product};

}  // namespace noisecore::NOISECORE_ISA
