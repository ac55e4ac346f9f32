// Runs every vector kernel on every instruction set that this CPU supports, without Python, and
// prints a hash of the results. Fails if two instruction sets disagree. Other CPUs must print the
// same hash.
#include <bit>
#include <cstdio>
#include <numeric>

#include "core/dense/softmax.hpp"
#include "core/information/planes.hpp"
#include "core/learners/c45.hpp"
#include "core/learners/stump.hpp"
#include "core/neighbors/pair_scan.hpp"
#include "core/parzen/log_sums.hpp"
#include "core/random.hpp"
#include "core/relief/radius_margins.hpp"

namespace {

using namespace noisecore;
using namespace noisecore::neighbors;

constexpr int kRows = 420, kClasses = 3;

struct Hash {
  void add(std::span<const double> values) {
    for (double value : values) state = mix_bits(state + std::bit_cast<uint64_t>(value));
  }
  uint64_t state = 0;
};

// Skewed numbers in [0, 1] with many ties, and categories of three values.
struct TestTable {
  TestTable(int n_numeric, int n_categorical, double missing_fraction) {
    Random random(n_numeric + n_categorical);
    for (int row = 0; row < kRows; ++row) {
      labels.push_back(random.next_below(kClasses));
      for (int i = 0; i < n_numeric; ++i) {
        const double factor = random.next_below(12) + labels.back();
        const double value = factor * random.next_below(12) / 169;
        numeric.push_back(random.next_uniform() < missing_fraction ? NAN : value);
      }
      for (int i = 0; i < n_categorical; ++i) {
        codes.push_back(random.next_uniform() < missing_fraction ? -1
                                                                 : int8_t(random.next_below(3)));
      }
    }
    blocks = {kRows, n_numeric,      n_categorical,
              1,     numeric.data(), reinterpret_cast<char*>(codes.data())};
    metric.low.assign(n_numeric, 0);
    metric.range.assign(n_numeric, 1);
    metric.importance.assign(n_numeric + n_categorical, 1);
    metric.max_categories = 3;
  }

