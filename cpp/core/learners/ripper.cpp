#include "core/learners/ripper.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/learners/ripper_class.hpp"

namespace noisecore::learners {
namespace {

double count_possible_conditions(const TrainingSet& data, Weights weights) {
  double count = 0;
  for (const SortedColumn& column : data.columns) {
    count += column.n_categories;
    if (column.is_categorical()) continue;
    int32_t previous_rank = kMissing;
    for (int32_t row : column.order) {
      if (weights[row] == 0) continue;
      count += 2 * (column.ranks[row] != previous_rank);
      previous_rank = column.ranks[row];
    }
  }
  return count;
}

// Returns the classes with positive weight, by ascending weight and then by ascending row count.
std::vector<int32_t> order_classes(const TrainingSet& data, Weights weights,
                                   std::span<const int32_t> duplicate_counts,
                                   const std::vector<double>& class_weights) {
  const double max_weight = std::ranges::max(class_weights);
  std::vector<int64_t> n_rows(data.n_classes);
  for (size_t row = 0; row < data.n_rows(); ++row) {
    if (weights[row] > 0) n_rows[data.labels[row]] += duplicate_counts[row];
  }
  std::vector<int32_t> order(data.n_classes);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int32_t label) { return n_rows[label] == 0; });
  std::ranges::stable_sort(order, {}, [&](int32_t label) {
    return std::pair(std::round(class_weights[label] / max_weight * 1e9), n_rows[label]);
  });
  return order;
}

// Appends a rule to `list`, and removes the examples that it covers from `uncovered`.
void append_rule(const TrainingSet& data, const Conditions& rule, int32_t label,
                 Examples& uncovered, RuleList& list) {
  std::vector<RankRange> ranges;
  for (const Condition condition : rule) {
    list.columns.push_back(condition.column);
    list.relations.push_back(condition.relation);
    list.values.push_back(data.columns[condition.column].levels[condition.rank]);
    ranges.emplace_back(data, condition);
  }
  list.starts.push_back(static_cast<int32_t>(list.columns.size()));
  std::vector<double> counts(data.n_classes);
  const size_t n_covered = std::erase_if(uncovered, [&](const Example& example) {
    const bool covered = std::ranges::all_of(
        ranges, [&](const RankRange& range) { return range.contains(example.row); });
    if (covered) counts[data.labels[example.row]] += example.weight;
    return covered;
  });
  if (n_covered == 0) counts[label] = 1;
  list.counts.insert(list.counts.end(), counts.begin(), counts.end());
}

bool matches_rule(const RuleListView& rules, int32_t rule, const double* row) {
  for (int32_t i = rules.starts[rule]; i < rules.starts[rule + 1]; ++i) {
    const double value = row[rules.columns[i]];
    const bool within_upper_bound =
        int{rules.relations[i] == kAtLeast} | int{value <= rules.values[i]};
    const bool within_lower_bound =
        int{rules.relations[i] == kAtMost} | int{value >= rules.values[i]};
    if (!(within_upper_bound & within_lower_bound)) return false;
  }
  return true;
}

}  // namespace

RuleList fit_ripper(const TrainingSet& data, Weights weights,
                    std::span<const int32_t> duplicate_counts, const RipperOptions& options) {
  RipperContext context{data,
                        duplicate_counts,
                        options,
                        count_possible_conditions(data, weights),
                        RuleGrower(data, options.min_covered),
                        Random(options.seed)};
  Examples uncovered;
  for (int32_t row = 0; row < std::ssize(weights); ++row) {
    if (weights[row] > 0) uncovered.push_back({row, 0, weights[row]});
  }
  const std::vector<double> class_weights = data.sum_class_weights(weights);
  const std::vector<int32_t> order = order_classes(data, weights, duplicate_counts, class_weights);
  double remaining_weight = std::accumulate(class_weights.begin(), class_weights.end(), 0.0);

  RuleList list;
  list.starts.push_back(0);
  for (int32_t label : std::span(order).first(order.size() - 1)) {
    for (Example& example : uncovered) example.positive = data.labels[example.row] == label;
    for (const Conditions& rule :
         learn_class_rules(context, uncovered, class_weights[label] / remaining_weight)) {
      append_rule(data, rule, label, uncovered, list);
    }
    remaining_weight -= class_weights[label];
  }
  append_rule(data, {}, order.back(), uncovered, list);
  return list;
}

void match_rules(const RuleListView& rules, RowMajorMatrix rows, std::span<int32_t> matches) {
  const auto last = static_cast<int32_t>(rules.starts.size()) - 2;
  for (size_t row = 0; row < rows.n_rows; ++row) {
    int32_t rule = 0;
    while (rule < last && !matches_rule(rules, rule, rows.row(row))) ++rule;
    matches[row] = rule;
  }
}

}  // namespace noisecore::learners
