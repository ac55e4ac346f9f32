// Finds the k nearest rows of each class. Holds one thread's scratch memory.
#pragma once

#include <memory>

#include "core/neighbors/index.hpp"

namespace noisecore::neighbors {

// Rows within this tolerance of the k-th distance get equal parts of the remaining weight.
constexpr double kTieTolerance = 1e-12;

// The length of CandidateList::top_k.
inline size_t get_top_k_size(int k) { return (size_t(k) + 16) / 16 * 16; }

// CandidateList::k in the class of an indexed query. Screening counts points, not rows, including
// the query's point, whose other rows at distance zero are its nearest.
inline int count_screened_points(int k, int32_t n_zero_distance_duplicates) {
  return std::max(1, k + 1 - n_zero_distance_duplicates);
}

// Copies the candidates in `limit` to `out`, which may equal `candidates`, and returns their count.
inline int32_t filter_candidates(const NeighborCandidate* candidates, int32_t size, float limit,
                                 NeighborCandidate* out) {
  int32_t n_copied = 0;
  for (int32_t i = 0; i < size; ++i) {
    const NeighborCandidate candidate = candidates[i];
    out[n_copied] = candidate;
    n_copied += candidate.value <= limit;
  }
  return n_copied;
}

struct Neighbor {
  int32_t point;
  int32_t count;  // the point's row count, excluding the query
  double distance;
  double weight;  // `count`, or a fraction of it for a tie at the k-th distance
};

// The neighbours of one query, by class. The weights of a class sum to min(k, its row count).
struct SearchResult {
  Query query;
  std::vector<Neighbor> neighbors;
  std::vector<size_t> class_end;

  std::span<const Neighbor> in_class(int label) const {
    const size_t begin = label ? class_end[label - 1] : 0;
    return {neighbors.data() + begin, class_end[label] - begin};
  }
};

class Searcher {
 public:
  // kWithDistances sorts the neighbours of a class by distance. kWeightsOnly computes float64
  // distances only where screening is inconclusive; `distance` and the order are then unspecified.
  enum Detail { kWeightsOnly, kWithDistances };

  Searcher(const Index& index, int k, Detail detail, double tie_tolerance = kTieTolerance);
  // Finds all rows at a distance of at most `radius`, sorted by distance.
  Searcher(const Index& index, double radius);

  // Calls visit(position, result) for each of `points`. A row is not a neighbour of itself.
  template <class Visit>
  void search_points(std::span<const int32_t> points, Visit visit) {
    search(points.size(), visit, [&](QueryState& state, size_t i) {
      set_query(state, index_.space().rows(), index_.points().row[points[i]], points[i]);
    });
  }

  // The same for all rows of an external table.
  template <class Visit>
  void search_rows(const Rows& source, Visit visit) {
    search(source.n_rows, visit,
           [&](QueryState& state, size_t i) { set_query(state, source, int32_t(i), -1); });
  }

  // The same for `rows` of the indexed table or of an external table.
  template <class Visit>
  void search_rows(const Rows& source, std::span<const int32_t> rows, Visit visit) {
    search(rows.size(), visit, [&](QueryState& state, size_t i) {
      set_query(state, source, rows[i], index_.point_at(source, rows[i]));
    });
  }

  int64_t tiles_scanned() const { return tiles_scanned_; }
  int64_t n_candidates() const { return n_candidates_; }

 private:
  struct QueryState {
    SearchResult result;
    const Index* index;
    int32_t self;
    const Packs* packs;  // null if the query is screened in float32
    TileProbe probe;
    std::vector<uint64_t> words;  // of an external query, for packs
    int32_t level_sum;
    CandidateList list;
    AlignedVector<float> top_k;
    std::unique_ptr<NeighborCandidate[]> candidates;
    size_t capacity = 0;
  };

  template <class Visit, class SetQuery>
  void search(size_t count, Visit visit, SetQuery set_state_query) {
    allocate_states(count);
    for (size_t begin = 0; begin < count; begin += states_.size()) {
      const std::span batch(states_.data(), std::min(states_.size(), count - begin));
      for (size_t i = 0; i < batch.size(); ++i) set_state_query(batch[i], begin + i);
      search_batch(batch);
      for (size_t i = 0; i < batch.size(); ++i) visit(begin + i, batch[i].result);
    }
  }

  void allocate_states(size_t n_queries);
  void set_query(QueryState& state, const Rows& source, int32_t row, int32_t self);
  void search_batch(std::span<QueryState> batch);
  void reset_candidates(QueryState& state, int label) const;
  void scan_packs(std::span<QueryState> batch, int label);
  void scan_tiles(std::span<QueryState> batch, int label);
  void finalize_neighbors(QueryState& state);
  size_t compute_distances(const QueryState& state, std::span<Neighbor> class_neighbors) const;
  void set_exact_distances(const Query& query, std::span<Neighbor> neighbors) const;
  static void reserve_candidates(QueryState& state, size_t extra);

  const Index& index_;
  int k_;
  Detail detail_;
  double tie_tolerance_;
  std::optional<double> radius_;
  const PairScan* pair_scan_;
  std::vector<QueryState> states_;
  AlignedVector<float> values_;
  std::vector<uint64_t> query_words_;
  int64_t n_candidates_ = 0;
  int64_t tiles_scanned_ = 0;
  int64_t queries_since_poll_ = 0;
};

}  // namespace noisecore::neighbors
