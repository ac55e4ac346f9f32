// SIMD kernels that evaluate many split points at once. A cost is weight times entropy, in nats,
// summed over the branches of a split.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/simd/dispatch.hpp"

namespace noisecore::learners {

// The kernels' arrays are padded to a multiple of this.
constexpr size_t kSplitPadding = 8;

struct EntropyKernels {
  // Per split point, the left branch has weight `left` out of `total`, and class-1 weight
  // `class1_left` out of `class1_total`.
  void (*compute_binary_costs)(const double* left, const double* class1_left, double total,
                               double class1_total, size_t n_splits, double* costs);
  // terms[i] = f(left_weights[i]) + f(total_weights[i] - left_weights[i]), where f(x) = x log x.
  void (*compute_split_terms)(const double* left_weights, const double* total_weights, size_t count,
                              double* terms);
};

}  // namespace noisecore::learners

namespace noisecore {
NOISECORE_DISPATCH(learners::EntropyKernels, entropy_kernels)
}  // namespace noisecore
