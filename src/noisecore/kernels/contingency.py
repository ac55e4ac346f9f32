"""Contingency tables of columns against classes. Numeric columns use MDL discretisation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from noisecore._core import discretize, information
from noisecore.kernels.binning import (
    MAX_BINS,
    VALUES_PER_BLOCK,
    Binning,
    copy_columns,
    pool_rare_categories,
    split_columns,
)
from noisecore.parallel import map_blocks, split_range
from noisecore.table import Labels, Table


@dataclass(frozen=True, eq=False)
class Contingency:
    """The stacked tables of several columns. Missing values are not counted."""

    counts: NDArray[np.float64]
    """Levels x classes."""
    n_levels: NDArray[np.integer]
    """The level count of every column; at least 1."""

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        return np.cumsum(self.n_levels, dtype=np.intp) - self.n_levels

    def sum_levels(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Sum per-level ``values`` into one value per column."""
        return np.add.reduceat(values, self.starts)

    def repeat_for_levels(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.repeat(values, self.n_levels, axis=0)


def tabulate_categories(
    table: Table, labels: Labels, weights: NDArray[np.float64] | None = None
) -> Contingency:
    n_levels = table.schema.n_categories[table.schema.is_categorical]
    # Each column gets one more level in front, for the missing code.
    starts = np.cumsum(n_levels + 1, dtype=np.intp) - n_levels
    size = int((n_levels + 1).sum()) * labels.n_classes
    counts = np.zeros(size)
    block_rows = max(VALUES_PER_BLOCK, size) // max(1, len(n_levels))
    for rows in split_range(table.n_rows, block_rows):
        flat_indices = table.codes[rows] + starts
        flat_indices *= labels.n_classes
        flat_indices += labels.codes[rows, None]
        flat_weights = None if weights is None else np.repeat(weights[rows], len(n_levels))
        counts += np.bincount(flat_indices.ravel(), flat_weights, minlength=size)
    return Contingency(np.delete(counts.reshape(-1, labels.n_classes), starts - 1, 0), n_levels)


def tabulate_numbers(
    table: Table, labels: Labels, n_jobs: int | None = None
) -> tuple[Contingency, NDArray[np.float64]]:
    """Return the tables and every level's upper edge (infinite for a column's last level)."""
    by_class = np.argsort(labels.codes.astype(np.min_scalar_type(labels.n_classes)), kind="stable")
    class_starts = np.append(0, np.cumsum(labels.counts))
    shared_args = (
        table.numeric,
        by_class,
        class_starts,
        information.make_entropy_terms(table.n_rows),
    )
    results = map_blocks(
        _discretize_columns, split_columns(table.numeric), *shared_args, n_jobs=n_jobs
    )
    edges, counts = map(np.concatenate, zip(*results, strict=True))
    n_levels = np.diff(np.flatnonzero(np.isinf(edges)), prepend=-1)
    return Contingency(counts.reshape(-1, labels.n_classes).astype(float), n_levels), edges


def fit_mdl_binning(table: Table, labels: Labels, n_jobs: int | None = None) -> Binning:
    """Fit bins at the MDL cut points, subsampled evenly if there are more than ``MAX_BINS``."""
    tables, edges = tabulate_numbers(table, labels, n_jobs)
    n_levels = tables.n_levels[:, None]
    n_bins = np.minimum(n_levels, MAX_BINS)
    width = 1 << int(n_bins.max(initial=1) - 1).bit_length()
    levels = np.minimum(np.arange(1, width + 1), n_bins) * n_levels // n_bins - 1
    return Binning(edges[tables.starts[:, None] + levels], pool_rare_categories(table))


def _discretize_columns(
    numeric: NDArray[np.float64],
    by_class: NDArray[np.intp],
    class_starts: NDArray[np.int64],
    terms: NDArray[np.int64],
    columns: slice,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    values = copy_columns(numeric, columns, by_class)
    for class_values in np.split(values, class_starts[1:-1], axis=1):
        class_values.sort()
    return discretize.fit_mdl_bins(values, class_starts, terms)
