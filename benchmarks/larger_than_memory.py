"""Clean and rank a Parquet table that is more than twice the workers' combined memory limit.

    python -m benchmarks.larger_than_memory [--worker-mib 500] [--in DIR]

Two worker processes on this machine run the two commands at their defaults. The table is generated,
sorted by label, and deleted afterwards. Its first columns are informative, and some labels are
flipped. For comparison, the commands also run in memory on every tenth file.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

N_WORKERS, N_COLUMNS, N_INFORMATIVE, ROWS_PER_FILE = 2, 100, 4, 10_000
FAULTY_FRACTION, FLIP_RATE = 0.25, 0.05
MIB = 2**20
IN_MEMORY_STRIDE = 10


def write_table(directory, min_bytes):
    directory.mkdir()
    n_files = int(min_bytes / (8 * N_COLUMNS * ROWS_PER_FILE)) + 1
    for file_index in range(n_files):
        rng = np.random.default_rng(file_index)
        label = np.full(ROWS_PER_FILE, file_index < FAULTY_FRACTION * n_files)
        flipped = rng.random(ROWS_PER_FILE) < FLIP_RATE
        values = rng.normal(size=(N_COLUMNS, ROWS_PER_FILE))
        values[:N_INFORMATIVE] += 2.5 * (label ^ flipped)
        columns = {f"m{i}": column for i, column in enumerate(values)}
        table = pa.table(columns | {"flipped": flipped, "bug": label})
        pq.write_table(table, directory / f"{file_index}.parquet", use_dictionary=False)


def read_peak_mib(pid="self"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def run_command(*arguments):
    """Return the command's JSON output, and its run time and peak memory."""
    script = (
        "import atexit, sys; from noisecore.cli import main; "
        "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read())); main()"
    )
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments), "--json"],
        capture_output=True,
        text=True,
    )
    if process.returncode:
        sys.exit(process.stderr)
    peak = int(process.stderr.partition("VmHWM:")[2].split()[0]) // 1024
    seconds = round(time.perf_counter() - start)
    return json.loads(process.stdout), {"seconds": seconds, "client_peak_mib": peak}


def count_flipped(paths):
    columns = (pq.read_table(path, columns=["flipped"]) for path in paths)
    return sum(int(table["flipped"].to_numpy().sum()) for table in columns)


def score_cleaning(counts, input_paths, output_paths):
    n_flipped = count_flipped(input_paths)
    n_detected = n_flipped - count_flipped(output_paths)
    return {
        "rows": counts["rows"],
        "precision": round(n_detected / max(counts["removed"], 1), 4),
        "recall": round(n_detected / n_flipped, 4),
        "noise_rate": round(counts["noise_rate"], 4),
    }


def list_selected(ranks):
    return [feature["name"] for feature in ranks["features"] if feature["decision"] == "selected"]


def measure_in_memory(paths, output):
    counts, cleaning = run_command("clean", *paths, "--ignore", "flipped", "-o", output)
    ranks, ranking = run_command("rank", *paths, "--ignore", "flipped")
    return {
        "clean": cleaning | score_cleaning(counts, paths, [output]),
        "rank": ranking | {"selected": list_selected(ranks)},
    }


def get_worker_cpu_seconds(client):
    return sum(client.run(time.process_time).values())


def measure_commands(directory, worker_mib):
    table, cleaned = directory / "table", directory / "cleaned"
    write_table(table, 2 * N_WORKERS * worker_mib * MIB)
    size = sum(path.stat().st_size for path in table.iterdir()) / MIB
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options |= {"memory_limit": worker_mib * MIB, "local_directory": directory}
    with LocalCluster(n_workers=N_WORKERS, **options) as cluster, Client(cluster) as client:
        pids = set(client.run(os.getpid).values())
        common_arguments = (table, "--ignore", "flipped", "--scheduler", cluster.scheduler_address)
        counts, cleaning = run_command("clean", *common_arguments, "-o", cleaned)
        cleaning["worker_cpu_seconds"] = round(cleaning_seconds := get_worker_cpu_seconds(client))
        ranks, ranking = run_command("rank", *common_arguments)
        ranking["worker_cpu_seconds"] = round(get_worker_cpu_seconds(client) - cleaning_seconds)
        restarted = len(pids - set(client.run(os.getpid).values()))
        peaks = [read_peak_mib(pid) for pid in client.run(os.getpid).values()]
    paths = sorted(table.iterdir(), key=lambda path: int(path.stem))
    return {
        "table_mib": round(size),
        "times_the_limit": round(size / (N_WORKERS * worker_mib), 2),
        "worker_peak_mib": peaks,
        "workers_restarted": restarted,
        "clean": cleaning | score_cleaning(counts, paths, cleaned.glob("*.parquet")),
        "rank": ranking | {"selected": list_selected(ranks)},
        "in_memory": measure_in_memory(paths[::IN_MEMORY_STRIDE], directory / "cleaned.parquet"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worker-mib", type=int, default=500)
    parser.add_argument("--in", dest="parent", help="the parent directory of the temporary table")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.parent) as scratch:
        metrics = measure_commands(Path(scratch), arguments.worker_mib)
    print(json.dumps(metrics, indent=2))
