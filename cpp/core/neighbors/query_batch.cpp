#include "core/neighbors/query_batch.hpp"

#include <algorithm>

#include "core/interrupt.hpp"

namespace noisecore::neighbors {

QueryBatch::QueryBatch(const Index& index, SearchRadius search_radius)
    : index_(index),
      search_radius_(search_radius),
      prunes_tiles_(index.search() == SearchMethod::tree &&
                    std::isfinite(search_radius.compute_radius(0))) {
  if (prunes_tiles_ && search_radius.squared_margin >= 0)
    searcher_.emplace(index, 1, Searcher::kWithDistances);
  for (int label = 0; label < index.space().n_classes(); ++label) {
    query_masks_.emplace_back((index.points().class_size(label) + kTilePoints - 1) / kTilePoints,
                              ~0u);
  }
}

void QueryBatch::load(const Rows& source, std::span<const int32_t> rows) {
  poll_interrupt();
  queries_.resize(rows.size());
  for (size_t q = 0; q < rows.size(); ++q) index_.space().set_query(queries_[q], source, rows[q]);
  if (!prunes_tiles_) return;
  for (auto& masks : query_masks_) std::ranges::fill(masks, 0);
  if (searcher_) {
    searcher_->search_rows(source, rows, [&](size_t q, const SearchResult& result) {
      mark_tiles_in_radius(q, &result);
    });
  } else {
    for (size_t q = 0; q < rows.size(); ++q) mark_tiles_in_radius(q, nullptr);
  }
}

void QueryBatch::mark_tiles_in_radius(size_t query, const SearchResult* nearest) {
  const Space& space = index_.space();
  probe_.set_query(space, queries_[query]);
  for (int label = 0; label < space.n_classes(); ++label) {
    if (query_masks_[label].empty()) continue;
    const bool has_nearest = nearest && !nearest->in_class(label).empty();
    const double radius =
        search_radius_.compute_radius(has_nearest ? nearest->in_class(label).front().distance : 0);
    const double limit =
        std::min(radius * (1 + 2 * probe_.relative_error) + 2 * probe_.error, 1e18);
    screen_kernels().mark_tiles(index_.tiles().view(index_.points(), label),
                                probe_.make_probe(space, queries_[query], label),
                                float(space.metric().euclidean ? limit * limit : limit),
                                1u << query, query_masks_[label].data());
  }
}

}  // namespace noisecore::neighbors
