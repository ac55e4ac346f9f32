// Float32 screening: scans tiles of points and collects the nearest neighbour candidates. Euclidean
// values are squared throughout.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/simd/dispatch.hpp"

namespace noisecore::neighbors {

constexpr int kTilePoints = 32;
constexpr int kFanOut = 16;
constexpr int kScanPoints = 256;  // the maximum number of points per call of push_candidates

// The bounding boxes of a node's children are in a separate array, as [column][low, high][child].
struct BoxNode {
  int32_t n_children;
  int32_t child[kFanOut];  // a node, or ~tile
};

// The tiles of one class, as [tile][column][point], and the tree over them.
struct TileView {
  const float* tiles;
  int columns;
  int32_t first_point;
  int32_t n_points;
  const BoxNode* nodes;
  const float* boxes;
  int32_t root;
};

// A column's distance term for coordinate x, in a table with categories or missing values:
// isnan(x) ? missing : min(max(|x - center| * scale + offset, clamp_min), clamp_max).
struct ColumnTerm {
  float scale, offset, clamp_min, clamp_max, missing;
  float box_clamp_max;  // clamp_max for a bounding box, which may contain missing categories
};

struct Probe {
  const float* center;
  const ColumnTerm* terms;  // null where every column adds |x - center|
  bool squared;
};

// The terms of a query's missing values, which a scan adds without computing them.
struct IncompleteQuery {
  const float* missing_tiles;  // in the layout of TileView::tiles
  const int32_t* columns;      // observed numeric, then observed categorical, then missing
  int n_observed_numeric, n_observed;
};

struct NeighborCandidate {
  float value;
  int32_t point;
};

// Collects every point whose value is at most `limit`, which decreases as nearer points are pushed.
struct CandidateList {
  int k;
  float* top_k;  // the k smallest values, ascending, padded with infinity to a multiple of 16
  float limit;
  float error_factor, error_margin;  // limit = k-th distance * error_factor + error_margin
  bool squared;
  bool has_fixed_limit;
  NeighborCandidate* candidates;  // has capacity for all pushed points
  int32_t size;
  // Returns the exact value of `point`; null unless screening gives only a lower bound.
  float (*refine)(const void* context, int32_t point);
  const void* context;
};

}  // namespace noisecore::neighbors

namespace noisecore {

struct ScreenKernels {
  // Returns the number of tiles scanned.
  int (*search_tree)(const neighbors::TileView&, const neighbors::Probe&,
                     neighbors::CandidateList&);
  // Sets `bit` in the query mask of every tile that may contain a value of at most `limit`.
  void (*mark_tiles)(const neighbors::TileView&, const neighbors::Probe&, float limit, uint32_t bit,
                     uint32_t* query_masks);
  // Writes the values of full tiles, from point `begin` of the class to at least `end`.
  void (*scan_tiles)(const neighbors::TileView&, const neighbors::Probe&, int32_t begin,
                     int32_t end, float* values);
  void (*scan_incomplete_tiles)(const neighbors::TileView&, const neighbors::Probe&,
                                const neighbors::IncompleteQuery&, int32_t begin, int32_t end,
                                float* values);
  // out[column * stride + row] = values[row * stride + column]; the counts round up to fours.
  void (*transpose_values)(const float* values, int n_rows, int n_columns, int stride, float* out);
  // `values` is readable up to kScanPoints.
  void (*push_candidates)(neighbors::CandidateList&, const float* values, int32_t first_point,
                          int32_t count);
};

NOISECORE_DISPATCH(ScreenKernels, screen_kernels)

}  // namespace noisecore
