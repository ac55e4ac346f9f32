// The votes of the nearest neighbours, as Weka's IBk: all rows tied at the k-th distance vote.
#pragma once

#include "core/neighbors/searcher.hpp"

namespace noisecore::learners {

// The total weight of each class among the rows of point p, at entries [starts[p], starts[p + 1]).
struct LabelWeights {
  const int32_t *starts, *labels;
  const double* weights;
};

// Adds to `votes`, which is queries x classes.
inline void add_neighbor_votes(const neighbors::Index& index, LabelWeights label_weights,
                               size_t n_classes, int k, const neighbors::Rows& queries,
                               std::span<double> votes) {
  neighbors::Searcher searcher(index, k, neighbors::Searcher::kWeightsOnly);
  searcher.search_rows(queries, [&](size_t query, const neighbors::SearchResult& result) {
    for (const neighbors::Neighbor& neighbor : result.neighbors) {
      for (int32_t entry = label_weights.starts[neighbor.point];
           entry < label_weights.starts[neighbor.point + 1]; ++entry) {
        votes[query * n_classes + label_weights.labels[entry]] += label_weights.weights[entry];
      }
    }
  });
}

}  // namespace noisecore::learners
