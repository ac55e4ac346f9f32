// Seeded random numbers that are the same with every standard library.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace noisecore {

// SplitMix64's finaliser: every input bit affects every output bit.
constexpr uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix_bits(seed)) {}

  uint64_t next() { return mix_bits(state_ += 0x9e3779b97f4a7c15); }

  // Uniform in [0, bound).
  uint32_t next_below(uint32_t bound) {
    return static_cast<uint32_t>(((next() >> 32) * bound) >> 32);
  }

  // Uniform in [0, 1).
  double next_uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::span<T> items) {
    for (auto remaining = static_cast<uint32_t>(items.size()); remaining > 1; --remaining) {
      std::swap(items[remaining - 1], items[next_below(remaining)]);
    }
  }

 private:
  uint64_t state_;
};

}  // namespace noisecore
