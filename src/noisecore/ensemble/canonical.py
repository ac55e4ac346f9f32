"""Orders of columns and classes that depend only on the table's content.

A seeded method that works in these orders gives the same result after the columns are reordered
or the labels are renamed.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.binning import MISSING_BIN, BinnedTable, fit_binning
from noisecore.kernels.training import Learner, Model, TrainingSet
from noisecore.parallel import map_blocks, split_range
from noisecore.parallel.arrays import fill_rows
from noisecore.table import Labels, Schema, Table

_VALUES_PER_BLOCK = 2**17
# Only nearly symmetric tables, such as factorial designs, need more than one.
_MAX_REFINEMENTS = 4

type Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class CanonicalOrder:
    """The input position of each column, and the input code of each class."""

    columns: NDArray[np.intp]
    class_codes: NDArray[np.intp]

    def apply(self, data: TrainingSet, n_jobs: int | None = 1) -> TrainingSet:
        """Reorder the columns and recode the labels, whose ``classes`` are then unsorted."""
        codes = np.argsort(self.class_codes).astype(np.int32)[data.labels.codes]
        labels = Labels(data.labels.classes[self.class_codes], codes)
        return TrainingSet(_reorder_columns(data.table, self.columns, n_jobs), labels, data.weights)


@dataclass(frozen=True, eq=False)
class _ReorderedSchema(Schema):
    input_schema: Schema
    input_columns: NDArray[np.intp]


@dataclass(frozen=True)
class InputOrderLearner:
    """Passes the columns to ``learner`` in input order, as it may select them by position."""

    learner: Learner

    def fit(self, data: TrainingSet, weights: NDArray[np.float64], seed: int) -> Model:
        restored = replace(data, table=restore_columns(data.table))
        return _InputOrderModel(self.learner.fit(restored, weights, seed))


@dataclass(frozen=True)
class _InputOrderModel:
    model: Model

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        return self.model.predict_proba(restore_columns(table))


def find_canonical_order(data: TrainingSet, n_jobs: int | None) -> CanonicalOrder:
    """Order all columns and classes. Labels and units affect only otherwise tied columns."""
    table, labels = data.table, data.labels
    binned = fit_binning(table, n_jobs=n_jobs).apply(table, n_jobs)
    is_varying = ~table.is_constant
    column_hashes = np.zeros(table.n_columns, dtype=np.uint64)
    column_hashes[is_varying], class_hashes = _compute_hashes(
        binned, np.flatnonzero(is_varying), labels, np.zeros(labels.n_classes, np.uint64), n_jobs
    )
    # A column and its logarithm, for example, have the same bins.
    value_hashes = np.zeros_like(column_hashes)
    is_tied = _find_ties(column_hashes)[~table.schema.is_categorical]
    value_hashes[np.flatnonzero(~table.schema.is_categorical)[is_tied]] = [
        hash_values(table.numeric[:, position]).sum() for position in np.flatnonzero(is_tied)
    ]
    refined_hashes = np.zeros_like(column_hashes)
    refined_hashes[is_varying], class_hashes = _refine_hashes(
        binned, np.flatnonzero(is_varying), labels, column_hashes[is_varying], class_hashes, n_jobs
    )
    keys = value_hashes, refined_hashes, column_hashes, ~is_varying, binned.is_categorical
    return CanonicalOrder(np.lexsort(keys), np.lexsort([class_hashes, -labels.counts]))


def compute_canonical_order(
    table: BinnedTable, labels: Labels, n_jobs: int | None = None
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the indices of the varying columns, and the class codes, each sorted by a hash.

    The hashes ignore the order of rows and columns, the columns' units and the labels' names.
    """
    columns, class_keys = table.varying_columns, labels.counts.astype(np.uint64)
    column_hashes, class_hashes = _compute_hashes(table, columns, labels, class_keys, n_jobs)
    refined_columns, refined_classes = _refine_hashes(
        table, columns, labels, column_hashes, class_hashes, n_jobs
    )
    column_order = np.lexsort([refined_columns, column_hashes, table.is_categorical[columns]])
    return columns[column_order], np.lexsort([refined_classes, class_hashes, -labels.counts])


def hash_values(values: NDArray[np.float64]) -> Hashes:
    """Hash each number, regardless of the sign of zero. NaN gives 0."""
    return mix_bits(np.where(np.isnan(values), 0, ~(values + 0.0).view(np.uint64)))


