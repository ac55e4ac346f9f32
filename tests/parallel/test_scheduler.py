import math
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError

import joblib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisecore.parallel import (
    call_detached,
    count_workers,
    map_blocks,
    raise_if_cancelled,
    split_range,
)


@given(st.integers(0, 500), st.integers(1, 60))
def test_splits_range_into_minimum_number_of_equal_blocks(length, block_length):
    blocks = [range(length)[block] for block in split_range(length, block_length)]
    assert [i for block in blocks for i in block] == list(range(length))
    assert all(0 < len(block) <= block_length for block in blocks)
    assert len(blocks) == math.ceil(length / block_length)
    lengths = [len(block) for block in blocks] or [0]
    assert max(lengths) - min(lengths) <= 1


def test_results_are_in_block_order():
    def multiply_with_first_block_delayed(factor, block):
        time.sleep(0.02 * (block == 0))
        return factor * block

    assert list(map_blocks(multiply_with_first_block_delayed, range(200), 2, n_jobs=3)) == list(
        range(0, 400, 2)
    )


def test_a_nested_call_stays_in_its_thread():
    def get_thread_ids(_):
        return set(
            map_blocks(lambda _: threading.get_ident(), range(8), n_jobs=4)
        ), threading.get_ident()

    assert all(inner == {outer} for inner, outer in map_blocks(get_thread_ids, range(4), n_jobs=2))


def test_a_failure_cancels_running_and_waiting_blocks():
    running, cancelled = threading.Event(), []

    def process_block(block):
        if block == 0:
            running.wait()
            raise KeyError
        try:
            for _ in range(2000):
                running.set()
                time.sleep(0.005)
                raise_if_cancelled()
        except CancelledError:
            cancelled.append(block)

    with pytest.raises(KeyError):
        list(map_blocks(process_block, range(50), n_jobs=2))
    assert cancelled
    assert max(cancelled) <= 2


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")
def test_an_interrupt_cancels_running_blocks_even_if_waits_restart():
    def process_block(_):
        for _ in range(2000):
            time.sleep(0.005)
            raise_if_cancelled()
        finished.append(True)

    finished, previous_handler = [], signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        list(map_blocks(process_block, range(2), n_jobs=2))
    signal.signal(signal.SIGALRM, previous_handler)
    assert not finished


INTERRUPT_SCRIPT = """
import random, signal, time
from noisecore.parallel import count_workers, map_blocks
signal.signal(signal.SIGALRM, signal.default_int_handler)
count_workers(None), random.seed(0)
for _ in range(1000):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(0.001, 0.004))
        list(map_blocks(time.sleep, [5e-5] * 2000, n_jobs=2))
    except (KeyboardInterrupt, RuntimeError):  # Thread.start can turn the first into the second.
        pass
suspended = map_blocks(time.sleep, [0.01] * 2000, n_jobs=2)
next(suspended)
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")
def test_randomly_timed_interrupts_never_deadlock():
    assert subprocess.run([sys.executable, "-c", INTERRUPT_SCRIPT], timeout=120).returncode == 0


def test_progress_goes_to_stderr(capsys):
    assert list(map_blocks(abs, [-1, -2], progress="working")) == [1, 2]
    out, err = capsys.readouterr()
    assert not out
    assert "working" in err


def test_a_detached_call_returns_or_raises():
    assert call_detached(lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        call_detached(lambda: 1 / 0)


def test_worker_counts(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    core_count = joblib.cpu_count()
    assert [count_workers(n) for n in (None, -1, 5, -core_count - 3)] == [
        core_count,
        core_count,
        5,
        1,
    ]
    worker_counts = joblib.Parallel(2)(joblib.delayed(count_workers)(None) for _ in range(2))
    assert worker_counts == [max(1, core_count // 2)] * 2
    with pytest.raises(ValueError, match="n_jobs"):
        count_workers(0)
