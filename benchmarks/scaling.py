"""Time and peak memory against rows, columns, items and threads. Needs Linux.

Usage: python -m benchmarks.scaling DIRECTORY [--compare OLD.json] [--only PATTERN] [--max-size N]
"""

import argparse
import json
import multiprocessing
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import noisecore as nc
from benchmarks import inputs
from benchmarks.timing import measure_min_time

MAX_SLOWDOWN = 1.25
MIN_SPEEDUP = 1.7  # Of two threads over one.


@dataclass(frozen=True)
class ScalingCurve:
    axis: str
    sizes: list[int]
    make_input: Callable
    """Maps a size to the input arrays."""
    call: Callable
    """Takes those arrays and ``n_jobs``."""
    max_growth: float | None = None
    """The maximum ratio of the time at 1,000,000 rows to the time at 100,000."""


def make_defects(n_rows):
    return nc.datasets.make_defects(n_rows, 14, random_state=0)


def make_normal_table(n_rows, n_columns):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return X, X[:, 0] * X[:, 1] > 0


def make_rankings(n_items):
    return (np.arange(n_items) + np.random.default_rng(0).normal(0, n_items / 4, (11, n_items)),)


def make_fit_call(name, **parameters):
    return lambda X, y, n_jobs: getattr(nc, name)(n_jobs=n_jobs, **parameters).fit(X, y)


def make_aggregate_call(method):
    return lambda scores, n_jobs: nc.aggregate_ranks(scores=scores, method=method, n_jobs=n_jobs)


def compute_votes(X, y, n_jobs):
    return nc.kernels.vote_matrix(X, y, random_state=0, n_jobs=n_jobs)


def compute_parzen_density(X, y, n_jobs):
    return nc.kernels.parzen_log_density(X, X, n_jobs=n_jobs)


ROWS = [10**power for power in range(3, 8)]
THREADS = [n for n in (1, 2, 4, 8, 16, 32, 64) if n <= nc.kernels.cpu_info()["threads"]]
CURVES = {
    "ReliefF": ScalingCurve("rows", ROWS[:4], make_defects, make_fit_call("ReliefF"), 30),
    "ReliefF, 1,000 samples": ScalingCurve(
        "rows", ROWS, make_defects, make_fit_call("ReliefF", n_samples=1000), 15
    ),
    "LabelNoiseFilter": ScalingCurve(
        "rows", ROWS, make_defects, make_fit_call("LabelNoiseFilter"), 12
    ),
    "MultiplePartitioningFilter": ScalingCurve(
        "rows", ROWS[:4], make_defects, make_fit_call("MultiplePartitioningFilter"), 20
    ),
    "AutoSelector": ScalingCurve("rows", ROWS, make_defects, make_fit_call("AutoSelector"), 12),
    "information gain": ScalingCurve("rows", ROWS, make_defects, make_fit_call("ScoreSelector")),
    "ReliefF, 2,000 rows": ScalingCurve(
        "columns",
        [10, 100, 1000, 10_000],
        lambda p: make_normal_table(2000, p),
        make_fit_call("ReliefF"),
    ),
    "MC4, 11 lists": ScalingCurve(
        "items", [300, 3000, 30_000], make_rankings, make_aggregate_call("mc4")
    ),
    "Borda, 11 lists": ScalingCurve("items", ROWS[:4], make_rankings, make_aggregate_call("borda")),
    "ReliefF, jit-szz": ScalingCurve(
        "threads", THREADS, lambda _: inputs.load_jit_szz()[1:], make_fit_call("ReliefF")
    ),
    "ReliefF, 20,000 x 100": ScalingCurve(
        "threads", THREADS, lambda _: make_normal_table(20_000, 100), make_fit_call("ReliefF")
    ),
    "ReliefF, 2,000 x 5,000": ScalingCurve(
        "threads", THREADS, lambda _: make_normal_table(2000, 5000), make_fit_call("ReliefF")
    ),
    "votes, half of JM1": ScalingCurve(
        "threads", THREADS, lambda _: [a[::2] for a in inputs.load_paper_jm1()[1:]], compute_votes
    ),
    "Parzen sums, 20,000 x 21": ScalingCurve(
        "threads", THREADS, lambda _: make_normal_table(20_000, 21), compute_parzen_density
    ),
}


