"""The Kemeny order by integer programming, with lazily added transitivity constraints.

Variable ``[a, b]`` is 1 if ``a`` is ranked strictly above ``b``. A pair has at most one of its two
variables set, and exactly one unless ties are allowed. The variables describe an order if and
only if ``[a, c] <= [a, b] + [b, c]`` for all triples.
"""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import Bounds, LinearConstraint, milp
lazy from scipy.sparse import csr_array

from noisecore.aggregation.components import CondorcetComponent, PairCosts, compute_pair_costs
from noisecore.aggregation.problem import RankingProblem, RankingSolution
from noisecore.aggregation.search import join_components, search_components
from noisecore.parallel import call_detached

MAX_SOLVED_ITEMS = 500
"""A larger component keeps the order from local search."""

_MIN_UNIQUENESS_SECONDS = 2
_VIOLATION_TOLERANCE = 1e-6
_MAX_CONSTRAINTS_PER_ITEM = 200


def solve_kemeny(problem: RankingProblem) -> RankingSolution:
    """Start from local search, then prove or improve each component, smallest first."""
    costs = compute_pair_costs(problem)
    components = search_components(problem, costs)
    start = time.monotonic()
    deadline = start + problem.time_limit
    for component in sorted(components, key=lambda component: len(component.items)):
        _solve_component(component, deadline)
    # The search for other optima may take as long as the proof did.
    deadline = min(deadline, 2 * time.monotonic() - start + _MIN_UNIQUENESS_SECONDS)
    return join_components(costs, components, partial(_solve_component, deadline=deadline))


def _solve_component(component: CondorcetComponent, deadline: float) -> None:
    if len(component.items) > MAX_SOLVED_ITEMS or not component.gap:
        return
    margins, ties, _ = component.costs
    n = len(margins)
    tie_costs = np.zeros((n, n)) if ties is None else ties.astype(np.float64)
    step = _compute_cost_step(component.costs)
    # The solver's tolerances are absolute, so normalise the scale of the costs.
    unit = step or abs(margins + tie_costs).max() / 1e6
    objective = (-margins - tie_costs) / unit
    constraint_triples = np.empty((0, 3), np.intp)
    is_integral = False
    while component.gap and (remaining_seconds := deadline - time.monotonic()) > 0:
        result = _run_solver(
            objective, constraint_triples, ties is None, is_integral, remaining_seconds
        )
        dual_bound = (
            result.mip_dual_bound if is_integral else result.fun if result.success else None
        )
        if dual_bound is not None and math.isfinite(dual_bound):
            gap = (component.cost - tie_costs.sum() / 2) / unit - dual_bound
            gap = math.floor(gap + 1e-3) if step else gap * (gap > 1e-3)
            component.lower_bound = max(component.lower_bound, component.cost - unit * gap)
        if result.x is None:
            return
        above = result.x.reshape(n, n)
        predecessor_counts = above.round().sum(axis=0)
        order = np.argsort(predecessor_counts, kind="stable")
        levels = (
            np.argsort(order)
            if ties is None
            else np.searchsorted(predecessor_counts[order], predecessor_counts)
        )
        component.update_best(levels.astype(np.int32))
        if not component.gap or not result.success:
            return
        violated_triples = _find_violated_triples(above, strict=ties is None)
        if is_integral and not len(violated_triples):
            component.lower_bound = component.cost
        is_integral = is_integral or not len(violated_triples)
        constraint_triples = np.vstack([constraint_triples, violated_triples])


def _compute_cost_step(costs: PairCosts) -> float:
    """Return a divisor of the cost difference of any two orders, or 0 for non-integer costs."""
    steps = 2 * costs.margins if costs.ties is None else costs.margins + costs.ties
    return float(np.gcd.reduce(steps, axis=None)) if steps.dtype.kind == "i" else 0.0


def _find_violated_triples(above: NDArray[Any], strict: bool) -> NDArray[np.intp]:
    """Return the largest violations ``[a, c] > [a, b] + [b, c]`` per ``a``, as rows (a, b, c)."""
    n, triples = len(above), []
    # A small fixed jitter spreads the selection among equal violations over many pairs.
    jitter = np.random.default_rng(0).random(n * n) * 1e-3
    for a in range(n):
        # In a strict order the rotations of a cycle are equivalent, so start at its lowest index.
        low = a + 1 if strict else 0
        excess = (above[a, low:] - above[a, low:, None] - above[low:, low:]).ravel()
        violations = np.flatnonzero(excess > _VIOLATION_TOLERANCE)
        if len(violations) > _MAX_CONSTRAINTS_PER_ITEM:
            largest_violations = np.argpartition(
                -excess[violations] - jitter[violations], _MAX_CONSTRAINTS_PER_ITEM
            )
            violations = violations[largest_violations[:_MAX_CONSTRAINTS_PER_ITEM]]
        b, c = np.divmod(violations, max(1, n - low))
        triples.append(np.column_stack([np.full(len(b), a), b + low, c + low]))
    return np.vstack(triples)


def _run_solver(
    objective: NDArray[Any],
    constraint_triples: NDArray[np.intp],
    strict: bool,
    is_integral: bool,
    remaining_seconds: float,
) -> Any:
    n = len(objective)
    a, b = np.triu_indices(n, 1)
    pairs = _make_constraint_matrix([a * n + b, b * n + a], [1, 1], n * n)
    a, b, c = constraint_triples.T
    triples = _make_constraint_matrix([a * n + c, a * n + b, b * n + c], [1, -1, -1], n * n)
    solve = partial(
        milp,
        objective.ravel(),
        integrality=np.full(n * n, is_integral),
        bounds=Bounds(0, 1 - np.eye(n).ravel()),
        constraints=[LinearConstraint(pairs, int(strict), 1), LinearConstraint(triples, ub=0)],
        options={"time_limit": remaining_seconds, "mip_rel_gap": 0},
    )
    return call_detached(solve)


def _make_constraint_matrix(
    columns: list[NDArray[Any]], coefficients: list[int], width: int
) -> Any:
    column_indices = np.column_stack(columns).astype(np.int32)
    starts = np.arange(0, column_indices.size + 1, len(columns), dtype=np.int32)
    return csr_array(
        (np.tile(coefficients, len(column_indices)), column_indices.ravel(), starts),
        (len(column_indices), width),
    )
