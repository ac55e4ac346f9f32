"""Operations on typed frames, which may be wide or come from several files."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.options import ReadOptions
from noisecore.parallel import split_range

VALUES_PER_BLOCK = 2**19


def concatenate_frames(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate frames with the same column names, by polars' type promotion."""
    dtype_lists = zip(*(frame.dtypes for frame in frames), strict=True)
    aligned_columns = [
        _align_columns([frame.to_series(position) for frame in frames])
        for position, (dtype, *other_dtypes) in enumerate(dtype_lists)
        if any(other != dtype for other in other_dtypes)
    ]
    return pl.concat(
        replace_columns(frame, [columns[index] for columns in aligned_columns])
        for index, frame in enumerate(frames)
    )


def replace_columns(frame: pl.DataFrame, columns: list[pl.Series]) -> pl.DataFrame:
    """Return ``frame.with_columns(columns)``, whose query plan is slow for a wide frame."""
    if not columns:
        return frame
    replacements = {column.name: column for column in columns}
    return pl.DataFrame(
        list(map(replacements.get, frame.columns, frame.get_columns(), strict=True))
    )


def match_text_values(
    columns: list[pl.Series], predicate: Callable[[pl.Series], pl.Series]
) -> NDArray[np.bool_]:
    """Return columns x rows: ``predicate`` of the text, called once per block of columns."""
    row_count = len(columns[0]) if columns else 0
    matches = np.zeros((len(columns), row_count), dtype=bool)
    for block in split_range(len(columns), VALUES_PER_BLOCK // row_count) if row_count else ():
        texts = pl.concat(
            [c if type(c.dtype) is pl.String else c.cast(pl.String) for c in columns[block]]
        )
        matches[block] = predicate(texts).fill_null(False).to_numpy().reshape(-1, row_count)
    return matches


def mask_missing_values(frame: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Replace ``options.na_values`` by null, comparing numbers as numbers and text as text."""
    if not options.missing_values:
        return frame
    numbers = pl.selectors.numeric() - pl.selectors.by_dtype(pl.Float32)
    # A marker such as -9.9 is rounded in a float32 column.
    narrow_markers = pl.Series(options.missing_numbers, dtype=pl.Float32).to_list()
    texts = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    return frame.with_columns(
        pl.when(~columns.cast(dtype).is_in(pl.Series(markers, dtype=dtype).implode())).then(columns)
        for columns, dtype, markers in [
            (numbers.as_expr(), pl.Float64, options.missing_numbers),
            (pl.col(pl.Float32), pl.Float64, narrow_markers),
            (texts.as_expr(), pl.String, options.missing_values),
        ]
    )


def _align_columns(columns: list[pl.Series]) -> list[pl.Series]:
    """Cast one column of several files to a common type. An empty column has no say in it."""
    filled = [column for column in columns if column.count()] or columns[:1]
    enums = [column.dtype for column in filled if isinstance(column.dtype, pl.Enum)]
    dtype: pl.DataType
    if len(enums) == len(filled):
        dtype = pl.Enum(pl.concat([enum.categories for enum in enums]).unique(maintain_order=True))
    elif len({_get_family(column.dtype) for column in filled}) > 1:
        # polars would promote a date and a number to a number.
        dtype = pl.String()
    else:
        empty_frames = [column.to_frame().clear() for column in filled]
        dtype = pl.String()
        with suppress(pl.exceptions.PolarsError):
            dtype = pl.concat(empty_frames, how="vertical_relaxed").dtypes[0]
    try:
        return [
            column.cast(dtype)
            if column.count()
            else pl.Series(column.name, [], dtype).clear(len(column))
            for column in columns
        ]
    except pl.exceptions.PolarsError:
        dtypes = " and ".join(dict.fromkeys(str(column.dtype) for column in filled))
        raise ValueError(
            f"column {columns[0].name!r} has the types {dtypes} in different files, which cannot "
            "be combined"
        ) from None


def _get_family(dtype: pl.DataType) -> object:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    return "date" if dtype in (pl.Date, pl.Datetime) else dtype.base_type()
