#include "core/learners/c45_split_point.hpp"

#include "core/learners/entropy.hpp"

namespace noisecore::learners {
namespace {

// Split points are evaluated in batches that fit in the L1 cache.
constexpr size_t kBatchSize = 32 * kSplitPadding;
constexpr int32_t kAllClasses = -1;

}  // namespace

void ClassWeights::update_totals() {
  total = sum_of_terms = 0;
  for (int32_t label : labels) {
    total += weights[label];
    sum_of_terms += terms[label] = x_log_x(weights[label]);
  }
}

double ClassWeights::compute_cost() const { return x_log_x(total) - sum_of_terms; }

// The state of a scan that moves rows to the left branch in sorted order.
struct SplitPointFinder::ScanState {
  std::span<const RankEntry> sorted;
  const WeightedRow* rows;
  const double* class_weights;
  double min_weight, total;
  double sum_of_terms;
  size_t n_left = 0;
  double left = 0, class1_left = 0;

  bool is_finished() const { return n_left + 1 >= sorted.size(); }
  WeightedRow move_row() {
    const WeightedRow row = rows[sorted[n_left++].position];
    left += row.weight;
    return row;
  }
  // For two classes and integer weights. If most rows have the lowest value, as in a column of
  // counts, moves all but the last of them, by subtracting the other rows from the totals.
  void skip_lowest_value() {
    const int32_t lowest_rank = sorted.front().rank;
    if (sorted[sorted.size() / 2].rank != lowest_rank) return;
    left = total;
    class1_left = class_weights[1];
    n_left = sorted.size();
    do {
      const WeightedRow row = rows[sorted[--n_left].position];
      left -= row.weight;
      class1_left -= row.label * row.weight;
    } while (sorted[n_left].rank != lowest_rank);
  }
  bool is_admissible() const {
    return (sorted[n_left - 1].rank != sorted[n_left].rank) & (left >= min_weight) &
           (total - left >= min_weight);
  }
  SplitPoint get_split_point() const { return {static_cast<int32_t>(n_left), left}; }
};

SplitPointFinder::SplitPointFinder(size_t n_classes)
    : split_points_(kBatchSize),
      left_(kBatchSize),
      class1_left_(kBatchSize),
      costs_(kBatchSize),
      left_class_weights_(n_classes),
      terms_(n_classes),
      is_stale_(n_classes),
      labels_(kBatchSize + n_classes + 2 * kSplitPadding),
      left_weights_(labels_.size()),
      total_weights_(labels_.size()),
      new_terms_(labels_.size()) {}

BestSplitPoint SplitPointFinder::find_best(std::span<const RankEntry> sorted,
                                           const WeightedRow* rows, const ClassWeights& observed,
                                           double min_weight, double tolerance,
                                           bool has_integer_weights) {
  for (int32_t label : observed.labels) {
    left_class_weights_[label] = 0;
    terms_[label] = observed.terms[label];
    is_stale_[label] = false;
  }
  ScanState scan{sorted,     rows,           observed.weights.data(),
                 min_weight, observed.total, observed.sum_of_terms};
  const bool is_binary = left_class_weights_.size() == 2;
  if (is_binary && has_integer_weights) scan.skip_lowest_value();
  BestSplitPoint best;
  while (!scan.is_finished()) {
    const size_t n_splits =
        is_binary ? evaluate_binary_batch(scan) : evaluate_multiclass_batch(scan);
    for (size_t i = 0; i < n_splits; ++i) {
      if (costs_[i] < best.cost - tolerance) {
        best.cost = costs_[i];
        best.split_point = split_points_[i];
      }
    }
    best.n_admissible += n_splits;
  }
  return best;
}

// Branch-free: every row writes a split point, and only an admissible one advances the output
// index.
size_t SplitPointFinder::evaluate_binary_batch(ScanState& state) {
  ScanState scan = state;  // A local copy stays in registers.
  size_t n_splits = 0;
  while (n_splits < kBatchSize && !scan.is_finished()) {
    const WeightedRow row = scan.move_row();
    scan.class1_left += row.label * row.weight;
    left_[n_splits] = scan.left;
    class1_left_[n_splits] = scan.class1_left;
    split_points_[n_splits] = scan.get_split_point();
    n_splits += scan.is_admissible();
  }
  state = scan;
  entropy_kernels().compute_binary_costs(left_.data(), class1_left_.data(), scan.total,
                                         scan.class_weights[1], n_splits, costs_.data());
  return n_splits;
}

// Between two split points, only the terms of the classes of the moved rows change.
size_t SplitPointFinder::evaluate_multiclass_batch(ScanState& scan) {
  size_t n_splits = 0, n_committed = 0, n_terms = 0;
  while (n_committed < kBatchSize && !scan.is_finished()) {
    const WeightedRow row = scan.move_row();
    left_class_weights_[row.label] += row.weight;
    labels_[n_terms] = row.label;
    n_terms += !is_stale_[row.label];
    is_stale_[row.label] = true;
    if (!scan.is_admissible()) continue;
    for (; n_committed < n_terms; ++n_committed) {
      const int32_t label = labels_[n_committed];
      left_weights_[n_committed] = left_class_weights_[label];
      total_weights_[n_committed] = scan.class_weights[label];
      is_stale_[label] = false;
    }
    labels_[n_committed] = kAllClasses;
    left_weights_[n_committed] = scan.left;
    total_weights_[n_committed] = scan.total;
    n_terms = ++n_committed;
    split_points_[n_splits++] = scan.get_split_point();
  }
  entropy_kernels().compute_split_terms(left_weights_.data(), total_weights_.data(), n_committed,
                                        new_terms_.data());
  double sum_of_terms = scan.sum_of_terms;
  for (size_t i = 0, split = 0; split < n_splits; ++i, ++split) {
    for (; labels_[i] != kAllClasses; ++i) {
      sum_of_terms += new_terms_[i] - terms_[labels_[i]];
      terms_[labels_[i]] = new_terms_[i];
    }
    costs_[split] = new_terms_[i] - sum_of_terms;
  }
  scan.sum_of_terms = sum_of_terms;
  return n_splits;
}

}  // namespace noisecore::learners
