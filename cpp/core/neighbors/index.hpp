// The neighbour engine. Every Relief variant, lazy learner, outlier score and editing filter
// searches an Index, so distance, missing values and ties are defined once.
//
// An index selects a screening method for its data. Screening only collects candidates, with a
// proven error bound; Space ranks them in float64. Every method therefore returns the same
// neighbours.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/neighbors/packs.hpp"
#include "core/neighbors/tiles.hpp"

namespace noisecore::neighbors {

enum class SearchMethod { automatic, tree, tiles, bytes, shorts, bits };

class PairScan;

// Immutable once built; copies share their data. It references `blocks` and `labels`, which must
// outlive it.
class Index {
 public:
  // Throws std::invalid_argument if `search` does not support the data.
  Index(const RowBlocks& blocks, std::span<const int32_t> labels, int n_classes, Metric metric,
        SearchMethod search);

  // A copy whose searches for the indexed rows read `pair_scan`, once that is complete.
  Index with_pair_scan(std::shared_ptr<const PairScan> pair_scan) const;

  const Space& space() const { return data_->space; }
  const Points& points() const { return data_->points; }
  // An index that searches packs builds its tiles on first use.
  const Tiles& tiles() const;
  const Packs* packs() const { return data_->packs ? &*data_->packs : nullptr; }
  const PairScan* pair_scan() const { return pair_scan_.get(); }
  SearchMethod search() const { return search_; }
  // The point of `row`, or -1 if `source` is not the indexed table.
  int32_t point_at(const Rows& source, int32_t row) const {
    return &source == &space().rows() ? points().of_row[row] : -1;
  }
  // The estimated number of vector operations per query; the same on every CPU.
  double query_cost() const { return query_cost_; }

 private:
  struct Data {
    Data(const RowBlocks& blocks, std::span<const int32_t> labels, int n_classes, Metric metric)
        : space(blocks, labels, n_classes, std::move(metric)), points(space) {}

    Space space;
    Points points;
    std::optional<Tiles> tiles;
    std::optional<Packs> packs;
    std::once_flag has_lazy_tiles;
  };

  Packing get_packing(SearchMethod search) const;
  bool are_products_accurate() const;
  void select_search(SearchMethod scan);
  double estimate_scan_cost(SearchMethod search) const;
  double measure_tree_cost();
  SearchMethod select_scan() const;

  std::shared_ptr<Data> data_;
  std::shared_ptr<const PairScan> pair_scan_;
  SearchMethod search_;
  double query_cost_ = 0;
};

}  // namespace noisecore::neighbors
