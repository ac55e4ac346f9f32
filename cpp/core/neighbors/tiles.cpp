#include "core/neighbors/tiles.hpp"

#include <algorithm>
#include <cfloat>
#include <ranges>

#include "core/neighbors/tree_builder.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace noisecore::neighbors {
namespace {

// Keeps the distances of outlying queries finite in float32.
constexpr double kMaxCoordinate = 1e9;
constexpr int32_t kPrefetchDistance = 16;
// The memory limit of the missing value tiles for more than two classes: 128 MB.
constexpr size_t kMaxMissingValues = size_t(1) << 25;

// Returns a coordinate whose difference from any value is at most that of a missing value.
float impute_coordinate(const Space& space, int column, int label) {
  const bool is_numeric = column < space.rows().n_numeric;
  const double weight = is_numeric ? space.metric().importance[column] : 1;
  if (space.metric().missing == MissingRule::farthest) return is_numeric ? float(weight / 2) : 0;
  return float(space.distribution(column, label).center * weight);
}

// The coordinate of a missing value in the tree. Under MissingRule::farthest, it differs from a
// missing query value as much as an end of the range does, so using 0 keeps that bound tight.
float impute_tree_coordinate(const Space& space, int column, int label) {
  return space.metric().missing == MissingRule::farthest ? 0
                                                         : impute_coordinate(space, column, label);
}

// Writes NaN for a missing numeric value and -1 for a missing category.
void write_coordinates(const Space& space, const Rows& source, int32_t row, const double* values,
                       float* out) {
  const double *low = space.scale().low.data(), *weight = space.scale().weight.data();
  for (int i = 0; i < source.n_numeric; ++i) out[i] = float((values[i] - low[i]) * weight[i]);
  for (int i = 0; i < source.n_categorical; ++i) {
    out[source.n_numeric + i] = float(source.code(row, i));
  }
}

// glibc keeps freed scratch arrays in its heap, where an array of coordinates cannot reuse them.
void release_free_memory([[maybe_unused]] int32_t n_points) {
#ifdef __GLIBC__
  if (n_points >= 1 << 19) malloc_trim(0);
#endif
}

}  // namespace

Tiles::Tiles(const Space& space, Points& points, bool with_tree)
    : columns_(space.rows().n_columns()),
      first_tile_{0},
      roots_(space.n_classes()),
      missing_tiles_(space.n_classes() + 1) {
  const Rows& rows = space.rows();
  std::vector<double> buffer;
  if (with_tree) {
    points.of_row = std::vector<int32_t>();
    release_free_memory(points.size());
    std::vector<float> coordinates(size_t(points.size()) * columns_);
    for (int32_t point = 0; point < points.size(); ++point) {
      const int32_t row = points.row[point];
      float* out = &coordinates[size_t(point) * columns_];
      write_coordinates(space, rows, row, rows.read_numeric(row, buffer), out);
      for (int32_t i : rows.missing_columns(row))
        out[i] = impute_tree_coordinate(space, i, space.label_of(row));
    }
    TreeBuilder builder(coordinates, space.metric().importance, rows.n_numeric, nodes_, boxes_);
    for (int label = 0; label < space.n_classes(); ++label) {
      if (!points.class_size(label)) continue;
      roots_[label] = builder.build(points.class_begin[label], points.class_begin[label + 1]);
    }
    coordinates = std::vector<float>();  // lowers the peak memory
    points.reorder(builder.order());
  }
  release_free_memory(points.size());

  for (int label = 0; label < space.n_classes(); ++label) {
    const size_t n_tiles = (points.class_size(label) + kTilePoints - 1) / kTilePoints;
    first_tile_.push_back(first_tile_.back() + n_tiles);
  }
  tiles_.resize(first_tile_.back() * columns_ * kTilePoints);
  std::vector<float> coordinates(columns_);
  for (int label = 0; label < space.n_classes(); ++label) {
    for (int32_t i = 0; i < points.class_size(label); ++i) {
      const int32_t point = points.class_begin[label] + i, row = points.row[point];
      rows.prefetch_numeric(points.row[std::min(point + kPrefetchDistance, points.size() - 1)],
                            256);
      write_coordinates(space, rows, row, rows.read_numeric(row, buffer), coordinates.data());
      for (int32_t column : rows.missing_columns(row)) coordinates[column] = NAN;
      const size_t tile = first_tile_[label] + i / kTilePoints;
      float* out = &tiles_[tile * columns_ * kTilePoints + i % kTilePoints];
      for (int column = 0; column < columns_; ++column) {
        out[column * kTilePoints] = coordinates[column];
      }
    }
  }
}

TileView Tiles::view(const Points& points, int label) const {
  return {.tiles = tiles_.data() + get_offset(label),
          .columns = columns_,
          .first_point = points.class_begin[label],
          .n_points = points.class_size(label),
          .nodes = nodes_.data(),
          .boxes = boxes_.data(),
          .root = roots_[label]};
}

