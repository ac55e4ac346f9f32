"""Methods based on rank positions: Borda, robust rank aggregation and the footrule."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import linear_sum_assignment
lazy from scipy.special import betainc

from noisecore.aggregation.jit import compile_kernel
from noisecore.aggregation.levels import (
    compute_levels_from_keys,
    compute_mean_ranks,
    compute_order_from_levels,
)
from noisecore.aggregation.problem import RankingProblem, RankingSolution
from noisecore.parallel import call_detached

_MIN_ITEMS_FOR_PRICES = 100
_PRICE_ITERATIONS = 20


def solve_borda(problem: RankingProblem) -> RankingSolution:
    scores = _compute_borda_scores(problem)
    return RankingSolution(compute_levels_from_keys(-scores), scores)


def _compute_borda_scores(problem: RankingProblem) -> NDArray[np.float64]:
    """Return the weighted sum of ``problem.borda_points``, without that dense table."""
    lists, n = problem.lists, problem.n_items
    points = lists.repeat_by_list((problem.lengths + n) / 2) - lists.mean_ranks
    absent_points = (n - 1 - lists.lengths * problem.is_absent_last) / 2
    listed_scores = lists.sum_by_item(lists.repeat_by_list(problem.weights) * points)
    return listed_scores + problem.sum_over_absent(problem.weights * absent_points)


def solve_rra(problem: RankingProblem) -> RankingSolution:
    """Kolde's robust rank aggregation: a Bonferroni bound on the p-value of an item's ranks."""
    # An item ranked last for being absent has normalised rank 1, whose p-value is 1.
    lists, totals = problem.lists, problem.compute_item_weights()
    normalized_ranks = lists.mean_ranks / lists.repeat_by_list(problem.lengths)
    order = np.argsort(normalized_ranks)
    order = order[compute_order_from_levels(lists.items[order])[0]]
    items, normalized_ranks = lists.items[order], normalized_ranks[order]
    cumulative_weights = lists.repeat_by_list(problem.weights)[order]
    _accumulate_by_item(items, cumulative_weights)
    # Among equal normalised ranks, the last has the smallest p-value.
    is_last = (np.diff(normalized_ranks, append=1) != 0) | (np.diff(items, append=-1) != 0)
    items, cumulative_weights = items[is_last], cumulative_weights[is_last]
    p_values = betainc(
        cumulative_weights, totals[items] - cumulative_weights + 1, normalized_ranks[is_last]
    )
    min_p_values = np.ones(problem.n_items)
    np.minimum.at(min_p_values, items, p_values)
    bound = np.maximum(totals, 1) * min_p_values
    # Clipping at 1 would tie most items, and so would underflow with thousands of lists.
    underflow = np.where(min_p_values < 1e-300, _compute_borda_scores(problem), 0)
    keys = np.minimum(bound, 1) * (min_p_values >= 1e-300), -underflow, min_p_values
    return RankingSolution(compute_levels_from_keys(*keys), np.minimum(bound, 1))


@compile_kernel
def _accumulate_by_item(items: Any, values: Any) -> None:
    for entry in range(1, len(items)):
        if items[entry] == items[entry - 1]:
            values[entry] += values[entry - 1]


def solve_footrule(problem: RankingProblem) -> RankingSolution:
    """Minimise the summed footrule distance, as a linear assignment of items to positions."""
    n = problem.n_items
    # The ranks of a partial list are rescaled to span all n positions.
    target_positions = (compute_mean_ranks(problem.levels) - 0.5) * (
        n / np.maximum(problem.lengths[:, None], 1)
    ) - 0.5
    weights = problem.weights[:, None] * problem.has_rank
    positions = np.arange(n)
    costs = np.empty((n, n))
    for item, (targets, weight) in enumerate(
        zip(np.nan_to_num(target_positions).T, weights.T, strict=True)
    ):
        target_bins = np.ceil(targets).astype(np.intp)
        cumulative_weights = np.bincount(target_bins, weight, n + 1).cumsum()
        cumulative_moments = np.bincount(target_bins, weight * targets, n + 1).cumsum()
        costs[item] = positions * (2 * cumulative_weights[:n] - cumulative_weights[n]) - (
            2 * cumulative_moments[:n] - cumulative_moments[n]
        )
    costs -= _estimate_dual_prices(costs)
    return RankingSolution(_solve_assignment(costs)[1].astype(np.int32))


def _estimate_dual_prices(costs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Estimate the assignment's dual prices from the subproblem of even items and positions.

    Subtracting a price from a column does not change the optimum, and near-optimal prices save 90%
    of the solver's time. Items are in Borda order, so the even ones are a representative sample.
    """
    n = len(costs)
    if n < _MIN_ITEMS_FOR_PRICES:
        return np.zeros(n)
    coarse_prices = _estimate_dual_prices(costs[::2, ::2])
    coarse_costs = costs[::2, ::2] - coarse_prices
    items, positions = _solve_assignment(coarse_costs)
    assigned_costs, correction = coarse_costs[items, positions], np.zeros(len(coarse_costs))
    for _ in range(_PRICE_ITERATIONS):
        correction = (coarse_costs - (assigned_costs - correction[positions])[:, None]).min(axis=0)
    return np.interp(np.arange(n), np.arange(0, n, 2), coarse_prices + correction)


def _solve_assignment(costs: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return call_detached(lambda: linear_sum_assignment(costs))
