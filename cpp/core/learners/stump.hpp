// The locally weighted decision stump, as Weka's LWL: one stump for each query.
#pragma once

#include "core/learners/stump_search.hpp"
#include "core/learners/training_set.hpp"
#include "core/neighbors/distance_tiles.hpp"

namespace noisecore::learners {

// Immutable once built. It holds the candidate tests; `index` must outlive it.
class WeightedStumps {
 public:
  // `index` has the rows of `data`, all of positive weight.
  WeightedStumps(const TrainingSet& data, Weights weights, const neighbors::Index& index);

  // `queries` and `matrix` are two views of the same rows.
  void predict(const neighbors::Rows& queries, RowMajorMatrix matrix,
               std::span<double> probabilities) const;

  size_t n_classes() const { return n_classes_; }

 private:
  struct StumpTest {
    int32_t column;
    double operand;  // The test is value > operand, or category == operand.
  };

  void add_numeric_tests(const SortedColumn& column, int32_t index);
  void add_categorical_tests(const SortedColumn& column, int32_t index);
  void add_segment(std::span<const int32_t> rows, StumpTest test);
  void read_result(const StumpBatch& batch, int lane, const double* query,
                   double* probabilities) const;

  neighbors::DistanceTiles distance_tiles_;
  size_t n_classes_;
  std::vector<int32_t> labels_, slots_;
  std::vector<double> weights_;
  std::vector<uint8_t> is_categorical_;
  std::vector<int32_t> first_segment_, first_run_{1}, rows_;
  std::vector<StumpRun> runs_{{0, 0}};
  std::vector<StumpTest> tests_;        // By segment.
  std::vector<int32_t> other_classes_;  // Scratch of add_segment.
};

}  // namespace noisecore::learners
