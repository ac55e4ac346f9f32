#include "core/neighbors/index.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/neighbors/searcher.hpp"

namespace noisecore::neighbors {
namespace {

constexpr int kMaxTreeColumns = 256;
constexpr int kMinPointsToTune = 128;
constexpr int kTypicalK = 10;

// The i-th of `count` positions spread evenly over `size`.
int32_t get_spaced_index(int i, int count, int32_t size) {
  return int32_t((2 * int64_t(i) + 1) * size / (2 * count));
}

// Approximately one standard deviation of a typical point's distances, from their lower quantiles.
double estimate_distance_spread(const Space& space, const Points& points) {
  constexpr int kQueries = 7, kSampleSize = 64;
  double spreads[kQueries], distances[kSampleSize];
  Query query;
  for (int q = 0; q < kQueries; ++q) {
    space.set_query(query, space.rows(), points.row[get_spaced_index(q, kQueries, points.size())]);
    for (int i = 0; i < kSampleSize; ++i) {
      distances[i] = space.compute_distance(
          query, points.row[get_spaced_index(i, kSampleSize, points.size())]);
    }
    std::ranges::sort(distances);
    spreads[q] = distances[kSampleSize / 4] - distances[kSampleSize / 20];
  }
  std::ranges::sort(spreads);
  return spreads[kQueries / 2];
}

// Whether the nearest points are almost as far as typical ones. No bounding box can then exclude a
// point, so a trial tree is not worth building.
bool are_distances_concentrated(const Space& space, const Points& points) {
  constexpr int kQueries = 5, kMinColumns = 32, kMinPoints = 1000;
  constexpr double kMinRatio = 0.6;
  if (space.rows().n_columns() < kMinColumns || points.size() < kMinPoints) return false;
  Query queries[kQueries];
  std::vector<double> distances[kQueries];
  for (int q = 0; q < kQueries; ++q) {
    space.set_query(queries[q], space.rows(),
                    points.row[get_spaced_index(q, kQueries, points.size())]);
  }
  // The nearest point of this sample is about as far as the k-th of all.
  for (int32_t point = 0; point < points.size(); point += kTypicalK) {
    for (int q = 0; q < kQueries; ++q) {
      if (points.row[point] == queries[q].row) continue;
      distances[q].push_back(space.compute_distance(queries[q], points.row[point]));
    }
  }
  return std::ranges::all_of(distances, [](std::vector<double>& values) {
    const auto median = values.begin() + values.size() / 2;
    std::ranges::nth_element(values, median);
    return std::ranges::min(values) > kMinRatio * *median;
  });
}

}  // namespace

Index::Index(const RowBlocks& blocks, std::span<const int32_t> labels, int n_classes, Metric metric,
             SearchMethod search)
    : data_(std::make_shared<Data>(blocks, labels, n_classes, std::move(metric))), search_(search) {
  if (search == SearchMethod::automatic) {
    select_search(select_scan());
  } else {
    query_cost_ = estimate_scan_cost(search);
  }
  if (search_ != SearchMethod::tree && search_ != SearchMethod::tiles) {
    if (!Packs::can_pack(space(), get_packing(search_))) {
      throw std::invalid_argument(
          "search is not supported for this table and metric; use search='auto'");
    }
    data_->tiles.reset();
    data_->packs.emplace(space(), points(), get_packing(search_));
    if (search != SearchMethod::automatic || are_products_accurate()) return;
    data_->packs.reset();
    select_search(SearchMethod::tiles);
  }
  if (!data_->tiles) data_->tiles.emplace(space(), data_->points, search_ == SearchMethod::tree);
}

Index Index::with_pair_scan(std::shared_ptr<const PairScan> pair_scan) const {
  Index copy = *this;
  copy.pair_scan_ = std::move(pair_scan);
  return copy;
}

const Tiles& Index::tiles() const {
  if (packs()) {
    std::call_once(data_->has_lazy_tiles,
                   [&] { data_->tiles.emplace(space(), data_->points, false); });
  }
  return *data_->tiles;
}

Packing Index::get_packing(SearchMethod search) const {
  if (search == SearchMethod::bytes) return Packing::bytes;
  if (search == SearchMethod::bits) return space().max_level() ? Packing::unary : Packing::bits;
  return space().metric().euclidean ? Packing::products : Packing::shorts;
}

// The quantization step of the products follows the farthest point, so it is known only after
// packing. It is too coarse for a table with extreme rows or very tight clusters.
bool Index::are_products_accurate() const {
  if (get_packing(search_) != Packing::products) return true;
  constexpr int kQueries = 8;
  Searcher searcher(*this, kTypicalK, Searcher::kWeightsOnly);
  std::vector<int32_t> queries;
  for (int q = 0; q < kQueries; ++q)
    queries.push_back(get_spaced_index(q, kQueries, points().size()));
  searcher.search_points(queries, [](size_t, const SearchResult&) {});
  // A float64 distance costs about as much as 30 float32 ones in a scan.
  return searcher.n_candidates() / kQueries <
         3 * kTypicalK * space().n_classes() + points().size() / 50;
}

// Selects `scan`, unless the tree is cheaper.
void Index::select_search(SearchMethod scan) {
  const double scan_cost = estimate_scan_cost(scan);
  if (points().size() >= kMinPointsToTune && space().rows().n_columns() <= kMaxTreeColumns &&
      !are_distances_concentrated(space(), points())) {
    search_ = SearchMethod::tree;
    query_cost_ = measure_tree_cost();
    if (query_cost_ < scan_cost) return;
  }
  search_ = scan;
  query_cost_ = scan_cost;
}

SearchMethod Index::select_scan() const {
  if (Packs::can_pack(space(), get_packing(SearchMethod::bits))) return SearchMethod::bits;
  if (points().size() < kMinPointsToTune ||
      !Packs::can_pack(space(), get_packing(SearchMethod::shorts))) {
    return SearchMethod::tiles;
  }
  if (space().metric().euclidean) return SearchMethod::shorts;
  // Quantization changes a distance by about one level per column. If that exceeds half the spread,
  // too many candidates need a float64 distance.
  const double required_levels =
      2 * space().rows().n_numeric / estimate_distance_spread(space(), points());
  if (required_levels < kByteLevels) return SearchMethod::bytes;
  return required_levels < kShortLevels ? SearchMethod::shorts : SearchMethod::tiles;
}

double Index::estimate_scan_cost(SearchMethod search) const {
  const Rows& rows = space().rows();
  double per_column = (rows.n_categorical || rows.any_missing() ? 9.0 : 3.0) / 8;
  if (search == SearchMethod::bytes) per_column = 2.0 / 32;
  if (search == SearchMethod::shorts) per_column = 2.5 / 16;
  if (search == SearchMethod::bits) {
    per_column =
        (space().max_level() ? 8.0 * space().max_level() : 7.0 + 2 * Packs::count_planes(space())) /
        256;
  }
  // A scan visits points in arbitrary order, so many candidates are inserted and then evicted.
  const double top_k_cost = 100.0 * kTypicalK * space().n_classes() * 3;
  return points().size() * (per_column * rows.n_columns() + 3) + top_k_cost;
}

double Index::measure_tree_cost() {
  constexpr int kQueries = 16;
  data_->tiles.emplace(space(), data_->points, true);
  Searcher searcher(*this, kTypicalK, Searcher::kWeightsOnly);
  for (int q = 0; q < kQueries; ++q) {
    const int32_t point = get_spaced_index(q, kQueries, points().size());
    searcher.search_points({&point, 1}, [](size_t, const SearchResult&) {});
  }
  const double visited_fraction =
      double(searcher.tiles_scanned()) * kTilePoints / kQueries / points().size();
  // Bounding box tests and non-sequential tile access cost about as much as scanning the tiles.
  return 2 * visited_fraction * estimate_scan_cost(SearchMethod::tiles) +
         100.0 * kTypicalK * space().n_classes();
}

}  // namespace noisecore::neighbors
