"""Matrix-free Markov chains MC1 to MC4 of Dwork, Kumar, Naor and Sivakumar."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.jit import compile_kernel
from noisecore.aggregation.levels import compute_levels_from_keys
from noisecore.aggregation.pairwise import iter_majority_blocks
from noisecore.aggregation.problem import RankingProblem, RankingSolution
from noisecore.parallel import map_blocks, split_range

Vector = NDArray[np.float64]

_TOLERANCE = 1e-13
_BYTES_PER_BLOCK = 4_000_000


def solve_mc1(problem: RankingProblem) -> RankingSolution:
    """Move to a uniformly sampled item at or above the current one, pooled over the lists."""
    lists = problem.lists
    prefix_lengths, weights = lists.levels + lists.tie_counts, lists.repeat_by_list(problem.weights)
    last_weights = problem.sum_over_absent(problem.weights * problem.is_absent_last)
    totals = lists.sum_by_item(weights * prefix_lengths) + last_weights * problem.n_items
    uniform_rates = _divide_or_zero(last_weights, totals)
    return _solve_list_chain(problem, weights / totals[lists.items], prefix_lengths, uniform_rates)


def solve_mc2(problem: RankingProblem) -> RankingSolution:
    """Sample a list that ranks the current item, then an item at or above it in that list."""
    prefix_lengths = problem.lists.levels + problem.lists.tie_counts
    rates = _compute_list_probabilities(problem) / prefix_lengths
    uniform_rates = problem.sum_over_absent(_compute_last_rates(problem))
    return _solve_list_chain(problem, rates, prefix_lengths, uniform_rates)


def solve_mc3(problem: RankingProblem) -> RankingSolution:
    """Sample a list that ranks the current item, then any of its items; move if that is higher."""
    lists = problem.lists
    rates = _compute_list_probabilities(problem) / lists.repeat_by_list(problem.lengths)
    uniform_rates = np.zeros(problem.n_items)
    return _solve_list_chain(
        problem, rates, lists.levels, uniform_rates, _compute_last_rates(problem)
    )


def solve_mc4(problem: RankingProblem) -> RankingSolution:
    """Sample any item; move if the weighted majority ranks it above the current one."""
    n = problem.n_items
    # The kernel reads four groups of eight items at a time, so the last groups may be padding.
    bits = np.zeros((-(-n // 32) * 4, n), np.uint8)
    loss_counts, group_count = [], 0
    for block_bits, _, losses in iter_majority_blocks(problem):
        bits[group_count : group_count + len(block_bits)] = block_bits
        group_count += len(block_bits)
        loss_counts.append(losses)
    blocks = split_range(len(bits) // 4, _BYTES_PER_BLOCK // (4 * n))
    padded_mass = np.zeros(8 * len(bits))

    def compute_inflow(mass: Vector) -> Vector:
        padded_mass[:n] = mass / n
        block_results = map_blocks(
            _compute_majority_inflow, blocks, bits, padded_mass, n_jobs=problem.n_jobs
        )
        return sum(block_results, np.zeros(n))

    return _solve_stationary(compute_inflow, np.concatenate(loss_counts) / n, problem.teleport)


def _solve_stationary(
    compute_inflow: Callable[[Vector], Vector], move_probability: Vector, teleport: float
) -> RankingSolution:
    """Compute the stationary distribution by iterating the balance equations.

    This is power iteration on the chain without self-loops. Each iteration multiplies the error
    by at most ``1 - teleport``.
    """
    n = len(move_probability)
    outflow = teleport + (1 - teleport) * move_probability
    mass = np.full(n, 1 / n)
    for _ in range(math.ceil(math.log(_TOLERANCE * teleport) / math.log(1 - teleport))):
        previous, mass = mass, (teleport / n + (1 - teleport) * compute_inflow(mass)) / outflow
        mass /= mass.sum()
        if np.abs(mass - previous).sum() < _TOLERANCE:
            break
    return RankingSolution(compute_levels_from_keys(-mass), mass)


def _compute_list_probabilities(problem: RankingProblem) -> Vector:
    """For each entry, the probability of its list among those that rank its item."""
    lists = problem.lists
    return lists.repeat_by_list(problem.weights) / problem.compute_item_weights()[lists.items]


def _compute_last_rates(problem: RankingProblem) -> Vector:
    """For each list that ranks absent items last, the probability of it and one given item."""
    has_last = problem.is_absent_last & (problem.lists.lengths < problem.n_items)
    return problem.weights * has_last / problem.weights.sum() / problem.n_items


def _divide_or_zero(numerator: Any, denominator: Any) -> Vector:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _solve_list_chain(
    problem: RankingProblem,
    rates: Vector,
    prefix_lengths: NDArray[np.integer],
    uniform_rates: Vector,
    absent_rates: Vector | None = None,
) -> RankingSolution:
    """Solve a chain with three kinds of transition, in time linear in the number of entries.

    An entry's item moves to each of the first ``prefix_lengths[entry]`` items of its list with
    probability ``rates[entry]``. Any item moves to every item with ``uniform_rates[item]``. An item
    that a list omits moves to each of that list's items with ``absent_rates[list]``.
    """
    lists, n = problem.lists, problem.n_items
    absent_rates = np.zeros(len(lists.lengths)) if absent_rates is None else absent_rates
    entries = lists.lengths, lists.items, lists.levels, prefix_lengths.astype(np.int32), rates

    def compute_inflow(mass: Vector) -> Vector:
        inflow = np.full(n, (mass * uniform_rates).sum())
        _add_list_inflow(*entries, absent_rates, mass, np.empty(n + 1), inflow)
        return inflow

    move_probability = (
        lists.sum_by_item(rates * prefix_lengths)
        + n * uniform_rates
        + problem.sum_over_absent(absent_rates * lists.lengths)
    )
    return _solve_stationary(compute_inflow, move_probability, problem.teleport)


def _compute_majority_inflow(bits: Any, mass: Vector, block: slice) -> Vector:
    inflow = np.zeros(bits.shape[1])
    _add_majority_inflow(bits, mass, block.start, block.stop, np.zeros((4, 256)), inflow)
    return inflow


@compile_kernel
def _add_list_inflow(
    lengths: Any,
    items: Any,
    levels: Any,
    prefix_lengths: Any,
    rates: Any,
    absent_rates: Any,
    mass: Any,
    level_inflow: Any,
    inflow: Any,
) -> None:
    start = 0
    for row in range(len(lengths)):
        length, absent_mass = lengths[row], 1.0
        for position in range(length + 1):
            level_inflow[position] = 0.0
        for offset in range(length):
            entry = np.uint64(start + offset)
            item_mass = mass[np.uint32(items[entry])]
            level_inflow[np.uint32(prefix_lengths[entry])] += item_mass * rates[entry]
            absent_mass -= item_mass
        suffix_sum = absent_mass * absent_rates[row]
        for position in range(length, -1, -1):
            level_inflow[position], suffix_sum = suffix_sum, suffix_sum + level_inflow[position]
        for offset in range(length):
            entry = np.uint64(start + offset)
            inflow[np.uint32(items[entry])] += level_inflow[np.uint32(levels[entry])]
        start += length


@compile_kernel
def _add_majority_inflow(
    bits: Any, mass: Any, first: int, last: int, sums: Any, inflow: Any
) -> None:
    """A byte encodes a subset of eight items, so one lookup in ``sums`` gives their total mass."""
    for group in range(4 * first, 4 * last, 4):
        for offset in range(4):
            for bit in range(8):
                item_mass, size = mass[8 * (group + offset) + bit], 1 << bit
                for subset in range(size):
                    sums[offset, np.uint64(size + subset)] = sums[offset, subset] + item_mass
        a, b, c, d = bits[group], bits[group + 1], bits[group + 2], bits[group + 3]
        for item in range(len(inflow)):
            inflow[item] += (sums[0, a[item]] + sums[1, b[item]]) + (
                sums[2, c[item]] + sums[3, d[item]]
            )
