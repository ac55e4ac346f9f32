// Cohen's RIPPER, with the rules of Weka's JRip.
#pragma once

#include "core/learners/training_set.hpp"

namespace noisecore::learners {

enum Relation : int32_t { kEqual, kAtMost, kAtLeast };

struct RipperOptions {
  int32_t n_folds;  // One fold is the pruning set; the others are the growing set.
  double min_covered;
  int32_t n_optimizations;
  uint64_t seed;
};

// Rule i has the conditions from starts[i] up to starts[i + 1]. The last rule has none.
struct RuleList {
  std::vector<int32_t> starts, columns, relations;
  std::vector<double> values;
  std::vector<double> counts;  // Rules x classes.
};

struct RuleListView {
  std::span<const int32_t> starts, columns, relations;
  std::span<const double> values;
};

// A row represents duplicate_counts[row] duplicates, which divide its weight equally and may be
// split between the growing and pruning sets.
RuleList fit_ripper(const TrainingSet& data, Weights weights,
                    std::span<const int32_t> duplicate_counts, const RipperOptions& options);

// Writes the index of the first rule that matches each row. A missing value satisfies no condition.
void match_rules(const RuleListView& rules, RowMajorMatrix rows, std::span<int32_t> matches);

}  // namespace noisecore::learners
