// The empirical distribution of one column in one class, used as the model of its missing values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace noisecore::neighbors {

class Distribution {
 public:
  Distribution() = default;
  Distribution(std::vector<double> values, bool categorical);

  bool empty() const { return values_.empty(); }

  // The expected difference between a random sample and `value`, or a sample from `other`.
  double compute_difference(double value) const;
  double compute_difference(const Distribution& other) const;

  // compute_difference(v) >= min(max(|v - center|, clamp_min), clamp_max) for every v.
  double center = 0;  // the mean, or the modal category
  double clamp_min = 0;
  double clamp_max = 0;

 private:
  // `position` is the number of distinct values below `value`.
  double compute_difference_at(size_t position, double value) const;
  // Does not decrease with `value`. Buckets have equal widths.
  size_t get_bucket(double value) const;

  bool categorical_ = false;
  std::vector<double> values_;               // distinct, ascending
  std::vector<double> cumulative_fraction_;  // one longer than values_
  std::vector<double> cumulative_moment_;
  double buckets_per_unit_ = 0;
  std::vector<uint32_t> bucket_begin_;  // positions in values_, and its size
};

}  // namespace noisecore::neighbors
