"""Ctrl-C must return within a second from every long call."""

import signal
import time
from functools import partial

import numpy as np
import pytest

import noisecore as nc
from tests.estimators import OUTPUT_FUNCTIONS

DELAYS = [0.2, 1.1]


def make_aggregate_call(method, n_items):
    scores = np.random.default_rng(0).random((11, n_items))
    return lambda X, y: nc.aggregate_ranks(scores=scores, method=method)


CALLS = OUTPUT_FUNCTIONS | {
    "compare_filters": nc.compare_filters,
    "audit": nc.audit,
    "parzen_log_density": lambda X, y: nc.kernels.parzen_log_density(X, None, 100),
    "nearest_neighbors": lambda X, y: nc.kernels.nearest_neighbors(X),
    "kemeny": make_aggregate_call("kemeny", 150),
    "local_search": make_aggregate_call("local_search", 8000),
    "footrule": make_aggregate_call("footrule", 4000),
    "schulze": make_aggregate_call("schulze", 4000),
    "mc4": make_aggregate_call("mc4", 50_000),
}


@pytest.fixture(scope="module")
def table():
    return nc.datasets.make_defects(500_000, 14, random_state=0)


def measure_interrupt_latency(call, delay):
    """Return the interrupt latency, or None if the call ends first. SIGALRM simulates SIGINT."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.siginterrupt(signal.SIGALRM, False)  # As polars sets up SIGINT.
    interrupt_time = time.perf_counter() + delay
    try:
        # If the first alarm is lost, a second one fails the test instead of letting it hang.
        signal.setitimer(signal.ITIMER_REAL, delay, 5)
        call()
    except KeyboardInterrupt:
        return time.perf_counter() - interrupt_time
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return None


@pytest.mark.parametrize("name", CALLS)
def test_interrupt(name, table, record_property):
    latencies = [measure_interrupt_latency(partial(CALLS[name], *table), delay) for delay in DELAYS]
    if latencies[0] is None:
        pytest.skip("the call ends before the first interrupt")
    record_property("seconds", max_latency := max(filter(None, latencies)))
    assert max_latency < 1
