"""Data quality checks of a table, before any model is fitted."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from noisecore.audit.extreme_values import ExtremeValue, find_extreme_values
from noisecore.audit.numeric_target import find_regression_roles, summarize_target
from noisecore.audit.roles import Role, find_roles, sample_rows
from noisecore.display import HtmlResult, format_table
from noisecore.docstrings import fill_docstring
from noisecore.kernels.training import TrainingSet
from noisecore.table import (
    Labels,
    Table,
    Target,
    TargetType,
    encode_table,
    encode_target,
    take_rows,
)
from noisecore.table.dtypes import group_by_dtype
from noisecore.table.scaling import discretize_target
from noisecore.typing import CategoricalFeatures, ColumnLike, TableLike, TargetLike

_MAX_LISTED_ITEMS = 10
_TARGET_FORMAT = "{min:g} to {max:g}, median {median:g}, {distinct:,} distinct values"


@dataclass(frozen=True, eq=False, repr=False)
class Audit(HtmlResult):
    """The result of ``audit``, which documents its attributes. ``repr`` is a summary."""

    class_counts: dict[Any, int]
    target_summary: dict[str, float] | None
    groups: NDArray[np.int32]
    duplicate_mask: NDArray[np.bool_]
    conflict_mask: NDArray[np.bool_]
    missing: dict[str, int]
    constant_columns: list[str]
    left_out: dict[str, Role]
    swamping_cells: list[ExtremeValue]

    @property
    def leaking_columns(self) -> list[str]:
        """The columns that leak the label."""
        return [name for name, role in self.left_out.items() if role.kind == "leak"]

    def drop_inconsistent[Features: TableLike, Target: ColumnLike](
        self, X: Features, y: Target
    ) -> tuple[Features, Target]:
        """Return the audited ``X`` and ``y`` without the rows of ``conflict_mask``."""
        for name, data in (("X", X), ("y", y)):
            length = _count_rows(data)
            if length != len(self.groups):
                raise ValueError(f"{name} has {length} rows, but {len(self.groups)} were audited")
        rows = np.flatnonzero(~self.conflict_mask)
        return take_rows(X, rows), take_rows(y, rows)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-serializable values."""
        return {
            "rows": len(self.groups),
            "classes": {str(label): count for label, count in self.class_counts.items()},
            "target_summary": self.target_summary,
            "duplicate_rows": int(self.duplicate_mask.sum()),
            "conflicting_rows": int(self.conflict_mask.sum()),
            "conflicting_groups": len(np.unique(self.groups[self.conflict_mask])),
            "missing": self.missing,
            "constant_columns": self.constant_columns,
            "leaking_columns": self.leaking_columns,
            "left_out": {name: asdict(role) for name, role in self.left_out.items()},
            "swamping_cells": [asdict(extreme) for extreme in self.swamping_cells],
        }

    def summarize(
        self, get_location: Callable[[int], str] = "row {}".format
    ) -> list[tuple[str, str]]:
        """Return a check name and its result for each line of the summary."""
        result, n_rows = self.to_dict(), len(self.groups)

        def format_count(count: int) -> str:
            return f"{count:,} ({count / n_rows:.1%})"

        conflicts = format_count(result["conflicting_rows"])
        if self.conflict_mask.any():
            first_location = get_location(int(self.conflict_mask.argmax()))
            conflicts += (
                f" in {result['conflicting_groups']:,} group(s); the first is {first_location}"
            )
        classes = [f"{label}: {format_count(count)}" for label, count in self.class_counts.items()]
        metadata_columns = [name for name, role in self.left_out.items() if role.kind != "leak"]
        extreme_lines = [
            extreme.describe(get_location(extreme.row)) for extreme in self.swamping_cells
        ]
        return [
            ("Rows", f"{n_rows:,}"),
            ("Numeric target", _TARGET_FORMAT.format(**self.target_summary))
            if self.target_summary
            else ("Classes", _format_list(classes)),
            ("Duplicate rows", format_count(result["duplicate_rows"])),
            ("Conflicting rows", conflicts),
            (
                "Missing values",
                _format_list(
                    [f"{name}: {format_count(count)}" for name, count in self.missing.items()]
                ),
            ),
            ("Constant columns", _format_list(self.constant_columns)),
            ("Leaking columns", _format_list(self.leaking_columns)),
            ("Identifiers, dates", _format_list(metadata_columns)),
            *(("Extreme value", line) for line in extreme_lines or ["none"]),
        ]

    def to_html(self) -> str:
        """Return the summary and the excluded columns as HTML tables."""
        checks = self.summarize()
        roles = [(name, role.kind, role.reason) for name, role in self.left_out.items()]
        return format_table("Audit", ["check", "result"], checks, len(checks)) + format_table(
            "Excluded columns", ["column", "kind", "reason"], roles, len(roles)
        )

    def __repr__(self) -> str:
        return "\n".join(f"{check:<20}{result}" for check, result in self.summarize())


