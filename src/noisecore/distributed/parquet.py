"""Read a directory of Parquet files as one table, one fragment at a time."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from noisecore.distributed.runner import make_task
from noisecore.io.arrow import (
    find_declared_roles,
    get_write_options,
    open_parquet,
    read_row_groups,
    store_range_index,
)
from noisecore.io.labels import UNNAMED_INDEX
from noisecore.io.source import DeclaredRole, Rows
lazy from noisecore.distributed.frames import join_chunks

_VALUES_PER_FRAGMENT = 2**21
_SUFFIXES = (".parquet", ".parq", ".pq")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


def read_dask_frame(path: Path) -> Any:
    dataset = ParquetDataset(path)
    for file in dataset.skipped_paths:
        warnings.warn(f"{file} is not a Parquet file, and is skipped", stacklevel=3)
    chunks = [
        make_task(partial(_read_frame, fragment, dataset.schema)) for fragment in dataset.fragments
    ]
    return join_chunks(chunks, _to_pandas(dataset.schema.empty_table()))


@dataclass(frozen=True, eq=False)
class ParquetFragment:
    """Consecutive row groups of one file."""

    path: Path
    """Absolute, since a worker has another working directory."""
    display_path: Path
    """The path in messages, as the user wrote it."""
    name: Path
    """Relative to the dataset directory, and unique per fragment."""
    row_groups: range
    first_row: int
    version: tuple[int, int]
    keys: dict[str, str | None]
    """The Hive partition keys: column values from the ``name=value`` subdirectories."""
    unlabelled_rows: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows that a command leaves out of the fit."""

    def get_labelled_rows(self, row_count: int) -> Rows:
        return np.delete(np.arange(row_count), self.unlabelled_rows)

    @property
    def location(self) -> str:
        return (
            f"{self.display_path}, from row {self.first_row + 1}"
            if self.first_row
            else str(self.display_path)
        )

    def get_location(self, row: int) -> str:
        return f"{self.display_path}, row {self.first_row + row + 1}"

    def read_stored(self, columns: list[str] | None = None) -> pa.Table:
        """Read the rows with the file's columns and types."""
        if _read_version(self.path) != self.version:
            raise ValueError(f"{self.display_path} has changed since it was first read")
        with _prefix_errors(self.display_path), pa.OSFile(str(self.path)) as file:
            table = read_row_groups(file, self.row_groups, columns, use_threads=False)
        return table if columns is not None else store_range_index(table, self.first_row)

    def read_write_options(self) -> dict[str, Any]:
        with open_parquet(self.path) as file:
            return get_write_options(file)

    def read(self, schema: pa.Schema) -> pa.Table:
        """Read the columns of ``schema``, a subset of the dataset schema, cast to its types."""
        table = self.read_stored([name for name in schema.names if name not in self.keys])
        columns = [
            pa.repeat(pa.scalar(self.keys[name], pa.string()), table.num_rows)
            if name in self.keys
            else table[name]
            for name in schema.names
        ]
        with _prefix_errors(self.display_path):
            return _cast_table(pa.table(columns, schema.names), schema)


