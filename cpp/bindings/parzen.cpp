#include <pybind11/stl.h>

#include <optional>

#include "bindings/neighbor_index.hpp"
#include "core/parzen/log_sums.hpp"

namespace noisecore::bindings {
namespace {

using namespace neighbors;
using parzen::Window;

using QueryBlocks = std::pair<Array<double>, py::array>;

// Returns rows x classes, for `rows` of `blocks`, or of the index if there are no `blocks`. A null
// `distance_tiles` selects the float32 sums.
Array<double> compute_log_sums(const BoundIndex& bound, const DistanceTiles* distance_tiles,
                               const std::optional<QueryBlocks>& blocks, const Array<int32_t>& rows,
                               bool gaussian, double bandwidth, bool leave_one_out) {
  const Index& index = *bound.index;
  const Space& space = index.space();
  require(bandwidth > 0, "bandwidth must be positive");
  require(
      distance_tiles ? &distance_tiles->index() == &index : gaussian && space.metric().euclidean,
      "distance_tiles must be built from index, and may be None only for a Gaussian window "
      "on a Euclidean index");
  std::optional<Rows> external_rows;
  if (blocks) external_rows = bound.view_queries(blocks->first, blocks->second);
  const Rows& source = external_rows ? *external_rows : space.rows();
  require_indices(rows, source.n_rows, "rows must be in [0, n_rows)");
  // As in scikit-learn, the box excludes rows at distance `bandwidth`.
  const Window window =
      gaussian ? Window::gaussian(bandwidth, space.rows().n_rows, parzen::kTailTolerance)
               : Window::box(bandwidth * (1 - kTieTolerance), false);
  return compute_array({rows.size(), space.n_classes()}, [&, query_rows = as_span(rows)](
                                                             std::span<double> out) {
    if (distance_tiles) {
      write_exact_log_sums(*distance_tiles, source, query_rows, window, leave_one_out, out.data());
    } else {
      write_float32_log_sums(index, source, query_rows, window, leave_one_out, out.data());
    }
  });
}

void register_parzen(py::module_& module) { module.def("compute_log_sums", compute_log_sums); }

const Submodule submodule("parzen", register_parzen);

}  // namespace
}  // namespace noisecore::bindings
