#include "core/outliers/closest.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using namespace outliers;

int count_bits(uint64_t bits) { return __builtin_popcountll(bits); }
int bit_width(int value) { return 32 - __builtin_clz(unsigned(value)); }

// Calls visit(word, mask) for disjoint masks that cover the leaf.
template <class Visit>
void visit_words(LeafBits leaf, Visit visit) {
  for (const uint32_t* bit = leaf.bits; bit != leaf.words; ++bit)
    visit(int32_t(*bit / 64), uint64_t{1} << *bit % 64);
  for (const uint32_t* entry = leaf.words; entry != leaf.end; entry += kWordEntrySize) {
    uint64_t mask;
    __builtin_memcpy(&mask, entry + 1, sizeof mask);
    visit(int32_t(*entry), mask);
  }
}

struct RowCounts {
  int64_t total = 0, other_class = 0;
};

RowCounts count_rows(const ClosestQuery& query, const uint64_t* bits, const int32_t* words,
                     size_t size) {
  RowCounts result;
  for (size_t i = 0; i < size; ++i) {
    const int count = count_bits(bits[words[i]]);
    result.total += count;
    result.other_class +=
        count * ((words[i] < query.class_first_word) | (words[i] >= query.class_end_word));
  }
  return result;
}

// Sets the bits of the rows in any of the query's leaves, and returns the number of non-empty
// words.
size_t mark_candidates(const ClosestQuery& query, uint64_t* __restrict candidates,
                       int32_t* __restrict touched) {
  size_t n_touched = 0;
  for (int tree = 0; tree < query.n_trees; ++tree) {
    if (tree + 4 < query.n_trees) {
      __builtin_prefetch(query.leaves[tree + 4].bits);
      __builtin_prefetch(query.leaves[tree + 4].words);
    }
    visit_words(query.leaves[tree], [&](int32_t word, uint64_t mask) {
      touched[n_touched] = word;
      n_touched += !candidates[word];
      candidates[word] |= mask;
    });
  }
  return n_touched;
}

// Counts every row's common leaves in binary: plane b of a word holds bit b of its 64 counts.
void count_common_leaves(const ClosestQuery& query, uint64_t* __restrict planes, size_t n_planes) {
  for (int tree = 0; tree < query.n_trees; ++tree) {
    const int n_active_planes = bit_width(tree + 1);
    visit_words(query.leaves[tree], [&](int32_t word, uint64_t carry) {
      uint64_t* counts = planes + word * n_planes;
      for (int plane = 0; plane < n_active_planes; ++plane) {
        const uint64_t before = counts[plane];
        counts[plane] = before ^ carry;
        carry &= before;
      }
    });
  }
}

// Radix selection of the `class_size`-th highest count, from the highest bit. `scratch.candidates`
// is reduced to the rows tied at that count.
ClosestSums select_closest(const ClosestQuery& query, const ClosestScratch& scratch,
                           size_t n_touched) {
  const auto [tied, above, planes, touched] = scratch;
  const size_t n_planes = bit_width(query.n_trees);
  count_common_leaves(query, planes, n_planes);
  for (size_t i = 0; i < n_touched; ++i) above[touched[i]] = 0;

  int64_t remaining_slots = query.class_size, threshold = 0, common_leaves = 0;
  for (size_t plane = n_planes; plane--;) {
    int64_t ones = 0, ones_above = 0;
    for (size_t i = 0; i < n_touched; ++i) {
      const uint64_t bits = planes[touched[i] * n_planes + plane];
      ones += count_bits(tied[touched[i]] & bits);
      ones_above += count_bits(above[touched[i]] & bits);
    }
    common_leaves += ones_above << plane;
    const bool threshold_has_bit = ones >= remaining_slots;
    const int64_t with_bit = threshold | int64_t{1} << plane;
    if (threshold_has_bit) {
      threshold = with_bit;
    } else {
      remaining_slots -= ones;
      common_leaves += ones * with_bit;
    }
    for (size_t i = 0; i < n_touched; ++i) {
      const int32_t word = touched[i];
      uint64_t& bits = planes[word * n_planes + plane];
      if (!threshold_has_bit) above[word] |= tied[word] & bits;
      tied[word] &= threshold_has_bit ? bits : ~bits;
      bits = 0;
    }
  }
  const RowCounts at_threshold = count_rows(query, tied, touched, n_touched);
  return {double(common_leaves + remaining_slots * threshold),
          double(count_rows(query, above, touched, n_touched).other_class) +
              double(remaining_slots * at_threshold.other_class) / double(at_threshold.total)};
}

ClosestSums find_closest(const ClosestQuery& query, const ClosestScratch& scratch) {
  const size_t n_touched = mark_candidates(query, scratch.candidates, scratch.touched);
  const RowCounts candidate_counts =
      count_rows(query, scratch.candidates, scratch.touched, n_touched);
  ClosestSums result{double(query.total_leaf_size), double(candidate_counts.other_class)};
  if (candidate_counts.total > query.class_size) {
    result = select_closest(query, scratch, n_touched);
  } else if (candidate_counts.total < query.class_size) {
    // The rows without a common leaf are tied for the remaining slots.
    const int64_t other_class = query.n_rows - query.class_size - candidate_counts.other_class;
    result.other_class_count += double((query.class_size - candidate_counts.total) * other_class) /
                                double(query.n_rows - candidate_counts.total);
  }
  for (size_t i = 0; i < n_touched; ++i) scratch.candidates[scratch.touched[i]] = 0;
  return result;
}

}  // namespace

const outliers::ClosestKernels closest_kernels_table{find_closest};

}  // namespace noisecore::NOISECORE_ISA
