"""Insertion moves on an order of items. ``is_group_start`` marks the start of each tie group.

Costs are those of `components.PairCosts`. ``ties`` is None for strict orders, and Numba then
prunes the branches that handle ties.
"""

from typing import Any

import numpy as np

from noisecore.aggregation.jit import compile_kernel, compile_subroutine

_WINDOW_SIZE = 40


@compile_subroutine
def _draw_integer(state: Any, bound: int) -> int:
    """Return an integer in [0, bound) from Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return (((state[0] >> 32) & 0xFFFFFFFF) * bound) >> 32


@compile_subroutine
def _find_best_position(
    row: Any, order: Any, source: int, low: int, high: int, slack: float
) -> Any:
    """Return the best position for the item at ``source``, and the change in cost.

    With ``slack > 0``, the farthest of equally good positions is selected.
    """
    best_change, position = 0.0, source
    limit = slack
    for step, end in (-1, low - 1), (1, high):
        other, change = source + step, 0
        while other != end:
            # A search-only loop is up to four times as fast as one that also records the best.
            while other != end:
                change += step * row[np.uint32(order[np.uint64(other)])]
                other += step
                if change < limit:
                    break
            if change < limit:
                best_change, position, limit = change, other - step, change + slack
    return position, 2.0 * best_change


@compile_subroutine
def _find_best_tied_position(
    row: Any,
    tie_row: Any,
    order: Any,
    is_group_start: Any,
    source: int,
    low: int,
    high: int,
    slack: float,
) -> Any:
    """Like `_find_best_position`, but also return whether the item forms a singleton group there
    (otherwise it ends a tie group), and whether it moves."""
    best_change, position, is_singleton = 0.0, low, True
    cost_after_group = cost_in_group = current_cost = 0.0
    insert_position, in_source_group = low, False
    for other in range(low, high):
        if is_group_start[other]:
            cost_in_group, in_source_group = cost_after_group, False
        if other == source:
            in_source_group = True
        else:
            item = order[other]
            cost_after_group += 2.0 * row[item]
            cost_in_group += row[item] + tie_row[item]
            insert_position += 1
        if other + 1 == high or is_group_start[other + 1]:
            if in_source_group:
                current_cost = cost_in_group
            if cost_in_group < best_change + slack and not (
                other == source and is_group_start[source]
            ):
                best_change, position, is_singleton = cost_in_group, insert_position, False
            if cost_after_group < best_change + slack:
                best_change, position, is_singleton = cost_after_group, insert_position, True
    if best_change - current_cost >= slack:
        return source, 0.0, is_group_start[source], False
    return position, best_change - current_cost, is_singleton, True


@compile_kernel
def run_insertion_pass(
    margins: Any,
    ties: Any,
    order: Any,
    is_group_start: Any,
    queue: Any,
    low: int,
    high: int,
    slack: float,
) -> float:
    """Move each item of ``order[low:high]`` to its best position there; return the cost change.

    A move must change the cost by less than ``slack``: a small positive value allows moves of
    equal cost, and a small negative value only improvements.
    """
    for position in range(low, high):
        queue[position] = order[position]
    total_change = 0.0
    for queue_index in range(low, high):
        item, distance = queue[queue_index], 0
        # Search outward from the item's initial position: earlier moves rarely shift it far.
        source = queue_index
        while order[source] != item:
            distance = -distance if distance > 0 else 1 - distance
            if low <= queue_index + distance < high:
                source = queue_index + distance
        if ties is None:
            position, change = _find_best_position(margins[item], order, source, low, high, slack)
        else:
            position, change, is_singleton, has_moved = _find_best_tied_position(
                margins[item], ties[item], order, is_group_start, source, low, high, slack
            )
            if not has_moved:
                continue
            if is_group_start[source] and source + 1 < high:
                is_group_start[source + 1] = True
        step = 1 if position > source else -1
        for other in range(source, position, step):
            order[np.uint64(other)] = order[np.uint64(other + step)]
            if ties is not None:
                is_group_start[other] = is_group_start[other + step]
        order[position] = item
        if ties is not None:
            is_group_start[position] = is_singleton
        total_change += change
    return total_change


@compile_kernel
def compute_segment_cost(
    margins: Any, ties: Any, order: Any, is_group_start: Any, low: int, high: int
) -> float:
    """Return the cost of the pairs within ``order[low:high]``."""
    cost = 0.0
    for position in range(low, high):
        item, below = order[position], position + 1
        if ties is not None:
            while below < high and not is_group_start[below]:
                cost += ties[item, order[below]]
                below += 1
        margin_sum = 0
        for other in range(below, high):
            margin_sum += margins[item, np.uint32(order[np.uint64(other)])]
        cost -= margin_sum
    return cost


@compile_kernel
def perturb_order(
    margins: Any,
    ties: Any,
    order: Any,
    is_group_start: Any,
    scratch: Any,
    state: Any,
    perturbation_count: int,
    tolerance: float,
) -> None:
    """Shuffle part of a short window, re-optimise the window, and revert it if its cost rose.

    Pairs with an item outside the window keep their order, so the time is independent of ``n``.
    """
    n = len(order)
    for _ in range(perturbation_count):
        centre = _draw_integer(state, n)
        low, high = max(0, centre - _WINDOW_SIZE // 2), min(n, centre + _WINDOW_SIZE // 2)
        if ties is not None:
            while not is_group_start[low]:
                low -= 1
            while high < n and not is_group_start[high]:
                high += 1
            if high - low > 4 * _WINDOW_SIZE:
                continue
        initial_cost = compute_segment_cost(margins, ties, order, is_group_start, low, high)
        for position in range(low, high):
            scratch[1, position], scratch[2, position] = order[position], is_group_start[position]
        first = low + _draw_integer(state, high - low)
        last = low + _draw_integer(state, high - low)
        first, last = min(first, last), max(first, last)
        for position in range(first, last):
            other = position + _draw_integer(state, last + 1 - position)
            order[position], order[other] = order[other], order[position]
            is_group_start[position] = True
        while (
            run_insertion_pass(
                margins, ties, order, is_group_start, scratch[0], low, high, tolerance
            )
            < -tolerance
        ):
            pass
        if (
            compute_segment_cost(margins, ties, order, is_group_start, low, high)
            > initial_cost + tolerance
        ):
            for position in range(low, high):
                order[position], is_group_start[position] = (
                    scratch[1, position],
                    scratch[2, position],
                )
