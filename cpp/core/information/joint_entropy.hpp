// The joint entropy of many discrete columns with one variable. Mutual information, conditional or
// not, is a sum of these.
#pragma once

#include "core/information/planes.hpp"
#include "core/information/terms.hpp"

namespace noisecore::information {

// Up to this level count, a column's bit planes are no larger than its bytes.
constexpr size_t kMaxPlaneLevels = 9;

constexpr size_t count_plane_words(size_t n_rows) {
  return (n_rows + 64 * kPlaneWordStep - 1) / (64 * kPlaneWordStep) * kPlaneWordStep;
}

struct LevelColumns {
  // Columns x rows. Every level is below its column's entry in `n_levels`.
  const uint8_t* levels;
  const int32_t* n_levels;
  size_t n_rows;
  // Columns x `n_planes` x words. They describe the columns with up to n_planes + 1 levels, whose
  // last level needs no plane.
  const uint64_t* planes;
  size_t n_planes;
};

// Writes H(column, other) in bits for every entry of `column_indices`. Throws if `other` has a
// negative level.
void compute_joint_entropies(const LevelColumns& columns, std::span<const int32_t> column_indices,
                             std::span<const int32_t> other, EntropyTerms terms, double* entropies);

// One more than the highest level.
int32_t count_levels(std::span<const uint8_t> levels);

// Writes the first `n_planes` planes of one column.
void fill_planes(std::span<const uint8_t> levels, size_t n_planes, uint64_t* planes);

}  // namespace noisecore::information
