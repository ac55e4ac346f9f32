// Grows the tree. A child inherits its parent's sorted order, so nothing is sorted again.
#include <cfloat>

#include "core/interrupt.hpp"
#include "core/learners/c45_split.hpp"

namespace noisecore::learners {
namespace {

// Bounds the recursion, here and in pruning.
constexpr int kMaxDepth = 2000;

class C45Grower {
 public:
  C45Grower(const TrainingSet& data, Weights weights, const C45Options& options)
      : data_(data), min_leaf_(options.min_leaf), finder_(data, weights, options) {}

  C45Node grow_node(NodeRows rows, int depth) {
    C45Node node;
    node.counts.resize(data_.n_classes);
    add_counts(rows.rows, node.counts);
    if (sum_values(node.counts) < 2 * min_leaf_ - kTolerance ||
        count_leaf_errors(node.counts) < kTolerance || depth == kMaxDepth) {
      return node;
    }
    poll_interrupt();
    const auto test = finder_.select_test(rows, node.counts);
    if (!test) return node;
    node.test = *test;
    std::vector<NodeRows> branches = split_node_rows(std::move(rows), *test);
    node.children.reserve(branches.size());
    for (NodeRows& branch : branches)
      node.children.push_back(grow_node(std::move(branch), depth + 1));
    return node;
  }

 private:
  // Takes the parent's rows by value, to free them before the children grow.
  std::vector<NodeRows> split_node_rows(NodeRows parent, NodeTest test) {
    const size_t n_columns = data_.columns.size();
    std::vector<WeightedRows> branch_rows = split_rows(data_, test, parent.rows, destinations_);
    const auto largest =
        std::ranges::max_element(branch_rows, {}, [](const auto& rows) { return rows.size(); });
    const bool is_two_way = branch_rows.size() == 2 && largest->size() < parent.rows.size() &&
                            branch_rows[0].size() + branch_rows[1].size() == parent.rows.size();
    const RankEntry* parent_entries = parent.entries.get();
    std::vector<NodeRows> branches;
    for (WeightedRows& rows : branch_rows) {
      // The larger child overwrites its parent's entries: no write position passes the read one.
      const bool is_in_place = is_two_way && &rows == &*largest;
      branches.emplace_back(std::move(rows), n_columns,
                            is_in_place ? std::move(parent.entries) : nullptr);
    }
    std::vector<RankEntry*> ends(branches.size());
    for (size_t column = 0; column < n_columns; ++column) {
      for (size_t b = 0; b < ends.size(); ++b) ends[b] = branches[b].get_column_begin(column);
      const std::span entries(parent_entries + column * parent.rows.size(),
                              parent.n_observed[column]);
      // A constant column stays constant, so the children need none of its entries.
      if (entries.empty() || entries.front().rank == entries.back().rank) continue;
      if (is_two_way) {
        partition_entries(entries, ends[0], ends[1]);
      } else {
        distribute_entries(entries, branches, ends);
      }
      for (size_t b = 0; b < ends.size(); ++b) {
        branches[b].n_observed[column] = ends[b] - branches[b].get_column_begin(column);
      }
    }
    return branches;
  }

  // For a test without missing values. The write positions stay in registers.
  void partition_entries(std::span<const RankEntry> entries, RankEntry*& left_end,
                         RankEntry*& right_end) const {
    const RowDestination* destinations = destinations_.data();
    RankEntry *left = left_end, *right = right_end;
    for (const RankEntry entry : entries) {
      const auto [branch, position] = destinations[entry.position];
      RankEntry* const targets[] = {left, right};  // A conditional would compile to a branch.
      *targets[branch] = {entry.rank, position};
      left += 1 - branch;
      right += branch;
    }
    left_end = left;
    right_end = right;
  }

  void distribute_entries(std::span<const RankEntry> entries, std::span<const NodeRows> branches,
                          std::span<RankEntry*> ends) const {
    for (const RankEntry entry : entries) {
      const auto [branch, position] = destinations_[entry.position];
      if (branch != kMissing) {
        *ends[branch]++ = {entry.rank, position};
        continue;
      }
      for (size_t b = 0; b < ends.size(); ++b) {
        if (!branches[b].rows.empty()) *ends[b]++ = {entry.rank, position};
      }
    }
  }

  const TrainingSet& data_;
  double min_leaf_;
  C45SplitFinder finder_;
  std::vector<RowDestination> destinations_;
};

}  // namespace

std::vector<WeightedRows> split_rows(const TrainingSet& data, NodeTest test,
                                     std::span<const WeightedRow> rows,
                                     std::vector<RowDestination>& destinations) {
  const SortedColumn& column = data.columns[test.column];
  const bool is_categorical = column.is_categorical();
  const size_t n_branches = is_categorical ? column.n_categories : 2;
  if (destinations.size() < rows.size()) destinations.resize(rows.size());

  // Slot 0 counts the missing rows.
  std::vector<int32_t> sizes(n_branches + 1);
  for (size_t i = 0; i < rows.size(); ++i) {
    const int32_t rank = column.ranks[rows[i].row];
    const int32_t branch = is_categorical || rank == kMissing ? rank : rank > test.last_left_rank;
    destinations[i] = {branch, sizes[branch + 1]++};
  }
  const int32_t n_missing = sizes[0];
  std::vector<WeightedRows> branches(n_branches);
  for (size_t b = 0; b < n_branches; ++b) {
    if (sizes[b + 1]) branches[b].resize(n_missing + sizes[b + 1]);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    auto& [branch, position] = destinations[i];
    if (branch != kMissing) branches[branch][position += n_missing] = rows[i];
  }
  if (n_missing == 0) return branches;

  std::vector<double> branch_weights(n_branches);
  for (size_t b = 0; b < n_branches; ++b) {
    for (const WeightedRow& row : branches[b]) branch_weights[b] += row.weight;
  }
  const double observed_weight = sum_values(branch_weights);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (destinations[i].branch != kMissing) continue;
    for (size_t b = 0; b < n_branches; ++b) {
      if (branches[b].empty()) continue;
      branches[b][destinations[i].position] = {
          rows[i].row, rows[i].label,
          std::max(rows[i].weight * (branch_weights[b] / observed_weight), DBL_MIN)};
    }
  }
  return branches;
}

C45Node grow_tree(const TrainingSet& data, Weights weights, const WeightedRows& rows,
                  const C45Options& options) {
  std::vector<int32_t> positions(data.n_rows(), kMissing);
  for (size_t i = 0; i < rows.size(); ++i) positions[rows[i].row] = static_cast<int32_t>(i);
  NodeRows root(rows, data.columns.size());
  for (size_t index = 0; index < data.columns.size(); ++index) {
    const SortedColumn& column = data.columns[index];
    RankEntry* end = root.get_column_begin(index);
    for (int32_t row : column.order) {
      if (positions[row] != kMissing) *end++ = {column.ranks[row], positions[row]};
    }
    root.n_observed[index] = end - root.get_column_begin(index);
  }
  return C45Grower(data, weights, options).grow_node(std::move(root), 0);
}

}  // namespace noisecore::learners
