#include "core/clustering/leaders.hpp"

#include "bindings/neighbor_index.hpp"

namespace noisecore::bindings {
namespace {

Array<int32_t> assign_leaders(const neighbors::DistanceTiles& distance_tiles,
                              const Array<int32_t>& subset_ids, double threshold) {
  const neighbors::Space& space = distance_tiles.index().space();
  require(space.n_classes() == 1 && subset_ids.size() == space.rows().n_rows,
          "the index must have one class, and subset_ids one value per row");
  const auto subset_of_row = as_span(subset_ids);
  return to_array(without_gil(
      [&] { return clustering::assign_leaders(distance_tiles, subset_of_row, threshold); }));
}

Array<int32_t> find_nearest_in_range(const BoundIndex& bound, const Array<double>& numeric,
                                     const py::array& codes, const Array<int32_t>& begins,
                                     const Array<int32_t>& ends) {
  const neighbors::Space& space = bound.index->space();
  const neighbors::Rows queries = bound.view_queries(numeric, codes);
  require(begins.size() == queries.n_rows && ends.size() == queries.n_rows,
          "begins and ends must have one value per query");
  require_indices(begins, space.rows().n_rows, "begins must be in [0, n_rows)");
  require_indices(ends, space.rows().n_rows + 1, "ends must be in [0, n_rows]");
  const auto first = as_span(begins), last = as_span(ends);
  return to_array(
      without_gil([&] { return clustering::find_nearest_in_range(space, queries, first, last); }));
}

void register_leaders(py::module_& module) {
  module.def("assign_leaders", assign_leaders);
  module.def("find_nearest_in_range", find_nearest_in_range);
}

const Submodule submodule("leaders", register_leaders);

}  // namespace
}  // namespace noisecore::bindings
