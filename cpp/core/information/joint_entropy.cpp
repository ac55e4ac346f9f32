#include "core/information/joint_entropy.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

namespace noisecore::information {
namespace {

// A contingency table cell costs one popcount per 64 rows; a histogram costs about two cycles per
// row.
constexpr size_t kMaxPlaneCells = 96;
constexpr size_t kBatchColumns = 4;

// Each sum_ function adds up c lg c over the cells of a column's table against the other variable.
class ContingencyCounter {
 public:
  ContingencyCounter(const LevelColumns& columns, const int32_t* other, size_t other_levels,
                     EntropyTerms terms)
      : columns_(columns), other_(other), other_levels_(other_levels), terms_(terms) {}

  bool can_use_planes(size_t column) const {
    const size_t n_planes = columns_.n_levels[column] - 1;
    return n_planes <= columns_.n_planes &&
           std::max<size_t>(n_planes, 1) * other_levels_ <= kMaxPlaneCells;
  }

  int64_t sum_by_planes(size_t column) {
    if (other_planes_.empty()) make_other_planes();
    const size_t words = count_plane_words(columns_.n_rows),
                 n_planes = columns_.n_levels[column] - 1;
    uint32_t counts[kMaxPlaneCells];
    plane_kernels().count_common_bits(columns_.planes + column * columns_.n_planes * words,
                                      n_planes, other_planes_.data(), other_levels_, words, counts);
    int64_t sum = 0;
    for (size_t level = 0; level < other_levels_; ++level) {
      uint32_t last_level_count = other_counts_[level];
      for (size_t plane = 0; plane < n_planes; ++plane) {
        sum += terms_[counts[plane * other_levels_ + level]];
        last_level_count -= counts[plane * other_levels_ + level];
      }
      sum += terms_[last_level_count];
    }
    return sum;
  }

  // One pass covers several columns, so that updates of a frequent cell do not serialise.
  void sum_by_histograms(const size_t (&batch)[kBatchColumns], int64_t (&sums)[kBatchColumns]) {
    size_t width = 0;
    const uint8_t* levels[kBatchColumns];
    for (size_t k = 0; k < kBatchColumns; ++k) {
      width = std::max<size_t>(width, columns_.n_levels[batch[k]]);
      levels[k] = columns_.levels + batch[k] * columns_.n_rows;
    }
    const size_t n_cells = width * other_levels_, n_rows = columns_.n_rows;
    table_counts_.resize(std::max(table_counts_.size(), n_cells * kBatchColumns));
    uint32_t* const table_counts = table_counts_.data();
    const auto for_each_row_cell = [&](auto visit) {
      const int32_t* other = other_;
      for (size_t row = 0; row < n_rows; ++row) {
        uint32_t* table_row = table_counts + other[row] * width * kBatchColumns;
        for (size_t k = 0; k < kBatchColumns; ++k)
          visit(k, table_row[levels[k][row] * kBatchColumns + k]);
      }
    };
    for_each_row_cell([](size_t, uint32_t& cell) { ++cell; });

    std::ranges::fill(sums, 0);
    const auto add_term_and_clear = [&](size_t k, uint32_t& cell) {
      sums[k] += terms_[std::exchange(cell, 0)];
    };
    if (n_cells > 2 * n_rows) return for_each_row_cell(add_term_and_clear);
    for (size_t cell = 0; cell < n_cells; ++cell) {
      for (size_t k = 0; k < kBatchColumns; ++k)
        add_term_and_clear(k, table_counts[cell * kBatchColumns + k]);
    }
  }

 private:
  void make_other_planes() {
    const std::vector<uint8_t> byte_levels(other_, other_ + columns_.n_rows);
    const size_t words = count_plane_words(byte_levels.size());
    other_planes_.resize(other_levels_ * words);
    fill_planes(byte_levels, other_levels_, other_planes_.data());
    for (size_t level = 0; level < other_levels_; ++level) {
      const uint64_t* plane = &other_planes_[level * words];
      plane_kernels().count_common_bits(plane, 1, plane, 1, words, &other_counts_[level]);
    }
  }

  const LevelColumns& columns_;
  const int32_t* other_;
  size_t other_levels_;
  EntropyTerms terms_;
  std::vector<uint64_t> other_planes_;
  uint32_t other_counts_[kMaxPlaneCells];
  // All zero between uses.
  std::vector<uint32_t> table_counts_;
};

}  // namespace

void compute_joint_entropies(const LevelColumns& columns, std::span<const int32_t> column_indices,
                             std::span<const int32_t> other, EntropyTerms terms,
                             double* entropies) {
  uint32_t max_level = 0;
  for (uint32_t level : other) max_level = std::max(max_level, level);
  if (max_level > INT32_MAX) throw std::invalid_argument("other contains a negative level");

  const double unit = terms.units_per_bit() * columns.n_rows;
  const auto to_entropy = [&](int64_t sum) { return (terms[columns.n_rows] - sum) / unit; };
  ContingencyCounter counter(columns, other.data(), max_level + 1, terms);
  std::vector<size_t> histogram_positions;
  for (size_t i = 0; i < column_indices.size(); ++i) {
    if (counter.can_use_planes(column_indices[i])) {
      entropies[i] = to_entropy(counter.sum_by_planes(column_indices[i]));
    } else {
      histogram_positions.push_back(i);
    }
  }
  // Pads the last batch with repeats.
  while (histogram_positions.size() % kBatchColumns)
    histogram_positions.push_back(histogram_positions.back());
  for (size_t first = 0; first < histogram_positions.size(); first += kBatchColumns) {
    size_t batch[kBatchColumns];
    int64_t sums[kBatchColumns];
    for (size_t k = 0; k < kBatchColumns; ++k)
      batch[k] = column_indices[histogram_positions[first + k]];
    counter.sum_by_histograms(batch, sums);
    for (size_t k = 0; k < kBatchColumns; ++k)
      entropies[histogram_positions[first + k]] = to_entropy(sums[k]);
  }
}

int32_t count_levels(std::span<const uint8_t> levels) {
  uint8_t max_level = 0;
  for (uint8_t level : levels) max_level = std::max(max_level, level);
  return max_level + 1;
}

void fill_planes(std::span<const uint8_t> levels, size_t n_planes, uint64_t* planes) {
  // Only popcounts are used, so any fixed row order is valid. This order vectorises.
  constexpr size_t kBytes = 8 * kPlaneWordStep, kRows = 8 * kBytes;
  const size_t words = count_plane_words(levels.size());
  for (size_t first = 0; first < levels.size(); first += kRows) {
    uint8_t block[kRows];
    std::memset(block, 255, kRows);
    std::memcpy(block, &levels[first], std::min(kRows, levels.size() - first));
    for (size_t plane = 0; plane < n_planes; ++plane) {
      uint8_t bits[kBytes] = {};
      for (size_t bit = 0; bit < 8; ++bit) {
        for (size_t byte = 0; byte < kBytes; ++byte) {
          bits[byte] = 2 * bits[byte] + (block[bit * kBytes + byte] == uint8_t(plane));
        }
      }
      std::memcpy(planes + plane * words + first / 64, bits, kBytes);
    }
  }
}

}  // namespace noisecore::information
