#include "core/learners/one_r.hpp"

#include <algorithm>
#include <utility>

#include "core/interrupt.hpp"

namespace noisecore::learners {
namespace {

size_t find_majority_class(const double* counts, size_t n_classes) {
  return std::max_element(counts, counts + n_classes) - counts;
}

// Fills `rule` with buckets of adjacent values, and returns the correctly classified weight.
double make_buckets(const TrainingSet& data, Weights weights, const SortedColumn& column,
                    double min_bucket, OneRule& rule) {
  const size_t n_classes = data.n_classes;
  std::vector<double> bucket_counts(n_classes), value_counts(n_classes);
  double correct_weight = 0, bucket_start = 0;
  const auto close_bucket = [&] {
    const size_t label = find_majority_class(bucket_counts.data(), n_classes);
    correct_weight += bucket_counts[label];
    if (rule.counts.empty() ||
        find_majority_class(&rule.counts.back() + 1 - n_classes, n_classes) != label) {
      if (!rule.counts.empty()) rule.breaks.push_back(bucket_start);
      rule.counts.resize(rule.counts.size() + n_classes);
    }
    double* last_counts = &rule.counts.back() + 1 - n_classes;
    for (size_t c = 0; c < n_classes; ++c) last_counts[c] += std::exchange(bucket_counts[c], 0);
  };

  int32_t previous_rank = kMissing;
  for (size_t i = 0; i < column.order.size();) {
    const int32_t rank = column.ranks[column.order[i]];
    for (; i < column.order.size() && column.ranks[column.order[i]] == rank; ++i) {
      value_counts[data.labels[column.order[i]]] += weights[column.order[i]];
    }
    const size_t label = find_majority_class(value_counts.data(), n_classes);
    if (value_counts[label] == 0) continue;
    const size_t bucket_label = find_majority_class(bucket_counts.data(), n_classes);
    if (previous_rank != kMissing && label != bucket_label &&
        bucket_counts[bucket_label] >= min_bucket) {
      close_bucket();
      // Mirrored, because a value equal to the break belongs above it.
      bucket_start = -midpoint(-column.levels[rank], -column.levels[previous_rank]);
    }
    for (size_t c = 0; c < n_classes; ++c) bucket_counts[c] += std::exchange(value_counts[c], 0);
    previous_rank = rank;
  }
  close_bucket();
  return correct_weight;
}

double count_categories(const TrainingSet& data, Weights weights, const SortedColumn& column,
                        OneRule& rule) {
  rule.counts.resize(column.n_categories * data.n_classes);
  for (int32_t row : column.order) {
    rule.counts[column.ranks[row] * data.n_classes + data.labels[row]] += weights[row];
  }
  double correct_weight = 0;
  for (size_t first = 0; first < rule.counts.size(); first += data.n_classes) {
    correct_weight += rule.counts[first + find_majority_class(&rule.counts[first], data.n_classes)];
  }
  return correct_weight;
}

}  // namespace

OneRule fit_one_r(const TrainingSet& data, Weights weights, double min_bucket) {
  OneRule best;
  double max_correct_weight = -1;
  for (int32_t index = 0; index < std::ssize(data.columns); ++index) {
    poll_interrupt();
    const SortedColumn& column = data.columns[index];
    OneRule rule;
    rule.column = index;
    double correct_weight = column.is_categorical()
                                ? count_categories(data, weights, column, rule)
                                : make_buckets(data, weights, column, min_bucket, rule);
    std::vector<double> missing_counts(data.n_classes);
    for (size_t row = 0; column.order.size() < data.n_rows() && row < data.n_rows(); ++row) {
      if (column.ranks[row] == kMissing) missing_counts[data.labels[row]] += weights[row];
    }
    rule.counts.insert(rule.counts.end(), missing_counts.begin(), missing_counts.end());
    correct_weight += std::ranges::max(missing_counts);
    // Rounding in the sums must not break a tie.
    if (index == 0 || correct_weight > max_correct_weight * (1 + 1e-12)) {
      max_correct_weight = correct_weight;
      best = std::move(rule);
    }
  }
  return best;
}

}  // namespace noisecore::learners
