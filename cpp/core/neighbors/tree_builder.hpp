// Builds a k-d tree whose levels are merged into nodes of up to kFanOut children, so that one
// vector pass bounds them all. Every leaf except the last of a class is one full tile.
#pragma once

#include <span>
#include <vector>

#include "core/neighbors/screen.hpp"
#include "core/simd/aligned.hpp"

namespace noisecore::neighbors {

class TreeBuilder {
 public:
  // `coordinates` is points x columns, numeric columns first. The numeric coordinates are already
  // multiplied by `importance`.
  TreeBuilder(std::span<const float> coordinates, std::span<const double> importance, int n_numeric,
              std::vector<BoxNode>& nodes, AlignedVector<float>& boxes);

  // Reorders the points in [begin, end), and returns their root: a node, or ~tile.
  int32_t build(int32_t begin, int32_t end);

  std::vector<int32_t> order() const;

 private:
  struct Entry {
    float key;
    int32_t point;
  };
  struct EntryRange {
    int32_t begin, end;
    int32_t size() const { return end - begin; }
  };

  const float* point_at(int32_t position) const {
    return &coordinates_[size_t(entries_[position].point) * columns_];
  }
  int find_max_spread_column(EntryRange range);
  int32_t split_range(EntryRange range);
  int32_t build_subtree(EntryRange range, std::span<float> low, std::span<float> high);

  std::span<const float> coordinates_;
  std::span<const double> importance_;
  int columns_;
  int n_numeric_;
  std::vector<BoxNode>& nodes_;
  AlignedVector<float>& boxes_;
  std::vector<Entry> entries_;
  std::vector<float> mean_, spread_;
  int32_t class_begin_ = 0;
};

}  // namespace noisecore::neighbors
