// Finds the stump of minimum weighted entropy for a batch of queries. Each query has separate row
// weights and one vector lane, so all queries scan the sorted columns together.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/simd/dispatch.hpp"

namespace noisecore::learners {

// Fixed, so that every instruction set forms the same batches.
constexpr int kStumpBatch = 16;

// Rows of one class, up to position `end` of StumpPlan::rows.
struct StumpRun {
  int32_t label;
  int32_t end;
};

// A column's segments are consecutive. The first holds the missing values. Every other segment is a
// candidate test: a category, or the values between a threshold and the next higher one.
struct StumpPlan {
  int32_t n_columns, n_classes, n_rows;
  int32_t n_slots;  // Distances per query; a multiple of kStumpBatch.
  const uint8_t* is_categorical;
  const int32_t* first_segment;  // By column, and one past the last.
  const int32_t* first_run;      // By segment, and one past the last.
  const StumpRun* runs;          // Run 0 only marks the start.
  const int32_t* rows;
  const int32_t* labels;
  const int32_t* slots;  // The index of each row in a query's distances.
  const double* weights;
};

struct StumpBatch {
  const double* distances;  // Queries x slots. The other arrays hold kStumpBatch values per item.
  double* row_weights;      // Scratch, by row.
  double* scratch;          // Five items per class.
  // Outputs, by class: the total weight, that of non-missing rows, and that passing the test.
  double *totals, *observed, *passing;
  double* segment;  // The best segment; -1 if no column has a test.
};

struct StumpKernels {
  // A `first_column` that is likely to be the best lets bounds prune most other tests.
  void (*search)(const StumpPlan& plan, const StumpBatch& batch, int32_t first_column);
};

}  // namespace noisecore::learners

namespace noisecore {
NOISECORE_DISPATCH(learners::StumpKernels, stump_kernels)
}  // namespace noisecore
