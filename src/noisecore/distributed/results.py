"""The kept rows and the explanation of a filter, as lazy Dask collections."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn, Protocol

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from numpy.typing import NDArray

from noisecore.distributed import is_distributed
from noisecore.distributed.fingerprints import check_chunk
from noisecore.distributed.frames import (
    find_columns,
    get_target,
    join_chunks,
    list_chunks,
    make_readers,
    reject_arguments,
)
from noisecore.distributed.runner import DaskRunner, make_task
from noisecore.distributed.table import ChunkedTable
from noisecore.kernels.training import TrainingSet


class ChunkDecoder(Protocol):
    """Reads a filter's result for one chunk. It is small, and is sent to the workers."""

    def get_noise_mask(self, result: Any, /) -> NDArray[np.bool_]: ...

    def explain_rows(
        self, result: Any, rows: NDArray[np.intp] | None = None, /
    ) -> tuple[NDArray[np.intp], dict[str, NDArray[Any]]]:
        """Sort ``rows``, by default the flagged ones, by score. Add their ``explain`` columns."""

    def make_empty_result(self, empty_chunk: TrainingSet, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class DistributedResult:
    """The ``FilterResult`` of a fit on the Dask collections ``X`` and ``y``."""

    table: ChunkedTable
    chunk_results: list[Delayed]
    decoder: ChunkDecoder
    X: Any
    y: Any

    def resample(self, X: Any, y: Any, sample_weight: object) -> tuple[Any, ...]:
        """Return ``X`` and ``y`` without the removed rows. ``X`` may have additional columns."""
        reject_arguments(sample_weight=sample_weight)
        results, take = self.check_chunks(X, y), partial(_take_kept_rows, self.decoder)
        return map_chunks(take, X, results), map_chunks(take, get_target(X, y), results)

    def explain(self, rows: object) -> dd.DataFrame:
        table, results = self.table, self.check_chunks(self.X, self.y)
        explain = partial(_explain_chunk, self.decoder, table.summary.classes)
        chunk_rows = [None] * len(results) if rows is None else self._split_rows(rows)
        inputs = zip(table.chunk_offsets, chunk_rows, list_chunks(self.X), results, strict=True)
        chunks = [
            make_task(partial(explain, offset, local), *pair) for offset, local, *pair in inputs
        ]
        empty_result = self.decoder.make_empty_result(table.summary.make_empty_chunk())
        return join_chunks(chunks, explain(0, None, self.X._meta, empty_result))

    def compute_explanation(
        self, positions: NDArray[np.intp], runner: DaskRunner
    ) -> dict[str, NDArray[Any]]:
        """Return the ``explain`` columns of distinct ``positions``, without reading the table."""
        inputs = zip(
            self._split_rows(positions), self.table.chunk_offsets, self.chunk_results, strict=True
        )
        tasks = [
            make_task(partial(_explain_positions, self.decoder, offset, rows), result)
            for rows, offset, result in inputs
            if len(rows)
        ]
        parts = runner.compute(tasks)
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = columns["row"].argsort()[positions.argsort().argsort()]
        return {name: values[order] for name, values in columns.items()}

    def rank_flagged(self) -> NoReturn:
        raise ValueError("after a fit on a Dask DataFrame, sort explain() by its score instead")

    def check_chunks(self, X: Any, y: Any) -> list[Delayed]:
        """Return tasks that check each chunk against fit time, and then return its result."""
        table = self.table
        if not is_distributed(X):
            raise ValueError("the filter was fitted on a Dask DataFrame, so X must be one too")
        if X.npartitions != len(table.chunk_lengths):
            raise ValueError(
                f"X has {X.npartitions} partitions, but had {len(table.chunk_lengths)} at fit time"
            )
        readers = make_readers(X, y, find_columns(X, table.summary.schema.names))
        return [
            make_task(check_chunk, result, reader.make_encoding_task(table.shared_summary))
            for result, reader in zip(self.chunk_results, readers, strict=True)
        ]

    def _split_rows(self, rows: Any) -> list[NDArray[np.intp]]:
        row_count = self.table.n_rows
        positions = np.unique(() if dask.is_dask_collection(rows) else rows)
        is_integer = positions.dtype.kind in "iu"
        if not is_integer or ((positions < 0) | (positions >= row_count)).any():
            raise ValueError(
                f"after a fit on a Dask DataFrame, rows must be positions from 0 to {row_count - 1}"
            )
        return self.table.split_positions(positions.astype(np.intp))


def map_chunks(
    function: Callable[[Any, Any], Any], collection: Any, results: list[Delayed], meta: Any = None
) -> Any:
    """Map ``function(chunk, result)``, which keeps the index order, and by default the dtypes."""
    pairs = zip(list_chunks(collection), results, strict=True)
    chunks = [make_task(function, *pair) for pair in pairs]
    return join_chunks(chunks, collection._meta if meta is None else meta, collection.divisions)


def _take_kept_rows(decoder: ChunkDecoder, chunk: Any, result: Any) -> Any:
    return chunk.iloc[~decoder.get_noise_mask(result)]


def _explain_positions(
    decoder: ChunkDecoder, offset: int, rows: NDArray[np.intp], result: Any
) -> dict[str, NDArray[Any]]:
    rows, columns = decoder.explain_rows(result, rows)
    return {"row": offset + rows} | columns


def _explain_chunk(
    decoder: ChunkDecoder,
    classes: NDArray[Any],
    offset: int,
    rows: NDArray[np.intp] | None,
    chunk: pd.DataFrame,
    result: Any,
) -> pd.DataFrame:
    rows, columns = decoder.explain_rows(result, rows)
    row_columns = {"row": offset + rows, "index": chunk.index[rows].to_flat_index()}
    explanation = pd.DataFrame(row_columns | columns)
    # pandas would infer the label dtype from the rows, and a chunk may have no flagged row.
    label_dtype = pd.Series(classes).dtype
    return explanation.astype({"label": label_dtype, "suggested_label": label_dtype})
