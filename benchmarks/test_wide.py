"""Wide tables through the commands, and the peak memory of wide and long tables. Needs Linux.

Each command runs in a new process. Its time and memory exclude the imports.
"""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import noisecore as nc

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/status")

WIDE, LARGE, LONG = (200, 200_000), (2000, 50_000), (1_000_000, 14)
WIDE_MISSES = {
    "rank": "AutoSelector's ReliefF copies the table, and polars' frame takes twice its values",
    "select": "as for rank",
    "clean": "LabelNoiseFilter keeps 2 KB of scores per column, beside polars' frame",
    "review": "as for clean and explain",
    "explain": "the filter keeps a copy of the table and 2 KB of scores per column",
}
LONG_MISSES = {"clean": "the frame, the encoded table and the whole output are held together"}
MEASURE_SCRIPT = """
import json, re, sys, time
from pathlib import Path
import numpy as np, polars as pl, pyarrow.parquet
import noisecore as nc
from noisecore.cli import main

def read_megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024

def run_command(*arguments):
    try:
        main(arguments)
    except SystemExit as status:
        assert not status.code

nc.ReliefF, nc.AutoSelector, nc.LabelNoiseFilter, nc.outlier_scores
before, start = read_megabytes("VmRSS"), time.perf_counter()
exec(sys.argv[1])
print(json.dumps([time.perf_counter() - start, read_megabytes("VmHWM") - before]), file=sys.stderr)
"""


def measure_code(code):
    """Return the seconds and the peak megabytes of ``code``."""
    command = [sys.executable, "-c", MEASURE_SCRIPT, code]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return json.loads(result.stderr.splitlines()[-1])


def make_table(shape):
    if shape == LONG:
        return nc.datasets.make_defects(*shape, random_state=0)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.integers(2, size=shape[0])
    X[:, :5] += y[:, None]
    return X, y


@pytest.fixture(scope="module")
def get_path(tmp_path_factory):
    """Write each table once. CSV has all 17 digits, which is 2.5 times the float64 table."""
    directory = tmp_path_factory.mktemp("wide")

    def write_table(shape, suffix):
        path = directory / f"{shape[0]}x{shape[1]}.{suffix}"
        if not path.exists():
            X, y = make_table(shape)
            if suffix == "npz":
                np.savez(path, X=X, y=y)
            else:
                frame = pl.from_numpy(X, orient="row").with_columns(label=pl.Series(y))
                getattr(frame, f"write_{suffix}")(path)
        return str(path)

    yield write_table
    for path in directory.iterdir():
        path.unlink()


@pytest.fixture
def check_memory(check_metric, request):
    def check_peak(name, shape, megabytes):
        misses = {WIDE: WIDE_MISSES, LONG: LONG_MISSES}.get(shape, {})
        if reason := misses.get(name.split(",")[0]):
            request.applymarker(pytest.mark.xfail(reason=reason))
        limit = 4 * np.prod(shape) / 2**17 + 200
        check_metric("MB, {}, {:,} x {:,}".format(name, *shape), megabytes, maximum=limit)

    return check_peak


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("shape", [WIDE, LARGE], ids=str)
def test_rank_against_reading_and_fitting(check_metric, check_memory, get_path, shape, suffix):
    path = get_path(shape, suffix)
    peer = f"frame = pl.read_{suffix}({path!r}); nc.ReliefF().fit(frame[:, :-1], frame['label'])"
    command = f"run_command('rank', {path!r}, '-m', 'relieff')"
    results = np.array([[measure_code(code) for code in (peer, command)] for _ in range(2)])
    (peer_seconds, _), (seconds, megabytes) = results.min(axis=0)
    check_memory(f"rank -m relieff, {suffix}", shape, megabytes)
    name = "time of rank / read and fit, {:,} x {:,} {}".format(*shape, suffix)
    check_metric(name, seconds / peer_seconds, maximum=2)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("shape", [WIDE, LONG], ids=str)
@pytest.mark.parametrize("command", ["rank", "select", "audit", "clean", "review"])
def test_command_memory(check_memory, get_path, tmp_path, command, shape, suffix):
    arguments = [command, get_path(shape, suffix)]
    if command not in ("rank", "audit"):
        arguments += ["-o", str(tmp_path / f"output.{'csv' if command == 'review' else suffix}")]
    check_memory(f"{command}, {suffix}", shape, measure_code(f"run_command(*{arguments})")[1])


@pytest.mark.parametrize("shape", [WIDE, LONG], ids=str)
def test_explain_memory(check_memory, get_path, shape):
    code = (
        f"X, y = np.load({get_path(shape, 'npz')!r}).values(); "
        "nc.LabelNoiseFilter(random_state=0).fit(X, y).explain(rows=np.arange(100))"
    )
    check_memory("explain, after fit", shape, measure_code(code)[1])


@pytest.mark.xfail(reason="each row has an entry in the bit set of each tree")
def test_rf_oex_memory(check_memory):
    code = (
        "X, y = nc.datasets.make_defects(400_000, 14, random_state=0); "
        "nc.outlier_scores(X, y, method='rf_oex', random_state=0)"
    )
    check_memory("rf_oex", (400_000, 14), measure_code(code)[1])
