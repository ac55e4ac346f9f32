"""Lists in compressed sparse row form, whose size is the number of ranked items."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.kendall import compute_kendall_distances
from noisecore.aggregation.levels import ABSENT, Levels, count_tied, encode_levels


@dataclass(frozen=True, eq=False)
class SparseLists:
    """One entry for each item that a list ranks. The entries of a list are contiguous."""

    lengths: NDArray[np.intp]
    items: NDArray[np.int32]
    levels: Levels
    n_items: int

    @classmethod
    def from_dense(cls, levels: Levels) -> SparseLists:
        is_listed, n_items = levels != ABSENT, levels.shape[1]
        items = np.broadcast_to(np.arange(n_items, dtype=np.int32), levels.shape)
        return cls(is_listed.sum(axis=1), items[is_listed], levels[is_listed], n_items)

    @classmethod
    def from_values(
        cls, lengths: Any, items: Any, values: NDArray[Any], n_items: int, n_jobs: int | None
    ) -> SparseLists:
        """Encode the entries' ``values``, in which lower is better and NaN is absent."""
        is_listed = values == values
        rows = np.repeat(np.arange(len(lengths)), lengths)[is_listed]
        values, lengths = values[is_listed], np.bincount(rows, minlength=len(lengths))
        levels = np.empty(len(values), np.int32)
        lists = cls(lengths, items[is_listed].astype(np.int32), levels, n_items)
        for _, entries in lists.group_by_length():
            levels[entries] = encode_levels(values[entries], n_jobs)
        return lists

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.lengths), self.n_items

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def tie_counts(self) -> NDArray[np.intp]:
        """The size of each entry's tie group, including the entry."""
        slots = self.repeat_by_list(self.starts) + self.levels
        return np.bincount(slots)[slots]

    @property
    def mean_ranks(self) -> NDArray[np.float64]:
        """Each entry's 1-based rank, averaged over ties."""
        return self.levels + (self.tie_counts + 1) / 2

    def repeat_by_list(self, values: NDArray[Any]) -> NDArray[Any]:
        """Expand one value per list to one per entry."""
        return np.repeat(values, self.lengths)

    def sum_by_item(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Reduce one value per entry to one per item, adding in list order."""
        return np.bincount(self.items, values, self.n_items).astype(np.float64, copy=False)

    def take_lists(self, mask: NDArray[np.bool_]) -> SparseLists:
        if mask.all():
            return self
        kept = self.repeat_by_list(mask)
        return SparseLists(self.lengths[mask], self.items[kept], self.levels[kept], self.n_items)

    def to_dense(self) -> Levels:
        levels = np.full(self.shape, ABSENT, np.int32)
        offsets = self.repeat_by_list(np.arange(len(levels)) * self.n_items)
        levels.ravel()[offsets + self.items] = self.levels
        return levels

    def group_by_length(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield the non-empty lists of each length, and their entries as lists x length."""
        order = np.argsort(self.lengths, stable=True)
        for rows in np.split(order, np.flatnonzero(np.diff(self.lengths[order])) + 1):
            if len(rows) and (length := self.lengths[rows[0]]):
                yield rows, self.starts[rows, None] + np.arange(length)

    def compute_distances(
        self, consensus: Levels, is_absent_last: bool, tie_penalty: float, n_jobs: int | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return each list's Kendall distance from a complete ranking, raw and normalised."""
        n_lists, n = self.shape
        distances = np.zeros(n_lists)
        group_sizes = count_tied(consensus[None])[0]
        # For each list: the consensus's ties and inversions in pairs with a listed item.
        listed_ties, mixed_ties, mixed_inversions = np.zeros((3, n_lists), np.int64)
        for rows, entries in self.group_by_length():
            items, indices = self.items[entries], np.arange(len(rows))
            restricted = levels = consensus[items]
            if items.shape[1] < n:
                restricted = encode_levels(levels.astype(np.int64), n_jobs)
            stacked = np.vstack([self.levels[entries], restricted])
            distances[rows], _ = compute_kendall_distances(
                stacked, indices + len(rows), indices, tie_penalty, n_jobs
            )
            if is_absent_last:
                tied_counts = count_tied(restricted)
                listed_ties[rows] = (tied_counts - 1).sum(axis=1) // 2
                mixed_ties[rows] = (group_sizes[items] - tied_counts).sum(axis=1)
                mixed_inversions[rows] = (levels - restricted).sum(axis=1, dtype=np.int64)
        if is_absent_last:
            absent_ties = (group_sizes - 1).sum() // 2 - listed_ties - mixed_ties
            single_ties = mixed_ties + _count_pairs(n - self.lengths) - absent_ties
            distances += mixed_inversions + tie_penalty * single_ties
        pair_counts = _count_pairs(n if is_absent_last else self.lengths)
        return distances, distances / np.maximum(pair_counts, 1)


def _count_pairs(item_count: Any) -> Any:
    return item_count * (item_count - 1) // 2
