#include "core/neighbors/space.hpp"

#include <algorithm>
#include <cfloat>
#include <stdexcept>

#include "core/interrupt.hpp"

namespace noisecore::neighbors {

Space::Space(const RowBlocks& blocks, std::span<const int32_t> labels, int n_classes, Metric metric)
    : rows_(blocks),
      labels_(labels),
      n_classes_(n_classes),
      metric_(std::move(metric)),
      is_weighted_(std::ranges::any_of(metric_.importance, [](double w) { return w != 1; })) {
  scale_.low = metric_.low;
  for (int column = 0; column < rows_.n_numeric; ++column) {
    scale_.inverse_range.push_back(metric_.range[column] >= DBL_MIN ? 1 / metric_.range[column]
                                                                    : 0);
    scale_.weight.push_back(scale_.inverse_range.back() * metric_.importance[column]);
  }
  if (!rows_.any_missing() && !metric_.queries_incomplete) {
    store_levels();
    return;
  }

  std::vector<bool> incomplete(rows_.n_columns());
  for (int32_t row = 0; row < rows_.n_rows; ++row) {
    for (int32_t column : rows_.missing_columns(row)) incomplete[column] = true;
  }
  distributions_.resize(rows_.n_columns());
  missing_pair_differences_.resize(rows_.n_columns());
  for (int column = 0; column < rows_.n_columns(); ++column) {
    if (incomplete[column]) incomplete_columns_.push_back(column);
    if (metric_.missing == MissingRule::farthest) continue;
    if (incomplete[column] || metric_.queries_incomplete) fit_distributions(column);
  }
}

// With ranges that are powers of two, float64 distances are exact and equal the integer ones.
void Space::store_levels() {
  constexpr int kMinColumns = 32, kMaxColumns = 1 << 22;
  const int columns = rows_.n_numeric;
  if (metric_.euclidean || is_weighted_ || rows_.n_categorical || columns < kMinColumns ||
      columns >= kMaxColumns) {
    return;
  }
  const double max_range = std::max(1.0, std::ranges::max(metric_.range));
  std::vector<double> factors, buffer;
  for (int column = 0; column < columns; ++column) {
    const double range = metric_.range[column], low = metric_.low[column];
    if ((range != 0 && range != 1 && range != 2 && range != 4) || low != std::floor(low)) return;
    factors.push_back(scale_.weight[column] * max_range);
  }
  std::vector<uint8_t> levels;
  levels.reserve(size_t(rows_.n_rows) * columns);
  for (int32_t row = 0; row < rows_.n_rows; ++row) {
    levels.resize(levels.size() + columns);
    if (!exact_kernels().convert_to_levels(rows_.read_numeric(row, buffer), scale_.low.data(),
                                           factors.data(), columns,
                                           &levels[size_t(row) * columns])) {
      return;
    }
  }
  levels_ = std::move(levels);
  max_level_ = int(max_range);
}

const double* Space::get_direct_numeric() const {
  if (!rows_.is_direct()) throw std::invalid_argument("margins need unnormalized float64 rows");
  return rows_.numeric;
}

void Space::fit_distributions(int column) {
  poll_interrupt();
  const int n_distributions = get_distribution_index(n_classes_);
  std::vector<std::vector<double>> values(n_distributions + 1);
  for (int32_t row = 0; row < rows_.n_rows; ++row) {
    const double value = scale_value(scale_, rows_.value_at(row, column), column);
    if (!std::isnan(value)) values[get_distribution_index(labels_[row])].push_back(value);
  }
  const auto is_empty = [](const auto& class_values) { return class_values.empty(); };
  if (metric_.queries_incomplete || std::any_of(values.begin(), values.end() - 1, is_empty)) {
    for (int label = 0; label < n_distributions; ++label) {
      values.back().insert(values.back().end(), values[label].begin(), values[label].end());
    }
  }
  for (auto& class_values : values) {
    distributions_[column].emplace_back(std::move(class_values), column >= rows_.n_numeric);
  }
  for (int a = 0; a <= n_distributions; ++a) {
    for (int b = 0; b <= a; ++b) {
      const Distribution& first = distribution(column, a);
      missing_pair_differences_[column].push_back(
          first.empty() ? 0 : first.compute_difference(distribution(column, b)));
    }
  }
}

double Space::compute_missing_difference(int column, int label, double value,
                                         int other_label) const {
  if (metric_.missing == MissingRule::farthest) {
    return column >= rows_.n_numeric || std::isnan(value) ? 1 : std::max(value, 1 - value);
  }
  if (!std::isnan(value)) return distribution(column, label).compute_difference(value);
  const size_t high = get_distribution_index(std::max(label, other_label));
  return missing_pair_differences_[column][high * (high + 1) / 2 +
                                           get_distribution_index(std::min(label, other_label))];
}

void Space::set_query(Query& query, const Rows& source, int32_t row) const {
  const bool is_indexed_row = &source == &rows_;
  query.rows = &source;
  query.row = row;
  query.label = is_indexed_row ? labels_[row] : n_classes_;
  query.is_widened = false;
  const double* values = source.read_numeric(row, query.values);
  if (is_indexed_row || metric_.missing != MissingRule::farthest) return;
  for (int column = 0; column < rows_.n_numeric; ++column) {
    const double offset = values[column] - metric_.low[column];
    const double range = offset < 0 ? metric_.range[column] - offset : offset;
    if (!(range > metric_.range[column] && range >= DBL_MIN)) continue;
    if (!query.is_widened) query.widened = scale_;
    query.is_widened = true;
    if (offset < 0) query.widened.low[column] = values[column];
    query.widened.inverse_range[column] = 1 / range;
    query.widened.weight[column] = metric_.importance[column] / range;
  }
}

template <class Visit>
void Space::visit_missing(const Query& query, int32_t row, Visit visit) const {
  for (int32_t column : query.rows->missing_columns(query.row)) {
    const double value = get_scaled_value(query, rows_, row, column);
    visit(column, compute_missing_difference(column, query.label, value, labels_[row]));
  }
  for (int32_t column : rows_.missing_columns(row)) {
    const double value = get_scaled_value(query, *query.rows, query.row, column);
    if (!std::isnan(value))
      visit(column, compute_missing_difference(column, labels_[row], value, 0));
  }
}

double Space::compute_distance(const Query& query, int32_t row) const {
  const ExactKernels& kernels = exact_kernels();
  const Rows& source = *query.rows;
  if (has_levels(query)) {
    return kernels.sum_level_differences(levels_of(query.row), levels_of(row), rows_.n_numeric) /
           double(max_level_);
  }
  double sum =
      kernels.sum_differences(query.numeric(), rows_.read_numeric(row, query.other_values),
                              scale(query).weight.data(), rows_.n_numeric, metric_.euclidean);
  const auto add = [&](int column, double difference) {
    const double term = difference * metric_.importance[column];
    sum += metric_.euclidean ? term * term : term;
  };
  if (is_weighted_) {
    for (int i = 0; i < rows_.n_categorical; ++i) {
      const int32_t a = source.code(query.row, i), b = rows_.code(row, i);
      add(rows_.n_numeric + i, (a != b) & ((a | b) >= 0));
    }
  } else if (rows_.n_categorical) {
    sum += kernels.count_mismatches(source.codes_of(query.row), rows_.codes_of(row),
                                    rows_.code_bytes, rows_.n_categorical);
  }
  visit_missing(query, row, add);
  return metric_.euclidean ? std::sqrt(sum) : sum;
}

void Space::sum_weighted_differences(const Query& query, WeightedRows others, double* out) const {
  if (has_levels(query)) {
    return exact_kernels().sum_weighted_level_differences(
        levels_of(query.row), levels_.data(), 1.0 / max_level_, rows_.n_numeric, others, out);
  }
  exact_kernels().sum_weighted_differences(query.numeric(), get_direct_numeric(), rows_.n_numeric,
                                           scale(query).inverse_range.data(), rows_.n_numeric,
                                           others, out);
  sum_category_mismatches(query, others, out);
  add_missing_differences(query, others, out);
}

void Space::sum_observed_differences(std::span<const Query> queries, const WeightedRows* others,
                                     double* out) const {
  // A block of columns stays in the cache for all queries; full rows of a wide table would not.
  constexpr int kColumnBlock = 128;
  for (int start = 0; start < rows_.n_numeric; start += kColumnBlock) {
    for (size_t q = 0; q < queries.size(); ++q) {
      exact_kernels().sum_weighted_differences(queries[q].numeric() + start,
                                               get_direct_numeric() + start, rows_.n_numeric,
                                               scale(queries[q]).inverse_range.data() + start,
                                               std::min(kColumnBlock, rows_.n_numeric - start),
                                               others[q], out + q * rows_.n_columns() + start);
    }
  }
  for (size_t q = 0; q < queries.size(); ++q) {
    sum_category_mismatches(queries[q], others[q], out + q * rows_.n_columns());
  }
}

void Space::sum_category_mismatches(const Query& query, WeightedRows others, double* out) const {
  if (!rows_.n_categorical) return;
  exact_kernels().sum_weighted_mismatches(query.rows->codes_of(query.row), rows_.codes,
                                          rows_.code_bytes, rows_.n_categorical, others,
                                          out + rows_.n_numeric);
}

void Space::add_missing_differences(const Query& query, WeightedRows others, double* out) const {
  if (!rows_.any_missing() && !query.rows->any_missing()) return;
  for (int i = 0; i < others.count; ++i) {
    visit_missing(query, others.rows[i], [&](int column, double difference) {
      out[column] += others.weights[i] * difference;
    });
  }
}

}  // namespace noisecore::neighbors
