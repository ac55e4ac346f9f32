#include "core/neighbors/pair_scan.hpp"

#include <algorithm>
#include <utility>

#include "core/interrupt.hpp"
#include "core/neighbors/searcher.hpp"

namespace noisecore::neighbors {
namespace {

// Not a power of two, so that the rows of a transposition map to different cache sets.
constexpr int kStride = kScanPoints + 16;
// With shorter rows, a second scan costs less than transposing and keeping all lists.
constexpr int kMinWords = 6;
// The same for small classes, each of which needs a list per point.
constexpr int64_t kMinWordsPerClass = 4096;
constexpr size_t kMaxListBytes = size_t(1) << 26;
// Candidates per neighbour.
constexpr size_t kMinCapacity = 3, kMaxCapacity = 16;
// No value is in this limit.
constexpr float kOverflowLimit = -1;

// The lists may take kMaxListBytes plus the size of the packs.
size_t compute_capacity(const Index& index, int k) {
  const size_t n_points = index.points().size();
  const size_t list_bytes = (kMaxListBytes + n_points * index.packs()->words() * sizeof(uint64_t)) /
                            (n_points * index.space().n_classes());
  const size_t fixed_bytes = sizeof(CandidateList) + get_top_k_size(k) * sizeof(float);
  if (list_bytes < fixed_bytes) return 0;
  return std::min((list_bytes - fixed_bytes) / sizeof(NeighborCandidate),
                  kMaxCapacity * std::max<size_t>(k, 4));
}

}  // namespace

struct PairScan::Scratch {
  std::vector<uint64_t> words;
  std::vector<int32_t> level_sums = std::vector<int32_t>(kScanPoints);
  AlignedVector<float> values = AlignedVector<float>(kPackBatch * kStride);
  AlignedVector<float> transposed = AlignedVector<float>(kScanPoints * kStride);
};

bool PairScan::is_useful(const Index& index, int k) {
  return index.packs() && index.packs()->words() >= kMinWords &&
         int64_t(index.points().size()) * index.packs()->words() >=
             kMinWordsPerClass * index.space().n_classes() &&
         k < index.points().size() && compute_capacity(index, k) >= kMinCapacity * (size_t(k) + 1);
}

PairScan::PairScan(const Index& index, int k)
    : index_(index), k_(k), capacity_(compute_capacity(index, k)) {
  const Points& points = index.points();
  const int n_classes = index.space().n_classes();
  for (int label = 0; label < n_classes; ++label) {
    for (int32_t begin = 0; begin < points.class_size(label); begin += kScanPoints) {
      segments_.push_back({label, begin, std::min(kScanPoints, points.class_size(label) - begin),
                           points.class_begin[label] + begin});
    }
  }
  locks_ = std::vector<std::mutex>(segments_.size());
  lists_.resize(size_t(n_classes) * points.size());
  top_k_.assign(lists_.size() * get_top_k_size(k), INFINITY);
  candidates_ = std::make_unique_for_overwrite<NeighborCandidate[]>(lists_.size() * capacity_);
  for (const Segment& segment : segments_) {
    for (int32_t i = 0; i < segment.size; ++i) {
      const int32_t point = segment.first_point + i;
      const float error =
          index.packs()->copy_point(segment.label, segment.begin + i, nullptr).error;
      for (int label = 0; label < n_classes; ++label) {
        const size_t list_index = get_list_index(point, label);
        CandidateList& list = lists_[list_index] = index.packs()->make_list(error, kTieTolerance);
        list.k = label == segment.label ? count_screened_points(k, points.count[point] - 1) : k;
        list.limit = INFINITY;
        list.top_k = &top_k_[list_index * get_top_k_size(k)];
        list.candidates = &candidates_[list_index * capacity_];
      }
    }
  }
}

void PairScan::run_steps(int64_t begin, int64_t end) {
  const Packs& packs = *index_.packs();
  Scratch scratch{.words = std::vector<uint64_t>(size_t(kScanPoints) * packs.words())};
  // Steps enumerate the pairs first <= second, by `first`.
  int64_t first_step = 0;
  for (size_t first = 0; first_step < end; first_step += segments_.size() - first++) {
    const size_t second_begin = first + std::max<int64_t>(0, begin - first_step);
    const size_t second_end = std::min(segments_.size(), size_t(first + end - first_step));
    if (second_begin >= second_end) continue;
    const Segment& queries = segments_[first];
    for (int32_t i = 0; i < queries.size; ++i) {
      uint64_t* words = &scratch.words[size_t(i) * packs.words()];
      scratch.level_sums[i] = packs.copy_point(queries.label, queries.begin + i, words).level_sum;
    }
    for (size_t second = second_begin; second < second_end; ++second) {
      poll_interrupt();
      scan_segments(first, second, scratch);
    }
  }
  completed_steps_ += end - begin;
}

void PairScan::scan_segments(size_t first, size_t second, Scratch& scratch) {
  const Packs& packs = *index_.packs();
  const Segment &queries = segments_[first], &points = segments_[second];
  for (int32_t start = 0; start < queries.size; start += kPackBatch) {
    // Within one segment, the points before a batch have already been its queries.
    const int32_t n_skipped = first == second ? start : 0, n_points = points.size - n_skipped;
    const PackedQueries batch{&scratch.words[size_t(start) * packs.words()],
                              &scratch.level_sums[start],
                              std::min(kPackBatch, queries.size - start)};
    packed_kernels().scan(packs.view(points.label), batch, points.begin + n_skipped,
                          points.begin + points.size, scratch.values.data(), kStride);
    screen_kernels().transpose_values(scratch.values.data(), batch.count, n_points, kStride,
                                      &scratch.transposed[n_skipped * kStride + start]);
    const std::lock_guard lock(locks_[first]);
    for (int q = 0; q < batch.count; ++q) {
      push_values(queries.first_point + start + q, points.label, &scratch.values[q * kStride],
                  points.first_point + n_skipped, n_points);
    }
  }
  const std::lock_guard lock(locks_[second]);
  const CandidateList* lists = &lists_[get_list_index(points.first_point, queries.label)];
  for (int32_t i = 0; i < points.size; ++i) {
    const CandidateList& later = lists[std::min(i + 4, points.size - 1)];
    __builtin_prefetch(later.candidates + later.size, 1);
    push_values(points.first_point + i, queries.label, &scratch.transposed[i * kStride],
                queries.first_point, first == second ? i - i % kPackBatch : queries.size);
  }
}

void PairScan::push_values(int32_t point, int label, const float* values, int32_t first_point,
                           int32_t count) {
  CandidateList& list = lists_[get_list_index(point, label)];
  NeighborCandidate pushed[kScanPoints];
  NeighborCandidate* const stored = std::exchange(list.candidates, pushed);
  int32_t size = std::exchange(list.size, 0);
  screen_kernels().push_candidates(list, values, first_point, count);
  if (size_t(size + list.size) > capacity_) {
    size = filter_candidates(stored, size, list.limit, stored);
    list.size = filter_candidates(pushed, list.size, list.limit, pushed);
  }
  if (size_t(size + list.size) > capacity_) {
    list.limit = kOverflowLimit;
  } else {
    size += filter_candidates(pushed, list.size, list.limit, stored + size);
  }
  list.candidates = stored;
  list.size = size;
}

bool PairScan::copy_list(int32_t point, int label, CandidateList& list) const {
  const CandidateList& stored = lists_[get_list_index(point, label)];
  if (stored.limit == kOverflowLimit) return false;
  list.limit = stored.limit;
  std::copy_n(stored.top_k, stored.k, list.top_k);
  list.size = filter_candidates(stored.candidates, stored.size, stored.limit, list.candidates);
  std::ranges::sort(list.candidates, list.candidates + list.size, {}, &NeighborCandidate::point);
  return true;
}

}  // namespace noisecore::neighbors
