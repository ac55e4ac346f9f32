"""Collapse the rows to *cases*: sets of rows with equal bins, an equal label and an equal fold.

A *point* is a set of rows with equal bins. Cases, columns and classes are ordered by their
content, so no result depends on their order in the input.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.canonical import compute_canonical_order
from noisecore.kernels.binning import MAX_BINS, BinnedTable, Binning, allocate_bins, fit_binning
from noisecore.kernels.training import TrainingSet
from noisecore.parallel.arrays import argsort_values, fill_rows, take_values
from noisecore.table import Labels, Table

# A very wide table gets fewer bins, because their edges would outweigh its values.
_MAX_EDGES, _MIN_BINS = 2**21, 16
# A point counts as at most this many rows, or 1% of the points, so that none decides a model.
_MIN_DUPLICATE_LIMIT, _DUPLICATE_LIMIT_FRACTION = 10, 0.01
# A class of fewer cases, which is also under 1% of them, is more likely a typo than learnable.
_MIN_MODELLED_CASES, _MIN_MODELLED_FRACTION = 5, 0.01


@dataclass(frozen=True, eq=False)
class Encoder:
    """Maps a table and its labels to the bins and the class codes that the models use."""

    binning: Binning
    columns: NDArray[np.intp]
    modelled_codes: NDArray[np.intp]
    """The input's code of each modelled class."""

    def encode_table(self, table: Table, n_jobs: int | None) -> BinnedTable:
        return _take_bins(self.binning.apply(table, n_jobs), None, self.columns, n_jobs)

    def encode_labels(self, labels: Labels) -> NDArray[np.int32]:
        """Classes that are not modelled share the code after the last modelled one."""
        lookup = np.full(labels.n_classes, len(self.modelled_codes), dtype=np.int32)
        lookup[self.modelled_codes] = np.arange(len(self.modelled_codes))
        return lookup[labels.codes]


@dataclass(frozen=True, eq=False)
class Cases:
    encoder: Encoder
    table: BinnedTable
    labels: Labels
    """The input's labels."""
    weights: NDArray[np.float64]
    """Training weights. Zero for a class that is not modelled."""
    row_counts: NDArray[np.float64]
    limited_counts: NDArray[np.float64]
    """``row_counts``, reduced where a point has very many rows."""
    folds: NDArray[np.intp] | None
    case_of_row: NDArray[np.intp]
    point_of_case: NDArray[np.intp]

    def take_points(self, n_jobs: int | None) -> BinnedTable:
        if self.point_of_case[-1] + 1 == self.table.n_rows:
            return self.table
        first_cases = np.flatnonzero(np.diff(self.point_of_case, prepend=-1))
        return _take_bins(self.table, first_cases, None, n_jobs)


def make_cases(
    data: TrainingSet,
    n_jobs: int | None,
    *,
    folds: NDArray[np.intp] | None = None,
    merge_rows: bool = True,
    duplicate_counts: NDArray[np.float64] | None = None,
) -> Cases:
    """``folds`` has one value for each row. Without ``merge_rows``, each row is a case.

    ``duplicate_counts`` is the number of rows that each row of a sample represents.
    """
    max_bins = min(max(_MAX_EDGES // data.table.n_columns, _MIN_BINS), MAX_BINS)
    labels, binning = data.labels, fit_binning(data.table, max_bins, n_jobs)
    binned = binning.apply(data.table, n_jobs)
    columns, class_order = compute_canonical_order(binned, labels, n_jobs)
    columns = columns if len(columns) else np.zeros(1, dtype=np.intp)
    binned = _take_bins(binned, None, columns, n_jobs)

    # The label replaces the hash's last digits, so one sort finds both cases and points.
    n_classes = np.uint64(labels.n_classes)
    class_ranks, label_bits = (
        np.argsort(class_order).astype(np.uint64),
        labels.n_classes.bit_length(),
    )

    def compute_keys(rows: slice) -> NDArray[np.uint64]:
        return (binned.hash_rows(rows) >> label_bits) * n_classes + class_ranks[labels.codes[rows]]

    keys = fill_rows(np.empty(data.n_rows, np.uint64), compute_keys, n_jobs)
    order = (
        argsort_values(keys, n_jobs, stable=not merge_rows)
        if folds is None
        else np.lexsort([folds, keys])
    )
    keys = take_values(keys, order, n_jobs)
    starts_case = np.r_[True, (np.diff(keys) != 0) | (not merge_rows)]
    if folds is not None:
        starts_case[1:] |= np.diff(folds[order]) != 0
    rows, case_of_row = order[starts_case], np.empty(data.n_rows, dtype=np.intp)
    case_of_row[order] = starts_case.cumsum() - 1
    point_of_case = np.r_[0, (np.diff(keys[starts_case] // n_classes) != 0).cumsum()]

    row_counts = np.bincount(case_of_row, duplicate_counts).astype(float)
    point_counts = np.bincount(point_of_case, row_counts)
    limit = max(_MIN_DUPLICATE_LIMIT, _DUPLICATE_LIMIT_FRACTION * len(point_counts))
    factors = np.minimum(limit / point_counts, 1)[point_of_case] if merge_rows else 1.0
    weights = factors * np.bincount(case_of_row, data.weights / data.weights.max())

    labels, folds = labels.take_rows(rows), None if folds is None else folds[rows]
    is_modelled = _find_modelled_classes(labels, weights, folds)
    return Cases(
        Encoder(binning, columns, class_order[is_modelled[class_order]]),
        _take_bins(binned, rows, None, n_jobs),
        labels,
        weights * is_modelled[labels.codes],
        row_counts,
        row_counts * factors,
        folds,
        case_of_row,
        point_of_case,
    )


def _find_modelled_classes(
    labels: Labels, weights: NDArray[np.float64], folds: NDArray[np.intp] | None
) -> NDArray[np.bool_]:
    """Mask the classes that a model can learn without the row, or the group, to predict."""
    codes = labels.codes[weights > 0]
    counts = np.bincount(codes, minlength=labels.n_classes)
    is_learnable = np.ones(labels.n_classes, dtype=bool)
    if folds is not None:
        is_in_fold = np.zeros((labels.n_classes, folds.max() + 1), dtype=bool)
        is_in_fold[codes, folds[weights > 0]] = True
        is_learnable = is_in_fold.sum(axis=1) > 1
        if is_learnable.sum() < 2:
            raise ValueError(
                "groups leaves nothing to learn from: at least two classes must each occur in "
                "two or more groups"
            )
    min_count = np.clip(_MIN_MODELLED_FRACTION * len(codes), 2, _MIN_MODELLED_CASES)
    is_modelled = is_learnable & (counts >= min_count)
    return is_modelled if is_modelled.sum() > 1 else is_learnable


def _take_bins(
    table: BinnedTable,
    rows: NDArray[np.intp] | None,
    columns: NDArray[np.intp] | None,
    n_jobs: int | None,
) -> BinnedTable:
    """``None`` selects all rows or columns."""
    selection = slice(None) if columns is None else columns

    def take_block(block: slice) -> NDArray[np.uint8]:
        values = table.bins[block] if rows is None else table.bins.take(rows[block], axis=0)
        return values[:, selection]

    n_bins = table.n_bins[selection]
    bins = allocate_bins(table.n_rows if rows is None else len(rows), len(n_bins))
    # ``take`` copies a column-major table in full, so that is one block.
    if rows is None or table.bins.flags.c_contiguous:
        fill_rows(bins, take_block, n_jobs)
    else:
        bins[:] = take_block(slice(None))
    return BinnedTable(bins, n_bins, table.is_categorical[selection])
