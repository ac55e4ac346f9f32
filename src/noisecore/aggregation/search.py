"""Kemeny local search: insertion moves from several starts, in each Condorcet component."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.components import (
    CondorcetComponent,
    PairCosts,
    compute_pair_costs,
    find_condorcet_components,
)
from noisecore.aggregation.dictators import sort_inputs_by_cost
from noisecore.aggregation.levels import (
    Levels,
    compute_levels_from_order,
    compute_order_from_levels,
)
from noisecore.aggregation.moves import perturb_order, run_insertion_pass
from noisecore.aggregation.problem import RankingProblem, RankingSolution
from noisecore.aggregation.uniqueness import decide_uniqueness
from noisecore.parallel import map_blocks, raise_if_cancelled

_INPUT_STARTS = 2
_PERTURBATION_ROUNDS = 8
_ITEMS_PER_PERTURBATION = 10
_MIN_ITEMS_FOR_THREADS = 100


def solve_local_search(problem: RankingProblem) -> RankingSolution:
    """Find an order that no single insertion move improves."""
    costs = compute_pair_costs(problem)
    return join_components(costs, search_components(problem, costs))


def search_components(problem: RankingProblem, costs: PairCosts) -> list[CondorcetComponent]:
    components, blocks, block_components = [], [], []
    inputs = None
    for items in find_condorcet_components(costs):
        if len(items) == 1:
            components.append(CondorcetComponent(items, costs, np.zeros(1, np.int32), 0.0, 0.0))
            continue
        if inputs is None:
            inputs = sort_inputs_by_cost(problem)[:_INPUT_STARTS]
        component_costs = costs.take_items(items)
        components.append(
            CondorcetComponent(
                items,
                component_costs,
                np.zeros(0, np.int32),
                np.inf,
                component_costs.compute_lower_bound(),
            )
        )
        for start in _make_start_keys(component_costs, inputs[:, items]):
            blocks.append((component_costs, start, int(problem.generator.integers(2**63))))
            block_components.append(components[-1])
    is_small = max(len(component.items) for component in components) < _MIN_ITEMS_FOR_THREADS
    n_jobs = 1 if is_small else problem.n_jobs
    results = map_blocks(_improve_order, blocks, n_jobs=n_jobs, progress=problem.progress)
    for component, levels in zip(block_components, results, strict=True):
        component.update_best(levels)
    return components


def join_components(
    costs: PairCosts,
    components: list[CondorcetComponent],
    solve: Callable[[CondorcetComponent], None] | None = None,
) -> RankingSolution:
    """Concatenate the components' orders. ``solve`` looks for other optima of a component."""
    levels = np.empty(sum(len(component.items) for component in components), np.int32)
    offset = 0
    for component in components:
        levels[component.items] = offset + component.levels
        offset += len(component.items)
    gap = sum(component.gap for component in components) / 2
    is_unique = None if gap else decide_uniqueness(costs, components, levels, solve)
    return RankingSolution(levels, gap=gap, is_unique=is_unique)


def _make_start_keys(costs: PairCosts, inputs: Levels) -> list[NDArray[Any]]:
    """Return the sort keys of the initial orders: Borda (the item order), Copeland, ``inputs``."""
    net_losses = (costs.margins < 0).sum(axis=1) - (costs.margins > 0).sum(axis=1)
    return [np.arange(len(net_losses)), net_losses + len(net_losses), *inputs]


def _improve_order(block: tuple[PairCosts, NDArray[Any], int]) -> Levels:
    (margins, ties, tolerance), start, seed = block
    order, is_group_start = compute_order_from_levels(start)
    if ties is None:
        is_group_start[:] = True
    n = len(order)
    scratch, state = np.empty((3, n), np.intp), np.array([seed])

    def run_until_converged(slack: float) -> None:
        while (
            run_insertion_pass(margins, ties, order, is_group_start, scratch[0], 0, n, slack)
            < -tolerance
        ):
            raise_if_cancelled()

    run_until_converged(tolerance)
    for _ in range(_PERTURBATION_ROUNDS):
        perturb_order(
            margins,
            ties,
            order,
            is_group_start,
            scratch,
            state,
            min(n, 8 + n // _ITEMS_PER_PERTURBATION),
            tolerance,
        )
        run_insertion_pass(margins, ties, order, is_group_start, scratch[0], 0, n, tolerance)
        raise_if_cancelled()
    run_until_converged(tolerance)
    run_until_converged(-tolerance)
    return compute_levels_from_order(order, is_group_start)
