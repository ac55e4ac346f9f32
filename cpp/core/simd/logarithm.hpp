// log from basic arithmetic only, so results are bit-identical on every instruction set. For
// *.simd.cpp files only.
#pragma once

#include "core/simd/vector.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

// The natural logarithm of positive normal numbers, to 1e-15.
inline F64 log(F64 x) {
  // x = mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
  constexpr uint64_t kOne = 0x3ff0000000000000, kSqrtHalf = 0x3fe6a09e667f3bcd;
  constexpr uint64_t kTwoTo52 = 0x4330000000000000, kMantissaMask = (uint64_t{1} << 52) - 1;
  const U64 shifted = (U64)x + (kOne - kSqrtHalf);
  const F64 exponent = (F64)((shifted >> 52) | kTwoTo52) - (0x1p52 + 1023);
  const F64 mantissa = (F64)((shifted & kMantissaMask) + kSqrtHalf);
  // log(mantissa) = 2 atanh(s), as a series grouped for short dependency chains.
  const F64 s = (mantissa - 1) / (mantissa + 1);
  const F64 s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
  const F64 low = (2 + s2 * (2. / 3)) + s4 * (2. / 5 + s2 * (2. / 7));
  const F64 high = (2. / 9 + s2 * (2. / 11)) + s4 * (2. / 13 + s2 * (2. / 15)) + s8 * (2. / 17);
  return exponent * 0.6931471805599453 + s * (low + s8 * high);
}

// Returns approximately 0 for x = 0 and for small negative x caused by cancellation.
inline F64 x_log_x(F64 x) {
  x = max(x, splat(1e-200));
  return x * log(x);
}

}  // namespace
}  // namespace noisecore::NOISECORE_ISA
