#include "core/learners/forest/splitter.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace noisecore::forest {
namespace {

// From this sample count, scanning all bins is cheaper than tracking the occupied ones.
constexpr size_t kMinSamplesForDenseScan = 96;
constexpr size_t kMaxBatchColumns = 4;
// Not a power of two, so that the same bin of two histograms does not compete for a cache set.
constexpr size_t kHistogramBins = kBins + 20;
// A value of kClasses. A node with one class is never split.
constexpr size_t kRegression = 1;

template <size_t kClasses>
constexpr size_t count_slots(size_t n_slots) {
  return kClasses ? 2 : n_slots;
}

template <size_t kClasses>
CountWeight sum_slots(const CountWeight* sums, size_t slots) {
  return kClasses == kRegression ? sums[0] : std::accumulate(sums, sums + slots, CountWeight{0});
}

// The weight of one class, or the weighted sum of the targets.
template <size_t kClasses>
double get_response(const CountWeight* sums, size_t slot) {
  return kClasses == kRegression ? double(int64_t(sums[1])) : get_weight(sums[slot]);
}

template <size_t kClasses>
void add_sample(CountWeight* sums, const BagSample& sample) {
  sums[0] += sample.count_weight;
  if constexpr (kClasses == kRegression) sums[1] += multiply_target(sample);
}

}  // namespace

ForestSplitter::ForestSplitter(const BinMatrix& bins, const SplitOptions& options, size_t n_classes)
    : bins_(bins),
      options_(options),
      slot_of_class_(n_classes),
      class_of_slot_(n_classes),
      slot_totals_(n_classes),
      histograms_(kMaxBatchColumns * kHistogramBins * n_classes),
      running_sums_((kBins + 1) * n_classes) {
  best_.left.resize(n_classes);
}

void ForestSplitter::start_tree(Random& random, CountWeight bag) {
  min_leaf_weight_ = options_.min_weight_fraction_leaf * get_weight(bag);
  random_ = &random;
  columns_.assign(options_.columns.begin(), options_.columns.end());
}

const ForestSplit* ForestSplitter::find_split(std::span<const BagSample> samples,
                                              const CountWeight* totals) {
  samples_ = samples;
  total_ = 0;
  uint32_t slot = 0;
  for (uint32_t label = 0; label < slot_of_class_.size(); ++label) {
    slot_of_class_[label] = slot;
    class_of_slot_[slot] = label;
    slot_totals_[slot] = totals[label];
    total_ += totals[label];
    slot += totals[label] != 0;
  }
  n_slots_ = slot;
  best_.gain = -1;
  best_is_pure_ = false;
  n_slots_ == 2 ? search_columns<2>() : search_columns<0>();
  return best_.gain < 0 ? nullptr : &best_;
}

const ForestSplit* ForestSplitter::find_regression_split(std::span<const BagSample> samples,
                                                         const CountWeight* totals) {
  samples_ = samples;
  total_ = totals[0];
  for (uint32_t slot : {0, 1}) {
    class_of_slot_[slot] = slot;
    slot_totals_[slot] = totals[slot];
  }
  best_.gain = -1;
  best_is_pure_ = false;
  search_columns<kRegression>();
  return best_.gain < 0 ? nullptr : &best_;
}

int32_t ForestSplitter::draw_column(size_t position) {
  const auto n_remaining = static_cast<uint32_t>(columns_.size() - position);
  std::swap(columns_[position], columns_[position + random_->next_below(n_remaining)]);
  return columns_[position];
}

template <size_t kClasses>
void ForestSplitter::search_columns() {
  const size_t target_count = std::min(options_.max_features, columns_.size());
  size_t n_evaluated = 0;
  while (samples_.size() >= kMinSamplesForDenseScan && n_evaluated < target_count &&
         !best_is_pure_) {
    const size_t batch_size = std::min(target_count - n_evaluated, kMaxBatchColumns);
    if (batch_size == 4) evaluate_column_batch<kClasses, 4>(n_evaluated);
    if (batch_size == 3) evaluate_column_batch<kClasses, 3>(n_evaluated);
    if (batch_size == 2) evaluate_column_batch<kClasses, 2>(n_evaluated);
    if (batch_size == 1) evaluate_column_batch<kClasses, 1>(n_evaluated);
    n_evaluated += batch_size;
  }
  // If the first max_features columns have no valid split, draws more columns.
  while (n_evaluated < columns_.size() && (n_evaluated < target_count || best_.gain < 0) &&
         !best_is_pure_) {
    evaluate_column<kClasses>(draw_column(n_evaluated++));
  }
}

