"""Run Dask tasks on a cluster if there is one, else on the threaded scheduler."""

import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import dask
from dask.delayed import Delayed
lazy from distributed import as_completed, default_client, futures_of
lazy from tqdm.dask import TqdmCallback

from noisecore.parallel import call_detached, count_workers, track_progress
from noisecore.parallel.dask_cluster import active_cluster
from noisecore.parallel.workers import mark_as_worker

_FAN_IN = 4
_GRAPH_WARNING_KEY = "distributed.admin.large-graph-warning-threshold"


def make_task(function: Callable[..., Any], *inputs: Any) -> Delayed:
    """Return a lazy call of ``function`` on the results of the tasks ``inputs``.

    Bind other arguments with ``partial``, or Dask traverses them to find nested tasks.
    """
    name = f"{getattr(function, 'func', function).__name__.strip('_')}-{uuid.uuid4().hex}"
    return dask.delayed(partial(_call_as_worker, function), pure=False)(*inputs, dask_key_name=name)


def reduce_tree(merge: Callable[..., Any], results: Sequence[Delayed], *shared: Any) -> Delayed:
    """Reduce by ``merge(*shared, *group)`` in a tree, which bounds the results in memory."""
    while True:
        starts = range(0, len(results), _FAN_IN)
        results = [make_task(merge, *shared, *results[start : start + _FAN_IN]) for start in starts]
        if len(results) == 1:
            return results[0]


def _sum_terms(*terms: Any) -> Any:
    return sum(terms)


class DaskRunner:
    """Runs tasks on the client of ``use_dask``, or Dask's default one, or ``n_jobs`` threads."""

    def __init__(self, n_jobs: int | None = None, verbose: bool = False) -> None:
        self.n_threads, self.verbose = count_workers(n_jobs), verbose
        self.client = _find_client()

    def persist(self, tasks: Sequence[Delayed], stage: str | None = None) -> list[Delayed]:
        """Run the tasks, and leave their results on the workers."""
        progress = stage if self.verbose else None
        if self.client is None:
            return self._persist_locally(tasks, progress)
        persisted = self.client.persist(list(tasks))
        futures = futures_of(persisted)
        try:
            for future in track_progress(
                as_completed(futures, loop=self.client.loop), len(futures), progress
            ):
                if future.status in ("error", "cancelled"):
                    future.result()
        except BaseException:
            self.client.cancel(futures)
            raise
        return persisted

    def compute(self, tasks: Sequence[Delayed], stage: str | None = None) -> list[Any]:
        """Run the tasks, and return their results, which must be small."""
        persisted = self.persist(tasks, stage)
        if self.client is None:
            return list(dask.compute(*persisted, scheduler="synchronous"))
        futures = {future.key: future for future in futures_of(persisted)}
        return self.client.gather([futures[result.key] for result in persisted])

    def store_value(self, value: Any) -> Delayed:
        """Send ``value`` to the cluster once, as an input of many tasks."""
        # Unlike scattered data, a task survives the death of its worker, so the size is intended.
        with dask.config.set({_GRAPH_WARNING_KEY: 2**63}):
            return self.persist([make_task(partial(_return_value, value))])[0]

    def compute_sum(self, function: Callable[[Any], Any], inputs: Sequence[Delayed]) -> Any:
        """Return the sum of ``function`` over the results of the tasks ``inputs``."""
        terms = [make_task(function, task) for task in inputs]
        return self.compute([reduce_tree(_sum_terms, terms)])[0]

    def _persist_locally(self, tasks: Sequence[Delayed], progress: str | None) -> list[Delayed]:
        pool = _CancellablePool(self.n_threads)
        try:
            with TqdmCallback(desc=progress, leave=False) if progress else nullcontext():
                # Once polars is imported, Ctrl-C no longer interrupts Dask's blocking wait.
                persist = partial(dask.persist, *tasks, scheduler="threads", pool=pool)
                return list(call_detached(persist))
        finally:
            pool.cancelled.set()
            pool.shutdown(cancel_futures=True)


class _CancellablePool(ThreadPoolExecutor):
    """After Ctrl-C, its tasks stop at their next block, not at the end of their chunk."""

    def __init__(self, n_threads: int) -> None:
        super().__init__(n_threads)
        self.cancelled = threading.Event()

    def submit(self, function: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return super().submit(mark_as_worker(self.cancelled)(function), *arguments, **keywords)


def _find_client() -> Any:
    if cluster := active_cluster.get():
        return cluster.client
    if dask.config.get("scheduler", None) == "dask.distributed":
        with suppress(ValueError):
            return default_client()
    return None


def _call_as_worker(function: Callable[..., Any], *inputs: Any) -> Any:
    with mark_as_worker():
        return function(*inputs)


def _return_value(value: Any) -> Any:
    return value
