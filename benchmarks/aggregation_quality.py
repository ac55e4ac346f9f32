"""Print how far each aggregator's Kendall cost lies above the best found, on PrefLib's rankings.

Usage: python -m benchmarks.aggregation_quality
"""

import numpy as np

import noisecore as nc
from tests.shared_data import get_shared_directory

METHODS = ("local_search", "copeland", "mc4", "borda", "best_input")
MAX_ITEMS = 2000

if __name__ == "__main__":
    costs = []
    for path in sorted((get_shared_directory() / "data/ranks").glob("0*")):
        ranks, weights, _ = nc.read_preflib(path)
        if ranks.shape[1] <= MAX_ITEMS:
            options = {"ranks": ranks, "weights": weights, "random_state": 0}
            costs.append([nc.aggregate_ranks(method=name, **options).cost for name in METHODS])
    excess = np.array(costs) / np.min(costs, axis=1, keepdims=True) - 1
    print(f"{len(costs)} files")
    for name, column in zip(METHODS, excess.T, strict=True):
        print(f"{name:<13} median {np.median(column):6.1%}  maximum {column.max():6.1%}")
