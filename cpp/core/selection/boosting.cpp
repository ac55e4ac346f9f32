#include "core/selection/boosting.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <vector>

#include "core/interrupt.hpp"

namespace noisecore::selection {
namespace {

constexpr double kMinHessian = 1e-9, kMinProbability = 1e-9;

// A negative gradient and a hessian.
using Pair = double __attribute__((vector_size(16)));

Pair load_pair(const double* values) { return Pair{values[0], values[1]}; }
void store_pair(double* values, Pair pair) { std::memcpy(values, &pair, sizeof pair); }

// The children of node i are 2i and 2i + 1, and the root is 1.
struct Node {
  size_t column;
  double net_gain;  // The split's gain less its penalty.
  double subtree_gain;
  bool is_split, is_categorical;
  std::array<uint8_t, 256> goes_right;  // Of a categorical column.
  uint8_t first_right, last_right;      // The levels of a numeric column that go right.
};

// FixedOutputs is the number of outputs, or 0 if it is known only at run time.
template <size_t FixedOutputs>
class Booster {
 public:
  Booster(const Problem& problem, const bool* is_categorical, std::span<const int32_t> columns,
          const BoostingOptions& options)
      : problem_(problem),
        options_(options),
        n_columns_(columns.size()),
        nodes_(size_t{2} << options.max_depth),
        rows_(problem.n_rows),
        node_of_row_(problem.n_rows) {
    // A partition without branches, which would be mispredicted half of the time.
    size_t front = 0, back = problem.n_rows;
    for (size_t row = 0; row < problem.n_rows; ++row) {
      const bool is_training = problem.weights[row] > 0;
      rows_[front] = rows_[back - 1] = row;
      front += is_training;
      back -= !is_training;
    }
    n_training_rows_ = front;

    levels_.resize(problem.n_rows * n_columns_);
    for (size_t j = 0; j < n_columns_; ++j) {
      offsets_.push_back(offsets_.back() + problem.n_levels[columns[j]] * get_width());
      is_categorical_.push_back(is_categorical[columns[j]]);
      const uint8_t* column = problem.get_column(columns[j]);
      std::ranges::transform(rows_, get_levels(j), [column](size_t row) { return column[row]; });
    }
    derivatives_.resize(n_training_rows_ * get_width());
    totals_.resize(nodes_.size() * get_width());
    histograms_.resize(nodes_.size() / 2 * offsets_.back());
    if constexpr (!FixedOutputs) left_sums_.resize(get_width());
    initialize_scores();
  }

  void fit(double* predictions, double* gains) {
    for (int round = 0; round < options_.max_rounds && n_columns_; ++round) {
      poll_interrupt();
      compute_derivatives();
      grow_tree();
      if (!prune_tree()) break;
      apply_tree(gains);
    }
    for (size_t i = 0; i < rows_.size(); ++i)
      for (size_t k = 0; k < get_outputs(); ++k)
        predictions[rows_[i] * get_outputs() + k] = predict(i, k);
  }

 private:
  size_t get_outputs() const { return FixedOutputs ? FixedOutputs : problem_.n_outputs; }
  // Sums hold a negative gradient and a hessian for each output.
  size_t get_width() const { return 2 * get_outputs(); }
  double* get_totals(size_t node) { return &totals_[node * get_width()]; }
  double* get_histogram(size_t node) { return &histograms_[node * offsets_.back()]; }
  uint8_t* get_levels(size_t column) { return &levels_[column * rows_.size()]; }
  double get_target(size_t i, size_t k) const {
    return problem_.targets[rows_[i] * get_outputs() + k];
  }

  // A logistic score is stored as odds, so that no exp, whose rounding varies by CPU, is needed.
  double predict(size_t i, size_t k) const {
    const double score = scores_[i * get_outputs() + k];
    return options_.is_logistic ? score / (1 + score) : score;
  }