// One pass fills several histograms, so that updates of a frequent bin do not serialise.
template <size_t kClasses, size_t kColumns>
void ForestSplitter::evaluate_column_batch(size_t first) {
  const size_t slots = count_slots<kClasses>(n_slots_), stride = bins_.row_stride;
  const uint8_t* column_bins[kColumns];
  for (size_t k = 0; k < kColumns; ++k) column_bins[k] = bins_.column(draw_column(first + k));
  const uint32_t* slot_of_class = slot_of_class_.data();
  CountWeight* histograms = histograms_.data();
  for (const BagSample sample : samples_) {
    CountWeight* lane = histograms + (kClasses == kRegression ? 0 : slot_of_class[sample.label]);
    for (size_t k = 0; k < kColumns; ++k) {
      add_sample<kClasses>(
          lane + (k * kHistogramBins + column_bins[k][sample.row * stride]) * slots, sample);
    }
  }
  for (size_t k = 0; k < kColumns; ++k) {
    const int32_t column = columns_[first + k];
    CountWeight* histogram = histograms + k * kHistogramBins * slots;
    uint8_t order[kBins];
    size_t n_occupied = 0;
    const auto add_if_occupied = [&](size_t bin) {
      const CountWeight* bin_sums = histogram + bin * slots;
      order[n_occupied] = static_cast<uint8_t>(bin);
      n_occupied += sum_slots<kClasses>(bin_sums, slots) != 0;
    };
    for (size_t bin = 0, end = options_.n_bins[column]; bin < end; ++bin) add_if_occupied(bin);
    add_if_occupied(kMissingBin);
    evaluate_histogram<kClasses>(column, histogram, {order, n_occupied});
  }
}

template <size_t kClasses>
void ForestSplitter::evaluate_column(int32_t column) {
  const size_t slots = count_slots<kClasses>(n_slots_), stride = bins_.row_stride;
  const uint8_t* column_bins = bins_.column(column);
  const uint32_t* slot_of_class = slot_of_class_.data();
  CountWeight* histogram = histograms_.data();
  BinSet occupied;
  for (const BagSample sample : samples_) {
    const uint8_t bin = column_bins[sample.row * stride];
    const size_t slot = kClasses == kRegression ? 0 : slot_of_class[sample.label];
    add_sample<kClasses>(histogram + bin * slots + slot, sample);
    occupied.insert(bin);
  }
  uint8_t order[kBins];
  size_t n_occupied = 0;
  for (size_t word = 0; word < occupied.words.size(); ++word) {
    for (uint64_t bits = occupied.words[word]; bits; bits &= bits - 1) {
      order[n_occupied++] = static_cast<uint8_t>(64 * word + std::countr_zero(bits));
    }
  }
  evaluate_histogram<kClasses>(column, histogram, {order, n_occupied});
}

// `order` lists the bins in use, ascending.
template <size_t kClasses>
void ForestSplitter::evaluate_histogram(int32_t column, CountWeight* histogram,
                                        std::span<uint8_t> order) {
  const size_t slots = count_slots<kClasses>(n_slots_);
  if (order.size() > 1) {
    const bool is_categorical = options_.is_categorical[column];
    if (is_categorical && order.size() > 2) sort_categories<kClasses>(histogram, order);
    evaluate_prefix_splits<kClasses>(column, histogram, order);
    if (!is_categorical && order.back() == kMissingBin && order.size() > 2) {
      std::rotate(order.begin(), order.end() - 1, order.end());
      evaluate_prefix_splits<kClasses>(column, histogram, order);
    }
  }
  for (uint8_t bin : order) std::fill_n(histogram + bin * slots, slots, 0);
}

