"""Pairwise ordering costs, and the components of items that can be ordered independently."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.jit import compile_kernel
from noisecore.aggregation.levels import Levels, compute_order_from_levels
from noisecore.aggregation.moves import compute_segment_cost
from noisecore.aggregation.pairwise import compute_pair_table
from noisecore.aggregation.problem import RankingProblem


class PairCosts(NamedTuple):
    """Twice each pair's Kendall cost, relative to the mean cost of its two strict orders.

    Ranking ``a`` above ``b`` costs ``-margins[a, b]``, and tying them costs ``ties[a, b]``.
    """

    margins: NDArray[Any]
    ties: NDArray[Any] | None
    tolerance: float

    def take_items(self, items: NDArray[np.intp]) -> PairCosts:
        if len(items) == len(self.margins):
            return self
        ties = None if self.ties is None else self.ties[items].take(items, axis=1)
        return PairCosts(self.margins[items].take(items, axis=1), ties, self.tolerance)

    def compute_lower_bound(self) -> float:
        """Sum the minimum cost of every pair, ignoring transitivity."""
        min_costs = -abs(self.margins)
        if self.ties is not None:
            min_costs = np.minimum(min_costs, self.ties)
        return float(min_costs.sum()) / 2


@dataclass
class CondorcetComponent:
    """Items that are ordered independently, and their best order so far, in `PairCosts` units."""

    items: NDArray[np.intp]
    costs: PairCosts
    levels: Levels
    cost: float
    lower_bound: float

    @property
    def gap(self) -> float:
        gap = self.cost - self.lower_bound
        return gap if gap > self.costs.tolerance else 0.0

    def update_best(self, levels: Levels) -> None:
        """Store ``levels`` if their cost is strictly lower than the current one."""
        margins, ties, tolerance = self.costs
        cost = compute_segment_cost(
            margins, ties, *compute_order_from_levels(levels), 0, len(levels)
        )
        if cost < self.cost - tolerance:
            self.levels, self.cost = levels, cost


def compute_pair_costs(problem: RankingProblem) -> PairCosts:
    ties = None
    if problem.allow_ties:
        strict_pair_cost = 2 * problem.tie_penalty - 1
        ties = compute_pair_table(
            problem, win=strict_pair_cost, loss=strict_pair_cost, tie=-2 * problem.tie_penalty
        )
    margins = compute_pair_table(problem, win=1, loss=-1, tie=0)
    return PairCosts(margins, ties, problem.tolerance * problem.n_items)


def find_condorcet_components(costs: PairCosts) -> list[NDArray[np.intp]]:
    """Split the items so that the component order minimises the cost of every pair across two.

    Some optimal order then keeps each component contiguous. They are the strongly connected
    components of the majority graph, with their items in ascending order.
    """
    arcs = costs.margins < 0
    if costs.ties is not None:
        arcs |= costs.ties < -costs.margins
    labels = np.full(len(arcs), -1)
    _label_components(arcs, *np.zeros((5, len(labels)), np.int64), labels)
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


@compile_kernel
def _label_components(
    arcs: Any, discovery_index: Any, low_link: Any, cursor: Any, path: Any, stack: Any, labels: Any
) -> None:
    """Tarjan's algorithm, which labels the components in reverse topological order.

    SciPy's needs a sparse matrix, twelve times the size of ``arcs``, and guarantees no order.
    """
    n = len(arcs)
    visit_count = stack_size = component_count = 0
    for root in range(n):
        depth = -1 if discovery_index[root] else 0
        path[0] = root
        while depth >= 0:
            item = path[depth]
            if discovery_index[item] == 0:
                visit_count += 1
                discovery_index[item] = low_link[item] = visit_count
                stack[stack_size] = item
                stack_size += 1
            other = cursor[item]
            while other < n and not (arcs[item, other] and discovery_index[other] == 0):
                if arcs[item, other] and labels[other] < 0 and low_link[other] < low_link[item]:
                    low_link[item] = low_link[other]
                other += 1
            cursor[item] = other
            if other < n:
                depth += 1
                path[depth] = other
                continue
            depth -= 1
            if low_link[item] == discovery_index[item]:
                while labels[item] < 0:
                    stack_size -= 1
                    labels[stack[stack_size]] = component_count
                component_count += 1
