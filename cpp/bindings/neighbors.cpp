#include <numeric>

#include "bindings/neighbor_index.hpp"
#include "core/neighbors/distance_scanner.hpp"
#include "core/neighbors/nearest_rows.hpp"
#include "core/neighbors/pair_scan.hpp"

namespace noisecore::bindings {

using namespace neighbors;

RowBlocks view_blocks(const py::array& numeric, const py::array& codes) {
  require(numeric.ndim() == 2 && codes.ndim() == 2 && numeric.shape(0) == codes.shape(0),
          "numeric and codes must be 2-D with the same number of rows");
  require(numeric.shape(0) < INT32_MAX && numeric.shape(1) + codes.shape(1) > 0,
          "numeric and codes must have at least one column, and fewer than 2**31 rows");
  require(py::isinstance<py::array_t<int8_t, py::array::c_style>>(codes) ||
              py::isinstance<py::array_t<int32_t, py::array::c_style>>(codes),
          "codes must be C-contiguous int8 or int32");
  const bool is_float32 = py::isinstance<py::array_t<float, py::array::c_style>>(numeric);
  require(is_float32 || py::isinstance<py::array_t<double, py::array::c_style>>(numeric),
          "numeric must be C-contiguous float32 or float64");
  return {.n_rows = int32_t(numeric.shape(0)),
          .n_numeric = int(numeric.shape(1)),
          .n_categorical = int(codes.shape(1)),
          .code_bytes = int(codes.itemsize()),
          .numeric = is_float32 ? nullptr : static_cast<const double*>(numeric.data()),
          .codes = static_cast<const char*>(codes.data()),
          .float32_numeric = is_float32 ? static_cast<const float*>(numeric.data()) : nullptr};
}

std::span<const int32_t> BoundIndex::view_points(const Array<int32_t>& points) const {
  require_indices(points, index->points().size(), "points must be in [0, n_points)");
  return as_span(points);
}

Rows BoundIndex::view_queries(const py::array& query_numeric, const py::array& query_codes) const {
  const Rows& indexed_rows = index->space().rows();
  RowBlocks blocks = view_blocks(query_numeric, query_codes);
  blocks.is_normalized = indexed_rows.is_normalized;
  Rows queries(blocks);
  require(queries.n_numeric == indexed_rows.n_numeric &&
              queries.n_categorical == indexed_rows.n_categorical &&
              (!indexed_rows.n_categorical || queries.code_bytes == indexed_rows.code_bytes),
          "numeric and codes must have the column counts and dtype of the index");
  require(!queries.any_missing() || index->space().metric().queries_incomplete,
          "queries with missing values need an index with queries_incomplete=True");
  return queries;
}

namespace {

std::vector<double> copy_per_column(const Array<double>& values, int n_columns) {
  require(values.size() == n_columns, "low, range and importance must have one value per column");
  return {values.data(), values.data() + n_columns};
}

BoundIndex build_index(py::array numeric, py::array codes, Array<int32_t> labels, int n_classes,
                       const Array<double>& low, const Array<double>& range,
                       const Array<double>& importance, const Array<double>& targets,
                       const Array<int32_t>& duplicate_counts, int max_categories, bool euclidean,
                       bool is_normalized, unsigned missing, bool queries_incomplete,
                       unsigned search) {
  RowBlocks blocks = view_blocks(numeric, codes);
  blocks.is_normalized = is_normalized;
  require(blocks.n_rows > 0 && labels.size() == blocks.n_rows,
          "labels must have one value per row, and n_rows must be positive");
  require_indices(labels, n_classes, "labels must be in [0, n_classes)");
  require(search <= unsigned(SearchMethod::bits), "search must be a SearchMethod value");
  require(missing <= unsigned(MissingRule::farthest), "missing must be a MissingRule value");
  require(!targets.size() || targets.size() == blocks.n_rows,
          "targets must be empty or have one value per row");
  require(!duplicate_counts.size() || (duplicate_counts.size() == blocks.n_rows &&
                                       std::ranges::min(as_span(duplicate_counts)) > 0),
          "duplicate_counts must be empty or have one positive value per row");
  Metric metric{.euclidean = euclidean,
                .missing = MissingRule(missing),
                .low = copy_per_column(low, blocks.n_numeric),
                .range = copy_per_column(range, blocks.n_numeric),
                .importance = copy_per_column(importance, blocks.n_numeric + blocks.n_categorical),
                .targets = {targets.data(), targets.data() + targets.size()},
                .duplicate_counts = {duplicate_counts.data(),
                                     duplicate_counts.data() + duplicate_counts.size()},
                .max_categories = max_categories,
                .queries_incomplete = queries_incomplete};
  BoundIndex bound{numeric, codes, labels, nullptr};
  const auto label_of_row = as_span(labels);
  without_gil([&] {
    bound.index = std::make_unique<Index>(blocks, label_of_row, n_classes, std::move(metric),
                                          SearchMethod(search));
  });
  return bound;
}

struct BoundPairScan {
  py::object index;  // keeps the arrays alive
  std::shared_ptr<PairScan> scan;
};

// The weighted neighbours of all queries, concatenated.
struct NeighborLists {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> points, counts;
  std::vector<double> distances, weights;

