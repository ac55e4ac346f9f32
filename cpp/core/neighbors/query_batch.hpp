// A batch of queries that scan the points together, and the tiles that each query needs.
#pragma once

#include "core/neighbors/searcher.hpp"

namespace noisecore::neighbors {

// The search radius in a class whose nearest row is at distance d.
struct SearchRadius {
  double radius = INFINITY;
  // If not negative, the radius is at least sqrt(d^2 + squared_margin).
  double squared_margin = -1;

  double compute_radius(double nearest) const {
    if (squared_margin < 0) return radius;
    return std::max(radius, std::sqrt(nearest * nearest + squared_margin) + kTieTolerance);
  }
};

class QueryBatch {
 public:
  static constexpr int kMaxQueries = 32;

  QueryBatch(const Index& index, SearchRadius search_radius);

  // Loads the next queries: `rows` of the indexed table or of an external table.
  void load(const Rows& source, std::span<const int32_t> rows);

  std::span<const Query> queries() const { return queries_; }
  // The point of `query`, or -1 for an external query.
  int32_t point_of(size_t query) const {
    return index_.point_at(*queries_[query].rows, queries_[query].row);
  }
  // One mask per tile of the class. Bit q is clear if the tile is outside the radius of query q.
  std::span<const uint32_t> query_masks(int label) const { return query_masks_[label]; }

 private:
  void mark_tiles_in_radius(size_t query, const SearchResult* nearest);

  const Index& index_;
  SearchRadius search_radius_;
  bool prunes_tiles_;
  std::optional<Searcher> searcher_;
  TileProbe probe_;
  std::vector<Query> queries_;
  std::vector<std::vector<uint32_t>> query_masks_;
};

}  // namespace noisecore::neighbors
