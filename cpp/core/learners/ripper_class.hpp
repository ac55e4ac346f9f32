// Learns the rules of one class against the remaining classes, by minimum description length.
#pragma once

#include "core/learners/ripper_rule.hpp"
#include "core/random.hpp"

namespace noisecore::learners {

// State common to all classes of one fit.
struct RipperContext {
  const TrainingSet& data;
  std::span<const int32_t> duplicate_counts;
  RipperOptions options;
  double n_possible_conditions;
  RuleGrower grower;
  Random random;
};

// `class_fraction` is the class's fraction of the training weight of the remaining classes.
std::vector<Conditions> learn_class_rules(RipperContext& context, const Examples& examples,
                                          double class_fraction);

}  // namespace noisecore::learners
