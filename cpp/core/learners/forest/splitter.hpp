// Finds a node's best split, by Gini impurity or squared error, among a random draw of columns.
#pragma once

#include <span>

#include "core/learners/forest/bag.hpp"

namespace noisecore::forest {

struct SplitOptions {
  // The eligible columns, and how many of them a node evaluates.
  std::span<const int32_t> columns;
  size_t max_features;
  // Both have an entry for every column of the table. The missing bin is not counted.
  const bool* is_categorical;
  const int32_t* n_bins;
  uint32_t min_samples_leaf;
  double min_weight_fraction_leaf;
  bool random_thresholds;
};

struct ForestSplit {
  int32_t column;
  // The decrease in weighted impurity; negative until a split is found.
  double gain;
  BinThreshold threshold;
  BinSet right_categories;
  // The left child's sums, per class.
  std::vector<CountWeight> left;
};

class ForestSplitter {
 public:
  ForestSplitter(const BinMatrix& bins, const SplitOptions& options, size_t n_classes);

  // Makes the next tree independent of the ones before it.
  void start_tree(Random& random, CountWeight bag);

  // `totals` holds the per-class sums of `samples`. Returns null if no column can split them.
  const ForestSplit* find_split(std::span<const BagSample> samples, const CountWeight* totals);

  // The same for regression, with `n_classes` = 2. Sums then have two slots: the CountWeight, and
  // the sum of weight times fixed-point target.
  const ForestSplit* find_regression_split(std::span<const BagSample> samples,
                                           const CountWeight* totals);

 private:
  // kClasses is the number of classes in the node, 0 for any, or kRegression. Deep nodes mostly
  // hold two.
  template <size_t kClasses>
  void search_columns();
  template <size_t kClasses, size_t kColumns>
  void evaluate_column_batch(size_t first);
  template <size_t kClasses>
  void evaluate_column(int32_t column);
  template <size_t kClasses>
  void evaluate_histogram(int32_t column, CountWeight* histogram, std::span<uint8_t> order);
  template <size_t kClasses>
  void evaluate_prefix_splits(int32_t column, const CountWeight* histogram,
                              std::span<const uint8_t> order);

  int32_t draw_column(size_t position);
  template <size_t kClasses>
  void sort_categories(const CountWeight* histogram, std::span<uint8_t> order);
  void set_split_test(std::span<const uint8_t> order, size_t n_left, bool left_is_larger);

  const BinMatrix& bins_;
  const SplitOptions& options_;
  Random* random_ = nullptr;
  std::vector<int32_t> columns_;
  double min_leaf_weight_ = 0;

  // The current node. The classes present in it are renumbered from zero, as slots.
  std::span<const BagSample> samples_;
  CountWeight total_ = 0;
  size_t n_slots_ = 0;
  std::vector<uint32_t> slot_of_class_, class_of_slot_;
  std::vector<CountWeight> slot_totals_;

  // Bins x slots. The histograms are all zero between uses.
  std::vector<CountWeight> histograms_, running_sums_;
  ForestSplit best_{};
  bool best_is_pure_ = false;
};

}  // namespace noisecore::forest
