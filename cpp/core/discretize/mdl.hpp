// Fayyad and Irani's supervised discretisation: split recursively at the cut point of minimum class
// entropy, while the information gain exceeds the split's description length.
#pragma once

#include <vector>

#include "core/information/terms.hpp"

namespace noisecore::discretize {

// The concatenated bins of several columns.
struct ClassBins {
  // Upper edges. A column's last bin has an infinite one.
  std::vector<double> edges;
  // Bins x classes, without the missing values.
  std::vector<int64_t> counts;
};

// Appends one column's bins. `values` holds one class after another, each sorted with its NaNs
// last; `class_starts` has one more entry than there are classes.
void add_mdl_bins(const double* values, std::span<const int64_t> class_starts,
                  information::EntropyTerms terms, ClassBins& bins);

}  // namespace noisecore::discretize