const float* Tiles::get_missing_tiles(const Space& space, const Points& points,
                                      int query_label) const {
  const size_t n_tables = space.metric().missing == MissingRule::expected ? space.n_classes() : 1;
  if (n_tables > 2 && n_tables * tiles_.size() > kMaxMissingValues) return nullptr;
  MissingTiles& table = missing_tiles_[n_tables == 1 ? 0 : query_label];
  std::call_once(table.is_built, [&] {
    table.values.resize(tiles_.size());
    const Query unwidened;
    const auto fill_column = [&](int column) {
      for (int label = 0; label < space.n_classes(); ++label) {
        float* out = &table.values[column * kTilePoints] + get_offset(label);
        for (int32_t i = 0; i < points.class_size(label); ++i) {
          const int32_t row = points.row[points.class_begin[label] + i];
          const double value = space.get_scaled_value(unwidened, space.rows(), row, column);
          out[size_t(i - i % kTilePoints) * columns_ + i % kTilePoints] =
              float(space.compute_missing_difference(column, query_label, value, label) *
                    space.metric().importance[column]);
        }
      }
    };
    if (!space.metric().queries_incomplete) {
      std::ranges::for_each(space.incomplete_columns(), fill_column);
    } else {
      for (int column = 0; column < columns_; ++column) fill_column(column);
    }
  });
  return table.values.data();
}

void TileProbe::set_missing_tiles(const Query& query, const float* missing_tiles) {
  if (!missing_tiles || is_outlying_) return;
  missing_tiles_ = missing_tiles;
  is_lower_bound = false;
  const auto missing = query.rows->missing_columns(query.row);
  columns_.clear();
  std::ranges::set_difference(std::views::iota(0, query.rows->n_columns()), missing,
                              std::back_inserter(columns_));
  n_observed_ = int(columns_.size());
  n_observed_numeric_ =
      int(std::ranges::lower_bound(columns_, query.rows->n_numeric) - columns_.begin());
  columns_.insert(columns_.end(), missing.begin(), missing.end());
}

IncompleteQuery TileProbe::make_incomplete_query(const Tiles& tiles, int label) const {
  return {missing_tiles_ + tiles.get_offset(label), columns_.data(), n_observed_numeric_,
          n_observed_};
}

void TileProbe::set_query(const Space& space, const Query& query) {
  const Rows& source = *query.rows;
  const auto missing = source.missing_columns(query.row);
  const std::vector<double>& importance = space.metric().importance;
  center_.resize(source.n_columns());
  write_coordinates(space, source, query.row, query.numeric(), center_.data());
  for (int32_t column : missing) center_[column] = impute_coordinate(space, column, query.label);

  missing_tiles_ = nullptr;
  is_outlying_ = query.is_widened;
  double magnitude = 0;
  for (int column = 0; column < source.n_numeric; ++column) {
    float& center = center_[column];
    if (!(std::abs(center) <= kMaxCoordinate)) {
      center = std::isnan(center) ? 0 : std::copysign(float(kMaxCoordinate), center);
      is_outlying_ = true;
    }
    magnitude += space.metric().euclidean ? double(center) * center : std::abs(center);
  }
  is_lower_bound = is_outlying_ || !missing.empty();
  error = FLT_EPSILON * (space.metric().euclidean ? std::sqrt(magnitude) : magnitude) + 1e-18;
  relative_error = FLT_EPSILON / 2 * (source.n_columns() + 8);

  has_terms_ =
      !missing.empty() || query.is_widened || source.n_categorical || space.rows().any_missing();
  if (!has_terms_) return;
  terms_.resize(source.n_columns());
  for (int column = 0; column < source.n_columns(); ++column) {
    const float clamp_max = column < source.n_numeric ? INFINITY : float(importance[column]);
    terms_[column] = {.scale = 1,
                      .offset = 0,
                      .clamp_min = 0,
                      .clamp_max = clamp_max,
                      .missing = 0,
                      .box_clamp_max = clamp_max};
  }
  for (int column = 0; query.is_widened && column < source.n_numeric; ++column) {
    const double inverse_range = space.scale().inverse_range[column],
                 widened = query.widened.inverse_range[column];
    if (widened == inverse_range) continue;
    terms_[column].scale = inverse_range ? float(widened / inverse_range) : 0;
    terms_[column].offset = inverse_range ? 0 : float(importance[column]);
  }
  for (int32_t column : missing) {
    ColumnTerm& term = terms_[column];
    if (space.metric().missing == MissingRule::farthest) {
      term.offset = float(column < source.n_numeric ? importance[column] / 2 : importance[column]);
      continue;
    }
    const Distribution& distribution = space.distribution(column, query.label);
    term.clamp_min = float(distribution.clamp_min * importance[column]);
    if (std::isfinite(distribution.clamp_max))
      term.clamp_max = float(distribution.clamp_max * importance[column]);
    term.box_clamp_max = term.clamp_max;
  }
}

Probe TileProbe::make_probe(const Space& space, const Query& query, int label) {
  for (int32_t column : space.incomplete_columns()) {
    const double value = space.get_scaled_value(query, *query.rows, query.row, column);
    ColumnTerm& term = terms_[column];
    term.missing = float(space.compute_missing_difference(column, label, value, query.label) *
                         space.metric().importance[column]);
    if (column >= space.rows().n_numeric)
      term.box_clamp_max = std::min(term.clamp_max, term.missing);
  }
  return {center_.data(), has_terms_ ? terms_.data() : nullptr, space.metric().euclidean};
}

}  // namespace noisecore::neighbors
