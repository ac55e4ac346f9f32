// A forest's input, a table of one-byte bins, and its trees as flat arrays.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/discretize/bins.hpp"

namespace noisecore::forest {

using discretize::kMissingBin;

constexpr size_t kBins = 256;

// Row-major or column-major.
struct BinMatrix {
  const uint8_t* data;
  size_t n_rows, n_columns, row_stride, column_stride;

  const uint8_t* column(size_t index) const { return data + index * column_stride; }
};

struct BinSet {
  std::array<uint64_t, kBins / 64> words{};

  bool contains(uint8_t bin) const { return words[bin / 64] >> (bin % 64) & 1; }
  void flip(uint8_t bin) { words[bin / 64] ^= uint64_t{1} << (bin % 64); }
  void insert(uint8_t bin) { words[bin / 64] |= uint64_t{1} << (bin % 64); }
};

// With shift = 1, kMissingBin wraps to zero and goes left.
struct BinThreshold {
  uint8_t shift, last_left;

  int32_t pack() const { return shift << 8 | last_left; }
  static BinThreshold unpack(int32_t test) { return {uint8_t(test >> 8), uint8_t(test)}; }
  bool goes_right(uint8_t bin) const { return uint8_t(bin + shift) > last_left; }
};

// All indices are relative to the start of the node's tree.
struct ForestNode {
  // The tested column; in a leaf, minus the number of its class probabilities.
  int32_t column;
  // The left child (the right one is next); in a leaf, its first class probability.
  int32_t first;
  // A packed BinThreshold, or the complement of the position of the set of bins that go right.
  int32_t test;

  bool is_leaf() const { return column < 0; }
};

// One class's fraction of a leaf's weight.
struct LeafProbability {
  int32_t label;
  float value;
};

// A regression leaf has one such record, whose eight bytes hold its mean target.
inline LeafProbability pack_mean(double mean) { return std::bit_cast<LeafProbability>(mean); }
inline double unpack_mean(const LeafProbability& record) { return std::bit_cast<double>(record); }

struct TreeSize {
  int64_t nodes, sets, probabilities;
};

// Concatenated trees.
struct ForestArrays {
  std::vector<TreeSize> sizes;
  std::vector<ForestNode> nodes;
  std::vector<BinSet> sets;
  std::vector<LeafProbability> probabilities;
};

// The number of words in one tree's out-of-bag bit mask.
constexpr size_t count_mask_words(size_t n_rows) { return (n_rows + 63) / 64; }

}  // namespace noisecore::forest
