"""Map a function over blocks of work, in order, with progress and Ctrl-C."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

lazy from tqdm import tqdm

from noisecore.parallel.configuration import bind_configuration
from noisecore.parallel.dask_cluster import active_cluster
from noisecore.parallel.threads import map_on_threads
from noisecore.parallel.workers import (
    count_workers,
    is_worker,
    raise_if_cancelled,
)


def split_range(length: int, block_length: int) -> list[slice]:
    """Split ``range(length)`` into equal slices of at most ``block_length``.

    Derive ``block_length`` from the data's shape, never from the worker count, so that sums
    over blocks are identical on every machine.
    """
    block_count = -(-length // max(1, block_length))
    return [
        slice(i * length // block_count, (i + 1) * length // block_count)
        for i in range(block_count)
    ]


def map_blocks[Result](
    function: Callable[..., Result],
    blocks: Sequence[Any],
    *shared: Any,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> Iterator[Result]:
    """Yield ``function(*shared, block)`` for each block, in block order.

    ``function`` is pure and releases the GIL, and all arguments are picklable, since inside
    ``use_dask`` the blocks run on a cluster. A nested call runs in the calling block's thread.
    """
    worker_count = min(count_workers(n_jobs), len(blocks))
    if (cluster := active_cluster.get()) and n_jobs != 1 and not is_worker():
        results = cluster.map_blocks(bind_configuration(function), blocks, shared)
    elif worker_count <= 1 or is_worker():
        results = _map_serially(partial(function, *shared), blocks)
    else:
        process_block = partial(bind_configuration(function), *shared)
        results = map_on_threads(process_block, blocks, worker_count)
    return track_progress(results, len(blocks), progress)


def track_progress[Result](
    steps: Iterable[Result], total: int, progress: str | None
) -> Iterator[Result]:
    """Show a progress bar on stderr, labelled ``progress``, while ``steps`` is consumed."""
    if progress is None:
        return iter(steps)
    return iter(tqdm(steps, desc=progress, total=total, unit="step", leave=False))


def _map_serially[Result](
    process_block: Callable[[Any], Result], blocks: Sequence[Any]
) -> Iterator[Result]:
    for block in blocks:
        raise_if_cancelled()
        yield process_block(block)
