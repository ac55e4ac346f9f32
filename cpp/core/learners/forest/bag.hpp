// Draws the bootstrap sample (bag) of one tree.
#pragma once

#include <span>

#include "core/learners/forest/model.hpp"
#include "core/random.hpp"

namespace noisecore::forest {

// A row count in the high 32 bits and a fixed-point weight in the low 32 bits. One addition updates
// both, and sums are exact in any order.
using CountWeight = uint64_t;

constexpr uint32_t get_count(CountWeight count_weight) {
  return static_cast<uint32_t>(count_weight >> 32);
}
constexpr double get_weight(CountWeight count_weight) {
  return static_cast<uint32_t>(count_weight);
}

struct BagSample {
  CountWeight count_weight;
  // In regression, `label` is the target in fixed point, relative to the range of the current node.
  uint32_t row, label;
};

// A bag weighs about 2^31 at most, so sums of weight times target fit in 63 bits.
constexpr double kMaxFixedTarget = 0x1p31;

constexpr uint64_t multiply_target(const BagSample& sample) {
  return uint64_t{uint32_t(sample.count_weight)} * sample.label;
}

// A unit is a single row or a group of rows. `sampling_units` lists the units to draw from, and may
// repeat a unit.
struct BootstrapSampler {
  std::span<const int32_t> labels, unit_of_row, sampling_units;
  std::span<const double> weights;
  // The number of draws with replacement. Zero takes every entry of `sampling_units` once.
  size_t n_draws;
};

class Bag {
 public:
  explicit Bag(const BootstrapSampler& sampler);

  // Also sets the bits of the out-of-bag rows.
  std::span<BagSample> draw_samples(Random& random, uint64_t* out_of_bag);

 private:
  const BootstrapSampler& sampler_;
  std::vector<uint32_t> draw_counts_;
  std::vector<BagSample> samples_;
};

// Equal for rows with the same bins in `columns`, and almost surely different otherwise.
void hash_rows(const BinMatrix& bins, std::span<const int32_t> columns, uint64_t* hashes);

}  // namespace noisecore::forest
