"""Copy, gather and sort long arrays on threads. These steps are too cheap to send to a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.parallel.dask_cluster import active_cluster
from noisecore.parallel.scheduler import map_blocks, split_range

_BYTES_PER_BLOCK = 2**21
_ROWS_PER_BUCKET, _MAX_BUCKETS, _SAMPLED_ROWS_PER_BUCKET = 2**14, 256, 32

type Indices = NDArray[np.intp]


@contextmanager
def run_locally() -> Iterator[None]:
    """Suspend ``use_dask``."""
    with active_cluster.set(None):
        yield


def map_local_blocks[Result](
    function: Callable[[Any], Result], blocks: Sequence[Any], n_jobs: int | None
) -> list[Result]:
    """Like ``map_blocks``, but in this process, so a block may write its own part of an array."""
    with run_locally():
        return list(map_blocks(function, blocks, n_jobs=n_jobs))


def fill_rows[Array: NDArray[Any]](
    output: Array, compute_rows: Callable[[slice], Any], n_jobs: int | None
) -> Array:
    """Set ``output[rows] = compute_rows(rows)`` block by block, and return ``output``."""

    def fill_block(rows: slice) -> None:
        output[rows] = compute_rows(rows)

    block_length = _BYTES_PER_BLOCK // max(output[:1].nbytes, 16)
    map_local_blocks(fill_block, split_range(len(output), max(block_length, 256)), n_jobs)
    return output


def take_values[Array: NDArray[Any]](values: Array, indices: Indices, n_jobs: int | None) -> Array:
    output = np.empty_like(values, shape=len(indices))
    return fill_rows(output, lambda block: values[indices[block]], n_jobs)


def concatenate_rows(parts: Sequence[NDArray[Any]], n_jobs: int | None) -> NDArray[Any]:
    """Concatenate arrays of one dtype."""
    offsets = np.cumsum([0, *map(len, parts)])
    output = np.empty((offsets[-1], *parts[0].shape[1:]), parts[0].dtype)

    def copy_parts(span: slice) -> None:
        np.concatenate(parts[span], out=output[offsets[span.start] : offsets[span.stop]])

    parts_per_block = len(parts) * _BYTES_PER_BLOCK // max(output.nbytes, 1)
    map_local_blocks(copy_parts, split_range(len(parts), parts_per_block), n_jobs)
    return output


def split_by_value(values: NDArray[Any], n_jobs: int | None) -> list[Indices]:
    """Split the positions into ascending buckets of ascending values. NaN sorts last.

    Equal values are in one bucket, so sorting each bucket sorts the array.
    """
    bucket_count = min(len(values) // _ROWS_PER_BUCKET, _MAX_BUCKETS)
    if bucket_count < 2:
        return [np.arange(len(values))]
    sample = np.sort(values[:: len(values) // (bucket_count * _SAMPLED_ROWS_PER_BUCKET)])
    limits = sample[len(sample) * np.arange(1, bucket_count) // bucket_count]

    def split_block(rows: slice) -> list[Indices]:
        buckets = limits.searchsorted(values[rows]).astype(np.uint8)
        order = buckets.argsort(stable=True)
        return np.split(
            rows.start + order, np.bincount(buckets, minlength=bucket_count).cumsum()[:-1]
        )

    parts = map_local_blocks(split_block, split_range(len(values), 4 * _ROWS_PER_BUCKET), n_jobs)
    return [rows for rows in map(np.concatenate, zip(*parts, strict=True)) if len(rows)]


def argsort_values(values: NDArray[Any], n_jobs: int | None, *, stable: bool = False) -> Indices:
    def sort_bucket(rows: Indices) -> Indices:
        return rows[values[rows].argsort(stable=stable)]

    return np.concatenate(map_local_blocks(sort_bucket, split_by_value(values, n_jobs), n_jobs))


def rank_values(values: NDArray[Any], n_jobs: int | None) -> Indices:
    """Return the index of each value among the sorted distinct ones."""
    buckets = split_by_value(values, n_jobs)
    ranks = map_local_blocks(
        lambda rows: np.unique(values[rows], return_inverse=True)[1], buckets, n_jobs
    )
    return merge_bucket_ranks(buckets, ranks, n_jobs)


def merge_bucket_ranks(
    buckets: Sequence[Indices], ranks: Sequence[NDArray[Any]], n_jobs: int | None
) -> NDArray[Any]:
    """Turn dense ranks within each of ``split_by_value``'s buckets into those of all rows."""
    offsets = np.cumsum([0, *(bucket_ranks.max() + 1 for bucket_ranks in ranks)])
    output = np.empty(sum(map(len, buckets)), dtype=ranks[0].dtype)

    def write_bucket(index: int) -> None:
        output[buckets[index]] = offsets[index] + ranks[index]

    map_local_blocks(write_bucket, range(len(buckets)), n_jobs)
    return output
