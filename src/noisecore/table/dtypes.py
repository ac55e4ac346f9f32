"""The dtypes of pandas, polars and Arrow that narwhals or NumPy cannot handle as they are."""

from enum import IntEnum
from operator import attrgetter
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import pyarrow as pa


class ColumnKind(IntEnum):
    NUMBER = 0
    """A type that NumPy has."""
    CASTABLE = 1
    """Booleans, decimals and 128-bit integers, which the frame's library casts to float64."""
    TIME_SPAN = 2
    """Durations and periods, which become numbers."""
    TEXT = 3
    CATEGORY = 4
    OBJECT = 5
    """The values decide whether it is text or numbers."""
    UNSUPPORTED = 6


def group_by_dtype(frame: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the first column of each group of equal ``ColumnKind``, and each column's group.

    No Python code runs for each column; narwhals' schema takes a second for 200,000 of them.
    """
    if nw.dependencies.is_polars_dataframe(frame):
        keys = map(id, map(type, frame.dtypes))
    elif nw.dependencies.is_pyarrow_table(frame):
        keys = map(attrgetter("id"), frame.schema.types)
    else:
        keys = map(id, frame.dtypes.tolist())
    return np.unique(np.fromiter(keys, np.int64), return_index=True, return_inverse=True)[1:]


def get_column_kind(series: nw.Series[Any]) -> ColumnKind:
    native_dtype = getattr(series.to_native(), "dtype", None)
    if isinstance(native_dtype, np.dtype) and native_dtype.kind in "iufO":
        return ColumnKind.OBJECT if native_dtype.kind == "O" else ColumnKind.NUMBER
    if _is_period(series) or (dtype := series.dtype) == nw.Duration:
        return ColumnKind.TIME_SPAN
    if dtype in (nw.Boolean, nw.Decimal, nw.Int128, nw.UInt128):
        return ColumnKind.CASTABLE
    if dtype.is_numeric():
        return ColumnKind.NUMBER
    if dtype in (nw.Categorical, nw.Enum):
        return ColumnKind.CATEGORY
    if dtype.is_temporal() or dtype.is_nested():
        return ColumnKind.UNSUPPORTED
    return ColumnKind.TEXT if dtype == nw.String else ColumnKind.OBJECT


def convert_time_spans(series: nw.Series[Any]) -> NDArray[np.float64]:
    """Return durations in seconds, or periods as the count of periods since 1970."""
    if _is_period(series):
        native = series.to_native()
        return np.where(native.isna(), np.nan, native.array.asi8)
    if series.implementation.is_pandas():
        seconds = series.to_native().dt.total_seconds()
        return seconds.to_numpy(dtype=np.float64, na_value=np.nan)
    return series.to_numpy() / np.timedelta64(1, "s")


def get_arrow_dictionary(series: nw.Series[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Return the declared values and the codes of a valid Arrow dictionary column, else None."""
    if series.dtype != nw.Categorical or (chunks := _get_arrow_array(series)) is None:
        return None
    array = chunks.combine_chunks()
    values = np.fromiter(array.dictionary.to_pylist(), object)
    if array.dictionary.null_count or len(set(values)) < len(values):
        return None
    return values, array.indices.cast(pa.int32()).fill_null(-1).to_numpy()


def replace_view_type(series: nw.Series[Any]) -> nw.Series[Any]:
    """Cast Arrow's ``string_view``, for which it has few kernels, to ``large_string``."""
    array = _get_arrow_array(series)
    if array is None or (dtype := _replace_arrow_type(array.type)) == array.type:
        return series
    return nw.from_native(array.cast(dtype), series_only=True)


def take_unsupported_rows(data: Any, rows: NDArray[np.integer]) -> Any:
    """Select rows of big-endian or view-typed columns, which pandas and Arrow cannot do."""
    if nw.dependencies.is_pyarrow_table(data):
        columns = [take_unsupported_rows(column, rows) for column in data.columns]
        return pa.Table.from_arrays(columns, schema=data.schema)
    if not hasattr(data, "iloc"):
        return data.cast(_replace_arrow_type(data.type)).take(rows).cast(data.type)
    index = data.index[rows]
    if data.ndim == 2:
        columns = [take_unsupported_rows(column, rows) for _, column in data.items()]
        return pd.concat(columns, axis=1).set_axis(data.columns, axis=1)
    if hasattr(data.dtype, "pyarrow_dtype"):
        values = pd.arrays.ArrowExtensionArray(take_unsupported_rows(pa.array(data), rows))
    else:
        values = data.to_numpy()[rows] if isinstance(data.dtype, np.dtype) else data.array[rows]
    return pd.Series(values, index, data.dtype, data.name)


def _get_arrow_array(series: nw.Series[Any]) -> Any:
    """Return the chunked array of an Arrow column or of pandas' ``ArrowDtype``, else None."""
    native = series.to_native()
    if series.implementation.is_pyarrow():
        return native
    return native.array.__arrow_array__() if hasattr(native.dtype, "pyarrow_dtype") else None


def _replace_arrow_type(dtype: Any) -> Any:
    replacements = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return replacements.get(dtype, dtype)


def _is_period(series: nw.Series[Any]) -> bool:
    return series.implementation.is_pandas() and isinstance(
        series.to_native().dtype, pd.PeriodDtype
    )