  void add(const SearchResult& result) {
    for (size_t end : result.class_end) offsets.push_back(int64_t(points.size() + end));
    for (const Neighbor& neighbor : result.neighbors) {
      points.push_back(neighbor.point);
      counts.push_back(neighbor.count);
      distances.push_back(neighbor.distance);
      weights.push_back(neighbor.weight);
    }
  }
};

template <class Run>
py::tuple collect_lists(const Index& index, int k, double tolerance, Run run) {
  require(k > 0 && tolerance >= 0, "k must be positive, and tolerance non-negative");
  NeighborLists lists;
  without_gil([&] {
    Searcher searcher(index, k, Searcher::kWithDistances, tolerance);
    run(searcher, [&](size_t, const SearchResult& result) { lists.add(result); });
  });
  return py::make_tuple(to_array(lists.offsets), to_array(lists.points), to_array(lists.counts),
                        to_array(lists.distances), to_array(lists.weights));
}

py::tuple find_point_neighbors(const BoundIndex& bound, const Array<int32_t>& points, int k,
                               double tolerance) {
  const auto query_points = bound.view_points(points);
  return collect_lists(*bound.index, k, tolerance, [&](Searcher& searcher, auto visit) {
    searcher.search_points(query_points, visit);
  });
}

py::tuple find_query_neighbors(const BoundIndex& bound, const Array<double>& numeric,
                               const py::array& codes, int k, double tolerance) {
  const Rows queries = bound.view_queries(numeric, codes);
  return collect_lists(*bound.index, k, tolerance, [&](Searcher& searcher, auto visit) {
    searcher.search_rows(queries, visit);
  });
}

// Fills queries x classes x k tables. `run` calls `write(result, self)` once per query.
template <class Run>
py::tuple collect_rows(const Index& index, py::ssize_t n_queries, int k, Run run) {
  require(k > 0, "k must be positive");
  const py::ssize_t n_classes = index.space().n_classes();
  Array<int64_t> rows({n_queries, n_classes, py::ssize_t(k)});
  Array<double> distances({n_queries, n_classes, py::ssize_t(k)});
  int64_t* next_row = rows.mutable_data();
  double* next_distance = distances.mutable_data();
  without_gil([&] {
    Searcher searcher(index, k, Searcher::kWithDistances);
    NearestRowWriter writer(index.points(), k);
    run(searcher, [&](const SearchResult& result, int32_t self) {
      for (int label = 0; label < n_classes; ++label, next_row += k, next_distance += k) {
        writer.write_rows(result.in_class(label), self, next_row, next_distance);
      }
    });
  });
  return py::make_tuple(distances, rows);
}

py::tuple find_rows_near_points(const BoundIndex& bound, const Array<int32_t>& points, int k) {
  const auto query_points = bound.view_points(points);
  const Points& index_points = bound.index->points();
  std::vector<int32_t> query_rows;
  for (int32_t point : query_points) {
    for (int32_t row = index_points.row[point]; row >= 0; row = index_points.next_duplicate[row])
      query_rows.push_back(row);
  }
  const py::tuple tables =
      collect_rows(*bound.index, std::ssize(query_rows), k, [&](Searcher& searcher, auto write) {
        searcher.search_points(query_points, [&](size_t, const SearchResult& result) {
          for (int32_t row = result.query.row; row >= 0; row = index_points.next_duplicate[row])
            write(result, row);
        });
      });
  return py::make_tuple(to_array(query_rows), tables[0], tables[1]);
}

py::tuple find_rows_near_queries(const BoundIndex& bound, const Array<double>& numeric,
                                 const py::array& codes, int k) {
  const Rows queries = bound.view_queries(numeric, codes);
  return collect_rows(*bound.index, queries.n_rows, k, [&](Searcher& searcher, auto write) {
    searcher.search_rows(queries, [&](size_t, const SearchResult& result) { write(result, -1); });
  });
}

// Returns the rows within `radius` of each query in each class, as list lengths, distances and
// rows. `run` calls `write(result, self)` once per query.
template <class Run>
py::tuple collect_rows_in_radius(const Index& index, double radius, Run run) {
  require(radius >= 0, "radius must be non-negative");
  std::vector<int64_t> lengths, rows;
  std::vector<double> distances;
  without_gil([&] {
    Searcher searcher(index, radius);
    run(searcher, [&](const SearchResult& result, int32_t self) {
      for (int label = 0; label < index.space().n_classes(); ++label) {
        int length = 0;
        for (const Neighbor& neighbor : result.in_class(label)) length += neighbor.count;
        lengths.push_back(length);
        const size_t start = rows.size();
        rows.resize(start + length);
        distances.resize(start + length);
        NearestRowWriter(index.points(), length)
            .write_rows(result.in_class(label), self, rows.data() + start,
                        distances.data() + start);
      }
    });
  });
  return py::make_tuple(to_array(lengths), to_array(distances), to_array(rows));
}

py::tuple find_rows_in_radius_of_rows(const BoundIndex& bound, const Array<int32_t>& rows,
                                      double radius) {
  const Rows& indexed_rows = bound.index->space().rows();
  require_indices(rows, indexed_rows.n_rows, "rows must be in [0, n_rows)");
  const auto query_rows = as_span(rows);
  return collect_rows_in_radius(*bound.index, radius, [&](Searcher& searcher, auto write) {
    searcher.search_rows(indexed_rows, query_rows, [&](size_t, const SearchResult& result) {
      write(result, result.query.row);
    });
  });
}

py::tuple find_rows_in_radius_of_queries(const BoundIndex& bound, const Array<double>& numeric,
                                         const py::array& codes, double radius) {
  const Rows queries = bound.view_queries(numeric, codes);
  return collect_rows_in_radius(*bound.index, radius, [&](Searcher& searcher, auto write) {
    searcher.search_rows(queries, [&](size_t, const SearchResult& result) { write(result, -1); });
  });
}

// Returns a PairScan and a copy of the index that reads it, or None if it would not be useful.
py::object start_pair_scan(const BoundIndex& bound, int k) {
  require(k > 0, "k must be positive");
  if (!PairScan::is_useful(*bound.index, k)) return py::none();
  const auto scan = without_gil([&] { return std::make_shared<PairScan>(*bound.index, k); });
  py::object copy =
      py::cast(BoundIndex{bound.numeric, bound.codes, bound.labels,
                          std::make_unique<Index>(bound.index->with_pair_scan(scan))});
  return py::make_tuple(BoundPairScan{copy, scan}, copy);
}

void run_pair_steps(const BoundPairScan& bound, int64_t begin, int64_t end) {
  require(0 <= begin && begin <= end && end <= bound.scan->n_steps(),
          "begin and end must be in [0, n_steps]");
  without_gil([&] { bound.scan->run_steps(begin, end); });
}

// Returns rows x classes: the sum of the distances to the other rows of each class.
Array<double> sum_distances(const DistanceTiles& distance_tiles, const Rows& source,
                            std::span<const int32_t> rows) {
  const int n_classes = distance_tiles.index().space().n_classes();
  return compute_array({std::ssize(rows), n_classes}, [&](std::span<double> sums) {
    DistanceScanner scanner(distance_tiles, SearchRadius{}, true);
    auto next = sums.begin();
    scanner.scan_rows(source, rows, [&](size_t) {
      for (size_t q = 0; q < scanner.queries().size(); ++q) {
        for (int label = 0; label < n_classes; ++label)
          *next++ = scanner.compute_moments(q, label, 0).sum;
      }
    });
  });
}

Array<double> sum_row_distances(const DistanceTiles& distance_tiles, const Array<int32_t>& rows) {
  const Rows& indexed_rows = distance_tiles.index().space().rows();
  require_indices(rows, indexed_rows.n_rows, "rows must be in [0, n_rows)");
  return sum_distances(distance_tiles, indexed_rows, as_span(rows));
}

Array<double> sum_query_distances(const DistanceTiles& distance_tiles, const BoundIndex& bound,
                                  const Array<double>& numeric, const py::array& codes) {
  require(&distance_tiles.index() == bound.index.get(),
          "the distance tiles must be built from index");
  const Rows queries = bound.view_queries(numeric, codes);
  std::vector<int32_t> rows(queries.n_rows);
  std::iota(rows.begin(), rows.end(), 0);
  return sum_distances(distance_tiles, queries, rows);
}

void register_neighbors(py::module_& module) {
  using Self = const BoundIndex&;
  py::class_<BoundIndex>(module, "Index")
      .def(py::init(&build_index), "numeric"_a, "codes"_a, "labels"_a, "n_classes"_a, "low"_a,
           "range"_a, "importance"_a, "targets"_a, "duplicate_counts"_a, "max_categories"_a,
           "euclidean"_a, "is_normalized"_a, "missing"_a, "queries_incomplete"_a, "search"_a)
      .def("get_search", [](Self self) { return int(self.index->search()); })
      .def("get_query_cost", [](Self self) { return self.index->query_cost(); })
      .def("get_point_rows", [](Self self) { return to_array(self.index->points().row); })
      .def("get_point_counts", [](Self self) { return to_array(self.index->points().count); })
      .def("get_point_of_row", [](Self self) { return to_array(self.index->points().of_row); })
      .def("find_point_neighbors", find_point_neighbors)
      .def("find_query_neighbors", find_query_neighbors)
      .def("find_rows_near_points", find_rows_near_points)
      .def("find_rows_near_queries", find_rows_near_queries)
      .def("find_rows_in_radius_of_rows", find_rows_in_radius_of_rows)
      .def("find_rows_in_radius_of_queries", find_rows_in_radius_of_queries)
      .def("start_pair_scan", start_pair_scan);
  py::class_<BoundPairScan>(module, "PairScan")
      .def("get_step_count", [](const BoundPairScan& bound) { return bound.scan->n_steps(); })
      .def("run_steps", run_pair_steps);
  py::class_<DistanceTiles>(module, "DistanceTiles")
      .def(py::init([](Self bound) {
             return without_gil([&] { return std::make_unique<DistanceTiles>(*bound.index); });
           }),
           py::keep_alive<1, 2>())
      .def("sum_row_distances", sum_row_distances)
      .def("sum_query_distances", sum_query_distances);
}

const Submodule submodule("neighbors", register_neighbors);

}  // namespace
}  // namespace noisecore::bindings
