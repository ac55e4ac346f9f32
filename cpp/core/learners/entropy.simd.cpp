#include "core/learners/entropy.hpp"

#include "core/simd/logarithm.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

inline F64 compute_split_term(F64 left_weight, F64 total_weight) {
  return x_log_x(left_weight) + x_log_x(total_weight - left_weight);
}

void compute_binary_costs(const double* left, const double* class1_left, double total,
                          double class1_total, size_t n_splits, double* costs) {
  for (size_t i = 0; i < n_splits; i += kLanes<double>) {
    const F64 left_weight = load(left + i), class1_weight = load(class1_left + i);
    store(costs + i,
          compute_split_term(left_weight, splat(total)) -
              compute_split_term(class1_weight, splat(class1_total)) -
              compute_split_term(left_weight - class1_weight, splat(total - class1_total)));
  }
}

void compute_split_terms(const double* left_weights, const double* total_weights, size_t count,
                         double* terms) {
  for (size_t i = 0; i < count; i += kLanes<double>) {
    store(terms + i, compute_split_term(load(left_weights + i), load(total_weights + i)));
  }
}

}  // namespace

const learners::EntropyKernels entropy_kernels_table{compute_binary_costs, compute_split_terms};

}  // namespace noisecore::NOISECORE_ISA
