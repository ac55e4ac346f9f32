"""The rows, labels and weights that each action outputs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.table import Labels, encode_labels, take_rows

ACTIONS = {
    "remove": "removed",
    "relabel": "relabelled",
    "weight": "down_weighted",
    "soft": "flagged",
}
"""Each action, and the name that it gives to a row of ``noise_mask_``."""

# Smaller parts of a soft label would multiply the rows without changing the model.
_MIN_SOFT_WEIGHT = 0.001


class Resampling(NamedTuple):
    """The rows that an action outputs."""

    indices: NDArray[np.intp]
    """The input position of each output row, ascending."""
    codes: NDArray[np.integer]
    """The label of each output row, as a position in ``classes_``."""
    weights: NDArray[np.float64] | None
    """The factor on each output row's weight, or ``None`` if the action changes no weight."""


def expand_soft_labels(soft_labels: NDArray[np.float64]) -> Resampling:
    """Output each row once for every class that has weight. A row's weights sum to 1."""
    min_weights = np.minimum(_MIN_SOFT_WEIGHT, soft_labels.max(axis=1, keepdims=True))
    rows, codes = np.nonzero(soft_labels >= min_weights)
    weights = soft_labels[rows, codes]
    return Resampling(rows, codes, weights / np.bincount(rows, weights)[rows])


def replace_labels(
    y: Any, labels: Labels, indices: NDArray[np.intp], codes: NDArray[np.integer]
) -> Any:
    """Copy each new label from a row that carries it, which keeps the type of ``y``."""
    if not np.array_equal(encode_labels(y, len(labels.codes)).codes, labels.codes):
        raise ValueError("y differs from the labels that the filter was fitted on")
    if isinstance(y, Labels):
        return Labels(y.classes, codes.astype(np.int32))
    representative_rows = np.zeros(labels.n_classes, dtype=np.intp)
    representative_rows[labels.codes] = np.arange(len(labels.codes))
    is_unchanged = codes == labels.codes[indices]
    output = take_rows(y, np.where(is_unchanged, indices, representative_rows[codes]))
    return output.set_axis(y.index[indices]) if hasattr(y, "iloc") else output
