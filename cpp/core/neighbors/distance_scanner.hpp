// Exact distances from a batch of queries to all points within the search radius, and reductions
// over them. Holds one thread's scratch memory.
#pragma once

#include "core/neighbors/distance_kernels.hpp"
#include "core/neighbors/distance_tiles.hpp"
#include "core/neighbors/query_batch.hpp"

namespace noisecore::neighbors {

// Points selected by a DistanceScanner. A weight is initially the point's row count.
class SelectedPoints {
 public:
  explicit SelectedPoints(const DistanceTiles& distance_tiles);

  double sum_weights(int32_t begin) const {
    return distance_kernels().sum_values(&weights[begin], size - begin);
  }
  void scale_weights(int32_t begin, double factor) {
    for (int32_t i = begin; i < size; ++i) weights[i] *= factor;
  }
  WeightedRows view() const { return {rows.get(), weights.get(), size}; }

  int32_t size = 0;
  std::unique_ptr<double[]> distances, weights;
  std::unique_ptr<int32_t[]> rows;
};

class DistanceScanner {
 public:
  // With `leave_one_out`, a query from the indexed table is excluded from its point's count.
  DistanceScanner(const DistanceTiles& distance_tiles, SearchRadius search_radius,
                  bool leave_one_out);

  // Computes distances in batches, and calls visit(position in `rows` of the batch's first query).
  template <class Visit>
  void scan_rows(const Rows& source, std::span<const int32_t> rows, Visit visit) {
    for (size_t begin = 0; begin < rows.size(); begin += batch_size_) {
      batch_.load(source, rows.subspan(begin, std::min(batch_size_, rows.size() - begin)));
      compute_distances();
      visit(begin);
    }
  }

  size_t batch_size() const { return batch_size_; }
  std::span<const Query> queries() const { return batch_.queries(); }

  // Indexed by slot. Values for slots outside the search radius are unspecified.
  const double* distances(size_t query) const {
    return &distances_[query * distance_tiles_.n_slots()];
  }

  // Returns infinity for an empty class.
  double find_nearest_distance(size_t query, int label);
  Moments compute_moments(size_t query, int label, double center);
  // Appends the points with a distance in [low, high]. `high` must be within the search radius.
  void select_points(size_t query, int label, double low, double high, SelectedPoints& selection);

 private:
  struct QueryTerms {
    std::vector<double> center, weight, clamp_max, missing;
  };

  void compute_distances();
  void compute_bit_distances(int label);
  void compute_tile_distances(int label);
  void set_query_terms(size_t query);
  void finish_tile(size_t query, int32_t slot);
  template <class Visit>
  void visit_spans(size_t query, int label, Visit visit);

  const DistanceTiles& distance_tiles_;
  const Space& space_;
  bool leave_one_out_;
  size_t batch_size_;
  QueryBatch batch_;
  std::vector<double> counts_;
  AlignedVector<double> distances_;
  std::vector<QueryTerms> terms_;
  std::vector<uint64_t> query_words_;
};

}  // namespace noisecore::neighbors
