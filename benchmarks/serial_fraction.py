"""Measure the fraction of each headline call's CPU time that lies outside parallel blocks.

    python -m benchmarks.serial_fraction [--rows 1000000] [--columns 20] [--profile] [CALL ...]

Each call runs on one thread. A block counts as parallel if its ``map_blocks`` call has more than
one. Whatever remains limits the speed-up on many cores to 1 / fraction.
"""

import argparse
import cProfile
import pstats
import time
from contextlib import contextmanager
from unittest.mock import patch

import noisecore as nc
from noisecore.parallel import scheduler

OPTIONS = {"random_state": 0, "n_jobs": 1}
CALLS = {
    "ReliefF": lambda X, y: nc.ReliefF(**OPTIONS).fit(X, y),
    "sampled-ReliefF": lambda X, y: nc.ReliefF(n_samples=10_000, **OPTIONS).fit(X, y),
    "LabelNoiseFilter": lambda X, y: nc.LabelNoiseFilter(**OPTIONS).fit(X, y),
    "AutoSelector": lambda X, y: nc.AutoSelector(**OPTIONS).fit(X, y),
    "vote_matrix": lambda X, y: nc.kernels.vote_matrix(X, y, **OPTIONS),
}


class SerialTimer:
    """Sums the CPU time of the blocks, and optionally profiles the time between them."""

    def __init__(self, is_profiled):
        self.parallel_seconds, self._is_in_block = 0.0, False
        self.profile = cProfile.Profile(self.read_serial_seconds) if is_profiled else None
        self._block_start = 0.0

    def read_serial_seconds(self):
        """Return a CPU clock that stops during a block."""
        now = self._block_start if self._is_in_block else time.process_time()
        return now - self.parallel_seconds

    def map_serially(self, process_block, blocks):
        for block in blocks:
            if self._is_in_block or len(blocks) == 1:
                yield process_block(block)
                continue
            with self._time_block():
                result = process_block(block)
            yield result

    @contextmanager
    def _time_block(self):
        self._block_start, self._is_in_block = time.process_time(), True
        yield
        self.parallel_seconds += time.process_time() - self._block_start
        self._is_in_block = False


def measure_call(name, X, y, is_profiled):
    # Imports and compilation are not part of the measurement.
    CALLS[name](X[:1000], y[:1000])
    timer = SerialTimer(is_profiled)
    with patch.object(scheduler, "_map_serially", timer.map_serially):
        start = timer.read_serial_seconds()
        if timer.profile:
            timer.profile.runcall(CALLS[name], X, y)
        else:
            CALLS[name](X, y)
        serial_seconds = timer.read_serial_seconds() - start
    total_seconds = serial_seconds + timer.parallel_seconds
    print(
        f"{name:17} {total_seconds:7.2f} s CPU, {serial_seconds:6.2f} s serial: "
        f"{serial_seconds / total_seconds:5.1%}",
        flush=True,
    )
    if timer.profile:
        pstats.Stats(timer.profile).strip_dirs().sort_stats("cumulative").print_stats(45)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="*", choices=CALLS, metavar="CALL")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--profile", action="store_true", help="profile the serial part")
    arguments = parser.parse_args()
    X, y = nc.datasets.make_defects(arguments.rows, arguments.columns, flip=0.05, random_state=0)
    for name in arguments.calls or CALLS:
        measure_call(name, X, y, arguments.profile)
