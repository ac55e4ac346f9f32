"""Load a directory of Parquet files as a chunked table.

The target and the features are selected as for a single file, from a sample of a few thousand
rows that contains every label.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from noisecore.distributed.fragment_writing import TargetValues
from noisecore.distributed.parquet import ParquetDataset, ParquetFragment
from noisecore.distributed.runner import DaskRunner, make_task
from noisecore.distributed.table import ChunkedTable, ChunkReader, RawChunk, scan_table
from noisecore.io.arrow import convert_to_frame, take_rows
from noisecore.io.frames import mask_missing_values
from noisecore.io.labels import find_name, infer_target_column
from noisecore.io.options import MissingValues, ReadOptions
from noisecore.io.reading import TableFiles
from noisecore.io.source import Source
from noisecore.loading.dataset import (
    ColumnOptions,
    Dataset,
    build_dataset,
)
from noisecore.loading.features import (
    check_finite,
    convert_features,
    encode_features,
)
from noisecore.loading.target import TARGET_HINT, describe_unlabelled_rows, mask_missing_labels

_SAMPLE_ROWS = 4000
_MIN_SAMPLE_ROWS_PER_LABEL = 3
_MAX_LABELS = 10_000
_MAX_CATEGORIES, _MIN_ROWS_PER_CATEGORY = 2**20, 10


@dataclass(frozen=True, eq=False)
class DirectoryDataset:
    table: ChunkedTable
    """Has one chunk per element of ``fragments``. Its labels are indices into ``classes``."""
    fragments: list[ParquetFragment]
    sample: Dataset
    """Holds the target, the excluded columns and the notes."""
    skipped_paths: list[Path]
    """The files in the directory that are not Parquet files."""
    target_values: TargetValues
    directory: ParquetDataset
    read_options: ReadOptions
    label_codes: pl.DataFrame
    """The ``code`` of each ``label``, which is a value of the target column."""

    @property
    def classes(self) -> NDArray[np.object_]:
        return self.sample.labels.classes


def load_directory(
    path: Path,
    options: ColumnOptions,
    n_jobs: int | None,
    verbose: bool,
    na_values: MissingValues = (),
) -> DirectoryDataset:
    """The out-of-core counterpart of ``load_dataset``."""
    directory, runner = ParquetDataset(path), DaskRunner(n_jobs, verbose)
    names, read_options = directory.schema.names, ReadOptions(na_values=na_values)
    if options.target is None:
        target = infer_target_column(
            [n for n in names if n not in directory.declared_roles] or names
        )
    else:
        target = find_name(options.target, names)
    label_counts, fragments = _count_labels(directory, target, read_options, runner)
    sampled_files = _DirectorySample(directory, target, read_options, label_counts, runner)
    sample = build_dataset(sampled_files, options, int(label_counts["count"].sum()))
    if partial_fragments := [fragment for fragment in fragments if len(fragment.unlabelled_rows)]:
        count = sum(len(fragment.unlabelled_rows) for fragment in partial_fragments)
        location = partial_fragments[0].get_location(partial_fragments[0].unlabelled_rows[0])
        sample.notes.append(describe_unlabelled_rows(target, count, location))

    label_codes = pl.DataFrame(
        {"label": sampled_files.frame[target], "code": sample.labels.codes}
    ).unique()
    schema = directory.select([*sample.table.schema.names, target])
    read_chunk = partial(_read_chunk, schema, read_options, sample.categorical_names, label_codes)
    readers = [ChunkReader(partial(read_chunk, fragment)) for fragment in fragments]
    table = scan_table(readers, "from_dtype", runner)
    # With ``positive``, a class has several values. A relabelled row gets the most frequent.
    totals = label_counts.group_by("label").agg(pl.sum("count")).join(label_codes, on="label")
    ranked = totals.sort("code", "count", "label", descending=[False, True, False])
    values = TargetValues(
        target, ranked.filter(pl.col("code").is_first_distinct())["label"].to_list()
    )
    return DirectoryDataset(
        table,
        fragments,
        sample,
        directory.skipped_paths,
        values,
        directory,
        read_options,
        label_codes,
    )


def encode_classes(labels: pl.Series, label_codes: pl.DataFrame) -> NDArray[np.int32]:
    """Return the class code of each value of the target column."""
    frame = labels.alias("label").to_frame()
    return frame.join(label_codes, on="label", how="left", maintain_order="left")["code"].to_numpy()


class DirectoryRows(TableFiles):
    """Some rows of a directory, with the source location of each."""

    def __init__(
        self, path: Path, table: pa.Table, locations: Sequence[str], options: ReadOptions
    ) -> None:
        self._locations = locations
        self._join_sources([path], [Source(convert_to_frame(table))], options)

    def get_locations(self, rows: NDArray[np.intp]) -> list[str]:
        return [self._locations[row] for row in rows]


class _DirectorySample(DirectoryRows):
    """A stratified sample in table order."""

    def __init__(
        self,
        directory: ParquetDataset,
        target: str,
        options: ReadOptions,
        label_counts: pl.DataFrame,
        runner: DaskRunner,
    ) -> None:
        by_fragment = label_counts.filter(pl.col("quota") > 0).group_by(
            "fragment", maintain_order=True
        )
        sample_fragment = partial(_sample_fragment, directory.schema, target, options)
        tasks = [
            make_task(partial(sample_fragment, directory.fragments[index], rows))
            for (index,), rows in by_fragment
        ]
        tables, location_lists = zip(*runner.compute(tasks, "Sampling columns"), strict=True)
        self._directory = directory
        locations = [location for locations in location_lists for location in locations]
        super().__init__(directory.path, pa.concat_tables(tables), locations, options)
        self.sources[0].declared_roles = directory.declared_roles

    def compute_distinct_fraction(self, name: str) -> float:
        """Read fragments until the values repeat enough, or are too many to be categories."""
        distinct, row_count = pl.Series(dtype=pl.UInt64), 0
        for fragment in self._directory.fragments:
            table = fragment.read(self._directory.select([name]))
            hashes = convert_to_frame(table).to_series().drop_nulls().hash()
            distinct, row_count = distinct.append(hashes).unique(), row_count + len(hashes)
            if len(distinct) > _MAX_CATEGORIES or row_count > _MIN_ROWS_PER_CATEGORY * len(
                distinct
            ):
                break
        return len(distinct) / row_count


def _count_labels(
    directory: ParquetDataset, target: str, options: ReadOptions, runner: DaskRunner
) -> tuple[pl.DataFrame, list[ParquetFragment]]:
    """Return the row ``count`` and the sample ``quota`` per ``fragment`` and ``label``.

    Also return the fragments, with their unlabelled rows.
    """
    target_schema = directory.select([target])
    if pa.types.is_nested(dtype := target_schema.types[0]):
        raise ValueError(f"the target {target!r} has type {dtype}; {TARGET_HINT}")
    tasks = [
        make_task(partial(_count_fragment_labels, target_schema, options, fragment))
        for fragment in directory.fragments
    ]
    frames, fragments = zip(*runner.compute(tasks, "Reading labels"), strict=True)
    counts = pl.concat(frame.with_columns(fragment=index) for index, frame in enumerate(frames))
    if counts.is_empty():
        raise ValueError(f"{directory.path}: the table has no rows with a value in {target!r}")
    label_count = _check_label_count(target, counts["label"].n_unique())
    rows_per_label = max(_SAMPLE_ROWS // label_count, _MIN_SAMPLE_ROWS_PER_LABEL)
    count = pl.col("count").cast(pl.Int64)
    cumulative_quota = count.cum_sum() * count.sum().clip(upper_bound=rows_per_label) // count.sum()
    quota = cumulative_quota - cumulative_quota.shift(fill_value=0)
    return counts.with_columns(count, quota=quota.over("label")), list(fragments)


def _check_label_count(target: str, label_count: int) -> int:
    if label_count > _MAX_LABELS:
        raise ValueError(
            f"the target {target!r} has more than {_MAX_LABELS:,} distinct values; {TARGET_HINT}"
        )
    return label_count


def _convert_table(table: pa.Table, options: ReadOptions) -> pl.DataFrame:
    return mask_missing_values(convert_to_frame(table), options)


def _extract_labels(table: pa.Table, target: str, options: ReadOptions) -> pl.Series:
    column = _convert_table(table.select([target]), options).to_series()
    return mask_missing_labels(column).alias("label")


def _count_fragment_labels(
    target_schema: pa.Schema, options: ReadOptions, fragment: ParquetFragment
) -> tuple[pl.DataFrame, ParquetFragment]:
    (target,) = target_schema.names
    labels = _extract_labels(fragment.read(target_schema), target, options)
    _check_label_count(target, labels.n_unique())
    unlabelled_rows = labels.is_null().arg_true().to_numpy().astype(np.intp)
    return labels.drop_nulls().value_counts(), replace(fragment, unlabelled_rows=unlabelled_rows)


def _sample_fragment(
    schema: pa.Schema,
    target: str,
    options: ReadOptions,
    fragment: ParquetFragment,
    quotas: pl.DataFrame,
) -> tuple[pa.Table, list[str]]:
    """Return ``quota`` random rows per label, and their locations."""
    table = fragment.read(schema)
    labels = _extract_labels(table, target, options)
    permutation = np.random.default_rng(0).permutation(len(labels))
    shuffled = labels.to_frame().with_row_index()[permutation]
    joined = shuffled.join(quotas, on="label", maintain_order="left")
    rows = joined.filter(pl.int_range(pl.len()).over("label") < pl.col("quota"))["index"].sort()
    return take_rows(table, rows.to_numpy()), list(map(fragment.get_location, rows))


def _read_chunk(
    schema: pa.Schema,
    options: ReadOptions,
    categorical_names: set[str],
    label_codes: pl.DataFrame,
    fragment: ParquetFragment,
) -> RawChunk:
    """Read the labelled rows' features and class codes. The target is last in ``schema``."""
    frame = _convert_table(fragment.read(schema), options)
    rows = fragment.get_labelled_rows(frame.height)
    frame = frame if len(rows) == frame.height else frame[rows]
    labels = frame.drop_in_place(schema.names[-1])
    features = convert_features(frame, categorical_names)
    floats = features.select(pl.col(pl.Float64))
    if floats.width and floats.select(pl.any_horizontal(pl.all().is_infinite().any())).item():
        check_finite(encode_features(floats, ()), lambda row: fragment.get_location(rows[row]))
    return RawChunk(features, encode_classes(labels, label_codes), fragment.location)
