#include <numeric>

#include "bindings/common.hpp"
#include "core/selection/boosting.hpp"
#include "core/selection/cells.hpp"

namespace noisecore::bindings {
namespace {

using namespace selection;

Problem make_problem(const Array<uint8_t>& levels, const Array<int32_t>& n_levels,
                     const Array<double>& targets, const Array<double>& weights) {
  require(levels.ndim() == 2 && n_levels.size() == levels.shape(0) && levels.shape(1) > 0,
          "levels must be columns x rows, and n_levels must have one entry per column");
  require(targets.ndim() == 2 && targets.shape(0) == levels.shape(1) && targets.shape(1) > 0 &&
              weights.size() == levels.shape(1),
          "targets must be rows x outputs, and weights must have one entry per row");
  return {levels.data(),  n_levels.data(),         targets.data(),
          weights.data(), size_t(levels.shape(1)), size_t(targets.shape(1))};
}

void check_levels(const Problem& problem, std::span<const int32_t> columns) {
  require(has_valid_levels(problem, columns), "a level is not below n_levels, or that exceeds 256");
}

Array<double> compute_cell_sums_array(const Array<uint8_t>& levels, const Array<int32_t>& n_levels,
                                      const Array<double>& targets, const Array<double>& weights,
                                      const Array<int32_t>& columns, const Array<uint8_t>& other) {
  const Problem problem = make_problem(levels, n_levels, targets, weights);
  require_indices(columns, levels.shape(0), "columns contains an index out of range");
  require(other.size() == levels.shape(1), "other must have one level per row");
  return compute_array({columns.size(), 2}, [&](std::span<double> result) {
    check_levels(problem, as_span(columns));
    compute_cell_sums(problem, as_span(columns), as_span(other), result.data());
  });
}

py::tuple fit_boosting_arrays(const Array<uint8_t>& levels, const Array<int32_t>& n_levels,
                              const Array<double>& targets, const Array<double>& weights,
                              const Array<bool>& is_categorical, bool is_logistic,
                              double l2_penalty, int max_rounds, int max_depth,
                              double learning_rate, double split_penalty) {
  std::vector<int32_t> columns(n_levels.size());
  std::iota(columns.begin(), columns.end(), 0);
  const Problem problem = make_problem(levels, n_levels, targets, weights);
  require(is_categorical.size() == n_levels.size(), "is_categorical needs one entry per column");
  require(max_depth >= 1 && max_depth <= kMaxBoostingDepth, "max_depth must be from 1 to 7");
  require(l2_penalty > 0, "l2_penalty must be positive");
  require(std::ranges::any_of(as_span(weights), [](double weight) { return weight > 0; }),
          "weights must have a positive entry");
  const BoostingOptions options{is_logistic,   max_rounds, max_depth,
                                learning_rate, l2_penalty, split_penalty};
  std::vector<double> gains(columns.size());
  auto predictions = compute_array({targets.shape(0), targets.shape(1)}, [&](auto result) {
    check_levels(problem, columns);
    fit_boosting(problem, is_categorical.data(), columns, options, result.data(), gains.data());
  });
  return py::make_tuple(predictions, to_array(gains));
}

void register_selection(py::module_& module) {
  module.def("compute_cell_sums", compute_cell_sums_array);
  module.def("fit_boosting", fit_boosting_arrays);
}

const Submodule submodule("selection", register_selection);

}  // namespace
}  // namespace noisecore::bindings
