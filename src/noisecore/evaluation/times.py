"""Encode each row's time, and the gap between training and test rows."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.parameters import check_number
from noisecore.table.containers import to_array

type Gap = float | timedelta | np.timedelta64

_MICROSECONDS_PER_DAY = 86_400e6
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p")
_ZONED_TIME_FORMATS = (" %H:%M%#z", " %H:%M:%S%.f%#z", " %H:%M:%S%.f %#z")


@dataclass(frozen=True, eq=False)
class Timeline:
    values: NDArray[np.float64]
    """Numbers, or microseconds since 1970 in UTC."""
    is_date: bool
    gap: float
    """In the unit of ``values``."""

    def format_time(self, value: float) -> str:
        if not self.is_date:
            return f"{value:.15g}"
        return str(np.datetime64(int(value), "us").astype("datetime64[s]")).replace("T", " ")


def encode_timeline(time: Any, gap: Gap | None, row_count: int) -> Timeline | None:
    if time is None:
        if gap is not None:
            raise ValueError("gap (--gap) requires time (--time)")
        return None
    if not isinstance(time, pl.Series):
        array = to_array(time)
        if array.ndim != 1:
            raise ValueError(f"time must hold one date or number for each row, got {time!r:.60}")
        array = array.astype("datetime64[us]") if array.dtype.kind == "M" else array
        time = pl.Series(array.tolist() if array.dtype == object else array, strict=False)
    if len(time) != row_count:
        raise ValueError(f"time has {len(time)} rows, but X has {row_count}")
    parsed = parse_times(time)
    if parsed.null_count():
        row = parsed.is_null().arg_true()[0]
        raise ValueError(f"time is {time[row]!r} in row {row}, which is no date or number")
    is_date = parsed.dtype.is_temporal()
    values = parsed.to_physical().cast(pl.Float64).to_numpy()
    return Timeline(values, is_date, _encode_gap(gap, is_date))


def parse_times(column: pl.Series) -> pl.Series:
    """Return a ``Datetime`` or ``Float64`` column, with null for a value that is neither."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.cast(pl.Datetime("us", getattr(column.dtype, "time_zone", None)))
    if column.dtype == pl.Object or column.dtype.is_nested():
        return pl.Series([], dtype=pl.Float64).clear(len(column))
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64)
        return numbers.set(~numbers.is_finite(), None)
    text = column.cast(pl.String, strict=False).str.strip_chars()
    numbers = parse_times(text.cast(pl.Float64, strict=False))
    return numbers if 2 * numbers.count() > text.count() else _parse_dates(text)


def _parse_dates(text: pl.Series) -> pl.Series:
    text = text.str.replace(r"^(\d{4})[/-](\d\d?)$", "${1}-${2}-1")
    text = text.str.replace(r"^(\d+)[/.-](\d+)[/.-](\d+)[T ]*", "${1}-${2}-${3} ").str.strip_chars()
    if 2 * text.str.contains(r"^\d{4}-").sum() > text.count():
        return _parse_layout(text, r"^\d{4}-", "%Y-%m-%d")
    day_first, month_first = (
        _parse_layout(text, r"^\d+-\d+-\d{4}", layout) for layout in ("%d-%m-%Y", "%m-%d-%Y")
    )
    if day_first.count() == month_first.count() and not day_first.equals(month_first):
        raise ValueError(
            "time (--time) has dates in which the day or the month could come first; "
            "write them as YYYY-MM-DD"
        )
    return max(day_first, month_first, key=pl.Series.count)


def _parse_layout(text: pl.Series, pattern: str, date_format: str) -> pl.Series:
    # Without the pattern, %Y would accept a year of two digits.
    text = text.set(~text.str.contains(pattern), None)
    candidates = [
        text.str.to_datetime(date_format + suffix, time_unit="us", time_zone="UTC", strict=False)
        for suffix in (*_TIME_FORMATS, *_ZONED_TIME_FORMATS)
    ]
    return pl.select(pl.coalesce(candidates)).to_series()


def _encode_gap(gap: Any, is_date: bool) -> float:
    if isinstance(gap, timedelta | np.timedelta64):
        if not is_date:
            raise ValueError(
                "time (--time) holds numbers, so gap (--gap) must be a number in the same unit"
            )
        gap = float(np.timedelta64(gap, "us") / np.timedelta64(1, "D"))
    return check_number("gap", 0 if gap is None else gap) * (
        _MICROSECONDS_PER_DAY if is_date else 1
    )
