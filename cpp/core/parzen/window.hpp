// A Parzen window over float64 distances.
#pragma once

#include "core/neighbors/distance_scanner.hpp"

namespace noisecore::parzen {

class Window {
 public:
  // exp(-d^2 / (2 bandwidth^2)). Truncates the rows whose total weight is below `tail_tolerance`
  // times the weight of the nearest row.
  static Window gaussian(double bandwidth, int32_t n_rows, double tail_tolerance);
  // 1 for d <= `radius`. With `never_empty`, the radius grows to include the nearest row.
  static Window box(double radius, bool never_empty);

  neighbors::SearchRadius search_radius() const { return search_radius_; }
  bool is_gaussian() const { return rate_ > 0; }
  // The Gaussian is exp(-rate * d^2).
  double rate() const { return rate_; }

  // Appends the points of class `label` and their weights, divided by exp(return value).
  double select_weighted_points(neighbors::DistanceScanner& scanner, size_t query, int label,
                                neighbors::SelectedPoints& selection) const;

 private:
  neighbors::SearchRadius search_radius_;
  double rate_ = 0;
};

}  // namespace noisecore::parzen
