"""Validate the optional arguments of ``LabelNoiseFilter.fit``."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.label_noise.noise_model import Floats
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_integer
from noisecore.table import Labels, encode_labels, encode_table
from noisecore.table.folds import assign_folds
from noisecore.typing import ColumnLike, TableLike

UNVERIFIED = -1
_SUM_TOLERANCE = 0.02
_GROUP_FOLDS = 5


def encode_probabilities(
    probabilities: TableLike, classes: NDArray[Any], row_count: int, codes: NDArray[np.intp]
) -> Floats:
    """Return rows x ``codes``, normalised. A frame may have columns for further classes."""
    try:
        table = encode_table(probabilities, None)
    except (TypeError, ValueError) as error:
        raise ValueError(f"probabilities must be a table of numbers: {error}") from None
    values, names, class_names = table.numeric, table.schema.names, list(map(str, classes))
    is_named = set(class_names) <= set(names)
    shape = row_count, len(names if is_named else classes)
    if values.shape != shape:
        raise ValueError(
            f"probabilities must be rows x classes, {shape}, got {values.shape}; to pass other "
            f"columns, use a frame that has one named after each of {class_names[:10]}"
        )
    is_valid = (values >= 0).all(axis=1) & (abs(values.sum(axis=1) - 1) <= _SUM_TOLERANCE)
    if not is_valid.all():
        raise ValueError(
            f"probabilities must be at least 0 and sum to 1, but row {is_valid.argmin()} "
            f"holds {values[is_valid.argmin()].tolist()}"
        )
    columns = [names.index(class_names[code]) for code in codes] if is_named else codes
    values = values[:, columns] + 1e-12
    return values / values.sum(axis=1, keepdims=True)


def encode_verified_labels(
    verified_labels: Mapping[int, Hashable], labels: Labels, previous: NDArray[np.int32] | None
) -> NDArray[np.int32]:
    """Return each row's verified class code, or ``UNVERIFIED``, as an update of ``previous``."""
    row_count = len(labels.codes)
    codes = np.full(row_count, UNVERIFIED, np.int32) if previous is None else previous.copy()
    updates = check_verified_labels(verified_labels, labels.classes, row_count)
    codes[list(updates)] = list(updates.values())
    return codes


def check_verified_labels(
    verified_labels: Mapping[int, Hashable], classes: NDArray[Any], row_count: int
) -> dict[int, int]:
    """Return the class code by position; ``UNVERIFIED`` for the label ``None``."""
    if not isinstance(verified_labels, Mapping):
        raise ValueError(
            "verified_labels must be a mapping from row position to label, "
            f"got {type(verified_labels).__name__}"
        )
    labels, codes = classes.tolist(), {}
    code_of_label = {label: code for code, label in enumerate(labels)} | {None: UNVERIFIED}
    for position, label in verified_labels.items():
        row = check_integer("a position in verified_labels", position, 0, row_count - 1)
        if not isinstance(label, Hashable) or label not in code_of_label:
            raise ValueError(
                f"verified_labels[{row}] is {label!r}, which is none of the classes {labels[:10]}"
            )
        codes[row] = code_of_label[label]
    return codes


def encode_known_labels(y: ColumnLike, classes: NDArray[Any], row_count: int) -> Labels:
    """Encode the labels of new rows with the fitted ``classes``."""
    labels = encode_labels(y, row_count, min_classes=1)
    code_of_label = {label: code for code, label in enumerate(classes.tolist())}
    for label in labels.classes.tolist():
        if label not in code_of_label:
            raise ValueError(f"y has the label {label!r}, which the filter was not fitted on")
    lookup = np.array([code_of_label[label] for label in labels.classes.tolist()], dtype=np.int32)
    return Labels(classes, lookup[labels.codes])


def make_group_folds(
    groups: ColumnLike, data: TrainingSet, generator: np.random.Generator
) -> NDArray[np.intp]:
    """Return consecutive fold indices that keep each group together."""
    try:
        codes = encode_labels(groups, data.n_rows, min_classes=1).codes
    except ValueError as error:
        raise ValueError(f"groups needs one text or integer for each row: {error}") from None
    if codes.max() < _GROUP_FOLDS:
        return codes.astype(np.intp)
    # Stratifying by label would depend on the labels' names; folds of equal size suffice.
    unstratified = Labels(np.zeros(1), np.zeros(data.n_rows, dtype=np.int32))
    folds = assign_folds(codes, unstratified, _GROUP_FOLDS, generator)
    return np.unique(folds, return_inverse=True)[1]
