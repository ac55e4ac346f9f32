"""Serialize a frame as ARFF."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.arff_header import quote_values
from noisecore.io.text import join_lines


def format_arff(
    frame: pl.DataFrame,
    relation: str,
    declarations: dict[str, str],
    keel_output: str | None,
    weights: NDArray[np.float64] | None,
) -> bytes:
    names = dict(zip(frame.columns, quote_values(pl.Series(frame.columns)), strict=True))
    header = [relation, ""]
    for column in frame:
        header.append(
            declarations.get(column.name)
            or f"@attribute {names[column.name]} {_format_attribute_type(column)}"
        )
    if keel_output in names:
        inputs = [token for name, token in names.items() if name != keel_output]
        header += [f"@inputs {', '.join(inputs)}", f"@outputs {names[keel_output]}"]
    tokens = [_format_tokens(column).alias(str(position)) for position, column in enumerate(frame)]
    if weights is not None:
        tokens.append("{" + pl.Series("weight", weights).cast(pl.String) + "}")
    lines = pl.DataFrame(tokens).select(pl.concat_str(pl.all(), separator=",")).to_series()
    return join_lines("\n".join([*header, "", "@data"]), lines)


def _format_attribute_type(column: pl.Series) -> str:
    dtype = column.dtype
    if dtype.is_numeric():
        return "numeric"
    if dtype == pl.Date:
        return "date yyyy-MM-dd"
    if _is_arff_datetime(column):
        return 'date "yyyy-MM-dd HH:mm:ss.SSS"'
    values = dtype.categories if isinstance(dtype, pl.Enum) else column.drop_nulls().unique().sort()
    # Weka's classifiers accept nominals but not strings, so only free text is declared a string.
    is_nominal = dtype == pl.Enum or 0 < len(values) <= max(2, len(column) // 2)
    return "{" + ",".join(_format_tokens(values)) + "}" if is_nominal else "string"


def _is_arff_datetime(column: pl.Series) -> bool:
    is_naive = isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone is None
    return is_naive and bool((column == column.dt.truncate("1ms")).all())


def _format_tokens(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # Weka reads only Java's name for infinity.
        texts = column.fill_nan(None).cast(pl.String)
        return texts.str.replace("inf", "Infinity", literal=True).fill_null("?")
    if _is_arff_datetime(column):
        column = column.dt.to_string("%Y-%m-%d %H:%M:%S%.3f")
    return quote_values(column.cast(pl.String))
