#include "core/learners/balance.hpp"

#include <algorithm>
#include <cmath>

#include "core/interrupt.hpp"

namespace noisecore::learners {
namespace {

// A class below kMinRows has too noisy an error rate to optimise; larger ones are subsampled to
// kMaxRows.
constexpr size_t kMinRows = 5, kMaxRows = 4096;
constexpr int kMaxPasses = 3;
constexpr double kTolerance = 1e-9;

struct BalanceSample {
  int32_t row, label;
  double weight_fraction;  // The row's weight divided by that of its class.
};

// A class and its scaled probability. Ties go to the lower label.
struct ClassScore {
  int32_t label = 0;
  double value = 0;

  bool ranks_before(ClassScore other) const {
    return value > other.value || (value == other.value && label < other.label);
  }
};

// The two highest scaled probabilities of a row.
struct TopTwoClasses {
  TopTwoClasses(const double* probabilities, std::span<const double> factors) {
    for (int32_t label = 0; label < std::ssize(factors); ++label) {
      try_insert({label, (probabilities[label] + kProbabilityFloor) * factors[label]});
    }
  }

  void try_insert(ClassScore score) {
    if (!score.ranks_before(second)) return;
    second = score;
    if (second.ranks_before(first)) std::swap(first, second);
  }

  ClassScore first, second;
};

// A row whose ratio falls below the threshold is predicted as its best other class, which adds or
// removes an error.
struct ErrorChange {
  double ratio;
  int32_t label;
  double delta;  // The change in the error rate of class `label`.
};

size_t count_at_most(std::span<const double> sorted, double value) {
  size_t count = 0;
  for (size_t n_remaining = sorted.size(); n_remaining > 1; n_remaining -= n_remaining / 2) {
    count += sorted[count + n_remaining / 2 - 1] <= value ? n_remaining / 2 : 0;
  }
  return count + (sorted[count] <= value);
}

// Minimises the maximum error rate, then the sum of the rates, then the threshold. Returns 1 if 1
// is optimal. `errors` holds the rates with every row above the threshold. `ratios` covers all
// rows.
double find_best_threshold(std::span<const ErrorChange> error_changes,
                           std::span<const double> ratios, std::vector<double> errors) {
  // Raising the threshold only removes errors until it passes a ratio that adds one, or the maximum
  // ratio. So only those upper bounds are sorted, and the optimum lies just below one of them.
  const auto [min_ratio, max_ratio] = std::ranges::minmax(ratios);
  std::vector<double> upper_bounds{max_ratio};
  for (const ErrorChange& error_change : error_changes) {
    if (error_change.delta > 0) upper_bounds.push_back(error_change.ratio);
  }
  std::ranges::sort(upper_bounds);
  upper_bounds.erase(std::unique(upper_bounds.begin(), upper_bounds.end()), upper_bounds.end());

  const size_t n_classes = errors.size();
  std::vector<double> deltas((upper_bounds.size() + 1) * n_classes),
      max_ratio_below(upper_bounds.size() + 1, min_ratio);
  for (const ErrorChange& error_change : error_changes) {
    const size_t bound = count_at_most(upper_bounds, error_change.ratio * (1 + kTolerance));
    deltas[bound * n_classes + error_change.label] += error_change.delta;
    max_ratio_below[bound] = std::max(max_ratio_below[bound], error_change.ratio);
  }

  double best_low = 0, best_max_error = 2, best_sum = 0, low = min_ratio;
  for (size_t bound = 0; bound < upper_bounds.size(); ++bound) {
    double max_error = 0, sum = 0;
    for (size_t label = 0; label < n_classes; ++label) {
      errors[label] += deltas[bound * n_classes + label];
      max_error = std::max(max_error, errors[label]);
      sum += errors[label];
    }
    low = std::max(low, max_ratio_below[bound]);
    if (upper_bounds[bound] <= low * (1 + kTolerance)) continue;
    if (max_error < best_max_error - kTolerance ||
        (max_error <= best_max_error + kTolerance && sum < best_sum - kTolerance)) {
      best_max_error = max_error;
      best_sum = sum;
      best_low = low;
    }
  }
  if (best_low == 0) return 1;
  double high = max_ratio;
  for (double ratio : ratios)
    high = std::min(high, ratio > best_low * (1 + kTolerance) ? ratio : max_ratio);
  return best_low < 1 - kTolerance && 1 + kTolerance < high ? 1 : std::sqrt(best_low * high);
}

// Samples evenly spaced rows of every class with at least kMinRows, and lists those classes in
// `active_classes`, smallest first.
std::vector<BalanceSample> sample_classes(std::span<const int32_t> labels, Weights weights,
                                          size_t n_classes, std::vector<int32_t>& active_classes) {
  std::vector<std::vector<int32_t>> class_rows(n_classes);
  for (int32_t row = 0; row < std::ssize(labels); ++row) {
    if (weights[row] > 0) class_rows[labels[row]].push_back(row);
  }
  std::vector<BalanceSample> samples;
  for (int32_t label = 0; label < std::ssize(class_rows); ++label) {
    const std::vector<int32_t>& rows = class_rows[label];
    if (rows.size() < kMinRows) continue;
    active_classes.push_back(label);
    const size_t step = (rows.size() + kMaxRows - 1) / kMaxRows;
    double total = 0;
    for (size_t i = 0; i < rows.size(); i += step) total += weights[rows[i]];
    for (size_t i = 0; i < rows.size(); i += step) {
      samples.push_back({rows[i], label, weights[rows[i]] / total});
    }
  }
  std::ranges::stable_sort(active_classes, {},
                           [&](int32_t label) { return class_rows[label].size(); });
  return samples;
}

}  // namespace

std::vector<double> fit_class_factors(RowMajorMatrix probabilities, std::span<const int32_t> labels,
                                      Weights weights) {
  std::vector<double> factors(probabilities.n_columns, 1);
  std::vector<int32_t> active_classes;
  const std::vector<BalanceSample> samples =
      sample_classes(labels, weights, factors.size(), active_classes);
  if (active_classes.size() < 2) return factors;

  std::vector<TopTwoClasses> top_classes;
  top_classes.reserve(samples.size());
  for (const BalanceSample& sample : samples)
    top_classes.emplace_back(probabilities.row(sample.row), factors);
  std::vector<double> unscaled(samples.size()), ratios(samples.size());
  std::vector<ErrorChange> error_changes(samples.size());
  const size_t n_steps = factors.size() == 2 ? 1 : kMaxPasses * active_classes.size();
  // Coordinate descent: stops after a full cycle in which no factor changed.
  for (size_t step = 0, n_unchanged = 0; step < n_steps && n_unchanged < active_classes.size();
       ++step) {
    poll_interrupt();
    const int32_t current_class = active_classes[step % active_classes.size()];
    for (size_t i = 0; i < samples.size(); ++i) {
      unscaled[i] = probabilities.row(samples[i].row)[current_class] + kProbabilityFloor;
    }
    size_t n_changes = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      const auto [row, label, weight_fraction] = samples[i];
      const ClassScore best_other = top_classes[i].first.label == current_class
                                        ? top_classes[i].second
                                        : top_classes[i].first;
      ratios[i] = unscaled[i] * factors[current_class] / best_other.value;
      error_changes[n_changes] = {ratios[i], label,
                                  label == current_class ? weight_fraction : -weight_fraction};
      n_changes += (label == current_class) | (label == best_other.label);
    }
    std::vector<double> errors(factors.size());
    for (int32_t label : active_classes) errors[label] = label != current_class;
    const double threshold =
        find_best_threshold({error_changes.data(), n_changes}, ratios, std::move(errors));
    n_unchanged = threshold == 1 ? n_unchanged + 1 : 0;
    factors[current_class] /= threshold;
    if (threshold == 1 || step + 1 == n_steps) continue;
    for (size_t i = 0; i < samples.size(); ++i) {
      if (top_classes[i].first.label == current_class ||
          top_classes[i].second.label == current_class) {
        top_classes[i] = TopTwoClasses(probabilities.row(samples[i].row), factors);
      } else {
        top_classes[i].try_insert({current_class, unscaled[i] * factors[current_class]});
      }
    }
  }
  return factors;
}

void predict_balanced(RowMajorMatrix probabilities, std::span<const int32_t> labels,
                      Weights weights, std::span<int32_t> predictions) {
  const std::vector<double> factors = fit_class_factors(probabilities, labels, weights);
  for (size_t row = 0; row < probabilities.n_rows; ++row) {
    predictions[row] = TopTwoClasses(probabilities.row(row), factors).first.label;
  }
}

}  // namespace noisecore::learners
