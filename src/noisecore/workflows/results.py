"""The results file: an append-only CSV file with one line per data set, fold and workflow."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

FORMAT = 1
SCHEMA = {
    "format": pl.Int32,
    "dataset": pl.String,
    "setup": pl.String,
    "fold": pl.Int32,
    "classifier": pl.String,
    "method": pl.String,
    "share": pl.Float64,
    "removed": pl.Int64,
    "tested": pl.Int64,
    "accuracy": pl.Float64,
    "seconds": pl.Float64,
    "error": pl.String,
}
KEY = ("dataset", "fold", "classifier", "method", "share")

_HEADER = ",".join(SCHEMA).encode() + b"\n"


def check_name(kind: str, name: object) -> str:
    """Check that ``name`` is a single line that a spreadsheet does not evaluate as a formula."""
    if not isinstance(name, str) or not name.isprintable() or not re.match(r"[^=+@\s-]", name):
        raise ValueError(
            f"the name of a {kind} must be printable text that does not start with a space or "
            f"one of = + - @, got {name!r}"
        )
    return name


def read_results(path: Path) -> pl.DataFrame:
    """Read the complete lines; an interrupted run may have left a truncated last line."""
    content = path.read_bytes()
    if _HEADER.startswith(content):
        return pl.DataFrame(schema=SCHEMA)
    if content.partition(b"\n")[0].strip().removeprefix(b"\xef\xbb\xbf") != _HEADER.strip():
        raise ValueError(f"{path} is not a table of workflow results of format {FORMAT}")
    try:
        frame = pl.read_csv(content[: _find_complete_size(content)], schema=SCHEMA)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path} is corrupt: {str(error).splitlines()[0]}") from None
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    if frame["format"].ne_missing(FORMAT).any():
        raise ValueError(f"{path} contains results with a format other than {FORMAT}")
    return frame.unique(KEY, keep="first", maintain_order=True)


def prepare_to_append(path: Path) -> None:
    """Create the file with its header, or remove its truncated last line."""
    with path.open("a+b") as file:
        file.seek(0)
        content = file.read()
        complete_size = _find_complete_size(content)
        file.truncate(complete_size)
        if not content[:complete_size].endswith(b"\n"):
            file.write(b"\n" if complete_size else _HEADER)


def _find_complete_size(content: bytes) -> int:
    """Return the size without a truncated last line. An editor may omit just the final newline."""
    start = content.rfind(b"\n") + 1
    try:
        record = dict(
            zip(SCHEMA, *csv.reader([content[start:].decode()], strict=True), strict=True)
        )
    except ValueError, csv.Error:
        return start
    return len(content) if start and (record["accuracy"] or record["error"]) else start


def append_results(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Append ``rows``, which omit the ``format`` column, and sync the file to disk."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows((FORMAT, *row) for row in rows)
    with path.open("ab") as file:
        file.write(text.getvalue().encode(errors="replace"))
        file.flush()
        os.fsync(file.fileno())
