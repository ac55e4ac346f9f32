#include "core/learners/normal_kernels.hpp"

#include "core/simd/vector.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using namespace naive_bayes;

constexpr size_t kWidth = kLanes<double>;
constexpr size_t kPrefetchRows = 16;

// Both access only the first min(count, kWidth) elements.
inline F64 load_partial(const double* source, size_t count) {
  if (count >= kWidth) return load(source);
  F64 result{};
  for (size_t lane = 0; lane < count; ++lane) result[lane] = source[lane];
  return result;
}

inline void store_partial(double* target, F64 value, size_t count) {
  if (count >= kWidth) return store(target, value);
  for (size_t lane = 0; lane < count; ++lane) target[lane] = value[lane];
}

// The baseline has no rounding instruction. From 2^52 on, every double is an integer.
inline F64 round_to_even(F64 x) {
  const F64 magnitude = abs(x), rounded = magnitude + 0x1p52 - 0x1p52;
  return magnitude < 0x1p52 ? (F64)((I64)rounded | ((I64)x & INT64_MIN)) : x;
}

void add_moments(const dense::ColumnBlock& table, const ColumnTransform& column_transform,
                 const int32_t* labels, const double* weights, const MomentSums& moment_sums) {
  // Local copies stay in registers across the stores.
  const dense::ColumnBlock block = table;
  const ColumnTransform transform = column_transform;
  const MomentSums sums = moment_sums;
  // A vector may extend into the next row, whose values go to the padding, but not beyond `end`.
  const size_t end = (block.n_rows - 1) * block.stride + block.n_columns;
  for (size_t row = 0; row < block.n_rows; ++row) {
    const size_t next_row = row + kPrefetchRows < block.n_rows ? row + kPrefetchRows : row;
    const size_t class_start = labels[row] * sums.stride;
    const F64 row_weight = splat(weights[row]), zero{};
    for (size_t column = 0; column < block.n_columns; column += kWidth) {
      __builtin_prefetch(block.values + next_row * block.stride + column);
      const size_t position = row * block.stride + column, entry = class_start + column;
      F64 x = load_partial(block.values + position, end - position);
      x = (x * transform.factor - load(transform.offsets + column)) /
          load(transform.divisors + column);
      if (transform.is_rounded) x = round_to_even(x);
      // Shifting by a value of the class keeps the variance of a constant class exactly zero.
      const F64 total = load(sums.weights + entry);
      const F64 origin = total == 0 ? x : load(sums.origins + entry);
      const F64 weight = x == x ? row_weight : zero, offset = x == x ? x - origin : zero;
      store(sums.origins + entry, origin);
      store(sums.weights + entry, total + weight);
      store(sums.sums + entry, load(sums.sums + entry) + weight * offset);
      store(sums.square_sums + entry, load(sums.square_sums + entry) + weight * offset * offset);
    }
  }
}

void round_to_steps(double* values, size_t count, double step) {
  for (size_t i = 0; i < count; i += kWidth) {
    store_partial(values + i, round_to_even(load_partial(values + i, count - i) / step), count - i);
  }
}

void compute_indices(const double* values, size_t count, double low, double last,
                     int32_t* indices) {
  typedef int32_t Indices __attribute__((vector_size(kVectorBytes / 2)));
  for (size_t i = 0; i < count; i += kWidth) {
    const F64 x = load_partial(values + i, count - i) - low;
    const Indices converted = __builtin_convertvector(
        x == x ? min(max(x, F64{}), splat(last)) : splat(last + 1), Indices);
    __builtin_memcpy(indices + i, &converted, sizeof converted);
  }
}

void add_log_densities(const double* values, size_t count, LogDensity density, double* scores) {
  for (size_t i = 0; i < count; i += kWidth) {
    const F64 offset = load_partial(values + i, count - i) - density.mean;
    const F64 term = max(splat(density.floor), density.log_peak - density.slope * offset * offset);
    store_partial(scores + i, load_partial(scores + i, count - i) + (term == term ? term : F64{}),
                  count - i);
  }
}

}  // namespace

const NormalKernels normal_kernels_table{add_moments, round_to_steps, compute_indices,
                                         add_log_densities};

}  // namespace noisecore::NOISECORE_ISA
