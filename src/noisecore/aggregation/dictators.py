"""Methods that return one of the input lists, with its absent items tied for last."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.jit import compile_kernel
from noisecore.aggregation.kendall import compute_kendall_distances
from noisecore.aggregation.levels import Levels, compute_levels_from_keys, rank_absent_last
from noisecore.aggregation.pairwise import compute_pair_table
from noisecore.aggregation.problem import RankingProblem, RankingSolution
from noisecore.parallel import map_blocks, split_range

_PAIRS_PER_BLOCK = 20_000_000
_MAX_TABLE_ITEMS = 2000


def solve_random_dictator(problem: RankingProblem) -> RankingSolution:
    """Sample one list with probability proportional to its weight."""
    weights = problem.weights * (problem.lists.lengths > 0)
    list_index = problem.generator.choice(len(weights), p=weights / weights.sum())
    return RankingSolution(rank_absent_last(problem.levels[[list_index]])[0])


def solve_best_input(problem: RankingProblem) -> RankingSolution:
    """Select the list with the minimum summed Kendall distance to all lists."""
    return RankingSolution(sort_inputs_by_cost(problem)[0])


def sort_inputs_by_cost(problem: RankingProblem) -> Levels:
    """Return the lists as complete rankings, in ascending order of cost."""
    candidates = rank_absent_last(problem.levels[problem.lists.lengths > 0])
    # Per candidate, the pair table takes n_items**2 steps; distances n_lists * n_items slower ones.
    use_table = problem.n_items < min(8 * len(problem.levels), _MAX_TABLE_ITEMS)
    costs = (_compute_costs_by_table if use_table else _compute_costs_by_distance)(
        problem, candidates
    )
    return candidates[np.argsort(compute_levels_from_keys(costs), kind="stable")]


def _compute_costs_by_distance(problem: RankingProblem, candidates: Levels) -> NDArray[np.float64]:
    n_lists, rows = len(problem.levels), np.vstack([problem.levels, candidates])
    first, second = np.divmod(np.arange(n_lists * len(candidates)), len(candidates))
    distances, _ = compute_kendall_distances(
        rows, first, second + n_lists, problem.tie_penalty, problem.n_jobs
    )
    return problem.sum_over_lists(distances.reshape(n_lists, -1))


def _compute_costs_by_table(problem: RankingProblem, candidates: Levels) -> NDArray[np.float64]:
    penalty = problem.tie_penalty
    above_costs = compute_pair_table(problem, win=0, loss=1, tie=penalty).astype(np.float64)
    # Halved, because the kernel visits a tied pair twice.
    tie_costs = compute_pair_table(problem, win=1, loss=1, tie=0) * (penalty / 2)
    blocks = split_range(len(candidates), _PAIRS_PER_BLOCK // above_costs.size)
    block_results = map_blocks(
        _compute_block_costs, blocks, candidates, above_costs, tie_costs, n_jobs=problem.n_jobs
    )
    return np.concatenate(list(block_results))


def _compute_block_costs(
    candidates: Levels, above_costs: Any, tie_costs: Any, block: slice
) -> NDArray[np.float64]:
    costs = np.zeros(candidates[block].shape)
    _add_costs(candidates[block], above_costs, tie_costs, costs)
    return costs.sum(axis=1)


@compile_kernel
def _add_costs(candidates: Any, above_costs: Any, tie_costs: Any, costs: Any) -> None:
    n = len(above_costs)
    for a in range(n):
        for row in range(len(candidates)):
            level_a = candidates[row, a]
            for b in range(n):
                level_b = candidates[row, b]
                costs[row, b] += above_costs[a, b] * (level_a < level_b) + tie_costs[a, b] * (
                    level_a == level_b
                )
