#include "core/neighbors/exact.hpp"

#include "core/simd/vector.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using neighbors::WeightedRows;

constexpr int kWidth = kLanes<double>;

template <class Value>
bool any_nan(const Value* values, size_t count) {
  decltype(load(values) != load(values)) nan_mask{};
  size_t i = 0;
  for (; i + kLanes<Value> <= count; i += kLanes<Value>)
    nan_mask |= load(values + i) != load(values + i);
  for (; i < count; ++i) nan_mask[0] |= values[i] != values[i];
  for (int lane = 1; lane < kLanes<Value>; ++lane) nan_mask[0] |= nan_mask[lane];
  return nan_mask[0];
}

template <class Value>
void scale_values(const Value* values, double factor, int count, double* __restrict out) {
  for (int i = 0; i < count; ++i) out[i] = values[i] * factor;
}

template <class Code>
bool any_negative(const Code* codes, size_t count) {
  Code signs = 0;
  for (size_t i = 0; i < count; ++i) signs |= codes[i];
  return signs < 0;
}

bool any_negative_code(const char* codes, int code_bytes, size_t count) {
  return code_bytes == 1 ? any_negative((const int8_t*)codes, count)
                         : any_negative((const int32_t*)codes, count);
}

// Zero where either side is missing.
inline F64 abs_difference(F64 a, F64 b) { return max(abs(a - b), F64{}); }
inline double abs_difference(double a, double b) { return max(__builtin_fabs(a - b), 0.0); }

template <bool Squared>
double sum_abs_differences(const double* a, const double* b, const double* weight, int columns) {
  LaneSums<double> sums;
  int column = 0;
  for (; column + 8 <= columns; column += 8) {
    for (int part = 0; part < 8 / kWidth; ++part) {
      const int offset = column + part * kWidth;
      const F64 term = abs_difference(load(a + offset), load(b + offset)) * load(weight + offset);
      sums.part(part) += Squared ? term * term : term;
    }
  }
  double tail_sum = 0;
  for (; column < columns; ++column) {
    const double term = abs_difference(a[column], b[column]) * weight[column];
    tail_sum += Squared ? term * term : term;
  }
  return sums.total() + tail_sum;
}

double sum_differences(const double* a, const double* b, const double* weight, int columns,
                       bool squared) {
  return squared ? sum_abs_differences<true>(a, b, weight, columns)
                 : sum_abs_differences<false>(a, b, weight, columns);
}

template <class Code>
inline bool is_mismatch(Code a, Code b) {
  return (a != b) & (Code(a | b) >= 0);
}

template <class Code>
int count_code_mismatches(const Code* a, const Code* b, int columns) {
  int total = 0;
  for (int start = 0; start < columns; start += 192) {
    uint8_t count = 0;
    for (int i = start; i < min(columns, start + 192); ++i) count += is_mismatch(a[i], b[i]);
    total += count;
  }
  return total;
}

int count_mismatches(const char* a, const char* b, int code_bytes, int columns) {
  return code_bytes == 1 ? count_code_mismatches((const int8_t*)a, (const int8_t*)b, columns)
                         : count_code_mismatches((const int32_t*)a, (const int32_t*)b, columns);
}

// At the end of a row the last vectors overlap earlier ones, and store the same values again.
template <int Vectors>
void sum_column_block(const double* query, const double* block, size_t stride,
                      const double* inverse_range, int columns, int start, WeightedRows others,
                      double* out) {
  int offset[Vectors];
  F64 query_values[Vectors], sums[Vectors] = {};
  for (int v = 0; v < Vectors; ++v) {
    offset[v] = min(start + v * kWidth, columns - kWidth);
    query_values[v] = load(query + offset[v]);
  }
  for (int i = 0; i < others.count; ++i) {
    const double* row = block + others.rows[i] * stride;
    const F64 weight = splat(others.weights[i]);
    for (int v = 0; v < Vectors; ++v)
      sums[v] += weight * abs_difference(query_values[v], load(row + offset[v]));
  }
  for (int v = 0; v < Vectors; ++v)
    store(out + offset[v], sums[v] * load(inverse_range + offset[v]));
}

// Several rows at once keep more cache misses in flight.
template <int Rows>
void add_long_rows(const double* query, const double* block, size_t stride, int columns,
                   WeightedRows others, int first, double* out) {
  const double* rows[Rows];
  double weights[Rows];
  for (int i = 0; i < Rows; ++i) {
    rows[i] = block + others.rows[first + i] * stride;
    weights[i] = others.weights[first + i];
  }
  int offset = 0;
  for (; offset + kWidth <= columns; offset += kWidth) {
    F64 sum = load(out + offset);
    for (int i = 0; i < Rows; ++i)
      sum += weights[i] * abs_difference(load(query + offset), load(rows[i] + offset));
    store(out + offset, sum);
  }
  for (; offset < columns; ++offset) {
    for (int i = 0; i < Rows; ++i)
      out[offset] += weights[i] * abs_difference(query[offset], rows[i][offset]);
  }
}

void sum_weighted_differences(const double* query, const double* block, size_t stride,
                              const double* inverse_range, int columns, WeightedRows others,
                              double* out) {
  if (!columns) return;
  if (columns >= kWidth && columns <= 256) {
    int start = 0;
    for (; start + 2 * kWidth < columns; start += 4 * kWidth) {
      sum_column_block<4>(query, block, stride, inverse_range, columns, start, others, out);
    }
    if (start < columns)
      sum_column_block<2>(query, block, stride, inverse_range, columns, start, others, out);
    return;
  }
  // Long rows are not in the cache, so sequential access to each row is fastest.
  for (int column = 0; column < columns; ++column) out[column] = 0;
  int first = 0;
  for (; first + 4 <= others.count; first += 4)
    add_long_rows<4>(query, block, stride, columns, others, first, out);
  for (; first < others.count; ++first)
    add_long_rows<1>(query, block, stride, columns, others, first, out);
  for (int column = 0; column < columns; ++column) out[column] *= inverse_range[column];
}

