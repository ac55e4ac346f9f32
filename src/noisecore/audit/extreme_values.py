"""Find extreme values, which compress the rest of a column into a small part of its range."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore.parallel import map_blocks, split_range
from noisecore.table import Table

_MIN_RANGE_FRACTION = 0.05
_MIN_ROWS = 10
_VALUES_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class ExtremeValue:
    """A column's most extreme value, and the trimmed range ``low`` to ``high`` of the others."""

    column: str
    row: int
    value: float
    low: float
    high: float

    def describe(self, location: str | None = None) -> str:
        return (
            f"{location or f'row {self.row}'}, column {self.column!r}: {self.value:g} dominates "
            f"the column's range; nearly all other values are from {self.low:g} to {self.high:g}"
        )


def find_extreme_values(table: Table, n_jobs: int | None = None) -> list[ExtremeValue]:
    """Find the values that make a column nearly constant when distances scale it by its range."""
    names = [table.schema.names[i] for i in np.flatnonzero(~table.schema.is_categorical)]
    if not names or table.n_rows < _MIN_ROWS:
        return []
    blocks = split_range(len(names), _VALUES_PER_BLOCK // table.n_rows)
    ranges = map_blocks(_compute_trimmed_ranges, blocks, table.numeric, n_jobs=n_jobs)
    low, high = np.concatenate(list(ranges), axis=1)
    minimum, maximum = table.bounds
    # Halving the values prevents overflow in the differences.
    has_extreme_value = (high > low) & (
        high / 2 - low / 2 < _MIN_RANGE_FRACTION * (maximum / 2 - minimum / 2)
    )
    extreme_values = []
    for i in np.flatnonzero(has_extreme_value):
        is_above = maximum[i] / 2 - high[i] / 2 >= low[i] / 2 - minimum[i] / 2
        value = (maximum if is_above else minimum)[i]
        row = int(np.argmax(table.numeric[:, i] == value))
        extreme_values.append(
            ExtremeValue(names[i], row, float(value), float(low[i]), float(high[i]))
        )
    return extreme_values


def _compute_trimmed_ranges(numeric: NDArray[np.float64], block: slice) -> NDArray[np.float64]:
    """Return each column's range without its few lowest and highest values."""
    sorted_values = np.array(numeric[:, block].T, order="C")
    sorted_values.sort(axis=1)
    non_missing_counts = np.count_nonzero(sorted_values == sorted_values, axis=1, keepdims=True)
    min_trim_counts = np.clip(non_missing_counts // 200, 1, 3)

    def get_trimmed_bound(end: NDArray[np.intp], step: int) -> NDArray[np.float64]:
        # A sentinel such as -9999 repeats, so all occurrences of a rare extreme are trimmed.
        occurrence_counts = (sorted_values == np.take_along_axis(sorted_values, end, 1)).sum(
            axis=1, keepdims=True
        )
        trim_counts = np.where(
            occurrence_counts <= non_missing_counts // 20,
            np.maximum(min_trim_counts, occurrence_counts),
            min_trim_counts,
        )
        return np.take_along_axis(sorted_values, end + step * trim_counts, 1)[:, 0]

    ranges = np.array(
        [
            get_trimmed_bound(np.zeros_like(non_missing_counts), 1),
            get_trimmed_bound(non_missing_counts - 1, -1),
        ]
    )
    return np.where(non_missing_counts.T >= _MIN_ROWS, ranges, np.nan)
