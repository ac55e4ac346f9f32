"""A chunked table, and the one pass that computes its schema, column ranges and classes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.sizeof import sizeof
from numpy.typing import DTypeLike, NDArray
lazy import dask.array as da

from noisecore.distributed.runner import DaskRunner, make_task, reduce_tree
from noisecore.ensemble.canonical import CanonicalOrder, Hashes, hash_values, mix_bits
from noisecore.kernels.training import TrainingSet
from noisecore.table import Labels, Schema, Table, encode_labels, encode_like, encode_table
from noisecore.table.categories import factorize, find_category_codes

MAX_CATEGORIES = 100_000


@dataclass(frozen=True, eq=False)
class RawChunk:
    """One chunk before encoding."""

    X: Any
    y: Any
    location: str
    """The name of the chunk in error messages."""


@dataclass(frozen=True, eq=False)
class ChunkReader:
    """Reads a raw chunk as ``read(*inputs)``, inside the task that uses it.

    A raw chunk is never a task result: polars deadlocks if Dask spills a frame that is in use.
    """

    read: Callable[..., RawChunk]
    inputs: tuple[Delayed, ...] = ()

    def make_encoding_task(self, summary: Delayed) -> Delayed:
        return make_task(partial(_encode_chunk, self.read), summary, *self.inputs)


@dataclass(frozen=True, eq=False)
class ChunkSummary:
    """The statistics of consecutive chunks; after the last merge, of the full table."""

    schema: Schema
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    """Per column; NaN for a column without a numeric value."""
    classes: NDArray[Any]
    counts: NDArray[np.intp]
    content_hashes: Hashes
    """Classes x columns: the sum of the values' hashes, which no chunking or order changes."""

    @property
    def canonical_order(self) -> CanonicalOrder:
        hashes = mix_bits(self.content_hashes)
        column_keys: Any = self.schema.names, hashes.sum(axis=0), self.schema.is_categorical
        class_keys = hashes.sum(axis=1), -self.counts
        return CanonicalOrder(np.lexsort(column_keys), np.lexsort(class_keys))

    @property
    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self.low[~self.schema.is_categorical], self.high[~self.schema.is_categorical]

    def make_empty_chunk(self) -> TrainingSet:
        categorical_count = len(self.schema.categories)
        numeric = np.empty((0, self.schema.n_columns - categorical_count))
        table = Table(self.schema, numeric, np.empty((0, categorical_count), np.int8))
        return TrainingSet(table, Labels(self.classes, np.empty(0, np.int32)), np.empty(0))


@dataclass(frozen=True, eq=False)
class ChunkedTable:
    """The out-of-core counterpart of ``Table`` and ``Labels``. No chunk is kept in memory."""

    summary: ChunkSummary
    chunk_lengths: list[int]
    readers: list[ChunkReader]
    shared_summary: Delayed

    @property
    def n_rows(self) -> int:
        return sum(self.chunk_lengths)

    @property
    def chunk_offsets(self) -> list[int]:
        """The position of each chunk's first row."""
        return np.cumsum([0, *self.chunk_lengths[:-1]]).tolist()

    def split_positions(self, positions: NDArray[np.intp]) -> list[NDArray[np.intp]]:
        """Return, for each chunk, those of the ascending ``positions`` in it, from its start."""
        offsets = self.chunk_offsets
        parts = np.split(positions, positions.searchsorted(offsets[1:]))
        return list(map(np.subtract, parts, offsets, strict=True))

    def make_array(
        self,
        decode: Callable[[Any], Any],
        chunk_results: list[Delayed],
        dtype: DTypeLike,
        shape: tuple[int, ...] = (),
    ) -> da.Array:
        """Return the lazy concatenation of ``decode``, which returns one ``shape`` per row."""
        return da.concatenate(
            [
                da.from_delayed(make_task(decode, result), (n_rows, *shape), dtype)
                for result, n_rows in zip(chunk_results, self.chunk_lengths, strict=True)
            ]
        )

    def make_chunk_tasks(self) -> list[Delayed]:
        """Return new tasks that read each chunk as a ``TrainingSet``."""
        return [reader.make_encoding_task(self.shared_summary) for reader in self.readers]


def scan_table(
    readers: list[ChunkReader], categorical_features: Any, runner: DaskRunner, min_classes: int = 2
) -> ChunkedTable:
    """Read every chunk once, and merge the summaries."""
    summaries = [
        make_task(partial(_summarize_chunk, categorical_features, reader.read), *reader.inputs)
        for reader in readers
    ]
    counting_tasks = [make_task(_count_rows, summary) for summary in summaries]
    summary, *lengths = runner.compute(
        [reduce_tree(_merge_summaries, summaries), *counting_tasks], "Reading"
    )
    if summary is None:
        raise ValueError("X has no rows")
    encode_labels(summary.classes, len(summary.classes), min_classes=min_classes)
    return ChunkedTable(summary, lengths, readers, runner.store_value(summary))


