"""Process start-up time, including the interpreter's."""

import subprocess
import sys

import pytest

from benchmarks.timing import measure_min_time


@pytest.mark.parametrize(
    "arguments", [("-c", "import noisecore"), ("-m", "noisecore", "--help")], ids=" ".join
)
def test_start(check_metric, arguments):
    seconds = measure_min_time(lambda: subprocess.check_output([sys.executable, *arguments]))
    check_metric(f"seconds for python {' '.join(arguments)}", seconds, maximum=0.2)
