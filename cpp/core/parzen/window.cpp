#include "core/parzen/window.hpp"

#include <algorithm>
#include <numbers>

namespace noisecore::parzen {

Window Window::gaussian(double bandwidth, int32_t n_rows, double tail_tolerance) {
  Window window;
  window.rate_ = std::clamp(0.5 / bandwidth / bandwidth, 1e-300, 1e300);
  window.search_radius_ = {.radius = 0,
                           .squared_margin = std::log(n_rows / tail_tolerance) / window.rate_};
  return window;
}

Window Window::box(double radius, bool never_empty) {
  Window window;
  window.search_radius_ = {.radius = radius, .squared_margin = never_empty ? 0.0 : -1.0};
  return window;
}

double Window::select_weighted_points(neighbors::DistanceScanner& scanner, size_t query, int label,
                                      neighbors::SelectedPoints& selection) const {
  const double nearest =
      search_radius_.squared_margin < 0 ? 0 : scanner.find_nearest_distance(query, label);
  if (std::isinf(nearest)) return 0;
  const int32_t begin = selection.size;
  scanner.select_points(query, label, 0, std::max(nearest, search_radius_.compute_radius(nearest)),
                        selection);
  if (!is_gaussian()) return 0;
  std::fill_n(&selection.distances[selection.size], 8, nearest);
  std::fill_n(&selection.weights[selection.size], 8, 0);
  distance_kernels().apply_gaussian(&selection.distances[begin], nearest,
                                    rate_ * std::numbers::log2e, selection.size - begin,
                                    &selection.weights[begin]);
  return -rate_ * nearest * nearest;
}

}  // namespace noisecore::parzen
