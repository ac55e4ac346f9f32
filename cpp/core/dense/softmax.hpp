// Probabilities from logits. NumPy's exponential rounds differently on each CPU.
#pragma once

#include <cstddef>

#include "core/simd/dispatch.hpp"

namespace noisecore {

struct SoftmaxKernels {
  // Both arrays are classes x rows. A logit 700 or more below its row's maximum gives zero.
  void (*softmax)(const double* logits, size_t n_classes, size_t n_rows, double* out);
};

NOISECORE_DISPATCH(SoftmaxKernels, softmax_kernels)

}  // namespace noisecore
