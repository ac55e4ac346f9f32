"""Decide whether an optimal order is the only one.

Any other order changes the relation of two consecutive items. So it either merges or swaps two
consecutive tie groups at no cost, or it is another optimum of one Condorcet component.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from noisecore.aggregation.components import CondorcetComponent, PairCosts
from noisecore.aggregation.levels import Levels, compute_order_from_levels


def decide_uniqueness(
    costs: PairCosts,
    components: list[CondorcetComponent],
    levels: Levels,
    solve: Callable[[CondorcetComponent], None] | None,
) -> bool | None:
    """Return whether the optimal ``levels`` are unique, or None if ``solve`` cannot decide it."""
    components = [component for component in components if len(component.items) > 1]
    if _has_free_group_move(costs, levels) or any(map(_has_free_insertion, components)):
        return False
    is_decided = True
    for component in sorted(components, key=lambda component: len(component.items)):
        if solve is None or (penalized := _penalize_order(component)) is None:
            is_decided = False
            continue
        solve(penalized)
        if not np.array_equal(penalized.levels, component.levels):
            return False
        is_decided &= not penalized.gap
    return True if is_decided else None


def _has_free_group_move(costs: PairCosts, levels: Levels) -> bool:
    order, is_group_start = compute_order_from_levels(levels)
    if costs.ties is None:
        return bool((abs(costs.margins[order[:-1], order[1:]]) <= costs.tolerance).any())
    for upper, lower in pairwise(np.split(order, np.flatnonzero(is_group_start)[1:])):
        block = np.ix_(upper, lower)
        margin = costs.margins[block].sum()
        if min(abs(margin), abs(margin + costs.ties[block].sum())) <= costs.tolerance:
            return True
    return False


def _has_free_insertion(component: CondorcetComponent) -> bool:
    """Whether an item of a strict order moves at no cost. This is faster than the solver."""
    margins, ties, tolerance = component.costs
    if ties is not None:
        return False
    order = np.argsort(component.levels)
    for position, item in enumerate(order):
        for passed_items in order[position + 1 :], order[:position][::-1]:
            if (abs(margins[item, passed_items].cumsum()) <= tolerance).any():
                return True
    return False


def _penalize_order(component: CondorcetComponent) -> CondorcetComponent | None:
    """Return the problem in which the current order loses ties only, or None for float costs.

    The current relation of each consecutive pair costs 2 more, and the other costs are scaled so
    that all those penalties together are less than one cost unit.
    """
    margins, ties, _ = component.costs
    tables = [table for table in (margins, ties) if table is not None]
    if any(table.dtype.kind != "i" for table in tables):
        return None
    scale = 2 * len(margins)
    largest = scale * (max(int(abs(table).max()) for table in tables) + 1)
    dtype = np.promote_types(margins.dtype, np.min_scalar_type(-4 * largest))
    order, is_group_start = compute_order_from_levels(component.levels)
    upper, lower, is_strict = order[:-1], order[1:], is_group_start[1:]
    margins = margins.astype(dtype) * scale
    margins[upper, lower] -= is_strict
    margins[lower, upper] += is_strict
    if ties is not None:
        ties = ties.astype(dtype) * scale
        ties[upper, lower] += np.where(is_strict, -1, 2).astype(dtype)
        ties[lower, upper] = ties[upper, lower]
    costs = PairCosts(margins, ties, 0.25)
    penalized = CondorcetComponent(
        component.items, costs, component.levels, np.inf, costs.compute_lower_bound()
    )
    penalized.update_best(component.levels)
    return penalized
