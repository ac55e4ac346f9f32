#include "core/outliers/proximity.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/interrupt.hpp"

namespace noisecore::outliers {
namespace {

// The leaf indices of this many trees are gathered in one pass over the rows.
constexpr size_t kTreesPerPass = 8;

// Returns the size of a word in LeafBits: its number of bits, or kWordEntrySize if that is less.
size_t count_entries(uint64_t mask) {
  const uint64_t other_bits = mask & (mask - 1);
  return 1 + (other_bits != 0) + ((other_bits & (other_bits - 1)) != 0);
}

}  // namespace

Proximity::Proximity(LeafTable leaves, std::span<const int32_t> labels,
                     std::span<const int32_t> order)
    : leaves_(leaves),
      labels_(labels),
      order_(order),
      n_trees_(std::visit([](auto values) { return values.size(); }, leaves) / order.size()),
      classes_(size_t(labels[order.back()]) + 1),
      total_proximity_(order.size()),
      class_proximity_(order.size()) {
  const size_t n_rows = order.size();
  for (int32_t row : order) ++classes_[labels[row]].end;
  ClassRange before;
  for (ClassRange& range : classes_) {
    const size_t size = range.end;
    before = range = {before.end, before.end + size, before.end_word,
                      before.end_word + int32_t((size + 63) / 64)};
  }
  std::vector<int32_t> gathered(kTreesPerPass * n_rows);
  for (size_t first = 0; first < n_trees_; first += kTreesPerPass) {
    const size_t count = std::min(kTreesPerPass, n_trees_ - first);
    for (size_t position = 0; position < n_rows; ++position) {
      int32_t row_leaves[kTreesPerPass];
      copy_leaves(position, first, {row_leaves, count});
      for (size_t i = 0; i < count; ++i) gathered[i * n_rows + position] = row_leaves[i];
    }
    for (size_t i = 0; i < count; ++i) add_tree({&gathered[i * n_rows], n_rows});
  }
}

void Proximity::copy_leaves(size_t position, size_t first_tree, std::span<int32_t> out) const {
  const size_t offset = order_[position] * n_trees_ + first_tree;
  std::visit([&](auto leaves) { std::copy_n(&leaves[offset], out.size(), out.begin()); }, leaves_);
}

template <class Visit>
void Proximity::visit_words(std::span<const int32_t> leaf_by_position, size_t n_leaves,
                            Visit visit) const {
  std::vector<uint64_t> masks(n_leaves);
  for (const ClassRange& range : classes_) {
    for (int32_t word = range.first_word; word < range.end_word; ++word) {
      const size_t begin = range.begin + size_t(word - range.first_word) * 64;
      const auto leaves = leaf_by_position.subspan(begin, std::min<size_t>(64, range.end - begin));
      for (size_t bit = 0; bit < leaves.size(); ++bit) masks[leaves[bit]] |= uint64_t{1} << bit;
      for (const int32_t leaf : leaves) {
        if (masks[leaf]) visit(size_t(leaf), uint32_t(word), std::exchange(masks[leaf], 0));
      }
    }
  }
}

void Proximity::add_tree(std::span<const int32_t> leaf_by_position) {
  poll_interrupt();
  const size_t n_leaves = size_t(std::ranges::max(leaf_by_position)) + 1;
  TreeLeaves& tree = trees_.emplace_back();
  tree.starts.resize(2 * n_leaves + 1);
  visit_words(leaf_by_position, n_leaves, [&](size_t leaf, uint32_t, uint64_t mask) {
    const size_t size = count_entries(mask);
    tree.starts[2 * leaf + (size == kWordEntrySize) + 1] += size;
  });
  std::partial_sum(tree.starts.begin(), tree.starts.end(), tree.starts.begin());
  tree.entries.resize(tree.starts.back());

  std::vector<uint32_t> ends = tree.starts;
  visit_words(leaf_by_position, n_leaves, [&](size_t leaf, uint32_t word, uint64_t mask) {
    if (count_entries(mask) == kWordEntrySize) {
      uint32_t* entry = &tree.entries[ends[2 * leaf + 1]];
      *entry = word;
      std::memcpy(entry + 1, &mask, sizeof mask);
      ends[2 * leaf + 1] += kWordEntrySize;
    } else {
      for (; mask; mask &= mask - 1)
        tree.entries[ends[2 * leaf]++] = 64 * word + std::countr_zero(mask);
    }
  });

  std::vector<int32_t> sizes(n_leaves);
  for (const int32_t leaf : leaf_by_position) ++sizes[leaf];
  for (size_t position = 0; position < leaf_by_position.size(); ++position)
    total_proximity_[position] += sizes[leaf_by_position[position]];

  std::ranges::fill(sizes, 0);
  for (const ClassRange& range : classes_) {
    for (size_t position = range.begin; position < range.end; ++position)
      ++sizes[leaf_by_position[position]];
    for (size_t position = range.begin; position < range.end; ++position)
      class_proximity_[position] += sizes[leaf_by_position[position]];
    for (size_t position = range.begin; position < range.end; ++position)
      sizes[leaf_by_position[position]] = 0;
  }
}

void Proximity::compute_sums(size_t begin, size_t end, double* out) const {
  const size_t n_words = size_t(classes_.back().end_word) + 1;
  std::vector<uint64_t> candidates(n_words), above(n_words),
      planes(n_words * std::bit_width(n_trees_));
  std::vector<int32_t> touched(n_words);
  const ClosestScratch scratch{candidates.data(), above.data(), planes.data(), touched.data()};
  std::vector<LeafBits> bits(n_trees_);
  std::vector<int32_t> leaves(n_trees_), previous_leaves(n_trees_);

  ClosestSums closest{};
  for (size_t position = begin; position < end; ++position) {
    const ClassRange& class_range = classes_[labels_[order_[position]]];
    leaves.swap(previous_leaves);
    copy_leaves(position, 0, leaves);
    if (position == begin || position == class_range.begin || leaves != previous_leaves) {
      poll_interrupt();
      for (size_t i = 0; i < n_trees_; ++i) {
        const uint32_t* entries = trees_[i].entries.data();
        const uint32_t* starts = &trees_[i].starts[2 * size_t(leaves[i])];
        bits[i] = {entries + starts[0], entries + starts[1], entries + starts[2]};
      }
      closest = closest_kernels().find_closest(
          {bits.data(), int(n_trees_), class_range.first_word, class_range.end_word,
           int64_t(class_range.end - class_range.begin), std::ssize(order_),
           total_proximity_[position]},
          scratch);
    }
    *out++ = double(class_proximity_[position]);
    *out++ = closest.common_leaf_count;
    *out++ = closest.other_class_count;
  }
}

}  // namespace noisecore::outliers
