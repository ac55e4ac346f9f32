// Entropy from counts: N H = N lg N - sum of c lg c.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

namespace noisecore::information {

// c lg c for every count up to a number of rows, in fixed point. Sums of integers are exact, so
// equal tables have equal entropies however their cells are ordered.
struct EntropyTerms {
  std::span<const int64_t> values;

  int64_t operator[](size_t count) const { return values[count]; }
  double units_per_bit() const { return compute_scale(values.size()); }

  static void fill(std::span<int64_t> table) {
    const double unit = compute_scale(table.size());
    for (size_t count = 0; count < table.size(); ++count) {
      table[count] = count ? static_cast<int64_t>(count * std::log2(double(count)) * unit) : 0;
    }
  }

 private:
  // Reserves five bits for the logarithm and two for sums.
  static double compute_scale(size_t size) {
    return std::ldexp(1.0, 55 - std::ilogb(double(size)));
  }
};

}  // namespace noisecore::information