  void initialize_scores() {
    scores_.resize(rows_.size() * get_outputs());
    for (size_t k = 0; k < get_outputs(); ++k) {
      double sum = 0, weight = 0;
      for (size_t i = 0; i < n_training_rows_; ++i) {
        sum += problem_.weights[rows_[i]] * get_target(i, k);
        weight += problem_.weights[rows_[i]];
      }
      double score = sum / weight;
      if (options_.is_logistic) {
        score = std::clamp(score, kMinProbability, 1 - kMinProbability);
        score /= 1 - score;
      }
      for (size_t i = 0; i < rows_.size(); ++i) scores_[i * get_outputs() + k] = score;
    }
  }

  void compute_derivatives() {
    double* totals = get_totals(1);
    double squared_gradients = 0, hessians = 0;
    for (size_t k = 0; k < get_outputs(); ++k) {
      double gradient_sum = 0, hessian_sum = 0;
      for (size_t i = 0; i < n_training_rows_; ++i) {
        const double weight = problem_.weights[rows_[i]], prediction = predict(i, k);
        const double gradient = weight * (get_target(i, k) - prediction);
        const double hessian = weight * (options_.is_logistic ? prediction * (1 - prediction) : 1);
        gradient_sum += derivatives_[i * get_width() + 2 * k] = gradient;
        hessian_sum += derivatives_[i * get_width() + 2 * k + 1] = hessian;
        squared_gradients += gradient * gradient;
      }
      totals[2 * k] = gradient_sum;
      hessians += totals[2 * k + 1] = hessian_sum;
    }
    noise_gain_ = squared_gradients / hessians;
  }

  void grow_tree() {
    std::ranges::fill(node_of_row_, 1);
    for (size_t first = 1; first < nodes_.size() / 2; first *= 2) {
      fill_histograms(first);
      for (size_t node = first; node < 2 * first; ++node) find_split(node);
      const std::span parents(&nodes_[first], first);
      if (std::ranges::any_of(parents, &Node::is_categorical)) {
        route_by_tables(parents);
      } else {
        for (size_t node = first; node < 2 * first; ++node) route_by_range(node);
      }
    }
  }

  // Moves the rows of one node to its children, in a loop that the compiler vectorises.
  void route_by_range(size_t index) {
    const Node& node = nodes_[index];
    const uint8_t* __restrict levels = get_levels(node.column);
    uint8_t* __restrict nodes = node_of_row_.data();
    const uint8_t parent = uint8_t(index), first = node.first_right, last = node.last_right;
    for (size_t i = 0, n_rows = rows_.size(); i < n_rows; ++i) {
      const uint8_t goes_right = (levels[i] >= first) & (levels[i] <= last);
      nodes[i] += uint8_t(-(nodes[i] == parent)) & uint8_t(parent + goes_right);
    }
  }

  // Moves the rows of all nodes of one depth to their children.
  void route_by_tables(std::span<Node> parents) {
    for (Node& node : parents) {
      if (node.is_categorical) continue;
      node.goes_right.fill(0);
      std::fill_n(&node.goes_right[node.first_right], node.last_right + 1 - node.first_right, 1);
    }
    const Node* nodes = nodes_.data();
    const uint8_t* levels = levels_.data();
    const size_t stride = rows_.size();
    for (uint8_t& node : node_of_row_) {
      node = 2 * node + nodes[node].goes_right[levels[nodes[node].column * stride]];
      ++levels;
    }
  }

  // Fills the histograms of the nodes from `first` to 2 * first.
  void fill_histograms(size_t first) {
    std::fill_n(get_histogram(first), first * offsets_.back(), 0);
    size_t column = 0;
    for (; column + 4 <= n_columns_; column += 4) fill_columns<4>(column);
    if (n_columns_ - column == 3) fill_columns<3>(column);
    if (n_columns_ - column == 2) fill_columns<2>(column);
    if (n_columns_ - column == 1) fill_columns<1>(column);
  }

