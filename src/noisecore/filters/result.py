"""The outputs of a fitted filter: the kept rows, the ranking and the explanation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import polars as pl

from noisecore.filters.class_limit import ClassRemovalLimit, NoiseScores
from noisecore.filters.reasons import ListColumn, find_reasons
from noisecore.table import Labels, NumericTarget, Table, encode_weights, take_rows


class FilterResult(Protocol):
    """Implements the ``RowFilter`` methods of the same names, in memory or on Dask."""

    def resample(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, ...]: ...

    def explain(self, rows: Any) -> Any: ...

    def rank_flagged(self) -> NDArray[np.intp]: ...


@dataclass(frozen=True, eq=False)
class InMemoryResult:
    """The ``FilterResult`` of a fit on a table in memory."""

    class_limit: ClassRemovalLimit
    noise_scores: NoiseScores
    noise_mask: NDArray[np.bool_]
    kept_indices: NDArray[np.intp]
    table: Table | None
    """``None`` after ``forget_features``."""
    pandas_index: Any
    """``None`` unless ``X`` was a pandas frame."""
    n_jobs: int | None
    progress: str | None
    check_input: Callable[[Any, Any], None] | None
    """Raises unless ``X`` and ``y`` are those of the fit."""
    extend_explanation: Callable[[dict[str, Any]], dict[str, Any]]

    def resample(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, ...]:
        if self.check_input is not None:
            self.check_input(X, y)
        kept = self._take_kept_rows(X), self._take_kept_rows(y)
        if sample_weight is None:
            return kept
        weights = encode_weights(sample_weight, len(self.noise_mask))
        return *kept, self._take_kept_rows(weights if np.isscalar(sample_weight) else sample_weight)

    def explain(self, rows: Any) -> pd.DataFrame | pl.DataFrame:
        noise_scores, labels, index = self.noise_scores, self.class_limit.labels, self.pandas_index
        positions = np.arange(len(self.noise_mask))
        rows = self.rank_flagged() if rows is None else np.atleast_1d(positions[rows])
        columns = {
            "row": rows,
            "index": rows if index is None else index[rows].to_flat_index(),
            "score": noise_scores.scores[rows],
            "label": labels.classes[labels.codes[rows]],
        }
        if noise_scores.suggested_codes is not None:
            codes = self.class_limit.input_codes[noise_scores.suggested_codes[rows]]
            columns["suggested_label"] = labels.classes[codes]
        columns["removed"] = self.noise_mask[rows]
        columns |= {name: values[rows] for name, values in noise_scores.details.items()}
        if self.table is not None:
            columns |= find_reasons(
                self.table, self.class_limit, self.noise_mask, rows, self.n_jobs, self.progress
            )
        columns = self.extend_explanation(columns)
        return _to_polars(columns) if index is None else _to_pandas(columns)

    def rank_flagged(self) -> NDArray[np.intp]:
        return self.class_limit.rank_rows(self.noise_scores, np.flatnonzero(self.noise_mask))

    def _take_kept_rows(self, data: Any) -> Any:
        if isinstance(data, Table | Labels | NumericTarget):
            return data.take_rows(self.kept_indices)
        return take_rows(data, self.kept_indices)


def _to_polars(columns: dict[str, Any]) -> pl.DataFrame:
    def convert_column(column: Any) -> pl.Series:
        if isinstance(column, ListColumn):
            # polars would build a Series for each inner Python list, which is slow.
            lists = convert_column(column.values.ravel()).reshape(column.values.shape).arr.to_list()
            return pl.select(pl.lit(lists).list.head(pl.lit(pl.Series(column.lengths)))).to_series()
        if isinstance(column, list):
            return pl.Series(column, dtype=pl.String)
        # polars stores an object array as opaque objects, but infers the dtype of a list.
        return pl.Series(column.tolist() if column.dtype == object else column, strict=False)

    return pl.DataFrame({name: convert_column(column) for name, column in columns.items()})


def _to_pandas(columns: dict[str, Any]) -> pd.DataFrame:
    def convert_column(column: Any) -> Any:
        if not isinstance(column, ListColumn):
            return column
        pairs = zip(column.values.tolist(), column.lengths, strict=True)
        return [values[:length] for values, length in pairs]

    return pd.DataFrame({name: convert_column(column) for name, column in columns.items()})
