"""What ``OutlierFilter(contamination="auto")`` removes from real tables, and what it finds there.

The constants were chosen on NASA, AEEEM and Eclipse. The rule for extreme values was added after
low recall on these tables too, so they are not fully held out. Run from the repository root:

    python -m benchmarks.outlier_threshold
"""

import numpy as np
import polars as pl

import noisecore as nc
from tests.shared_data import SHARED

METHODS = ["lof", "knn", "isolation_forest", "cl", "kdn"]
# The label column, and a pattern for the other columns that are not features.
FAMILIES = {
    "jira": ("RealBug", "^.*Bug.*$"),
    "promise-ck": ("bug", "^version$"),
    "jit-kamei": ("bug", "^transactionid$"),
    "jit-szz": ("buggy_RA", "^buggy_.*$"),
}
MAX_ROWS, INJECTED_COUNT, INJECTED_FACTOR = 3000, 3, 100


def measure_table(X, y):
    """Return, for each method, the rows removed from ``X`` and the injected outliers found."""
    rng, corrupted = np.random.default_rng(0), X.copy()
    for row in range(INJECTED_COUNT):
        columns = rng.choice(X.shape[1], X.shape[1] // 3, replace=False)
        corrupted[row, columns] = INJECTED_FACTOR * X[:, columns].max(axis=0)
    row_filters = [nc.OutlierFilter(method, random_state=0) for method in METHODS]
    return (
        [row_filter.fit(X, y).noise_mask_.sum() for row_filter in row_filters],
        [item.fit(corrupted, y).noise_mask_[:INJECTED_COUNT].sum() for item in row_filters],
    )


def main():
    results, row_counts = [], []
    for family, (label, excluded) in FAMILIES.items():
        for path in sorted((SHARED / "data/defect" / family).glob("*.csv")):
            frame = pl.read_csv(path, infer_schema_length=None)[:MAX_ROWS]
            X = frame.select(pl.selectors.numeric().exclude(label, excluded)).to_numpy()
            labels = ~frame[label].cast(pl.String).is_in(["0", "false", "clean"]).to_numpy()
            results.append(measure_table(X.astype(float), labels))
            row_counts.append(len(X))
    removed, detected = np.transpose(results, (1, 2, 0))
    print(f"{len(row_counts)} tables, {sum(row_counts):,} rows")
    for method, counts, detected_counts in zip(METHODS, removed, detected, strict=True):
        print(
            f"{method:17} removed {counts.sum() / sum(row_counts):.3%}, "
            f"at most {(counts / row_counts).max():.1%} of a table; "
            f"found {detected_counts.mean() / INJECTED_COUNT:.0%} of the injected rows"
        )


if __name__ == "__main__":
    main()
