#include "bindings/learners.hpp"
#include "bindings/neighbor_index.hpp"
#include "core/learners/neighbor_vote.hpp"
#include "core/learners/stump.hpp"

namespace noisecore::bindings {
namespace {

using learners::TrainingSet;
using learners::WeightedStumps;

// Validated once, because a model predicts many blocks of queries.
struct BoundLabelWeights {
  BoundLabelWeights(const BoundIndex& bound, const Array<int32_t>& entry_starts,
                    const Array<int32_t>& entry_labels, const Array<double>& entry_weights,
                    py::ssize_t class_count)
      : index(bound),
        starts(entry_starts),
        labels(entry_labels),
        weights(entry_weights),
        n_classes(class_count) {
    require(starts.size() == index.index->points().size() + 1 && labels.size() == weights.size(),
            "starts must have n_points + 1 values, and labels the length of weights");
    require_indices(starts, labels.size() + 1, "starts must be in [0, len(labels)]");
    require_indices(labels, n_classes, "labels must be in [0, n_classes)");
  }

  const BoundIndex& index;
  Array<int32_t> starts, labels;
  Array<double> weights;
  py::ssize_t n_classes;
};

Array<double> count_votes(const BoundLabelWeights& self, int k, const Array<double>& numeric,
                          const py::array& codes) {
  require(k > 0, "k must be positive");
  const neighbors::Rows queries = self.index.view_queries(numeric, codes);
  const learners::LabelWeights label_weights{self.starts.data(), self.labels.data(),
                                             self.weights.data()};
  return compute_array({numeric.shape(0), self.n_classes}, [&](std::span<double> out) {
    learners::add_neighbor_votes(*self.index.index, label_weights, self.n_classes, k, queries, out);
  });
}

struct BoundStumps {
  const BoundIndex& index;
  WeightedStumps stumps;
};

BoundStumps build_stumps(const TrainingSet& data, const Array<double>& weights,
                         const BoundIndex& bound) {
  const learners::Weights row_weights = as_weights(data, weights);
  const neighbors::Rows& rows = bound.index->space().rows();
  require(rows.n_rows == weights.size() && rows.n_columns() == std::ssize(data.columns),
          "index and data must have the same shape");
  return {bound, without_gil([&] { return WeightedStumps(data, row_weights, *bound.index); })};
}

Array<double> predict_stumps(const BoundStumps& self, const Array<double>& numeric,
                             const py::array& codes, const Array<double>& values) {
  const neighbors::Rows queries = self.index.view_queries(numeric, codes);
  const learners::RowMajorMatrix matrix = as_matrix(values);
  require(values.shape(0) == queries.n_rows && values.shape(1) == queries.n_columns(),
          "values must have the rows and columns of numeric and codes");
  Array<double> probabilities({matrix.n_rows, self.stumps.n_classes()});
  without_gil(
      [&, out = as_mutable_span(probabilities)] { self.stumps.predict(queries, matrix, out); });
  return probabilities;
}

void register_lazy_learners(py::module_& module) {
  py::class_<BoundLabelWeights>(module, "LabelWeights")
      .def(py::init<const BoundIndex&, const Array<int32_t>&, const Array<int32_t>&,
                    const Array<double>&, py::ssize_t>(),
           py::keep_alive<1, 2>())
      .def("count_votes", count_votes);
  py::class_<BoundStumps>(module, "Stumps")
      .def(py::init(&build_stumps), py::keep_alive<1, 4>())
      .def("predict_proba", predict_stumps);
}

const Submodule submodule("lazy_learners", register_lazy_learners);

}  // namespace
}  // namespace noisecore::bindings
