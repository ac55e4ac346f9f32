#include "bindings/common.hpp"
#include "core/dense/matrices.hpp"
#include "core/dense/product.hpp"
#include "core/dense/softmax.hpp"
#include "core/dense/sparse_features.hpp"

namespace noisecore::bindings {
namespace {

Array<double> multiply_matrices(const py::array_t<double>& left, const Array<double>& right) {
  require(left.ndim() == 2 && right.ndim() == 2 && left.shape(1) == right.shape(0),
          "left and right must be 2-D with equal inner dimensions");
  constexpr ptrdiff_t kElementSize = sizeof(double);
  require(left.strides(0) % kElementSize == 0 && left.strides(1) % kElementSize == 0,
          "the strides of left must be multiples of 8 bytes");
  Array<double> out({left.shape(0), right.shape(1)});
  const MatrixProduct product{left.data(),
                              left.strides(0) / kElementSize,
                              left.strides(1) / kElementSize,
                              right.data(),
                              out.mutable_data(),
                              size_t(left.shape(0)),
                              size_t(left.shape(1)),
                              size_t(right.shape(1))};
  without_gil([&] { product_kernels().compute_product(product); });
  return out;
}

Array<double> invert_matrix(const Array<double>& matrix) {
  require(matrix.ndim() == 2 && matrix.shape(0) == matrix.shape(1), "matrix must be square");
  Array<double> out({matrix.shape(0), matrix.shape(1)}, matrix.data());
  double* const elements = out.mutable_data();
  const size_t size = matrix.shape(0);
  without_gil([&] { dense::invert_in_place(elements, size); });
  return out;
}

forest::BinMatrix check_design(const Array<uint8_t>& bin_values, const Array<uint8_t>& slots,
                               const Array<double>& values, py::ssize_t width) {
  require(bin_values.ndim() == 2, "bins must be 2-D");
  const size_t n_rows = bin_values.shape(0), n_columns = bin_values.shape(1);
  require(size_t(slots.size()) == n_columns * forest::kBins && slots.size() == values.size(),
          "slots and values must have 256 entries per column");
  require(
      width > 0 && std::ranges::all_of(as_span(slots), [=](uint8_t slot) { return slot < width; }),
      "slots must be below width");
  return {bin_values.data(), n_rows, n_columns, n_columns, 1};
}

Array<double> expand_features(const Array<uint8_t>& bin_values, const Array<uint8_t>& slots,
                              const Array<double>& values, py::ssize_t width) {
  const forest::BinMatrix bins = check_design(bin_values, slots, values, width);
  Array<double> out({bin_values.shape(0), width});
  double* const features = out.mutable_data();
  without_gil([&] { dense::expand_features(bins, slots.data(), values.data(), width, features); });
  return out;
}

using dense::SparseFeatures;

SparseFeatures make_sparse_features(const Array<uint8_t>& bin_values, const Array<uint8_t>& slots,
                                    const Array<double>& values, py::ssize_t width) {
  const forest::BinMatrix bins = check_design(bin_values, slots, values, width);
  return without_gil([&] { return SparseFeatures(bins, slots.data(), values.data(), width); });
}

Array<double> multiply_features(const SparseFeatures& features, const Array<double>& right) {
  require(right.ndim() == 2 && size_t(right.shape(0)) == features.width(),
          "right must have one row per feature");
  Array<double> out({py::ssize_t(features.n_rows()), right.shape(1)});
  double* const product = out.mutable_data();
  std::fill_n(product, out.size(), 0);
  without_gil([&] { features.add_product(right.data(), right.shape(1), product); });
  return out;
}

Array<double> compute_quadratic_forms(const SparseFeatures& features, const Array<double>& matrix) {
  require(size_t(matrix.size()) == features.width() * features.width(),
          "matrix must be features x features");
  Array<double> out(py::ssize_t(features.n_rows()));
  double* const forms = out.mutable_data();
  without_gil([&] { features.compute_quadratic_forms(matrix.data(), forms); });
  return out;
}

Array<double> compute_squared_norms(const SparseFeatures& features) {
  Array<double> out(py::ssize_t(features.n_rows()));
  double* const norms = out.mutable_data();
  without_gil([&] { features.compute_squared_norms(norms); });
  return out;
}

Array<double> compute_moments(const SparseFeatures& features, const Array<double>& weights,
                              const Array<double>& targets) {
  require(size_t(weights.size()) == features.n_rows() && targets.ndim() == 2 &&
              targets.shape(0) == weights.size(),
          "weights and targets must have one row per row of the features");
  const py::ssize_t width = features.width();
  Array<double> out({width, width + targets.shape(1)});
  double* const moments = out.mutable_data();
  without_gil(
      [&] { features.compute_moments(weights.data(), targets.data(), targets.shape(1), moments); });
  return out;
}

Array<double> softmax(const Array<double>& logits) {
  require(logits.ndim() == 2 && logits.shape(0) > 0, "logits must be classes x rows");
  Array<double> out({logits.shape(0), logits.shape(1)});
  without_gil([&] {
    softmax_kernels().softmax(logits.data(), logits.shape(0), logits.shape(1), out.mutable_data());
  });
  return out;
}

void register_dense(py::module_& module) {
  module.def("multiply_matrices", multiply_matrices);
  module.def("invert_matrix", invert_matrix);
  module.def("expand_features", expand_features);
  module.def("softmax", softmax);
  py::class_<SparseFeatures>(module, "SparseFeatures")
      .def(py::init(&make_sparse_features))
      .def("multiply", multiply_features)
      .def("compute_quadratic_forms", compute_quadratic_forms)
      .def("compute_squared_norms", compute_squared_norms)
      .def("compute_moments", compute_moments);
}

const Submodule submodule("dense", register_dense);

}  // namespace
}  // namespace noisecore::bindings
