"""The encoded table that every algorithm works on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CACHED_PROPERTIES = ("values", "bounds", "has_missing", "is_constant")


@dataclass(frozen=True, eq=False)
class Schema:
    """The column names, types and categories of the training table."""

    column_names: tuple[str, ...] | None
    is_categorical: NDArray[np.bool_]
    categories: list[NDArray[Any]]
    """The value of each code, one array per categorical column."""

    @property
    def n_columns(self) -> int:
        return len(self.is_categorical)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The frame's column names, or ``x0``, ``x1``, ... for an array."""
        return self.column_names or tuple(f"x{i}" for i in range(self.n_columns))

    @cached_property
    def n_categories(self) -> NDArray[np.int32]:
        """For every column: 0 if it is numeric, else its number of categories (at least 1)."""
        counts = np.zeros(self.n_columns, dtype=np.int32)
        counts[self.is_categorical] = [max(1, len(values)) for values in self.categories]
        return counts

    def get_categories(self, column: int) -> NDArray[Any]:
        return self.categories[np.count_nonzero(self.is_categorical[:column])]


@dataclass(frozen=True, eq=False)
class Table:
    """Numeric and categorical columns as two row-major blocks. Treat both as read-only."""

    schema: Schema
    numeric: NDArray[np.float64]
    """Finite values in their original units; NaN is missing."""
    codes: NDArray[np.signedinteger]
    """Positions in ``schema.categories``, int8 if they fit, else int32; -1 is missing."""

    def __getstate__(self) -> dict[str, Any]:
        # Cached properties are cheaper to recompute than to serialize.
        return {name: value for name, value in vars(self).items() if name not in _CACHED_PROPERTIES}

    @property
    def n_rows(self) -> int:
        return len(self.numeric)

    @property
    def n_columns(self) -> int:
        return self.schema.n_columns

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """All columns in their original order, categories as codes; NaN is missing."""
        if not self.codes.shape[1]:
            return self.numeric
        values = np.empty((self.n_rows, self.n_columns))
        values[:, ~self.schema.is_categorical] = self.numeric
        values[:, self.schema.is_categorical] = np.where(self.codes < 0, np.nan, self.codes)
        return values

    @cached_property
    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The minimum and maximum of each numeric column; NaN if it is all missing."""
        return _reduce_rows(np.fmin, self.numeric), _reduce_rows(np.fmax, self.numeric)

    @cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.numeric.min(initial=0)) or self.codes.min(initial=0) < 0)

    @property
    def is_empty(self) -> NDArray[np.bool_]:
        """For every column: whether all its values are missing."""
        return self._merge_column_flags(np.isnan(self.bounds[0]), self.codes.max(axis=0) < 0)

    @cached_property
    def is_constant(self) -> NDArray[np.bool_]:
        """For every column: whether it has fewer than two distinct non-missing values."""
        low, high = self.bounds
        max_codes = self.codes.max(axis=0)
        has_single_code = ((self.codes == max_codes) | (self.codes < 0)).all(axis=0)
        return self._merge_column_flags(~(low < high), has_single_code)

    def _merge_column_flags(self, numeric: Any, categorical: Any) -> NDArray[np.bool_]:
        flags = np.empty(self.n_columns, dtype=bool)
        flags[~self.schema.is_categorical], flags[self.schema.is_categorical] = numeric, categorical
        return flags

    def take_rows(self, rows: Any) -> Table:
        """Select ``rows``: positions, a mask or a slice."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.n_rows))
        elif (rows := np.asarray(rows)).dtype == bool:
            rows = np.flatnonzero(rows)
        return Table(self.schema, self.numeric.take(rows, axis=0), self.codes.take(rows, axis=0))

    def take_columns(self, columns: Any) -> Table:
        """Select ``columns`` (positions or a mask), in their original order."""
        is_selected = np.zeros(self.n_columns, dtype=bool)
        is_selected[columns] = True
        is_categorical = self.schema.is_categorical
        schema = Schema(
            tuple(compress(self.schema.names, is_selected.tolist())),
            is_categorical[is_selected],
            list(compress(self.schema.categories, is_selected[is_categorical].tolist())),
        )
        return Table(
            schema,
            _select_columns(self.numeric, is_selected[~is_categorical]),
            _select_columns(self.codes, is_selected[is_categorical]),
        )


def _select_columns(block: NDArray[Any], mask: NDArray[np.bool_]) -> NDArray[Any]:
    return block if mask.all() else block.compress(mask, axis=1)


def _reduce_rows(reducer: np.ufunc, block: NDArray[np.float64]) -> NDArray[np.float64]:
    # NumPy reduces short rows slowly, so first reshape many rows into one long row.
    n_rows, n_columns = block.shape
    rows_per_group = 1024 // max(1, n_columns)
    if n_columns and 1 < rows_per_group < n_rows:
        grouped_row_count = n_rows - n_rows % rows_per_group
        partial_result = reducer.reduce(
            block[:grouped_row_count].reshape(-1, rows_per_group * n_columns), axis=0
        )
        block = np.concatenate(
            [partial_result.reshape(rows_per_group, n_columns), block[grouped_row_count:]]
        )
    return reducer.reduce(block, axis=0, initial=np.nan)
