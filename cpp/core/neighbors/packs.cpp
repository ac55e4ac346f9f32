#include "core/neighbors/packs.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace noisecore::neighbors {
namespace {

constexpr uint64_t kLowBits = 0x0101010101010101;

// The bit order does not affect a mismatch count, so bit j of byte i holds column 8j + i.
// `shift_to_plane` moves a plane's bit to the lowest bit of each byte of a word.
template <class Byte, class Shift>
void pack_planes(const Byte* codes, int columns, int planes, uint64_t* words,
                 Shift shift_to_plane) {
  for (int start = 0; start < columns; start += 64, words += planes) {
    uint64_t code_words[8] = {};
    if (columns - start >= 64) {
      std::memcpy(code_words, codes + start, 64);
    } else {
      std::memcpy(code_words, codes + start, columns - start);
    }
    for (int plane = 0; plane < planes; ++plane) {
      uint64_t bits = 0;
      for (int j = 0; j < 8; ++j) bits |= (shift_to_plane(code_words[j], plane) & kLowBits) << j;
      words[plane] = bits;
    }
  }
}

void pack_unary(const uint8_t* levels, int columns, int max_level, uint64_t* words) {
  pack_planes(levels, columns, max_level, words,
              [](uint64_t word, int plane) { return (word + (7 - plane) * kLowBits) >> 3; });
}

// Rounds an external query to the levels of `space`. As in quantize_row, clamping is not an error.
QuantizedRow pack_unary_query(const Space& space, const double* values, uint64_t* words) {
  std::vector<uint8_t> levels(space.rows().n_numeric);
  double error = 0;
  for (size_t i = 0; i < levels.size(); ++i) {
    const double scaled = (values[i] - space.scale().low[i]) * space.scale().weight[i];
    const double level = (scaled > 0 ? std::min(scaled, 1.0) : 0) * space.max_level();
    levels[i] = uint8_t(level + 0.5);
    error += std::abs(level - levels[i]);
  }
  pack_unary(levels.data(), int(levels.size()), space.max_level(), words);
  return {0, float(error)};
}

}  // namespace

bool Packs::can_pack(const Space& space, Packing packing) {
  const Rows& rows = space.rows();
  if (rows.any_missing() || space.metric().queries_incomplete) return false;
  if (packing == Packing::bits) {
    return !rows.n_numeric && rows.code_bytes == 1 && count_planes(space) <= kMaxPlanes &&
           !space.is_weighted() && rows.n_categorical < 1 << 24;
  }
  if (rows.n_categorical || space.metric().missing == MissingRule::farthest) return false;
  if (packing == Packing::unary) return space.max_level() > 0;
  return space.metric().euclidean == (packing == Packing::products) &&
         rows.n_numeric < INT32_MAX / kShortLevels;
}

Packs::Packs(const Space& space, const Points& points, Packing packing)
    : packing_(packing), squared_(space.metric().euclidean), first_slot_{0} {
  const Rows& rows = space.rows();
  const auto count_words = [&](int per_word) {
    return (rows.n_columns() + per_word - 1) / per_word;
  };
  switch (packing) {
    case Packing::bytes:
      levels_ = kByteLevels;
      words_ = count_words(8);
      break;
    case Packing::shorts:
      levels_ = kShortLevels;
      words_ = count_words(4);
      break;
    case Packing::products:
      fit_center_and_weights(space, points);
      words_ = count_words(4);
      break;
    case Packing::bits:
      planes_ = count_planes(space);
      words_ = count_words(64) * planes_;
      break;
    case Packing::unary:
      // Every differing bit counts, so the scan treats all words as one plane.
      levels_ = space.max_level();
      words_ = count_words(64) * space.max_level();
  }
  for (int label = 0; label < space.n_classes(); ++label) {
    const size_t n_packs = (points.class_size(label) + kPackPoints - 1) / kPackPoints;
    first_slot_.push_back(first_slot_.back() + n_packs * kPackPoints);
  }
  packs_.resize(first_slot_.back() * words_);
  level_sums_.resize(first_slot_.back());
  errors_.resize(first_slot_.back());

  std::vector<uint64_t> words(words_);
  for (int label = 0; label < space.n_classes(); ++label) {
    for (int32_t i = 0; i < points.class_size(label); ++i) {
      const int32_t point = points.class_begin[label] + i;
      rows.prefetch_numeric(points.row[std::min(point + 4, points.size() - 1)], 1024);
      const QuantizedRow quantized = pack_row(space, rows, points.row[point], words.data());
      const size_t slot = first_slot_[label] + i;
      level_sums_[slot] = quantized.level_sum;
      errors_[slot] = quantized.error;
      max_error_ = std::max(max_error_, quantized.error);
      uint64_t* out = &packs_[get_first_word(slot)];
      for (int word = 0; word < words_; ++word) out[size_t(word) * kPackPoints] = words[word];
    }
  }
}

