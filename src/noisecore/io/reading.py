"""Read one table from one or several files of any format."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.docstrings import fill_docstring
from noisecore.io.arff import ArffSource
from noisecore.io.arff_header import is_arff
from noisecore.io.delimited import DelimitedSource
from noisecore.io.frames import concatenate_frames, mask_missing_values
from noisecore.io.labels import (
    UNNAMED_INDEX,
    find_name,
    infer_target_column,
    merge_label_variants,
    normalize_name,
)
from noisecore.io.options import MissingValues, ReadOptions, SkippedRows
from noisecore.io.source import DeclaredRole, Rows, Source, TextSource
from noisecore.io.streams import describe_input
from noisecore.io.text import decode_text, get_file_version, read_bytes, reread_bytes
from noisecore.io.workbook import WorkbookSource
lazy from noisecore.io.arrow import concatenate_tables
lazy from noisecore.io.parquet import read_parquet

FilePath = str | PathLike[str]

# An inferred target with more distinct values than this is not treated as class labels.
_MAX_INFERRED_LABELS = 50
_MIN_RELEASED_BYTES = 2**25


@fill_docstring
def read_table(
    path: FilePath | Iterable[FilePath],
    *,
    target: str | None = None,
    as_text: Collection[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    na_values: MissingValues = (),
    skip_rows: SkippedRows | None = None,
    quote_char: str | None = None,
    comment: str | None = None,
    weight_column: str | None = None,
) -> pl.DataFrame:
    r"""Read CSV, TSV, ARFF, KEEL, Parquet or xlsx files, gzipped or not, into a polars frame.

    The format is detected from the content. Ambiguous or malformed input raises a ValueError that
    names the file, line and column.

    Parameters
    ----------
    path : path or list of paths
        ``"-"`` is standard input. Files with the same column names, in any order, case or format,
        form one table. Their column types are promoted, or become text if they have no common type.
    as_text : list of str
        The columns to return as raw text, such as codes like ``007``.
    weight_column : str or None
        The name of a new column for ARFF's row weights, which is 1 where a row has none.

    Returns
    -------
    polars.DataFrame

    Notes
    -----
    **Labels.** Values of the target that differ only in case, padding or a final full stop become
    the most frequent variant, with a warning if the target was inferred. Other columns keep their
    case, so ``Aa`` and ``aa`` stay two genotypes. Only the commands and ``load_dataset`` merge the
    labels that an ARFF header declares.

    **CSV and TSV.** Commas, semicolons, tabs, bars or spaces between fields are detected, as is a
    ``sep=`` line. Every row counts towards a column's type.

    - Title rows, empty rows, a repeated header, and the extra header rows of Orange and Qualtrics
      are skipped.
    - Names are trimmed. A repeated name becomes ``name_2``, and an empty one ``column_7``. A column
      with neither a name nor values is never a feature.
    - ``0,5``, ``1.234,5``, ``1 234``, ``"1,234.5"``, ``(3)``, ``12%`` and ``$4`` are numbers. A per
      cent or currency sign is dropped without scaling. ``true`` and ``false`` in any case are
      Boolean, and dates are text.
    - An empty field, ``?``, ``NA``, ``N/A``, ``n/a``, ``#N/A``, ``NaN``, ``NULL``, ``<NA>`` and
      ``\N`` are missing. In quotes, in a text column, such a token is a value; if the file also
      quotes its numbers, only a label ``"NA"`` is.
    - ``None``, ``-``, ``.``, ``missing``, ``unknown`` and ``#DIV/0!`` are missing in a numeric
      column, and categories in a text column.

    A row with too few or too many fields, an unclosed quote and a last row of totals are errors.
    These are errors until a parameter resolves them:

    - ``1,234`` when no other field shows the decimal mark, or ``1.234`` likewise between
      semicolons (``decimal``).
    - A few words in a numeric column (``as_text``). A command accepts them if the column is not a
      feature.
    - A first row that looks like data (``header``), or text above numeric columns that looks like a
      second header (``skip_rows`` or ``header``).
    - A separator between single quotes (``quote_char``).

    **ARFF and KEEL.** Rows are read as Weka reads them: dense or sparse, with quotes, escapes,
    comments and weights. Unlike Weka, noisecore rejects surplus fields, and ``relational``
    attributes. A bare ``?`` and KEEL's ``<null>`` are missing; a quoted ``'?'`` is a value.

    - ``numeric``, ``real`` and ``integer`` become ``Float64``, and are 0 if a sparse row omits
      them.
    - ``{a, b}`` becomes an ``Enum`` in the declared order, and is the first value if omitted.
    - ``string`` becomes ``String``, and is missing if omitted.
    - ``date`` becomes ``Datetime``, in UTC if it has a zone, and is 1970-01-01 if omitted. A
      two-digit year is at most 20 years ahead.

    **Parquet and workbooks.** Typed values are never parsed from text, and a wrong checksum is an
    error. A pandas index is not a feature, and an unnamed integer one is dropped. A workbook's
    titles and text cells follow the CSV rules, and an error cell is missing.

    Examples
    --------
    >>> import noisecore as nc
    >>> from pathlib import Path
    >>> _ = Path("export.csv").write_text("loc;density;bug\n1.200;0,5;yes\n80;n/a;no\n")
    >>> nc.read_table("export.csv").rows()
    [(1200.0, 0.5, 'yes'), (80.0, None, 'no')]
    """
    options = ReadOptions(
        decimal, header, sheet, encoding, na_values, skip_rows, quote_char, comment
    )
    paths = [path] if isinstance(path, str | PathLike) else path
    files = TableFiles([Path(file_path) for file_path in paths], options)
    for file_path, source in zip(files.paths, files.sources, strict=True):
        if (
            not encoding
            and isinstance(source, TextSource)
            and source.text.encoding.codec == "cp1252"
        ):
            warnings.warn(f"{describe_input(file_path)}: {source.text.encoding.note}", stacklevel=2)
    # An unnamed integer index holds only former row positions.
    index_names = filter(UNNAMED_INDEX.fullmatch, files.declared_roles)
    positions = [name for name in index_names if files.frame[name].dtype.is_integer()]
    frame = files.frame.drop(positions) if positions else files.frame
    requested_names = [as_text] if isinstance(as_text, str) else as_text
    text_columns = [find_name(name, frame.columns) for name in requested_names]
    files.check_parse_issues(
        set(frame.columns) - set(text_columns), "correct it, or add the column to as_text"
    )

    labels = frame[files.default_target if target is None else find_name(target, frame.columns)]
    if labels.dtype == pl.String and (
        target or labels.head(1000).n_unique() <= _MAX_INFERRED_LABELS
    ):
        labels, changes = merge_label_variants(labels)
        frame = frame.with_columns(labels) if changes else frame
        if changes and target is None:
            warnings.warn(f"column {labels.name!r}: {'; '.join(changes)}", stacklevel=2)
    if text_columns:
        raw_values = files.get_raw_values(np.arange(frame.height), text_columns)
        frame = frame.with_columns(raw_values[name].cast(pl.String) for name in text_columns)
    if weight_column in frame.columns:
        raise ValueError(f"weight_column {weight_column!r} is already a column")
    if weight_column is not None:
        weights = np.ones(frame.height) if files.weights is None else files.weights
        return frame.with_columns(pl.Series(weight_column, weights))
    if files.weights is not None:
        warnings.warn("the rows have weights; pass weight_column to get them", stacklevel=2)
    return frame


class TableFiles:
    """A table concatenated from ``paths``, with the source location of every row."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        if not paths:
            raise ValueError("no file to read")
        self._versions = list(map(get_file_version, paths))
        self._join_sources(paths, [_read_file(path, options) for path in paths], options)

    def _join_sources(
        self, paths: Sequence[Path], sources: list[Source], options: ReadOptions
    ) -> None:
        self.paths, self.sources = paths, sources
        # pandas stores an unnamed index only if it is not a range, so some files may lack it.
        unshared_names = {
            name
            for source in sources
            for name in filter(UNNAMED_INDEX.fullmatch, source.declared_roles)
            if any(name not in other.header for other in sources)
        }
        column_lists = [[n for n in s.columns if n not in unshared_names] for s in sources]
        self.columns = column_lists[0]
        self._names = list(map(self._match_columns, paths, column_lists, strict=True))
        self._starts = np.cumsum([0, *(source.frame.height for source in sources)])
        frames = [mask_missing_values(source.frame, options) for source in sources]
        self.frame = self._concatenate_frames(frames)

    def release_contents(self) -> None:
        """Free the bytes of large files, which are read again if their raw values are needed."""
        for path, source, version in zip(self.paths, self.sources, self._versions, strict=True):
            if version and version[0] >= _MIN_RELEASED_BYTES:
                source.release_content(partial(reread_bytes, path.absolute(), version))

    @property
    def default_target(self) -> str:
        roles = self.declared_roles
        candidates = [name for name in self.columns if name not in roles] or self.columns
        return self.sources[0].declared_target or infer_target_column(candidates)

    @property
    def declared_roles(self) -> dict[str, DeclaredRole]:
        """The columns that are no features according to a file, such as a pandas index."""
        roles = (item for source in self.sources for item in source.declared_roles.items())
        return {name: role for name, role in roles if name in self._names[0]}

    @cached_property
    def arrow_table(self) -> Any:
        """The files' own Arrow data, or None unless all are Parquet and have common types."""
        tables = [source.table for source in self.sources]
        if len(tables) == 1 or any(table is None for table in tables):
            return tables[0] if len(tables) == 1 else None
        renamed = [
            table.select(list(names.values())).rename_columns(list(names))
            for table, names in zip(tables, self._names, strict=True)
        ]
        table = concatenate_tables(renamed)
        return None if table is None else table.replace_schema_metadata(tables[0].schema.metadata)

    @property
    def weights(self) -> NDArray[np.float64] | None:
        if all(source.weights is None for source in self.sources):
            return None
        return np.concatenate(
            [
                np.ones(source.frame.height) if source.weights is None else source.weights
                for source in self.sources
            ]
        )

    @property
    def notes(self) -> list[str]:
        pairs = zip(map(describe_input, self.paths), self.sources, strict=True)
        return [f"{path}: {note}" for path, source in pairs for note in source.notes]

    @property
    def columns_with_parse_issues(self) -> set[str]:
        return {name for name, _, _ in self._find_parse_issues()}

    def compute_distinct_fraction(self, name: str) -> float:
        """Return the number of distinct values of a column per non-missing value."""
        values = self.frame[name].drop_nulls()
        return values.n_unique() / len(values)

    def get_location(self, row: int) -> str:
        """Return the file and the 1-based line or row number of ``row``."""
        return self.get_locations(np.array([row]))[0]

    def get_locations(self, rows: Rows) -> list[str]:
        file_indices = np.searchsorted(self._starts, rows, side="right") - 1
        pairs = zip(
            file_indices.tolist(), (rows - self._starts[file_indices]).tolist(), strict=True
        )
        names = list(map(describe_input, self.paths))
        return [f"{names[index]}, {self.sources[index].get_location(row)}" for index, row in pairs]

    def check_parse_issues(self, columns: Collection[str], hint: str) -> None:
        """Raise a ValueError if one of ``columns`` is mostly numeric but failed to parse."""
        for name, row, reason in self._find_parse_issues():
            if name in columns:
                raise ValueError(f"{self.get_location(row)}, column {name!r}: {reason}; {hint}")

    def split_rows_by_file(self, rows: Rows) -> Iterator[tuple[Source, Rows]]:
        """Pair each source with its subset of the ascending ``rows``, as file-local indices."""
        rows_by_file = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        return zip(
            self.sources,
            map(np.subtract, rows_by_file, self._starts[:-1], strict=True),
            strict=True,
        )

    def get_raw_values(self, rows: Rows, names: Sequence[str] | None = None) -> pl.DataFrame:
        """Return ``rows`` as in the files, with at least the columns ``names`` (default: all)."""
        if names and len(self.sources) == 1:
            return self.sources[0].get_raw_columns(rows, names)
        return self._concatenate_frames(
            [
                source.get_raw_values(local_rows)
                for source, local_rows in self.split_rows_by_file(rows)
            ]
        )

    def get_typed_values(self, rows: Rows) -> pl.DataFrame:
        return self._concatenate_frames(
            [
                source.get_typed_values(local_rows)
                for source, local_rows in self.split_rows_by_file(rows)
            ]
        )

    def get_cells(self, name: str) -> list[Any]:
        pairs = zip(self.sources, self._names, strict=True)
        # A column with neither a name nor values is not matched between files.
        return [cell for source, names in pairs for cell in source.get_cells(names.get(name, name))]

    def _find_parse_issues(self) -> Iterator[tuple[str, int, str]]:
        """Yield the column, the row and the reason of each issue."""
        for start, source, names in zip(self._starts, self.sources, self._names, strict=False):
            for name, local_name in names.items() if source.parse_issues else ():
                if issue := source.parse_issues.get(local_name):
                    yield name, start + issue.row, issue.reason

    def _match_columns(self, path: Path, local_names: list[str]) -> dict[str, str]:
        """Map the first file's column names to the ``local_names`` of another."""
        names = self.columns
        if names == local_names or set(names) == set(local_names):
            return dict(zip(names, names, strict=True))
        names_by_key = {normalize_name(name): name for name in local_names}
        unmatched_names = sorted(set(names_by_key) ^ set(map(normalize_name, names)))
        if unmatched_names or not len(names_by_key) == len(local_names) == len(names):
            raise ValueError(
                f"{self.paths[0]} and {path} have different columns: "
                + ", ".join(map(repr, unmatched_names[:5]))
            )
        return {name: names_by_key[normalize_name(name)] for name in names}

    def _concatenate_frames(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        if len(frames) == 1:
            return frames[0]
        pairs = zip(frames, self._names, strict=True)
        selected = [frame[:, list(local_names.values())] for frame, local_names in pairs]
        for frame in selected:
            frame.columns = self.columns
        return concatenate_frames(selected)


def _read_file(path: Path, options: ReadOptions) -> Source:
    try:
        data = read_bytes(path)
        if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
            return read_parquet(data)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return WorkbookSource(data, options)
        text = decode_text(data, options.encoding)
        source = ArffSource(text) if is_arff(text.utf8) else DelimitedSource(text, options)
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise ValueError(f"{describe_input(path)}: {str(error).splitlines()[0]}") from None
    if text.encoding.note and not options.encoding:
        source.notes.insert(0, text.encoding.note)
    return source
