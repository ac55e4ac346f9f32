// Float64 loops across many points. Lengths are multiples of kTilePoints unless stated.
#pragma once

#include "core/neighbors/screen.hpp"

namespace noisecore::neighbors {

// A column adds min(|x - center|, clamp_max) * weight, or `missing` where x is NaN; or its square.
struct DistanceTerms {
  const double *center, *weight;
  const double *clamp_max, *missing;  // null for a numeric table without missing values
  bool squared;
};

// Distances to points, and their row counts. Slots with a count of 0 are skipped.
struct DistanceSpan {
  const double* distances;
  const double* counts;
  const int32_t* rows;
  int32_t length;
};

struct Moments {
  double sum, sum_of_squares;
};

}  // namespace noisecore::neighbors

namespace noisecore {

struct DistanceKernels {
  // Adds `columns` columns of one tile to `sums`, or initializes `sums` if `first`.
  void (*add_tile)(const double* tile, int columns, const neighbors::DistanceTerms&, bool first,
                   double* sums);
  void (*apply_sqrt)(double* values, int32_t length);
  // The moments of distance - center, weighted by the row counts.
  neighbors::Moments (*compute_moments)(const neighbors::DistanceSpan&, double center);
  double (*find_min_distance)(const neighbors::DistanceSpan&);
  // Copies the points with a distance in [low, high], and returns their number.
  int32_t (*select_points)(const neighbors::DistanceSpan&, double low, double high,
                           double* distances, double* counts, int32_t* rows);
  // Multiplies each weight by 2^(-rate * (distance^2 - nearest^2)). Any length; both arrays must be
  // padded to a multiple of 8.
  void (*apply_gaussian)(const double* distances, double nearest, double rate, int32_t length,
                         double* weights);
  // Any length.
  double (*sum_values)(const double* values, int32_t length);
};

NOISECORE_DISPATCH(DistanceKernels, distance_kernels)

}  // namespace noisecore
