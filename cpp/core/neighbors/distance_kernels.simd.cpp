#include "core/neighbors/distance_kernels.hpp"

#include "core/simd/exponential.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using namespace neighbors;

constexpr int kWidth = kLanes<double>;
constexpr int kParts = LaneSums<double>::kParts;
constexpr double kInfinity = __builtin_inf();

template <bool Squared, bool HasClamp>
void add_columns(const double* tile, int columns, const DistanceTerms& terms, bool first,
                 double* out) {
  constexpr int kVectors = kTilePoints / kWidth < 8 ? kTilePoints / kWidth : 8;
  for (int start = 0; start < kTilePoints; start += kVectors * kWidth) {
    F64 sums[kVectors];
    for (int v = 0; v < kVectors; ++v) sums[v] = first ? F64{} : load(out + start + v * kWidth);
    for (int column = 0; column < columns; ++column) {
      const F64 center = splat(terms.center[column]), weight = splat(terms.weight[column]);
      for (int v = 0; v < kVectors; ++v) {
        const F64 x = load(tile + column * kTilePoints + start + v * kWidth);
        F64 difference = Squared && !HasClamp ? center - x : abs(center - x);
        if constexpr (HasClamp) {
          difference = x == x ? min(difference, splat(terms.clamp_max[column])) * weight
                              : splat(terms.missing[column]);
        } else {
          difference *= weight;
        }
        sums[v] += Squared ? difference * difference : difference;
      }
    }
    for (int v = 0; v < kVectors; ++v) store(out + start + v * kWidth, sums[v]);
  }
}

void add_tile(const double* tile, int columns, const DistanceTerms& terms, bool first,
              double* sums) {
  constexpr decltype(&add_tile) kVariants[2][2] = {
      {add_columns<false, false>, add_columns<false, true>},
      {add_columns<true, false>, add_columns<true, true>}};
  kVariants[terms.squared][terms.clamp_max != nullptr](tile, columns, terms, first, sums);
}

void apply_sqrt(double* values, int32_t length) {
  for (int32_t i = 0; i < length; ++i) values[i] = __builtin_sqrt(values[i]);
}

Moments compute_moments(const DistanceSpan& span, double center) {
  LaneSums<double> sums, squares;
  for (int32_t position = 0; position < span.length; position += 8) {
    for (int v = 0; v < kParts; ++v) {
      const F64 offset = load(span.distances + position + v * kWidth) - center;
      const F64 weighted = offset * load(span.counts + position + v * kWidth);
      sums.part(v) += weighted;
      squares.part(v) += weighted * offset;
    }
  }
  return {sums.total(), squares.total()};
}

inline F64 load_masked_distances(const DistanceSpan& span, int32_t position) {
  return load(span.counts + position) > 0 ? load(span.distances + position) : splat(kInfinity);
}

double find_min_distance(const DistanceSpan& span) {
  F64 lanes = splat(kInfinity);
  for (int32_t position = 0; position < span.length; position += 2 * kWidth) {
    lanes = min(lanes, min(load_masked_distances(span, position),
                           load_masked_distances(span, position + kWidth)));
  }
  double result = lanes[0];
  for (int lane = 1; lane < kWidth; ++lane) result = min(result, double(lanes[lane]));
  return result;
}

int32_t select_points(const DistanceSpan& span, double low, double high, double* distances,
                      double* counts, int32_t* rows) {
  const auto [source_distances, source_counts, source_rows, length] = span;
  int32_t size = 0;
  for (int32_t start = 0; start < length; start += kTilePoints) {
    uint32_t in_range_mask = 0;
    for (int position = 0; position < kTilePoints; position += kWidth) {
      const F64 distance = load(source_distances + start + position);
      in_range_mask |=
          (mask_less_equal(splat(low), distance) & mask_less_equal(distance, splat(high)) &
           mask_less_equal(splat(1.0), load(source_counts + start + position)))
          << position;
    }
    if (in_range_mask == ~0u) {
      __builtin_memcpy(distances + size, source_distances + start, kTilePoints * sizeof(double));
      __builtin_memcpy(counts + size, source_counts + start, kTilePoints * sizeof(double));
      __builtin_memcpy(rows + size, source_rows + start, kTilePoints * sizeof(int32_t));
      size += kTilePoints;
      continue;
    }
    for (; in_range_mask; in_range_mask &= in_range_mask - 1, ++size) {
      const int32_t position = start + __builtin_ctz(in_range_mask);
      distances[size] = source_distances[position];
      counts[size] = source_counts[position];
      rows[size] = source_rows[position];
    }
  }
  return size;
}

void apply_gaussian(const double* distances, double nearest, double rate, int32_t length,
                    double* weights) {
  for (int32_t position = 0; position < length; position += kWidth) {
    const F64 distance = load(distances + position);
    const F64 exponent = (nearest - distance) * (nearest + distance) * rate;
    store(weights + position, load(weights + position) * exp2(max(exponent, splat(-500.0))));
  }
}

double sum_values(const double* values, int32_t length) {
  LaneSums<double> sums;
  int32_t position = 0;
  for (; position + 8 <= length; position += 8) {
    for (int v = 0; v < kParts; ++v) sums.part(v) += load(values + position + v * kWidth);
  }
  double total = sums.total();
  for (; position < length; ++position) total += values[position];
  return total;
}

}  // namespace

const DistanceKernels distance_kernels_table{add_tile,          apply_sqrt,    compute_moments,
                                             find_min_distance, select_points, apply_gaussian,
                                             sum_values};

}  // namespace noisecore::NOISECORE_ISA