// Centers on the mean of a sample, and scales the farthest point to kMaxPointNorm.
void Packs::fit_center_and_weights(const Space& space, const Points& points) {
  const Rows& rows = space.rows();
  const int32_t step = std::max(1, points.size() / 128), n_sampled = (points.size() - 1) / step + 1;
  std::vector<double> buffer;
  center_.resize(rows.n_numeric);
  for (int32_t point = 0; point < points.size(); point += step) {
    const double* values = rows.read_numeric(points.row[point], buffer);
    for (int i = 0; i < rows.n_numeric; ++i) center_[i] += values[i];
  }
  for (double& sum : center_) sum /= n_sampled;
  weights_ = space.scale().weight;
  double max_squared_norm = 1e-100;
  for (int32_t row = 0; row < rows.n_rows; ++row) {
    max_squared_norm =
        std::max(max_squared_norm,
                 exact_kernels().sum_differences(rows.read_numeric(row, buffer), center_.data(),
                                                 weights_.data(), rows.n_numeric, true));
  }
  // Rounding adds at most half a level per column to the norm.
  levels_ = (kMaxPointNorm - std::sqrt(rows.n_numeric)) / std::sqrt(max_squared_norm);
  for (double& weight : weights_) weight *= levels_;
}

PackedView Packs::view(int label) const {
  return {packing_, planes_, words_, packs_.data() + first_slot_[label] * words_,
          level_sums_.data() + first_slot_[label]};
}

QuantizedRow Packs::pack_row(const Space& space, const Rows& source, int32_t row,
                             uint64_t* words) const {
  if (is_exact()) {
    pack_planes(source.codes_of(row), source.n_categorical, planes_, words,
                [](uint64_t word, int plane) { return word >> plane; });
    return {0, 0};
  }
  if (packing_ == Packing::unary && &source == &space.rows()) {
    pack_unary(space.levels_of(row), source.n_numeric, space.max_level(), words);
    return {0, 0};
  }
  std::vector<double> buffer;
  const double* values = source.read_numeric(row, buffer);
  if (packing_ == Packing::unary) return pack_unary_query(space, values, words);
  if (packing_ == Packing::products) {
    return packed_kernels().quantize_centered_row(values, center_.data(), weights_.data(),
                                                  source.n_numeric, words);
  }
  return packed_kernels().quantize_row(values, space.scale().low.data(),
                                       space.scale().weight.data(), source.n_numeric, packing_,
                                       words);
}

QuantizedRow Packs::copy_point(int label, int32_t position, uint64_t* words) const {
  const size_t slot = first_slot_[label] + position;
  const uint64_t* stored = &packs_[get_first_word(slot)];
  for (int word = 0; words && word < words_; ++word)
    words[word] = stored[size_t(word) * kPackPoints];
  return {level_sums_[slot], errors_[slot]};
}

CandidateList Packs::make_list(float query_error, double tie_tolerance) const {
  // By the triangle inequality, a screened distance is within query_error + max_error_ of the true
  // one. The k-th value and that of a candidate each carry this error.
  CandidateList list{};
  list.squared = squared_;
  list.error_factor = 1 + 8 * FLT_EPSILON;
  list.error_margin = to_float(2.001 * (query_error + max_error_) + 2 * tie_tolerance * levels_);
  return list;
}

int Packs::count_planes(const Space& space) {
  return int(std::bit_width(unsigned(std::max(1, space.metric().max_categories - 1))));
}

}  // namespace noisecore::neighbors
