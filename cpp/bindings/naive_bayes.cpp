#include "core/learners/naive_bayes.hpp"

#include "bindings/column_block.hpp"
#include "bindings/common.hpp"

namespace noisecore::bindings {
namespace {

using namespace naive_bayes;

Array<double> compute_moments(const Array<double>& values, size_t begin, size_t end, double factor,
                              const Array<double>& offsets, const Array<double>& divisors,
                              bool is_rounded, const Array<int32_t>& labels, size_t n_classes,
                              const Array<double>& weights) {
  const dense::ColumnBlock block = view_columns(values, begin, end);
  const size_t n_columns = block.n_columns;
  require(size_t(offsets.size()) == n_columns && divisors.size() == offsets.size(),
          "offsets and divisors must have end - begin entries");
  require(labels.size() == values.shape(0) && weights.size() == labels.size(),
          "labels and weights must have one entry per row of values");
  require_indices(labels, n_classes, "labels must be in [0, n_classes)");
  std::vector<ClassMoments> result(n_columns * n_classes);
  without_gil([&] {
    compute_class_moments(block, {factor, offsets.data(), divisors.data(), is_rounded},
                          labels.data(), weights.data(), n_classes, result.data());
  });
  return Array<double>({n_columns, n_classes, size_t{3}}, reinterpret_cast<double*>(result.data()));
}

Array<double> compute_log_likelihoods(const Array<double>& values, const Array<double>& steps,
                                      const Array<double>& means, const Array<double>& deviations) {
  require(values.ndim() == 2 && means.ndim() == 2 && means.shape(0) == values.shape(1) &&
              steps.size() == values.shape(1) && deviations.size() == means.size(),
          "steps, means and deviations must have one row per column of values");
  require(std::ranges::all_of(as_span(deviations), [](double d) { return d > 0; }),
          "deviations must be positive");
  const size_t n_rows = values.shape(0), n_columns = values.shape(1), n_classes = means.shape(1);
  Array<double> scores({n_classes, n_rows});
  without_gil([&] {
    std::ranges::fill(as_mutable_span(scores), 0);
    add_log_likelihoods({values.data(), n_rows, n_columns, n_columns},
                        {steps.data(), means.data(), deviations.data(), n_classes},
                        scores.mutable_data());
  });
  return scores;
}

void register_naive_bayes(py::module_& module) {
  module.def("compute_moments", compute_moments);
  module.def("compute_log_likelihoods", compute_log_likelihoods);
}

const Submodule submodule("naive_bayes", register_naive_bayes);

}  // namespace
}  // namespace noisecore::bindings
