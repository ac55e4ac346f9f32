#include "core/clustering/leaders.hpp"

#include "core/neighbors/distance_scanner.hpp"

namespace noisecore::clustering {

using namespace neighbors;

// Later rows within the radius are assigned to a new leader, so each leader costs one range search.
std::vector<int32_t> assign_leaders(const DistanceTiles& distance_tiles,
                                    std::span<const int32_t> subset_ids, double threshold) {
  const Rows& table = distance_tiles.index().space().rows();
  const std::vector<int32_t>& next_duplicate = distance_tiles.index().points().next_duplicate;
  std::vector<int32_t> leader_of(table.n_rows, -1);
  std::vector<double> distance_to_leader(table.n_rows, INFINITY);
  const double radius = std::max(threshold - kTieTolerance, 0.0);
  DistanceScanner scanner(distance_tiles, {.radius = radius}, false);
  SelectedPoints in_radius(distance_tiles);
  for (int32_t leader = 0; leader < table.n_rows; ++leader) {
    if (leader_of[leader] >= 0) continue;
    leader_of[leader] = leader;
    in_radius.size = 0;
    scanner.scan_rows(table, {&leader, 1},
                      [&](size_t) { scanner.select_points(0, 0, 0, radius, in_radius); });
    for (int32_t i = 0; i < in_radius.size; ++i) {
      for (int32_t row = in_radius.rows[i]; row >= 0; row = next_duplicate[row]) {
        if (row <= leader || subset_ids[row] != subset_ids[leader]) continue;
        if (in_radius.distances[i] >= distance_to_leader[row] - kTieTolerance) continue;
        distance_to_leader[row] = in_radius.distances[i];
        leader_of[row] = leader;
      }
    }
  }
  return leader_of;
}

std::vector<int32_t> find_nearest_in_range(const Space& space, const Rows& queries,
                                           std::span<const int32_t> begins,
                                           std::span<const int32_t> ends) {
  std::vector<int32_t> nearest(begins.begin(), begins.end());
  Query query;
  for (int32_t q = 0; q < queries.n_rows; ++q) {
    space.set_query(query, queries, q);
    double min_distance = INFINITY;
    for (int32_t row = begins[q]; row < ends[q]; ++row) {
      const double distance = space.compute_distance(query, row);
      if (distance >= min_distance - kTieTolerance) continue;
      min_distance = distance;
      nearest[q] = row;
    }
  }
  return nearest;
}

}  // namespace noisecore::clustering
