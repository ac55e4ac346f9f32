"""The input and output types of the aggregation methods."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.levels import (
    ABSENT,
    Levels,
    compute_levels_from_keys,
    compute_mean_ranks,
    rank_absent_last,
)
from noisecore.aggregation.sparse import SparseLists


@dataclass(frozen=True)
class RankingProblem:
    """The lists of positive weight, and the validated options."""

    lists: SparseLists
    is_absent_last: bool
    weights: NDArray[np.float64]
    tie_penalty: float
    allow_ties: bool
    teleport: float
    time_limit: float
    generator: np.random.Generator
    n_jobs: int | None
    progress: str | None

    @property
    def n_items(self) -> int:
        return self.lists.n_items

    @cached_property
    def levels(self) -> Levels:
        """Lists x items, ``ABSENT`` only where an item's rank is unknown."""
        levels = self.lists.to_dense()
        return rank_absent_last(levels) if self.is_absent_last else levels

    @cached_property
    def has_rank(self) -> NDArray[np.bool_]:
        return self.levels != ABSENT

    @cached_property
    def lengths(self) -> NDArray[np.intp]:
        """The number of items with a known rank in each list."""
        lengths = self.lists.lengths
        return np.full_like(lengths, self.n_items) if self.is_absent_last else lengths

    @cached_property
    def tolerance(self) -> float:
        """The maximum difference between sums of weights that is treated as rounding error."""
        return 1e-12 * float(self.weights.sum())

    @cached_property
    def borda_points(self) -> NDArray[np.float64]:
        """Borda points: 1 for each item ranked below, and 0.5 for each tied or not compared."""
        centered_points = np.nan_to_num(
            (self.lengths[:, None] + 1) / 2 - compute_mean_ranks(self.levels)
        )
        return centered_points + (self.n_items - 1) / 2

    def sum_over_lists(self, table: NDArray[Any]) -> NDArray[np.float64]:
        """Return the weighted sum over lists. BLAS rounding would depend on the thread count."""
        return np.einsum("l,li->i", self.weights, table)

    def sum_over_absent(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """For each item, sum one value per list over the lists that omit the item."""
        values = values * (self.lists.lengths < self.n_items)
        # Both sums add in list order, so the difference is 0 for an item in every list.
        return values.cumsum()[-1] - self.lists.sum_by_item(self.lists.repeat_by_list(values))

    def compute_item_weights(self) -> NDArray[np.float64]:
        """Return the total weight of the lists in which each item has a known rank."""
        if self.is_absent_last:
            return np.full(self.n_items, self.weights.sum())
        return self.lists.sum_by_item(self.lists.repeat_by_list(self.weights))

    def canonicalize(self) -> tuple[RankingProblem, NDArray[np.intp]]:
        """Sort items and lists by their content, and return the original index of each item.

        This makes arbitrary tie-breaking independent of the input order. Items are sorted by
        descending Borda score, then by ascending variance of their points.
        """
        keys = (
            -self.sum_over_lists(self.borda_points),
            self.sum_over_lists(self.borda_points**2),
            self.sum_over_lists(self.borda_points**3),
        )
        items = np.argsort(compute_levels_from_keys(*keys), kind="stable")
        rows = self.levels.take(items, axis=1).astype(">u4")
        list_order = sorted(
            range(len(rows)), key=lambda row: (rows[row].tobytes(), self.weights[row])
        )
        lists = SparseLists.from_dense(self.lists.to_dense()[list_order].take(items, axis=1))
        return replace(self, lists=lists, weights=self.weights[list_order]), items


class RankingSolution(NamedTuple):
    levels: Levels
    scores: NDArray[np.float64] | None = None
    """None when the method yields only an order."""
    gap: float = np.inf
    """The optimality gap: an upper bound on this order's cost minus the minimum cost."""
    is_unique: bool | None = None
    """Whether no other order is optimal; None if unknown."""
