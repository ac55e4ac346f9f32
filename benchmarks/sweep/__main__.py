"""Time every public call on every kind of table, and list the smallest speedups over the peers.

Usage: python -m benchmarks.sweep OUTPUT_DIRECTORY [--only PATTERN] [--kinds PATTERN]
                                  [--size small|large] [--scale FACTOR] [--cpu-time]
"""

import argparse
import json
import os
import re
import sys
import time
import traceback
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import noisecore as nc
from benchmarks.timing import measure_min_time, read_cpu_time
lazy from benchmarks.sweep.calls import CALLS
lazy from benchmarks.sweep.peers import PEERS
lazy from benchmarks.sweep.tables import KINDS, WIDE_KINDS, WIDTH_FACTOR, make_table

SMALL_ROW_COUNT = 200
TARGET_SPEEDUP = 2
# A peer that takes this multiple of noisecore's time on a subsample skips the larger subsamples.
EARLY_STOP_SPEEDUP = 3
SUBSAMPLE_STEPS = (16, 8, 4, 2, 1)
REPEAT_SECONDS = 0.3
ONE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["PYTHON_CPU_COUNT", "LOKY_MAX_CPU_COUNT", "POLARS_MAX_THREADS"]
    + [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")],
    "1",
)


def restart_on_one_thread():
    """Python and the libraries read these variables at start-up, so the process must restart."""
    if not ONE_THREAD_ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | ONE_THREAD_ENVIRONMENT)


def time_call(timer, call, X, y):
    return timer(partial(call.run, *call.prepare(X, y)))


def time_peer(timer, peer, X, y, noisecore_seconds):
    """Return the seconds and whether they are for the full table, or None on ValueError."""
    for step in (
        step for step in SUBSAMPLE_STEPS if step == 1 or len(y) // step >= SMALL_ROW_COUNT
    ):
        try:
            seconds = time_call(timer, peer, *((X, y) if step == 1 else (X[::step], y[::step])))
        except ValueError:
            return None
        if seconds > EARLY_STOP_SPEEDUP * noisecore_seconds:
            break
    return {"seconds": seconds, "whole": step == 1}


def warm_up(name, kind):
    """Run each call once, to exclude imports and compilation from the timings."""
    for call in CALLS[name], *PEERS.get(name, {}).values():
        if kind in call.kinds:
            with suppress(ValueError):
                call.run(*call.prepare(*make_table(kind, SMALL_ROW_COUNT)))


def measure_call(timer, name, kind, n_rows):
    """Return the times, or None after printing an exception that noisecore raised."""
    if kind in WIDE_KINDS:
        n_rows = max(n_rows // WIDTH_FACTOR, SMALL_ROW_COUNT)
    X, y = make_table(kind, n_rows)
    try:
        noisecore_seconds = time_call(timer, CALLS[name], X, y)
    except Exception as error:
        error.add_note(f"in {name}, {kind}, {n_rows:,} rows")
        traceback.print_exception(error)
        return None
    peers = {
        label: time_peer(timer, peer, X, y, noisecore_seconds)
        for label, peer in PEERS.get(name, {}).items()
        if kind in peer.kinds
    }
    peers = {label: result for label, result in peers.items() if result}
    return {
        "call": name,
        "kind": kind,
        "rows": n_rows,
        "seconds": noisecore_seconds,
        "peers": peers,
    }


def compute_speedup(result):
    """Return the fastest peer's time divided by noisecore's, and that peer's name."""
    return min(
        (peer["seconds"] / result["seconds"], name) for name, peer in result["peers"].items()
    )


def format_result(result):
    if result is None:
        return "error"
    text = f"{1000 * result['seconds']:.{1 if result['seconds'] < 0.1 else 0}f}"
    if result["peers"]:
        ratio, name = compute_speedup(result)
        text += f" {'' if result['peers'][name]['whole'] else '>'}{ratio:.1f}x"
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output_directory", type=Path, help="for sweep.json")
    parser.add_argument("--only", default="", help="a pattern for the calls' names")
    parser.add_argument("--kinds", default="", help="a pattern for the kinds of table")
    parser.add_argument("--size", choices=["small", "large"], help="by default both")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the large row counts")
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="measure CPU time, with one thread for every library",
    )
    options = parser.parse_args()
    if options.cpu_time:
        restart_on_one_thread()
    timer = partial(
        measure_min_time,
        time_limit=REPEAT_SECONDS,
        clock=read_cpu_time if options.cpu_time else time.perf_counter,
    )
    warnings.simplefilter("ignore")
    # pyflagr's C++ writes to standard output.
    sys.stdout = open(os.dup(1), "w")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    unit = "milliseconds of CPU on one thread" if options.cpu_time else "milliseconds"
    print(nc.kernels.cpu_info(), f"generated data; {unit}, and the speedup over the fastest peer")
    print(f"{'':<32}{'rows':>10}", *(f"{kind:>13}" for kind in KINDS))
    results = []
    for name in filter(re.compile(options.only).search, CALLS):
        kinds = list(filter(re.compile(options.kinds).search, CALLS[name].kinds))
        if not name.startswith("noisecore "):
            # Some peers compile once per dtype and memory order.
            for kind in kinds if name in PEERS else kinds[:1]:
                warm_up(name, kind)
        large_row_count = max(round(options.scale * CALLS[name].rows), 2 * SMALL_ROW_COUNT)
        sizes = {"small": SMALL_ROW_COUNT, "large": large_row_count}
        for n_rows in [sizes[options.size]] if options.size else sizes.values():
            row = {kind: measure_call(timer, name, kind, n_rows) for kind in kinds}
            fields = (f"{format_result(row[kind]) if kind in row else '':>13}" for kind in KINDS)
            print(f"{name:<32.32}{n_rows:>10,}", *fields, flush=True)
            results += row.values()

    error_count = results.count(None)
    results = list(filter(None, results))
    print(f"\nSpeedups under {TARGET_SPEEDUP}x:")
    for result in sorted((result for result in results if result["peers"]), key=compute_speedup):
        ratio, peer = compute_speedup(result)
        if ratio < TARGET_SPEEDUP:
            print(
                f"{ratio:5.2f}x {peer}: {result['call']}, {result['kind']}, {result['rows']:,} rows"
            )
    options.output_directory.mkdir(parents=True, exist_ok=True)
    saved = {
        "version": 1,
        "cpu": nc.kernels.cpu_info(),
        "unit": "CPU seconds" if options.cpu_time else "seconds",
        "results": results,
    }
    (options.output_directory / "sweep.json").write_text(json.dumps(saved, indent=1))
    if error_count:
        sys.exit(f"{error_count} call(s) raised an exception")


if __name__ == "__main__":
    main()
