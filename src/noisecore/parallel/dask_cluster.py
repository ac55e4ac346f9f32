"""Run the scheduler's blocks on a Dask cluster."""

import hashlib
import pickle
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

lazy import cloudpickle

from noisecore.parallel.threads import call_detached
from noisecore.parallel.workers import mark_as_worker

if TYPE_CHECKING:
    from distributed import Client

_BATCH_SECONDS = 1.0
_MAX_INLINE_BYTES = 2**16
_MAX_CACHED_BROADCASTS = 16
_MAX_RETRIES = 3

active_cluster: ContextVar[DaskCluster | None] = ContextVar("active_cluster", default=None)


@contextmanager
def use_dask(client: Client) -> Iterator[None]:
    """Run this thread's noisecore calls on a Dask cluster, inside a ``with`` block.

    The results are bit-identical to local ones. Calls with ``n_jobs=1`` stay in this process.
    Blocks of work are batched into tasks of about a second, and are rerun if their worker fails.

    It requires the ``dask`` extra, and noisecore on every worker. An in-memory table is sent once,
    and must fit in the memory of the client and of each worker.

    Parameters
    ----------
    client : distributed.Client
        The client of the cluster.

    Examples
    --------
    >>> import noisecore as nc
    >>> from distributed import Client  # doctest: +SKIP
    >>> X, y = nc.datasets.make_defects(2000, 8, random_state=0)
    >>> with Client(host="127.0.0.1") as client, nc.use_dask(client):  # doctest: +SKIP
    ...     selector = nc.ReliefF(3).fit(X, y)
    """
    if not hasattr(client, "scatter"):
        raise ValueError(f"client must be a distributed.Client, got {client!r}")
    token = active_cluster.set(DaskCluster(client))
    try:
        yield
    finally:
        active_cluster.reset(token)


class DaskCluster:
    """Batches blocks into tasks. Dask schedules them, and reruns those of a failed worker."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._broadcasts: OrderedDict[bytes, Any] = OrderedDict()

    def map_blocks(
        self, function: Callable[..., Any], blocks: Sequence[Any], shared: tuple[Any, ...]
    ) -> Iterator[Any]:
        completed_count = retry_count = 0
        while completed_count < len(blocks):
            try:
                for result in self._map_from(completed_count, function, blocks, shared):
                    completed_count += 1
                    yield result
            except CancelledError:
                # The only replica of a scattered value was lost with its worker.
                if (retry_count := retry_count + 1) > _MAX_RETRIES:
                    raise
                self._broadcasts.clear()

    def _map_from(
        self, start: int, function: Callable[..., Any], blocks: Sequence[Any], shared: Any
    ) -> Iterator[Any]:
        self.client.wait_for_workers(1)
        n_threads = max(1, sum(self.client.nthreads().values()))
        arguments = [self._serialize_argument(item, use_cache=True) for item in (function, *shared)]
        pending: deque[Any] = deque()
        batch_length = 1
        try:
            while pending or start < len(blocks):
                while start < len(blocks) and len(pending) < 2 * n_threads:
                    length = min(batch_length, -(-(len(blocks) - start) // n_threads))
                    batch = self._serialize_argument(
                        [blocks[i] for i in range(start, start + length)], use_cache=False
                    )
                    pending.append(self.client.submit(_run_batch, batch, *arguments, pure=False))
                    start += length
                results, seconds = call_detached(pending[0].result)
                pending.popleft()
                batch_length = max(1, int(len(results) * _BATCH_SECONDS / max(seconds, 1e-3)))
                yield from results
        finally:
            self.client.cancel(list(pending))

    def _serialize_argument(self, item: Any, use_cache: bool) -> Any:
        """Return the pickle of a small ``item``, else a future, reused later if ``use_cache``."""
        data = cloudpickle.dumps(item)
        if len(data) <= _MAX_INLINE_BYTES:
            return data
        if not use_cache:
            return self.client.scatter(data, hash=False)
        digest = hashlib.sha256(data).digest()
        if digest not in self._broadcasts:
            scattered = self.client.scatter(data, hash=False)
            self._broadcasts[digest] = self.client.submit(_BroadcastValue, scattered, pure=False)
        self._broadcasts.move_to_end(digest)
        if len(self._broadcasts) > _MAX_CACHED_BROADCASTS:
            self._broadcasts.popitem(last=False)
        return self._broadcasts[digest]


class _BroadcastValue:
    """A value that is unpickled once per worker, since unpickling may build an index."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._lock = threading.Lock()

    def get_value(self) -> Any:
        with self._lock:
            if not hasattr(self, "_item"):
                self._item = pickle.loads(self.data)
            return self._item

    def __reduce__(self) -> tuple[Any, ...]:
        return _BroadcastValue, (self.data,)

    def __sizeof__(self) -> int:
        return 2 * len(self.data)


def _run_batch(*serialized_arguments: Any) -> tuple[list[Any], float]:
    blocks, function, *shared = (
        item.get_value() if isinstance(item, _BroadcastValue) else pickle.loads(item)
        for item in serialized_arguments
    )
    start = time.perf_counter()
    with mark_as_worker():
        results = [function(*shared, block) for block in blocks]
    return results, time.perf_counter() - start
