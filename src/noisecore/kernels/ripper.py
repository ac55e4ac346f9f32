"""The RIPPER rule list on encoded data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore._core import learners
from noisecore.kernels.training import TrainingSet, normalize_counts
from noisecore.table import Table

RELATIONS = ("=", "<=", ">=")


@dataclass(frozen=True, eq=False)
class RuleList:
    """The first matching rule classifies a row. The last rule has no condition."""

    starts: NDArray[np.int32]
    """The conditions of rule ``i`` are ``range(starts[i], starts[i + 1])``."""
    columns: NDArray[np.int32]
    relations: NDArray[np.int32]
    """Positions in ``RELATIONS``."""
    operands: NDArray[np.float64]
    counts: NDArray[np.float64]
    """The training weight that each rule covers, by class."""

    def apply(self, table: Table) -> NDArray[np.int32]:
        return learners.match_rules(
            self.starts, self.columns, self.relations, self.operands, table.values
        )

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        return normalize_counts(self.counts).take(self.apply(table), axis=0)


@dataclass(frozen=True)
class Ripper:
    n_folds: int = 3
    min_covered: float = 2
    n_optimizations: int = 2
    seed: int = 0

    def fit(
        self,
        data: TrainingSet,
        weights: NDArray[np.float64],
        seed: int = 0,
        duplicate_counts: NDArray[np.int32] | None = None,
    ) -> RuleList:
        """``duplicate_counts`` is the number of duplicates that each row represents."""
        return RuleList(
            *learners.fit_ripper(
                data.sorted_columns,
                weights,
                np.ones(data.n_rows, dtype=np.int32)
                if duplicate_counts is None
                else duplicate_counts,
                self.n_folds,
                self.min_covered,
                self.n_optimizations,
                (self.seed + seed) % 2**64,
            )
        )
