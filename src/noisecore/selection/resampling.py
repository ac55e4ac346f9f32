"""Resamples of a table's rows, with one seed per resample."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from noisecore.base.selector import Selector
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_number
from noisecore.table import Table, Target, encode_target
from noisecore.table.scaling import discretize_target
from noisecore.typing import TargetLike

_TARGET_STRATA = 4


def encode_target_for(estimator: object, y: TargetLike, n_rows: int) -> Target:
    """Encode ``y`` as ``estimator`` does if it is a selector, and otherwise by inference."""
    if isinstance(estimator, Selector):
        return estimator._encode_target(y, n_rows)
    return encode_target(y, n_rows)


def find_canonical_order(table: Table, target: Target) -> NDArray[np.intp]:
    """Return the row indices sorted by content, so that random draws ignore the input order."""
    labels = discretize_target(target, table.n_rows)
    return TrainingSet(table, labels, np.ones(table.n_rows)).canonical_order


def sort_rows[T: Target](table: Table, target: T) -> tuple[Table, T]:
    order = find_canonical_order(table, target)
    return table.take_rows(order), cast("T", target.take_rows(order))


@dataclass(frozen=True, eq=False)
class Resampler:
    table: Table
    target: Target
    subsample: float | None
    """The fraction of the rows to sample without replacement, or ``None`` for a bootstrap."""

    @classmethod
    def from_data(cls, table: Table, target: Target, subsample: float | None) -> Resampler:
        if subsample is not None:
            subsample = check_number("subsample", subsample, 0, 1, brackets="()")
        return cls(*sort_rows(table, target), subsample)

    def draw_sample(self, seed: int) -> tuple[Table, Target]:
        """Sample with stratification, so that every class or quartile of the target is present."""
        generator, labels = (
            np.random.default_rng(seed),
            discretize_target(self.target, _TARGET_STRATA),
        )
        strata = [np.flatnonzero(labels.codes == code) for code in np.flatnonzero(labels.counts)]
        fraction, replace = self.subsample or 1, self.subsample is None
        stratum_samples = [
            generator.choice(rows, max(1, round(fraction * len(rows))), replace) for rows in strata
        ]
        rows = np.sort(np.concatenate(stratum_samples))
        return self.table.take_rows(rows), self.target.take_rows(rows)
