#include <pybind11/stl.h>

#include <optional>

#include "bindings/common.hpp"
#include "core/learners/forest/grow.hpp"
#include "core/learners/forest/importance.hpp"

namespace noisecore::bindings {
namespace {

using namespace forest;

using StridedBins = py::array_t<uint8_t, 0>;
// Sizes, nodes, sets and probabilities, as returned by `grow_forest_block`.
using ForestTuple = std::tuple<Array<int64_t>, Array<int32_t>, Array<uint64_t>, Array<int32_t>>;

BinMatrix view_bins(const StridedBins& bins) {
  require(bins.ndim() == 2 && bins.strides(0) >= 0 && bins.strides(1) >= 0,
          "bins must be 2-D with non-negative strides");
  require(bins.shape(0) <= INT32_MAX, "a forest takes at most 2,147,483,647 rows");
  return {bins.data(), size_t(bins.shape(0)), size_t(bins.shape(1)), size_t(bins.strides(0)),
          size_t(bins.strides(1))};
}

template <class Field, class Record>
Array<Field> to_table(const std::vector<Record>& records) {
  return Array<Field>({records.size(), sizeof(Record) / sizeof(Field)},
                      reinterpret_cast<const Field*>(records.data()));
}

template <class Record, class Field>
std::span<const Record> as_records(const Array<Field>& table) {
  return {reinterpret_cast<const Record*>(table.data()), table.nbytes() / sizeof(Record)};
}

ForestView view_forest(const ForestTuple& model) {
  const auto sizes = as_records<TreeSize>(std::get<0>(model));
  const auto nodes = as_records<ForestNode>(std::get<1>(model));
  const auto sets = as_records<BinSet>(std::get<2>(model));
  const auto probabilities = as_records<LeafProbability>(std::get<3>(model));
  TreeSize sum{};
  for (const TreeSize& size : sizes) {
    sum = {sum.nodes + size.nodes, sum.sets + size.sets, sum.probabilities + size.probabilities};
  }
  require(sum.nodes == std::ssize(nodes) && sum.sets == std::ssize(sets) &&
              sum.probabilities == std::ssize(probabilities),
          "the lengths of nodes, sets and probabilities do not match the tree sizes");
  return {sizes, nodes.data(), sets.data(), probabilities.data()};
}

void check_targets(const BinMatrix& bins, const Array<int32_t>& labels, size_t n_classes,
                   const Array<double>& targets, const Array<double>& weights) {
  require(size_t(labels.size()) == bins.n_rows && weights.size() == labels.size(),
          "labels and weights must have one entry per row");
  require_indices(labels, n_classes, "labels must be in [0, n_classes)");
  require(!targets.size() || (targets.size() == labels.size() && n_classes == 1),
          "targets must be empty, or have one entry per row with n_classes = 1");
  require(std::ranges::all_of(as_span(targets), [](double x) { return -1 <= x && x <= 1; }),
          "targets must be from -1 to 1");
}

py::tuple grow_forest_block(const StridedBins& table, const Array<int32_t>& n_bins,
                            const Array<bool>& is_categorical, const Array<int32_t>& columns,
                            const Array<int32_t>& labels, size_t n_classes,
                            const Array<double>& targets, const Array<double>& weights,
                            const Array<int32_t>& unit_of_row, const Array<int32_t>& sampling_units,
                            size_t n_draws, size_t max_features, size_t max_depth,
                            uint32_t min_samples_leaf, double min_weight_fraction_leaf,
                            bool random_thresholds, const Array<uint64_t>& seeds) {
  const BinMatrix bins = view_bins(table);
  const py::ssize_t n_rows = table.shape(0), n_columns = table.shape(1);
  require(unit_of_row.size() == n_rows, "unit_of_row must have one entry per row");
  require(n_bins.size() == n_columns && is_categorical.size() == n_columns,
          "n_bins and is_categorical must have one entry per column");
  require_indices(n_bins, kBins, "n_bins must be at most 255");
  require_indices(columns, n_columns, "columns contains an index out of range");
  check_targets(bins, labels, n_classes, targets, weights);
  require_indices(unit_of_row, n_rows, "unit_of_row must be in [0, n_rows)");
  require_indices(sampling_units, n_rows, "sampling_units must be in [0, n_rows)");
  require(sampling_units.size() > 0, "sampling_units is empty");

  const BootstrapSampler sampler{as_span(labels), as_span(unit_of_row), as_span(sampling_units),
                                 as_span(weights), n_draws};
  const GrowOptions options{{as_span(columns), max_features, is_categorical.data(), n_bins.data(),
                             min_samples_leaf, min_weight_fraction_leaf, random_thresholds},
                            targets.size() ? 2 : n_classes,
                            max_depth,
                            as_span(targets)};
  Array<uint64_t> out_of_bag({size_t(seeds.size()), count_mask_words(bins.n_rows)});
  std::vector<double> importances(bins.n_columns);
  ForestArrays trees;
  without_gil([&] {
    trees = grow_trees(bins, sampler, options, as_span(seeds), out_of_bag.mutable_data(),
                       importances.data());
  });
  return py::make_tuple(to_table<int64_t>(trees.sizes), to_table<int32_t>(trees.nodes),
                        to_table<uint64_t>(trees.sets), to_table<int32_t>(trees.probabilities),
                        out_of_bag, to_array(importances));
}

// `n_classes` = 0 selects regression, which returns the two sums of `add_means`.
Array<double> sum_votes(const ForestTuple& model, py::ssize_t n_classes, const StridedBins& table,
                        const std::optional<Array<uint64_t>>& masks, const Array<int32_t>& rows) {
  const ForestView forest = view_forest(model);
  const BinMatrix bins = view_bins(table);
  OutOfBag out_of_bag;
  if (masks) {
    require(!forest.sizes.empty() && rows.size() == table.shape(0),
            "out_of_bag needs a non-empty forest and one entry of rows per row of bins");
    out_of_bag = {masks->data(), masks->size() / forest.sizes.size(), rows.data()};
    require_indices(rows, 64 * out_of_bag.words_per_tree,
                    "rows contains an index beyond the training table");
  }
  return compute_array({table.shape(0), n_classes ? n_classes : 2}, [&](std::span<double> out) {
    if (!n_classes) return add_means(forest, bins, out_of_bag, out.data());
    add_votes(forest, bins, out_of_bag, n_classes, out.data());
  });
}

Array<double> sum_out_of_bag_gains(const ForestTuple& model, const StridedBins& table,
                                   const Array<uint64_t>& masks, const Array<int32_t>& labels,
                                   size_t n_classes, const Array<double>& targets,
                                   const Array<double>& weights) {
  const ForestView forest = view_forest(model);
  const BinMatrix bins = view_bins(table);
  check_targets(bins, labels, n_classes, targets, weights);
  require(size_t(masks.size()) == forest.sizes.size() * count_mask_words(bins.n_rows),
          "masks must have one bit per tree and row");
  const WeightedTargets data{as_span(labels), n_classes, as_span(targets), as_span(weights)};
  return compute_array({table.shape(1)}, [&](std::span<double> gains) {
    add_out_of_bag_gains(forest, bins, masks.data(), data, gains.data());
  });
}

Array<int32_t> find_forest_leaves(const ForestTuple& model, const StridedBins& table) {
  const ForestView forest = view_forest(model);
  const BinMatrix bins = view_bins(table);
  Array<int32_t> result({bins.n_rows, forest.sizes.size()});
  without_gil([&] { find_leaves(forest, bins, result.mutable_data()); });
  return result;
}

Array<uint64_t> compute_row_hashes(const StridedBins& table, const Array<int32_t>& columns) {
  const BinMatrix bins = view_bins(table);
  require_indices(columns, table.shape(1), "columns contains an index out of range");
  Array<uint64_t> hashes(table.shape(0));
  without_gil([&] { hash_rows(bins, as_span(columns), hashes.mutable_data()); });
  return hashes;
}

void register_forest(py::module_& module) {
  module.def("grow_trees", grow_forest_block);
  module.def("sum_votes", sum_votes);
  module.def("sum_out_of_bag_gains", sum_out_of_bag_gains);
  module.def("find_leaves", find_forest_leaves);
  module.def("hash_rows", compute_row_hashes);
}

const Submodule submodule("forest", register_forest);

}  // namespace
}  // namespace noisecore::bindings
