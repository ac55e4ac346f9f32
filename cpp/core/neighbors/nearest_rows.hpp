// Expands weighted points to exactly k rows, for callers that need a dense k-NN table.
#pragma once

#include <utility>

#include "core/neighbors/searcher.hpp"

namespace noisecore::neighbors {

// Rows are sorted by distance; ties at the k-th distance go to the lowest row indices. With fewer
// than k rows, the output is padded with -1 and infinity.
class NearestRowWriter {
 public:
  NearestRowWriter(const Points& points, int k) : points_(points), k_(k) {}

  // `self` is a row to exclude, or -1. Writes k rows and k distances.
  void write_rows(std::span<const Neighbor> neighbors, int32_t self, int64_t* rows,
                  double* distances);

 private:
  const Points& points_;
  int k_;
  std::vector<std::pair<double, int32_t>> candidates_;
};

}  // namespace noisecore::neighbors
