"""Score subsets of discrete columns against a target: by a contingency table, or by boosting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from noisecore._core import selection as core

type Floats = NDArray[np.float64]
type Indices = Sequence[int] | NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class LevelTable:
    levels: NDArray[np.uint8]
    """Columns x rows. A column's last level means missing."""
    n_levels: NDArray[np.int32]
    is_categorical: NDArray[np.bool_]

    @property
    def n_columns(self) -> int:
        return len(self.levels)

    def take_columns(self, columns: Indices) -> LevelTable:
        indices = np.asarray(columns, dtype=np.intp)
        return LevelTable(
            self.levels[indices], self.n_levels[indices], self.is_categorical[indices]
        )

    def append_crossed(self, source: LevelTable, pairs: Sequence[tuple[int, int]]) -> LevelTable:
        """Append per pair of ``source`` columns a column of their at most 256 combinations."""
        first, second = np.array(pairs).T
        counts = source.n_levels[second]
        crossed = source.levels[first] * counts.astype(np.uint8)[:, None] + source.levels[second]
        added = LevelTable(crossed, source.n_levels[first] * counts, np.ones(len(pairs), bool))
        return LevelTable.concatenate([self, added])

    @staticmethod
    def concatenate(tables: Sequence[LevelTable]) -> LevelTable:
        return LevelTable(
            np.concatenate([table.levels for table in tables]),
            np.concatenate([table.n_levels for table in tables]),
            np.concatenate([table.is_categorical for table in tables]),
        )


class BoostingOptions(NamedTuple):
    """See cpp/core/selection/boosting.hpp."""

    is_logistic: bool
    l2_penalty: float
    max_rounds: int
    max_depth: int
    learning_rate: float
    split_penalty: float


class Association(NamedTuple):
    chi_square: Floats
    """The sum of squares that the cells explain, in units of the targets' mean variance."""
    degrees: Floats
    """The degrees of freedom, which is the mean of ``chi_square`` for noise."""

    @property
    def excess(self) -> Floats:
        """The part of ``chi_square`` that noise rarely reaches: two standard deviations above."""
        return self.chi_square - self.degrees - 2 * np.sqrt(2 * self.degrees)

    @property
    def p_values(self) -> Floats:
        tails = chdtrc(np.maximum(self.degrees, 1), np.maximum(self.chi_square, 0))
        return np.where(self.degrees > 0, tails, 1)


def fit_boosting(
    table: LevelTable, targets: Floats, weights: Floats, options: BoostingOptions
) -> tuple[Floats, Floats]:
    """Return the predictions for all rows, those of weight 0 included, and each column's gain."""
    return core.fit_boosting(
        table.levels, table.n_levels, targets, weights, table.is_categorical, *options
    )


def standardize_targets(targets: Floats, weights: Floats) -> Floats:
    """Centre the outputs of rows x outputs ``targets``, and scale their mean variance to 1."""
    centred = targets - np.average(targets, axis=0, weights=weights)
    return centred / (np.sqrt(np.average(centred**2, axis=0, weights=weights).mean()) or 1)


def compute_association(
    table: LevelTable,
    standardized_targets: Floats,
    weights: Floats,
    columns: Indices | None = None,
    partner: int | None = None,
) -> Association:
    """Test each of ``columns`` (default: all), crossed with the column ``partner`` if given."""
    indices = np.arange(table.n_columns) if columns is None else np.asarray(columns, np.intp)
    other = np.zeros(len(weights), np.uint8) if partner is None else table.levels[partner]
    chi_square, cell_counts = core.compute_cell_sums(
        table.levels, table.n_levels, standardized_targets, weights, indices, other
    ).T
    return Association(chi_square, (cell_counts - 1) * standardized_targets.shape[1])
