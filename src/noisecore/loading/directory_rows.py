"""Gather the rows of a directory that a review sheet is about, as a ``Dataset`` in memory.

A row key counts the rows that have the same digest, so those are gathered too. The code for files
then writes and matches the keys.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from noisecore.distributed.parquet import ParquetFragment
from noisecore.distributed.runner import DaskRunner, make_task
from noisecore.io.arrow import take_rows
from noisecore.io.options import ReadOptions
from noisecore.io.source import Rows
from noisecore.loading.dataset import Dataset
from noisecore.loading.directory import DirectoryDataset, DirectoryRows, encode_classes
from noisecore.loading.review_sheet import read_review_sheet
from noisecore.loading.row_keys import KEY_PATTERN, RowKeys
from noisecore.loading.verified_labels import VerifiedLabels, load_verified_labels
from noisecore.table import Labels

type RowSelector = Callable[[Any], Rows]


def load_directory_answers(
    dataset: DirectoryDataset, paths: Sequence[Path], runner: DaskRunner
) -> VerifiedLabels:
    """The counterpart of ``load_verified_labels``."""
    if not paths:
        return VerifiedLabels({}, [], [])
    columns, target = dataset.sample.files.columns, dataset.sample.target
    sheets = list(map(read_review_sheet, paths))
    # The table may have gained columns since a sheet was written.
    column_sets = {
        tuple(name for name in columns if name == target or sheet.has_table_column(name))
        for sheet in sheets
    }
    keys = [answer.key for sheet in sheets for answer in sheet.answers]
    select = partial(_match_keys, _list_digests(keys), {tuple(columns), *column_sets})
    if dataset.sample.target_column.positive_code is not None:
        select = partial(_add_label_examples, select)
    subset, positions = _gather_rows(dataset, [select] * len(dataset.fragments), runner)
    result = load_verified_labels(subset, paths)
    return replace(result, labels={int(positions[i]): label for i, label in result.labels.items()})


def load_review_rows(
    dataset: DirectoryDataset, positions: Rows, runner: DaskRunner
) -> tuple[Dataset, Rows]:
    """Return a dataset with the rows at ``positions``, and their positions in it."""
    chunk_rows = dataset.table.split_positions(np.sort(positions))
    selectors = [partial(_return_rows, rows) if len(rows) else None for rows in chunk_rows]
    batch, _ = _gather_rows(dataset, selectors, runner)
    keys = map(RowKeys(batch, batch.files.columns).format_key, range(len(positions)))
    select = partial(_match_keys, _list_digests(list(keys)), {tuple(batch.files.columns)})
    subset, subset_positions = _gather_rows(dataset, [select] * len(dataset.fragments), runner)
    return subset, subset_positions.searchsorted(positions)


@dataclass(frozen=True, eq=False)
class _FragmentReader:
    schema: pa.Schema
    options: ReadOptions
    target: str

    def read_rows(
        self, fragment: ParquetFragment, select: RowSelector
    ) -> tuple[pa.Table, list[str], Rows]:
        """Return the selected rows, their locations, and their positions among the labelled."""
        table = fragment.read(self.schema)
        rows = fragment.get_labelled_rows(len(table))
        # The attributes of a ``Dataset`` that the digests of ``RowKeys`` depend on.
        view = SimpleNamespace(
            files=DirectoryRows(fragment.path, table, (), self.options),
            row_indices=rows,
            target=self.target,
            labels=SimpleNamespace(codes=None),
        )
        positions = select(view) if len(rows) else rows
        locations = list(map(fragment.get_location, rows[positions].tolist()))
        return take_rows(table, rows[positions]), locations, positions


class _DigestMatcher(RowKeys):
    def match_digests(self, digests: Any) -> Rows:
        """The last digest omits row counters, which one fragment cannot recognise."""
        return np.flatnonzero(np.isin(self._digests[:2], digests).any(axis=0))


def _gather_rows(
    dataset: DirectoryDataset, selectors: Sequence[RowSelector | None], runner: DaskRunner
) -> tuple[Dataset, Rows]:
    """Return the rows that each fragment's selector returns, and their ascending positions."""
    sample = dataset.sample
    reader = _FragmentReader(dataset.directory.schema, dataset.read_options, sample.target)
    inputs = zip(dataset.table.chunk_offsets, dataset.fragments, selectors, strict=True)
    selected = [(offset, fragment, select) for offset, fragment, select in inputs if select]
    tasks = [
        make_task(partial(reader.read_rows, fragment, select)) for _, fragment, select in selected
    ]
    tables, location_lists, chunk_rows = zip(*runner.compute(tasks, "Matching rows"), strict=True)
    positions = [offset + rows for (offset, _, _), rows in zip(selected, chunk_rows, strict=True)]
    locations = [location for locations in location_lists for location in locations]
    files = DirectoryRows(
        dataset.directory.path, pa.concat_tables(tables), locations, dataset.read_options
    )
    codes = encode_classes(files.frame[sample.target], dataset.label_codes)
    target_column = replace(sample.target_column, labels=Labels(dataset.classes, codes))
    return replace(sample, files=files, target_column=target_column), np.concatenate(positions)


def _list_digests(keys: Collection[str]) -> Any:
    matches = filter(None, map(KEY_PATTERN.fullmatch, keys))
    return np.array([int(text, 16) for match in matches for text in match.group(1, 4)], np.uint64)


def _match_keys(digests: Any, column_sets: Collection[Sequence[str]], view: Any) -> Rows:
    matches = [_DigestMatcher(view, columns).match_digests(digests) for columns in column_sets]
    return np.unique(np.concatenate(matches))


def _add_label_examples(select: RowSelector, view: Any) -> Rows:
    """With ``positive``, an answer may be any value of the target column, so each needs a row."""
    labels: pl.Series = view.files.frame[view.target][view.row_indices]
    return np.union1d(select(view), labels.arg_unique().to_numpy().astype(np.intp))


def _return_rows(rows: Rows, _view: Any) -> Rows:
    return rows
