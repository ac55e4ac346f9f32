#include "core/discretize/bins.hpp"

#include <algorithm>
#include <cmath>

namespace noisecore::discretize {

void compute_equal_frequency_edges(std::span<const double> sorted, size_t max_bins, double* edges) {
  const auto observed_end =
      std::ranges::partition_point(sorted, [](double x) { return !std::isnan(x); });
  const size_t n_observed = observed_end - sorted.begin();
  size_t remaining_boundaries = 0;
  for (size_t i = 1; i < n_observed; ++i) remaining_boundaries += sorted[i - 1] != sorted[i];

  size_t remaining_bins = max_bins;
  for (size_t start = 0; remaining_boundaries && remaining_bins > 1; --remaining_bins) {
    // The target is based on the remaining rows, so that a frequent value does not consume several
    // bins.
    const size_t target_size = (n_observed - start) / remaining_bins;
    size_t end = start + 1;
    for (;; ++end) {
      if (sorted[end - 1] == sorted[end]) continue;
      --remaining_boundaries;
      const bool next_fills_a_bin =
          sorted[end] == sorted[std::min(end + target_size, n_observed - 1)];
      if (end - start >= target_size || remaining_boundaries + 2 <= remaining_bins ||
          next_fills_a_bin)
        break;
    }
    *edges++ = compute_edge(sorted[end - 1], sorted[end]);
    start = end;
  }
}

void assign_bins(const double* values, size_t n_rows, size_t n_columns, const double* edges,
                 size_t width, uint8_t* bins) {
  // Several searches advance together, which hides the latency of their loads.
  constexpr size_t kInterleavedSearches = 8, kTileRows = 256;
  for (size_t tile = 0; tile < n_rows; tile += kTileRows) {
    const size_t tile_end = std::min(n_rows, tile + kTileRows);
    for (size_t column = 0; column < n_columns; ++column) {
      const double* upper = edges + column * width;
      for (size_t first = tile; first < tile_end; first += kInterleavedSearches) {
        double value[kInterleavedSearches];
        size_t offset[kInterleavedSearches], bin[kInterleavedSearches] = {};
        for (size_t i = 0; i < kInterleavedSearches; ++i) {
          offset[i] = std::min(first + i, tile_end - 1) * n_columns + column;
          value[i] = values[offset[i]];
        }
        for (size_t step = width / 2; step; step /= 2) {
          for (size_t i = 0; i < kInterleavedSearches; ++i) {
            bin[i] += step & -size_t{upper[bin[i] + step - 1] < value[i]};
          }
        }
        for (size_t i = 0; i < kInterleavedSearches; ++i) {
          bins[offset[i]] = std::isnan(value[i]) ? kMissingBin : static_cast<uint8_t>(bin[i]);
        }
      }
    }
  }
}

}  // namespace noisecore::discretize