  // One pass serves several columns, so that the additions to a frequent level do not stall it.
  template <size_t Count>
  void fill_columns(size_t first_column) {
    const size_t size = offsets_.back(), n_outputs = get_outputs(), n_rows = n_training_rows_;
    const uint8_t* levels[Count];
    double* histograms[Count];
    for (size_t j = 0; j < Count; ++j) {
      levels[j] = get_levels(first_column + j);
      histograms[j] = histograms_.data() + offsets_[first_column + j];
    }
    const uint8_t* nodes = node_of_row_.data();
    const double* derivatives = derivatives_.data();
    for (size_t i = 0; i < n_rows; ++i) {
      const size_t node_offset = nodes[i] * size;
      double* cells[Count];
      for (size_t j = 0; j < Count; ++j)
        cells[j] = histograms[j] + node_offset + levels[j][i] * 2 * n_outputs;
      for (size_t k = 0; k < n_outputs; ++k) {
        const Pair terms = load_pair(derivatives + 2 * (i * n_outputs + k));
        for (double* cell : cells) store_pair(cell + 2 * k, load_pair(cell + 2 * k) + terms);
      }
    }
  }

  double score_leaf(double gradient, double hessian) const {
    return gradient * gradient / (hessian + options_.l2_penalty);
  }

  void find_split(size_t index) {
    Node& node = nodes_[index];
    node.column = 0;
    node.net_gain = -std::numeric_limits<double>::infinity();
    node.is_categorical = false;
    node.first_right = 1;  // No row goes right.
    node.last_right = 0;
    std::copy_n(get_totals(index), get_width(), get_totals(2 * index));
    for (size_t j = 0; j < n_columns_; ++j) {
      const double* cells = get_histogram(index) + offsets_[j];
      const size_t n_levels = (offsets_[j + 1] - offsets_[j]) / get_width();
      size_t count = 0;
      for (size_t level = 0; level < n_levels; ++level) {
        order_storage_[count] = uint8_t(level);
        count += cells[level * get_width() + 1] > 0;
      }
      order_ = {order_storage_.data(), count};
      if (order_.size() < 2) continue;
      // Each output adds a degree of freedom, and so does each level that is free to change sides.
      const size_t n_degrees = get_outputs() * (is_categorical_[j] ? order_.size() - 1 : 1);
      const double penalty = noise_gain_ * (options_.split_penalty + double(n_degrees));
      if (is_categorical_[j]) sort_categories(cells);
      scan_order(index, j, cells, penalty);
      if (!is_categorical_[j] && order_.back() == n_levels - 1) {
        std::ranges::rotate(order_, order_.end() - 1);  // Missing values go left.
        scan_order(index, j, cells, penalty);
      }
    }
    for (size_t k = 0; k < get_width(); ++k)
      get_totals(2 * index + 1)[k] = get_totals(index)[k] - get_totals(2 * index)[k];
  }

  // Sorts order_ by the leaf value of the output that the categories separate best.
  void sort_categories(const double* cells) {
    const double* best_cells = cells;
    double best_score = -1;
    for (size_t k = 0; k < get_width() && get_outputs() > 1; k += 2) {
      double score = 0;
      for (const size_t level : order_)
        score += score_leaf(cells[level * get_width() + k], cells[level * get_width() + k + 1]);
      if (score > best_score) best_score = score, best_cells = cells + k;
    }
    std::array<double, 256> keys;
    for (const size_t level : order_) {
      const double* cell = best_cells + level * get_width();
      keys[level] = cell[0] / (cell[1] + kMinHessian);
    }
    std::ranges::sort(order_, [&](uint8_t a, uint8_t b) {
      return int(keys[a] < keys[b]) | (int(keys[a] == keys[b]) & int(a < b));
    });
  }

