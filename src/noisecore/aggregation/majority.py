"""Methods based on pairwise majorities: Copeland and Schulze."""

from typing import Any

import numpy as np

from noisecore.aggregation.jit import compile_kernel
from noisecore.aggregation.levels import compute_levels_from_keys
from noisecore.aggregation.pairwise import compute_pair_table, iter_majority_blocks
from noisecore.aggregation.problem import RankingProblem, RankingSolution
from noisecore.parallel import split_range

_PIVOTS_PER_PASS = 32


def solve_copeland(problem: RankingProblem) -> RankingSolution:
    """Score 1 for each pairwise win and 0.5 for each tie."""
    net_wins = np.concatenate([wins - losses for _, wins, losses in iter_majority_blocks(problem)])
    scores = (net_wins + problem.n_items - 1) / 2
    return RankingSolution(compute_levels_from_keys(-scores), scores)


def solve_schulze(problem: RankingProblem) -> RankingSolution:
    """Score an item by the number of items to which its widest path is wider than the reverse."""
    widths = compute_pair_table(problem, win=1, loss=0, tie=0)
    widths *= widths - widths.T > problem.tolerance
    for pivots in split_range(problem.n_items, _PIVOTS_PER_PASS):
        _update_widest_paths(widths, pivots.start, pivots.stop)
    scores = (widths - widths.T > problem.tolerance).sum(axis=1, dtype=np.float64)
    return RankingSolution(compute_levels_from_keys(-scores), scores)


@compile_kernel
def _update_widest_paths(widths: Any, first: int, last: int) -> None:
    """Floyd-Warshall for a pivot range: the pivot rows first, then each row while it is cached."""
    n, n_pivots = len(widths), last - first
    for step in range(n_pivots * (n_pivots + n)):
        if step < n_pivots * n_pivots:
            source, pivot = first + step % n_pivots, first + step // n_pivots
        else:
            source, pivot = step // n_pivots - n_pivots, first + step % n_pivots
        width_to_pivot = widths[source, pivot]
        if width_to_pivot > 0 and source != pivot:
            row, pivot_row = widths[source], widths[pivot]
            for target in range(n):
                row[target] = max(row[target], min(width_to_pivot, pivot_row[target]))
