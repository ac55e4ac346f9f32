"""The format of a review sheet, and the answers that a person has entered in one."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from noisecore.io.labels import normalize_name
from noisecore.io.options import ReadOptions
from noisecore.io.reading import TableFiles
from noisecore.io.streams import is_output_stream
from noisecore.loading.row_keys import KEY_PATTERN
from noisecore.loading.row_values import read_text_values

FORMAT_VERSION = 1
ANSWER_COLUMN, KEY_COLUMN, FORMAT_COLUMN = "verified_label", "noisecore_key", "noisecore_format"
LABEL_COLUMNS = ("label", "suggested_label", ANSWER_COLUMN)
REASON_COLUMNS = ("error_probability", "source", "rule", "neighbors", "conflicting_twins")
RESERVED_COLUMNS = (*LABEL_COLUMNS, *REASON_COLUMNS, KEY_COLUMN, FORMAT_COLUMN)

_SHEET_MARKER = re.compile(f"(?i){KEY_COLUMN}|{FORMAT_COLUMN}".encode())
_SNIFF_BYTES = 2**20


@dataclass(frozen=True)
class Answer:
    text: str
    key: str
    description: str
    """The answer's location in the sheet, and the row that it is about."""


@dataclass(frozen=True)
class ReviewSheet:
    answers: list[Answer]
    column_names: set[str]
    """Normalized, and without the apostrophe that escapes a formula."""

    def has_table_column(self, name: str) -> bool:
        return _normalize_header(get_sheet_column_name(name)) in self.column_names


def get_sheet_column_name(name: str) -> str:
    """Return the header of a table column in a sheet; a prefix avoids the reserved names."""
    is_reserved = re.sub("^(input_)*", "", _normalize_header(name)) in RESERVED_COLUMNS
    return f"input_{name}" if is_reserved else name


def read_review_sheet(path: Path) -> ReviewSheet:
    """Read the rows that have an answer. Of the other columns, only the key and version count."""
    if path.is_file() and _is_html(path):
        raise ValueError(f"{path} is a review page; pass the CSV file that it downloads")
    files, frame = _read_cells(path)
    for name in (ANSWER_COLUMN, KEY_COLUMN, FORMAT_COLUMN):
        if name not in frame.columns:
            raise ValueError(f"{path} has no column {name!r}; noisecore review writes such sheets")
    answered_rows = frame[ANSWER_COLUMN].ne("").arg_true().to_numpy().astype(np.intp)
    for row in frame[FORMAT_COLUMN].ne("").arg_true():
        if not re.fullmatch(rf"{FORMAT_VERSION}([.,]0+)?", version := frame[row, FORMAT_COLUMN]):
            raise ValueError(
                f"{files.get_location(row)}: {FORMAT_COLUMN} is {version!r}, but this release "
                f"reads format {FORMAT_VERSION}; upgrade noisecore, or restore an edited value"
            )
    context_names = [name for name in frame.columns[:1] if name not in RESERVED_COLUMNS]
    context_names += [name for name in frame.columns if name == "source"]
    answers = []
    for location, cells in zip(
        files.get_locations(answered_rows), frame[answered_rows].iter_rows(named=True), strict=True
    ):
        context = "; ".join(filter(None, map(cells.get, context_names)))
        description = f"{location} ({context})" if context else location
        if not KEY_PATTERN.fullmatch(key := cells[KEY_COLUMN].lower()):
            raise ValueError(
                f"{description}: {KEY_COLUMN} is {cells[KEY_COLUMN]!r}, which is not a row key; "
                "restore it, or delete the row"
            )
        answers.append(Answer(cells[ANSWER_COLUMN], key, description))
    return ReviewSheet(answers, set(frame.columns))


def check_no_answers(outputs: Iterable[Path | None]) -> None:
    """Raise a ValueError if writing one of ``outputs`` would replace a sheet with answers."""
    for path in filter(None, outputs):
        if is_output_stream(path) or not path.is_file() or not _resembles_sheet(path):
            continue
        try:
            answers = _read_cells(path)[1].get_column(ANSWER_COLUMN)
        except ValueError, pl.exceptions.ColumnNotFoundError:
            raise ValueError(
                f"{path} is a review sheet that may have answers, and is never overwritten"
            ) from None
        if count := answers.ne("").sum():
            raise ValueError(
                f"{path} is a review sheet with {count:,} answer(s), and is never overwritten; "
                "choose another output name"
            )


def _read_cells(path: Path) -> tuple[TableFiles, pl.DataFrame]:
    """Return the stripped raw text of every cell, under normalized column names."""
    files = TableFiles([path], ReadOptions(header=True, quote_char='"'))
    for name in (ANSWER_COLUMN, KEY_COLUMN):
        if list(map(_normalize_header, files.sources[0].header.values())).count(name) > 1:
            raise ValueError(f"{path} has two columns named {name!r}; delete or rename one")
    frame = read_text_values(files, np.arange(files.frame.height), files.columns)
    columns = {_normalize_header(c.name): c.str.strip_chars().fill_null("") for c in frame}
    return files, pl.DataFrame(columns)


def _normalize_header(name: str) -> str:
    return normalize_name(name.removeprefix("'")).replace(" ", "_")


def _is_html(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(14).lower() == b"<!doctype html"


def _resembles_sheet(path: Path) -> bool:
    """Search for a sheet's headers without parsing the file, which may be a large table."""
    try:
        # Deleting the null bytes turns UTF-16 into ASCII.
        samples = (sample.replace(b"\0", b"") for sample in _read_samples(path))
        return not _is_html(path) and any(map(_SHEET_MARKER.search, samples))
    except OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error:
        return False


def _read_samples(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield (head := file.read(_SNIFF_BYTES))
    if head.startswith(b"\x1f\x8b"):
        with gzip.open(path) as gzip_file:
            yield gzip_file.read(_SNIFF_BYTES)
    elif head.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    yield member.read(_SNIFF_BYTES)
