#include "core/learners/c45.hpp"

#include <cmath>

#include "core/learners/c45_node.hpp"

namespace noisecore::learners {
namespace {

C45Tree flatten_tree(const C45Node& root, const TrainingSet& data) {
  C45Tree tree;
  std::vector<const C45Node*> queue{&root};
  for (size_t i = 0; i < queue.size(); ++i) {
    const C45Node& node = *queue[i];
    const bool is_leaf = node.children.empty();
    const bool is_numeric = !is_leaf && !data.columns[node.test.column].is_categorical();
    tree.columns.push_back(is_leaf ? -1 : node.test.column);
    tree.thresholds.push_back(
        is_numeric ? data.columns[node.test.column].levels[node.test.last_left_rank] : NAN);
    tree.children.push_back(static_cast<int32_t>(queue.size()));
    tree.counts.insert(tree.counts.end(), node.counts.begin(), node.counts.end());
    for (const C45Node& child : node.children) queue.push_back(&child);
  }
  tree.children.push_back(static_cast<int32_t>(queue.size()));
  return tree;
}

class C45Predictor {
 public:
  explicit C45Predictor(const C45TreeView& tree)
      : tree_(tree), n_classes_(tree.counts.size() / tree.columns.size()) {}

  // Stops at a leaf, at a test of a missing value, or before a branch with zero weight.
  int32_t descend_tree(int32_t node, const double* row, bool& stopped_at_missing) const {
    stopped_at_missing = false;
    while (tree_.columns[node] >= 0) {
      const double value = row[tree_.columns[node]], threshold = tree_.thresholds[node];
      const int32_t first = tree_.children[node];
      if (!std::isnan(threshold) && !std::isnan(value)) {
        node = first + (value > threshold);
        continue;
      }
      stopped_at_missing = !(0 <= value && value < tree_.children[node + 1] - first);
      if (stopped_at_missing || get_weight(first + static_cast<int32_t>(value)) == 0) break;
      node = first + static_cast<int32_t>(value);
    }
    return node;
  }

  void add_probabilities(int32_t start, const double* row, double fraction,
                         double* probabilities) const {
    bool stopped_at_missing;
    const int32_t node = descend_tree(start, row, stopped_at_missing);
    const double total = get_weight(node);
    if (!stopped_at_missing) {
      for (size_t c = 0; c < n_classes_; ++c)
        probabilities[c] += fraction * (get_counts(node)[c] / total);
      return;
    }
    for (int32_t child = tree_.children[node]; child < tree_.children[node + 1]; ++child) {
      if (get_weight(child) > 0)
        add_probabilities(child, row, fraction * get_weight(child) / total, probabilities);
    }
  }

  int32_t find_leaf(const double* row) const {
    bool stopped_at_missing;
    int32_t node = descend_tree(0, row, stopped_at_missing);
    while (stopped_at_missing) {
      int32_t largest_child = tree_.children[node];
      for (int32_t child = largest_child; child < tree_.children[node + 1]; ++child) {
        if (get_weight(child) > get_weight(largest_child)) largest_child = child;
      }
      node = descend_tree(largest_child, row, stopped_at_missing);
    }
    return node;
  }

  size_t n_classes() const { return n_classes_; }

 private:
  std::span<const double> get_counts(int32_t node) const {
    return tree_.counts.subspan(node * n_classes_, n_classes_);
  }
  double get_weight(int32_t node) const { return sum_values(get_counts(node)); }

  const C45TreeView& tree_;
  size_t n_classes_;
};

}  // namespace

C45Tree fit_c45(const TrainingSet& data, Weights weights, const C45Options& options) {
  WeightedRows rows;
  for (int32_t row = 0; row < std::ssize(weights); ++row) {
    if (weights[row] > 0) rows.push_back({row, data.labels[row], weights[row]});
  }
  C45Node root = grow_tree(data, weights, rows, options);
  if (options.growth != GrowthMode::full) collapse_tree(root);
  if (options.growth == GrowthMode::pruned) prune_tree(root, data, std::move(rows), options);
  return flatten_tree(root, data);
}

void predict_tree(const C45TreeView& tree, RowMajorMatrix rows, std::span<double> probabilities) {
  const C45Predictor predictor(tree);
  std::ranges::fill(probabilities, 0);
  for (size_t row = 0; row < rows.n_rows; ++row) {
    predictor.add_probabilities(0, rows.row(row), 1, &probabilities[row * predictor.n_classes()]);
  }
}

void find_leaves(const C45TreeView& tree, RowMajorMatrix rows, std::span<int32_t> leaves) {
  const C45Predictor predictor(tree);
  for (size_t row = 0; row < rows.n_rows; ++row) leaves[row] = predictor.find_leaf(rows.row(row));
}

}  // namespace noisecore::learners
