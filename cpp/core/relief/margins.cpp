#include "core/relief/margins.hpp"

namespace noisecore::relief {

using namespace neighbors;

void add_nearest_margins(const Index& index, PointSample sample, int k,
                         std::span<const double> priors, MarginSums sums) {
  const Space& space = index.space();
  std::vector<int32_t> rows;
  std::vector<double> weights, margin(space.rows().n_columns());
  Searcher searcher(index, k, Searcher::kWeightsOnly);
  searcher.search_points(sample.points, [&](size_t position, const SearchResult& result) {
    rows.resize(result.neighbors.size());
    weights.resize(result.neighbors.size());
    size_t n_written = 0;
    for (int label = 0; label < space.n_classes(); ++label) {
      int64_t n_rows = 0;
      for (const Neighbor& neighbor : result.in_class(label)) n_rows += neighbor.count;
      if (!n_rows) continue;
      const double row_weight = compute_class_weight(priors, result.query.label, label) /
                                double(std::min<int64_t>(n_rows, k));
      for (const Neighbor& neighbor : result.in_class(label)) {
        rows[n_written] = index.points().row[neighbor.point];
        weights[n_written++] = row_weight * neighbor.weight;
      }
    }
    space.sum_weighted_differences(result.query, {rows.data(), weights.data(), int(n_written)},
                                   margin.data());
    sums.add(margin, sample.weights[position]);
  });
}

}  // namespace noisecore::relief
