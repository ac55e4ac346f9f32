"""The built module on emulated older CPUs, where an unsupported instruction raises SIGILL."""

import platform
import shutil
import subprocess
import sys

import pytest

SCRIPT = """
import numpy as np, noisecore as nc
rng = np.random.default_rng(0)
X = rng.integers(50, size=(300, 9)) * rng.integers(9, size=(300, 1))
y = X[:, 0] + rng.integers(60, size=300) > 100
print(nc.kernels.cpu_info()["instruction_set"])
for selector in (nc.ReliefF(), nc.ReliefF(search="bytes"), nc.MultiSURF(), nc.ParzenRelief()):
    print(selector.fit(X, y).feature_importances_.tolist())
print(np.flatnonzero(nc.kernels.vote_matrix(X, y, n_partitions=2, n_folds=2, random_state=0)).sum())
"""


def run_script(*emulator):
    return subprocess.check_output(
        [*emulator, sys.executable, "-c", SCRIPT], text=True
    ).splitlines()


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs qemu-user on x86-64",
)
@pytest.mark.parametrize(("cpu", "instruction_set"), [("Nehalem", "baseline"), ("Haswell", "avx2")])
def test_older_cpu_gives_bit_identical_output(cpu, instruction_set):
    selected, *results = run_script("qemu-x86_64", "-cpu", cpu)
    assert selected == instruction_set
    assert results == run_script()[1:]
