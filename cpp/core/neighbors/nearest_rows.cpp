#include "core/neighbors/nearest_rows.hpp"

#include <algorithm>

namespace noisecore::neighbors {

void NearestRowWriter::write_rows(std::span<const Neighbor> neighbors, int32_t self, int64_t* rows,
                                  double* distances) {
  candidates_.clear();
  size_t n_untied = 0;
  for (const Neighbor& neighbor : neighbors) {
    int n_added = 0;
    for (int32_t row = points_.row[neighbor.point];
         row >= 0 && n_added < std::min(k_, neighbor.count); row = points_.next_duplicate[row]) {
      if (row == self) continue;
      candidates_.emplace_back(neighbor.distance, row);
      ++n_added;
    }
    if (neighbor.weight == neighbor.count) n_untied = candidates_.size();
  }
  if (candidates_.size() > size_t(k_)) {
    std::nth_element(candidates_.begin() + n_untied, candidates_.begin() + k_, candidates_.end(),
                     [](const auto& a, const auto& b) { return a.second < b.second; });
    candidates_.resize(k_);
  }
  std::ranges::sort(candidates_);
  candidates_.resize(k_, {INFINITY, -1});
  for (int i = 0; i < k_; ++i) std::tie(distances[i], rows[i]) = candidates_[i];
}

}  // namespace noisecore::neighbors
