// Argument checks common to the learner bindings.
#pragma once

#include <cmath>

#include "bindings/common.hpp"
#include "core/learners/training_set.hpp"

namespace noisecore::bindings {

inline learners::RowMajorMatrix as_matrix(const Array<double>& values) {
  require(values.ndim() == 2 && values.shape(0) <= INT32_MAX, "values must be rows x columns");
  return {values.data(), static_cast<size_t>(values.shape(0)),
          static_cast<size_t>(values.shape(1))};
}

inline learners::Weights as_weights(const learners::TrainingSet& data,
                                    const Array<double>& weights) {
  const auto span = as_span(weights);
  require(span.size() == data.n_rows(), "weights must have one entry per row");
  require(std::ranges::all_of(span, [](double w) { return w >= 0 && w < 1e100; }),
          "weights must be in [0, 1e100)");
  require(std::ranges::any_of(span, [](double w) { return w > 0; }), "all weights are zero");
  return span;
}

}  // namespace noisecore::bindings
