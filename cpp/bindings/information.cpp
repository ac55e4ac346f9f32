#include "bindings/common.hpp"
#include "core/information/chance.hpp"
#include "core/information/joint_entropy.hpp"

namespace noisecore::bindings {
namespace {

using namespace information;

Array<int64_t> make_entropy_terms(size_t n_rows) {
  Array<int64_t> terms(n_rows + 1);
  EntropyTerms::fill(as_mutable_span(terms));
  return terms;
}

// Returns the level counts and bit planes that compute_joint_entropies needs.
py::tuple make_bit_planes(const Array<uint8_t>& levels) {
  require(levels.ndim() == 2 && levels.shape(1) > 0, "levels must be columns x rows");
  const size_t n_columns = levels.shape(0), n_rows = levels.shape(1),
               words = count_plane_words(n_rows);
  const auto get_column = [&](size_t i) { return as_span(levels).subspan(i * n_rows, n_rows); };
  std::vector<int32_t> n_levels(n_columns);
  size_t n_planes = 0;
  without_gil([&] {
    for (size_t i = 0; i < n_columns; ++i) {
      n_levels[i] = count_levels(get_column(i));
      if (size_t(n_levels[i]) <= kMaxPlaneLevels)
        n_planes = std::max<size_t>(n_planes, n_levels[i] - 1);
    }
  });
  Array<uint64_t> planes({n_columns, n_planes, words});
  without_gil([&] {
    for (size_t i = 0; i < n_columns; ++i) {
      fill_planes(get_column(i), n_planes, planes.mutable_data() + i * n_planes * words);
    }
  });
  return py::make_tuple(to_array(n_levels), planes);
}

Array<double> compute_joint_entropies_array(const Array<uint8_t>& levels,
                                            const Array<int32_t>& n_levels,
                                            const Array<uint64_t>& planes,
                                            const Array<int64_t>& terms,
                                            const Array<int32_t>& other,
                                            const Array<int32_t>& column_indices) {
  require(levels.ndim() == 2 && other.size() == levels.shape(1) && other.size() > 0,
          "other must have one level per row");
  const size_t n_rows = levels.shape(1);
  require(n_levels.size() == levels.shape(0) && planes.ndim() == 3 &&
              planes.shape(0) == levels.shape(0) &&
              size_t(planes.shape(2)) == count_plane_words(n_rows) &&
              size_t(terms.size()) == n_rows + 1,
          "the shapes of n_levels, planes and terms do not match levels");
  require_indices(column_indices, levels.shape(0), "column_indices contains an index out of range");
  Array<double> result(column_indices.size());
  without_gil([&] {
    const LevelColumns columns{levels.data(), n_levels.data(), n_rows, planes.data(),
                               size_t(planes.shape(1))};
    compute_joint_entropies(columns, as_span(column_indices), as_span(other), {as_span(terms)},
                            result.mutable_data());
  });
  return result;
}

Array<double> compute_chance_information_array(const Array<int32_t>& level_counts,
                                               const Array<int32_t>& other_counts,
                                               const Array<int64_t>& terms) {
  require_indices(level_counts, terms.size(), "level_counts must be in [0, n_rows]");
  require_indices(other_counts, terms.size(), "other_counts must be in [0, n_rows]");
  return compute_array({level_counts.size()}, [&](std::span<double> bits) {
    compute_chance_information(as_span(level_counts), as_span(other_counts), {as_span(terms)},
                               bits.data());
  });
}

// Returns columns x `width`: the number of rows of every level.
Array<int32_t> count_level_rows(const Array<uint8_t>& levels, size_t width) {
  require(levels.ndim() == 2, "levels must be columns x rows");
  const size_t n_columns = levels.shape(0), n_rows = levels.shape(1);
  require(width <= 256, "width must be at most 256");
  Array<int32_t> counts({n_columns, width});
  without_gil([&] {
    for (size_t column = 0; column < n_columns; ++column) {
      int32_t histogram[256] = {};
      for (uint8_t level : as_span(levels).subspan(column * n_rows, n_rows)) ++histogram[level];
      std::copy_n(histogram, width, counts.mutable_data() + column * width);
    }
  });
  return counts;
}

void register_information(py::module_& module) {
  module.def("make_entropy_terms", make_entropy_terms);
  module.def("compute_chance_information", compute_chance_information_array);
  module.def("count_level_rows", count_level_rows);
  module.def("make_bit_planes", make_bit_planes);
  module.def("compute_joint_entropies", compute_joint_entropies_array);
}

const Submodule submodule("information", register_information);

}  // namespace
}  // namespace noisecore::bindings