  std::vector<double> numeric;
  std::vector<int8_t> codes;
  std::vector<int32_t> labels;
  RowBlocks blocks;
  Metric metric;
};

Index scan_pairs(const Index& index, int k) {
  if (!PairScan::is_useful(index, k)) return index;
  const auto pair_scan = std::make_shared<PairScan>(index, k);
  pair_scan->run_steps(0, pair_scan->n_steps());
  return index.with_pair_scan(pair_scan);
}

void hash_lists(Hash& hash, Searcher searcher, std::span<const int32_t> points) {
  searcher.search_points(points, [&](size_t, const SearchResult& result) {
    for (const Neighbor& neighbor : result.neighbors)
      hash.add({{double(neighbor.point), neighbor.distance, neighbor.weight}});
  });
}

void hash_normalized_float32(Hash& hash, SearchMethod search) {
  TestTable table(75, 0, 0);
  const std::vector<float> values(table.numeric.begin(), table.numeric.end());
  table.blocks.float32_numeric = values.data();
  table.blocks.is_normalized = table.metric.euclidean = true;
  const Index index(table.blocks, table.labels, kClasses, table.metric, search);
  const int32_t points[] = {0, 150, 300};
  hash_lists(hash, Searcher(index, 5, Searcher::kWithDistances), points);
  hash_lists(hash, Searcher(index, 0.9), points);
}

TestTable make_genotypes(int n_columns) {
  TestTable table(n_columns, 0, 0);
  for (double& value : table.numeric) value = std::floor(value * 3);
  table.metric.range.assign(n_columns, 2);
  return table;
}

void hash_neighbors(Hash& hash, TestTable table, SearchMethod search, bool euclidean) {
  table.metric.euclidean = euclidean;
  const Index index = scan_pairs({table.blocks, table.labels, kClasses, table.metric, search}, 10);
  const DistanceTiles distance_tiles(index);
  std::vector<int32_t> points(70);
  std::iota(points.begin(), points.end(), 0);
  const std::vector<double> weights(points.size(), 1), priors(kClasses, 1.0 / kClasses);
  const size_t columns = index.space().rows().n_columns();
  std::vector<double> sums(2 * columns), log_sums(points.size() * kClasses);
  const relief::MarginSums margins{{sums.data(), columns}, {sums.data() + columns, columns}};
  const auto window = parzen::Window::gaussian(0.3, kRows, parzen::kTailTolerance);

  for (int k : {5, 20}) hash_lists(hash, Searcher(index, k, Searcher::kWithDistances), points);
  relief::add_nearest_margins(index, {points, weights}, 10, priors, margins);
  relief::add_window_margins(distance_tiles, {points, weights}, window, priors, margins);
  relief::add_surf_margins(distance_tiles, {points, weights}, {NAN, true}, margins);
  hash.add(sums);
  if (!euclidean) return;
  parzen::write_float32_log_sums(index, index.space().rows(), points, window, true,
                                 log_sums.data());
  // The last step is the C library's logarithm, whose last bit may vary.
  for (double& value : log_sums) value = std::isnan(value) ? 0 : float(value);
  hash.add(log_sums);
}

void hash_learners(Hash& hash, int n_classes) {
  TestTable table(6, 0, 0.05);
  for (int32_t& label : table.labels) label %= n_classes;
  const learners::RowMajorMatrix matrix{table.numeric.data(), kRows, 6};
  const learners::TrainingSet data(matrix, std::vector<int32_t>(6), table.labels, n_classes);
  const std::vector<double> weights(kRows, 1);
  hash.add(fit_c45(data, weights, {learners::GrowthMode::unpruned, 2, 0.25, 0.67449}).counts);

  table.metric.euclidean = table.metric.queries_incomplete = true;
  table.metric.missing = MissingRule::farthest;
  const std::vector<int32_t> zero_labels(kRows);
  const Index index(table.blocks, zero_labels, 1, table.metric, SearchMethod::tiles);
  std::vector<double> probabilities(kRows * n_classes);
  learners::WeightedStumps(data, weights, index).predict(Rows(table.blocks), matrix, probabilities);
  hash.add(probabilities);
}

void hash_planes(Hash& hash) {
  constexpr size_t kPlanes = 3, kWords = 75 * information::kPlaneWordStep;
  Random random(0);
  std::vector<uint64_t> planes(kPlanes * kWords);
  for (uint64_t& word : planes) word = random.next();
  uint32_t counts[kPlanes * kPlanes];
  plane_kernels().count_common_bits(planes.data(), kPlanes, planes.data(), kPlanes, kWords, counts);
  for (uint32_t count : counts) hash.add({{double(count)}});
}

void hash_softmax(Hash& hash) {
  std::vector<double> logits = TestTable(kClasses, 0, 0).numeric, probabilities(logits.size());
  for (double& logit : logits) logit *= 30;
  softmax_kernels().softmax(logits.data(), kClasses, kRows, probabilities.data());
  hash.add(probabilities);
}

uint64_t compute_fingerprint() {
  Hash hash;
  for (bool euclidean : {false, true}) {
    for (SearchMethod search : {SearchMethod::tree, SearchMethod::tiles}) {
      hash_neighbors(hash, {3, 0, 0}, search, euclidean);
      hash_neighbors(hash, {21, 0, 0}, search, euclidean);
      hash_neighbors(hash, {9, 4, 0.03}, search, euclidean);
      hash_neighbors(hash, {2, 11, 0}, search, euclidean);
    }
    hash_neighbors(hash, {0, 2100, 0}, SearchMethod::bits, euclidean);
  }
  for (SearchMethod search : {SearchMethod::bytes, SearchMethod::shorts})
    hash_neighbors(hash, {1100, 0, 0}, search, false);
  hash_neighbors(hash, {1100, 0, 0}, SearchMethod::shorts, true);
  hash_neighbors(hash, make_genotypes(1100), SearchMethod::bits, false);
  for (SearchMethod search : {SearchMethod::tree, SearchMethod::shorts})
    hash_normalized_float32(hash, search);
  for (int n_classes : {2, kClasses}) hash_learners(hash, n_classes);
  hash_softmax(hash);
  hash_planes(hash);
  return hash.state;
}

}  // namespace

int main() {
  uint64_t baseline_hash = 0;
  for (Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (isa > detect_best_isa()) break;
    set_active_isa(isa);
    const auto result = static_cast<unsigned long long>(compute_fingerprint());
    std::fprintf(stderr, "%-8s %016llx\n", get_isa_name(isa), result);
    if (isa == Isa::baseline) baseline_hash = result;
    if (result != baseline_hash) return 1;
  }
  std::printf("%016llx\n", static_cast<unsigned long long>(baseline_hash));
}
