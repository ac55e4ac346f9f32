// A matrix product with a fixed summation order. BLAS may change its order with the CPU and the
// thread count, and starts threads.
#pragma once

#include <cstddef>

#include "core/simd/dispatch.hpp"

namespace noisecore {

struct MatrixProduct {
  // `left` is n_rows x depth, in any memory order. `right` and `out` are row-major.
  const double* left;
  ptrdiff_t row_stride, depth_stride;
  const double* right;
  double* out;
  size_t n_rows, depth, n_columns;
};

struct ProductKernels {
  void (*compute_product)(const MatrixProduct&);
};

NOISECORE_DISPATCH(ProductKernels, product_kernels)

}  // namespace noisecore