@fill_docstring
def audit(
    X: TableLike,
    y: TargetLike,
    *,
    keep: str | Collection[str] = (),
    target_type: TargetType = "auto",
    categorical_features: CategoricalFeatures = "from_dtype",
    n_jobs: int | None = None,
) -> Audit:
    """Find duplicates, conflicting labels, missing values, constant columns and extreme values.

    Identifiers, dates and columns that leak the label are reported and excluded first, since
    they would make every row unique. The rules that detect them are our own heuristics.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The class labels, or a numeric target.
    keep : str or list of str
        The columns to treat as features even if they look like identifiers, dates or leaks.
    target_type : {"auto", "classes", "numeric"}
        ``"auto"`` is numeric if ``y`` has fractions, or integers of which few repeat.

    Returns
    -------
    Audit
        Printing it gives a summary. Row indices count from 0. It has these attributes:

        - ``class_counts``: the row count of each label; empty for a numeric target.
        - ``target_summary``: the ``min``, ``median``, ``max`` and ``distinct`` value count of a
          numeric target, or ``None``.
        - ``groups``: an integer for each row, equal for rows whose features are identical.
        - ``duplicate_mask``: true for each row that repeats an earlier one, label included.
        - ``conflict_mask``: true for every row of a group that has more than one label or target
          value.
        - ``missing``: the number of missing values of each feature that has any.
        - ``constant_columns``: the features with at most one value.
        - ``left_out``: the excluded columns by name, each with a ``kind`` and a ``reason``.
        - ``leaking_columns``: the names of those that leak the target.
        - ``swamping_cells``: the extreme values that dominate their column's range. Each has a
          ``column``, ``row`` and ``value``, and the range ``low`` to ``high`` of the other values.

        ``drop_inconsistent(X, y)`` returns both without the rows of ``conflict_mask``.
        ``to_dict()`` gives the findings as ``noisecore audit --json`` does, with counts instead of
        masks, and ``to_html()`` gives them as tables.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[1.5], [1.5], [0.2], [0.2], [0.7]], ["a", "b", "a", "a", "b"]
    >>> result = nc.audit(X, y)
    >>> result.conflict_mask.nonzero()[0].tolist(), result.duplicate_mask.nonzero()[0].tolist()
    ([0, 1], [3])
    """
    X, dates = _convert_dates(X)
    table = encode_table(X, categorical_features)
    target = encode_target(y, table.n_rows, target_type, min_classes=1)
    rows = sample_rows(discretize_target(target, 2))

    def compute_distinct_fraction(name: str) -> float:
        codes = table.take_columns([table.schema.names.index(name)]).codes
        return len(np.unique(codes[codes >= 0])) / int(np.count_nonzero(codes >= 0))

    sample, counts = table.take_rows(rows), (table.n_rows, compute_distinct_fraction)
    if isinstance(target, Labels):
        target_name = str(getattr(y, "name", ""))
        roles = find_roles(sample, target.take_rows(rows), target_name, *counts)
    else:
        roles = find_regression_roles(sample, target.take_rows(rows), *counts)
    roles |= dates
    for name in [keep] if isinstance(keep, str) else keep:
        if name not in table.schema.names:
            raise ValueError(f"keep names {name!r}, which is not a column of X")
        roles.pop(name, None)
    is_feature = [name not in roles for name in table.schema.names]
    if not any(is_feature):
        raise ValueError(
            "every column of X is an identifier, a date or a leak; list the features in keep"
        )
    return audit_features(table.take_columns(is_feature) if roles else table, target, roles, n_jobs)


def audit_features(
    table: Table, target: Target, excluded_columns: dict[str, Role], n_jobs: int | None
) -> Audit:
    """Audit a table from which ``excluded_columns`` have already been removed."""
    if isinstance(target, Labels):
        labels, target_summary = target, None
        class_counts = dict(zip(labels.classes.tolist(), labels.counts.tolist(), strict=True))
    else:
        distinct_values, codes = np.unique(target.values, return_inverse=True)
        labels = Labels(distinct_values, codes.astype(np.int32))
        class_counts, target_summary = {}, summarize_target(target)
    duplicate_ids = TrainingSet(table, labels, np.ones(table.n_rows)).duplicate_ids
    pairs, first_rows = np.unique(
        duplicate_ids * np.int64(labels.n_classes) + labels.codes, return_index=True
    )
    is_duplicate = np.ones(table.n_rows, dtype=bool)
    is_duplicate[first_rows] = False
    names = table.schema.names
    missing_counts = np.count_nonzero(np.isnan(table.values), axis=0).tolist()
    return Audit(
        class_counts=class_counts,
        target_summary=target_summary,
        groups=duplicate_ids,
        duplicate_mask=is_duplicate,
        conflict_mask=np.bincount(pairs // labels.n_classes)[duplicate_ids] > 1,
        missing={name: count for name, count in zip(names, missing_counts, strict=True) if count},
        constant_columns=[names[i] for i in np.flatnonzero(table.is_constant)],
        left_out=excluded_columns,
        swamping_cells=find_extreme_values(table, n_jobs),
    )


def _count_rows(data: Any) -> int:
    return data.shape[0] if hasattr(data, "shape") else len(data)


def _convert_dates(X: Any) -> tuple[Any, dict[str, Role]]:
    """Convert date columns, which the encoder rejects, to timestamps; also return their roles."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return X, {}
    first_columns, groups = group_by_dtype(X)
    dtypes = [frame[:, column].dtype for column in first_columns.tolist()]
    is_date = np.array([dtype in (nw.Date, nw.Datetime) for dtype in dtypes], dtype=bool)[groups]
    dates = list(compress(frame.columns, is_date))
    if dates:
        X = frame.with_columns(frame[name].dt.timestamp("ms") for name in dates).to_native()
    return X, dict.fromkeys(map(str, dates), Role("date", "it contains dates"))


def _format_list(items: list[str]) -> str:
    suffix = f" and {len(items) - _MAX_LISTED_ITEMS} more" if len(items) > _MAX_LISTED_ITEMS else ""
    return ", ".join(items[:_MAX_LISTED_ITEMS]) + suffix if items else "none"
