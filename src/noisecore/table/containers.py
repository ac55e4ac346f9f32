"""A uniform column interface to the input arrays and frames."""

from collections import Counter
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy import pandas as pd
lazy import polars as pl

from noisecore.table.categories import (
    Factorized,
    factorize,
    factorize_dense,
    factorize_wide_pandas,
    factorize_wide_text,
    is_missing,
)
from noisecore.table.dtypes import (
    ColumnKind,
    convert_time_spans,
    get_arrow_dictionary,
    get_column_kind,
    group_by_dtype,
    replace_view_type,
    take_unsupported_rows,
)

MAX_DENSE_BYTES = 2**31
"""Sparse input is accepted while its dense float64 form is no larger than this."""

_MIN_ROWS_FOR_NATIVE_FACTORIZE = 20_000


class ValueTypeError(ValueError, TypeError):
    """A value of the wrong type: a ValueError like all invalid input, a TypeError for sklearn."""


class Columns:
    """The columns of a two-dimensional array."""

    names: tuple[str, ...] | None = None

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.shape = array.shape

    def describe_column(self, column: int) -> str:
        return f"column {self.names[column]!r}" if self.names else f"column {column}"

    def detect_categorical(self) -> NDArray[np.bool_]:
        if self.array.dtype != object:
            return np.full(self.shape[1], self.array.dtype.kind in "SUT")
        return np.array([_contains_only_text(values) for values in self.array.T])

    def get_numeric_values(self, columns: NDArray[np.intp]) -> NDArray[np.float64]:
        if self.array.dtype.kind in "biuf":
            return np.ascontiguousarray(self._get_block(columns), dtype=np.float64)
        return self._convert_by_column(columns)

    def factorize(self, columns: NDArray[np.intp]) -> Factorized:
        return factorize_dense(self._get_block(columns)) or self._factorize_by_column(columns)

    def _get_block(self, columns: NDArray[np.intp]) -> NDArray[Any]:
        return self.array if len(columns) == self.shape[1] else self.array.take(columns, axis=1)

    def _get_values(self, column: int) -> NDArray[Any]:
        return self.array[:, column]

    def _factorize_column(self, column: int) -> tuple[NDArray[Any], NDArray[Any]]:
        return factorize(self._get_values(column))

    def _factorize_by_column(self, columns: NDArray[np.intp]) -> Factorized:
        categories = []
        codes = np.empty((len(columns), self.shape[0]), dtype=np.int32)
        for position, column in enumerate(columns.tolist()):
            try:
                values, codes[position] = self._factorize_column(column)
            except TypeError as error:
                raise ValueTypeError(f"{self.describe_column(column)} of X: {error}") from None
            categories.append(values)
        fits_int8 = all(len(values) <= np.iinfo(np.int8).max for values in categories)
        return categories, codes.T.astype(np.int8 if fits_int8 else np.int32, order="C")

    def _convert_by_column(self, columns: NDArray[np.intp]) -> NDArray[np.float64]:
        numbers = np.empty((self.shape[0], len(columns)))
        for position, column in enumerate(columns.tolist()):
            numbers[:, position] = to_numbers(
                self._get_values(column), f"{self.describe_column(column)} of X"
            )
        return numbers


