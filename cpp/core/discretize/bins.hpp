// Maps numeric values to bin indices. A value is in the first bin whose upper edge is not below it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace noisecore::discretize {

constexpr uint8_t kMissingBin = 255;

// An edge that separates two different values, however large or close they are.
inline double compute_edge(double low, double high) {
  const double middle = low / 2 + high / 2;
  return low <= middle && middle < high ? middle : low;
}

// Writes the edges of at most `max_bins` bins of about equal frequency; the rest of `edges` is
// unchanged. Up to `max_bins` distinct values get one bin each. `sorted` has its NaNs last.
void compute_equal_frequency_edges(std::span<const double> sorted, size_t max_bins, double* edges);

// Bins a row-major block. Each column has `width` ascending edges, where `width` is a power of two
// and the last edge is infinite.
void assign_bins(const double* values, size_t n_rows, size_t n_columns, const double* edges,
                 size_t width, uint8_t* bins);

}  // namespace noisecore::discretize
