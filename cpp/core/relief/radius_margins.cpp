#include "core/relief/radius_margins.hpp"

#include <algorithm>

namespace noisecore::relief {
namespace {

using namespace neighbors;

// `select_neighbors(scanner, query, selection)` selects and weights the neighbours of one query,
// and returns an offset to add to every column's margin.
template <class SelectNeighbors>
void add_margins(const DistanceTiles& distance_tiles, SearchRadius search_radius,
                 PointSample sample, MarginSums sums, SelectNeighbors select_neighbors) {
  const Space& space = distance_tiles.index().space();
  const size_t columns = space.rows().n_columns();
  std::vector<int32_t> rows;
  for (int32_t point : sample.points) rows.push_back(distance_tiles.index().points().row[point]);

  DistanceScanner scanner(distance_tiles, search_radius, true);
  std::vector<SelectedPoints> selections;
  for (size_t q = 0; q < scanner.batch_size(); ++q) selections.emplace_back(distance_tiles);
  std::vector<double> margins(scanner.batch_size() * columns), scratch;
  scanner.scan_rows(space.rows(), rows, [&](size_t begin) {
    const size_t n_queries = scanner.queries().size();
    WeightedRows others[QueryBatch::kMaxQueries];
    double offsets[QueryBatch::kMaxQueries];
    for (size_t q = 0; q < n_queries; ++q) {
      selections[q].size = 0;
      offsets[q] = select_neighbors(scanner, q, selections[q]);
      others[q] = selections[q].view();
    }
    space.sum_observed_differences(scanner.queries(), others, margins.data());
    for (size_t q = 0; q < n_queries; ++q) {
      const std::span margin(&margins[q * columns], columns);
      distance_tiles.add_missing_differences(scanner.queries()[q], others[q], scratch,
                                             margin.data());
      for (double& value : margin) value += offsets[q];
      sums.add(margin, sample.weights[begin + q]);
    }
  });
}

// Scales the weights from `begin` on to sum to `total`. Returns their sum, which is 0 if empty.
double normalize_weights(SelectedPoints& selection, int32_t begin, double total) {
  if (begin == selection.size) return 0;
  selection.scale_weights(begin, total / selection.sum_weights(begin));
  return total;
}

}  // namespace

void add_window_margins(const DistanceTiles& distance_tiles, PointSample sample,
                        const parzen::Window& window, std::span<const double> priors,
                        MarginSums sums) {
  add_margins(distance_tiles, window.search_radius(), sample, sums,
              [&](DistanceScanner& scanner, size_t q, SelectedPoints& selection) {
                for (int label = 0; label < std::ssize(priors); ++label) {
                  const int32_t begin = selection.size;
                  window.select_weighted_points(scanner, q, label, selection);
                  normalize_weights(
                      selection, begin,
                      compute_class_weight(priors, scanner.queries()[q].label, label));
                }
                return 0.0;
              });
}

void add_surf_margins(const DistanceTiles& distance_tiles, PointSample sample, SurfOptions options,
                      MarginSums sums) {
  const Space& space = distance_tiles.index().space();
  const bool is_per_row = std::isnan(options.threshold);
  add_margins(distance_tiles, SearchRadius{}, sample, sums,
              [&](DistanceScanner& scanner, size_t q, SelectedPoints& selection) {
                double threshold = options.threshold, half_band = 0;
                if (is_per_row) {
                  // Moments about one of the distances have less cancellation error than moments
                  // about zero.
                  const double center = scanner.distances(q)[0], n_others = space.rows().n_rows - 1;
                  double mean = 0, mean_square = 0;
                  for (int label = 0; label < space.n_classes(); ++label) {
                    const Moments class_moments = scanner.compute_moments(q, label, center);
                    mean += class_moments.sum / n_others;
                    mean_square += class_moments.sum_of_squares / n_others;
                  }
                  threshold = center + mean;
                  half_band = std::sqrt(std::max(mean_square - mean * mean, 0.0)) / 2;
                }
                // Weights for sign * (mean miss - mean hit) in [low, high]. Returns the sum of the
                // weights.
                const auto select_hits_and_misses = [&](double low, double high, double sign) {
                  const int query_label = scanner.queries()[q].label;
                  int32_t begin = selection.size;
                  scanner.select_points(q, query_label, low, high, selection);
                  const double hit_weight = normalize_weights(selection, begin, -sign);
                  begin = selection.size;
                  for (int label = 0; label < space.n_classes(); ++label) {
                    if (label != query_label) scanner.select_points(q, label, low, high, selection);
                  }
                  return hit_weight + normalize_weights(selection, begin, sign);
                };
                select_hits_and_misses(0, threshold - half_band - kTieTolerance, 1);
                if (!options.uses_far_rows) return 0.0;
                const double far_weight =
                    select_hits_and_misses(threshold + half_band + kTieTolerance, INFINITY, -1);
                // MultiSURF* scores far rows by similarity, 1 - difference.
                return is_per_row ? -far_weight : 0.0;
              });
}

}  // namespace noisecore::relief
