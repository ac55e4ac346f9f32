#include "core/relief/regression.hpp"

#include <algorithm>
#include <numeric>

namespace noisecore::relief {

using namespace neighbors;

void add_regression_sums(const Index& index, PointSample sample,
                         std::span<const double> rank_weights, RegressionSums sums) {
  const Space& space = index.space();
  const std::vector<double>& target = space.metric().targets;
  const int64_t k = std::ssize(rank_weights);
  std::vector<double> cumulative_weights(k + 1), weights, differences(sums.column.size());
  std::partial_sum(rank_weights.begin(), rank_weights.end(), cumulative_weights.begin() + 1);
  std::vector<int32_t> rows;

  Searcher searcher(index, int(k), Searcher::kWithDistances);
  searcher.search_points(sample.points, [&](size_t position, const SearchResult& result) {
    const std::vector<Neighbor>& nearest = result.neighbors;
    rows.clear();
    weights.clear();
    int64_t rank = 0;
    for (size_t begin = 0, end = 0; begin < nearest.size(); begin = end) {
      int64_t n_tied = 0;
      do {
        n_tied += nearest[end].count;
      } while (++end < nearest.size() &&
               nearest[end].distance <= nearest[begin].distance + kTieTolerance);
      const double tie_weight =
          cumulative_weights[std::min(rank + n_tied, k)] - cumulative_weights[std::min(rank, k)];
      for (size_t i = begin; i < end; ++i) {
        rows.push_back(index.points().row[nearest[i].point]);
        weights.push_back(sample.weights[position] * tie_weight * nearest[i].count /
                          double(n_tied));
      }
      rank += n_tied;
    }
    const auto accumulate_differences = [&](std::span<double> total) {
      space.sum_weighted_differences(result.query, {rows.data(), weights.data(), int(rows.size())},
                                     differences.data());
      for (size_t i = 0; i < total.size(); ++i) total[i] += differences[i];
    };
    accumulate_differences(sums.column);
    for (size_t i = 0; i < rows.size(); ++i) {
      weights[i] *= std::abs(target[rows[i]] - target[result.query.row]);
      sums.target += weights[i];
    }
    accumulate_differences(sums.product);
  });
}

}  // namespace noisecore::relief
