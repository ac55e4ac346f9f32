// Finds the minimum-entropy split point of one numeric column at one node.
#pragma once

#include <cmath>

#include "core/learners/c45_node.hpp"

namespace noisecore::learners {

struct RankEntry {
  int32_t rank;
  int32_t position;  // Index into the node's rows.
};

// Per-class weights of a set of rows. Only the entries listed in `labels` are valid.
struct ClassWeights {
  explicit ClassWeights(size_t n_classes) : weights(n_classes), terms(n_classes) {}

  // Recomputes `terms`, `total` and `sum_of_terms` from `weights`.
  void update_totals();
  double compute_cost() const;

  std::vector<double> weights;
  std::vector<int32_t> labels;
  std::vector<double> terms;  // x log x per weight.
  double total = 0, sum_of_terms = 0;
};

struct SplitPoint {
  int32_t first_right = 0;
  double left_weight = 0;
};

struct BestSplitPoint {
  SplitPoint split_point;
  double cost = INFINITY;
  size_t n_admissible = 0;
};

class SplitPointFinder {
 public:
  explicit SplitPointFinder(size_t n_classes);

  // Both branches need at least `min_weight`. A later split point replaces the best one only if its
  // cost is lower by more than `tolerance`. `has_integer_weights` states that sums of the
  // rows' weights are exact in any order.
  BestSplitPoint find_best(std::span<const RankEntry> sorted, const WeightedRow* rows,
                           const ClassWeights& observed, double min_weight, double tolerance,
                           bool has_integer_weights);

 private:
  struct ScanState;

  size_t evaluate_binary_batch(ScanState& scan);
  size_t evaluate_multiclass_batch(ScanState& scan);

  // Per split point of the current batch.
  std::vector<SplitPoint> split_points_;
  std::vector<double> left_, class1_left_, costs_;
  // Per class: its weight in the left branch, its entropy term, and whether that term is stale.
  std::vector<double> left_class_weights_, terms_;
  std::vector<uint8_t> is_stale_;
  // The terms to compute: per split point, those of the changed classes, then that of the total.
  std::vector<int32_t> labels_;
  std::vector<double> left_weights_, total_weights_, new_terms_;
};

inline double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

}  // namespace noisecore::learners
