// The small dense matrices of a linear model.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/learners/forest/model.hpp"

namespace noisecore::dense {

// Inverts a symmetric positive definite matrix in place. Throws std::invalid_argument if it is not.
void invert_in_place(double* matrix, size_t size);

// Bin b of column c adds values[c][b] to feature slots[c][b]. Both tables have kBins entries per
// column.
void expand_features(const forest::BinMatrix& bins, const uint8_t* slots, const double* values,
                     size_t width, double* features);

}  // namespace noisecore::dense
