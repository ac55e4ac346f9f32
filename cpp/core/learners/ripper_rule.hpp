// Growing and pruning one rule.
#pragma once

#include <bit>

#include "core/learners/ripper.hpp"

namespace noisecore::learners {

// Every relation is a range of ranks, which a missing value falls outside.
struct Condition {
  int32_t column;
  Relation relation;
  int32_t rank;

  bool operator==(const Condition&) const = default;
};
using Conditions = std::vector<Condition>;

class RankRange {
 public:
  RankRange(const TrainingSet& data, Condition condition)
      : ranks_(data.columns[condition.column].ranks.data()),
        low_(condition.relation == kAtMost ? 0 : condition.rank),
        width_((condition.relation == kAtLeast ? INT32_MAX : condition.rank) - low_) {}

  bool contains(int32_t row) const { return static_cast<uint32_t>(ranks_[row]) - low_ <= width_; }

 private:
  const int32_t* ranks_;
  uint32_t low_, width_;
};

// A stable, branch-free filter.
template <class T, class Predicate>
void keep_if(std::vector<T>& items, Predicate predicate) {
  size_t n_kept = 0;
  for (const T item : items) {
    items[n_kept] = item;
    n_kept += predicate(item);
  }
  items.resize(n_kept);
}

struct Example {
  int32_t row;
  int32_t positive;
  double weight;
};
using Examples = std::vector<Example>;

struct CoverageCounts {
  double negative = 0, positive = 0;

  double total() const { return negative + positive; }
  // Masks the weight, because a branch on the label cannot be predicted.
  void add(bool is_positive, double weight) {
    const double masked =
        std::bit_cast<double>(std::bit_cast<uint64_t>(weight) & -uint64_t{is_positive});
    negative += weight - masked;
    positive += masked;
  }
  CoverageCounts operator+(CoverageCounts other) const {
    return {negative + other.negative, positive + other.positive};
  }
  CoverageCounts operator-(CoverageCounts other) const {
    return {negative - other.negative, positive - other.positive};
  }
};

// An exact search on histograms: a bin of several values is refined (scanned row by row) only if a
// threshold inside it could exceed the best gain so far.
class RuleGrower {
 public:
  RuleGrower(const TrainingSet& data, double min_covered);

  // Adds conditions to `rule` while one has a positive gain.
  Conditions grow_rule(Conditions rule, Examples examples);

 private:
  struct RankBin {
    int32_t low_rank, high_rank;
    int32_t begin, end;  // In the column's order.
  };
  struct BestCondition;
  struct DeferredBin {
    int32_t column, bin;
    Relation relation;
    CoverageCounts before;
  };

  void search_conditions(const Examples& examples, BestCondition& best);
  void scan_bins(int32_t column, Relation relation, BestCondition& best);
  void refine_bin(const DeferredBin& deferred, BestCondition& best) const;
  CoverageCounts get_bin_counts(int32_t bin) const {
    return {histogram_[2 * bin], histogram_[2 * bin + 1]};
  }

  const TrainingSet& data_;
  double min_covered_;
  // Bin 0 holds the missing values. A column's bins are first_bins_[c] up to first_bins_[c + 1].
  std::vector<RankBin> bins_;
  std::vector<int32_t> first_bins_;
  std::vector<uint32_t> slots_;  // Rows x columns: twice the bin.
  std::vector<double> histogram_;
  std::vector<double> signed_weights_;  // Of the covered examples, negated for negative ones.
  std::vector<int32_t> occupied_;
  std::vector<DeferredBin> deferred_bins_;
};

enum class PruneBy { precision, accuracy };

// Keeps the best prefix, which may be empty. Ties go to the shorter prefix.
Conditions prune_rule(const TrainingSet& data, Conditions rule, Examples examples, PruneBy measure);

}  // namespace noisecore::learners
