// A non-owning view of an encoded table. Column indices list the numeric columns first.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace noisecore::neighbors {

struct RowBlocks {
  int32_t n_rows = 0;
  int n_numeric = 0;
  int n_categorical = 0;
  int code_bytes = 1;                      // 1 or 4
  const double* numeric = nullptr;         // row-major; NaN is missing
  const char* codes = nullptr;             // row-major; -1 is missing
  const float* float32_numeric = nullptr;  // if not null, replaces `numeric`
  bool is_normalized = false;  // whether each row is divided by its Euclidean norm when it is read
};

class Rows : public RowBlocks {
 public:
  explicit Rows(const RowBlocks& blocks);

  int n_columns() const { return n_numeric + n_categorical; }
  // Whether `numeric` holds the values themselves, so that reading a row needs no conversion.
  bool is_direct() const { return !float32_numeric && !is_normalized; }
  // The numeric values of `row`. Unless is_direct(), they are written to `buffer`.
  const double* read_numeric(int32_t row, std::vector<double>& buffer) const {
    return is_direct() ? numeric + size_t(row) * n_numeric : convert_numeric(row, buffer);
  }
  const char* numeric_bytes_of(int32_t row) const {
    const void* block = float32_numeric ? static_cast<const void*>(float32_numeric) : numeric;
    return static_cast<const char*>(block) + row * numeric_row_bytes();
  }
  size_t numeric_row_bytes() const { return size_t(n_numeric) * (float32_numeric ? 4 : 8); }
  // Prefetches up to `max_bytes` of a row; after those the hardware prefetcher suffices.
  void prefetch_numeric(int32_t row, size_t max_bytes) const {
    for (size_t offset = 0; offset < std::min(numeric_row_bytes() + 32, max_bytes); offset += 64)
      __builtin_prefetch(numeric_bytes_of(row) + std::min(offset, numeric_row_bytes()));
  }
  const char* codes_of(int32_t row) const { return codes + row * code_row_bytes(); }
  size_t code_row_bytes() const { return size_t(n_categorical) * code_bytes; }

  int32_t code(int32_t row, int position) const {
    const char* start = codes_of(row);
    return code_bytes == 1 ? reinterpret_cast<const int8_t*>(start)[position]
                           : reinterpret_cast<const int32_t*>(start)[position];
  }

  // A numeric value or a category code; NaN if missing.
  double value_at(int32_t row, int column) const {
    if (column < n_numeric) {
      const size_t position = size_t(row) * n_numeric + column;
      const double value = float32_numeric ? float32_numeric[position] : numeric[position];
      return inverse_norms_.empty() ? value : value * inverse_norms_[row];
    }
    const int32_t value = code(row, column - n_numeric);
    return value < 0 ? NAN : double(value);
  }

  bool any_missing() const { return !missing_.empty(); }

  std::span<const int32_t> missing_columns(int32_t row) const {
    if (missing_.empty()) return {};
    return {missing_.data() + missing_begin_[row], missing_.data() + missing_begin_[row + 1]};
  }

 private:
  const double* convert_numeric(int32_t row, std::vector<double>& buffer) const;
  void compute_inverse_norms();

  std::vector<double> inverse_norms_;
  std::vector<int32_t> missing_;
  std::vector<size_t> missing_begin_;
};

}  // namespace noisecore::neighbors
