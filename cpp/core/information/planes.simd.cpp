#include "core/information/planes.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

void count_common_bits(const uint64_t* a, size_t n_a, const uint64_t* b, size_t n_b, size_t words,
                       uint32_t* counts) {
  for (size_t i = 0; i < n_a; ++i, a += words) {
    for (size_t j = 0; j < n_b; ++j) {
      const uint64_t* other = b + j * words;
      uint32_t count = 0;
      for (size_t word = 0; word < words; word += information::kPlaneWordStep) {
        for (size_t k = 0; k < information::kPlaneWordStep; ++k) {
          count += __builtin_popcountll(a[word + k] & other[word + k]);
        }
      }
      *counts++ = count;
    }
  }
}

}  // namespace

const PlaneKernels plane_kernels_table{count_common_bits};

}  // namespace noisecore::NOISECORE_ISA
