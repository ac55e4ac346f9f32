// Relief variants whose neighbourhoods are defined by a radius or a window.
#pragma once

#include "core/parzen/window.hpp"
#include "core/relief/margins.hpp"

namespace noisecore::relief {

// Each class is represented by its rows, weighted by the window.
void add_window_margins(const neighbors::DistanceTiles& distance_tiles, PointSample sample,
                        const parzen::Window& window, std::span<const double> priors,
                        MarginSums sums);

struct SurfOptions {
  // The distance that separates near rows from far rows. NaN selects MultiSURF's thresholds: the
  // query's mean distance minus or plus half a standard deviation.
  double threshold;
  bool uses_far_rows;
};

void add_surf_margins(const neighbors::DistanceTiles& distance_tiles, PointSample sample,
                      SurfOptions options, MarginSums sums);

}  // namespace noisecore::relief
