#include "core/learners/ripper_rule.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/interrupt.hpp"

namespace noisecore::learners {
namespace {

CoverageCounts sum_example_weights(const Examples& examples) {
  CoverageCounts total_counts;
  for (const Example& example : examples) total_counts.add(example.positive, example.weight);
  return total_counts;
}

CoverageCounts keep_covered(const TrainingSet& data, Condition condition, Examples& examples) {
  keep_if(examples,
          [range = RankRange(data, condition)](Example e) { return range.contains(e.row); });
  return sum_example_weights(examples);
}

}  // namespace

// The condition of the highest information gain so far.
struct RuleGrower::BestCondition {
  explicit BestCondition(CoverageCounts before)
      : rate((before.positive + 1) / (before.total() + 1)) {}

  // An upper bound without logarithm or division: the gain is p log(r), and log(r) <= (r - 1) /
  // sqrt(r) for r >= 1.
  bool can_be_exceeded_by(CoverageCounts other) const {
    const double observed = other.positive + 1, expected = (other.total() + 1) * rate;
    const double excess = other.positive * (observed - expected);
    return excess * std::abs(excess) >= gain * gain * observed * expected;
  }

  void try_update(Condition other, CoverageCounts other_covered) {
    if (!can_be_exceeded_by(other_covered)) return;
    const double lift = (other_covered.positive + 1) / ((other_covered.total() + 1) * rate);
    const double other_gain = other_covered.positive * std::log(lift);
    const auto get_sort_key = [](Condition c) { return std::tuple(c.column, c.rank, c.relation); };
    if (other_gain > gain ||
        (other_gain == gain && get_sort_key(other) < get_sort_key(condition))) {
      gain = other_gain;
      condition = other;
      covered = other_covered;
    }
  }

