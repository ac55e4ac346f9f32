// The float64 copy of the points, for methods that need a query's distance to many points.
#pragma once

#include "core/neighbors/index.hpp"

namespace noisecore::neighbors {

// A slot is a point's position after padding each class to full tiles. Immutable once built.
class DistanceTiles {
 public:
  explicit DistanceTiles(const Index& index);

  const Index& index() const { return index_; }
  int32_t n_slots() const { return first_slot_.back(); }
  int32_t first_slot(int label) const { return first_slot_[label]; }
  int32_t slot_of(int32_t point) const;
  const std::vector<double>& counts() const { return counts_; }  // 0 for padding
  const std::vector<int32_t>& rows() const { return rows_; }

  // Bit planes give exact distances, so an index that has them needs no tiles here.
  bool uses_bits() const { return index_.packs() && index_.packs()->is_exact(); }
  // The values of the tile that starts at `slot`, as [column][point].
  const double* tile(int32_t slot) const {
    return &tiles_[size_t(slot) * index_.space().rows().n_columns()];
  }

  // The differences between the query's missing value in `column` and the tile at `slot`.
  const double* get_missing_differences(const Query& query, int column, int32_t slot,
                                        double* scratch) const;

  // As Space::add_missing_differences, but faster if `others` are a large fraction of the points.
  void add_missing_differences(const Query& query, WeightedRows others,
                               std::vector<double>& scratch, double* out) const;

 private:
  // The slots of one class with a missing value in one column, up to index `end` of missing_slots_.
  struct MissingRun {
    int32_t label, column;
    size_t end;
  };

  void build_missing_runs();
  void cache_missing_differences();
  void fill_missing_differences(int label, int column, int32_t begin, int32_t end,
                                double* out) const;

  const Index& index_;
  std::vector<int32_t> first_slot_;
  std::vector<double> counts_;
  std::vector<int32_t> rows_;
  AlignedVector<double> tiles_;
  std::vector<MissingRun> missing_runs_;
  std::vector<int32_t> missing_slots_, slot_of_row_;
  // [label * columns + column][slot], for as many entries as kMaxCachedDifferences allows.
  std::vector<std::vector<double>> missing_differences_;
};

}  // namespace noisecore::neighbors
