// Pessimistic pruning, with subtree raising.
#include <cmath>

#include "core/interrupt.hpp"
#include "core/learners/c45_node.hpp"

namespace noisecore::learners {
namespace {

// The simpler tree is preferred unless it adds more than this many estimated errors.
constexpr double kPruningTolerance = 0.1 + kTolerance;

using RowSpan = std::span<WeightedRow>;

// Returns the subtree's training errors before collapsing.
double collapse_subtree(C45Node& node) {
  const double leaf_errors = count_leaf_errors(node.counts);
  if (node.children.empty()) return leaf_errors;
  double errors = 0;
  for (C45Node& child : node.children) errors += collapse_subtree(child);
  if (errors >= leaf_errors - 1e-3) node.children.clear();
  return errors;
}

// A node's rows by branch. A numeric column without missing values is partitioned in place;
// otherwise the rows are copied.
class BranchRows {
 public:
  BranchRows(const TrainingSet& data, const C45Node& node, RowSpan rows,
             std::vector<RowDestination>& destinations)
      : rows_(rows) {
    const SortedColumn& column = data.columns[node.test.column];
    if (column.is_categorical() || column.order.size() < data.n_rows()) {
      copied_rows_ = split_rows(data, node.test, rows, destinations);
      return;
    }
    for (WeightedRow& row : rows) {
      const bool goes_left = column.ranks[row.row] <= node.test.last_left_rank;
      std::swap(row, rows[n_left_]);
      n_left_ += goes_left;
    }
  }

  RowSpan operator[](size_t branch) {
    if (!copied_rows_.empty()) return copied_rows_[branch];
    return branch == 0 ? rows_.first(n_left_) : rows_.subspan(n_left_);
  }

 private:
  RowSpan rows_;
  size_t n_left_ = 0;
  std::vector<WeightedRows> copied_rows_;
};

class C45Pruner {
 public:
  C45Pruner(const TrainingSet& data, const C45Options& options)
      : data_(data),
        options_(options),
        has_no_missing_(std::ranges::all_of(
            data.columns,
            [&](const SortedColumn& column) { return column.order.size() == data.n_rows(); })),
        counts_(data.n_classes) {}

  // Also recomputes the class counts, which change when a subtree is raised.
  void prune_subtree(C45Node& node, RowSpan rows) {
    std::ranges::fill(node.counts, 0);
    add_counts(rows, node.counts);
    const double leaf_errors = node.estimated_errors = estimate_leaf_errors(node.counts);
    if (node.children.empty()) return;
    poll_interrupt();

    BranchRows branches(data_, node, rows, destinations_);
    double subtree_errors = 0;
    size_t largest_child = 0;
    for (size_t b = 0; b < node.children.size(); ++b) {
      prune_subtree(node.children[b], branches[b]);
      subtree_errors += node.children[b].estimated_errors;
      if (sum_values(node.children[b].counts) >
          sum_values(node.children[largest_child].counts) - kTolerance)
        largest_child = b;
    }
    // Without missing values, the largest child's leaves already count its rows.
    WeightedRows other_rows;
    for (size_t b = 0; has_no_missing_ && b < node.children.size(); ++b) {
      if (b != largest_child)
        other_rows.insert(other_rows.end(), branches[b].begin(), branches[b].end());
    }
    const double raised_errors =
        estimate_subtree_errors(node.children[largest_child], has_no_missing_ ? other_rows : rows);

    if (leaf_errors <= subtree_errors + kPruningTolerance &&
        leaf_errors <= raised_errors + kPruningTolerance) {
      node.children.clear();
    } else if (raised_errors <= subtree_errors + kPruningTolerance) {
      C45Node raised = std::move(node.children[largest_child]);
      node = std::move(raised);
      prune_subtree(node, rows);
    } else {
      node.estimated_errors = subtree_errors;
    }
  }

 private:
  // Estimates the subtree's errors with `rows` added to its counts (no missing values) or replacing
  // them.
  double estimate_subtree_errors(const C45Node& node, RowSpan rows) {
    if (rows.empty()) return has_no_missing_ ? node.estimated_errors : 0;
    if (node.children.empty()) {
      for (size_t c = 0; c < counts_.size(); ++c) counts_[c] = has_no_missing_ ? node.counts[c] : 0;
      add_counts(rows, counts_);
      return estimate_leaf_errors(counts_);
    }
    BranchRows branches(data_, node, rows, destinations_);
    double errors = 0;
    for (size_t b = 0; b < node.children.size(); ++b) {
      errors += estimate_subtree_errors(node.children[b], branches[b]);
    }
    return errors;
  }

  double estimate_leaf_errors(std::span<const double> counts) const {
    const double total = sum_values(counts);
    return total < kTolerance ? 0 : compute_error_bound(total, count_leaf_errors(counts));
  }

  // The upper confidence limit of the errors among n rows.
  double compute_error_bound(double n, double errors) const {
    if (errors < 1) {
      const double zero_error_bound = n * (1 - std::pow(options_.confidence, 1 / n));
      return errors + zero_error_bound +
             errors * (compute_error_bound(n, 1) - 1 - zero_error_bound);
    }
    if (errors + 0.5 >= n) return std::max(n, errors);
    const double z = options_.z, rate = (errors + 0.5) / n;
    const double standard_error = std::sqrt(rate * (1 - rate) / n + z * z / (4 * n * n));
    return n * (rate + z * z / (2 * n) + z * standard_error) / (1 + z * z / n);
  }

  const TrainingSet& data_;
  C45Options options_;
  bool has_no_missing_;
  std::vector<double> counts_;
  std::vector<RowDestination> destinations_;
};

}  // namespace

void collapse_tree(C45Node& root) { collapse_subtree(root); }

void prune_tree(C45Node& root, const TrainingSet& data, WeightedRows rows,
                const C45Options& options) {
  C45Pruner(data, options).prune_subtree(root, rows);
}

}  // namespace noisecore::learners
