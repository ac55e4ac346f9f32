#include "core/parzen/fused.hpp"

#include "core/neighbors/tile_scan.hpp"
#include "core/simd/exponential.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

using namespace parzen;
using neighbors::TileView;

// `shift` is updated when a term would exceed 2^16. Terms below 2^-64 are clamped to 2^-64.
constexpr float kHeadroom = 16, kMaxDecay = 64;

template <bool HasTerms>
void add_marked_tiles(const TileView& view, const Probe& probe, const TileRun& run,
                      GaussianSum& state) {
  const float rate = state.rate, headroom = kHeadroom / rate, max_decay = kMaxDecay / rate;
  LaneSums<float> sums, moments;
  for (int32_t tile = run.first_tile; tile < run.end_tile; ++tile) {
    if (!(run.query_masks[tile] & run.bit)) continue;
    const size_t begin = size_t(tile) * kTilePoints;
    F32 values[kTileVectors], minima = splat(__builtin_inff());
    scan_tile<true, HasTerms, false>(view.tiles + begin * view.columns, view.columns, probe,
                                     reinterpret_cast<float*>(values));
    for (int v = 0; v < kTileVectors; ++v) {
      values[v] = load(run.counts + begin + v * kWidth) > 0 ? values[v] : splat(__builtin_inff());
      minima = min(minima, values[v]);
    }
    if (!mask_less_equal(minima, splat(state.shift + state.cutoff))) continue;
    if (mask_less_equal(minima, splat(state.shift - headroom))) {
      const float nearest = __builtin_bit_cast(float, reduce_min((I32)minima));
      const double exponent = (double(nearest) - state.shift) * rate;
      const double factor = exp2(splat(max(exponent, -500.0)))[0];
      state.sum = (state.sum + sums.total()) * factor;
      state.moment = (state.moment + moments.total()) * factor;
      state.shift = nearest;
      sums = moments = {};
    }
    for (int v = 0; v < kTileVectors; ++v) {
      const F32 excess = min(values[v] - state.shift, splat(max_decay));
      const F32 term = exp2(excess * -rate) * load(run.counts + begin + v * kWidth);
      sums.part(v) += term;
      moments.part(v) += term * (excess + state.shift);
    }
  }
  state.sum += sums.total();
  state.moment += moments.total();
}

void add_tiles(const TileView& view, const Probe& probe, const TileRun& run, GaussianSum& state) {
  (probe.terms ? add_marked_tiles<true> : add_marked_tiles<false>)(view, probe, run, state);
}

}  // namespace

const FusedKernels fused_kernels_table{add_tiles};

}  // namespace noisecore::NOISECORE_ISA
