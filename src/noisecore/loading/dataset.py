"""Load table files as features and a target."""

import fnmatch
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.audit.numeric_target import find_regression_roles
from noisecore.audit.roles import Role, find_roles, sample_rows
from noisecore.docstrings import fill_docstring
from noisecore.io.frames import replace_columns
from noisecore.io.labels import find_name
from noisecore.io.options import MissingValues, ReadOptions, SkippedRows
from noisecore.io.reading import TableFiles
from noisecore.io.source import Rows
from noisecore.loading.features import (
    check_feature_types,
    check_finite,
    convert_features,
    describe_category_variants,
    encode_features,
    is_feature_dtype,
    map_dtypes,
)
from noisecore.loading.target import TargetColumn, read_target
from noisecore.parameters import check_choice, check_integer
from noisecore.table import Labels, NumericTarget, Table


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The result of ``load_dataset``, which documents its public attributes."""

    files: TableFiles
    table: Table
    """``X``, encoded."""
    target_column: TargetColumn
    categorical_names: set[str]
    excluded_columns: dict[str, Role]
    notes: list[str]

    @cached_property
    def X(self) -> pl.DataFrame:
        # Built on demand: the commands use ``table``, and would otherwise hold a second copy.
        frame = self.files.frame[:, list(self.table.schema.names)]
        return convert_features(self.target_column.select_rows(frame), self.categorical_names)

    @cached_property
    def y(self) -> pl.Series:
        return self.target_column.to_series()

    @property
    def target(self) -> str:
        return self.target_column.name

    @property
    def labels(self) -> Labels:
        return self.target_column.labels

    @property
    def pos_label(self) -> bool | int | str | None:
        code = self.target_column.positive_code
        return None if code is None else self.target_column.class_values[code]

    @property
    def sample_weight(self) -> NDArray[np.float64] | None:
        weights = self.files.weights
        return None if weights is None else weights[self.row_indices]

    @cached_property
    def row_indices(self) -> Rows:
        return self.target_column.get_row_indices()

    @property
    def unlabelled_rows(self) -> Rows:
        return self.target_column.unlabelled_rows

    def get_location(self, row: int) -> str:
        """Return the file and the line of ``X[row]``."""
        return self.files.get_location(int(self.row_indices[row]))

    def get_output_rows(self, rows: Rows) -> Rows:
        """Return the ascending indices in the files of ``X[rows]`` and of the unlabelled rows."""
        return np.sort(np.concatenate([self.row_indices[rows], self.unlabelled_rows]), stable=True)

    def __repr__(self) -> str:
        return (
            f"Dataset(rows={self.table.n_rows}, features={self.table.n_columns}, "
            f"target={self.target!r}, excluded_columns={list(self.excluded_columns)})"
        )


@fill_docstring
def load_dataset(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    target: str | None = None,
    positive: str | float | bool | None = None,
    ignore: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    numeric_target: bool | Literal["auto"] = False,
    min_classes: int = 2,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    na_values: MissingValues = (),
    skip_rows: SkippedRows | None = None,
    quote_char: str | None = None,
    comment: str | None = None,
) -> Dataset:
    r"""Read table files into ``X`` and ``y``, as the commands do.

    It finds the target column, and excludes identifiers, dates and columns that leak the label.
    Rows without a label are omitted. It prints nothing: ``notes`` lists these decisions.

    With ``random_state=0``, an estimator gives the command's result on ``X`` and ``y``, except that
    the commands sort string labels numerically or ignoring case, which can change random draws and
    ties.

    Parameters
    ----------
    paths : path or list of paths
        Files in any format of ``read_table``. Several files are concatenated.
    positive : str, number, bool or None
        Binarize the target: a comparison such as ``">0"``, or one label against the rest.
    ignore : str or list of str
        The columns to omit. Each string is a name in any case, a pattern such as ``"HALSTEAD_*"``,
        or a comma-separated list of them.
    keep : str or list of str
        The columns to use as features even if they would be excluded, in the form of ``ignore``.
    categorical : str or list of str
        The numeric columns to treat as categorical, in the form of ``ignore``. A categorical target
        has one class per distinct value.
    numeric_target : bool or "auto"
        Whether to read the target as numbers. ``"auto"`` does so if it is continuous or a count.
    min_classes : int
        The minimum number of classes in the target.

    Returns
    -------
    Dataset
        An object with these attributes:

        - ``X``: a polars frame of shape (n_samples, n_features), with ``Float64`` columns for
          numbers and ``Enum`` columns for categories.
        - ``y``: a polars series of labels or numbers. It is Boolean if ``positive`` binarizes the
          column.
        - ``target``: the name of the target column.
        - ``pos_label``: the value of ``y`` that ``positive`` selects, or ``None``.
        - ``sample_weight``: the row weights of an ARFF file, of shape (n_samples,), or ``None``.
        - ``row_indices``: the index in the files of each row of ``X``, of shape (n_samples,).
        - ``unlabelled_rows``: the indices in the files of the rows without a label.
        - ``excluded_columns``: the identifier, date and leaking columns by name, each with a
          ``kind`` and a ``reason``. Columns in ``ignore`` are not listed.
        - ``notes``: the messages that a command would print on standard error.

    Examples
    --------
    >>> import noisecore as nc
    >>> from pathlib import Path
    >>> _ = Path("modules.csv").write_text("file,loc,bugs\na.c,120,2\nb.c,80,0\nc.c,45,0\n")
    >>> dataset = nc.load_dataset("modules.csv", positive=">0")
    >>> dataset.X.columns, dataset.y.to_list(), list(dataset.excluded_columns)
    (['loc'], [True, False, False], ['file'])
    """
    if target is not None and not isinstance(target, str):
        raise ValueError(f"target must be a column name, got {target!r}")
    options = ColumnOptions(
        target,
        None if positive is None else str(positive),
        _check_patterns("ignore", ignore),
        _check_patterns("keep", keep),
        _check_patterns("categorical", categorical),
        check_choice("numeric_target", numeric_target, (True, False, "auto")),
        check_integer("min_classes", min_classes),
    )
    read_options = ReadOptions(
        decimal, header, sheet, encoding, na_values, skip_rows, quote_char, comment
    )
    file_paths = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    for path in filter(Path.is_dir, file_paths):
        raise ValueError(
            f"{path} is a directory, which only read_folder and the commands clean, review and "
            "rank accept; pass the paths of its files"
        )
    files = TableFiles(file_paths, read_options)
    files.release_contents()
    return build_dataset(files, options, files.frame.height)


@dataclass(frozen=True)
class ColumnOptions:
    """The parameters of ``load_dataset`` that select the target and the features."""

    target: str | None
    positive: str | None
    ignore: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]
    numeric_target: bool | Literal["auto"] = False
    min_classes: int = 2


def build_dataset(files: TableFiles, options: ColumnOptions, total_row_count: int) -> Dataset:
    """Select the target and the features. ``files`` may be a sample of ``total_row_count`` rows."""
    ignored_names, kept_names, categorical_names = (
        match_columns(patterns, files.columns)
        for patterns in (options.ignore, options.keep, options.categorical)
    )
    for name in sorted(ignored_names & kept_names):
        raise ValueError(f"column {name!r} is in both ignore (--ignore) and keep (--keep)")
    target_column = _read_target(files, options, categorical_names)
    target = target_column.name

    input_names = [name for name in files.columns if name != target and name not in ignored_names]
    checked_names = [name for name in input_names if name not in kept_names]
    excluded, table = _find_excluded_columns(files, checked_names, target_column, total_row_count)
    exclusion_notes = [
        f"{name!r} is not used as a feature: {role.reason} (keep= or --keep overrides)"
        for name, role in excluded.items()
    ]
    feature_names = [name for name in input_names if name not in excluded]
    if not feature_names:
        raise ValueError("; ".join(["no feature column remains", *exclusion_notes]))
    files.check_parse_issues(
        set(feature_names) - categorical_names,
        "correct it, or add the column to ignore (--ignore) or categorical (--categorical)",
    )
    if table is None or kept_names or categorical_names - {target}:
        frame, table = files.frame[:, feature_names], None
        check_feature_types(frame)
        table = encode_features(target_column.select_rows(frame), categorical_names)
    elif table.n_columns > len(feature_names):
        table = table.take_columns([name not in excluded for name in table.schema.names])

    notes = [*target_column.notes, *files.notes, *describe_category_variants(table.schema)]
    if options.target is None:
        notes.append(f"the target is {target!r} (target= or --target overrides)")
    dataset = Dataset(
        files, table, target_column, categorical_names, excluded, notes + exclusion_notes
    )
    check_finite(table, dataset.get_location)
    return dataset


def match_columns(patterns: Iterable[str], names: list[str]) -> set[str]:
    """Resolve names, comma-separated lists, and patterns such as ``HALSTEAD_*``."""
    matched_names: set[str] = set()
    for pattern in patterns:
        for item in [pattern] if pattern in names else filter(str.strip, pattern.split(",")):
            matches = fnmatch.filter(names, item.strip()) if "*" in item else []
            matched_names.update([item] if item in names else matches or [find_name(item, names)])
    return matched_names


def _check_patterns(parameter: str, value: str | Sequence[str]) -> list[str]:
    patterns = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise ValueError(f"{parameter} must be a column name or a list of names, got {value!r}")
    return patterns


def _read_target(
    files: TableFiles, options: ColumnOptions, categorical_names: set[str]
) -> TargetColumn:
    name = (
        files.default_target if options.target is None else find_name(options.target, files.columns)
    )
    files.check_parse_issues({name} - categorical_names, "correct it")
    target_column = read_target(
        files, name, options.positive, options.numeric_target, name in categorical_names
    )
    labels = target_column.labels
    if labels.n_classes < options.min_classes:
        if labels.n_classes == 1:
            raise ValueError(f"the target {name!r} has only one class, {labels.classes[0]!r}")
        raise ValueError(
            f"the target {name!r} has {labels.n_classes} classes, "
            f"but min_classes={options.min_classes}"
        )
    return target_column


def _find_excluded_columns(
    files: TableFiles, names: list[str], target_column: TargetColumn, total_row_count: int
) -> tuple[dict[str, Role], Table | None]:
    """Find the roles from the files' declarations, the dtypes, and a sample of the values.

    Also return the encoded sample if it has every labelled row, with unchanged values.
    """
    frame, labels, complete_table = files.frame, target_column.labels, None
    is_special = map_dtypes(lambda dtype: bool(_get_dtype_role(dtype)), frame.dtypes)
    special_names = compress(frame.columns, is_special)
    roles = {name: role for name in special_names if (role := _get_dtype_role(frame[name].dtype))}
    roles |= {name: Role(*role) for name, role in files.declared_roles.items()}
    if remaining_names := [name for name in names if name not in roles]:
        rows, sample = sample_rows(labels), frame[:, remaining_names]
        if len(rows) < frame.height:
            sample = sample[target_column.get_row_indices()[rows]]
        # One invalid value must not get a numeric column classified as an identifier.
        unparsed_names = files.columns_with_parse_issues.intersection(remaining_names)
        numbers = [sample[name].cast(pl.Float64, strict=False) for name in unparsed_names]
        table = encode_features(replace_columns(sample, numbers), ())
        if np.isinf(table.bounds).any():
            table = replace(table, numeric=np.where(np.isinf(table.numeric), np.nan, table.numeric))
        elif len(rows) == len(labels.codes) and not unparsed_names:
            complete_table = table
        counts = total_row_count, files.compute_distinct_fraction
        if isinstance(target := target_column.encoded, NumericTarget):
            roles |= find_regression_roles(table, target.take_rows(rows), *counts)
        else:
            roles |= find_roles(table, labels.take_rows(rows), target_column.name, *counts)
    return {name: roles[name] for name in names if name in roles}, complete_table


def _get_dtype_role(dtype: pl.DataType) -> Role | None:
    is_period = isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.period"
    if is_period or (dtype.is_temporal() and dtype != pl.Duration):
        return Role("date", "it contains dates")
    return None if is_feature_dtype(dtype) else Role("identifier", f"it has type {dtype}")
