#include "core/dense/sparse_features.hpp"

#include <algorithm>
#include <utility>

namespace noisecore::dense {

SparseFeatures::SparseFeatures(const forest::BinMatrix& bins, const uint8_t* slots,
                               const double* values, size_t width)
    : width_(width),
      row_length_(bins.n_columns + 1),
      slots_(bins.n_rows * row_length_, 0),
      values_(slots_.size(), 1) {
  for (size_t row = 0; row < bins.n_rows; ++row) {
    for (size_t column = 0; column < bins.n_columns; ++column) {
      const size_t entry = column * forest::kBins + bins.column(column)[row * bins.row_stride];
      slots_[row * row_length_ + column + 1] = slots[entry];
      values_[row * row_length_ + column + 1] = values[entry];
    }
  }
}

void SparseFeatures::add_product(const double* right, size_t n_columns, double* out) const {
  for (size_t first = 0; first < slots_.size(); first += row_length_, out += n_columns) {
    for (size_t i = first; i < first + row_length_; ++i) {
      const double value = values_[i], *const source = right + slots_[i] * n_columns;
      for (size_t j = 0; j < n_columns; ++j) out[j] += value * source[j];
    }
  }
}

void SparseFeatures::compute_quadratic_forms(const double* matrix, double* out) const {
  for (size_t first = 0; first < slots_.size(); first += row_length_) {
    double total = 0;
    for (size_t i = first; i < first + row_length_; ++i) {
      const double* const source = matrix + slots_[i] * width_;
      double sum = 0.5 * values_[i] * source[slots_[i]];
      for (size_t j = first; j < i; ++j) sum += values_[j] * source[slots_[j]];
      total += values_[i] * sum;
    }
    *out++ = 2 * total;
  }
}

void SparseFeatures::compute_squared_norms(double* out) const {
  // Hashed columns may have the same slot.
  std::vector<double> row(width_);
  for (size_t first = 0; first < slots_.size(); first += row_length_) {
    double total = 0;
    for (size_t i = first; i < first + row_length_; ++i) row[slots_[i]] += values_[i];
    for (size_t i = first; i < first + row_length_; ++i) {
      const double value = std::exchange(row[slots_[i]], 0);
      total += value * value;
    }
    *out++ = total;
  }
}

void SparseFeatures::compute_moments(const double* weights, const double* targets, size_t n_targets,
                                     double* out) const {
  const size_t stride = width_ + n_targets;
  std::fill_n(out, width_ * stride, 0);
  // Each pair of entries is added once, and each square by half; adding the transpose completes it.
  for (size_t first = 0; first < slots_.size(); first += row_length_, targets += n_targets) {
    const double weight = *weights++;
    for (size_t i = first; i < first + row_length_; ++i) {
      double* const sums = out + slots_[i] * stride;
      const double value = values_[i], weighted = weight * value;
      for (size_t j = first; j < i; ++j) sums[slots_[j]] += weighted * values_[j];
      sums[slots_[i]] += 0.5 * weighted * value;
      for (size_t k = 0; k < n_targets; ++k) sums[width_ + k] += value * targets[k];
    }
  }
  for (size_t i = 0; i < width_; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      const double sum = out[i * stride + j] + out[j * stride + i];
      out[i * stride + j] = out[j * stride + i] = sum;
    }
  }
}

}  // namespace noisecore::dense
