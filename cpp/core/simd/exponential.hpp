// exp2 from additions and multiplications only, so results are bit-identical on every CPU. For
// *.simd.cpp files only.
#pragma once

#include "core/simd/vector.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

// ln(2)^n / n!
constexpr double exp2_coefficient(int n) {
  return n ? exp2_coefficient(n - 1) * 0.693147180559945309417 / n : 1;
}

template <class T, int Degree, int Order = 0>
inline Vec<T> evaluate_exp2_series(Vec<T> fraction) {
  constexpr T kCoefficient = T(exp2_coefficient(Order));
  if constexpr (Order == Degree) {
    return splat(kCoefficient);
  } else {
    return evaluate_exp2_series<T, Degree, Order + 1>(fraction) * fraction + kCoefficient;
  }
}

// Adding 1.5 * 2^(mantissa bits) rounds to an integer, which is stored in the low mantissa bits.

// For |x| <= 125; the relative error is below 4e-6.
inline F32 exp2(F32 x) {
  const F32 shifted = x + 0x1.8p23f;
  return (F32)((U32)evaluate_exp2_series<float, 5>(x - (shifted - 0x1.8p23f)) +
               ((U32)shifted << 23));
}

// For |x| <= 1020; the relative error is below 1e-14.
inline F64 exp2(F64 x) {
  const F64 shifted = x + 0x1.8p52;
  return (F64)((U64)evaluate_exp2_series<double, 11>(x - (shifted - 0x1.8p52)) +
               ((U64)shifted << 52));
}

}  // namespace
}  // namespace noisecore::NOISECORE_ISA