def _encode_chunk(
    read: Callable[..., RawChunk], summary: ChunkSummary, *inputs: Any
) -> TrainingSet:
    chunk = read(*inputs)
    if not (n_rows := chunk.X.shape[0]):
        return summary.make_empty_chunk()
    with _prefix_errors(chunk.location):
        table = encode_like(chunk.X, summary.schema)
        labels = encode_labels(chunk.y, n_rows, min_classes=1)
        codes = find_category_codes(labels.classes, summary.classes)[labels.codes]
        if codes.min() < 0:
            raise ValueError("y has a label that the table did not have when it was first read")
    return TrainingSet(table, Labels(summary.classes, codes), np.ones(n_rows))


def concatenate_training_sets(sets: Sequence[TrainingSet]) -> TrainingSet:
    table = Table(
        sets[0].table.schema,
        np.concatenate([data.table.numeric for data in sets]),
        np.concatenate([data.table.codes for data in sets]),
    )
    codes = np.concatenate([data.labels.codes for data in sets])
    weights = np.concatenate([data.weights for data in sets])
    return TrainingSet(table, Labels(sets[0].labels.classes, codes), weights)


@sizeof.register(TrainingSet)
def _get_training_set_size(data: TrainingSet) -> int:
    """Dask uses this size to schedule transfers and spills."""
    return data.table.numeric.nbytes + data.table.codes.nbytes + 12 * data.n_rows


@contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{location}: {error}") from None


def _summarize_chunk(
    categorical_features: Any, read: Callable[..., RawChunk], *inputs: Any
) -> ChunkSummary | None:
    chunk = read(*inputs)
    if not chunk.X.shape[0]:
        return None
    with _prefix_errors(chunk.location):
        table = encode_table(chunk.X, categorical_features)
        labels = encode_labels(chunk.y, table.n_rows, min_classes=1)
    bounds = np.full((2, table.n_columns), np.nan)
    bounds[:, ~table.schema.is_categorical] = table.bounds
    hashes = _hash_content(table, labels)
    return ChunkSummary(table.schema, bounds[0], bounds[1], labels.classes, labels.counts, hashes)


def _hash_content(table: Table, labels: Labels) -> Hashes:
    """Categories are hashed by their text, because each chunk has its own codes."""
    sums = np.zeros((table.n_columns, labels.n_classes), dtype=np.uint64)
    is_categorical = table.schema.is_categorical
    for column, values in zip(np.flatnonzero(~is_categorical), table.numeric.T, strict=True):
        np.add.at(sums[column], labels.codes, hash_values(values))
    columns = np.flatnonzero(is_categorical), table.codes.T, table.schema.categories
    for column, codes, categories in zip(*columns, strict=True):
        hashes = pd.util.hash_array(categories.astype(str).astype(object))
        np.add.at(sums[column], labels.codes, np.append(hashes, np.uint64(0))[codes])
    return sums.T


def _count_rows(summary: ChunkSummary | None) -> int:
    return 0 if summary is None else int(summary.counts.sum())


def _merge_summaries(*summaries: ChunkSummary | None) -> ChunkSummary | None:
    non_empty = [summary for summary in summaries if summary is not None]
    return reduce(_merge_pair, non_empty) if non_empty else None


def _merge_pair(first: ChunkSummary, second: ChunkSummary) -> ChunkSummary:
    if first.schema.names != second.schema.names:
        raise ValueError("the Dask partitions of X have different columns")
    # A text column is inferred as numeric in a chunk where all its values are missing.
    is_categorical = first.schema.is_categorical | second.schema.is_categorical
    low, high = np.fmin(first.low, second.low), np.fmax(first.high, second.high)
    categories = []
    for column in np.flatnonzero(is_categorical).tolist():
        schemas = [
            summary.schema for summary in (first, second) if summary.schema.is_categorical[column]
        ]
        categories.append(_merge_values([schema.get_categories(column) for schema in schemas]))
        column_description = f"column {first.schema.names[column]!r} of X"
        if not np.isnan(low[column]):
            raise ValueError(
                f"{column_description} holds text in some Dask partitions and numbers in others"
            )
        if len(categories[-1]) > MAX_CATEGORIES:
            raise ValueError(
                f"{column_description} has more than {MAX_CATEGORIES:,} categories; "
                "if it is an identifier, exclude it"
            )
    classes = _merge_values([first.classes, second.classes])
    counts = np.zeros(len(classes), dtype=np.intp)
    hashes = np.zeros((len(classes), len(is_categorical)), dtype=np.uint64)
    for summary in (first, second):
        codes = find_category_codes(summary.classes, classes)
        counts[codes] += summary.counts
        hashes[codes] += summary.content_hashes
    schema = Schema(first.schema.column_names, is_categorical, categories)
    return ChunkSummary(schema, low, high, classes, counts, hashes)


def _merge_values(value_lists: list[NDArray[Any]]) -> NDArray[Any]:
    """Keep the order if the chunks agree on it, as with declared categories. Otherwise sort."""
    value_lists = [values for values in value_lists if len(values)] or value_lists
    if value_lists[0].tolist() == value_lists[-1].tolist():
        return value_lists[0]
    return factorize(np.concatenate(value_lists))[0]
