"""The rows to score, in a canonical form that is independent of the input order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.training import TrainingSet
from noisecore.table import Table, encode_table
from noisecore.table.scaling import transform_to_quantiles


@dataclass(frozen=True, eq=False)
class OutlierTask:
    """Sorted rows without their constant columns, so that rounding is independent of row order."""

    data: TrainingSet
    is_first_occurrence: NDArray[np.bool_]
    """False for a row that is a duplicate of the previous row."""
    sorted_positions: NDArray[np.intp]
    """The position in ``data`` of each input row."""
    seed: int
    n_jobs: int | None
    progress: str | None

    @classmethod
    def from_training_set(
        cls, input_data: TrainingSet, seed: int, n_jobs: int | None, progress: str | None
    ) -> OutlierTask:
        if (varying_table := drop_constant_columns(input_data.table)) is not input_data.table:
            input_data = TrainingSet(varying_table, input_data.labels, input_data.weights)
        order = input_data.canonical_order
        sorted_positions = np.empty(input_data.n_rows, dtype=np.intp)
        sorted_positions[order] = np.arange(input_data.n_rows)
        table = varying_table.take_rows(order)
        data = TrainingSet(table, input_data.labels.take_rows(order), np.ones(input_data.n_rows))
        is_first_occurrence = np.diff(input_data.duplicate_ids[order], prepend=-1) != 0
        return cls(data, is_first_occurrence, sorted_positions, seed, n_jobs, progress)

    def scale_to_quantiles(self) -> OutlierTask:
        """Quantiles keep the rows' order and their duplicates."""
        table = transform_to_quantiles(self.data.table, n_jobs=self.n_jobs)
        return replace(self, data=replace(self.data, table=table))

    @property
    def scheduling(self) -> dict[str, Any]:
        return {"n_jobs": self.n_jobs, "progress": self.progress}


def drop_constant_columns(table: Table) -> Table:
    """If all columns are constant, return a single column of zeros."""
    if table.is_constant.all():
        return encode_table(np.zeros((table.n_rows, 1)))
    return table.take_columns(~table.is_constant) if table.is_constant.any() else table
