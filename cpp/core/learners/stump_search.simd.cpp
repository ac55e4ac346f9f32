#include "core/learners/stump_search.hpp"

#include "core/simd/logarithm.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using namespace learners;

constexpr int kWidth = kLanes<double>;
constexpr int kVectors = kStumpBatch / kWidth;
constexpr double kEpsilon = 1e-100;

// A lane of set bits is NaN as a float, and so fails the comparison.
inline bool any(I64 mask) { return mask_less_equal((F32)mask, F32{}) != (1u << kLanes<float>)-1; }

inline void store_masked(I64 lanes, double* target, F64 value) {
  store(target, lanes ? value : load(target));
}

// An upper bound of observed * log(observed / expected), exact to the third order.
inline F64 compute_divergence_bound(F64 observed, F64 expected) {
  observed = max(observed, F64{});
  return observed * (observed - expected) * (observed + 5 * expected) /
         (expected * (4 * observed + 2 * expected) + kEpsilon * kEpsilon);
}

// kClasses is the number of classes where that is known at compile time, else 0.
template <int kClasses>
class StumpSearch {
 public:
  StumpSearch(const StumpPlan& plan, const StumpBatch& batch)
      : plan_(plan),
        batch_(batch),
        observed_(batch.scratch),
        class_fractions_(observed_ + n_classes() * kStumpBatch),
        passing_(class_fractions_ + n_classes() * kStumpBatch),
        terms_(passing_ + n_classes() * kStumpBatch),
        unsplit_terms_(terms_ + n_classes() * kStumpBatch) {}

  void run(int32_t first_column) {
    compute_row_weights();
    for (int v = 0; v < kVectors; ++v) {
      best_cost_[v] = splat(__builtin_inf());
      store(batch_.segment + v * kWidth, splat(-1.0));
    }
    scan_column(first_column);
    for (int32_t column = 0; column < plan_.n_columns; ++column) {
      if (column != first_column) scan_column(column);
    }
  }

 private:
  int n_classes() const { return kClasses ? kClasses : plan_.n_classes; }
  static size_t get_offset(size_t item, int v) { return item * kStumpBatch + v * kWidth; }

  void clear(double* by_class) const {
    for (int i = 0; i < n_classes() * kVectors; ++i) store(by_class + i * kWidth, F64{});
  }

  double find_max_distance(const double* distances) const {
    F64 maxima[kVectors] = {};
    for (int32_t slot = 0; slot < plan_.n_slots; slot += kStumpBatch) {
      for (int v = 0; v < kVectors; ++v)
        maxima[v] = max(maxima[v], load(distances + slot + get_offset(0, v)));
    }
    double result = 1e-300;
    for (int i = 0; i < kStumpBatch; ++i)
      result = max(result, double(maxima[i / kWidth][i % kWidth]));
    return result;
  }

  // A row's weight decreases linearly with its distance, to almost 0 at the maximum distance.
  void compute_row_weights() {
    const size_t n_slots = plan_.n_slots;
    F64 scale[kVectors] = {};
    for (int query = 0; query < kStumpBatch; ++query) {
      scale[query / kWidth][query % kWidth] =
          1 / find_max_distance(batch_.distances + query * n_slots);
    }
    double *totals = batch_.totals, *row_weights = batch_.row_weights;
    clear(totals);
    for (int32_t row = 0; row < plan_.n_rows; ++row) {
      const double* distances = batch_.distances + plan_.slots[row];
      const double sample_weight = plan_.weights[row];
      double* total = totals + get_offset(plan_.labels[row], 0);
      for (int v = 0; v < kVectors; ++v) {
        F64 distance{};
        for (int lane = 0; lane < kWidth; ++lane) {
          distance[lane] = distances[(v * kWidth + lane) * n_slots];
        }
        const F64 weight = sample_weight * (1.0001 - distance * scale[v]);
        store(row_weights + get_offset(row, v), weight);
        store(total + get_offset(0, v), load(total + get_offset(0, v)) + weight);
      }
    }
  }

  void add_run(int32_t run) const {
    const double* row_weights = batch_.row_weights;
    const int32_t* rows = plan_.rows;
    double* target = passing_ + get_offset(plan_.runs[run].label, 0);
    F64 sums[kVectors];
    for (int v = 0; v < kVectors; ++v) sums[v] = load(target + get_offset(0, v));
    for (int32_t i = plan_.runs[run - 1].end, end = plan_.runs[run].end; i < end; ++i) {
      for (int v = 0; v < kVectors; ++v) sums[v] += load(row_weights + get_offset(rows[i], v));
    }
    for (int v = 0; v < kVectors; ++v) store(target + get_offset(0, v), sums[v]);
  }

