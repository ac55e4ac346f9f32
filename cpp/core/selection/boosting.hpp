// A small gradient-boosted model that scores a subset of columns. It keeps no trees: rows of weight
// zero are predicted while the others are fitted.
//
// Each tree is grown to max_depth whatever its gains, which finds interactions without main
// effects, and is then pruned to the splits whose gain exceeds that of noise. Boosting stops at the
// first tree that is pruned to its root.
#pragma once

#include <span>

#include "core/selection/problem.hpp"

namespace noisecore::selection {

inline constexpr int kMaxBoostingDepth = 7;

struct BoostingOptions {
  bool is_logistic;  // One logistic model per output, with targets in {0, 1}; else least squares.
  int max_rounds, max_depth;
  double learning_rate;
  double l2_penalty;     // Added to a leaf's hessian sum.
  double split_penalty;  // In units of the gain that noise has per degree of freedom.
};

// Writes `predictions` (rows x outputs), and adds each column's gain, net of penalties, to `gains`.
void fit_boosting(const Problem& problem, const bool* is_categorical,
                  std::span<const int32_t> columns, const BoostingOptions& options,
                  double* predictions, double* gains);

}  // namespace noisecore::selection