def hash_bins(bins: NDArray[np.uint8]) -> Hashes:
    """Hash each row from all its columns, so that hashes of different tables are comparable."""
    padded = np.zeros((len(bins), -(-bins.shape[1] // 8) * 8), dtype=np.uint8)
    padded[:, : bins.shape[1]] = bins
    hashes = np.ones(len(bins), dtype=np.uint64)
    for words in padded.view("<u8").T:
        hashes = mix_bits(hashes + words)
    return hashes


def mix_bits(values: Hashes) -> Hashes:
    for _ in range(2):
        values = values * np.uint64(0x9E3779B97F4A7C15)
        values ^= values >> 29
    return values


def _refine_hashes(
    table: BinnedTable,
    columns: NDArray[np.intp],
    labels: Labels,
    column_hashes: Hashes,
    class_hashes: Hashes,
    n_jobs: int | None,
) -> tuple[Hashes, Hashes]:
    """Separate equal hashes by colour refinement: hash again, with the last hashes as keys."""
    last_tie_count = None
    for _ in range(_MAX_REFINEMENTS):
        tied_classes = _find_ties(class_hashes[labels.counts > 0])
        tie_count = _find_ties(column_hashes).sum() + tied_classes.sum()
        if tie_count in (0, last_tie_count):
            break
        last_tie_count = tie_count
        column_hashes, class_hashes = _compute_hashes(
            table, columns, labels, class_hashes, n_jobs, column_hashes
        )
    return column_hashes, class_hashes


def _find_ties(hashes: Hashes) -> NDArray[np.bool_]:
    _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[inverse] > 1


def _compute_hashes(
    table: BinnedTable,
    columns: NDArray[np.intp],
    labels: Labels,
    class_keys: Hashes,
    n_jobs: int | None,
    column_keys: Hashes | None = None,
) -> tuple[Hashes, Hashes]:
    blocks = split_range(table.n_rows, max(_VALUES_PER_BLOCK // max(len(columns), 1), 16))
    column_hashes = np.zeros(len(columns), dtype=np.uint64)
    class_hashes = np.zeros(labels.n_classes, dtype=np.uint64)
    shared = table.bins, columns, labels.codes, class_keys, column_keys
    for column_part, class_part in map_blocks(_hash_block, blocks, *shared, n_jobs=n_jobs):
        column_hashes += column_part
        class_hashes += class_part
    return column_hashes, class_hashes


def _hash_block(
    bins: NDArray[np.uint8],
    columns: NDArray[np.intp],
    codes: NDArray[np.int32],
    class_keys: Hashes,
    column_keys: Hashes | None,
    rows: slice,
) -> tuple[Hashes, Hashes]:
    values = mix_bits(np.arange(1, MISSING_BIN + 2, dtype=np.uint64))[bins[rows][:, columns]]
    if column_keys is not None:
        values = mix_bits(values + column_keys)
    row_hashes = mix_bits(np.einsum("ij->i", values) + class_keys[codes[rows]])
    class_hashes = np.zeros(len(class_keys), dtype=np.uint64)
    np.add.at(class_hashes, codes[rows], row_hashes)
    return np.einsum("i,ij->j", row_hashes, values), class_hashes


def _reorder_columns(table: Table, columns: NDArray[np.intp], n_jobs: int | None) -> Table:
    schema = table.schema
    reordered_schema = _ReorderedSchema(
        tuple(schema.names[column] for column in columns.tolist()),
        schema.is_categorical[columns],
        [schema.categories[i] for i in _find_block_positions(schema.is_categorical, columns)],
        schema,
        columns,
    )
    return _permute_blocks(table, columns, reordered_schema, n_jobs)


def restore_columns(table: Table, n_jobs: int | None = 1) -> Table:
    """Undo the column order of ``CanonicalOrder.apply``, if any."""
    if not isinstance(schema := table.schema, _ReorderedSchema):
        return table
    return _permute_blocks(table, np.argsort(schema.input_columns), schema.input_schema, n_jobs)


def _permute_blocks(
    table: Table, columns: NDArray[np.intp], schema: Schema, n_jobs: int | None
) -> Table:
    """``replace`` keeps an attached frame, which stays in input order."""
    is_categorical = table.schema.is_categorical
    positions, numeric = (
        _find_block_positions(~is_categorical, columns),
        np.empty(table.numeric.shape),
    )
    fill_rows(numeric, lambda rows: table.numeric[rows].take(positions, axis=1), n_jobs)
    codes = table.codes.take(_find_block_positions(is_categorical, columns), axis=1)
    return replace(table, schema=schema, numeric=numeric, codes=codes)


def _find_block_positions(
    is_in_block: NDArray[np.bool_], columns: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Return the positions, within the numeric or the categorical block, of its ``columns``."""
    return (is_in_block.cumsum() - 1)[columns[is_in_block[columns]]]
