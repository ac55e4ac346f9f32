#include "core/learners/forest/grow.hpp"

#include <algorithm>
#include <numeric>

#include "core/interrupt.hpp"

namespace noisecore::forest {
namespace {

constexpr size_t kMinSamplesToPoll = 4096;
// The fixed-point scale of a smaller range would overflow.
constexpr double kMinTargetRange = 0x1p-980;

// A node queued for splitting. A split moves its samples from `samples` to `scratch`.
struct PendingNode {
  size_t node, depth, count;
  BagSample *samples, *scratch;
};

template <class GoesRight>
void partition_samples(const PendingNode& parent, size_t n_left, const uint8_t* column_bins,
                       size_t stride, GoesRight goes_right) {
  size_t left = 0, right = n_left;
  BagSample* const target = parent.scratch;
  for (const BagSample& sample : std::span(parent.samples, parent.count)) {
    const size_t side = goes_right(column_bins[sample.row * stride]);
    target[left ^ ((left ^ right) & -side)] = sample;
    right += side;
    left += 1 - side;
  }
}

class ForestGrower {
 public:
  ForestGrower(const BinMatrix& bins, const GrowOptions& options, ForestArrays& trees)
      : bins_(bins),
        options_(options),
        trees_(trees),
        splitter_(bins, options.split, options.n_classes),
        totals_(options.n_classes),
        gains_(bins.n_columns) {}

  void grow_tree(std::span<BagSample> samples, Random& random, double* importances) {
    start_ = get_sizes();

    scratch_.resize(std::max(scratch_.size(), samples.size()));
    std::ranges::fill(gains_, 0);
    std::ranges::fill(totals_, 0);
    for (const BagSample& sample : samples) totals_[sample.label] += sample.count_weight;
    splitter_.start_tree(random, std::accumulate(totals_.begin(), totals_.end(), CountWeight{0}));

    trees_.nodes.emplace_back();
    const PendingNode root{0, 0, samples.size(), samples.data(), scratch_.data()};
    if (options_.targets.empty()) {
      queue_or_make_leaf(root, totals_.data());
      while (!pending_.empty()) split_next_node();
    } else {
      pending_.push_back(root);
      while (!pending_.empty()) split_next_regression_node();
    }

    const TreeSize end = get_sizes();
    trees_.sizes.push_back({end.nodes - start_.nodes, end.sets - start_.sets,
                            end.probabilities - start_.probabilities});
    if (const double sum = std::accumulate(gains_.begin(), gains_.end(), 0.0); sum > 0) {
      for (size_t column = 0; column < gains_.size(); ++column) {
        importances[column] += gains_[column] / sum;
      }
    }
  }

 private:
  TreeSize get_sizes() const {
    return {std::ssize(trees_.nodes), std::ssize(trees_.sets), std::ssize(trees_.probabilities)};
  }

  bool can_split(const PendingNode& node) const {
    return node.depth < options_.max_depth &&
           node.count >= 2 * size_t{options_.split.min_samples_leaf};
  }

  // Makes the node a leaf and returns false, or queues it for splitting and returns true.
  bool queue_or_make_leaf(const PendingNode& node, const CountWeight* totals) {
    const CountWeight* end = totals + options_.n_classes;
    const bool is_impure =
        std::count_if(totals, end, [](CountWeight count_weight) { return count_weight != 0; }) > 1;
    if (!is_impure || !can_split(node)) {
      make_leaf(node.node, totals);
      return false;
    }
    pending_.push_back(node);
    for (const CountWeight* count_weight = totals; count_weight < end; ++count_weight)
      pending_totals_.push_back(*count_weight);
    return true;
  }

  void make_leaf(size_t node, const CountWeight* totals) {
    const double weight =
        get_weight(std::accumulate(totals, totals + options_.n_classes, CountWeight{0}));
    const int64_t first = get_sizes().probabilities;
    for (size_t label = 0; label < options_.n_classes; ++label) {
      if (!totals[label]) continue;
      trees_.probabilities.push_back({int32_t(label), float(get_weight(totals[label]) / weight)});
    }
    trees_.nodes[start_.nodes + node] = {int32_t(first - get_sizes().probabilities),
                                         int32_t(first - start_.probabilities), 0};
  }

