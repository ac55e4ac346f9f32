#include "core/neighbors/packed_kernels.hpp"

#include "core/simd/vector.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using namespace neighbors;

constexpr int kWidth = kLanes<uint64_t>;
constexpr int kPackVectors = kPackPoints / kWidth;

// An accumulator sums `compute_terms` in narrow counters, which `widen` reduces to 32 bits before
// they can overflow.
struct ByteAccumulator {
  static constexpr int kPlanes = 1, kStepsPerFlush = 128;
  static U32 compute_terms(const U64* points, const U64* query) {
    return (U32)sum_byte_differences((U8)*points, (U8)*query);
  }
  static U32 widen(U32 counters) { return counters; }
};

// |a - b| = a + b - 2 min(a, b), and the sums of a and of b are precomputed.
struct ShortAccumulator {
  static constexpr int kPlanes = 1, kStepsPerFlush = UINT16_MAX / kShortLevels;
  static U16 compute_terms(const U64* points, const U64* query) {
    return (U16)min((I16)*points, (I16)*query);
  }
  static U32 widen(U16 counters) { return ((U32)counters & 0xffff) + ((U32)counters >> 16); }
};

// (a - b)^2 = a^2 + b^2 - 2ab, and the sums of the squares are precomputed. Partial sums may wrap.
struct ProductAccumulator {
  static constexpr int kPlanes = 1, kStepsPerFlush = 128;
  static U32 compute_terms(const U64* points, const U64* query) {
    return sum_pair_products((I16)*points, (I16)*query);
  }
  static U32 widen(U32 counters) { return counters; }
};

template <int Planes>
struct BitAccumulator {
  static constexpr int kPlanes = Planes, kStepsPerFlush = UINT8_MAX / 8;
  static U8 compute_terms(const U64* points, const U64* query) {
    U64 mismatch_bits{};
    for (int plane = 0; plane < Planes; ++plane) mismatch_bits |= points[plane] ^ query[plane];
    return count_bits(mismatch_bits);
  }
  static U32 widen(U8 counters) { return (U32)sum_byte_differences(counters, U8{}); }
};

template <class Accumulator, int Queries>
inline void add_word_block(const uint64_t* pack, const uint64_t* queries, int words, int begin,
                           int end, U32 (*totals)[kPackVectors]) {
  constexpr int kPlanes = Accumulator::kPlanes;
  for (int start = begin; start < end; start += Accumulator::kStepsPerFlush * kPlanes) {
    const int stop = min(end, start + Accumulator::kStepsPerFlush * kPlanes);
    decltype(Accumulator::compute_terms(nullptr, nullptr)) counters[Queries][kPackVectors] = {};
#pragma GCC unroll 1
    for (int word = start; word < stop; word += kPlanes) {
      U64 query[Queries][kPlanes], points[kPlanes];
      for (int q = 0; q < Queries; ++q) {
        for (int i = 0; i < kPlanes; ++i)
          query[q][i] = splat(queries[size_t(q) * words + word + i]);
      }
#pragma GCC unroll 8
      for (int v = 0; v < kPackVectors; ++v) {
        for (int i = 0; i < kPlanes; ++i) {
          points[i] = load_once(pack + size_t(word + i) * kPackPoints + v * kWidth);
        }
        for (int q = 0; q < Queries; ++q) {
          counters[q][v] += Accumulator::compute_terms(points, query[q]);
        }
      }
    }
    for (int q = 0; q < Queries; ++q) {
      for (int v = 0; v < kPackVectors; ++v) {
        totals[q][v] = (start ? totals[q][v] : U32{}) + Accumulator::widen(counters[q][v]);
      }
    }
  }
}

template <class Accumulator>
void scan_packs(const PackedView& view, const PackedQueries& queries, int32_t begin, int32_t end,
                float* values, int stride) {
  constexpr bool kUsesLevelSums =
      __is_same(Accumulator, ShortAccumulator) || __is_same(Accumulator, ProductAccumulator);
  constexpr int kQueriesPerStep = 8 / kPackVectors;  // the counters must fit in registers
  constexpr int kWordBlock =
      128 / Accumulator::kPlanes * Accumulator::kPlanes;  // words that stay in the L1 cache
  for (int32_t offset = begin; offset < end; offset += kPackPoints) {
    const uint64_t* pack = view.packs + size_t(offset) * view.words;
    U32 totals[kPackBatch][kPackVectors];
    for (int word = 0; word < view.words; word += kWordBlock) {
      for (int q = 0; q < queries.count; q += kQueriesPerStep) {
        add_word_block<Accumulator, kQueriesPerStep>(
            pack, queries.words + size_t(q) * view.words, view.words, word,
            min(view.words, word + kWordBlock), totals + q);
      }
    }
    for (int q = 0; q < queries.count; ++q) {
      for (int v = 0; v < kPackVectors / 2; ++v) {
        U64 even = (U64)totals[q][v], odd = (U64)totals[q][v + kPackVectors / 2];
        if constexpr (kUsesLevelSums) {
          even = (even + (even >> 32)) & UINT32_MAX;
          odd += odd >> 32;
        }
        I32 sums = (I32)(even | odd << 32);
        const int point = v * kLanes<int32_t>;
        if constexpr (kUsesLevelSums) {
          sums = (load(view.level_sums + offset + point) - sums) + (queries.level_sums[q] - sums);
        }
        store(values + size_t(q) * stride + (offset - begin) + point,
              __builtin_convertvector(sums, F32));
      }
    }
  }
}

