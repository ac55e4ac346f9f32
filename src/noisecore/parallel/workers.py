"""Resolve ``n_jobs`` to a thread count, and record whether this thread is a worker."""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from numbers import Integral

lazy import dask
lazy import joblib
lazy import psutil

_worker_state = threading.local()


@contextmanager
def mark_as_worker(cancelled: threading.Event | None = None) -> Iterator[None]:
    """Mark this thread as a worker, so that nested calls start no threads."""
    previous = getattr(_worker_state, "cancelled", None)
    _worker_state.cancelled = cancelled or previous or threading.Event()
    try:
        yield
    finally:
        _worker_state.cancelled = previous


def is_worker() -> bool:
    return getattr(_worker_state, "cancelled", None) is not None


def raise_if_cancelled() -> None:
    """Raise CancelledError if the caller of the current block has cancelled it."""
    if is_worker() and _worker_state.cancelled.is_set():
        raise CancelledError


@cache
def _count_usable_cores() -> int:
    # joblib accounts for CPU affinity and container quotas.
    return int(joblib.cpu_count())


def _read_thread_limit() -> str:
    """Return ``OMP_NUM_THREADS``, in which joblib and Dask pass a limit to their workers."""
    environment = os.environ
    if "distributed.nanny" in sys.modules:
        # A local cluster writes its workers' variables into this process, and never restores them.
        written = dask.config.get("distributed.nanny.pre-spawn-environ")
        if all(
            value is None or environment.get(key) == str(value) for key, value in written.items()
        ):
            environment = psutil.Process().environ()
    return environment.get("OMP_NUM_THREADS", "")


def count_workers(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: ``None`` is this process's core limit, -1 all cores, -2 all but one."""
    if n_jobs is None:
        thread_limit = _read_thread_limit()
        return (
            max(1, min(int(thread_limit), _count_usable_cores()))
            if thread_limit.isdigit()
            else _count_usable_cores()
        )
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, _count_usable_cores() + 1 + int(n_jobs))
