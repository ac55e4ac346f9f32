#include "core/neighbors/tree_builder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>

#include "core/interrupt.hpp"

namespace noisecore::neighbors {
namespace {

constexpr int32_t kSampleSize = 64;

// Moves the first `count` entries in `order` to the front. A small `count` takes one heap pass.
template <class Iterator, class Order>
void select_first_entries(Iterator begin, Iterator end, int32_t count, Order order) {
  const auto by_key = [&](const auto& a, const auto& b) { return order(a.key, b.key); };
  if (count <= kTilePoints) {
    std::partial_sort(begin, begin + count, end, by_key);
  } else {
    std::nth_element(begin, begin + count, end, by_key);
  }
}

}  // namespace

TreeBuilder::TreeBuilder(std::span<const float> coordinates, std::span<const double> importance,
                         int n_numeric, std::vector<BoxNode>& nodes, AlignedVector<float>& boxes)
    : coordinates_(coordinates),
      importance_(importance),
      columns_(int(importance.size())),
      n_numeric_(n_numeric),
      nodes_(nodes),
      boxes_(boxes),
      entries_(coordinates.size() / importance.size()) {
  // Nodes are at least half full on average, so the boxes are rarely copied while they grow.
  boxes_.reserve(coordinates.size() / kTilePoints * 4);
  for (size_t i = 0; i < entries_.size(); ++i) entries_[i].point = int32_t(i);
}

int32_t TreeBuilder::build(int32_t begin, int32_t end) {
  class_begin_ = begin;
  std::vector<float> low(columns_), high(columns_);
  return build_subtree({begin, end}, low, high);
}

std::vector<int32_t> TreeBuilder::order() const {
  std::vector<int32_t> points(entries_.size());
  std::ranges::transform(entries_, points.begin(), &Entry::point);
  return points;
}

int TreeBuilder::find_max_spread_column(EntryRange range) {
  const int32_t step = std::max(1, range.size() / kSampleSize);
  const float inverse_count = 1.0f / float((range.size() + step - 1) / step);
  mean_.assign(columns_, 0);
  spread_.assign(columns_, 0);
  for (int32_t position = range.begin; position < range.end; position += step) {
    const float* point = point_at(position);
    for (int i = 0; i < columns_; ++i) mean_[i] += point[i] * inverse_count;
  }
  for (int32_t position = range.begin; position < range.end; position += step) {
    const float* point = point_at(position);
    for (int i = 0; i < n_numeric_; ++i) spread_[i] += std::abs(point[i] - mean_[i]);
    // Two categories differ by 1, however far apart their codes are.
    for (int i = n_numeric_; i < columns_; ++i) {
      spread_[i] += std::min(std::abs(point[i] - mean_[i]), 0.5f) * float(importance_[i]);
    }
  }
  return int(std::ranges::max_element(spread_) - spread_.begin());
}

// Splits at the tile boundary nearest the mean, which separates the tail of a skewed column.
int32_t TreeBuilder::split_range(EntryRange range) {
  const int column = find_max_spread_column(range);
  const float mean = mean_[column];
  const float* keys = &coordinates_[column];
  Entry* const entries = &entries_[range.begin];
  for (int32_t i = 0; i < range.size(); ++i) {
    __builtin_prefetch(keys + size_t(entries[std::min(i + 48, range.size() - 1)].point) * columns_);
    entries[i].key = keys[size_t(entries[i].point) * columns_];
  }
  // A partition without branches, which would be mispredicted half of the time.
  int32_t n_below = 0;
  for (int32_t i = 0; i < range.size(); ++i) {
    const Entry entry = entries[i];
    entries[i] = entries[n_below];
    entries[n_below] = entry;
    n_below += entry.key < mean;
  }
  const int32_t n_tiles = (range.size() + kTilePoints - 1) / kTilePoints;
  const int32_t min_tiles = std::max(1, n_tiles / 8);
  const int32_t left_tiles =
      std::clamp((n_below + kTilePoints / 2) / kTilePoints, min_tiles, n_tiles - min_tiles);
  const int32_t left = left_tiles * kTilePoints;
  if (left > n_below) {
    select_first_entries(entries + n_below, entries + range.size(), left - n_below, std::less{});
  } else if (left < n_below) {
    const std::reverse_iterator last(entries + n_below);
    select_first_entries(last, last + n_below, n_below - left, std::greater{});
  }
  return range.begin + left;
}

int32_t TreeBuilder::build_subtree(EntryRange range, std::span<float> low, std::span<float> high) {
  std::ranges::fill(low, INFINITY);
  std::ranges::fill(high, -INFINITY);
  const auto extend_box = [&](const float* box_low, const float* box_high) {
    for (int i = 0; i < columns_; ++i) low[i] = std::min(low[i], box_low[i]);
    for (int i = 0; i < columns_; ++i) high[i] = std::max(high[i], box_high[i]);
  };
  if (range.size() <= kTilePoints) {
    for (int32_t position = range.begin; position < range.end; ++position)
      extend_box(point_at(position), point_at(position));
    return ~((range.begin - class_begin_) / kTilePoints);
  }

  poll_interrupt();
  // Stopping at parts that fit one node keeps the bottom nodes well filled.
  const int32_t node_points = kFanOut * kTilePoints;
  const int32_t max_unsplit_size = range.size() <= node_points ? kTilePoints : node_points;
  std::vector<EntryRange> parts{range};
  while (parts.size() < kFanOut) {
    const auto largest = std::ranges::max_element(parts, {}, &EntryRange::size);
    if (largest->size() <= max_unsplit_size) break;
    const EntryRange right{split_range(*largest), largest->end};
    largest->end = right.begin;
    parts.push_back(right);
  }

  const size_t node = nodes_.size(), box_floats = size_t(columns_) * 2 * kFanOut;
  nodes_.push_back({int32_t(parts.size()), {}});
  boxes_.resize(boxes_.size() + box_floats);
  std::vector<float> part_low(columns_), part_high(columns_);
  for (size_t child = 0; child < parts.size(); ++child) {
    const int32_t subtree = build_subtree(parts[child], part_low, part_high);
    nodes_[node].child[child] = subtree;
    float* box = &boxes_[node * box_floats + child];
    for (int i = 0; i < columns_; ++i) {
      box[2 * i * kFanOut] = part_low[i];
      box[(2 * i + 1) * kFanOut] = part_high[i];
    }
    extend_box(part_low.data(), part_high.data());
  }
  return int32_t(node);
}

}  // namespace noisecore::neighbors
