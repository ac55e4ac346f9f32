#include "core/learners/naive_bayes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace noisecore::naive_bayes {
namespace {

// The floor keeps a single value from giving a class zero probability.
const double kLogFloor = std::log(1e-75);
// Beyond this many standard deviations, every step's log probability is below kLogFloor.
constexpr double kMaxDeviations = 19;
// From this standard deviation (in steps), the density approximates a step's log probability to
// 1e-6 within seven standard deviations of the mean, and to 1e-4 beyond.
constexpr double kMinDeviationForDensity = 32;
// Transposing this many columns together uses whole cache lines.
constexpr size_t kTransposedColumns = 8;

double compute_log_step_mass(double distance, double deviation) {
  const double scale = 1 / (deviation * std::numbers::sqrt2);
  const double mass =
      (std::erfc((distance - 0.5) * scale) - std::erfc((distance + 0.5) * scale)) / 2;
  return std::max(std::log(mass), kLogFloor);
}

struct LookupScratch {
  std::vector<int32_t> indices;
  std::vector<double> cache;
};

void add_class_log_likelihoods(std::span<const double> steps, double mean, double deviation,
                               LookupScratch& scratch, double* scores) {
  if (deviation >= kMinDeviationForDensity) {
    const double precision = 1 / (deviation * deviation), correction = precision / 24;
    const double log_peak = std::log(precision / (2 * std::numbers::pi)) / 2 - correction;
    normal_kernels().add_log_densities(steps.data(), steps.size(),
                                       {mean, log_peak, precision * (0.5 - correction), kLogFloor},
                                       scores);
    return;
  }
  // The radius spans few steps, so their log probabilities are cached.
  // The first and last entries stand for all steps outside it, and one more for a missing value.
  const double radius = std::ceil(kMaxDeviations * deviation) + 1;
  const double low = std::rint(mean) - radius - 1, last = 2 * radius + 2;
  scratch.cache.assign(static_cast<size_t>(last) + 2, NAN);
  double* const cache = scratch.cache.data();
  cache[0] = cache[static_cast<size_t>(last)] = kLogFloor;
  scratch.cache.back() = 0;
  int32_t* const indices = scratch.indices.data();
  normal_kernels().compute_indices(steps.data(), steps.size(), low, last, indices);
  for (size_t row = 0; row < steps.size(); ++row) {
    double term = cache[indices[row]];
    if (std::isnan(term)) [[unlikely]] {
      term = cache[indices[row]] = compute_log_step_mass(std::abs(steps[row] - mean), deviation);
    }
    scores[row] += term;
  }
}

}  // namespace

void compute_class_moments(const dense::ColumnBlock& block, ColumnTransform transform,
                           const int32_t* labels, const double* weights, size_t n_classes,
                           ClassMoments* moments) {
  const size_t stride = (block.n_columns + kPadding - 1) / kPadding * kPadding;
  std::vector<double> offsets(transform.offsets, transform.offsets + block.n_columns),
      divisors(transform.divisors, transform.divisors + block.n_columns);
  offsets.resize(stride);
  divisors.resize(stride, 1);
  transform.offsets = offsets.data();
  transform.divisors = divisors.data();

  const size_t size = n_classes * stride;
  std::vector<double> origins(size), totals(size), sums(size), square_sums(size);
  normal_kernels().add_moments(
      block, transform, labels, weights,
      {origins.data(), totals.data(), sums.data(), square_sums.data(), stride});
  for (size_t column = 0; column < block.n_columns; ++column) {
    for (size_t entry = column; entry < size; entry += stride) {
      ClassMoments& result = *moments++ = {};
      if (totals[entry] == 0) continue;
      const double shift = sums[entry] / totals[entry];
      result = {totals[entry], origins[entry] + shift,
                std::max(0.0, square_sums[entry] / totals[entry] - shift * shift)};
    }
  }
}

void add_log_likelihoods(const dense::ColumnBlock& block, const Normals& normals, double* scores) {
  const size_t n_rows = block.n_rows;
  std::vector<double> columns(kTransposedColumns * n_rows);
  LookupScratch scratch{std::vector<int32_t>(n_rows + kPadding), {}};
  for (size_t column = 0; column < block.n_columns; ++column) {
    if (column % kTransposedColumns == 0) {
      const size_t count = std::min(kTransposedColumns, block.n_columns - column);
      dense::copy_columns({block.values + column, n_rows, count, block.stride}, nullptr,
                          columns.data());
    }
    if (normals.steps[column] == 0) continue;
    const std::span steps(columns.data() + column % kTransposedColumns * n_rows, n_rows);
    normal_kernels().round_to_steps(steps.data(), n_rows, normals.steps[column]);
    for (size_t label = 0; label < normals.n_classes; ++label) {
      const size_t entry = column * normals.n_classes + label;
      add_class_log_likelihoods(steps, normals.means[entry], normals.deviations[entry], scratch,
                                scores + label * n_rows);
    }
  }
}

}  // namespace noisecore::naive_bayes
