#include <pybind11/stl.h>

#include <bit>
#include <cmath>

#include "bindings/column_block.hpp"
#include "bindings/common.hpp"
#include "core/discretize/bins.hpp"
#include "core/discretize/mdl.hpp"

namespace noisecore::bindings {
namespace {

using namespace discretize;

Array<double> copy_columns(const Array<double>& values, size_t begin, size_t end,
                           const std::optional<Array<int64_t>>& rows) {
  dense::ColumnBlock block = view_columns(values, begin, end);
  if (rows) {
    require_indices(*rows, values.shape(0), "rows must be in [0, n_rows)");
    block.n_rows = rows->size();
  }
  Array<double> columns({block.n_columns, block.n_rows});
  without_gil(
      [&] { dense::copy_columns(block, rows ? rows->data() : nullptr, columns.mutable_data()); });
  return columns;
}

Array<double> fit_frequency_edges(const Array<double>& sorted, size_t max_bins) {
  require(sorted.ndim() == 2, "sorted must be columns x rows");
  require(1 <= max_bins && max_bins <= kMissingBin, "max_bins must be from 1 to 255");
  const size_t n_columns = sorted.shape(0), n_rows = sorted.shape(1);
  const size_t width = std::bit_ceil(std::min(max_bins, n_rows));
  Array<double> edges({n_columns, width});
  without_gil([&] {
    std::ranges::fill(as_mutable_span(edges), INFINITY);
    for (size_t column = 0; column < n_columns; ++column) {
      compute_equal_frequency_edges(as_span(sorted).subspan(column * n_rows, n_rows), max_bins,
                                    edges.mutable_data() + column * width);
    }
  });
  return edges;
}

Array<uint8_t> assign_bin_indices(const Array<double>& values, const Array<double>& edges) {
  require(values.ndim() == 2 && edges.ndim() == 2 && edges.shape(0) == values.shape(1),
          "edges must have one row per column of values");
  const size_t n_rows = values.shape(0), n_columns = values.shape(1), width = edges.shape(1);
  require(std::has_single_bit(width) && width <= 256,
          "the width of edges must be a power of two, at most 256");
  Array<uint8_t> bins({n_rows, n_columns});
  without_gil([&] {
    assign_bins(values.data(), n_rows, n_columns, edges.data(), width, bins.mutable_data());
  });
  return bins;
}

py::tuple fit_mdl_bins(const Array<double>& sorted, const Array<int64_t>& class_starts,
                       const Array<int64_t>& terms) {
  require(sorted.ndim() == 2 && terms.size() == sorted.shape(1) + 1,
          "sorted must be columns x rows, with terms for that many rows");
  require(class_starts.size() > 1 && std::ranges::is_sorted(as_span(class_starts)),
          "class_starts must be sorted and have at least two entries");
  require_indices(class_starts, terms.size(), "class_starts must be in [0, n_rows]");
  ClassBins bins;
  without_gil([&] {
    for (py::ssize_t column = 0; column < sorted.shape(0); ++column) {
      add_mdl_bins(sorted.data() + column * sorted.shape(1), as_span(class_starts),
                   {as_span(terms)}, bins);
    }
  });
  return py::make_tuple(to_array(bins.edges), to_array(bins.counts));
}

void register_discretize(py::module_& module) {
  module.def("copy_columns", copy_columns);
  module.def("fit_mdl_bins", fit_mdl_bins);
  module.def("fit_frequency_edges", fit_frequency_edges);
  module.def("assign_bins", assign_bin_indices);
}

const Submodule submodule("discretize", register_discretize);

}  // namespace
}  // namespace noisecore::bindings
