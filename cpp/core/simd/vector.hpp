// SIMD vector types of the widest registers that the current source is compiled for. For *.simd.cpp
// files only. No other file uses intrinsics.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
// GCC 12 warns about the deliberately undefined vectors inside its own AVX-512 header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace noisecore::NOISECORE_ISA {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#define NOISECORE_X86(operation) _mm512_##operation
using NativeInt = __m512i;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#define NOISECORE_X86(operation) _mm256_##operation
using NativeInt = __m256i;
#elif defined(__x86_64__)
constexpr int kVectorBytes = 16;
#define NOISECORE_X86(operation) _mm_##operation
using NativeInt = __m128i;
#else
constexpr int kVectorBytes = 16;
#endif

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(kVectorBytes)));
};
template <class T>
using Vec = typename VectorOf<T>::type;
template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

using F32 = Vec<float>;
using F64 = Vec<double>;
using I32 = Vec<int32_t>;
using I64 = Vec<int64_t>;
using I16 = Vec<int16_t>;
using U8 = Vec<uint8_t>;
using U16 = Vec<uint16_t>;
using U32 = Vec<uint32_t>;
using U64 = Vec<uint64_t>;

template <class T>
inline Vec<T> load(const T* source) {
  Vec<T> result;
  __builtin_memcpy(&result, source, sizeof result);
  return result;
}

// For a value with several uses. GCC would otherwise load it again for each, as a memory operand.
template <class T>
inline Vec<T> load_once(const T* source) {
  Vec<T> result = load(source);
#if defined(__x86_64__)
  __asm__("" : "+v"(result));
#endif
  return result;
}

template <class T>
inline void store(T* target, Vec<T> value) {
  __builtin_memcpy(target, &value, sizeof value);
}

// Loads kLanes<double> integers and converts them to double.
template <class Integer>
inline F64 load_as_doubles(const Integer* source) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Integer) == 1) {
    return _mm512_cvtepi32_pd(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i*)source)));
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(Integer) == 1) {
    int32_t bytes;
    __builtin_memcpy(&bytes, source, sizeof bytes);
    return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_cvtsi32_si128(bytes)));
  }
#endif
  F64 result{};
  for (int lane = 0; lane < kLanes<double>; ++lane) result[lane] = source[lane];
  return result;
}

// Subtracting zero preserves every bit, and compiles to a broadcast.
template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};
}

// Both return `b` where either side is NaN.
template <class V>
inline V min(V a, V b) {
  return a < b ? a : b;
}
template <class V>
inline V max(V a, V b) {
  return a > b ? a : b;
}

#if defined(__x86_64__)
inline F32 min(F32 a, F32 b) { return NOISECORE_X86(min_ps)(a, b); }
inline F32 max(F32 a, F32 b) { return NOISECORE_X86(max_ps)(a, b); }
inline F64 min(F64 a, F64 b) { return NOISECORE_X86(min_pd)(a, b); }
inline F64 max(F64 a, F64 b) { return NOISECORE_X86(max_pd)(a, b); }
#endif

inline F32 abs(F32 value) { return (F32)((I32)value & INT32_MAX); }
inline F64 abs(F64 value) { return (F64)((I64)value & INT64_MAX); }

template <class V>
inline V sqrt(V value) {
  for (size_t lane = 0; lane < sizeof value / sizeof value[0]; ++lane) {
    if constexpr (sizeof value[0] == sizeof(float)) {
      value[lane] = __builtin_sqrtf(value[lane]);
    } else {
      value[lane] = __builtin_sqrt(value[lane]);
    }
  }
  return value;
}

