"""Exact neighbours against faiss, scikit-learn and SciPy, and the memory of an index."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

import noisecore as nc
from benchmarks import inputs
from benchmarks.timing import measure_min_time

# Prints the peak memory that building and querying adds, as a multiple of the table's size.
MEMORY_SCRIPT = """
import re, sys
from pathlib import Path
import numpy as np
from noisecore.kernels import NeighborIndex, cpu_info

cpu_info()  # Imports the libraries that count the cores.

def read_bytes(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

X = np.random.default_rng(0).standard_normal(tuple(map(int, sys.argv[2:])), dtype=np.float32)
before = read_bytes("VmRSS")
NeighborIndex(X, metric=sys.argv[1]).query(X[:100], 10)
print((read_bytes("VmHWM") - before) / X.nbytes)
"""


@pytest.mark.parametrize("shape", [(20_000, 128), (10_000, 768)], ids=str)
def test_dense_rows(compare_speed, shape):
    faiss = pytest.importorskip("faiss")
    X = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    reference = NearestNeighbors(n_neighbors=10, n_jobs=-1)
    peer_seconds = {
        "faiss": measure_min_time(lambda: faiss.knn(X, X, 11)),
        "scikit-learn": measure_min_time(lambda: reference.fit(X).kneighbors()),
    }
    peer_name = min(peer_seconds, key=peer_seconds.get)
    result = compare_speed(
        "10 neighbours, float32 {:,} x {:,}".format(*shape),
        lambda: nc.kernels.nearest_neighbors(X, 10),
        peer_name,
        peer_seconds[peer_name],
        2.5,
    )
    expected = reference.kneighbors(X[:200], 11)[0][:, 1:]
    assert_allclose(result.distances[:200], expected, rtol=1e-5)


def test_small_batches(compare_speed):
    name, X, _ = inputs.load_jit_szz()
    X = np.random.default_rng(0).permutation(X)
    rows, batches = X[:100_000], np.split(X[100_000:101_000], 100)
    index, tree = nc.kernels.NeighborIndex(rows), cKDTree(rows)
    results = compare_speed(
        f"100 batches of 10 queries, {name}",
        lambda: [index.query(batch, 10) for batch in batches],
        "cKDTree",
        min(
            measure_min_time(lambda n=n: [tree.query(batch, 10, workers=n) for batch in batches])
            for n in (1, -1)
        ),
        4,
    )
    expected = tree.query(np.concatenate(batches), 10)[0]
    assert_allclose(np.concatenate([result.distances for result in results]), expected, atol=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/status")
@pytest.mark.parametrize(
    ("metric", "shape"),
    [
        ("euclidean", (200_000, 128)),
        ("cosine", (50_000, 768)),
        ("euclidean", (1_000_000, 14)),
    ],
    ids=str,
)
def test_float32_memory(check_metric, metric, shape):
    command = [sys.executable, "-c", MEMORY_SCRIPT, metric, *map(str, shape)]
    check_metric(
        "peak memory of a {} index / float32 {:,} x {:,}".format(metric, *shape),
        float(subprocess.check_output(command)),
        maximum=1.5,
    )
