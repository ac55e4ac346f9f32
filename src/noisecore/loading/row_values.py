"""The columns that identify or group the rows of a dataset, and values as text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from noisecore.io.labels import find_name
from noisecore.io.reading import TableFiles
from noisecore.loading.dataset import Dataset
from noisecore.table import Labels, encode_labels

_MAX_IDENTIFIERS = 3
_SAMPLE_SIZE = 2000


@dataclass(frozen=True, eq=False)
class GroupColumn:
    name: str
    labels: Labels
    """The group of each labelled row."""


def read_groups(dataset: Dataset, query: str) -> GroupColumn:
    """Read the column of ``--group``."""
    files, name = dataset.files, find_name(query, dataset.files.columns)
    if name == dataset.target:
        raise ValueError(f"--group cannot be the target, {name!r}")
    column = files.frame[name][dataset.row_indices]
    if column.null_count():
        location = dataset.get_location(column.is_null().arg_true()[0])
        raise ValueError(f"{location}: the group {name!r} is missing")
    if column.dtype.is_float():
        # Releases 1.1 and 1.10 are equal as numbers.
        column = read_text_values(files, dataset.row_indices, [name]).to_series().str.strip_chars()
    groups = column if column.dtype.is_integer() else convert_to_text(column)
    return GroupColumn(name, encode_labels(groups, len(groups), min_classes=1))


def find_identifier_columns(dataset: Dataset, groups: GroupColumn | None) -> list[str]:
    """Return the group and the non-feature columns that best identify a row, in file order."""
    frame, model_names = dataset.files.frame, {dataset.target, *dataset.table.schema.names}
    names = [name for name in dataset.files.columns if name not in model_names]
    sort_keys = {}
    for name in names:
        sample = frame[name].gather_every(frame.height // _SAMPLE_SIZE + 1)
        role = dataset.excluded_columns.get(name)
        if sample.dtype.is_nested() or (role and role.kind == "leak"):
            continue
        distinct_count = convert_to_text(sample).n_unique()
        # A column in ``ignore`` has no role, and may be an unused measurement.
        if role or (2 * distinct_count > len(sample) and not sample.dtype.is_float()):
            sort_keys[name] = (role is None, bool(role and role.kind == "date"), -distinct_count)
    selected_names = sorted(sort_keys, key=sort_keys.__getitem__)[:_MAX_IDENTIFIERS]
    return [name for name in names if name in selected_names or (groups and name == groups.name)]


def read_text_values(files: TableFiles, rows: ArrayLike, columns: Sequence[str]) -> pl.DataFrame:
    """Return ``columns`` of ``rows``, which may be in any order, as they appear in the files."""
    sorted_rows, order = np.unique(np.asarray(rows, dtype=np.intp), return_inverse=True)
    frame = files.get_raw_values(sorted_rows, columns)
    return pl.DataFrame([convert_to_text(frame[name])[order] for name in columns])


def convert_to_text(column: pl.Series) -> pl.Series:
    """Cast a column of any dtype to strings."""
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        texts = [None if value is None else str(value) for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
