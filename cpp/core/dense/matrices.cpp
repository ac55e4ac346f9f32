#include "core/dense/matrices.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/interrupt.hpp"

namespace noisecore::dense {

// Gauss-Jordan elimination, which needs no pivoting on such a matrix.
void invert_in_place(double* matrix, size_t size) {
  for (size_t k = 0; k < size; ++k) {
    poll_interrupt();
    double* const pivot_row = matrix + k * size;
    const double pivot = pivot_row[k];
    if (!(pivot > 0)) throw std::invalid_argument("the matrix is not positive definite");
    pivot_row[k] = 1;
    for (size_t j = 0; j < size; ++j) pivot_row[j] /= pivot;
    for (size_t i = 0; i < size; ++i) {
      if (i == k) continue;
      double* const row = matrix + i * size;
      const double factor = row[k];
      row[k] = 0;
      for (size_t j = 0; j < size; ++j) row[j] -= factor * pivot_row[j];
    }
  }
}

void expand_features(const forest::BinMatrix& bins, const uint8_t* slots, const double* values,
                     size_t width, double* features) {
  std::fill_n(features, bins.n_rows * width, 0);
  constexpr size_t kTileRows = 64;
  for (size_t first = 0; first < bins.n_rows; first += kTileRows) {
    const size_t end = std::min(bins.n_rows, first + kTileRows);
    for (size_t column = 0; column < bins.n_columns; ++column) {
      const uint8_t* column_bins = bins.column(column);
      for (size_t row = first; row < end; ++row) {
        const size_t entry = column * forest::kBins + column_bins[row * bins.row_stride];
        features[row * width + slots[entry]] += values[entry];
      }
    }
  }
}

}  // namespace noisecore::dense
