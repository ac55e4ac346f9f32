#include "core/discretize/mdl.hpp"

#include <algorithm>

#include "core/discretize/bins.hpp"
#include "core/interrupt.hpp"

namespace noisecore::discretize {
namespace {

using information::EntropyTerms;

// The rows of one class that have one value.
struct ValueRun {
  double value;
  uint32_t label, count;
};

std::vector<ValueRun> merge_classes(const double* values, std::span<const int64_t> class_starts) {
  const size_t n_classes = class_starts.size() - 1;
  std::vector<int64_t> next(class_starts.begin(), class_starts.end() - 1);
  std::vector<double> heads(n_classes);
  const auto load_head = [&](size_t label) {
    const bool has_value =
        next[label] < class_starts[label + 1] && !std::isnan(values[next[label]]);
    heads[label] = has_value ? values[next[label]] : INFINITY;
  };
  for (size_t label = 0; label < n_classes; ++label) load_head(label);

  std::vector<ValueRun> runs;
  runs.reserve(class_starts.back());
  while (true) {
    const size_t label = std::ranges::min_element(heads) - heads.begin();
    const double value = heads[label];
    if (value == INFINITY) return runs;
    int64_t end = next[label] + 1;
    while (end < class_starts[label + 1] && values[end] == value) ++end;
    runs.push_back({value, uint32_t(label), uint32_t(end - next[label])});
    next[label] = end;
    load_head(label);
  }
}

// Class counts with an incrementally updated entropy.
class ClassEntropy {
 public:
  ClassEntropy(size_t n_classes, EntropyTerms terms) : counts(n_classes), terms_(terms) {}

  void add(uint32_t label, int64_t count) {
    sum_ += terms_[counts[label] + count] - terms_[counts[label]];
    counts[label] += count;
    total += count;
  }
  void add(std::span<const ValueRun> runs) {
    for (const ValueRun& run : runs) add(run.label, run.count);
  }

  // Rows times entropy, in the terms' fixed point.
  int64_t compute_cost() const { return terms_[total] - sum_; }
  double compute_entropy() const { return compute_cost() / terms_.units_per_bit() / total; }
  double count_present_classes() const {
    return std::ssize(counts) - std::ranges::count(counts, 0);
  }

  std::vector<int64_t> counts;
  int64_t total = 0;

 private:
  EntropyTerms terms_;
  int64_t sum_ = 0;
};

// Returns the number of runs below the best cut point, or 0 if the MDL criterion rejects it. Ties
// go to the first cut point.
size_t find_cut_point(std::span<const ValueRun> runs, const ClassEntropy& parent,
                      EntropyTerms terms) {
  if (parent.count_present_classes() < 2) return 0;
  ClassEntropy left(parent.counts.size(), terms), right = parent;
  // Smaller cost differences are rounding errors of the logarithms.
  const int64_t tolerance = terms[parent.total] >> 46;
  int64_t best_cost = parent.compute_cost();
  size_t best = 0, n_boundaries = 0;
  for (size_t i = 1; i < runs.size(); ++i) {
    const ValueRun run = runs[i - 1];
    left.add(run.label, run.count);
    right.add(run.label, -int64_t{run.count});
    if (run.value == runs[i].value) continue;
    ++n_boundaries;
    if (const int64_t cost = left.compute_cost() + right.compute_cost();
        cost < best_cost - tolerance) {
      best_cost = cost;
      best = i;
    }
  }
  if (!best) return 0;

  ClassEntropy below(parent.counts.size(), terms), above = below;
  below.add(runs.first(best));
  for (size_t label = 0; label < parent.counts.size(); ++label) {
    above.add(label, parent.counts[label] - below.counts[label]);
  }
  // lg(3^c - 2), in a form that does not overflow.
  const double c = parent.count_present_classes(),
               class_bits = c * std::log2(3.0) + std::log2(1 - 2 * std::pow(3.0, -c));
  const double description_length = std::log2(double(n_boundaries)) + class_bits -
                                    c * parent.compute_entropy() +
                                    below.count_present_classes() * below.compute_entropy() +
                                    above.count_present_classes() * above.compute_entropy();
  return (parent.compute_cost() - best_cost) / terms.units_per_bit() > description_length ? best
                                                                                          : 0;
}

}  // namespace

void add_mdl_bins(const double* values, std::span<const int64_t> class_starts, EntropyTerms terms,
                  ClassBins& bins) {
  const std::vector<ValueRun> runs = merge_classes(values, class_starts);
  // Ranges are finalised from left to right; the stack holds the ends of the pending ones.
  size_t begin = 0;
  for (std::vector<size_t> ends{runs.size()}; !ends.empty();) {
    poll_interrupt();
    const size_t end = ends.back();
    const auto range = std::span(runs).subspan(begin, end - begin);
    ClassEntropy parent(class_starts.size() - 1, terms);
    parent.add(range);
    if (const size_t cut_point = find_cut_point(range, parent, terms)) {
      ends.push_back(begin + cut_point);
      continue;
    }
    bins.edges.push_back(end < runs.size() ? compute_edge(runs[end - 1].value, runs[end].value)
                                           : INFINITY);
    bins.counts.insert(bins.counts.end(), parent.counts.begin(), parent.counts.end());
    begin = end;
    ends.pop_back();
  }
}

}  // namespace noisecore::discretize
