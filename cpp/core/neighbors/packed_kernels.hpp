// Integer screening: many columns per 64-bit word, and one point per vector lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/simd/dispatch.hpp"

namespace noisecore::neighbors {

enum class Packing {
  bytes,     // numeric values quantized to 8 bits
  shorts,    // numeric values quantized to 13 bits
  products,  // centered numeric values quantized to 16 bits; gives squared Euclidean distances
  bits,      // category codes, one bit plane per word; exact
  unary,     // Space's levels, with a bit set in plane p where the level exceeds p
};

constexpr int kByteLevels = 255;
constexpr int kShortLevels = 8191;
// The maximum norms for Packing::products. The square of their sum is below 2^31.
constexpr int kMaxPointNorm = 16000, kMaxQueryNorm = 30000;
constexpr int kMaxPlanes = 7;
constexpr int kPackPoints = 16;
constexpr int kPackBatch = 32;  // queries per pass over the points

// Even points fill the first half of a pack and odd ones the second: two vectors of 64-bit sums
// then interleave into one of 32-bit values, in point order.
constexpr int pack_position(int point) { return point % 2 * (kPackPoints / 2) + point / 2; }

// The points of one class, as [pack][word][position].
struct PackedView {
  Packing packing;
  int planes;
  int words;
  const uint64_t* packs;
  const int32_t* level_sums;  // per point: the sum of its shorts, or of their squares for products
};

// Up to kPackBatch queries, as [query][word], readable up to a multiple of four queries.
struct PackedQueries {
  const uint64_t* words;
  const int32_t* level_sums;
  int count;
};

struct QuantizedRow {
  int32_t level_sum;
  float error;  // the row's distance from its quantized copy, in levels
};

}  // namespace noisecore::neighbors

namespace noisecore {

struct PackedKernels {
  // Writes values[query * stride + point - begin] for full packs from `begin` to at least `end`.
  void (*scan)(const neighbors::PackedView&, const neighbors::PackedQueries&, int32_t begin,
               int32_t end, float* values, int stride);
  // Quantizes (value - low) * weight, clamped to [0, 1]. Clamping changes the distance to every
  // point by the same amount, so it does not count as error.
  neighbors::QuantizedRow (*quantize_row)(const double* values, const double* low,
                                          const double* weight, int columns, neighbors::Packing,
                                          uint64_t* words);
  // Quantizes (value - center) * weight for Packing::products. The error is infinite if the norm
  // exceeds kMaxQueryNorm.
  neighbors::QuantizedRow (*quantize_centered_row)(const double* values, const double* center,
                                                   const double* weight, int columns,
                                                   uint64_t* words);
};

NOISECORE_DISPATCH(PackedKernels, packed_kernels)

}  // namespace noisecore