class ParquetDataset:
    """The Parquet files of a directory. The constructor reads only their footers."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise ValueError(f"{path} is not a directory")
        self.path = path
        self.fragments: list[ParquetFragment] = []
        self.skipped_paths: list[Path] = []
        self.declared_roles: dict[str, DeclaredRole] = {}
        schemas = {}
        for file in _list_files(path):
            if _is_parquet(file):
                schemas[file] = self._add_file(file)
            else:
                self.skipped_paths.append(file)
        if not schemas:
            raise ValueError(f"{path} contains no Parquet file")
        self.schema = self._infer_key_types(_unify_schemas(schemas))

    def select(self, names: Sequence[str]) -> pa.Schema:
        return pa.schema([self.schema.field(name) for name in names])

    def _add_file(self, file: Path) -> pa.Schema:
        with _prefix_errors(file), open_parquet(file) as parquet_file:
            footer, file_schema = parquet_file.metadata, parquet_file.schema_arrow
        if len(set(file_schema.names)) < len(file_schema.names):
            raise ValueError(f"{file} has repeated column names")
        self.declared_roles |= find_declared_roles(file_schema)
        name = file.relative_to(self.path)
        pairs = [map(unquote, part.split("=", 1)) for part in name.parts[:-1] if "=" in part]
        keys = {k: None if v == _HIVE_NULL else v for k, v in pairs if k not in file_schema.names}
        lengths = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        group_ranges = _split_row_groups(lengths, _VALUES_PER_FRAGMENT // max(1, len(file_schema)))
        for number, group_range in enumerate(group_ranges, start=1):
            stem = (
                name.stem
                if len(group_ranges) == 1
                else f"{name.stem}.{number:05}-of-{len(group_ranges):05}"
            )
            first_row, version = sum(lengths[: group_range.start]), _read_version(file)
            self.fragments.append(
                ParquetFragment(
                    file.absolute(),
                    file,
                    name.with_stem(stem),
                    group_range,
                    first_row,
                    version,
                    keys,
                )
            )
        fields = [
            (
                column.name,
                column.type.value_type if pa.types.is_dictionary(column.type) else column.type,
            )
            for column in file_schema
            if not UNNAMED_INDEX.fullmatch(column.name)
        ]
        return pa.schema(fields + [(key, pa.null()) for key in keys])

    def _infer_key_types(self, schema: pa.Schema) -> pa.Schema:
        """Infer the type of each Hive key column: int64 if all values are integers, else string."""
        for position, column in enumerate(schema):
            key_values = set(
                filter(None, (fragment.keys.get(column.name) for fragment in self.fragments))
            )
            if key_values and pa.types.is_null(column.type):
                key_type = pa.int64() if all(map(_INTEGER.fullmatch, key_values)) else pa.string()
                schema = schema.set(position, column.with_type(key_type))
        return schema


def _list_files(directory: Path) -> Iterator[Path]:
    """Yield the files in natural sort order, with ``part.2`` before ``part.10``."""

    def make_sort_key(path: Path) -> tuple[list[Any], str]:
        tokens = re.split(r"([0-9]+)", path.name)
        return [int(token) if i % 2 else token for i, token in enumerate(tokens)], path.name

    for path in sorted(directory.iterdir(), key=make_sort_key):
        # By convention, such names are markers, checksums and unfinished files.
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        yield from _list_files(path) if path.is_dir() else [path]


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        return True
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _split_row_groups(lengths: list[int], max_rows: int) -> list[range]:
    starts, n_rows = [0], 0
    for group, length in enumerate(lengths):
        if n_rows and n_rows + length > max_rows:
            starts.append(group)
            n_rows = 0
        n_rows += length
    return list(map(range, starts, [*starts[1:], len(lengths)], strict=True))


def _unify_schemas(schemas: dict[Path, pa.Schema]) -> pa.Schema:
    first, unified = next(iter(schemas.items()))
    for path, schema in schemas.items():
        if mismatched := sorted(set(schema.names) ^ set(unified.names)):
            names_text = ", ".join(map(repr, mismatched[:5]))
            raise ValueError(f"{first} and {path} have different columns: {names_text}")
        with _prefix_errors(path):
            unified = pa.unify_schemas([unified, schema], promote_options="permissive")
    return unified


def _cast_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    # A file's INT96 column may have nanoseconds, whereas the dataset has microseconds.
    for position, dtype in enumerate(table.schema.types):
        if pa.types.is_timestamp(dtype) and dtype != schema.types[position]:
            column = table[position].cast(schema.types[position], safe=dtype.unit != "ns")
            table = table.set_column(position, schema.field(position), column)
    return table.cast(schema)


def _read_version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def _prefix_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_frame(fragment: ParquetFragment, schema: pa.Schema) -> Any:
    return _to_pandas(fragment.read(schema))


def _to_pandas(table: pa.Table) -> Any:
    return table.to_pandas(types_mapper=pd.ArrowDtype, use_threads=False)