  // Tries each prefix of order_ as the left child, and keeps the best if it improves the node.
  void scan_order(size_t index, size_t column, const double* cells, double penalty) {
    Node& node = nodes_[index];
    const double* totals = get_totals(index);
    // With a fixed width, the sums stay in registers.
    std::array<double, 2 * FixedOutputs> fixed_sums{};
    double* __restrict left = FixedOutputs ? fixed_sums.data() : left_sums_.data();
    for (size_t k = 0; k < get_width(); k += 2) penalty += score_leaf(totals[k], totals[k + 1]);
    std::ranges::fill(left_sums_, 0);
    size_t best_length = 0;
    for (size_t length = 1; length < order_.size(); ++length) {
      const double* cell = cells + order_[length - 1] * get_width();
      double gain = -penalty;
      for (size_t k = 0; k < get_width(); k += 2) {
        left[k] += cell[k];
        left[k + 1] += cell[k + 1];
        gain += score_leaf(left[k], left[k + 1]) +
                score_leaf(totals[k] - left[k], totals[k + 1] - left[k + 1]);
      }
      if (gain <= node.net_gain) continue;
      node.net_gain = gain;
      best_length = length;
      std::copy_n(left, get_width(), get_totals(2 * index));
    }
    if (!best_length) return;
    node.column = column;
    // A level without training rows follows the threshold, or for categories the larger child.
    node.is_categorical = is_categorical_[column];
    const bool is_missing_left = order_[0] > order_[1];
    node.first_right = order_[best_length];
    node.last_right = is_missing_left ? order_[0] - 1 : 255;
    if (!node.is_categorical) return;
    node.goes_right.fill(2 * get_totals(2 * index)[1] < totals[1]);
    for (size_t i = 0; i < order_.size(); ++i) node.goes_right[order_[i]] = i >= best_length;
  }

  // Returns whether the root is still split.
  bool prune_tree() {
    for (size_t index = nodes_.size() / 2 - 1; index > 0; --index) {
      Node& node = nodes_[index];
      const double gain =
          node.net_gain + nodes_[2 * index].subtree_gain + nodes_[2 * index + 1].subtree_gain;
      node.is_split = gain > 0;
      node.subtree_gain = std::max(gain, 0.0);
    }
    return nodes_[1].is_split;
  }

  void apply_tree(double* gains) {
    const size_t n_outputs = get_outputs();
    std::vector<double> steps(nodes_.size() * n_outputs);
    for (size_t index = 1; index < nodes_.size(); ++index) {
      Node& node = nodes_[index];
      const bool is_reached = index == 1 || nodes_[index / 2].is_split;
      node.is_split &= is_reached;
      if (node.is_split) gains[node.column] += std::max(node.net_gain, 0.0);
      for (size_t k = 0; k < n_outputs; ++k) {
        steps[index * n_outputs + k] =
            is_reached ? compute_step(get_totals(index) + 2 * k) : steps[index / 2 * n_outputs + k];
      }
    }
    for (size_t i = 0; i < rows_.size(); ++i) {
      for (size_t k = 0; k < n_outputs; ++k) {
        double& score = scores_[i * n_outputs + k];
        const double step = steps[node_of_row_[i] * n_outputs + k];
        score = options_.is_logistic ? std::min(score * step, 1 / kMinProbability) : score + step;
      }
    }
  }

  // Returns the Newton step; for odds, the Pade approximation of its exponential.
  double compute_step(const double* sums) const {
    const double step = options_.learning_rate * sums[0] / (sums[1] + options_.l2_penalty);
    const double bounded = std::clamp(step, -1.5, 1.5);
    return options_.is_logistic ? (2 + bounded) / (2 - bounded) : step;
  }

  const Problem& problem_;
  const BoostingOptions& options_;
  size_t n_columns_, n_training_rows_;
  double noise_gain_ = 0;  // The expected gain of a useless split, per degree of freedom.
  std::vector<Node> nodes_;
  std::vector<size_t> rows_;        // Training rows first. All per-row arrays follow this order.
  std::vector<size_t> offsets_{0};  // Of each column in a node's histogram.
  std::vector<uint8_t> node_of_row_, levels_, is_categorical_;
  std::array<uint8_t, 256> order_storage_;
  std::span<uint8_t> order_;  // The levels with training rows, in the order of the scan.
  std::vector<double> scores_, derivatives_, totals_, histograms_, left_sums_;
};

}  // namespace

void fit_boosting(const Problem& problem, const bool* is_categorical,
                  std::span<const int32_t> columns, const BoostingOptions& options,
                  double* predictions, double* gains) {
  if (problem.n_outputs == 1) {
    Booster<1>(problem, is_categorical, columns, options).fit(predictions, gains);
  } else {
    Booster<0>(problem, is_categorical, columns, options).fit(predictions, gains);
  }
}

}  // namespace noisecore::selection
