#include "core/learners/ripper_class.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace noisecore::learners {
namespace {

// Rule addition stops when the description length exceeds its minimum so far by this many bits.
constexpr double kMaxSurplusBits = 64;

// One bit for each example.
using ExampleMask = std::vector<uint64_t>;

template <class Visit>
void for_each_bit(uint64_t word, size_t word_index, Visit visit) {
  for (; word; word &= word - 1) visit(64 * word_index + std::countr_zero(word));
}

// The bits needed to encode a subset of `n_selected` out of `total` items, each selected with
// probability `rate`.
double compute_subset_bits(double total, double n_selected, double rate) {
  rate = std::clamp(rate, 1e-12, 1 - 1e-12);
  return -n_selected * std::log2(rate) - (total - n_selected) * std::log2(1 - rate);
}

bool has_excessive_error(CoverageCounts covered) { return covered.negative >= covered.positive; }

class ClassRuleLearner {
 public:
  ClassRuleLearner(RipperContext& context, const Examples& examples, double class_fraction)
      : context_(context), examples_(examples), class_fraction_(class_fraction) {
    all_examples_.assign((examples.size() + 63) / 64, UINT64_MAX);
    if (examples.size() % 64) all_examples_.back() >>= 64 - examples.size() % 64;
    for (const Example& example : examples) total_counts_.add(example.positive, example.weight);
  }

  std::vector<Conditions> learn_rules() {
    for (int32_t pass = 0; pass <= context_.options.n_optimizations; ++pass) {
      uncovered_ = all_examples_;
      covered_ = {};
      for (size_t position = 0; position < rules_.size(); ++position) optimize_rule(position);
      add_rules();
      if (pass > 0) delete_rules();
    }
    std::vector<Conditions> rule_conditions;
    for (MatchedRule& rule : rules_) rule_conditions.push_back(std::move(rule.conditions));
    return rule_conditions;
  }

 private:
  struct MatchedRule {
    Conditions conditions;
    ExampleMask matches_mask;
  };

  void add_rules() {
    double theory_length = 0, min_length = compute_exception_bits(covered_);
    while (split_uncovered()) {
      MatchedRule rule = make_rule(grow_and_prune({}, PruneBy::precision));
      const CoverageCounts covered = remove_covered(rule, uncovered_);
      covered_ = covered_ + covered;
      theory_length += compute_theory_bits(rule);
      const double length = theory_length + compute_exception_bits(covered_);
      min_length = std::min(min_length, length);
      if (rule.conditions.empty() || has_excessive_error(covered)) return;
      if (length > min_length + kMaxSurplusBits) return;
      rules_.push_back(std::move(rule));
    }
  }

  // Keeps the rule, its revision or a replacement, whichever has the minimum description length.
  void optimize_rule(size_t position) {
    ExampleMask covered_later(uncovered_.size());
    for (size_t later_position = position + 1; later_position < rules_.size(); ++later_position) {
      for (size_t w = 0; w < covered_later.size(); ++w)
        covered_later[w] |= rules_[later_position].matches_mask[w];
    }
    MatchedRule& rule = rules_[position];
    if (split_uncovered(&covered_later)) {
      Conditions candidates[] = {grow_and_prune(rule.conditions, PruneBy::accuracy),
                                 grow_and_prune({}, PruneBy::accuracy)};
      double min_length = compute_description_length(rule, position);
      for (Conditions& conditions : candidates) {
        if (conditions.empty() || conditions == rule.conditions) continue;
        MatchedRule candidate = make_rule(std::move(conditions));
        if (const double length = compute_description_length(candidate, position);
            length < min_length) {
          min_length = length;
          rule = std::move(candidate);
        }
      }
    }
    covered_ = covered_ + remove_covered(rule, uncovered_);
  }

