// Products with a one-hot design, at a cost that depends on the table's columns, not its features.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/learners/forest/model.hpp"

namespace noisecore::dense {

// The matrix of expand_features, with an intercept as feature 0. A row has one entry per column.
class SparseFeatures {
 public:
  SparseFeatures(const forest::BinMatrix& bins, const uint8_t* slots, const double* values,
                 size_t width);

  size_t n_rows() const { return slots_.size() / row_length_; }
  size_t width() const { return width_; }

  // Adds features x `right` to `out`. Both are row-major, with `n_columns` columns.
  void add_product(const double* right, size_t n_columns, double* out) const;
  // Writes row x `matrix` x row for each row. `matrix` is symmetric, width x width.
  void compute_quadratic_forms(const double* matrix, double* out) const;
  void compute_squared_norms(double* out) const;
  // Writes the transposed features x [weights * features, targets], width x (width + n_targets).
  void compute_moments(const double* weights, const double* targets, size_t n_targets,
                       double* out) const;

 private:
  size_t width_, row_length_;
  std::vector<uint8_t> slots_;
  std::vector<double> values_;
};

}  // namespace noisecore::dense
