// Computes contingency tables from bit planes: one bit per row, one plane per level.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/simd/dispatch.hpp"

namespace noisecore::information {

// Planes are padded with zeros to a multiple of this many words.
constexpr size_t kPlaneWordStep = 4;

}  // namespace noisecore::information

namespace noisecore {

struct PlaneKernels {
  // counts[i * n_b + j] is the number of bits set in both plane i of `a` and plane j of `b`.
  void (*count_common_bits)(const uint64_t* a, size_t n_a, const uint64_t* b, size_t n_b,
                            size_t words, uint32_t* counts);
};

NOISECORE_DISPATCH(PlaneKernels, plane_kernels)

}  // namespace noisecore
