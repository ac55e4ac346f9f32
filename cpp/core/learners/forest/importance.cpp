#include "core/learners/forest/importance.hpp"

#include <algorithm>

#include "core/interrupt.hpp"
#include "core/learners/forest/row_range.hpp"

namespace noisecore::forest {
namespace {

// With fewer rows, a split's decrease always equals its expectation.
constexpr size_t kMinRows = 3;

// A class is treated as an indicator target, whose squared error is the Gini impurity.
class GainEstimator {
 public:
  GainEstimator(const BinMatrix& bins, const WeightedTargets& data)
      : bins_(bins), data_(data), responses_(2 * data.n_classes), scratch_(bins.n_rows) {}

  // Overwrites `rows`.
  void add_tree(const ForestView& tree, std::span<uint32_t> rows, double* gains) {
    ranges_.push_back({0, rows.size(), rows.data(), scratch_.data()});
    while (!ranges_.empty()) {
      const RowRange range = ranges_.back();
      ranges_.pop_back();
      const ForestNode node = tree.nodes[range.node];
      if (node.is_leaf() || range.count < kMinRows) continue;
      const auto [left, right] = partition_range(bins_, tree.sets, node, range);
      if (left.count && right.count) gains[node.column] += estimate_gain(left, right);
      ranges_.push_back(right);
      ranges_.push_back(left);
    }
  }

 private:
  struct Moments {
    double weight = 0, squared_weights = 0, squares = 0;
  };

  Moments sum_rows(const RowRange& range, double origin, double* responses) const {
    Moments moments;
    for (uint32_t row : std::span(range.rows, range.count)) {
      const double weight = data_.weights[row];
      const double value = data_.targets.empty() ? 1 : data_.targets[row] - origin;
      moments.weight += weight;
      moments.squared_weights += weight * weight;
      moments.squares += weight * value * value;
      responses[data_.labels[row]] += weight * value;
    }
    return moments;
  }

  double estimate_gain(const RowRange& left_rows, const RowRange& right_rows) {
    std::ranges::fill(responses_, 0);
    double *left_sums = responses_.data(), *right_sums = left_sums + data_.n_classes;
    // Moments about one of the targets have less cancellation error than moments about zero.
    const double origin = data_.targets.empty() ? 0 : data_.targets[left_rows.rows[0]];
    const Moments left = sum_rows(left_rows, origin, left_sums),
                  right = sum_rows(right_rows, origin, right_sums);
    const double weight = left.weight + right.weight;
    double squared_difference = 0, impurity = left.squares + right.squares;
    for (size_t label = 0; label < data_.n_classes; ++label) {
      const double difference = left_sums[label] / left.weight - right_sums[label] / right.weight;
      const double total = left_sums[label] + right_sums[label];
      squared_difference += difference * difference;
      impurity -= total * total / weight;
    }
    const double degrees_of_freedom =
        weight - (left.squared_weights + right.squared_weights) / weight;
    // One row holds nearly all the weight, so the variance is unknown.
    if (degrees_of_freedom < 1e-9 * weight) return 0;
    const double expected = impurity / degrees_of_freedom *
                            (left.squared_weights / (left.weight * left.weight) +
                             right.squared_weights / (right.weight * right.weight));
    return (squared_difference - expected) * left.weight * right.weight / weight;
  }

  const BinMatrix& bins_;
  const WeightedTargets& data_;
  std::vector<double> responses_;
  std::vector<uint32_t> scratch_;
  std::vector<RowRange> ranges_;
};

}  // namespace

void add_out_of_bag_gains(ForestView forest, const BinMatrix& bins, const uint64_t* masks,
                          const WeightedTargets& data, double* gains) {
  GainEstimator estimator(bins, data);
  std::vector<uint32_t> rows(bins.n_rows);
  for (const TreeSize size : forest.sizes) {
    poll_interrupt();
    size_t count = 0;
    for (uint32_t row = 0; row < bins.n_rows; ++row) {
      rows[count] = row;
      count += masks[row / 64] >> (row % 64) & (data.weights[row] > 0);
    }
    estimator.add_tree(forest, {rows.data(), count}, gains);
    masks += count_mask_words(bins.n_rows);
    forest.nodes += size.nodes;
    forest.sets += size.sets;
  }
}

}  // namespace noisecore::forest
