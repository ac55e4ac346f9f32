// Relief margins: per column, the difference from the misses minus the difference from the hits.
#pragma once

#include "core/neighbors/searcher.hpp"

namespace noisecore::relief {

// The query points and their weights.
struct PointSample {
  std::span<const int32_t> points;
  std::span<const double> weights;
};

// Weighted sums of the margins and of their squares, per column.
struct MarginSums {
  std::span<double> sum, sum_of_squares;

  void add(std::span<const double> margin, double weight) const {
    for (size_t i = 0; i < margin.size(); ++i) {
      sum[i] += weight * margin[i];
      sum_of_squares[i] += weight * margin[i] * margin[i];
    }
  }
};

// The weight of class `neighbor_label` in the margin of a query: -1 for hits, and for misses the
// class prior, normalized over the classes other than `query_label`.
inline double compute_class_weight(std::span<const double> priors, int query_label,
                                   int neighbor_label) {
  return query_label == neighbor_label ? -1 : priors[neighbor_label] / (1 - priors[query_label]);
}

// ReliefF: each class is represented by its k nearest rows.
void add_nearest_margins(const neighbors::Index& index, PointSample sample, int k,
                         std::span<const double> priors, MarginSums sums);

}  // namespace noisecore::relief
