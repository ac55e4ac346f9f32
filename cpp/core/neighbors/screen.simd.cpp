#include "core/neighbors/screen.hpp"

#include "core/neighbors/tile_scan.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using namespace neighbors;

constexpr int kNodeVectors = kFanOut / kWidth;

// Branchless insertion into sorted vectors; the largest value is discarded.
inline void insert_sorted(F32* top_k, int vectors, float value) {
  F32 previous{};
  for (int v = 0; v < vectors; ++v) {
    const F32 current = top_k[v];
    top_k[v] = min(max(shift_in(previous, current), splat(value)), current);
    previous = current;
  }
}

inline void update_limit(CandidateList& list) {
  if (list.has_fixed_limit) return;
  const float kth = list.top_k[list.k - 1];
  const float radius =
      (list.squared ? __builtin_sqrtf(kth) : kth) * list.error_factor + list.error_margin;
  list.limit = list.squared ? radius * radius : radius;
}

inline uint32_t mask_in_limit(const float* values, float limit) {
  uint32_t mask = 0;
  for (int v = 0; v < kTileVectors; ++v) {
    mask |= mask_less_equal(load(values + v * kWidth), splat(limit)) << (v * kWidth);
  }
  return mask;
}

// For k <= 16, whose values stay in registers. `for_each_position` calls its argument per value.
template <class ForEach>
inline void push_in_registers(CandidateList& list, const float* values, int32_t first_point,
                              ForEach for_each_position) {
  F32* const stored = reinterpret_cast<F32*>(list.top_k);
  NeighborCandidate* next = list.candidates + list.size;
  F32 top_k[16 / kWidth];
  for (int v = 0; v < 16 / kWidth; ++v) top_k[v] = stored[v];
  for_each_position([&](int position) {
    const float value = values[position];
    *next++ = {value, first_point + position};
    insert_sorted(top_k, 16 / kWidth, value);
  });
  for (int v = 0; v < 16 / kWidth; ++v) stored[v] = top_k[v];
  list.size = int32_t(next - list.candidates);
  update_limit(list);
}

inline void push_tile_candidates(CandidateList& list, const float* values, int32_t first_point,
                                 int32_t count) {
  uint32_t in_limit_mask = mask_in_limit(values, list.limit);
  if (count < kTilePoints) in_limit_mask &= (1u << count) - 1;
  if (!in_limit_mask) return;

  if (list.k <= 16 && !list.refine) {
    return push_in_registers(list, values, first_point, [&](auto push) {
      for (; in_limit_mask; in_limit_mask &= in_limit_mask - 1) push(__builtin_ctz(in_limit_mask));
    });
  }
  F32* const stored = reinterpret_cast<F32*>(list.top_k);
  NeighborCandidate* next = list.candidates + list.size;
  for (; in_limit_mask; in_limit_mask &= in_limit_mask - 1) {
    const int lane = __builtin_ctz(in_limit_mask);
    if (values[lane] > list.limit) continue;
    const float value = list.refine ? list.refine(list.context, first_point + lane) : values[lane];
    if (value > list.limit) continue;
    *next++ = {value, first_point + lane};
    insert_sorted(stored, (list.k + kWidth - 1) / kWidth, value);
    update_limit(list);
  }
  list.size = int32_t(next - list.candidates);
}

void push_candidates(CandidateList& list, const float* values, int32_t first_point, int32_t count) {
  if (list.k > 16 || list.refine || list.limit == __builtin_inff()) {
    for (int32_t offset = 0; offset < count; offset += kTilePoints) {
      push_tile_candidates(list, values + offset, first_point + offset, count - offset);
    }
    return;
  }
  // Few values are in the limit, so a branch per tile would be mispredicted. The first positions of
  // each mask are written whether or not they exist.
  constexpr int kUnconditional = 4;
  uint16_t positions[kScanPoints + kUnconditional];
  int n_positions = 0;
  for (int32_t offset = 0; offset < count; offset += 64) {
    uint64_t mask = mask_in_limit(values + offset, list.limit) |
                    uint64_t(mask_in_limit(values + offset + kTilePoints, list.limit)) << 32;
    if (count - offset < 64) mask &= (uint64_t(1) << (count - offset)) - 1;
    uint16_t* next = positions + n_positions;
    n_positions += __builtin_popcountll(mask);
    for (int i = 0; i < kUnconditional; ++i, mask &= mask - 1) {
      *next++ = uint16_t(offset + __builtin_ctzll(mask | uint64_t(1) << 63));
    }
    for (; mask; mask &= mask - 1) *next++ = uint16_t(offset + __builtin_ctzll(mask));
  }
  if (!n_positions) return;
  push_in_registers(list, values, first_point, [&](auto push) {
    for (int i = 0; i < n_positions; ++i) push(positions[i]);
  });
}

