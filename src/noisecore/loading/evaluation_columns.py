"""The columns that a comparison reads besides the features: time, effort and true labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.audit.roles import find_roles, sample_rows
from noisecore.evaluation.costs import infer_positive_labels
from noisecore.evaluation.times import parse_times
from noisecore.io.labels import find_name, normalize_name
from noisecore.loading.dataset import Dataset, match_columns
from noisecore.loading.target import read_target
from noisecore.table import Labels


def read_file_indices(dataset: Dataset) -> NDArray[np.intp]:
    """Return the index of each labelled row's file."""
    row_counts = [source.frame.height for source in dataset.files.sources]
    return np.repeat(np.arange(len(row_counts)), row_counts)[dataset.row_indices]


def read_times(dataset: Dataset, query: str) -> pl.Series:
    column = _read_column(dataset, query, "--time")
    times = parse_times(column)
    expected = "a date such as 2024-12-31 23:59, or a number"
    _check_values(dataset, column, times.is_null(), "--time", expected)
    return times


def read_effort(dataset: Dataset, patterns: Sequence[str]) -> NDArray[np.float64]:
    """Return the sum of the terms: columns, patterns of columns, or products such as ``la*lt``."""
    names = dataset.files.columns
    terms: dict[tuple[str, ...], None] = {}
    for pattern in patterns:
        for item in [pattern] if pattern in names else filter(str.strip, pattern.split(",")):
            factors = [factor.strip() for factor in item.split("*")]
            if item not in names and set(factors) <= set(names):
                terms[tuple(factors)] = None
            else:
                terms |= dict.fromkeys((name,) for name in sorted(match_columns([item], names)))
    if not terms:
        raise ValueError("--effort names no column")
    products = [np.prod([_read_amounts(dataset, name) for name in term], axis=0) for term in terms]
    return np.sum(products, axis=0)


def read_true_labels(dataset: Dataset, query: str, positive: str | None) -> Labels:
    """Read a second label column with the classes of the target."""
    column, files = _read_column(dataset, query, "--true-labels"), dataset.files
    is_missing = column.is_null() | (column.is_nan() if column.dtype.is_float() else False)
    _check_values(dataset, column, is_missing, "--true-labels", "a label")
    is_numeric = column.dtype.is_numeric() and files.frame[dataset.target].dtype.is_numeric()
    is_binarized = positive is not None and is_numeric
    target = read_target(files, column.name, positive if is_binarized else None, False, True)
    rows = dataset.row_indices - np.searchsorted(target.unlabelled_rows, dataset.row_indices)
    codes = target.labels.codes[rows]
    if not is_binarized:
        codes = _match_classes(dataset, target.labels.classes.tolist())[codes]
        expected = f"one of the classes {dataset.labels.classes[:10].tolist()}"
        _check_values(dataset, column, pl.Series(codes < 0), "--true-labels", expected)
    return Labels(dataset.labels.classes, codes)


def find_leaking_features(
    dataset: Dataset, true_labels: Labels, name: str, keep: Sequence[str]
) -> list[str]:
    """Return the features that restate the true labels; the loader checks only the target."""
    rows, table = sample_rows(true_labels), dataset.table
    roles = find_roles(table.take_rows(rows), true_labels.take_rows(rows), name, table.n_rows)
    kept_names = match_columns(keep, dataset.files.columns)
    return [key for key, role in roles.items() if role.kind == "leak" and key not in kept_names]


def _match_classes(dataset: Dataset, names: list[str]) -> NDArray[np.int32]:
    """Return the target's class code for each of ``names``, or -1."""
    classes, positive_code = dataset.labels.classes.tolist(), dataset.target_column.positive_code
    code_by_key = {normalize_name(label): code for code, label in enumerate(classes)}
    is_one_vs_rest = classes[0] == f"not {classes[-1]}"
    codes = [code_by_key.get(normalize_name(name), -1) for name in names]
    if is_one_vs_rest and 1 in codes:
        codes = [int(code == 1) for code in codes]
    elif -1 in codes and len(classes) == 2 and (positives := infer_positive_labels(names)):
        # The columns use different conventions, such as 0 and 1 against FALSE and TRUE.
        if target_positives := infer_positive_labels(classes):
            positive_code = classes.index(target_positives[0])
        if positive_code is not None:
            codes = [positive_code if name in positives else 1 - positive_code for name in names]
    return np.array(codes, dtype=np.int32)


def _read_amounts(dataset: Dataset, name: str) -> NDArray[np.float64]:
    column = _read_column(dataset, name, "--effort")
    is_castable = column.dtype.is_numeric() or column.dtype == pl.String
    amounts = column.cast(pl.Float64, strict=False) if is_castable else pl.Series([-1.0])
    is_valid = (amounts.is_finite() & (amounts >= 0)).fill_null(False)
    _check_values(dataset, column, ~is_valid, "--effort", "a number of at least 0")
    return amounts.to_numpy()


def _read_column(dataset: Dataset, query: str, option: str) -> pl.Series:
    name = find_name(query, dataset.files.columns)
    if name == dataset.target:
        raise ValueError(f"{option} cannot be the target, {name!r}")
    return dataset.files.frame[name][dataset.row_indices]


def _check_values(
    dataset: Dataset, column: pl.Series, is_invalid: pl.Series, option: str, expected: str
) -> None:
    for row in is_invalid.arg_true()[:1]:
        value = "a missing value" if column[row] is None else repr(column[row])
        raise ValueError(
            f"{dataset.get_location(row)}, column {column.name!r}: {option} needs {expected}, "
            f"got {value}"
        )
