#include "bindings/neighbor_index.hpp"
#include "core/relief/radius_margins.hpp"
#include "core/relief/regression.hpp"

namespace noisecore::bindings {
namespace {

using namespace relief;
using neighbors::DistanceTiles;
using neighbors::Index;

// The fraction of a Gaussian window's weight that may be truncated, which bounds a margin's error.
constexpr double kTailTolerance = 1e-10;

PointSample view_sample(const Index& index, const Array<int32_t>& points,
                        const Array<double>& weights) {
  require(points.size() == weights.size(), "points and weights must have the same length");
  require_indices(points, index.points().size(), "points must be in [0, n_points)");
  return {as_span(points), as_span(weights)};
}

std::span<const double> view_priors(const Index& index, const Array<double>& priors) {
  require(priors.size() == index.space().n_classes(), "priors must have one value per class");
  return as_span(priors);
}

// Returns 2 x columns: the sums of the margins, and of their squares.
template <class Add>
Array<double> sum_margins(const Index& index, Add add) {
  const int columns = index.space().rows().n_columns();
  return compute_array({2, columns}, [&](std::span<double> sums) {
    add(MarginSums{sums.first(columns), sums.last(columns)});
  });
}

Array<double> sum_nearest_margins(const BoundIndex& bound, const Array<int32_t>& points,
                                  const Array<double>& weights, int k,
                                  const Array<double>& priors) {
  require(k > 0, "k must be positive");
  const Index& index = *bound.index;
  const PointSample sample = view_sample(index, points, weights);
  const auto class_priors = view_priors(index, priors);
  return sum_margins(
      index, [&](MarginSums sums) { add_nearest_margins(index, sample, k, class_priors, sums); });
}

Array<double> sum_window_margins(const DistanceTiles& distance_tiles, const Array<int32_t>& points,
                                 const Array<double>& weights, bool gaussian, double bandwidth,
                                 const Array<double>& priors) {
  require(bandwidth > 0, "bandwidth must be positive");
  const Index& index = distance_tiles.index();
  const PointSample sample = view_sample(index, points, weights);
  const auto class_priors = view_priors(index, priors);
  const auto window =
      gaussian ? parzen::Window::gaussian(bandwidth, index.space().rows().n_rows, kTailTolerance)
               : parzen::Window::box(bandwidth + neighbors::kTieTolerance, true);
  return sum_margins(index, [&](MarginSums sums) {
    add_window_margins(distance_tiles, sample, window, class_priors, sums);
  });
}

Array<double> sum_surf_margins(const DistanceTiles& distance_tiles, const Array<int32_t>& points,
                               const Array<double>& weights, double threshold, bool uses_far_rows) {
  const PointSample sample = view_sample(distance_tiles.index(), points, weights);
  return sum_margins(distance_tiles.index(), [&](MarginSums sums) {
    add_surf_margins(distance_tiles, sample, {threshold, uses_far_rows}, sums);
  });
}

// Returns 3 x columns: the sums of target differences, of column differences and of their products.
Array<double> sum_regression_differences(const BoundIndex& bound, const Array<int32_t>& points,
                                         const Array<double>& weights,
                                         const Array<double>& rank_weights) {
  const Index& index = *bound.index;
  require(rank_weights.size() > 0 && index.space().n_classes() == 1 &&
              !index.space().metric().targets.empty(),
          "rank_weights must not be empty, and index must have one class and targets");
  const PointSample sample = view_sample(index, points, weights);
  const int columns = index.space().rows().n_columns();
  return compute_array(
      {3, columns}, [&, weight_by_rank = as_span(rank_weights)](std::span<double> sums) {
        double target = 0;
        add_regression_sums(index, sample, weight_by_rank,
                            {target, sums.subspan(columns, columns), sums.last(columns)});
        std::ranges::fill(sums.first(columns), target);
      });
}

void register_relief(py::module_& module) {
  module.def("sum_nearest_margins", sum_nearest_margins);
  module.def("sum_window_margins", sum_window_margins);
  module.def("sum_surf_margins", sum_surf_margins);
  module.def("sum_regression_differences", sum_regression_differences);
}

const Submodule submodule("relief", register_relief);

}  // namespace
}  // namespace noisecore::bindings