// With two classes, the best subset is a prefix of the categories sorted by one class's fraction.
// With more classes, sorts by the class of a random sample. In regression, sorts by the mean
// target.
template <size_t kClasses>
void ForestSplitter::sort_categories(const CountWeight* histogram, std::span<uint8_t> order) {
  if (options_.random_thresholds) return random_->shuffle(order);
  size_t slot = 0;
  if constexpr (kClasses != kRegression) {
    for (uint32_t rank = random_->next_below(get_count(total_));
         rank >= get_count(slot_totals_[slot]);) {
      rank -= get_count(slot_totals_[slot++]);
    }
  }
  const size_t slots = count_slots<kClasses>(n_slots_);
  constexpr double kKeyScale = kClasses == kRegression ? 0x1p52 / kMaxFixedTarget : 0x1p52;
  uint64_t keys[kBins];
  for (size_t i = 0; i < order.size(); ++i) {
    const CountWeight* bin_sums = histogram + order[i] * slots;
    const double mean =
        get_response<kClasses>(bin_sums, slot) / get_weight(sum_slots<kClasses>(bin_sums, slots));
    keys[i] = uint64_t(int64_t(mean * kKeyScale)) << 8 | order[i];
  }
  std::sort(keys, keys + order.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = static_cast<uint8_t>(keys[i]);
}

// Tries the splits that send a prefix of `order` left.
template <size_t kClasses>
void ForestSplitter::evaluate_prefix_splits(int32_t column, const CountWeight* histogram,
                                            std::span<const uint8_t> order) {
  const size_t slots = count_slots<kClasses>(n_slots_);
  const CountWeight* totals = slot_totals_.data();
  const CountWeight total = total_;
  const double weight = get_weight(total);

  // Row k of `sums`, and left_sums[k], hold the sums of the first k bins.
  CountWeight* sums = running_sums_.data();
  CountWeight left_sums[kBins], binary_sums[2] = {};
  std::fill_n(sums, slots, 0);
  for (size_t k = 1; k < order.size(); ++k) {
    const CountWeight* bin_sums = histogram + order[k - 1] * slots;
    CountWeight left = 0;
    for (size_t slot = 0; slot < slots; ++slot) {
      const CountWeight sum = kClasses ? binary_sums[slot] += bin_sums[slot]
                                       : sums[(k - 1) * slots + slot] + bin_sums[slot];
      left += sums[k * slots + slot] = sum;
    }
    left_sums[k] = kClasses == kRegression ? binary_sums[0] : left;
  }

  size_t first = 1, end = order.size();
  const auto is_too_small = [&](CountWeight side) {
    return get_count(side) < options_.min_samples_leaf || get_weight(side) < min_leaf_weight_;
  };
  while (first < end && is_too_small(left_sums[first])) ++first;
  while (first < end && is_too_small(total - left_sums[end - 1])) --end;
  if (first == end) return;
  if (options_.random_thresholds) {
    first += random_->next_below(static_cast<uint32_t>(end - first));
    end = first + 1;
  }

  // The gain is the sum over classes of (left_c W - total_c L)^2 / (L R W). Two classes have equal
  // terms, and regression has one, of the target sums. The position is packed into the low bits of
  // the gain, so one maximum yields both.
  uint64_t max_key = 0;
  for (size_t k = first; k < end; ++k) {
    const double left = get_weight(left_sums[k]);
    double squares = 0;
    for (size_t slot = 0; slot < (kClasses ? 1 : slots); ++slot) {
      const double excess = get_response<kClasses>(sums + k * slots, slot) * weight -
                            get_response<kClasses>(totals, slot) * left;
      squares += excess * excess;
    }
    const auto bits = std::bit_cast<uint64_t>(squares / (left * (weight - left)));
    max_key = std::max<uint64_t>(max_key, bits >> 8 << 8 | k);
  }
  const size_t n_left = max_key & 255;
  const double gain = std::bit_cast<double>(max_key - n_left) * (kClasses == 2 ? 2 : 1) / weight;
  if (gain <= best_.gain) return;

  best_.column = column;
  best_.gain = gain;
  const CountWeight* left = sums + n_left * slots;
  if (slots < best_.left.size()) std::ranges::fill(best_.left, 0);
  for (size_t slot = 0; slot < slots; ++slot) best_.left[class_of_slot_[slot]] = left[slot];
  const auto isolates_class = [&](size_t slot) {
    return left[slot] == totals[slot] && !left[1 - slot];
  };
  best_is_pure_ = (kClasses == 2 && (isolates_class(0) || isolates_class(1))) ||
                  (kClasses == kRegression && get_count(total) == 2);
  set_split_test(order, n_left, 2 * get_weight(left_sums[n_left]) > weight);
}

// Categories and missing values that are absent from the node go to the child with more weight.
void ForestSplitter::set_split_test(std::span<const uint8_t> order, size_t n_left,
                                    bool left_is_larger) {
  if (options_.is_categorical[best_.column]) {
    best_.right_categories.words.fill(left_is_larger ? 0 : ~uint64_t{0});
    for (uint8_t bin : left_is_larger ? order.subspan(n_left) : order.first(n_left)) {
      best_.right_categories.flip(bin);
    }
    return;
  }
  const int low = order[n_left - 1], high = order[n_left];
  const bool missing_goes_left =
      order.front() == kMissingBin || (order.back() != kMissingBin && left_is_larger);
  const int last_left = low == kMissingBin    ? -1
                        : high == kMissingBin ? kMissingBin - 1
                                              : (low + high - left_is_larger) / 2;
  best_.threshold = {missing_goes_left, uint8_t(std::min(last_left, high - 1) + missing_goes_left)};
}

}  // namespace noisecore::forest