// Two vectors at a time, which overlap where the row ends.
template <class Code>
void sum_short_row_mismatches(const Code* query, const Code* block, int columns,
                              WeightedRows others, double* out) {
  for (int column = 0; columns < kWidth && column < columns; ++column) {
    double sum = 0;
    for (int i = 0; i < others.count; ++i) {
      sum += others.weights[i] *
             is_mismatch(query[column], block[size_t(others.rows[i]) * columns + column]);
    }
    out[column] = sum;
  }
  for (int start = 0; columns >= kWidth && start < columns; start += 2 * kWidth) {
    const int offset[2] = {min(start, columns - kWidth), min(start + kWidth, columns - kWidth)};
    const F64 query_values[2] = {load_as_doubles(query + offset[0]),
                                 load_as_doubles(query + offset[1])};
    F64 sums[2] = {};
    for (int i = 0; i < others.count; ++i) {
      for (int v = 0; v < 2; ++v) {
        const F64 code = load_as_doubles(block + size_t(others.rows[i]) * columns + offset[v]);
        sums[v] += (F64)((code != query_values[v]) & (code >= 0) & (I64)splat(others.weights[i]));
      }
    }
    for (int v = 0; v < 2; ++v) store(out + offset[v], query_values[v] >= 0 ? sums[v] : F64{});
  }
}

// The differences of consecutive rows with equal weight are summed in bytes, and converted once.
template <int MaxDifference, class Code, class Difference>
void sum_small_differences(const Code* query, const Code* block, double unit, int columns,
                           WeightedRows others, Difference compute_difference,
                           double* __restrict out) {
  constexpr int kColumnBlock = 2048, kMaxRun = UINT8_MAX / MaxDifference;
  for (int start = 0; start < columns; start += kColumnBlock) {
    const int length = min(kColumnBlock, columns - start);
    for (int i = 0; i < length; ++i) out[start + i] = 0;
    for (int first = 0, next = 0; first < others.count; first = next) {
      alignas(64) uint8_t counts[kColumnBlock];
      __builtin_memset(counts, 0, length);
      const double weight = others.weights[first];
      do {
        const Code* row = block + size_t(others.rows[next]) * columns + start;
        for (int i = 0; i < length; ++i) counts[i] += compute_difference(query[start + i], row[i]);
      } while (++next < min(others.count, first + kMaxRun) && others.weights[next] == weight);
      for (int i = 0; i < length; ++i) out[start + i] += weight * unit * counts[i];
    }
  }
}

template <class Code>
void sum_code_mismatches(const Code* query, const Code* block, int columns, WeightedRows others,
                         double* out) {
  if (columns <= 48) return sum_short_row_mismatches(query, block, columns, others, out);
  sum_small_differences<1>(
      query, block, 1, columns, others, [](Code a, Code b) { return is_mismatch(a, b); }, out);
}

void sum_weighted_mismatches(const char* query, const char* block, int code_bytes, int columns,
                             WeightedRows others, double* out) {
  if (code_bytes == 1) {
    sum_code_mismatches((const int8_t*)query, (const int8_t*)block, columns, others, out);
  } else {
    sum_code_mismatches((const int32_t*)query, (const int32_t*)block, columns, others, out);
  }
}

// Requires values in [low, low + 4].
bool convert_to_levels(const double* values, const double* low, const double* factor, int columns,
                       uint8_t* __restrict levels) {
  constexpr double kRounder = 0x1.8p52;  // adding it rounds to an integer
  I64 is_fractional{};
  int column = 0;
  for (; column + kWidth <= columns; column += kWidth) {
    const F64 offset = load(values + column) - load(low + column) + kRounder - kRounder;
    is_fractional |= load(low + column) + offset != load(values + column);
  }
  for (; column < columns; ++column) {
    const double offset = values[column] - low[column] + kRounder - kRounder;
    is_fractional[0] |= low[column] + offset != values[column];
  }
  for (int lane = 0; lane < kWidth; ++lane) {
    if (is_fractional[lane]) return false;
  }
  for (int i = 0; i < columns; ++i) levels[i] = uint8_t(int32_t((values[i] - low[i]) * factor[i]));
  return true;
}

int sum_level_differences(const uint8_t* a, const uint8_t* b, int columns) {
  int total = 0;
  for (int i = 0; i < columns; ++i) total += __builtin_abs(a[i] - b[i]);
  return total;
}

void sum_weighted_level_differences(const uint8_t* query, const uint8_t* block, double unit,
                                    int columns, WeightedRows others, double* out) {
  sum_small_differences<4>(
      query, block, unit, columns, others,
      [](uint8_t a, uint8_t b) { return uint8_t(max(a, b) - min(a, b)); }, out);
}

}  // namespace

const ExactKernels exact_kernels_table{
    any_nan<double>,     any_nan<float>,           scale_values<double>,
    scale_values<float>, any_negative_code,        sum_differences,
    count_mismatches,    sum_weighted_differences, sum_weighted_mismatches,
    convert_to_levels,   sum_level_differences,    sum_weighted_level_differences};

}  // namespace noisecore::NOISECORE_ISA
