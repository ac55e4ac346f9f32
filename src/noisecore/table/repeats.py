"""Convert row weights to repeated rows, for methods that count rows."""

import numpy as np
from numpy.typing import NDArray

from noisecore.table.model import Table
from noisecore.table.targets import Labels, Target

# Repeats may enlarge a table by this factor, or to this many values if that is more.
_MAX_GROWTH = 4
_MAX_VALUES = 2**22
_MIN_SAMPLE_ROWS = 1000


def find_repeat_counts(weights: NDArray[np.float64], n_columns: int) -> NDArray[np.intp] | None:
    """Return the copies of each row that ``weights`` stand for, or None if they are no counts.

    Counts are integers, or multiples of the smallest weight, whose sum is not too large.
    """
    positive_weights = weights[weights > 0]
    if positive_weights.min() == positive_weights.max():
        return (weights > 0).astype(np.intp)
    max_rows = max(_MAX_GROWTH * len(weights), _MAX_VALUES // n_columns)
    for unit in 1.0, float(positive_weights.min()):
        if float(weights.max()) <= max_rows * unit:
            counts = np.rint(weights / unit)
            if np.allclose(weights / unit, counts, rtol=1e-9, atol=0) and counts.sum() <= max_rows:
                return counts.astype(np.intp)
    return None


def round_to_counts(weights: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return counts proportional to ``weights``, each within 1 of its exact value.

    They sum to the number of rows with a positive weight. Large integers may be the frequencies of
    a short aggregated table, so theirs sum to at least 1,000.
    """
    total = int(np.count_nonzero(weights))
    if np.array_equal(weights, np.rint(weights)):
        total = max(total, _MIN_SAMPLE_ROWS)
    cumulative = np.cumsum(weights / weights.max())
    return np.diff(np.rint(cumulative * (total / cumulative[-1])), prepend=0).astype(np.intp)


def repeat_rows(table: Table, target: Target, counts: NDArray[np.intp]) -> tuple[Table, Target]:
    """Repeat each row ``counts`` times, and remove the classes that have no row left."""
    rows = np.repeat(np.arange(table.n_rows), counts)
    target = target.take_rows(rows)
    if isinstance(target, Labels):
        is_present = target.counts > 0
        if is_present.sum() < 2:
            raise ValueError("sample_weight leaves only one class of y; at least 2 are required")
        new_codes = np.cumsum(is_present, dtype=np.int32) - 1
        target = Labels(target.classes[is_present], new_codes[target.codes])
    elif target.values.min() == target.values.max():
        raise ValueError("sample_weight leaves only one value of y; it must vary")
    return table.take_rows(rows), target
