// The integer copy of the points: quantized numeric values, or bit planes.
#pragma once

#include <cfloat>
#include <vector>

#include "core/neighbors/packed_kernels.hpp"
#include "core/neighbors/points.hpp"
#include "core/neighbors/screen.hpp"
#include "core/simd/aligned.hpp"

namespace noisecore::neighbors {

// Converts a non-negative value, with overflow to infinity.
inline float to_float(double value) { return value <= FLT_MAX ? float(value) : INFINITY; }

class Packs {
 public:
  static bool can_pack(const Space& space, Packing packing);
  static int count_planes(const Space& space);

  Packs(const Space& space, const Points& points, Packing packing);

  PackedView view(int label) const;
  int words() const { return words_; }
  bool is_exact() const { return packing_ == Packing::bits; }
  // Quantization levels per unit of distance.
  double levels() const { return levels_; }
  float max_error() const { return max_error_; }

  QuantizedRow pack_row(const Space& space, const Rows& source, int32_t row, uint64_t* words) const;
  // The same for point `position` of a class, from its stored words. `words` may be null.
  QuantizedRow copy_point(int label, int32_t position, uint64_t* words) const;

  // Whether the packs can screen a query. One that is far outside the points, or has fractional
  // values on unary levels, would make every point a candidate.
  bool can_screen(QuantizedRow query) const {
    return query.error < (packing_ == Packing::unary ? 2 : INFINITY);
  }

  // An empty list, with the error bounds for a query that has this quantization error.
  CandidateList make_list(float query_error, double tie_tolerance) const;

 private:
  void fit_center_and_weights(const Space& space, const Points& points);
  size_t get_first_word(size_t slot) const {
    return (slot - slot % kPackPoints) * words_ + pack_position(slot % kPackPoints);
  }

  Packing packing_;
  bool squared_;
  int planes_ = 1;
  int words_;
  double levels_ = 1;
  float max_error_ = 0;
  std::vector<double> center_, weights_;  // per column, for Packing::products
  AlignedVector<uint64_t> packs_;
  std::vector<int32_t> level_sums_;
  std::vector<float> errors_;
  std::vector<size_t> first_slot_;  // per class
};

}  // namespace noisecore::neighbors
