"""Timing for what pytest-benchmark does not time itself."""

import os
import time


def read_cpu_time():
    """Return the CPU seconds of this process and of its finished children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure_min_time(function, time_limit=5.0, clock=time.perf_counter):
    """Return the minimum time of up to six calls. Stop repeating after ``time_limit`` seconds."""
    times = []
    while len(times) < 6 and sum(times) < time_limit:
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)
