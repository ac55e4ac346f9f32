"""The competing rankings of one training set."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.base.selector import rank_scores
from noisecore.kernels.subsets import Floats
from noisecore.selection.auto.forward import search_forward
from noisecore.selection.auto.problem import Problem
from noisecore.selection.auto.screening import find_interactions, resample_table
from noisecore.selection.information import InformationSelector

RANKERS = ("forward", "boosting", "jmi", "relieff")
"""The first is the default, which another must beat significantly."""

_POOL_SIZE = 96
_MAX_JMI_STEPS = 32


class Rankings(NamedTuple):
    orders: dict[str, NDArray[np.intp]]
    """For each ranker: all columns, best first."""
    interactions: tuple[tuple[int, int], ...]


def rank_columns(fixed: list[int], task: tuple[Problem, Floats, int]) -> Rankings:
    """Run every ranker on a task: a problem, its ReliefF scores and a seed."""
    problem, relief_scores, seed = task
    marginal = problem.test_columns()
    # A column is a candidate for its main effect, or for the interactions that ReliefF detects.
    best_ranks = np.minimum(rank_scores(marginal.excess), rank_scores(relief_scores) + 0.5)
    screened = np.argsort(best_ranks, stable=True)
    interactions = find_interactions(problem, marginal, screened)
    problem = replace(problem, interactions=interactions)
    pool = _merge_orders(fixed, *interactions, screened[:_POOL_SIZE])

    gains = problem.fit_model(pool)[1]
    by_gain = pool[np.lexsort((-marginal.excess[pool], -gains))]
    forward = search_forward(problem, fixed, by_gain.tolist(), np.random.default_rng(seed))
    heads = {
        "forward": _merge_orders(forward, by_gain),
        "boosting": by_gain,
        "jmi": _order_by_information(problem, pool),
        "relieff": np.argsort(-relief_scores, stable=True),
    }
    orders = {name: _merge_orders(fixed, heads[name], screened) for name in RANKERS}
    return Rankings(orders, interactions)


def _order_by_information(problem: Problem, pool: NDArray[np.intp]) -> NDArray[np.intp]:
    sample = resample_table(problem, problem.table.take_columns(pool), len(problem.weights))
    if sample is None:
        return pool
    selector = InformationSelector(_MAX_JMI_STEPS, method="jmi", n_jobs=1).fit(*sample)
    return pool[np.argsort(selector.ranking_)]


def _merge_orders(*orders: NDArray[np.intp] | list[int] | tuple[int, int]) -> NDArray[np.intp]:
    """Concatenate ``orders``, and keep the first occurrence of each column."""
    columns = np.concatenate([np.asarray(order, dtype=np.intp) for order in orders])
    return columns[np.sort(np.unique(columns, return_index=True)[1])]
