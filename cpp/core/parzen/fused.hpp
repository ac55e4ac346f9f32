// Gaussian sums in float32: distance, exponential and accumulation in one pass over a tile.
#pragma once

#include "core/neighbors/screen.hpp"

namespace noisecore::parzen {

// The sum of count * 2^(rate * (shift - v)) over squared distances v. `shift` tracks the minimum v,
// so the sum neither overflows nor underflows.
struct GaussianSum {
  float rate;
  float cutoff;  // a tile with all v > shift + cutoff is skipped
  float shift;
  double sum;
  double moment;  // the sum of term * v, for the error bound
};

struct TileRun {
  int32_t first_tile, end_tile;
  const uint32_t* query_masks;  // per tile of the class; a tile is summed if its mask has `bit`
  uint32_t bit;
  const float* counts;  // per point of the class, zero-padded to full tiles
};

}  // namespace noisecore::parzen

namespace noisecore {

struct FusedKernels {
  void (*add_tiles)(const neighbors::TileView&, const neighbors::Probe&, const parzen::TileRun&,
                    parzen::GaussianSum&);
};

NOISECORE_DISPATCH(FusedKernels, fused_kernels)

}  // namespace noisecore
