#include "core/learners/c45_split.hpp"

#include <numbers>

namespace noisecore::learners {

C45SplitFinder::C45SplitFinder(const TrainingSet& data, Weights weights, const C45Options& options)
    : data_(data),
      weights_(weights),
      options_(options),
      node_weights_(data.n_classes),
      observed_(data.n_classes),
      branch_(data.n_classes),
      split_point_finder_(data.n_classes) {
  const double cardinality_threshold = 0.3 * sum_values(weights) - kTolerance;
  const auto has_high_cardinality = [=](const SortedColumn& column) {
    return column.is_categorical() && column.n_categories >= cardinality_threshold;
  };
  const bool include_all =
      options.growth == GrowthMode::full || std::ranges::all_of(data.columns, has_high_cardinality);
  for (const SortedColumn& column : data.columns) {
    excluded_from_average_.push_back(!include_all && has_high_cardinality(column));
  }
}

std::optional<NodeTest> C45SplitFinder::select_test(const NodeRows& node,
                                                    std::span<const double> counts) {
  std::ranges::copy(counts, node_weights_.weights.begin());
  node_weights_.labels.clear();
  for (int32_t label = 0; label < std::ssize(counts); ++label) {
    if (counts[label] > 0) node_weights_.labels.push_back(label);
  }
  node_weights_.update_totals();
  observed_.labels = branch_.labels = node_weights_.labels;
  has_integer_weights_ =
      data_.n_classes == 2 && node_weights_.total < 0x1p53 &&
      std::ranges::all_of(
          node.rows,
          [](const WeightedRow& row) { return row.weight == double(int64_t(row.weight)); });
  double gain_sum = 0, n_averaged = 0;
  candidates_.clear();
  for (int32_t column = 0; column < std::ssize(data_.columns); ++column) {
    const auto sorted = node.get_sorted_entries(column);
    if (sorted.empty() || sorted.front().rank == sorted.back().rank) continue;
    const bool is_complete = sorted.size() == node.rows.size();
    if (!is_complete) sum_class_weights(node, sorted, observed_);
    const ClassWeights& observed = is_complete ? node_weights_ : observed_;
    const auto candidate = data_.columns[column].is_categorical()
                               ? evaluate_categorical(node, column, observed)
                               : evaluate_numeric(node, column, observed);
    if (!candidate) continue;
    candidates_.push_back(*candidate);
    if (excluded_from_average_[column]) continue;
    gain_sum += candidate->gain;
    ++n_averaged;
  }
  if (n_averaged == 0) return std::nullopt;

  const SplitCandidate* best = nullptr;
  double best_ratio = options_.growth == GrowthMode::full ? -1 : 0;
  for (const SplitCandidate& candidate : candidates_) {
    if (candidate.gain >= gain_sum / n_averaged - 1e-3 &&
        candidate.ratio > best_ratio + kTolerance) {
      best = &candidate;
      best_ratio = candidate.ratio;
    }
  }
  if (!best) return std::nullopt;
  return NodeTest{best->column, find_threshold_rank(*best)};
}

void C45SplitFinder::sum_class_weights(const NodeRows& node, std::span<const RankEntry> entries,
                                       ClassWeights& out) const {
  for (int32_t label : out.labels) out.weights[label] = 0;
  for (RankEntry entry : entries) {
    out.weights[node.rows[entry.position].label] += node.rows[entry.position].weight;
  }
  out.update_totals();
}

std::optional<C45SplitFinder::SplitCandidate> C45SplitFinder::evaluate_categorical(
    const NodeRows& node, int32_t column, const ClassWeights& observed) {
  const auto sorted = node.get_sorted_entries(column);
  double cost = 0, branch_x_log_x = 0;
  int n_large = 0;
  for (size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
    while (end < sorted.size() && sorted[end].rank == sorted[begin].rank) ++end;
    sum_class_weights(node, sorted.subspan(begin, end - begin), branch_);
    cost += branch_.compute_cost();
    branch_x_log_x += x_log_x(branch_.total);
    n_large += branch_.total >= options_.min_leaf - kTolerance;
  }
  if (n_large < 2) return std::nullopt;
  const double gain = (observed.compute_cost() - cost) / (node_weights_.total * std::numbers::ln2);
  return SplitCandidate{column, 0, 0, gain,
                        compute_gain_ratio(gain, branch_x_log_x, observed.total)};
}

std::optional<C45SplitFinder::SplitCandidate> C45SplitFinder::evaluate_numeric(
    const NodeRows& node, int32_t column, const ClassWeights& observed) {
  const auto sorted = node.get_sorted_entries(column);
  const bool is_full = options_.growth == GrowthMode::full;
  const double gain_scale = node_weights_.total * std::numbers::ln2;
  const double min_weight =
      std::max(options_.min_leaf,
               is_full ? 0 : std::min(25.0, 0.1 * observed.total / data_.n_classes)) -
      kTolerance;
  const auto [split_point, cost, n_admissible] =
      split_point_finder_.find_best(sorted, node.rows.data(), observed, min_weight,
                                    kTolerance * gain_scale, has_integer_weights_);
  if (!n_admissible) return std::nullopt;

  // MDL correction: subtracts the cost of encoding which split point was selected.
  const double gain =
      (observed.compute_cost() - cost - (is_full ? 0 : std::log(n_admissible))) / gain_scale;
  if (!is_full && gain < kTolerance) return std::nullopt;
  const double branch_x_log_x =
      x_log_x(split_point.left_weight) + x_log_x(observed.total - split_point.left_weight);
  return SplitCandidate{column, sorted[split_point.first_right - 1].rank,
                        sorted[split_point.first_right].rank, gain,
                        compute_gain_ratio(gain, branch_x_log_x, observed.total)};
}

// The missing values count as one more branch.
double C45SplitFinder::compute_gain_ratio(double gain, double branch_x_log_x,
                                          double observed_weight) const {
  const double total = node_weights_.total;
  const double split_cost = x_log_x(total) - branch_x_log_x - x_log_x(total - observed_weight);
  return split_cost > 0 ? gain * total * std::numbers::ln2 / split_cost : 0;
}

// Returns the rank of the largest training value that does not exceed the midpoint of the split.
int32_t C45SplitFinder::find_threshold_rank(const SplitCandidate& candidate) const {
  const SortedColumn& column = data_.columns[candidate.column];
  if (column.is_categorical()) return 0;
  const double low = column.levels[candidate.low_rank], high = column.levels[candidate.high_rank];
  // A value that equals the midpoint in decimal may be just above it in binary.
  const double middle = midpoint(low, high) + (high / 2 - low / 2) * 1e-9;
  auto above = std::ranges::partition_point(column.order, [&](int32_t row) {
    return column.ranks[row] < candidate.high_rank && column.levels[column.ranks[row]] <= middle;
  });
  while (weights_[above[-1]] == 0) --above;
  return column.ranks[above[-1]];
}

}  // namespace noisecore::learners