class FrameColumns(Columns):
    """The columns of a pandas, polars or Arrow frame. Those of one kind are converted together."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.shape = frame, frame.shape
        self._is_pandas = hasattr(frame, "iloc")
        self._is_polars = nw.dependencies.is_polars_dataframe(frame)

    @cached_property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        if self._is_polars:
            return tuple(self.frame.columns)
        labels = self.frame.columns.tolist() if self._is_pandas else self.frame.column_names
        if len(set(labels)) < len(labels):
            raise ValueError(
                f"X has repeated column names: {Counter(labels).most_common(1)[0][0]!r}"
            )
        return tuple(map(str, labels))

    @cached_property
    def _kinds(self) -> NDArray[np.intp]:
        first_columns, groups = group_by_dtype(self.frame)
        kinds = np.array([get_column_kind(self._get_series(i)) for i in first_columns.tolist()])
        for column in np.flatnonzero(kinds[groups] == ColumnKind.UNSUPPORTED).tolist():
            raise ValueError(
                f"{self.describe_column(column)} of X has type {self._get_series(column).dtype}; "
                "drop it, or convert it to numbers or categories"
            )
        return kinds[groups]

    def detect_categorical(self) -> NDArray[np.bool_]:
        is_categorical = np.isin(self._kinds, (ColumnKind.TEXT, ColumnKind.CATEGORY))
        columns = np.flatnonzero(self._kinds == ColumnKind.OBJECT)
        if self._is_pandas and len(columns) > self.shape[0]:
            is_categorical[columns] = _find_text_columns(
                self.frame.iloc[:, columns].to_numpy(object)
            )
        else:
            is_categorical[columns] = [
                _contains_only_text(self._get_values(i)) for i in columns.tolist()
            ]
        return is_categorical

    def get_numeric_values(self, columns: NDArray[np.intp]) -> NDArray[np.float64]:
        kinds = self._kinds[columns]
        is_number = kinds == ColumnKind.NUMBER
        if len(columns) and is_number.all():
            return np.ascontiguousarray(self._get_numeric_block(columns), dtype=np.float64)
        is_castable = (kinds == ColumnKind.CASTABLE) & (self._is_pandas or self._is_polars)
        numbers = np.empty((self.shape[0], len(columns)))
        for mask, convert in (
            (is_number, self._get_numeric_block),
            (is_castable, self._get_numeric_block),
            (~is_number & ~is_castable, self._convert_by_column),
        ):
            if mask.any():
                numbers[:, mask] = convert(columns[mask])
        return numbers

    def factorize(self, columns: NDArray[np.intp]) -> Factorized:
        kinds, dense = self._kinds[columns], None
        if len(columns) and (kinds == ColumnKind.NUMBER).all():
            dense = factorize_dense(self._get_numeric_block(columns))
        elif self._is_polars and len(columns) > self.shape[0] and (kinds == ColumnKind.TEXT).all():
            dense = factorize_wide_text(self.frame[:, columns])
        elif (
            self._is_pandas
            and len(columns) > self.shape[0]
            and np.isin(kinds, (ColumnKind.TEXT, ColumnKind.OBJECT)).all()
        ):
            dense = factorize_wide_pandas(self.frame.iloc[:, columns])
        return dense or self._factorize_by_column(columns)

    def _get_numeric_block(self, columns: NDArray[np.intp]) -> NDArray[Any]:
        """Return ``NUMBER`` or ``CASTABLE`` columns, in a single conversion."""
        frame, is_all = self.frame, len(columns) == self.shape[1]
        needs_cast = (self._kinds[columns] == ColumnKind.CASTABLE).any()
        if self._is_polars:
            frame = frame if is_all else frame[list(map(self.names.__getitem__, columns.tolist()))]
            return (frame.cast(pl.Float64) if needs_cast else frame).to_numpy()
        if not self._is_pandas:
            return np.column_stack([frame.column(column).to_numpy() for column in columns.tolist()])
        frame = frame if is_all else frame.iloc[:, columns]
        dtypes = set(frame.dtypes.tolist())
        if not needs_cast and all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return frame.to_numpy()
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)

    def _get_series(self, column: int) -> nw.Series[Any]:
        if self._is_pandas:
            native = self.frame.iloc[:, column]
        else:
            native = self.frame.to_series(column) if self._is_polars else self.frame.column(column)
        return nw.from_native(native, series_only=True)

    def _get_values(self, column: int) -> NDArray[Any]:
        series = self._get_series(column)
        is_time_span = self._kinds[column] == ColumnKind.TIME_SPAN
        return convert_time_spans(series) if is_time_span else series_to_array(series)

    def _factorize_column(self, column: int) -> tuple[NDArray[Any], NDArray[Any]]:
        series = self._get_series(column)
        return factorize_series(series, keep_declared=True) or super()._factorize_column(column)


def factorize_series(
    series: nw.Series[Any], keep_declared: bool
) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Factorize text in the series' native library, without a Python object per value.

    With ``keep_declared``, a categorical dtype keeps its categories and their order, as in ARFF.
    """
    if keep_declared and (dictionary := get_arrow_dictionary(series)):
        return dictionary
    series = replace_view_type(series)
    native, dtype = series.to_native(), series.dtype
    is_pandas = series.implementation.is_pandas()
    if keep_declared and is_pandas and hasattr(native, "cat"):
        return native.cat.categories.to_numpy(), native.cat.codes.to_numpy()
    if keep_declared and series.implementation.is_polars() and dtype == nw.Enum:
        codes = native.to_physical().cast(int).fill_null(-1)
        return native.dtype.categories.to_numpy(), codes.to_numpy()
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return None
    if is_pandas:
        codes, distinct = native.factorize()
        distinct = np.asarray(distinct)
    elif len(series) < _MIN_ROWS_FOR_NATIVE_FACTORIZE:
        return None
    else:
        text = series.cast(nw.String)
        distinct = text.drop_nulls().unique().to_numpy()
        if not len(distinct):
            return None
        codes = text.replace_strict(distinct.tolist(), range(len(distinct)), return_dtype=nw.Int32)
        codes = codes.fill_null(-1).to_numpy()
    categories, positions = factorize(distinct)
    return categories, np.append(positions, np.int32(-1))[codes]


def wrap_native(data: Any) -> Any:
    """Wrap a frame or a series in narwhals, and return any other object unchanged."""
    # narwhals takes longer to reject an array than most calls take to process a small one.
    if isinstance(data, np.ndarray):
        return data
    return nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)