  void add_segment(int32_t segment) const {
    for (int32_t run = plan_.first_run[segment]; run < plan_.first_run[segment + 1]; ++run) {
      add_run(run);
    }
  }

  void scan_column(int32_t column) {
    const int32_t first = plan_.first_segment[column], end = plan_.first_segment[column + 1];
    if (first + 1 == end) return;
    const bool is_complete = plan_.first_run[first] == plan_.first_run[first + 1];
    if (!is_complete || !prepared_for_complete_) prepare_column(first);
    prepared_for_complete_ = is_complete;
    bool has_improved = false;
    for (int32_t segment = first + 1; segment < end; ++segment) {
      if (resets_sums(column, segment)) {
        clear(passing_);
        if constexpr (kClasses != 2) reset_terms();
      }
      // Ties go to the lowest `order`. A numeric column is scanned from its highest threshold.
      const double order = plan_.is_categorical[column] ? segment : first + end - segment;
      if constexpr (kClasses == 2) {
        evaluate_binary(segment, order);
      } else {
        has_improved |= evaluate_multiclass(segment, order);
      }
    }
    if (has_improved) recompute_best_weights(column);
  }

  bool resets_sums(int32_t column, int32_t segment) const {
    return segment == plan_.first_segment[column] + 1 || plan_.is_categorical[column];
  }

  void evaluate_binary(int32_t segment, double order) {
    add_segment(segment);
    if (!passes_chi_square()) return;
    for (int v = 0; v < kVectors; ++v) {
      if (!can_improve(v)) continue;
      const F64 inside = load(passing_ + get_offset(0, v)) + load(passing_ + get_offset(1, v));
      if (update_best(v, inside, compute_term(0, v) + compute_term(1, v), segment, order))
        store_best_weights(v, segment);
    }
  }

  void reset_terms() {
    __builtin_memcpy(terms_, unsplit_terms_, get_offset(n_classes(), 0) * sizeof(double));
    for (int v = 0; v < kVectors; ++v) {
      inside_[v] = F64{};
      sum_of_terms_[v] = sum_of_unsplit_terms_[v];
    }
  }

  // With many classes, updating the terms of the changed classes is cheaper than a bound.
  bool evaluate_multiclass(int32_t segment, double order) {
    for (int32_t run = plan_.first_run[segment]; run < plan_.first_run[segment + 1]; ++run) {
      const int c = plan_.runs[run].label;
      for (int v = 0; v < kVectors; ++v) inside_[v] -= load(passing_ + get_offset(c, v));
      add_run(run);
      for (int v = 0; v < kVectors; ++v) {
        const F64 updated = compute_term(c, v);
        inside_[v] += load(passing_ + get_offset(c, v));
        sum_of_terms_[v] += updated - load(terms_ + get_offset(c, v));
        store(terms_ + get_offset(c, v), updated);
      }
    }
    bool has_improved = false;
    for (int v = 0; v < kVectors; ++v) {
      has_improved |= update_best(v, inside_[v], sum_of_terms_[v], segment, order);
    }
    return has_improved;
  }

  // Summing the column again is cheaper than storing all class weights at every improvement.
  void recompute_best_weights(int32_t column) {
    for (int32_t segment = plan_.first_segment[column] + 1;
         segment < plan_.first_segment[column + 1]; ++segment) {
      if (resets_sums(column, segment)) clear(passing_);
      add_segment(segment);
      for (int v = 0; v < kVectors; ++v) {
        if (any(is_best(v, segment))) store_best_weights(v, segment);
      }
    }
  }

  // Computes the terms common to all tests of the column whose missing values are
  // `missing_segment`.
  void prepare_column(int32_t missing_segment) {
    clear(passing_);
    add_segment(missing_segment);
    for (int v = 0; v < kVectors; ++v) {
      F64 missing{}, observed{}, missing_terms{}, observed_terms{};
      for (int c = 0; c < n_classes(); ++c) {
        const F64 class_missing = load(passing_ + get_offset(c, v));
        const F64 class_observed =
            max(load(batch_.totals + get_offset(c, v)) - class_missing, F64{});
        store(observed_ + get_offset(c, v), class_observed);
        missing += class_missing;
        observed += class_observed;
        missing_terms += x_log_x(class_missing);
        store(unsplit_terms_ + get_offset(c, v), x_log_x(class_observed));
        observed_terms += load(unsplit_terms_ + get_offset(c, v));
      }
      for (int c = 0; c < n_classes(); ++c) {
        store(class_fractions_ + get_offset(c, v),
              max(load(observed_ + get_offset(c, v)) / (observed + kEpsilon), splat(kEpsilon)));
      }
      observed_weight_[v] = observed;
      sum_of_unsplit_terms_[v] = observed_terms;
      tolerance_[v] = 1e-11 * (observed + missing);
      missing_cost_[v] = x_log_x(missing) - missing_terms;
      unsplit_cost_[v] = missing_cost_[v] + x_log_x(observed) - observed_terms;
    }
  }

