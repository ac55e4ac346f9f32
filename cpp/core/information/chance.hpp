// The mutual information that two independent variables show by chance.
#pragma once

#include "core/information/terms.hpp"

namespace noisecore::information {

// For each of `level_counts`, writes the expected contribution in bits of a level with that many
// rows to the mutual information with a randomly permuted variable, whose levels have
// `other_counts` rows. `terms` covers the number of rows.
void compute_chance_information(std::span<const int32_t> level_counts,
                                std::span<const int32_t> other_counts, EntropyTerms terms,
                                double* bits);

}  // namespace noisecore::information