def check_eager(data: Any, name: str) -> None:
    """Reject a lazy polars frame, which NumPy would wrap as a single object."""
    if nw.dependencies.is_polars_lazyframe(data):
        raise ValueError(f"{name} is a LazyFrame; pass {name}.collect()")


def view_columns(X: Any) -> Columns:
    """Wrap a frame or an array-like; raise a ValueError unless it is a non-empty 2D table."""
    if isinstance(X, Columns):
        return X
    if hasattr(type(X), "to_delayed"):
        # NumPy would silently load all its rows into memory.
        raise ValueError(
            "X is a Dask collection, but this call requires the table in memory: pass X.compute(). "
            "Only LabelNoiseFilter, AutoSelector, the partitioning filters and "
            "ReliefF(n_samples=...) fit on a Dask DataFrame"
        )
    check_eager(X, "X")
    is_frame = (
        nw.dependencies.is_pandas_like_dataframe(X)
        or nw.dependencies.is_polars_dataframe(X)
        or nw.dependencies.is_pyarrow_table(X)
    )
    columns = FrameColumns(X) if is_frame else Columns(_to_matrix(X))
    for length, unit in zip(columns.shape, ("sample(s)", "feature(s)"), strict=True):
        if not length:
            raise ValueError(
                f"X has no {'rows' if unit == 'sample(s)' else 'columns'}: "
                f"0 {unit} (shape={columns.shape}) while a minimum of 1 is required."
            )
    # Reading the names also checks that they are distinct.
    _ = columns.names
    return columns


def take_rows(data: Any, rows: NDArray[np.integer]) -> Any:
    """Select rows by position, keeping the container's type, index and dtypes."""
    wrapped = data if hasattr(data, "iloc") else wrap_native(data)
    try:
        if hasattr(data, "iloc"):
            return data.iloc[rows]
        if isinstance(wrapped, nw.DataFrame | nw.Series):
            return wrapped[rows].to_native()
    except ValueError, NotImplementedError:
        return take_unsupported_rows(data, rows)
    if sparse.issparse(data):
        return data.tocsr()[rows].asformat(data.format)
    if isinstance(data, list | tuple):
        return type(data)(data[row] for row in rows)
    return np.asanyarray(data)[rows]


def to_array(data: Any) -> NDArray[Any]:
    """Convert to an array, without NumPy's coercion of a mixed list's numbers to strings."""
    series = wrap_native(data)
    if isinstance(series, nw.Series):
        return series_to_array(series)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return np.where(data.mask, np.array(None), data.data)
    array = np.asarray(data)
    if array.dtype.kind in "SU" and isinstance(data, list | tuple):
        return np.array(data, dtype=object)
    return array


def series_to_array(series: nw.Series[Any]) -> NDArray[Any]:
    series = replace_view_type(series)
    if series.implementation.is_pandas():
        return np.asarray(series.to_native())
    if series.dtype in (nw.Categorical, nw.Enum, nw.Int128, nw.UInt128):
        return np.fromiter(series.to_list(), dtype=object, count=len(series))
    return series.to_numpy()


def to_numbers(values: NDArray[Any], location: str) -> NDArray[np.float64]:
    """Convert one column to float64 with NaN for missing values; an error names the row."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    numbers = np.empty(len(values))
    for row, value in enumerate(values.tolist()):
        try:
            numbers[row] = np.nan if is_missing(value) else float(value)
        except (TypeError, ValueError) as error:
            raise ValueTypeError(f"{location}, row {row}: {error}") from None
    return numbers


def _find_text_columns(block: NDArray[Any]) -> list[bool]:
    """Return ``_contains_only_text`` of each column. pandas decides most without a Python loop."""
    return [
        pd.api.types.infer_dtype(values) == "string" or _contains_only_text(values)
        for values in block.T
    ]


def _contains_only_text(values: NDArray[Any]) -> bool:
    """Whether all non-missing ``values`` are text. A mixed column is parsed as numbers."""
    non_missing = (value for value in values if not is_missing(value))
    if not isinstance(next(non_missing, None), str | bytes):
        return False
    return all(isinstance(value, str | bytes) or is_missing(value) for value in values)


def _to_matrix(X: Any) -> NDArray[Any]:
    if sparse.issparse(X):
        if (size := 8 * np.prod(X.shape, dtype=float)) > MAX_DENSE_BYTES:
            raise ValueError(
                f"X is sparse, and would take {size / 2**30:.1f} GiB as a dense table; "
                f"the limit is {MAX_DENSE_BYTES / 2**30:g} GiB"
            )
        X = X.toarray()
    array = to_array(X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, got a {array.ndim}D {type(X).__name__}. "
            "Reshape your data, with X.reshape(-1, 1) if it is a single column."
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported in X")
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    if array.dtype.kind in "MV":
        raise ValueError(f"X has type {array.dtype}; convert it to numbers or categories")
    return array
