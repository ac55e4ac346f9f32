#include "core/neighbors/searcher.hpp"

#include <algorithm>
#include <cfloat>
#include <utility>

#include "core/interrupt.hpp"
#include "core/neighbors/pair_scan.hpp"

namespace noisecore::neighbors {
namespace {

void sort_by_distance(std::span<Neighbor> neighbors) {
  std::ranges::sort(neighbors, [](const Neighbor& a, const Neighbor& b) {
    return a.distance < b.distance || (a.distance == b.distance && a.point < b.point);
  });
}

// Sorts `neighbors`, and returns the number within `radius`.
size_t select_in_radius(std::span<Neighbor> neighbors, double radius) {
  sort_by_distance(neighbors);
  return std::ranges::upper_bound(neighbors, radius, {}, &Neighbor::distance) - neighbors.begin();
}

// Sorts `neighbors`, makes the nearest weights sum to k, and returns the number with a weight.
size_t assign_tie_weights(std::span<Neighbor> neighbors, int64_t k, double tolerance) {
  sort_by_distance(neighbors);
  size_t kth = 0;
  for (int64_t rows = 0; kth < neighbors.size() && (rows += neighbors[kth].count) < k;) ++kth;
  if (kth == neighbors.size()) return kth;

  const double kth_distance = neighbors[kth].distance;
  size_t first = 0, end = kth;
  int64_t n_tied = 0;
  for (; neighbors[first].distance < kth_distance - tolerance; ++first) k -= neighbors[first].count;
  while (end < neighbors.size() && neighbors[end].distance <= kth_distance + tolerance) ++end;
  end = std::max(end, kth + 1);
  for (size_t i = first; i < end; ++i) n_tied += neighbors[i].count;
  for (size_t i = first; i < end; ++i) neighbors[i].weight *= double(k) / double(n_tied);
  return end;
}

}  // namespace

Searcher::Searcher(const Index& index, int k, Detail detail, double tie_tolerance)
    : index_(index),
      k_(index.space().metric().duplicate_counts.empty() ? std::min(k, index.space().rows().n_rows)
                                                         : k),
      detail_(detail),
      tie_tolerance_(tie_tolerance),
      pair_scan_(index.pair_scan()) {
  if (pair_scan_ && !(pair_scan_->is_complete(k_) && tie_tolerance == kTieTolerance))
    pair_scan_ = nullptr;
  if (index.search() != SearchMethod::tree) values_.resize(kPackBatch * kScanPoints);
  if (const Packs* packs = index.packs()) query_words_.resize(size_t(kPackBatch) * packs->words());
}

Searcher::Searcher(const Index& index, double radius) : Searcher(index, 1, kWithDistances) {
  radius_ = radius;
  pair_scan_ = nullptr;
}

void Searcher::allocate_states(size_t n_queries) {
  const size_t batch_size = index_.search() == SearchMethod::tree ? 1 : kPackBatch;
  while (states_.size() < std::min(n_queries, batch_size)) {
    QueryState& state = states_.emplace_back();
    state.index = &index_;
    state.top_k.resize(get_top_k_size(k_));
  }
}

void Searcher::set_query(QueryState& state, const Rows& source, int32_t row, int32_t self) {
  const Space& space = index_.space();
  space.set_query(state.result.query, source, row);
  state.result.neighbors.clear();
  state.result.class_end.clear();
  state.self = self;

  CandidateList& list = state.list = {};
  const Packs*& packs = state.packs = index_.packs();
  if (packs) {
    const int label = state.result.query.label;
    if (self < 0) state.words.resize(packs->words());
    const QuantizedRow quantized =
        self < 0 ? packs->pack_row(space, source, row, state.words.data())
                 : packs->copy_point(label, self - index_.points().class_begin[label], nullptr);
    state.level_sum = quantized.level_sum;
    if (!packs->can_screen(quantized)) packs = nullptr;
    if (packs) list = packs->make_list(quantized.error, tie_tolerance_);
  }
  list.top_k = state.top_k.data();
  list.candidates = state.candidates.get();
  if (packs) return;

  const Query& query = state.result.query;
  state.probe.set_query(space, query);
  if (index_.search() == SearchMethod::tiles && !source.missing_columns(row).empty()) {
    state.probe.set_missing_tiles(
        query, index_.tiles().get_missing_tiles(space, index_.points(), query.label));
  }
  // The k-th screened value and that of a candidate each carry the screening error.
  list.squared = space.metric().euclidean;
  list.error_factor = float(1 + 3 * state.probe.relative_error);
  list.error_margin = float(3 * state.probe.error + 2 * tie_tolerance_);
  if (!state.probe.is_lower_bound) return;
  list.context = &state;
  list.refine = [](const void* context, int32_t point) {
    const QueryState& query_state = *static_cast<const QueryState*>(context);
    const double distance = query_state.index->space().compute_distance(
        query_state.result.query, query_state.index->points().row[point]);
    return float(
        std::min<double>(query_state.list.squared ? distance * distance : distance, FLT_MAX));
  };
}

void Searcher::reserve_candidates(QueryState& state, size_t extra) {
  const size_t required_capacity = state.list.size + extra;
  if (required_capacity <= state.capacity) return;
  state.capacity = std::max(required_capacity, 2 * state.capacity);
  auto buffer = std::make_unique_for_overwrite<NeighborCandidate[]>(state.capacity);
  std::copy_n(state.candidates.get(), state.list.size, buffer.get());
  state.candidates = std::move(buffer);
  state.list.candidates = state.candidates.get();
}

void Searcher::reset_candidates(QueryState& state, int label) const {
  CandidateList& list = state.list;
  const Query& query = state.result.query;
  list.k = k_;
  if (state.self >= 0 && query.label == label) {
    // Missing values give duplicates a positive distance.
    const bool is_complete = query.rows->missing_columns(query.row).empty();
    list.k = count_screened_points(k_, is_complete ? index_.points().count[state.self] - 1 : 0);
  }
  list.limit = INFINITY;
  list.size = 0;
  std::ranges::fill(state.top_k, INFINITY);
  if (!radius_) return;
  const double levels = state.packs ? state.packs->levels() : 1;
  const double limit = *radius_ * levels * list.error_factor + list.error_margin;
  list.limit = to_float(list.squared ? limit * limit : limit);
  list.has_fixed_limit = true;
}

void Searcher::search_batch(std::span<QueryState> batch) {
  if ((queries_since_poll_ += batch.size()) >= kPackBatch) {
    queries_since_poll_ = 0;
    poll_interrupt();
  }
  for (int label = 0; label < index_.space().n_classes(); ++label) {
    for (QueryState& state : batch) reset_candidates(state, label);
    const int32_t n_points = index_.points().class_size(label);
    if (n_points && index_.search() == SearchMethod::tree) {
      QueryState& state = batch.front();
      reserve_candidates(state, n_points);
      tiles_scanned_ += screen_kernels().search_tree(
          index_.tiles().view(index_.points(), label),
          state.probe.make_probe(index_.space(), state.result.query, label), state.list);
    } else if (n_points) {
      if (index_.packs()) scan_packs(batch, label);
      if (!std::ranges::all_of(batch, &QueryState::packs)) scan_tiles(batch, label);
    }
    for (QueryState& state : batch) finalize_neighbors(state);
  }
}

void Searcher::scan_packs(std::span<QueryState> batch, int label) {
  const Points& points = index_.points();
  const Packs& packs = *index_.packs();
  QueryState* pending[kPackBatch];
  int32_t level_sums[kPackBatch];
  int n_pending = 0;
  for (QueryState& state : batch) {
    if (!state.packs) continue;
    uint64_t* words = &query_words_[size_t(n_pending) * packs.words()];
    if (state.self < 0) {
      std::ranges::copy(state.words, words);
    } else {
      if (pair_scan_) {
        reserve_candidates(state, pair_scan_->capacity());
        if (pair_scan_->copy_list(state.self, label, state.list)) continue;
      }
      const int query_label = state.result.query.label;
      packs.copy_point(query_label, state.self - points.class_begin[query_label], words);
    }
    level_sums[n_pending] = state.level_sum;
    pending[n_pending++] = &state;
  }
  for (int32_t begin = 0; n_pending && begin < points.class_size(label); begin += kScanPoints) {
    const int32_t end = std::min(begin + kScanPoints, points.class_size(label));
    packed_kernels().scan(packs.view(label), {query_words_.data(), level_sums, n_pending}, begin,
                          end, values_.data(), kScanPoints);
    for (int q = 0; q < n_pending; ++q) {
      reserve_candidates(*pending[q], end - begin);
      screen_kernels().push_candidates(pending[q]->list, &values_[q * kScanPoints],
                                       points.class_begin[label] + begin, end - begin);
    }
  }
}

void Searcher::scan_tiles(std::span<QueryState> batch, int label) {
  const ScreenKernels& kernels = screen_kernels();
  const TileView view = index_.tiles().view(index_.points(), label);
  Probe probes[kPackBatch];
  for (size_t q = 0; q < batch.size(); ++q) {
    if (batch[q].packs) continue;
    probes[q] = batch[q].probe.make_probe(index_.space(), batch[q].result.query, label);
  }
  // Each step scans as many float32 tiles as stay in the L1 cache for all queries of the batch.
  const int32_t step = std::min(kScanPoints, std::max(1, 128 / view.columns) * kTilePoints);
  for (int32_t begin = 0; begin < view.n_points; begin += step) {
    const int32_t end = std::min(begin + step, view.n_points);
    for (size_t q = 0; q < batch.size(); ++q) {
      if (batch[q].packs) continue;
      const TileProbe& probe = batch[q].probe;
      if (probe.has_missing_tiles()) {
        kernels.scan_incomplete_tiles(view, probes[q],
                                      probe.make_incomplete_query(index_.tiles(), label), begin,
                                      end, values_.data());
      } else {
        kernels.scan_tiles(view, probes[q], begin, end, values_.data());
      }
      reserve_candidates(batch[q], end - begin);
      kernels.push_candidates(batch[q].list, values_.data(), view.first_point + begin, end - begin);
    }
  }
}

void Searcher::finalize_neighbors(QueryState& state) {
  const Points& points = index_.points();
  const CandidateList& list = state.list;
  const int32_t n_remaining =
      filter_candidates(list.candidates, list.size, list.limit, list.candidates);
  n_candidates_ += n_remaining;

  std::vector<Neighbor>& neighbors = state.result.neighbors;
  const size_t begin = neighbors.size();
  neighbors.resize(begin + n_remaining);
  size_t end = begin;
  int64_t n_rows = 0;
  for (int32_t i = 0; i < n_remaining; ++i) {
    const auto [value, point] = list.candidates[i];
    const int32_t count = points.count[point] - (point == state.self);
    neighbors[end] = {point, count, value, double(count)};
    end += count > 0;
    n_rows += count;
  }
  if (detail_ == kWithDistances || n_rows > k_) {
    std::span class_neighbors(neighbors.data() + begin, end - begin);
    class_neighbors = class_neighbors.first(compute_distances(state, class_neighbors));
    end = begin + (radius_ ? select_in_radius(class_neighbors, *radius_)
                           : assign_tie_weights(class_neighbors, k_, tie_tolerance_));
  }
  neighbors.resize(end);
  state.result.class_end.push_back(end);
}

void Searcher::set_exact_distances(const Query& query, std::span<Neighbor> neighbors) const {
  const Space& space = index_.space();
  const std::vector<int32_t>& rows = index_.points().row;
  for (const Neighbor& neighbor : neighbors)
    space.rows().prefetch_numeric(rows[neighbor.point], 1024);
  for (Neighbor& neighbor : neighbors) {
    neighbor.distance = space.compute_distance(query, rows[neighbor.point]);
  }
}

// Replaces screened values by distances. Returns the number of leading neighbours that remain.
size_t Searcher::compute_distances(const QueryState& state,
                                   std::span<Neighbor> class_neighbors) const {
  const Packs* packs = state.packs;
  const CandidateList& list = state.list;
  const auto to_levels = [&](double value) { return list.squared ? std::sqrt(value) : value; };
  if (packs && packs->is_exact()) {
    for (Neighbor& neighbor : class_neighbors) neighbor.distance = to_levels(neighbor.distance);
    return class_neighbors.size();
  }
  if (!packs || radius_) {
    set_exact_distances(state.result.query, class_neighbors);
    return class_neighbors.size();
  }

  // Long rows are expensive to load, so the candidates are taken in three groups, by value.
  std::span<Neighbor> remaining = class_neighbors;
  const auto take_up_to = [&](double levels) {
    const double limit = list.squared ? std::copysign(levels * levels, levels) : levels;
    size_t n_taken = 0;
    for (Neighbor& neighbor : remaining) {
      const bool is_taken = neighbor.distance <= limit;
      std::swap(neighbor, remaining[n_taken]);
      n_taken += is_taken;
    }
    return std::exchange(remaining, remaining.subspan(n_taken)).first(n_taken);
  };
  // 1. Points proven to be in the top k need no distance.
  if (detail_ == kWeightsOnly) {
    // A lower bound on the position of the k-th row's point, even if all duplicates precede it.
    int64_t n_duplicates = 0;
    for (const Neighbor& neighbor : class_neighbors) n_duplicates += neighbor.count - 1;
    const int64_t position = std::min<int64_t>(list.k, k_ - n_duplicates) - 1;
    if (position >= 0) {
      const double levels =
          (to_levels(state.top_k[position]) - list.error_margin) / list.error_factor;
      for (Neighbor& neighbor : take_up_to(levels)) neighbor.distance = -1;
    }
  }
  // 2. The k lowest values give an upper bound on the k-th distance, without screening error.
  const auto lowest = take_up_to(to_levels(state.top_k[list.k - 1]) * list.error_factor);
  set_exact_distances(state.result.query, lowest);
  double upper_bound = 0;
  for (const Neighbor& neighbor : lowest) upper_bound = std::max(upper_bound, neighbor.distance);
  // 3. Any other point must be within its own screening error of that bound.
  set_exact_distances(
      state.result.query,
      take_up_to((upper_bound * packs->levels() + list.error_margin / 2) * list.error_factor));
  return class_neighbors.size() - remaining.size();
}

}  // namespace noisecore::neighbors
