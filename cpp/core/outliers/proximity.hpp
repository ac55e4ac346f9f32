// Forest proximity (the number of trees in which two rows have the same leaf), without an n x n
// matrix.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "core/outliers/closest.hpp"

namespace noisecore::outliers {

// Rows x trees. This is the largest array, so it has 16-bit values where they suffice.
using LeafTable = std::variant<std::span<const uint16_t>, std::span<const int32_t>>;

// Immutable once built. It reads its three arrays in place, so they must outlive it.
class Proximity {
 public:
  // `order` lists the rows sorted by class; the bit sets are smaller and
  // faster when adjacent rows have the same leaves.
  Proximity(LeafTable leaves, std::span<const int32_t> labels, std::span<const int32_t> order);

  // Writes three values per row of order[begin, end): its common leaves summed over its class, then
  // the fields of ClosestSums.
  void compute_sums(size_t begin, size_t end, double* out) const;

 private:
  struct ClassRange {
    size_t begin = 0, end = 0;  // in `order`
    int32_t first_word = 0, end_word = 0;
  };
  struct TreeLeaves {
    std::vector<uint32_t> starts;  // In `entries`: per leaf, of LeafBits::bits and then of ::words.
    std::vector<uint32_t> entries;
  };

  // Calls visit(leaf, word, mask) for each non-empty word of each leaf, in the order of the words.
  template <class Visit>
  void visit_words(std::span<const int32_t> leaf_by_position, size_t n_leaves, Visit visit) const;
  void copy_leaves(size_t position, size_t first_tree, std::span<int32_t> out) const;
  void add_tree(std::span<const int32_t> leaf_by_position);

  LeafTable leaves_;
  std::span<const int32_t> labels_, order_;
  size_t n_trees_;
  std::vector<ClassRange> classes_;
  std::vector<TreeLeaves> trees_;
  std::vector<int64_t> total_proximity_, class_proximity_;  // By position in `order`.
};

}  // namespace noisecore::outliers