// Bit i is set where a[i] <= b[i].
inline uint32_t mask_less_equal(F32 a, F32 b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(__x86_64__)
  return NOISECORE_X86(movemask_ps)((F32)(a <= b));
#else
  const U32 bits = (U32)(a <= b) & U32{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

inline uint32_t mask_less_equal(F64 a, F64 b) {
#if defined(__AVX512F__)
  return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
#elif defined(__x86_64__)
  return NOISECORE_X86(movemask_pd)((F64)(a <= b));
#else
  return uint32_t(a[0] <= b[0]) | uint32_t(a[1] <= b[1]) << 1;
#endif
}

// An accumulator of 64 bytes at any vector width, so that every instruction set adds in the same
// order. Add the v-th vector of a stream to `part(v)`.
template <class T>
struct LaneSums {
  static constexpr int kParts = 64 / kVectorBytes;
  static constexpr int kSize = 64 / sizeof(T);

  Vec<T>& part(int vector) { return parts[vector % kParts]; }

  T total() const {
    T lanes[kSize];
    __builtin_memcpy(lanes, parts, sizeof lanes);
    for (int half = kSize / 2; half; half /= 2) {
      for (int i = 0; i < half; ++i) lanes[i] += lanes[i + half];
    }
    return lanes[0];
  }

  Vec<T> parts[kParts] = {};
};

// Fused or unfused, depending on the instruction set: use only for screening values.
inline F32 multiply_add_approx(F32 a, F32 b, F32 sum) {
#if defined(__FMA__)
  return NOISECORE_X86(fmadd_ps)(a, b, sum);
#elif defined(__aarch64__)
  return vfmaq_f32(sum, a, b);
#else
  return a * b + sum;
#endif
}

// Returns the last lane of `previous`, followed by all lanes of `value` except the last.
inline F32 shift_in(F32 previous, F32 value) {
#if defined(__AVX512F__)
  return (F32)_mm512_alignr_epi32((NativeInt)value, (NativeInt)previous, 15);
#elif defined(__AVX2__)
  const F32 middle = _mm256_permute2f128_ps(previous, value, 0x21);
  return (F32)_mm256_alignr_epi8((NativeInt)value, (NativeInt)middle, 12);
#else
  return F32{previous[3], value[0], value[1], value[2]};
#endif
}

inline int32_t reduce_min(I32 value) {
#if defined(__AVX512F__)
  return _mm512_reduce_min_epi32((NativeInt)value);
#elif defined(__AVX2__)
  value = min(value, (I32)_mm256_permute2x128_si256((NativeInt)value, (NativeInt)value, 1));
  value = min(value, (I32)_mm256_shuffle_epi32((NativeInt)value, 0x4e));
  return min(value, (I32)_mm256_shuffle_epi32((NativeInt)value, 0xb1))[0];
#else
  return min(min(value[0], value[1]), min(value[2], value[3]));
#endif
}

// For each run of eight bytes, the sum of |a - b|.
inline U64 sum_byte_differences(U8 a, U8 b) {
#if defined(__x86_64__)
  return (U64)NOISECORE_X86(sad_epu8)((NativeInt)a, (NativeInt)b);
#elif defined(__aarch64__)
  return vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(a, b))));
#else
  U64 sums = (U64)(max(a, b) - min(a, b));
  sums = (sums & 0x00ff00ff00ff00ff) + (sums >> 8 & 0x00ff00ff00ff00ff);
  return sums * 0x0001000100010001 >> 48;
#endif
}

// For each pair of adjacent lanes, the sum of a * b, in two's complement. No lane may be INT16_MIN.
inline U32 sum_pair_products(I16 a, I16 b) {
#if defined(__x86_64__)
  return (U32)NOISECORE_X86(madd_epi16)((NativeInt)a, (NativeInt)b);
#elif defined(__aarch64__)
  return (U32)vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#else
  U32 sums{};
  for (int i = 0; i < kLanes<int16_t>; ++i) sums[i / 2] += uint32_t(a[i] * b[i]);
  return sums;
#endif
}

// out[j * stride + i] = values[i * stride + j] for i and j below 4.
inline void transpose_4x4(const float* values, int stride, float* out) {
#if defined(__x86_64__)
  __m128 rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = _mm_loadu_ps(values + i * stride);
  _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
  for (int i = 0; i < 4; ++i) _mm_storeu_ps(out + i * stride, rows[i]);
#else
  for (int i = 0; i < 16; ++i) out[i / 4 * stride + i % 4] = values[i % 4 * stride + i / 4];
#endif
}

// The number of set bits in each byte.
inline U8 count_bits(U64 bits) {
#if defined(__AVX2__)
  U64 counts{};
  for (int lane = 0; lane < kLanes<uint64_t>; ++lane) {
    counts[lane] = lane % 2 ? 0x0403030203020201 : 0x0302020102010100;
  }
  const auto count_low_nibbles = [=](U64 value) {
    const U64 nibbles = value & 0x0f0f0f0f0f0f0f0f;
    return (U8)NOISECORE_X86(shuffle_epi8)((NativeInt)counts, (NativeInt)nibbles);
  };
  return count_low_nibbles(bits) + count_low_nibbles(bits >> 4);
#elif defined(__aarch64__)
  return vcntq_u8((U8)bits);
#else
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return (U8)((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f);
#endif
}

}  // namespace
}  // namespace noisecore::NOISECORE_ISA
