// Properties of the instruction set, as reported by the dispatched code.
#pragma once

#include "core/simd/dispatch.hpp"

namespace noisecore {

struct SimdTraits {
  int vector_bytes;
};

NOISECORE_DISPATCH(SimdTraits, simd_traits)

}  // namespace noisecore
