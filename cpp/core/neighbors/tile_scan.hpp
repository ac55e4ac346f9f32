// One query against one float32 tile. For *.simd.cpp files only.
#pragma once

#include "core/neighbors/screen.hpp"
#include "core/simd/vector.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using neighbors::ColumnTerm;
using neighbors::kTilePoints;
using neighbors::Probe;

constexpr int kWidth = kLanes<float>;
constexpr int kTileVectors = kTilePoints / kWidth;

inline F32 apply_term(F32 difference, const ColumnTerm& term, float clamp_max) {
  return min(max(difference * term.scale + term.offset, splat(term.clamp_min)), splat(clamp_max));
}

// Set Fused only for screening values: not for Parzen sums, and not in the tree, whose tile count
// selects the search method and so must not depend on the CPU.
template <bool Squared, bool HasTerms, bool Fused>
inline void scan_tile(const float* tile, int columns, const Probe& probe, float* values) {
  F32 sums[kTileVectors] = {};
  for (int column = 0; column < columns; ++column, tile += kTilePoints) {
    const F32 center = splat(probe.center[column]);
    for (int v = 0; v < kTileVectors; ++v) {
      const F32 x = load(tile + v * kWidth);
      F32 difference = Squared && !HasTerms ? center - x : abs(center - x);
      if constexpr (HasTerms) {
        const ColumnTerm& term = probe.terms[column];
        difference = x == x ? apply_term(difference, term, term.clamp_max) : splat(term.missing);
      }
      if constexpr (Squared && Fused) {
        sums[v] = multiply_add_approx(difference, difference, sums[v]);
      } else {
        sums[v] += Squared ? difference * difference : difference;
      }
    }
  }
  for (int v = 0; v < kTileVectors; ++v) store(values + v * kWidth, sums[v]);
}

}  // namespace
}  // namespace noisecore::NOISECORE_ISA