  F64 compute_required_gain(int v) const {
    return unsplit_cost_[v] - best_cost_[v] - 2 * tolerance_[v];
  }

  // The gain is at most chi-square, which for two classes takes no division.
  bool passes_chi_square() const {
    I64 passes{};
    for (int v = 0; v < kVectors; ++v) {
      const F64 first = load(passing_ + get_offset(0, v)),
                second = load(passing_ + get_offset(1, v));
      const F64 p = load(class_fractions_ + get_offset(0, v)),
                q = load(class_fractions_ + get_offset(1, v));
      const F64 deviation = first * q - second * p, inside = first + second;
      const F64 variance = inside * max(observed_weight_[v] - inside, F64{}) * p * q;
      passes |= observed_weight_[v] * deviation * deviation >= compute_required_gain(v) * variance;
    }
    return any(passes);
  }

  bool can_improve(int v) const {
    F64 inside{}, gain_bound{};
    for (int c = 0; c < n_classes(); ++c) inside += load(passing_ + get_offset(c, v));
    const F64 outside = max(observed_weight_[v] - inside, F64{});
    for (int c = 0; c < n_classes(); ++c) {
      const F64 weight = load(passing_ + get_offset(c, v)),
                fraction = load(class_fractions_ + get_offset(c, v));
      gain_bound +=
          compute_divergence_bound(weight, inside * fraction) +
          compute_divergence_bound(load(observed_ + get_offset(c, v)) - weight, outside * fraction);
    }
    return any(gain_bound >= compute_required_gain(v));
  }

  F64 compute_term(int c, int v) const {
    const F64 weight = load(passing_ + get_offset(c, v));
    return x_log_x(weight) + x_log_x(load(observed_ + get_offset(c, v)) - weight);
  }

  // Returns whether the test is the new best in any lane.
  bool update_best(int v, F64 inside, F64 terms, double segment, double order) {
    const F64 cost =
        missing_cost_[v] + x_log_x(inside) + x_log_x(observed_weight_[v] - inside) - terms;
    const I64 best_mask = (cost < best_cost_[v] - tolerance_[v]) |
                          ((cost <= best_cost_[v] + tolerance_[v]) & (order < best_order_[v]));
    if (!any(best_mask)) return false;
    best_cost_[v] = best_mask ? cost : best_cost_[v];
    best_order_[v] = best_mask ? splat(order) : best_order_[v];
    store_masked(best_mask, batch_.segment + get_offset(0, v), splat(segment));
    return true;
  }

  I64 is_best(int v, double segment) const {
    return load(batch_.segment + get_offset(0, v)) == segment;
  }

  void store_best_weights(int v, double segment) const {
    const I64 best_mask = is_best(v, segment);
    for (int c = 0; c < n_classes(); ++c) {
      store_masked(best_mask, batch_.observed + get_offset(c, v),
                   load(observed_ + get_offset(c, v)));
      store_masked(best_mask, batch_.passing + get_offset(c, v), load(passing_ + get_offset(c, v)));
    }
  }

  const StumpPlan plan_;
  const StumpBatch batch_;
  double *const observed_, *const class_fractions_, *const passing_;
  // By class: x log x of its weight on either side, summed; and the same with one side empty.
  double *const terms_, *const unsplit_terms_;
  bool prepared_for_complete_ = false;
  F64 observed_weight_[kVectors] = {}, tolerance_[kVectors] = {};
  F64 missing_cost_[kVectors] = {}, unsplit_cost_[kVectors] = {};
  F64 inside_[kVectors] = {}, sum_of_terms_[kVectors] = {}, sum_of_unsplit_terms_[kVectors] = {};
  F64 best_cost_[kVectors] = {}, best_order_[kVectors] = {};
};

void search(const StumpPlan& plan, const StumpBatch& batch, int32_t first_column) {
  if (plan.n_classes == 2) return StumpSearch<2>(plan, batch).run(first_column);
  StumpSearch<0>(plan, batch).run(first_column);
}

}  // namespace

const learners::StumpKernels stump_kernels_table{search};

}  // namespace noisecore::NOISECORE_ISA
