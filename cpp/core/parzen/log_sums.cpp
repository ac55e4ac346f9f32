#include "core/parzen/log_sums.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <numbers>

#include "core/parzen/fused.hpp"

namespace noisecore::parzen {
namespace {

using namespace neighbors;

// The total error bound of 1e-4, minus the errors of exp2, the accumulation and tail truncation.
constexpr double kMaxDistanceError = 8e-5;

double compute_checked_log_sum(const GaussianSum& state, const TileProbe& probe, double rate) {
  if (state.sum == 0) return -INFINITY;
  // A term's error is concave in its squared distance, so its value at the mean bounds the sum's.
  const double mean = std::max(state.moment / state.sum, 0.0);
  const double error =
      rate * (probe.error * (2 * std::sqrt(mean) + probe.error) + probe.relative_error * mean);
  return error < kMaxDistanceError ? std::log(state.sum) - rate * state.shift : NAN;
}

}  // namespace

void write_exact_log_sums(const DistanceTiles& distance_tiles, const Rows& source,
                          std::span<const int32_t> rows, const Window& window, bool leave_one_out,
                          double* out) {
  DistanceScanner scanner(distance_tiles, window.search_radius(), leave_one_out);
  SelectedPoints selection(distance_tiles);
  scanner.scan_rows(source, rows, [&](size_t) {
    for (size_t q = 0; q < scanner.queries().size(); ++q) {
      for (int label = 0; label < distance_tiles.index().space().n_classes(); ++label) {
        selection.size = 0;
        const double log_scale = window.select_weighted_points(scanner, q, label, selection);
        *out++ = log_scale + std::log(selection.sum_weights(0));
      }
    }
  });
}

void write_float32_log_sums(const Index& index, const Rows& source, std::span<const int32_t> rows,
                            const Window& window, bool leave_one_out, double* out) {
  const Space& space = index.space();
  const Points& points = index.points();
  const int n_classes = space.n_classes();
  std::fill_n(out, rows.size() * n_classes, NAN);
  if (window.rate() < 1e-15 || window.rate() > 1e25) return;

  std::vector<std::vector<float>> counts;
  QueryBatch batch(index, window.search_radius());
  for (int label = 0; label < n_classes; ++label) {
    const auto first = points.count.begin() + points.class_begin[label];
    counts.emplace_back(first, first + points.class_size(label));
    counts.back().resize(batch.query_masks(label).size() * kTilePoints);
  }
  const GaussianSum empty{.rate = float(window.rate() * std::numbers::log2e),
                          .cutoff = float(window.search_radius().squared_margin),
                          .shift = FLT_MAX / 2,
                          .sum = 0,
                          .moment = 0};
  const int32_t tiles_in_cache = std::clamp(192 / source.n_columns(), 1, 32);
  std::vector<TileProbe> tile_probes(QueryBatch::kMaxQueries);

  for (size_t begin = 0; begin < rows.size(); begin += QueryBatch::kMaxQueries) {
    batch.load(source,
               rows.subspan(begin, std::min<size_t>(QueryBatch::kMaxQueries, rows.size() - begin)));
    const auto queries = batch.queries();
    uint32_t usable_mask = 0;
    for (size_t q = 0; q < queries.size(); ++q) {
      tile_probes[q].set_query(space, queries[q]);
      usable_mask |= uint32_t(!tile_probes[q].is_lower_bound) << q;
    }
    for (int label = 0; label < n_classes; ++label) {
      const TileView view = index.tiles().view(points, label);
      const auto masks = batch.query_masks(label);
      Probe probes[QueryBatch::kMaxQueries];
      GaussianSum sums[QueryBatch::kMaxQueries];
      float* self_counts[QueryBatch::kMaxQueries];
      for (size_t q = 0; q < queries.size(); ++q) {
        probes[q] = tile_probes[q].make_probe(space, queries[q], label);
        sums[q] = empty;
        self_counts[q] = leave_one_out && queries[q].label == label
                             ? &counts[label][batch.point_of(q) - view.first_point]
                             : nullptr;
      }
      for (int32_t tile = 0; tile < std::ssize(masks); tile += tiles_in_cache) {
        const int32_t end = std::min(tile + tiles_in_cache, int32_t(masks.size()));
        uint32_t pending = 0;
        for (int32_t i = tile; i < end; ++i) pending |= masks[i] & usable_mask;
        for (; pending; pending &= pending - 1) {
          const int q = std::countr_zero(pending);
          if (self_counts[q]) --*self_counts[q];
          fused_kernels().add_tiles(
              view, probes[q], {tile, end, masks.data(), 1u << q, counts[label].data()}, sums[q]);
          if (self_counts[q]) ++*self_counts[q];
        }
      }
      for (size_t q = 0; q < queries.size(); ++q) {
        if (usable_mask >> q & 1)
          out[(begin + q) * n_classes + label] =
              compute_checked_log_sum(sums[q], tile_probes[q], window.rate());
      }
    }
  }
}

}  // namespace noisecore::parzen
