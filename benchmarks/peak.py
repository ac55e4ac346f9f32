"""Each scan kernel's fraction of this CPU's measured peak, on one thread. Needs a C++ compiler.

The fraction counts only the vector operations that the distance needs, over the time of the
complete public call.

Usage: python -m benchmarks.peak
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import noisecore as nc
from benchmarks import inputs
from benchmarks.timing import measure_min_time

VECTOR_BITS = nc.kernels.cpu_info()["vector_bits"]


def measure_peak():
    with tempfile.TemporaryDirectory() as directory:
        source, program = Path(__file__).with_suffix(".cpp"), Path(directory, "peak")
        options = ["-O2", "-march=native", f"-DBYTES={VECTOR_BITS // 8}"]
        subprocess.run(["c++", *options, source, "-o", program], check=True)
        return float(subprocess.check_output(program))


def make_scan(search, **options):
    return lambda X: nc.kernels.nearest_neighbors(
        X, 1, queries=X, metric="manhattan", search=search, n_jobs=1, **options
    )


def main():
    peak = measure_peak()
    print(f"peak: {peak / 1e9:.1f} billion {VECTOR_BITS}-bit operations per second")
    rng = np.random.default_rng(0)
    wide, narrow = rng.uniform(size=(8000, 256)), rng.normal(size=(12_000, 21))
    # The last two fields: vector operations per value, and bits per value.
    for name, call, X, operations, value_bits in [
        ("tiles", make_scan("tiles"), wide[:4000], 3, 32),
        ("shorts", make_scan("shorts"), wide, 2, 16),
        ("bytes", make_scan("bytes"), wide, 2, 8),
        (
            "bits",
            make_scan("bits", categorical_features="all"),
            inputs.make_genotypes(4000, 4096)[0],
            10,
            1,
        ),
        ("Parzen", lambda X: nc.kernels.parzen_log_density(X, X, n_jobs=1), narrow, 3, 32),
    ]:
        values_per_second = len(X) * X.size / measure_min_time(lambda call=call, X=X: call(X))
        fraction = values_per_second * operations * value_bits / VECTOR_BITS / peak
        print(f"{name:<8} {values_per_second / 1e9:6.1f} billion values/s  {fraction:4.0%} of peak")


if __name__ == "__main__":
    main()
