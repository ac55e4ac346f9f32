"""Encode the feature columns of a frame. Numeric columns are converted together, not one by one."""

from collections.abc import Callable, Collection, Iterator
from itertools import compress, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.frames import replace_columns
from noisecore.io.labels import normalize_name
from noisecore.table import Schema, Table, encode_table
from noisecore.table.categories import Factorized, factorize_wide_text

_MAX_COMPARED = 500
# With these dtypes, NumPy casts the matrix, which is faster than polars' cast of each column.
_DIRECTLY_CONVERTIBLE = [
    {pl.Float64, pl.Int64},
    *({dtype} for dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int8, pl.UInt8)),
]


def encode_features(frame: pl.DataFrame, categorical_names: Collection[str]) -> Table:
    """Return ``encode_table(convert_features(frame))``, without its check for infinity."""
    names, dtypes = frame.columns, frame.dtypes
    is_categorical = ~_match_dtypes(dtypes, _is_numeric_feature)
    is_categorical |= np.fromiter(map(set(categorical_names).__contains__, names), bool, len(names))
    numbers = select_columns(frame, ~is_categorical)
    if not numbers.width:
        numeric = np.empty((frame.height, 0))
    else:
        if set(map(type, numbers.dtypes)) not in _DIRECTLY_CONVERTIBLE:
            numbers = _cast_to_float(numbers)
        numeric = numbers.to_numpy(order="c", writable=True).astype(np.float64, copy=False)
    categorical: Factorized = [], np.empty((frame.height, 0), np.int8)
    if is_categorical.any():
        categorical = _factorize_columns(select_columns(frame, is_categorical))
    categories, codes = categorical
    return Table(Schema(tuple(names), is_categorical, categories), numeric, codes)


def convert_features(frame: pl.DataFrame, categorical_names: Collection[str]) -> pl.DataFrame:
    """Cast every column to ``Float64`` or ``Enum``."""
    is_categorical = ~_match_dtypes(frame.dtypes, _is_numeric_feature)
    is_categorical |= [name in categorical_names for name in frame.columns]
    numbers = _cast_to_float(select_columns(frame, ~is_categorical))
    enums = list(map(_convert_to_enum, select_columns(frame, is_categorical)))
    return replace_columns(frame, [*numbers, *enums]) if enums else numbers


def check_feature_types(frame: pl.DataFrame) -> None:
    for column in select_columns(frame, ~_match_dtypes(frame.dtypes, is_feature_dtype)):
        raise ValueError(
            f"column {column.name!r} has type {column.dtype}, which a feature cannot have"
        )


def check_finite(table: Table, locate_row: Callable[[int], str]) -> None:
    if np.isinf(table.bounds).any():
        position, row = np.argwhere(np.isinf(table.numeric.T))[0]
        name = table.schema.names[np.flatnonzero(~table.schema.is_categorical)[position]]
        raise ValueError(
            f"{locate_row(int(row))}, column {name!r} contains infinity; leave the field empty "
            "for a missing value, or pass --na-values inf,-inf"
        )


def describe_category_variants(schema: Schema) -> list[str]:
    """Return a note about the first categories that would be merged if they were labels."""
    names = compress(schema.names, schema.is_categorical)
    for name, categories in islice(zip(names, schema.categories, strict=True), _MAX_COMPARED):
        variants: dict[str, str] = {}
        for category in map(str, categories[:_MAX_COMPARED]):
            if (other := variants.setdefault(normalize_name(category), category)) != category:
                return [f"column {name!r}: {other!r} and {category!r} are kept as two categories"]
    return []


def is_feature_dtype(dtype: pl.DataType) -> bool:
    return not dtype.is_nested() and not isinstance(dtype, pl.Binary | pl.Object | pl.Extension)


def select_columns(frame: pl.DataFrame, mask: NDArray[np.bool_]) -> pl.DataFrame:
    names = frame.columns
    return frame if mask.all() else frame[:, [names[i] for i in np.flatnonzero(mask).tolist()]]


def map_dtypes[T](function: Callable[[pl.DataType], T], dtypes: list[pl.DataType]) -> Iterator[T]:
    """Call ``function`` once per dtype class. Hashing a dtype would run Python for each column."""
    classes = list(map(type, dtypes))
    results = {
        cls: function(dtype) for cls, dtype in dict(zip(classes, dtypes, strict=True)).items()
    }
    return map(results.__getitem__, classes)


def _match_dtypes(
    dtypes: list[pl.DataType], predicate: Callable[[pl.DataType], bool]
) -> NDArray[np.bool_]:
    return np.fromiter(map_dtypes(predicate, dtypes), bool, len(dtypes))


def _is_numeric_feature(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Null


def _cast_to_float(frame: pl.DataFrame) -> pl.DataFrame:
    if set(map(type, frame.dtypes)) <= {pl.Float64}:
        return frame
    temporal = select_columns(frame, _match_dtypes(frame.dtypes, lambda d: d.is_temporal()))
    return replace_columns(frame, [column.to_physical() for column in temporal]).cast(pl.Float64)


def _factorize_columns(frame: pl.DataFrame) -> Factorized:
    if frame.width <= frame.height:
        table = encode_table(pl.DataFrame(list(map(_convert_to_enum, frame))))
        return table.schema.categories, table.codes
    is_special = _match_dtypes(frame.dtypes, lambda dtype: dtype.is_float() or dtype == pl.Duration)
    strings = list(map(_convert_to_strings, select_columns(frame, is_special)))
    return factorize_wide_text(replace_columns(frame, strings))


def _convert_to_strings(column: pl.Series) -> pl.Series:
    column = column.to_physical() if column.dtype == pl.Duration else column
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def _convert_to_enum(column: pl.Series) -> pl.Series:
    """Sort the observed values, so that the category codes do not depend on the file format."""
    strings = _convert_to_strings(column)
    return strings.cast(pl.Enum(strings.drop_nulls().unique().sort()))
