"""Parse ARFF dates as Java's SimpleDateFormat does."""

import re
from datetime import UTC, datetime

import polars as pl

_DATE_FIELDS = {
    "yyyy": "%Y", "yyy": "%Y", "yy": "%y", "y": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m",
    "M": "%m", "dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M",
    "m": "%M", "ss": "%S", "s": "%S", "SSS": "%3f", "a": "%p", "EEEE": "%A", "EEE": "%a",
    "E": "%a", "Z": "%z", "X": "%#z", "XX": "%#z", "XXX": "%#z", "z": "%z", "zz": "%z",
    "zzz": "%z",
}  # fmt: skip
# Other names are invalid, since Java's reading of one such as IST depends on the machine.
_ZONE_HOURS = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5,
    "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10,
}  # fmt: skip
# polars requires a full date, minutes with hours, and AM or PM with a 12-hour clock.
_DEFAULTS = [
    (("%Y", "%y"), "%Y", "1970"),
    (("%m", "%b", "%B"), "%m", "01"),
    (("%d",), "%d", "01"),
    (("%H", "%I"), "%H", "00"),
    (("%H", "%p"), "%p", "AM"),
    (("%M",), "%M", "00"),
]
_FUTURE_YEARS = 20


def translate_date_format(pattern: str) -> str:
    """Translate a pattern of SimpleDateFormat to one of strftime."""

    def translate_field(match: re.Match[str]) -> str:
        if not match[1]:
            return (match[0].strip("'") or "'").replace("%", "%%")
        if match[0] not in _DATE_FIELDS:
            raise ValueError(f"{match[0]!r} in the date format {pattern!r} is not supported")
        return _DATE_FIELDS[match[0]]

    return re.sub(r"'[^']*'|%|([A-Za-z])\1*", translate_field, pattern)


def parse_dates(column: pl.Series, pattern: str) -> pl.Series:
    """Parse with a strftime ``pattern``. Dates with a zone are in UTC; invalid ones are null."""
    if "%z" in pattern:
        column = _replace_zone_names(column)
    for directives, directive, default in _DEFAULTS:
        if not any(item in pattern for item in directives):
            column, pattern = column + f"|{default}", f"{pattern}|{directive}"
    try:
        dates = column.str.to_datetime(pattern, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise ValueError(f"the date format of column {column.name!r} is not supported") from None
    if "%y" not in pattern:
        return dates
    # Two digits denote a year from 80 years ago to 20 years ahead. More are the year itself.
    limit = pl.Series([datetime.now(UTC)]).dt.offset_by(f"{_FUTURE_YEARS}y").dt.epoch()[0]
    dates = dates.dt.offset_by("100y").zip_with(dates.dt.year() < 2000, dates)
    dates = dates.dt.offset_by("-100y").zip_with(dates.dt.epoch() > limit, dates)
    return dates.fill_null(parse_dates(column, pattern.replace("%y", "%Y")))


def _replace_zone_names(column: pl.Series) -> pl.Series:
    column = column.str.replace(r"GMT([+-])([0-9]):", "${1}0${2}:")
    offsets = {name: f"{hours:+03}00" for name, hours in _ZONE_HOURS.items()}
    return column.str.replace("GMT([+-])", "${1}").str.replace_many(offsets)
