import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["relief_study.py", "2"], "permutation  0.033"),
        (["kernels_from_threads.py"], "project 3"),
    ],
)
def test_example_runs(command, expected, tmp_path):
    script, *arguments = command
    process = subprocess.run(
        [sys.executable, EXAMPLES / script, *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert expected in process.stdout
