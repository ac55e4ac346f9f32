// Screens all points against each other. Distance is symmetric, so each pair is computed once and
// pushed to the candidate lists of both points, which halves the cost of a scan.
//
// The final lists equal those of Searcher's own scan, in whatever order the pairs are visited.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/neighbors/index.hpp"

namespace noisecore::neighbors {

class PairScan {
 public:
  // Whether it saves time, and its lists fit the memory limit.
  static bool is_useful(const Index& index, int k);

  // Requires is_useful(index, k).
  PairScan(const Index& index, int k);

  // The points are split into segments. A step screens one pair of segments.
  int64_t n_steps() const { return std::ssize(segments_) * (std::ssize(segments_) + 1) / 2; }
  // Threads may call it concurrently. Every step must be run exactly once.
  void run_steps(int64_t begin, int64_t end);

  bool is_complete(int k) const { return k == k_ && completed_steps_ == n_steps(); }
  size_t capacity() const { return capacity_; }
  // Copies the candidates of `point` in a class to `list`, in point order. Returns false if they
  // exceeded capacity().
  bool copy_list(int32_t point, int label, CandidateList& list) const;

 private:
  struct Segment {
    int label;
    int32_t begin, size;  // `begin` is relative to the class
    int32_t first_point;
  };
  struct Scratch;

  void scan_segments(size_t first, size_t second, Scratch& scratch);
  void push_values(int32_t point, int label, const float* values, int32_t first_point,
                   int32_t count);
  size_t get_list_index(int32_t point, int label) const {
    return size_t(label) * index_.points().size() + point;
  }

  Index index_;
  int k_;
  size_t capacity_;
  std::vector<Segment> segments_;
  std::vector<std::mutex> locks_;  // per segment, for the lists of its points
  std::vector<CandidateList> lists_;
  AlignedVector<float> top_k_;
  std::unique_ptr<NeighborCandidate[]> candidates_;
  std::atomic<int64_t> completed_steps_ = 0;
};

}  // namespace noisecore::neighbors
