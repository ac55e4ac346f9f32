"""Worker threads whose caller can always be interrupted by Ctrl-C.

They communicate only through ``SimpleQueue``. An interrupt can leave one of
``ThreadPoolExecutor``'s locks held, and its shutdown then deadlocks.
"""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from noisecore.parallel.workers import mark_as_worker, raise_if_cancelled

# Limits the results that are buffered behind an earlier, slower block.
_MAX_PENDING_BLOCKS_PER_WORKER = 16


def map_on_threads[Result](
    process_block: Callable[[Any], Result], blocks: Sequence[Any], worker_count: int
) -> Iterator[Result]:
    """Map on threads created for this call, because a long-lived pool hangs after a fork."""
    cancelled = threading.Event()
    block_queue: SimpleQueue[Any] = SimpleQueue()
    result_queues: dict[int, SimpleQueue[Any]] = {}
    threads: list[threading.Thread] = []

    def run_worker() -> None:
        with mark_as_worker(cancelled):
            while (position := block_queue.get()) is not None and not cancelled.is_set():
                _put_result(partial(process_block, blocks[position]), result_queues[position])

    def stop_workers() -> None:
        cancelled.set()
        for _ in range(worker_count):
            block_queue.put(None)
        for thread in threads:
            thread.join()

    # The finalizer also runs at exit, if the caller has left this generator suspended.
    finalize = weakref.finalize(run_worker, stop_workers)
    max_pending = min(worker_count * _MAX_PENDING_BLOCKS_PER_WORKER, len(blocks))
    try:
        for position in range(len(blocks) + max_pending):
            if position < len(blocks):
                result_queues[position] = SimpleQueue()
                block_queue.put(position)
            if position < worker_count:
                threads.append(_start_thread(run_worker))
            if position >= max_pending:
                yield _wait_for_result(result_queues[position - max_pending])
                del result_queues[position - max_pending]
    finally:
        finalize()


def call_detached[Result](function: Callable[[], Result]) -> Result:
    """Call a library routine that releases the GIL but ignores Ctrl-C.

    The caller can then be interrupted; the routine runs to completion and its result is discarded.
    """
    result_queue: SimpleQueue[Any] = SimpleQueue()
    _start_thread(partial(_put_result, function, result_queue))
    return _wait_for_result(result_queue)


def _start_thread(function: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread


def _put_result(function: Callable[[], Any], result_queue: SimpleQueue[Any]) -> None:
    try:
        result_queue.put((function(), None))
    except BaseException as error:
        result_queue.put((None, error))


def _wait_for_result(result_queue: SimpleQueue[Any]) -> Any:
    # Once polars has installed its signal handler, Ctrl-C no longer wakes an untimed wait.
    received = None
    while received is None:
        raise_if_cancelled()
        with suppress(Empty):
            received = result_queue.get(timeout=0.1)
    result, error = received
    if error is not None:
        raise error
    return result
