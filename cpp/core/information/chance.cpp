#include "core/information/chance.hpp"

#include <algorithm>
#include <numbers>
#include <vector>

namespace noisecore::information {
namespace {

// Above this variance, the Taylor series is within about 1% of the exact sum.
constexpr double kMinVarianceForSeries = 4;
constexpr double kNegligibleProbability = 1e-9;

// E[c lg(c / E c)] for the hypergeometric count c of rows common to sets of `a` and `b` rows.
double compute_cell_excess(double a, double b, EntropyTerms terms) {
  const double n = terms.values.size() - 1, mean = a * b / n;
  if (mean == 0 || a == n || b == n) return 0;
  const double variance = mean * (n - a) * (n - b) / (n * (n - 1));
  if (variance > kMinVarianceForSeries) {
    const double dispersion = variance / mean, skew = (n - 2 * a) * (n - 2 * b) / (n * (n - 2));
    return dispersion * (0.5 + (dispersion / 4 - skew / 6) / mean) * std::numbers::log2e;
  }
  // Sums outward from the mean, with probabilities relative to the first one.
  const double start = std::floor(mean), rest = n - a - b, log_mean = std::log2(mean);
  const double unit = 1 / terms.units_per_bit();
  double total = 0, sum = 0;
  const auto add_count = [&](double count, double probability) {
    total += probability;
    sum += probability *
           (terms[size_t(count)] * unit - count * log_mean + (mean - count) * std::numbers::log2e);
  };
  for (double count = start, probability = 1; probability > kNegligibleProbability; ++count) {
    add_count(count, probability);
    probability *= (a - count) * (b - count) / ((count + 1) * (rest + count + 1));
  }
  for (double count = start, probability = 1;; --count) {
    probability *= count * (rest + count) / ((a - count + 1) * (b - count + 1));
    if (probability <= kNegligibleProbability) return sum / total;
    add_count(count - 1, probability);
  }
}

}  // namespace

void compute_chance_information(std::span<const int32_t> level_counts,
                                std::span<const int32_t> other_counts, EntropyTerms terms,
                                double* bits) {
  std::vector<int32_t> sorted(other_counts.begin(), other_counts.end());
  std::ranges::sort(sorted);
  for (int32_t count : level_counts) {
    double sum = 0, excess = 0;
    for (size_t i = 0; i < sorted.size(); ++i) {
      if (!i || sorted[i] != sorted[i - 1]) excess = compute_cell_excess(count, sorted[i], terms);
      sum += excess;
    }
    *bits++ = sum / double(terms.values.size() - 1);
  }
}

}  // namespace noisecore::information
