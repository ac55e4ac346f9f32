#include "core/learners/stump.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/interrupt.hpp"
#include "core/neighbors/distance_scanner.hpp"

namespace noisecore::learners {

WeightedStumps::WeightedStumps(const TrainingSet& data, Weights weights,
                               const neighbors::Index& index)
    : distance_tiles_(index), n_classes_(data.n_classes), labels_(data.labels) {
  const double max_weight = std::ranges::max(weights);
  for (double weight : weights) weights_.push_back(weight / max_weight);
  for (int32_t point : index.points().of_row) slots_.push_back(distance_tiles_.slot_of(point));
  std::vector<int32_t> missing_rows;
  for (int32_t position = 0; position < std::ssize(data.columns); ++position) {
    const SortedColumn& column = data.columns[position];
    is_categorical_.push_back(column.is_categorical());
    first_segment_.push_back(static_cast<int32_t>(tests_.size()));
    missing_rows.clear();
    for (int32_t row = 0; row < std::ssize(labels_); ++row) {
      if (column.ranks[row] == kMissing) missing_rows.push_back(row);
    }
    add_segment(missing_rows, {position, NAN});
    column.is_categorical() ? add_categorical_tests(column, position)
                            : add_numeric_tests(column, position);
  }
  first_segment_.push_back(static_cast<int32_t>(tests_.size()));
}

// Adds tests in descending order, so that the rows of the lowest value, which is the mode of count
// data, are never summed.
void WeightedStumps::add_numeric_tests(const SortedColumn& column, int32_t index) {
  constexpr int32_t kMixed = -1;
  const std::span order(column.order);
  size_t segment_end = order.size();
  int32_t label_above = kMixed;
  for (size_t end = order.size(), begin; end > 0; end = begin) {
    const int32_t rank = column.ranks[order[end - 1]];
    int32_t label = labels_[order[end - 1]];
    for (begin = end; begin > 0 && column.ranks[order[begin - 1]] == rank; --begin) {
      if (labels_[order[begin - 1]] != label) label = kMixed;
    }
    // For any weights, a threshold between two values of the same single class is never optimal.
    // The lowest threshold is kept for a column whose observed values all have one class.
    if (end < order.size() && (label == kMixed || label != label_above || begin == 0)) {
      add_segment(order.subspan(end, segment_end - end),
                  {index, midpoint(column.levels[rank], column.levels[rank + 1])});
      segment_end = end;
    }
    label_above = label;
  }
}

void WeightedStumps::add_categorical_tests(const SortedColumn& column, int32_t index) {
  const std::span order(column.order);
  for (size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    const int32_t code = column.ranks[order[begin]];
    while (end < order.size() && column.ranks[order[end]] == code) ++end;
    add_segment(order.subspan(begin, end - begin), {index, static_cast<double>(code)});
  }
}

void WeightedStumps::add_segment(std::span<const int32_t> rows, StumpTest test) {
  const auto first = static_cast<int32_t>(rows_.size());
  rows_.insert(rows_.end(), rows.begin(), rows.end());
  // A stable partition by class, one class per iteration.
  for (int32_t begin = first, end = first; begin < std::ssize(rows_); begin = end) {
    const int32_t label = labels_[rows_[begin]];
    other_classes_.clear();
    for (int32_t row : std::span(rows_).subspan(begin)) {
      if (labels_[row] == label) {
        rows_[end++] = row;
      } else {
        other_classes_.push_back(row);
      }
    }
    std::ranges::copy(other_classes_, rows_.begin() + end);
    runs_.push_back({label, end});
  }
  first_run_.push_back(static_cast<int32_t>(runs_.size()));
  tests_.push_back(test);
}

void WeightedStumps::predict(const neighbors::Rows& queries, RowMajorMatrix matrix,
                             std::span<double> probabilities) const {
  const StumpPlan plan{static_cast<int32_t>(is_categorical_.size()),
                       static_cast<int32_t>(n_classes_),
                       static_cast<int32_t>(labels_.size()),
                       distance_tiles_.n_slots(),
                       is_categorical_.data(),
                       first_segment_.data(),
                       first_run_.data(),
                       runs_.data(),
                       rows_.data(),
                       labels_.data(),
                       slots_.data(),
                       weights_.data()};
  const size_t n_slots = distance_tiles_.n_slots();
  AlignedVector<double> memory((n_slots + labels_.size() + 8 * n_classes_ + 1) * kStumpBatch);
  auto allocate = [next = memory.data()](size_t items) mutable {
    return std::exchange(next, next + items * kStumpBatch);
  };
  double* distances = allocate(n_slots);
  const StumpBatch batch{distances,
                         allocate(labels_.size()),
                         allocate(5 * n_classes_),
                         allocate(n_classes_),
                         allocate(n_classes_),
                         allocate(n_classes_),
                         allocate(1)};

  neighbors::DistanceScanner scanner(distance_tiles_, neighbors::SearchRadius{}, false);
  int32_t rows[kStumpBatch], previous_best_column = 0;
  for (int32_t first = 0; first < queries.n_rows; first += kStumpBatch) {
    poll_interrupt();
    const int count = std::min(kStumpBatch, queries.n_rows - first);
    std::iota(rows, rows + count, first);
    scanner.scan_rows(queries, std::span(rows, count), [&](size_t lane) {
      for (size_t query = 0; query < scanner.queries().size(); ++query) {
        std::copy_n(scanner.distances(query), n_slots, distances + (lane + query) * n_slots);
      }
    });
    stump_kernels().search(plan, batch, previous_best_column);
    for (int lane = 0; lane < count; ++lane) {
      read_result(batch, lane, matrix.row(first + lane),
                  &probabilities[(first + lane) * n_classes_]);
    }
    if (batch.segment[0] >= 0)
      previous_best_column = tests_[static_cast<size_t>(batch.segment[0])].column;
  }
}

void WeightedStumps::read_result(const StumpBatch& batch, int lane, const double* query,
                                 double* probabilities) const {
  const auto segment = static_cast<int32_t>(batch.segment[lane]);
  double branch_weight = 0, total_weight = 0;
  for (size_t c = 0, offset = lane; c < n_classes_; ++c, offset += kStumpBatch) {
    total_weight += batch.totals[offset];
    if (segment < 0) continue;
    const auto [column, operand] = tests_[segment];
    const bool passes =
        is_categorical_[column] ? query[column] == operand : query[column] > operand;
    const double weight = std::isnan(query[column]) ? batch.totals[offset] - batch.observed[offset]
                          : passes ? batch.passing[offset]
                                   : batch.observed[offset] - batch.passing[offset];
    // Cancellation leaves a small nonzero weight for a class that is not in the branch.
    probabilities[c] = weight > 1e-12 * batch.totals[offset] ? weight : 0;
    branch_weight += probabilities[c];
  }
  // An empty branch falls back to the class distribution of all rows.
  for (size_t c = 0, offset = lane; c < n_classes_; ++c, offset += kStumpBatch) {
    probabilities[c] =
        branch_weight > 0 ? probabilities[c] / branch_weight : batch.totals[offset] / total_weight;
  }
}

}  // namespace noisecore::learners