void transpose_values(const float* values, int n_rows, int n_columns, int stride, float* out) {
  for (int column = 0; column < n_columns; column += 4) {
    for (int row = 0; row < n_rows; row += 4) {
      transpose_4x4(values + row * stride + column, stride, out + column * stride + row);
    }
  }
}

// Lower bounds for a node's children. Non-negative floats sort like their bit patterns, so each key
// stores the child index in its low bits, and the minimum key identifies the nearest child.
template <bool Squared, bool HasTerms>
inline void compute_child_bounds(const TileView& view, const Probe& probe, int32_t node,
                                 I32* keys) {
  const float* box = view.boxes + size_t(node) * view.columns * 2 * kFanOut;
  F32 sums[kNodeVectors] = {};
  for (int column = 0; column < view.columns; ++column, box += 2 * kFanOut) {
    const F32 center = splat(probe.center[column]);
    for (int v = 0; v < kNodeVectors; ++v) {
      const F32 low = load(box + v * kWidth), high = load(box + kFanOut + v * kWidth);
      F32 difference = max(center, low) - min(center, high);
      if constexpr (HasTerms)
        difference = apply_term(difference, probe.terms[column], probe.terms[column].box_clamp_max);
      sums[v] += Squared ? difference * difference : difference;
    }
  }
  static constexpr int32_t kChildren[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (int v = 0; v < kNodeVectors; ++v) {
    const I32 child = load(kChildren + v * kWidth);
    const I32 key = ((I32)sums[v] & -kFanOut) | child;
    keys[v] = child < view.nodes[node].n_children ? key : splat<int32_t>(INT32_MAX);
  }
}

template <bool Squared, bool HasTerms>
struct TreeTraversal {
  const TileView& view;
  const Probe& probe;
  CandidateList& list;
  int tiles_scanned = 0;

  void scan_leaf(int32_t tile) {
    alignas(64) float values[kTilePoints];
    const int32_t begin = tile * kTilePoints;
    scan_tile<Squared, HasTerms, false>(view.tiles + size_t(begin) * view.columns, view.columns,
                                        probe, values);
    push_tile_candidates(list, values, view.first_point + begin, view.n_points - begin);
    ++tiles_scanned;
  }

  void visit_node(int32_t node) {
    I32 keys[kNodeVectors];
    compute_child_bounds<Squared, HasTerms>(view, probe, node, keys);
    while (true) {
      I32 min_keys = keys[0];
      for (int v = 1; v < kNodeVectors; ++v) min_keys = min(min_keys, keys[v]);
      const int32_t key = reduce_min(min_keys);
      if ((key & -kFanOut) > __builtin_bit_cast(int32_t, list.limit)) return;
      for (I32& part : keys) part |= (I32)((U32)(part == key) >> 1);
      const int32_t child = view.nodes[node].child[key % kFanOut];
      child < 0 ? scan_leaf(~child) : visit_node(child);
    }
  }

  static int search(const TileView& view, const Probe& probe, CandidateList& list) {
    TreeTraversal traversal{view, probe, list};
    view.root < 0 ? traversal.scan_leaf(~view.root) : traversal.visit_node(view.root);
    return traversal.tiles_scanned;
  }
};

int search_tree(const TileView& view, const Probe& probe, CandidateList& list) {
  constexpr decltype(&search_tree) kVariants[2][2] = {
      {TreeTraversal<false, false>::search, TreeTraversal<false, true>::search},
      {TreeTraversal<true, false>::search, TreeTraversal<true, true>::search}};
  return kVariants[probe.squared][probe.terms != nullptr](view, probe, list);
}

template <bool Squared, bool HasTerms>
void mark_subtree(const TileView& view, const Probe& probe, int32_t node, float limit, uint32_t bit,
                  uint32_t* query_masks) {
  if (node < 0) {
    query_masks[~node] |= bit;
    return;
  }
  I32 keys[kNodeVectors];
  compute_child_bounds<Squared, HasTerms>(view, probe, node, keys);
  uint32_t in_limit_mask = 0;
  for (int v = 0; v < kNodeVectors; ++v) {
    in_limit_mask |= mask_less_equal((F32)(keys[v] & -kFanOut), splat(limit)) << (v * kWidth);
  }
  for (; in_limit_mask; in_limit_mask &= in_limit_mask - 1) {
    mark_subtree<Squared, HasTerms>(
        view, probe, view.nodes[node].child[__builtin_ctz(in_limit_mask)], limit, bit, query_masks);
  }
}

void mark_tiles(const TileView& view, const Probe& probe, float limit, uint32_t bit,
                uint32_t* query_masks) {
  constexpr decltype(&mark_subtree<false, false>) kVariants[2][2] = {
      {mark_subtree<false, false>, mark_subtree<false, true>},
      {mark_subtree<true, false>, mark_subtree<true, true>}};
  kVariants[probe.squared][probe.terms != nullptr](view, probe, view.root, limit, bit, query_masks);
}

template <bool Squared, bool HasTerms>
void scan_range(const TileView& view, const Probe& probe, int32_t begin, int32_t end,
                float* values) {
  for (int32_t offset = begin; offset < end; offset += kTilePoints, values += kTilePoints) {
    scan_tile<Squared, HasTerms, true>(view.tiles + size_t(offset) * view.columns, view.columns,
                                       probe, values);
  }
}

void scan_tiles(const TileView& view, const Probe& probe, int32_t begin, int32_t end,
                float* values) {
  constexpr decltype(&scan_tiles) kVariants[2][2] = {
      {scan_range<false, false>, scan_range<false, true>},
      {scan_range<true, false>, scan_range<true, true>}};
  kVariants[probe.squared][probe.terms != nullptr](view, probe, begin, end, values);
}

template <bool Squared>
void scan_incomplete_range(const TileView& view, const Probe& probe, const IncompleteQuery& query,
                           int32_t begin, int32_t end, float* values) {
  for (int32_t offset = begin; offset < end; offset += kTilePoints, values += kTilePoints) {
    F32 sums[kTileVectors] = {};
    const auto add_columns = [&](const float* tiles, int first, int last, auto compute_term) {
      for (int i = first; i < last; ++i) {
        const int column = query.columns[i];
        const float* tile = tiles + size_t(offset) * view.columns + column * kTilePoints;
        for (int v = 0; v < kTileVectors; ++v) {
          const F32 term = compute_term(load(tile + v * kWidth), column);
          sums[v] += Squared ? term * term : term;
        }
      }
    };
    add_columns(view.tiles, 0, query.n_observed_numeric, [&](F32 x, int column) {
      return x == x ? abs(x - probe.center[column]) : splat(probe.terms[column].missing);
    });
    add_columns(view.tiles, query.n_observed_numeric, query.n_observed, [&](F32 x, int column) {
      const ColumnTerm& term = probe.terms[column];
      return x == x ? min(abs(x - probe.center[column]), splat(term.clamp_max))
                    : splat(term.missing);
    });
    add_columns(query.missing_tiles, query.n_observed, view.columns, [](F32 x, int) { return x; });
    for (int v = 0; v < kTileVectors; ++v) store(values + v * kWidth, sums[v]);
  }
}

void scan_incomplete_tiles(const TileView& view, const Probe& probe, const IncompleteQuery& query,
                           int32_t begin, int32_t end, float* values) {
  const auto variant = probe.squared ? scan_incomplete_range<true> : scan_incomplete_range<false>;
  variant(view, probe, query, begin, end, values);
}

}  // namespace

const ScreenKernels screen_kernels_table{search_tree,           mark_tiles,       scan_tiles,
                                         scan_incomplete_tiles, transpose_values, push_candidates};

}  // namespace noisecore::NOISECORE_ISA
