"""The format-independent result of reading one file."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.header import Layout, has_totals_row
from noisecore.io.options import ReadOptions as ReadOptions
from noisecore.io.text import DecodedText
from noisecore.io.type_inference import ParseIssue

Rows = NDArray[np.intp]
"""Row indices."""

type DeclaredRole = tuple[Literal["identifier", "date"], str]
"""The kind of a column that is no feature according to its file, and the reason."""


class Source:
    """A table from a file with typed columns. Each format subclasses it."""

    format = "parquet"
    weights: NDArray[np.float64] | None = None
    declared_target: str | None = None
    metadata: dict[str, str] | None = None
    """The key-value metadata of a Parquet file that only polars can read."""

    def __init__(self, frame: pl.DataFrame, header: Sequence[str] | None = None) -> None:
        self.frame = frame
        names = frame.columns
        self.header = dict(zip(names, header or names, strict=True))
        """Maps each normalized column name to its raw text in the file."""
        self.declared_roles: dict[str, DeclaredRole] = {}
        self.parse_issues: dict[str, ParseIssue] = {}
        self.notes: list[str] = []

    @property
    def columns(self) -> list[str]:
        """The column names, except unnamed empty columns, as a trailing separator produces."""
        return [
            name
            for name, raw_name in self.header.items()
            if raw_name.strip() or self.frame[name].count()
        ]

    @property
    def layout(self) -> Hashable:
        """A key that is equal for files whose raw rows can be concatenated."""
        return self.format

    @property
    def table(self) -> Any:
        """The Arrow table of a Parquet file, with its schema and metadata, or None."""
        return None

    @property
    def write_options(self) -> dict[str, Any]:
        """The arguments with which pyarrow stores ``table`` as the file does."""
        return {}

    def get_cells(self, name: str) -> Sequence[Any]:
        """Return the values of a column as Python objects."""
        return self.frame[name].to_list()

    def get_location(self, row: int) -> str:
        return f"row {row + 1}"

    def get_raw_values(self, rows: Rows) -> pl.DataFrame:
        """Return the raw values of ``rows``, as they appear in the file."""
        return self.get_typed_values(rows)

    def get_raw_columns(self, rows: Rows, names: Sequence[str]) -> pl.DataFrame:
        """Return at least the columns ``names`` of ``get_raw_values``."""
        return self.get_raw_values(rows)

    def release_content(self, read_content: Callable[[], bytes]) -> None:
        """Free the file's bytes if ``read_content`` can supply them on demand."""

    def get_typed_values(self, rows: Rows) -> pl.DataFrame:
        """Return the typed values of ``rows``, for output in a typed format."""
        return self.frame[rows]

    def apply_layout(self, layout: Layout) -> None:
        """Adopt what the header rows declare, and reject a last row of totals."""
        self.notes += layout.notes
        for name, flags in zip(self.header, layout.flags, strict=False):
            if flags & {"class", "c"}:
                self.declared_target = name
            elif roles := flags & {"meta", "m", "ignore", "i", "weight", "w"}:
                self.declared_roles[name] = "identifier", f"the header marks it as {min(roles)!r}"
        if has_totals_row(self.frame):
            location = self.get_location(self.frame.height - 1)
            number = location.split()[-1]
            raise ValueError(
                f"{location} is a row of totals, not data; delete it, or pass --skip-rows "
                f"{number}-{number}"
            )


class TextSource(Source):
    """A table whose row ``i`` is the lines ``first[i]:stop[i]`` of a text."""

    text: DecodedText

    @property
    def spans(self) -> tuple[Rows, Rows]:
        raise NotImplementedError

    def get_location(self, row: int) -> str:
        return f"line {self.spans[0][row] + 1}"

    def release_content(self, read_content: Callable[[], bytes]) -> None:
        self.text.release(read_content)

    def get_preamble(self) -> list[memoryview]:
        """Return the bytes before the first data row."""
        return self.text.get_line_ranges(np.array([0]), self.spans[0][:1])

    def get_row_bytes(self, rows: Rows) -> list[memoryview]:
        first, stop = self.spans
        return self.text.get_line_ranges(first[rows], stop[rows])


def get_columns_of_type(frame: pl.DataFrame, *dtypes: type[pl.DataType]) -> list[pl.Series]:
    """Select columns without creating a Python object for each of the others."""
    is_selected = [type(dtype) in dtypes for dtype in frame.dtypes]
    return [frame.to_series(position) for position in np.flatnonzero(is_selected).tolist()]
