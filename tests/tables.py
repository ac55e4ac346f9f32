"""Small edge-case tables, and the neighbour searches that each kind supports."""

import numpy as np

SEARCHES = {
    "smooth": ["tree", "tiles", "bytes", "shorts"],
    "counts": ["tree", "tiles", "bytes", "shorts"],
    "categories": ["tree", "tiles", "bits"],
    "mixed": ["tree", "tiles"],
    "missing": ["tree", "tiles"],
}
KINDS_AND_SEARCHES = [(kind, search) for kind in SEARCHES for search in SEARCHES[kind]]


def make_edge_case_table(kind, seed=0, n_rows=150, n_columns=9):
    """Return X, y and a categorical mask. Includes duplicates and classes of 1 and 3 rows."""
    rng = np.random.default_rng(seed)
    shape = (n_rows, n_columns)
    X = rng.normal(size=shape) if kind == "smooth" else np.floor(rng.lognormal(0.5, 1, shape))
    categorical = np.full(n_columns, kind == "categories")
    if kind in ("mixed", "missing"):
        categorical[::3] = True
    X[:, categorical] %= 5
    y = (X[:, -1] + rng.normal(size=n_rows) > np.median(X[:, -1]) + 0.5).astype(int)
    y[rng.permutation(n_rows)[:4]] = [2, 3, 3, 3]
    if kind == "missing":
        X[rng.random(shape) < 0.12] = np.nan
        X[y == 3, 0] = np.nan
    X[rng.integers(n_rows, size=n_rows // 4)] = X[rng.integers(5, size=n_rows // 4)]
    return X, y, categorical