def read_peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure_point(name, size, file):
    """Run in a new process, so that the peak memory covers only this call and its input."""
    curve = CURVES[name]
    n_jobs = size if curve.axis == "threads" else None
    curve.call(*(make_rankings(50) if curve.axis == "items" else make_defects(200)), n_jobs)
    after_imports = read_peak_megabytes()
    arrays = list(np.load(file).values())
    seconds = measure_min_time(lambda: curve.call(*arrays, n_jobs), time_limit=2)
    peak = read_peak_megabytes() - after_imports
    return {"size": size, "seconds": seconds, "peak_mb": peak, "table_mb": arrays[0].size / 2**17}


def measure_curve(name, max_size):
    curve, points = CURVES[name], []
    for size in (size for size in curve.sizes if size <= max_size):
        context = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1, context) as pool:
            np.savez(file := Path(directory, "input.npz"), *curve.make_input(size))
            points.append(pool.submit(measure_point, name, size, file).result())
    # Fit the last three sizes only: fixed costs dominate small inputs.
    logs = np.log([[point["size"], point["seconds"]] for point in points[-3:]])
    exponent = np.polyfit(*logs.T, 1)[0] if len(points) > 1 else None
    return {"axis": curve.axis, "exponent": exponent, "points": points}


def print_curve(name, result, baseline):
    exponent = "" if result["exponent"] is None else f", exponent {result['exponent']:.2f}"
    print(f"{name} against {result['axis']}{exponent}")
    baseline_seconds = {point["size"]: point["seconds"] for point in baseline.get("points", [])}
    for point in result["points"]:
        line = f"  {point['size']:>10,} {point['seconds']:9.4f} s {point['peak_mb']:7.0f} MB"
        if point["peak_mb"] > 4 * point["table_mb"] + 200:
            line += "  OVER 4x the table plus 200 MB"
        if point["size"] in baseline_seconds:
            ratio = point["seconds"] / baseline_seconds[point["size"]]
            line += f"  {ratio:.2f}x the baseline{' REGRESSION' * (ratio > MAX_SLOWDOWN)}"
        print(line, flush=True)
    seconds = {point["size"]: point["seconds"] for point in result["points"]}
    if (target := CURVES[name].max_growth) and 10**6 in seconds:
        growth = seconds[10**6] / seconds[10**5]
        print(f"  from 100,000 rows to a million: {growth:.1f}x{' MISSED' * (growth > target)}")
    if result["axis"] == "threads" and 2 in seconds:
        speedup = seconds[1] / seconds[2]
        print(f"  two threads against one: {speedup:.2f}x{' MISSED' * (speedup < MIN_SPEEDUP)}")


def plot_curves(results, file):
    from matplotlib.figure import Figure

    axes = list(dict.fromkeys(result["axis"] for result in results.values()))
    figure = Figure(figsize=(4.5 * len(axes), 8), layout="constrained")
    for axis, (top, bottom) in zip(
        axes, figure.subplots(2, len(axes), squeeze=False).T, strict=True
    ):
        for name, result in results.items():
            if result["axis"] == axis:
                sizes = [point["size"] for point in result["points"]]
                top.loglog(
                    sizes, [point["seconds"] for point in result["points"]], "o-", label=name
                )
                bottom.loglog(sizes, [max(1, point["peak_mb"]) for point in result["points"]], "o-")
        top.set(xlabel=axis, ylabel="seconds")
        bottom.set(xlabel=axis, ylabel="peak MB above the imports")
        top.legend(fontsize="small")
    figure.savefig(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output_directory", type=Path, help="for scaling.json and scaling.png")
    parser.add_argument("--compare", type=Path, help="the scaling.json of an earlier run")
    parser.add_argument("--only", default="", help="a pattern for the curves' names")
    parser.add_argument("--max-size", type=int, default=10**7, help="the largest size to run")
    options = parser.parse_args()
    baseline = json.loads(options.compare.read_text())["curves"] if options.compare else {}
    print(nc.kernels.cpu_info(), "real data" if inputs.HAS_REAL_DATA else "generated data")
    results = {}
    for name in filter(re.compile(options.only).search, CURVES):
        results[name] = measure_curve(name, options.max_size)
        print_curve(name, results[name], baseline.get(name, {}))
    options.output_directory.mkdir(parents=True, exist_ok=True)
    saved = {"version": 1, "cpu": nc.kernels.cpu_info(), "curves": results}
    (options.output_directory / "scaling.json").write_text(json.dumps(saved, indent=1))
    plot_curves(results, options.output_directory / "scaling.png")


if __name__ == "__main__":
    main()
