#include "core/neighbors/points.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "core/random.hpp"

namespace noisecore::neighbors {
namespace {

uint64_t hash_bytes(const void* data, size_t length, uint64_t seed) {
  const char* bytes = static_cast<const char*>(data);
  uint64_t sum = seed, multiplier = 0x9e3779b97f4a7c15;
  size_t offset = 0;
  // Independent products, so that the loop is not one long chain of multiplications.
  for (; offset + 8 <= length; offset += 8, multiplier += 0x6a09e667f3bcc908) {
    uint64_t word;
    std::memcpy(&word, bytes + offset, 8);
    const uint64_t product = (word ^ word >> 32) * multiplier;
    sum += product ^ product >> 29;
  }
  for (; offset < length; ++offset) sum = sum * 0x100000001b3 + uint8_t(bytes[offset]);
  return mix_bits(sum);
}

bool are_bytes_equal(const void* a, const void* b, size_t length) {
  return length == 0 || std::memcmp(a, b, length) == 0;
}

// Returns, for each row, the first row of its class that has the same bytes.
std::vector<int32_t> find_first_duplicates(const Space& space) {
  const Rows& rows = space.rows();
  const size_t numeric_bytes = space.max_level() ? rows.n_numeric : rows.numeric_row_bytes();
  const auto get_numeric = [&](int32_t row) -> const void* {
    if (space.max_level()) return space.levels_of(row);
    return rows.numeric_bytes_of(row);
  };
  const auto get_target_bits = [&targets = space.metric().targets](int32_t row) {
    return targets.empty() ? 0 : std::bit_cast<uint64_t>(targets[row]);
  };
  std::vector<uint64_t> hashes(rows.n_rows);
  for (int32_t row = 0; row < rows.n_rows; ++row) {
    hashes[row] =
        hash_bytes(get_numeric(row), numeric_bytes, get_target_bits(row) + space.label_of(row));
    if (rows.n_categorical) {
      hashes[row] = hash_bytes(rows.codes_of(row), rows.code_row_bytes(), hashes[row]);
    }
  }
  const auto are_duplicates = [&](int32_t a, int32_t b) {
    return hashes[a] == hashes[b] && space.label_of(a) == space.label_of(b) &&
           get_target_bits(a) == get_target_bits(b) &&
           are_bytes_equal(get_numeric(a), get_numeric(b), numeric_bytes) &&
           are_bytes_equal(rows.codes_of(a), rows.codes_of(b), rows.code_row_bytes());
  };
  std::vector<int32_t> slots(std::bit_ceil(2 * size_t(rows.n_rows)), -1), first(rows.n_rows);
  const size_t mask = slots.size() - 1;
  for (int32_t row = 0; row < rows.n_rows; ++row) {
    // Prefetches the slot of row + 32, and the hash of the row stored in the slot of row + 16.
    __builtin_prefetch(&slots[hashes[std::min(row + 32, rows.n_rows - 1)] & mask]);
    __builtin_prefetch(
        &hashes[std::max(0, slots[hashes[std::min(row + 16, rows.n_rows - 1)] & mask])]);
    size_t slot = hashes[row] & mask;
    while (slots[slot] >= 0 && !are_duplicates(slots[slot], row)) slot = (slot + 1) & mask;
    if (slots[slot] < 0) slots[slot] = row;
    first[row] = slots[slot];
  }
  return first;
}

}  // namespace

Points::Points(const Space& space) : class_begin(space.n_classes() + 1) {
  const int32_t n_rows = space.rows().n_rows;
  const std::vector<int32_t> first = find_first_duplicates(space);
  for (int32_t i = 0; i < n_rows; ++i) class_begin[space.label_of(i) + 1] += first[i] == i;
  std::partial_sum(class_begin.begin(), class_begin.end(), class_begin.begin());

  std::vector<int32_t> next_point = class_begin, last_row(class_begin.back());
  row.resize(class_begin.back());
  count.resize(class_begin.back());
  of_row.resize(n_rows);
  next_duplicate.assign(n_rows, -1);
  for (int32_t i = 0; i < n_rows; ++i) {
    const int32_t point = first[i] == i ? next_point[space.label_of(i)]++ : of_row[first[i]];
    (count[point]++ ? next_duplicate[last_row[point]] : row[point]) = i;
    last_row[point] = i;
    of_row[i] = point;
  }
  const std::vector<int32_t>& duplicate_counts = space.metric().duplicate_counts;
  for (size_t i = 0; i < duplicate_counts.size(); ++i) count[of_row[i]] += duplicate_counts[i] - 1;
}

void Points::reorder(std::span<const int32_t> order) {
  // `of_row` is rebuilt last, and is the scratch space until then.
  of_row.resize(next_duplicate.size());
  for (std::vector<int32_t>* values : {&row, &count}) {
    std::ranges::copy(*values, of_row.begin());
    for (int32_t i = 0; i < size(); ++i) (*values)[i] = of_row[order[i]];
  }
  for (int32_t point = 0; point < size(); ++point) {
    for (int32_t i = row[point]; i >= 0; i = next_duplicate[i]) of_row[i] = point;
  }
}

}  // namespace noisecore::neighbors