  // The description length with `rule` at `position`, up to a constant. Later rules that would no
  // longer reduce it are counted as deleted.
  double compute_description_length(const MatchedRule& rule, size_t position) const {
    ExampleMask uncovered = uncovered_;
    CoverageCounts covered = covered_ + remove_covered(rule, uncovered);
    const std::vector<CoverageCounts> rule_counts =
        remove_covered_from(position + 1, uncovered, covered);
    double length = compute_theory_bits(rule);
    for (size_t later_position = position + 1; later_position < rules_.size(); ++later_position) {
      if (drop_if_redundant(rules_[later_position], rule_counts[later_position], covered)) {
        length -= compute_theory_bits(rules_[later_position]);
      }
    }
    return length + compute_exception_bits(covered);
  }

  void delete_rules() {
    ExampleMask uncovered = all_examples_;
    CoverageCounts covered;
    const std::vector<CoverageCounts> rule_counts = remove_covered_from(0, uncovered, covered);
    for (size_t position = rules_.size(); position-- > 0;) {
      if (drop_if_redundant(rules_[position], rule_counts[position], covered)) {
        rules_.erase(rules_.begin() + position);
      }
    }
  }

  bool drop_if_redundant(const MatchedRule& rule, CoverageCounts rule_coverage,
                         CoverageCounts& covered) const {
    const bool is_redundant = has_excessive_error(rule_coverage) ||
                              compute_theory_bits(rule) + compute_exception_bits(covered) >=
                                  compute_exception_bits(covered - rule_coverage);
    if (is_redundant) covered = covered - rule_coverage;
    return is_redundant;
  }

  // Halved, because conditions are redundant.
  double compute_theory_bits(const MatchedRule& rule) const {
    const double k = rule.conditions.size(), n_possible = context_.n_possible_conditions;
    if (k == 0) return 0;
    const double length_bits = std::log2(k) + (k > 1 ? 2 * std::log2(std::log2(k)) : 0);
    return 0.5 * (length_bits + compute_subset_bits(n_possible, k, k / n_possible));
  }

  double compute_exception_bits(CoverageCounts covered) const {
    const double covered_weight = covered.total(),
                 uncovered_weight = total_counts_.total() - covered_weight;
    const double false_positive = covered.negative;
    const double false_negative = total_counts_.positive - covered.positive;
    const double errors = false_positive + false_negative;
    const auto compute_error_bits = [](double total, double n_errors, double expected) {
      return total > 1e-9 ? compute_subset_bits(total, n_errors, expected / total) : 0;
    };
    const bool covers_majority = covered_weight > uncovered_weight;
    return compute_error_bits(covered_weight, false_positive,
                              covers_majority ? class_fraction_ * errors : false_positive) +
           compute_error_bits(uncovered_weight, false_negative,
                              covers_majority ? false_negative : (1 - class_fraction_) * errors);
  }

  // Removes the examples that match the rule from `uncovered`, and returns their weights.
  CoverageCounts remove_covered(const MatchedRule& rule, ExampleMask& uncovered) const {
    CoverageCounts removed;
    for (size_t w = 0; w < uncovered.size(); ++w) {
      for_each_bit(uncovered[w] & rule.matches_mask[w], w,
                   [&](size_t i) { removed.add(examples_[i].positive, examples_[i].weight); });
      uncovered[w] &= ~rule.matches_mask[w];
    }
    return removed;
  }

  std::vector<CoverageCounts> remove_covered_from(size_t first, ExampleMask& uncovered,
                                                  CoverageCounts& covered) const {
    std::vector<CoverageCounts> rule_counts(rules_.size());
    for (size_t position = first; position < rules_.size(); ++position) {
      rule_counts[position] = remove_covered(rules_[position], uncovered);
      covered = covered + rule_counts[position];
    }
    return rule_counts;
  }

  Conditions grow_and_prune(Conditions start, PruneBy measure) {
    Conditions grown = context_.grower.grow_rule(std::move(start), growing_);
    return prune_rule(context_.data, std::move(grown), pruning_, measure);
  }

