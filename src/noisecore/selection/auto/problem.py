"""The discretised sample on which the rankers and the validation model work."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from noisecore.kernels.binning import fit_binning
from noisecore.kernels.subsets import (
    Association,
    BoostingOptions,
    Floats,
    Indices,
    LevelTable,
    compute_association,
    fit_boosting,
    standardize_targets,
)
from noisecore.parallel import split_range
from noisecore.selection.auto.rows import sample_rows
from noisecore.table import Labels, Table, encode_labels
from noisecore.table.folds import assign_folds
from noisecore.table.scaling import compute_quantiles
from noisecore.table.targets import Target

_FINE_BINS = 32
_VALUES_PER_BLOCK = 2**22
# The time grows with the number of outputs, so more classes share this many.
_MAX_OUTPUTS = 10
_NUMERIC_TARGET_STRATA = 4
# A leaf's value is shrunk as if it had this many more rows without a residual.
_PRIOR_ROWS = 12


class ModelSize(NamedTuple):
    max_rounds: int
    max_depth: int
    learning_rate: float
    split_penalty: float


# The best of 31 thresholds on noise gains about 5 units, so most splits on noise are pruned.
VALIDATION_MODEL = ModelSize(max_rounds=16, max_depth=5, learning_rate=0.35, split_penalty=5)


@dataclass(frozen=True, eq=False)
class Problem:
    """A row of weight 0 is held out: it is predicted, but affects no result."""

    table: LevelTable
    coarse_table: LevelTable
    """With so few bins that the contingency table of two columns is well filled."""
    targets: Floats
    """Rows x outputs: class indicators, or the quantiles of a numeric target."""
    is_classification: bool
    strata: Labels
    """The classes, or the quartiles of a numeric target."""
    weights: Floats
    units: NDArray[np.intp]
    has_groups: bool
    interactions: tuple[tuple[int, int], ...] = ()
    """Pairs that a model also gets crossed, since a greedy tree can miss a pure interaction."""

    def keep_rows(self, mask: NDArray[np.bool_]) -> Problem:
        """Hold out the rows outside ``mask``."""
        return replace(self, weights=self.weights * mask)

    def make_test_masks(self, n_folds: int, generator: np.random.Generator) -> NDArray[np.bool_]:
        """Return folds x rows. There are fewer folds if there are few units, and none for one."""
        rows = np.flatnonzero(self.weights)
        units = np.unique(self.units[rows], return_inverse=True)[1]
        folds = np.full(len(self.weights), -1)
        folds[rows] = assign_folds(units, self.strata.take_rows(rows), n_folds, generator)
        if units.max() < 2 * n_folds or np.ptp(folds[rows]) == 0:
            folds[rows] = generator.permutation(units.max() + 1)[units] % n_folds
        masks = folds == np.unique(folds[rows])[:, None]
        return masks if len(masks) > 1 else masks[:0]

    def fit_model(
        self, columns: Indices, size: ModelSize = VALIDATION_MODEL
    ) -> tuple[Floats, Floats]:
        """Return the boosted model's predictions for all rows, and the gain of each column."""
        table = self.table.take_columns(columns)
        positions = {column: index for index, column in enumerate(np.asarray(columns).tolist())}
        if pairs := [pair for pair in self.interactions if positions.keys() >= set(pair)]:
            table = table.append_crossed(self.coarse_table, pairs)
        # A row's hessian is at most 1/4 for the log loss, and 1 for the squared error.
        l2_penalty = _PRIOR_ROWS / 4 if self.is_classification else _PRIOR_ROWS
        options = BoostingOptions(self.is_classification, l2_penalty, *size)
        predictions, gains = fit_boosting(table, self.targets, self.weights, options)
        for pair, gain in zip(pairs, gains[len(positions) :], strict=True):
            gains[[positions[column] for column in pair]] += gain / 2
        return predictions, gains[: len(positions)]

    def test_columns(self, predictions: Floats | float = 0.0) -> Association:
        """Test every column against the targets, or against the residuals of ``predictions``."""
        residuals = standardize_targets(self.targets - predictions, self.weights)
        return compute_association(self.coarse_table, residuals, self.weights)

    def compute_losses(self, predictions: Floats, rows: NDArray[np.intp]) -> Floats:
        """Return the log loss or the squared error of ``rows``."""
        errors = np.abs(self.targets - predictions).take(rows, axis=0)
        return (-xlogy(1, 1 - errors) if self.is_classification else errors**2).sum(axis=1)


def make_problem(
    table: Table,
    target: Target,
    weights: Floats,
    groups: NDArray[np.integer] | None,
    max_rows: int,
    generator: np.random.Generator,
    n_jobs: int | None,
) -> Problem:
    """Sample and discretise the rows. All ``weights`` are positive."""
    if isinstance(target, Labels):
        strata = target.codes
        target_codes = strata.astype(np.intp)
    else:
        target_codes = np.unique(target.values, return_inverse=True)[1]
        strata = np.zeros(table.n_rows, dtype=np.int32)
    rows, weights, units = sample_rows(
        table, target_codes, strata, weights, groups, max_rows, generator, n_jobs
    )
    if isinstance(target, Labels):
        labels = encode_labels(target.codes[rows], len(rows), min_classes=1)
        targets = _make_class_outputs(labels.n_classes, generator)[labels.codes]
    else:
        targets = compute_quantiles(target.values[rows], weights)[:, None]
        quartiles = np.minimum(targets[:, 0] * _NUMERIC_TARGET_STRATA, _NUMERIC_TARGET_STRATA - 1)
        labels = encode_labels(quartiles.astype(np.int32), len(rows), min_classes=1)
    # At least 50 rows for each pair of bins, except in small tables.
    coarse_bins = int(np.clip(np.sqrt(len(rows) / 50), 3, 8))
    fine_table, coarse_table = _discretize_rows(table, rows, (_FINE_BINS, coarse_bins), n_jobs)
    return Problem(
        fine_table,
        coarse_table,
        targets,
        isinstance(target, Labels),
        labels,
        weights,
        units,
        groups is not None,
    )


def _make_class_outputs(n_classes: int, generator: np.random.Generator) -> Floats:
    """Return classes x outputs: one class against the rest, or random halves of the classes."""
    if n_classes <= _MAX_OUTPUTS:
        return np.eye(n_classes)[:, int(n_classes == 2) :]
    halves = np.tile(np.arange(n_classes)[:, None] % 2.0, _MAX_OUTPUTS)
    return generator.permuted(halves, axis=0)


def _discretize_rows(
    table: Table, rows: NDArray[np.intp], bin_counts: tuple[int, int], n_jobs: int | None
) -> list[LevelTable]:
    """Return a table per bin count. A wide sample is copied in blocks of columns."""
    blocks = split_range(table.n_columns, _VALUES_PER_BLOCK // len(rows))
    is_large = len(blocks) > 1 and table.n_rows < 2 * len(rows)
    parts = (table.take_columns(block) for block in blocks) if is_large else [table]
    samples = (part.take_rows(rows) for part in parts)
    results = [[_discretize(sample, count, n_jobs) for count in bin_counts] for sample in samples]
    return list(map(LevelTable.concatenate, zip(*results, strict=True)))


def _discretize(table: Table, max_bins: int, n_jobs: int | None) -> LevelTable:
    binned = fit_binning(table, max_bins, n_jobs).apply(table, n_jobs)
    levels = np.minimum(binned.bins.T, binned.n_bins.astype(np.uint8)[:, None], order="C")
    return LevelTable(levels, binned.n_bins + 1, binned.is_categorical)
