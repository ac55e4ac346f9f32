#include "bindings/learners.hpp"

#include "core/learners/balance.hpp"
#include "core/learners/c45.hpp"
#include "core/learners/one_r.hpp"
#include "core/learners/ripper.hpp"

namespace noisecore::bindings {
namespace {

using namespace learners;

TrainingSet sort_columns(const Array<double>& values, const Array<int32_t>& n_categories,
                         const Array<int32_t>& labels, int32_t n_classes) {
  const RowMajorMatrix matrix = as_matrix(values);
  require(
      matrix.n_columns > 0 && n_categories.size() == values.shape(1) &&
          labels.size() == values.shape(0),
      "values needs at least one column, an entry of n_categories per column and a label per row");
  require_indices(n_categories, INT32_MAX, "n_categories must be non-negative");
  require_indices(labels, n_classes, "labels must be in [0, n_classes)");
  return without_gil(
      [&] { return TrainingSet(matrix, as_span(n_categories), as_span(labels), n_classes); });
}

Array<int32_t> find_duplicate_ids(const Array<double>& values) {
  const RowMajorMatrix matrix = as_matrix(values);
  Array<int32_t> duplicate_ids(values.shape(0));
  without_gil([&, out = as_mutable_span(duplicate_ids)] { assign_duplicate_ids(matrix, out); });
  return duplicate_ids;
}

py::array to_matrix(const std::vector<double>& counts, const TrainingSet& data) {
  return Array<double>({counts.size() / data.n_classes, data.n_classes}, counts.data());
}

py::tuple fit_c45_arrays(const TrainingSet& data, const Array<double>& weights, unsigned growth,
                         double min_leaf, double confidence, double z) {
  require(growth <= static_cast<unsigned>(GrowthMode::full), "growth must be 0, 1 or 2");
  const Weights checked_weights = as_weights(data, weights);
  const C45Options options{static_cast<GrowthMode>(growth), min_leaf, confidence, z};
  const C45Tree tree = without_gil([&] { return fit_c45(data, checked_weights, options); });
  return py::make_tuple(to_array(tree.columns), to_array(tree.thresholds), to_array(tree.children),
                        to_matrix(tree.counts, data));
}

C45TreeView as_tree(const Array<int32_t>& columns, const Array<double>& thresholds,
                    const Array<int32_t>& children, const Array<double>& counts,
                    RowMajorMatrix rows) {
  const py::ssize_t n_nodes = columns.size();
  require(n_nodes > 0 && thresholds.size() == n_nodes && children.size() == n_nodes + 1 &&
              counts.ndim() == 2 && counts.shape(0) == n_nodes,
          "columns, thresholds, children and counts must describe the same number of nodes");
  const C45TreeView tree{as_span(columns), as_span(thresholds), as_span(children), as_span(counts)};
  for (int32_t node = 0; node < n_nodes; ++node) {
    const int64_t first = tree.children[node], end = tree.children[node + 1];
    require(tree.columns[node] < 0 || (static_cast<size_t>(tree.columns[node]) < rows.n_columns &&
                                       node < first && first + 2 <= end && end <= n_nodes),
            "the tree has a column or child index out of range");
  }
  return tree;
}

Array<double> predict_tree_probabilities(const Array<int32_t>& columns,
                                         const Array<double>& thresholds,
                                         const Array<int32_t>& children,
                                         const Array<double>& counts, const Array<double>& values) {
  const RowMajorMatrix rows = as_matrix(values);
  const C45TreeView tree = as_tree(columns, thresholds, children, counts, rows);
  Array<double> probabilities({values.shape(0), counts.shape(1)});
  without_gil([&, out = as_mutable_span(probabilities)] { predict_tree(tree, rows, out); });
  return probabilities;
}

Array<int32_t> find_tree_leaves(const Array<int32_t>& columns, const Array<double>& thresholds,
                                const Array<int32_t>& children, const Array<double>& counts,
                                const Array<double>& values) {
  const RowMajorMatrix rows = as_matrix(values);
  const C45TreeView tree = as_tree(columns, thresholds, children, counts, rows);
  Array<int32_t> leaves(values.shape(0));
  without_gil([&, out = as_mutable_span(leaves)] { find_leaves(tree, rows, out); });
  return leaves;
}

py::tuple fit_one_r_arrays(const TrainingSet& data, const Array<double>& weights,
                           double min_bucket) {
  const Weights checked_weights = as_weights(data, weights);
  const OneRule rule = without_gil([&] { return fit_one_r(data, checked_weights, min_bucket); });
  return py::make_tuple(rule.column, to_array(rule.breaks), to_matrix(rule.counts, data));
}

py::tuple fit_ripper_arrays(const TrainingSet& data, const Array<double>& weights,
                            const Array<int32_t>& duplicate_counts, int32_t n_folds,
                            double min_covered, int32_t n_optimizations, uint64_t seed) {
  const Weights checked_weights = as_weights(data, weights);
  require(
      duplicate_counts.size() == weights.size() && std::ranges::min(as_span(duplicate_counts)) > 0,
      "duplicate_counts must have one positive entry per row");
  require(n_folds >= 2, "n_folds must be at least 2");
  const RipperOptions options{n_folds, min_covered, n_optimizations, seed};
  const RuleList rules = without_gil(
      [&] { return fit_ripper(data, checked_weights, as_span(duplicate_counts), options); });
  return py::make_tuple(to_array(rules.starts), to_array(rules.columns), to_array(rules.relations),
                        to_array(rules.values), to_matrix(rules.counts, data));
}

Array<int32_t> find_matching_rules(const Array<int32_t>& starts, const Array<int32_t>& columns,
                                   const Array<int32_t>& relations, const Array<double>& operands,
                                   const Array<double>& values) {
  const RowMajorMatrix rows = as_matrix(values);
  require(relations.size() == columns.size() && operands.size() == columns.size(),
          "columns, relations and operands must have the same length");
  require_indices(starts, columns.size() + 1, "starts contains an index out of range");
  require_indices(columns, values.shape(1), "columns contains an index out of range");
  const RuleListView rules{as_span(starts), as_span(columns), as_span(relations),
                           as_span(operands)};
  Array<int32_t> matches(values.shape(0));
  without_gil([&, out = as_mutable_span(matches)] { match_rules(rules, rows, out); });
  return matches;
}

RowMajorMatrix validate_probabilities(const Array<double>& probabilities,
                                      const Array<int32_t>& labels, const Array<double>& weights) {
  const RowMajorMatrix matrix = as_matrix(probabilities);
  require(labels.size() == probabilities.shape(0) && weights.size() == labels.size(),
          "labels and weights must have one entry per row of probabilities");
  require_indices(labels, probabilities.shape(1), "labels must be in [0, n_classes)");
  require(std::ranges::all_of(as_span(probabilities), [](double p) { return 0 <= p && p < 1e6; }),
          "a learner returned a probability that is negative or not finite");
  return matrix;
}

Array<double> fit_class_factors_array(const Array<double>& probabilities,
                                      const Array<int32_t>& labels, const Array<double>& weights) {
  const RowMajorMatrix matrix = validate_probabilities(probabilities, labels, weights);
  Array<double> factors(probabilities.shape(1));
  without_gil([&, out = as_mutable_span(factors)] {
    std::ranges::copy(fit_class_factors(matrix, as_span(labels), as_span(weights)), out.begin());
  });
  return factors;
}

Array<int32_t> predict_balanced_array(const Array<double>& probabilities,
                                      const Array<int32_t>& labels, const Array<double>& weights) {
  const RowMajorMatrix matrix = validate_probabilities(probabilities, labels, weights);
  Array<int32_t> predictions(labels.size());
  without_gil([&, out = as_mutable_span(predictions)] {
    predict_balanced(matrix, as_span(labels), as_span(weights), out);
  });
  return predictions;
}

void register_learners(py::module_& module) {
  py::class_<TrainingSet>(module, "SortedColumns").def(py::init(&sort_columns));
  module.def("find_duplicate_ids", find_duplicate_ids);
  module.def("fit_c45", fit_c45_arrays);
  module.def("predict_tree_probabilities", predict_tree_probabilities);
  module.def("find_tree_leaves", find_tree_leaves);
  module.def("fit_one_r", fit_one_r_arrays);
  module.def("fit_ripper", fit_ripper_arrays);
  module.def("match_rules", find_matching_rules);
  module.def("predict_balanced", predict_balanced_array);
  module.def("fit_class_factors", fit_class_factors_array);
  module.attr("probability_floor") = kProbabilityFloor;
}

const Submodule submodule("learners", register_learners);

}  // namespace
}  // namespace noisecore::bindings
