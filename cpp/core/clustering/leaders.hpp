// One-pass leader clustering. The index has one class.
#pragma once

#include "core/neighbors/distance_tiles.hpp"

namespace noisecore::clustering {

// Returns the leader of each row. In row order, a row is assigned to the nearest earlier leader
// that has the same subset id and is closer than `threshold` (the earliest on a tie), or else
// becomes a leader.
std::vector<int32_t> assign_leaders(const neighbors::DistanceTiles& distance_tiles,
                                    std::span<const int32_t> subset_ids, double threshold);

// Returns, for each query, the nearest row of `space` in [begins[query], ends[query]).
std::vector<int32_t> find_nearest_in_range(const neighbors::Space& space,
                                           const neighbors::Rows& queries,
                                           std::span<const int32_t> begins,
                                           std::span<const int32_t> ends);

}  // namespace noisecore::clustering
