#include "core/neighbors/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace noisecore::neighbors {

Distribution::Distribution(std::vector<double> values, bool categorical)
    : categorical_(categorical) {
  if (values.empty()) return;
  std::ranges::sort(values);
  const double count = double(values.size());
  double sum = 0;
  for (size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    while (end < values.size() && values[end] == values[begin]) ++end;
    values_.push_back(values[begin]);
    cumulative_fraction_.push_back(double(begin) / count);
    cumulative_moment_.push_back(sum / count);
    sum += values[begin] * double(end - begin);
  }
  cumulative_fraction_.push_back(1);
  cumulative_moment_.push_back(sum / count);

  buckets_per_unit_ = double(values_.size()) / std::max(values_.back() - values_.front(), 1e-100);
  bucket_begin_.resize(values_.size() + 1);
  for (double value : values_) ++bucket_begin_[get_bucket(value) + 1];
  std::partial_sum(bucket_begin_.begin(), bucket_begin_.end(), bucket_begin_.begin());

  if (!categorical) {
    center = sum / count;
    clamp_min = compute_difference(values[values.size() / 2]);
    clamp_max = INFINITY;
    return;
  }
  clamp_min = clamp_max = 1;
  for (size_t i = 0; i < values_.size(); ++i) {
    const double difference = compute_difference_at(i, values_[i]);
    if (difference < clamp_min) center = values_[i];
    clamp_max = std::min(clamp_max, std::max(clamp_min, difference));
    clamp_min = std::min(clamp_min, difference);
  }
}

size_t Distribution::get_bucket(double value) const {
  const double bucket = (value - values_.front()) * buckets_per_unit_;
  return bucket > 0 ? size_t(std::min(bucket, double(values_.size() - 1))) : 0;
}

double Distribution::compute_difference_at(size_t position, double value) const {
  if (categorical_) {
    if (position == values_.size() || values_[position] != value) return 1;
    return 1 - (cumulative_fraction_[position + 1] - cumulative_fraction_[position]);
  }
  const double expected = value * (2 * cumulative_fraction_[position] - 1) +
                          cumulative_moment_.back() - 2 * cumulative_moment_[position];
  return std::max(expected, 0.0);
}

double Distribution::compute_difference(double value) const {
  if (empty()) return 0;
  // An empty bucket begins at a larger value.
  const size_t bucket = get_bucket(value);
  size_t position = bucket_begin_[bucket];
  if (position == values_.size()) return compute_difference_at(position, value);
  for (size_t remaining = bucket_begin_[bucket + 1] - position; remaining > 1;
       remaining -= remaining / 2) {
    position += values_[position + remaining / 2 - 1] < value ? remaining / 2 : 0;
  }
  return compute_difference_at(position + (values_[position] < value), value);
}

double Distribution::compute_difference(const Distribution& other) const {
  double total = 0;
  size_t position = 0;
  for (size_t i = 0; i < other.values_.size(); ++i) {
    const double value = other.values_[i];
    while (position < values_.size() && values_[position] < value) ++position;
    total += (other.cumulative_fraction_[i + 1] - other.cumulative_fraction_[i]) *
             compute_difference_at(position, value);
  }
  return total;
}

}  // namespace noisecore::neighbors