void scan(const PackedView& view, const PackedQueries& queries, int32_t begin, int32_t end,
          float* values, int stride) {
  constexpr decltype(&scan) kByPlanes[kMaxPlanes] = {
      scan_packs<BitAccumulator<1>>, scan_packs<BitAccumulator<2>>, scan_packs<BitAccumulator<3>>,
      scan_packs<BitAccumulator<4>>, scan_packs<BitAccumulator<5>>, scan_packs<BitAccumulator<6>>,
      scan_packs<BitAccumulator<7>>};
  const auto variant = view.packing == Packing::bytes      ? scan_packs<ByteAccumulator>
                       : view.packing == Packing::shorts   ? scan_packs<ShortAccumulator>
                       : view.packing == Packing::products ? scan_packs<ProductAccumulator>
                                                           : kByPlanes[view.planes - 1];
  variant(view, queries, begin, end, values, stride);
}

// Writes (values - origin) * weight * factor, clamped to [low, high]. `out` is padded to a vector.
inline void scale_and_clamp(const double* values, const double* origin, const double* weight,
                            int length, double factor, double low, double high, double* out) {
  for (int i = 0; i < length; ++i) out[i] = (values[i] - origin[i]) * weight[i] * factor;
  for (int i = length; i % kLanes<double>; ++i) out[i] = 0;
  for (int i = 0; i < length; i += kLanes<double>) {
    store(out + i, min(max(load(out + i), splat(low)), splat(high)));
  }
}

// The error is summed in integer 256ths of a level, which vectorises and is the same on every CPU.
template <class Level, int Levels>
QuantizedRow quantize(const double* values, const double* low, const double* weight, int columns,
                      uint64_t* words) {
  char* __restrict out = reinterpret_cast<char*>(words);
  int32_t level_sum = 0, error = 0;
  for (int start = 0; start < columns; start += 256) {
    const int length = min(256, columns - start);
    alignas(64) double scaled[256];
    alignas(64) Level levels[256];
    scale_and_clamp(values + start, low + start, weight + start, length, 256.0 * Levels, 0,
                    256.0 * Levels, scaled);
    for (int i = 0; i < length; ++i) {
      const int32_t fixed_point = int32_t(scaled[i]), level = (fixed_point + 128) >> 8;
      levels[i] = Level(level);
      level_sum += level;
      error += __builtin_abs(fixed_point - 256 * level) + 1;
    }
    __builtin_memcpy(out + start * sizeof(Level), levels, length * sizeof(Level));
  }
  return {level_sum, float(error) / 256};
}

QuantizedRow quantize_row(const double* values, const double* low, const double* weight,
                          int columns, Packing packing, uint64_t* words) {
  return packing == Packing::bytes
             ? quantize<uint8_t, kByteLevels>(values, low, weight, columns, words)
             : quantize<uint16_t, kShortLevels>(values, low, weight, columns, words);
}

// The error is summed in integer 64ths of a level, rounded up.
QuantizedRow quantize_centered_row(const double* values, const double* center, const double* weight,
                                   int columns, uint64_t* words) {
  char* __restrict out = reinterpret_cast<char*>(words);
  int64_t squared_norm = 0, squared_error = 0;
  for (int start = 0; start < columns; start += 256) {
    const int length = min(256, columns - start);
    alignas(64) double scaled[256];
    alignas(64) int16_t levels[256];
    scale_and_clamp(values + start, center + start, weight + start, length, 64, -64.0 * INT16_MAX,
                    64.0 * INT16_MAX, scaled);
    int32_t block_error = 0;
    for (int i = 0; i < length; ++i) {
      const int32_t fixed_point = int32_t(scaled[i]), level = (fixed_point + 32) >> 6;
      const int32_t error = __builtin_abs(fixed_point - 64 * level) + 1;
      levels[i] = int16_t(level);
      squared_norm += uint32_t(level * level);
      block_error += error * error;
    }
    squared_error += block_error;
    __builtin_memcpy(out + start * sizeof(int16_t), levels, length * sizeof(int16_t));
  }
  if (squared_norm > kMaxQueryNorm * kMaxQueryNorm) {
    __builtin_memset(out, 0, columns * sizeof(int16_t));
    return {0, __builtin_inff()};
  }
  return {int32_t(squared_norm), __builtin_sqrtf(float(squared_error)) / 64};
}

}  // namespace

const PackedKernels packed_kernels_table{scan, quantize_row, quantize_centered_row};

}  // namespace noisecore::NOISECORE_ISA
