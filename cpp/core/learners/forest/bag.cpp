#include "core/learners/forest/bag.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace noisecore::forest {

Bag::Bag(const BootstrapSampler& sampler)
    : sampler_(sampler), draw_counts_(sampler.labels.size()), samples_(sampler.labels.size()) {}

std::span<BagSample> Bag::draw_samples(Random& random, uint64_t* out_of_bag) {
  std::ranges::fill(draw_counts_, 0);
  const auto n_units = static_cast<uint32_t>(sampler_.sampling_units.size());
  for (size_t n_remaining = sampler_.n_draws; n_remaining;) {
    // In batches, so that the cache misses overlap.
    int32_t units[256];
    const size_t count = std::min(n_remaining, std::size(units));
    for (size_t i = 0; i < count; ++i)
      units[i] = sampler_.sampling_units[random.next_below(n_units)];
    for (size_t i = 0; i < count; ++i) ++draw_counts_[units[i]];
    n_remaining -= count;
  }
  if (!sampler_.n_draws) {
    for (int32_t unit : sampler_.sampling_units) ++draw_counts_[unit];
  }

  const size_t n_rows = sampler_.labels.size();
  size_t count = 0;
  for (size_t first = 0; first < n_rows; first += 64) {
    uint64_t in_bag = 0;
    for (size_t row = std::min(n_rows, first + 64); row-- > first;) {
      in_bag = 2 * in_bag + (draw_counts_[sampler_.unit_of_row[row]] != 0);
    }
    out_of_bag[first / 64] = ~in_bag;
    for (; in_bag; in_bag &= in_bag - 1) {
      const size_t row = first + std::countr_zero(in_bag);
      if (sampler_.weights[row] == 0) continue;
      samples_[count++] = {draw_counts_[sampler_.unit_of_row[row]], uint32_t(row),
                           uint32_t(sampler_.labels[row])};
    }
  }

  const std::span<BagSample> drawn(samples_.data(), count);
  const auto get_sample_weight = [&](const BagSample& sample) {
    return uint32_t(sample.count_weight) * sampler_.weights[sample.row];
  };
  double total = 0;
  for (const BagSample& sample : drawn) total += get_sample_weight(sample);
  // A power-of-two scale keeps integer weights exact. The total is below 2^31, so rounding weights
  // up to 1 cannot overflow 32 bits.
  const double scale = count ? std::ldexp(1.0, 30 - std::ilogb(total)) : 0;
  for (BagSample& sample : drawn) {
    sample.count_weight = CountWeight{1} << 32 |
                          std::max(1u, static_cast<uint32_t>(get_sample_weight(sample) * scale));
  }
  return drawn;
}

void hash_rows(const BinMatrix& bins, std::span<const int32_t> columns, uint64_t* hashes) {
  std::fill_n(hashes, bins.n_rows, 0);
  constexpr size_t kTileRows = 1024;
  for (size_t first = 0; first < bins.n_rows; first += kTileRows) {
    for (int32_t column : columns) {
      const uint8_t* column_bins = bins.column(column);
      for (size_t row = first; row < std::min(bins.n_rows, first + kTileRows); ++row) {
        hashes[row] = mix_bits(hashes[row] + column_bins[row * bins.row_stride] + 1);
      }
    }
  }
}

}  // namespace noisecore::forest