  MatchedRule make_rule(Conditions conditions) const {
    MatchedRule rule{std::move(conditions), all_examples_};
    for (Condition condition : rule.conditions) {
      const RankRange range(context_.data, condition);
      for (size_t w = 0; w < rule.matches_mask.size(); ++w) {
        uint64_t matched = 0;
        for_each_bit(rule.matches_mask[w], w, [&](size_t i) {
          matched |= uint64_t{range.contains(examples_[i].row)} << i % 64;
        });
        rule.matches_mask[w] = matched;
      }
    }
    return rule;
  }

  // Makes a stratified random split of the uncovered examples into a growing and a pruning set. The
  // pruning set excludes `covered_later`. Returns false if no positive example is uncovered.
  bool split_uncovered(const ExampleMask* covered_later = nullptr) {
    const uint32_t n_folds = context_.options.n_folds;
    const int32_t* duplicate_counts = context_.duplicate_counts.data();
    // Multiples of n_folds duplicates are divided evenly among the folds; the remainder is assigned
    // at random.
    uint32_t n_uncovered = 0, n_drawn = 0, n_drawn_positive = 0, any_positive = 0;
    for (size_t w = 0; w < uncovered_.size(); ++w) {
      for_each_bit(uncovered_[w], w, [&](size_t i) {
        const uint32_t count = duplicate_counts[examples_[i].row];
        const uint32_t remainder = count < n_folds ? count : count % n_folds;
        n_drawn += remainder;
        n_drawn_positive += remainder * examples_[i].positive;
        any_positive |= examples_[i].positive;
        ++n_uncovered;
      });
    }
    if (!any_positive) return false;
    Random random(context_.random.next());
    uint32_t n_unassigned[] = {n_drawn - n_drawn_positive, n_drawn_positive}, pruning_quota[2];
    for (int label : {0, 1})
      pruning_quota[label] = (n_unassigned[label] + random.next_below(n_folds)) / n_folds;
    const auto draw_for_pruning = [&](int32_t label) -> uint32_t {
      const bool is_pruning = random.next_below(n_unassigned[label]--) < pruning_quota[label];
      pruning_quota[label] -= is_pruning;
      return is_pruning;
    };

    growing_.resize(n_uncovered);
    pruning_.resize(n_uncovered);
    Example *growing = growing_.data(), *pruning = pruning_.data();
    for (size_t w = 0; w < uncovered_.size(); ++w) {
      const uint64_t pruning_mask = covered_later ? ~(*covered_later)[w] : UINT64_MAX;
      for_each_bit(uncovered_[w], w, [&](size_t i) {
        *growing = *pruning = examples_[i];
        const auto [row, label, weight] = examples_[i];
        const uint32_t count = duplicate_counts[row];
        uint32_t n_pruning = count == 1 ? draw_for_pruning(label) : count / n_folds;
        if (count > 1) {
          for (uint32_t n_extra = count % n_folds; n_extra > 0; --n_extra)
            n_pruning += draw_for_pruning(label);
          growing->weight = weight / count * (count - n_pruning);
          pruning->weight = weight / count * n_pruning;
        }
        growing += n_pruning < count;
        pruning += (n_pruning > 0) & (pruning_mask >> i % 64);
      });
    }
    growing_.resize(growing - growing_.data());
    pruning_.resize(pruning - pruning_.data());
    return true;
  }

  RipperContext& context_;
  const Examples& examples_;
  double class_fraction_;
  CoverageCounts total_counts_;
  ExampleMask all_examples_;
  std::vector<MatchedRule> rules_;

  // The examples that the rules before the current position leave uncovered, and the weights that
  // they cover.
  ExampleMask uncovered_;
  CoverageCounts covered_;
  Examples growing_, pruning_;
};

}  // namespace

std::vector<Conditions> learn_class_rules(RipperContext& context, const Examples& examples,
                                          double class_fraction) {
  return ClassRuleLearner(context, examples, class_fraction).learn_rules();
}

}  // namespace noisecore::learners
