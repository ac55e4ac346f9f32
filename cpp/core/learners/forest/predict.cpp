#include "core/learners/forest/predict.hpp"

#include <algorithm>

#include "core/interrupt.hpp"
#include "core/learners/forest/row_range.hpp"

namespace noisecore::forest {
namespace {

constexpr size_t kMinRangeSize = 12, kStepsPerCompaction = 2;

// Every node partitions its range of rows, which costs a few instructions per row. The rows of
// ranges too small to amortise that loop are then advanced individually, in lockstep.
class TreeTraversal {
 public:
  TreeTraversal(const BinMatrix& bins, size_t n_rows)
      : bins_(bins), scratch_(n_rows), pending_rows_(n_rows) {}

  // Calls on_leaf(row, leaf) for every entry of `rows`, which it overwrites.
  template <class OnLeaf>
  void route_rows(const ForestNode* nodes, const BinSet* sets, std::span<uint32_t> rows,
                  OnLeaf on_leaf) {
    size_t n_pending = 0;
    ranges_.push_back({0, rows.size(), rows.data(), scratch_.data()});
    while (!ranges_.empty()) {
      const RowRange range = ranges_.back();
      ranges_.pop_back();
      const ForestNode node = nodes[range.node];
      if (node.is_leaf()) {
        for (uint32_t row : std::span(range.rows, range.count)) on_leaf(row, range.node);
      } else if (range.count < kMinRangeSize) {
        for (uint32_t row : std::span(range.rows, range.count)) {
          pending_rows_[n_pending++] = {row, range.node};
        }
      } else {
        const auto [left, right] = partition_range(bins_, sets, node, range);
        ranges_.push_back(right);
        ranges_.push_back(left);
      }
    }

    const std::span<PendingRow> all_rows(pending_rows_.data(), n_pending);
    for (std::span<PendingRow> active = all_rows; !active.empty();
         active = compact_pending(nodes, active)) {
      for (size_t i = 0; i < kStepsPerCompaction; ++i) {
        sets ? advance_rows<true>(nodes, sets, active) : advance_rows<false>(nodes, sets, active);
      }
    }
    for (const PendingRow pending : all_rows) on_leaf(pending.row, pending.node);
  }

 private:
  struct PendingRow {
    uint32_t row;
    int32_t node;
  };

  // Branch-free, so that the steps of different rows overlap. A row in a leaf does not move.
  template <bool kHasSets>
  void advance_rows(const ForestNode* nodes, const BinSet* sets,
                    std::span<PendingRow> pending_rows) const {
    const BinMatrix bins = bins_;
    for (PendingRow& pending : pending_rows) {
      const ForestNode node = nodes[pending.node];
      const int32_t leaf_mask = node.column >> 31;
      const uint8_t bin = bins.column(node.column & ~leaf_mask)[pending.row * bins.row_stride];
      int32_t side = BinThreshold::unpack(node.test).goes_right(bin);
      if constexpr (kHasSets) {
        const int32_t set_mask = node.test >> 31;
        side = (side & ~set_mask) | (sets[~node.test & set_mask].contains(bin) & set_mask);
      }
      pending.node = (pending.node & leaf_mask) | ((node.first + side) & ~leaf_mask);
    }
  }

  // Moves the rows that have not reached a leaf to the front, and returns them.
  static std::span<PendingRow> compact_pending(const ForestNode* nodes,
                                               std::span<PendingRow> pending_rows) {
    size_t n_active = 0;
    for (PendingRow& pending : pending_rows) {
      const bool is_active = !nodes[pending.node].is_leaf();
      std::swap(pending, pending_rows[n_active]);
      n_active += is_active;
    }
    return pending_rows.first(n_active);
  }

  const BinMatrix& bins_;
  std::vector<uint32_t> scratch_;
  std::vector<RowRange> ranges_;
  std::vector<PendingRow> pending_rows_;
};

// Calls visit(tree, row, leaf index, leaf probabilities), in tree order.
template <class Visit>
void visit_leaves(ForestView forest, const BinMatrix& bins, OutOfBag out_of_bag, Visit visit) {
  std::vector<uint32_t> query_rows(bins.n_rows);
  TreeTraversal traversal(bins, query_rows.size());
  for (size_t tree = 0; tree < forest.sizes.size(); ++tree) {
    poll_interrupt();
    size_t count = 0;
    for (uint32_t row = 0; row < bins.n_rows; ++row) {
      query_rows[count] = row;
      const uint32_t training_row = out_of_bag.masks ? out_of_bag.rows[row] : 0;
      count +=
          out_of_bag.masks ? out_of_bag.masks[training_row / 64] >> (training_row % 64) & 1 : 1;
    }
    out_of_bag.masks += out_of_bag.words_per_tree;
    const TreeSize size = forest.sizes[tree];
    traversal.route_rows(
        forest.nodes, size.sets ? forest.sets : nullptr, {query_rows.data(), count},
        [=](uint32_t row, int32_t position) {
          const ForestNode leaf = forest.nodes[position];
          visit(tree, row, position,
                std::span(forest.probabilities + leaf.first, static_cast<size_t>(-leaf.column)));
        });
    forest.nodes += size.nodes;
    forest.sets += size.sets;
    forest.probabilities += size.probabilities;
  }
}

}  // namespace

void add_votes(const ForestView& forest, const BinMatrix& bins, OutOfBag out_of_bag,
               size_t n_classes, double* votes) {
  visit_leaves(forest, bins, out_of_bag,
               [=](size_t, size_t row, int32_t, std::span<const LeafProbability> probabilities) {
                 for (const LeafProbability probability : probabilities)
                   votes[row * n_classes + probability.label] += probability.value;
               });
}

void add_means(const ForestView& forest, const BinMatrix& bins, OutOfBag out_of_bag, double* sums) {
  visit_leaves(forest, bins, out_of_bag,
               [=](size_t, size_t row, int32_t, std::span<const LeafProbability> records) {
                 sums[2 * row] += unpack_mean(records[0]);
                 sums[2 * row + 1] += 1;
               });
}

void find_leaves(const ForestView& forest, const BinMatrix& bins, int32_t* leaves) {
  const size_t n_trees = forest.sizes.size();
  visit_leaves(forest, bins, {},
               [=](size_t tree, size_t row, int32_t leaf, std::span<const LeafProbability>) {
                 leaves[row * n_trees + tree] = leaf;
               });
}

}  // namespace noisecore::forest
