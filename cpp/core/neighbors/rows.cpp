#include "core/neighbors/rows.hpp"

#include <cfloat>

#include "core/neighbors/exact.hpp"

namespace noisecore::neighbors {

Rows::Rows(const RowBlocks& blocks) : RowBlocks(blocks) {
  const ExactKernels& kernels = exact_kernels();
  if (is_normalized) compute_inverse_norms();
  const size_t n_values = size_t(n_rows) * n_numeric;
  if (!(float32_numeric ? kernels.any_float32_nan(float32_numeric, n_values)
                        : kernels.any_nan(numeric, n_values)) &&
      !kernels.any_negative_code(codes, code_bytes, size_t(n_rows) * n_categorical)) {
    return;
  }
  missing_begin_.reserve(size_t(n_rows) + 1);
  for (int32_t row = 0; row < n_rows; ++row) {
    missing_begin_.push_back(missing_.size());
    for (int column = 0; column < n_columns(); ++column) {
      if (std::isnan(value_at(row, column))) missing_.push_back(column);
    }
  }
  missing_begin_.push_back(missing_.size());
}

const double* Rows::convert_numeric(int32_t row, std::vector<double>& buffer) const {
  buffer.resize(n_numeric);
  const double factor = inverse_norms_.empty() ? 1 : inverse_norms_[row];
  const size_t start = size_t(row) * n_numeric;
  if (float32_numeric) {
    exact_kernels().scale_float32_values(float32_numeric + start, factor, n_numeric, buffer.data());
  } else {
    exact_kernels().scale_values(numeric + start, factor, n_numeric, buffer.data());
  }
  return buffer.data();
}

void Rows::compute_inverse_norms() {
  std::vector<double> inverse_norms(n_rows), buffer, zeros(n_numeric), weights;
  for (int32_t row = 0; row < n_rows; ++row) {
    const double* values = convert_numeric(row, buffer);
    // The first factor for which the squares neither overflow nor underflow.
    for (double factor : {1.0, 0x1p-600, 0x1p600}) {
      weights.assign(n_numeric, factor);
      const double sum =
          exact_kernels().sum_differences(values, zeros.data(), weights.data(), n_numeric, true);
      if (!(sum > 1e-280 && sum < INFINITY)) continue;
      inverse_norms[row] = std::min(factor / std::sqrt(sum), DBL_MAX);
      break;
    }
  }
  inverse_norms_ = std::move(inverse_norms);
}

}  // namespace noisecore::neighbors
