"""A command that is killed, or runs out of disk space, during a write."""

import signal
import subprocess
import sys

import polars as pl
import pytest

import noisecore as nc

# At the size limit the kernel sends SIGXFSZ. By default that kills the process immediately,
# without cleanup; if it is ignored, the write fails as on a full disk.
SIZE_LIMITED_SCRIPT = """
import resource, signal, sys
from noisecore.cli import main
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv.pop(1)))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""


@pytest.mark.parametrize("signal_handler", ["SIG_DFL", "SIG_IGN"], ids=["killed", "disk full"])
def test_existing_outputs_are_unchanged(tmp_path, signal_handler):
    X, y = nc.datasets.make_defects(300, 3, faulty=0.3, flip=0.2, random_state=0)
    pl.DataFrame(X).with_columns(bug=y).write_csv(tmp_path / "t.csv")
    for name in ("kept.csv", "flagged.csv"):
        (tmp_path / name).write_text(f"previous {name}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    # kept.csv is below this size limit, and flagged.csv, with its extra columns, exceeds it.
    limit = (tmp_path / "t.csv").stat().st_size
    line = "clean t.csv -m neighbor -o kept.csv --flagged flagged.csv"
    command = [
        sys.executable,
        "-B",
        "-c",
        SIZE_LIMITED_SCRIPT,
        signal_handler,
        str(limit),
        *line.split(),
    ]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert {path: path.read_bytes() for path in before} == before
    temporary_file_sizes = sorted(
        path.stat().st_size for path in set(tmp_path.iterdir()) - set(before)
    )
    if signal_handler == "SIG_DFL":
        assert process.returncode == -signal.SIGXFSZ
        assert 0 < temporary_file_sizes[0] < temporary_file_sizes[1] == limit
    else:
        assert (process.returncode, temporary_file_sizes) == (2, [])
        assert process.stderr == "noisecore: error: flagged.csv: File too large\n"