  double rate;
  double gain = 1e-6;  // Above the rounding error of a condition that covers all examples.
  Condition condition{-1, kEqual, 0};
  CoverageCounts covered;
};

RuleGrower::RuleGrower(const TrainingSet& data, double min_covered)
    : data_(data),
      min_covered_(min_covered),
      bins_(1),
      slots_(data.n_rows() * data.columns.size()),
      signed_weights_(data.n_rows()) {
  // A numeric bin holds one value or at most this many rows, which balances scanning the bins
  // against refining some of them.
  const auto max_bin_rows = static_cast<int32_t>(std::sqrt(data.n_rows()) / 2);
  for (size_t index = 0; index < data.columns.size(); ++index) {
    const SortedColumn& column = data.columns[index];
    first_bins_.push_back(static_cast<int32_t>(bins_.size()));
    for (int32_t begin = 0, end = 0; begin < std::ssize(column.order); begin = end) {
      const int32_t rank = column.ranks[column.order[begin]];
      while (end < std::ssize(column.order) && column.ranks[column.order[end]] == rank) ++end;
      if (begin == 0 || column.is_categorical() || end - bins_.back().begin > max_bin_rows) {
        bins_.push_back({rank, rank, begin, end});
      }
      bins_.back().high_rank = rank;
      bins_.back().end = end;
      for (int32_t i = begin; i < end; ++i) {
        slots_[column.order[i] * data.columns.size() + index] = 2 * (bins_.size() - 1);
      }
    }
  }
  first_bins_.push_back(static_cast<int32_t>(bins_.size()));
  histogram_.resize(2 * bins_.size());
}

Conditions RuleGrower::grow_rule(Conditions rule, Examples examples) {
  CoverageCounts covered = sum_example_weights(examples);
  for (Condition condition : rule) covered = keep_covered(data_, condition, examples);
  while (covered.negative > 0 && covered.positive > 0) {
    poll_interrupt();
    BestCondition best(covered);
    search_conditions(examples, best);
    if (best.condition.column < 0 || best.covered.positive < min_covered_ - 1e-6) break;
    const size_t n_before = examples.size();
    covered = keep_covered(data_, best.condition, examples);
    if (examples.size() == n_before) break;
    rule.push_back(best.condition);
  }
  return rule;
}

void RuleGrower::search_conditions(const Examples& examples, BestCondition& best) {
  const size_t n_columns = data_.columns.size();
  std::ranges::fill(histogram_, 0);
  for (const Example example : examples) {
    const uint32_t* slots = &slots_[example.row * n_columns];
    double* label_histogram = histogram_.data() + example.positive;
#pragma GCC unroll 4
    for (size_t column = 0; column < n_columns; ++column)
      label_histogram[slots[column]] += example.weight;
    signed_weights_[example.row] = (2 * example.positive - 1) * example.weight;
  }

  deferred_bins_.clear();
  for (int32_t column = 0; column < static_cast<int32_t>(n_columns); ++column) {
    occupied_.resize(first_bins_[column + 1] - first_bins_[column]);
    size_t n_occupied = 0;
    for (int32_t bin = first_bins_[column]; bin < first_bins_[column + 1]; ++bin) {
      occupied_[n_occupied] = bin;
      n_occupied += get_bin_counts(bin).total() > 0;
    }
    occupied_.resize(n_occupied);
    if (data_.columns[column].is_categorical()) {
      for (int32_t bin : occupied_)
        best.try_update({column, kEqual, bins_[bin].low_rank}, get_bin_counts(bin));
      continue;
    }
    scan_bins(column, kAtMost, best);
    std::ranges::reverse(occupied_);
    scan_bins(column, kAtLeast, best);
  }
  for (const DeferredBin& deferred : deferred_bins_) refine_bin(deferred, best);
  for (const Example& example : examples) signed_weights_[example.row] = 0;
}

void RuleGrower::scan_bins(int32_t column, Relation relation, BestCondition& best) {
  CoverageCounts before;
  for (int32_t bin : occupied_) {
    const CoverageCounts after = before + get_bin_counts(bin);
    // At best, all the bin's positive examples come before its negative ones.
    if (best.can_be_exceeded_by({before.negative, after.positive})) {
      const auto [low, high, begin, end] = bins_[bin];
      // The bin's boundary may not be the value of any example; refine_bin finds the nearest one
      // that is.
      if (low != high) deferred_bins_.push_back({column, bin, relation, before});
      best.try_update({column, relation, relation == kAtMost ? high : low}, after);
    }
    before = after;
  }
}

void RuleGrower::refine_bin(const DeferredBin& deferred, BestCondition& best) const {
  CoverageCounts covered = deferred.before;
  if (!best.can_be_exceeded_by(
          {covered.negative, covered.positive + get_bin_counts(deferred.bin).positive}))
    return;
  const SortedColumn& column = data_.columns[deferred.column];
  const RankBin& bin = bins_[deferred.bin];
  const bool is_ascending = deferred.relation == kAtMost;
  int32_t rank = kMissing;
  for (int32_t step = 0; step < bin.end - bin.begin; ++step) {
    const int32_t row = column.order[is_ascending ? bin.begin + step : bin.end - 1 - step];
    const double weight = signed_weights_[row];
    if (weight == 0) continue;
    if (rank != kMissing && rank != column.ranks[row]) {
      best.try_update({deferred.column, deferred.relation, rank}, covered);
    }
    rank = column.ranks[row];
    covered.add(weight > 0, std::abs(weight));
  }
  if (best.condition ==
      Condition{deferred.column, deferred.relation, is_ascending ? bin.high_rank : bin.low_rank}) {
    best.condition.rank = rank;
  }
}

Conditions prune_rule(const TrainingSet& data, Conditions rule, Examples examples,
                      PruneBy measure) {
  const CoverageCounts total_counts = sum_example_weights(examples);
  if (examples.empty()) return rule;
  double best_score = (total_counts.positive + 1) / (total_counts.total() + 2);
  size_t best_length = 0;
  for (size_t length = 1; length <= rule.size(); ++length) {
    const CoverageCounts covered = keep_covered(data, rule[length - 1], examples);
    const double score =
        measure == PruneBy::precision
            ? (covered.positive + 1) / (covered.total() + 2)
            : (covered.positive + total_counts.negative - covered.negative) / total_counts.total();
    if (score > best_score) {
      best_score = score;
      best_length = length;
    }
  }
  rule.resize(best_length);
  return rule;
}

}  // namespace noisecore::learners