  void split_next_node() {
    const PendingNode node = pending_.back();
    pending_.pop_back();
    for (size_t label = totals_.size(); label--; pending_totals_.pop_back()) {
      totals_[label] = pending_totals_.back();
    }
    if (node.count >= kMinSamplesToPoll) poll_interrupt();

    const ForestSplit* split = splitter_.find_split({node.samples, node.count}, totals_.data());
    if (!split) return make_leaf(node.node, totals_.data());
    gains_[split->column] += split->gain;

    size_t n_left = 0;
    for (size_t label = 0; label < totals_.size(); ++label) {
      n_left += get_count(split->left[label]);
      totals_[label] -= split->left[label];
    }
    const auto [left, right] = add_children(node, *split, n_left);
    const bool right_is_queued = queue_or_make_leaf(right, totals_.data());
    if (queue_or_make_leaf(left, split->left.data()) || right_is_queued) {
      apply_split(node, *split, n_left);
    }
  }

  // Every node converts its targets to fixed point again, so an outlier in another node costs no
  // precision, and sums are exact in any row order.
  void split_next_regression_node() {
    const PendingNode node = pending_.back();
    pending_.pop_back();
    if (node.count >= kMinSamplesToPoll) poll_interrupt();
    const std::span samples(node.samples, node.count);
    const double* targets = options_.targets.data();
    double low = targets[samples[0].row], high = low;
    for (const BagSample& sample : samples) {
      low = std::min(low, targets[sample.row]);
      high = std::max(high, targets[sample.row]);
    }
    if (high - low < kMinTargetRange) return make_regression_leaf(node.node, low);

    const double scale = kMaxFixedTarget / (high - low);
    CountWeight totals[2] = {};
    for (BagSample& sample : samples) {
      sample.label = uint32_t((targets[sample.row] - low) * scale + 0.5);
      totals[0] += sample.count_weight;
      totals[1] += multiply_target(sample);
    }
    const ForestSplit* split =
        can_split(node) ? splitter_.find_regression_split(samples, totals) : nullptr;
    if (!split) {
      return make_regression_leaf(node.node,
                                  low + double(totals[1]) / get_weight(totals[0]) / scale);
    }
    gains_[split->column] += split->gain / scale / scale;
    const size_t n_left = get_count(split->left[0]);
    const auto [left, right] = add_children(node, *split, n_left);
    pending_.push_back(right);
    pending_.push_back(left);
    apply_split(node, *split, n_left);
  }

  void make_regression_leaf(size_t node, double mean) {
    trees_.nodes[start_.nodes + node] = {
        -1, int32_t(get_sizes().probabilities - start_.probabilities), 0};
    trees_.probabilities.push_back(pack_mean(mean));
  }

  std::array<PendingNode, 2> add_children(const PendingNode& node, const ForestSplit& split,
                                          size_t n_left) {
    const bool is_categorical = options_.split.is_categorical[split.column];
    const size_t child = get_sizes().nodes - start_.nodes;
    const auto test =
        is_categorical ? ~int32_t(get_sizes().sets - start_.sets) : split.threshold.pack();
    if (is_categorical) trees_.sets.push_back(split.right_categories);
    trees_.nodes[start_.nodes + node.node] = {split.column, int32_t(child), test};
    trees_.nodes.emplace_back();
    trees_.nodes.emplace_back();
    return {{{child, node.depth + 1, n_left, node.scratch, node.samples},
             {child + 1, node.depth + 1, node.count - n_left, node.scratch + n_left,
              node.samples + n_left}}};
  }

  void apply_split(const PendingNode& node, const ForestSplit& split, size_t n_left) const {
    const uint8_t* column_bins = bins_.column(split.column);
    if (options_.split.is_categorical[split.column]) {
      partition_samples(node, n_left, column_bins, bins_.row_stride,
                        [set = split.right_categories](uint8_t bin) { return set.contains(bin); });
    } else {
      partition_samples(
          node, n_left, column_bins, bins_.row_stride,
          [threshold = split.threshold](uint8_t bin) { return threshold.goes_right(bin); });
    }
  }

  const BinMatrix& bins_;
  const GrowOptions& options_;
  ForestArrays& trees_;
  TreeSize start_{};
  ForestSplitter splitter_;
  std::vector<BagSample> scratch_;
  std::vector<PendingNode> pending_;
  std::vector<CountWeight> pending_totals_, totals_;
  std::vector<double> gains_;
};

}  // namespace

ForestArrays grow_trees(const BinMatrix& bins, const BootstrapSampler& sampler,
                        const GrowOptions& options, std::span<const uint64_t> seeds,
                        uint64_t* out_of_bag, double* importances) {
  ForestArrays trees;
  Bag bag(sampler);
  ForestGrower grower(bins, options, trees);
  for (uint64_t seed : seeds) {
    poll_interrupt();
    Random random(seed);
    grower.grow_tree(bag.draw_samples(random, out_of_bag), random, importances);
    out_of_bag += count_mask_words(bins.n_rows);
  }
  return trees;
}

}  // namespace noisecore::forest
