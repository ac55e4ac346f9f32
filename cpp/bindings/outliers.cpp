#include "bindings/common.hpp"
#include "core/outliers/proximity.hpp"

namespace noisecore::bindings {
namespace {

struct BoundProximity {
  py::array leaves;
  Array<int32_t> labels, order;
  outliers::Proximity proximity;
};

template <class Leaf>
BoundProximity make_proximity(Array<Leaf> leaves, Array<int32_t> labels, Array<int32_t> order) {
  require(leaves.ndim() == 2 && leaves.size() > 0 && labels.size() == leaves.shape(0) &&
              order.size() == leaves.shape(0),
          "leaves must be a non-empty 2-D array, with one entry of labels and order per row");
  require_indices(order, order.size(), "order must be in [0, n_rows)");
  require_indices(labels, INT32_MAX, "labels must be non-negative");
  require_indices(leaves, INT32_MAX - 1, "leaves must be non-negative");
  const auto leaf_of = as_span(leaves);
  const auto label_of = as_span(labels), rows = as_span(order);
  require(std::ranges::is_sorted(rows, {}, [&](int32_t row) { return label_of[row]; }),
          "order must be sorted by label");
  auto proximity = without_gil([&] { return outliers::Proximity(leaf_of, label_of, rows); });
  return {leaves, labels, order, std::move(proximity)};
}

Array<double> compute_sums(const BoundProximity& bound, py::ssize_t begin, py::ssize_t end) {
  require(0 <= begin && begin <= end && end <= bound.order.size(),
          "begin and end must satisfy 0 <= begin <= end <= n_rows");
  return compute_array({end - begin, 3}, [&](std::span<double> out) {
    bound.proximity.compute_sums(begin, end, out.data());
  });
}

void register_outliers(py::module_& module) {
  py::class_<BoundProximity>(module, "Proximity")
      .def(py::init(&make_proximity<uint16_t>), "leaves"_a.noconvert(), "labels"_a, "order"_a)
      .def(py::init(&make_proximity<int32_t>), "leaves"_a, "labels"_a, "order"_a)
      .def("compute_sums", compute_sums);
}

const Submodule submodule("outliers", register_outliers);

}  // namespace
}  // namespace noisecore::bindings
