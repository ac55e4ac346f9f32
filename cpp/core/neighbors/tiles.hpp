// The float32 copy of the points, in column-major tiles, and a bounding box tree for each class.
#pragma once

#include <mutex>
#include <vector>

#include "core/neighbors/points.hpp"
#include "core/neighbors/screen.hpp"
#include "core/simd/aligned.hpp"

namespace noisecore::neighbors {

class Tiles {
 public:
  // `with_tree` reorders `points`, so that each tile holds nearby points.
  Tiles(const Space& space, Points& points, bool with_tree);

  TileView view(const Points& points, int label) const;
  // The position of a class's first tile among all values.
  size_t get_offset(int label) const { return first_tile_[label] * columns_ * kTilePoints; }

  // Each point's difference from a missing value of class `query_label`, in the layout of the
  // tiles. Built on first use; null if the tables of all classes would take too much memory.
  const float* get_missing_tiles(const Space& space, const Points& points, int query_label) const;

 private:
  struct MissingTiles {
    std::once_flag is_built;
    AlignedVector<float> values;
  };

  int columns_;
  AlignedVector<float> tiles_;
  std::vector<size_t> first_tile_;  // per class
  std::vector<BoxNode> nodes_;
  AlignedVector<float> boxes_;
  std::vector<int32_t> roots_;
  mutable std::vector<MissingTiles> missing_tiles_;  // per query class
};

// A query in the format of the tile kernels.
class TileProbe {
 public:
  void set_query(const Space& space, const Query& query);
  // The term for a point's missing value depends on the point's class, `label`.
  Probe make_probe(const Space& space, const Query& query, int label);

  // After set_query, lets a scan compute distances for an incomplete query, not only lower bounds.
  void set_missing_tiles(const Query& query, const float* missing_tiles);
  bool has_missing_tiles() const { return missing_tiles_; }
  IncompleteQuery make_incomplete_query(const Tiles& tiles, int label) const;

  bool is_lower_bound = false;  // false: the distance, up to rounding error
  double error = 0;             // bounds the distance error from rounding the coordinates
  double relative_error = 0;    // bounds the relative error from rounding the sum

 private:
  std::vector<float> center_;
  std::vector<ColumnTerm> terms_;
  bool has_terms_ = false;
  bool is_outlying_ = false;  // the query is widened or clamped
  const float* missing_tiles_ = nullptr;
  std::vector<int32_t> columns_;
  int n_observed_numeric_ = 0, n_observed_ = 0;
};

}  // namespace noisecore::neighbors
