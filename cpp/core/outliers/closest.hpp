// Finds the rows with the highest proximity to a query row, on bit sets of 64 rows per word.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/simd/dispatch.hpp"

namespace noisecore::outliers {

// A leaf's rows: the non-empty words of a bit set. All rows of a word have the same class.
// Most words have one or two bits, which take less space as a list.
struct LeafBits {
  const uint32_t* bits;   // 64 * word + bit, for each bit of those words.
  const uint32_t* words;  // For each other word, its index and then its 8-byte mask.
  const uint32_t* end;    // Of `words`, which starts where `bits` ends.
};

constexpr size_t kWordEntrySize = 3;

struct ClosestQuery {
  const LeafBits* leaves;  // The query row's leaf in every tree.
  int n_trees;
  int32_t class_first_word, class_end_word;
  int64_t class_size, n_rows;
  int64_t total_leaf_size;
};

// Every array has one entry per word, plus one of padding.
struct ClosestScratch {
  uint64_t* candidates;  // Zero between queries.
  uint64_t* above;
  uint64_t* planes;  // Zero between queries; bit_width(n_trees) entries per word.
  int32_t* touched;
};

// Sums over the `class_size` closest rows. Rows tied at the boundary count fractionally.
struct ClosestSums {
  double common_leaf_count;
  double other_class_count;
};

struct ClosestKernels {
  ClosestSums (*find_closest)(const ClosestQuery& query, const ClosestScratch& scratch);
};

}  // namespace noisecore::outliers

namespace noisecore {
NOISECORE_DISPATCH(outliers::ClosestKernels, closest_kernels)
}  // namespace noisecore
