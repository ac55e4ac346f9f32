"""The kinds of table in the sweep, and their conversions to other inputs."""

import tempfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

import noisecore as nc

DEFECT_KINDS = ("array", "frame", "categories", "missing", "100 classes", "duplicates")
KINDS = (*DEFECT_KINDS, "embeddings", "counts", "records")
N_COLUMNS = 12
WIDE_KINDS = ("embeddings", "counts")
WIDTH_FACTOR = 4
"""A table of `WIDE_KINDS` has this multiple of `N_COLUMNS`."""

_temporary_directory = tempfile.TemporaryDirectory()
TEMPORARY_DIRECTORY = Path(_temporary_directory.name)


def _make_embeddings(rng, n_rows):
    """Return correlated float32 columns, and five overlapping classes."""
    width = WIDTH_FACTOR * N_COLUMNS
    y = rng.integers(5, size=n_rows)
    latent = rng.normal(size=(n_rows, width)) + 0.5 * rng.normal(size=(5, width))[y]
    mixing = rng.normal(size=(width, width)) / np.sqrt(np.arange(1, width + 1))[:, None]
    return (latent @ mixing).astype(np.float32), y


def _make_counts(rng, n_rows):
    """Return integer columns that are mostly zero, and a class of 5% of the rows."""
    width = WIDTH_FACTOR * N_COLUMNS
    rates = rng.gamma(0.5, size=(n_rows, 1)) * rng.lognormal(-1.5, 1.2, size=width)
    X = rng.poisson(rates)
    risk = np.log1p(X[:, :6]).sum(axis=1) + rng.normal(size=n_rows)
    return X, (risk > np.quantile(risk, 0.95)).astype(int)


def _make_records(rng, n_rows):
    """Return a frame of mixed dtypes, with a 300-level text column, sorted by a text label."""
    columns = {}
    for index, level_count in enumerate([300, 20, 4]):
        codes = rng.zipf(1.3, n_rows) % level_count
        columns[f"text{index}"] = np.char.add("level ", codes.astype(str))
        columns[f"amount{index}"] = rng.lognormal(codes % 3, 1.5).round(2)
        columns[f"rating{index}"] = rng.integers(1, 6, n_rows)
        columns[f"flag{index}"] = rng.random(n_rows) < 0.2
    X = pd.DataFrame(columns)
    risk = np.log1p(X.amount0) + X.rating1 * X.flag2 + rng.normal(size=n_rows)
    y = pd.qcut(risk, [0, 0.6, 0.9, 1], ["low", "medium", "high"]).astype(str).sort_values()
    return X.loc[y.index].reset_index(drop=True), y.reset_index(drop=True)


_GENERATORS = {"embeddings": _make_embeddings, "counts": _make_counts, "records": _make_records}


@lru_cache(2 * len(KINDS))
def make_table(kind, n_rows):
    rng = np.random.default_rng(0)
    if kind in _GENERATORS:
        return _GENERATORS[kind](rng, n_rows)
    X, y = nc.datasets.make_defects(n_rows, N_COLUMNS, random_state=1)
    frame = pd.DataFrame(X, columns=[f"m{i}" for i in range(N_COLUMNS)], copy=False)
    match kind:
        case "frame":
            return frame.copy(), pd.Series(y)
        case "categories":
            names = np.array([f"v{i}" for i in range(7)], dtype=object)
            text = {name: names[frame[name].astype(int) % 7] for name in frame.columns[::2]}
            return frame.assign(**text), y
        case "missing":
            return np.where(rng.random(X.shape) < 0.05, np.nan, X), y
        case "100 classes":
            return X, (X[:, 0] + rng.normal(size=n_rows)).argsort().argsort() * 100 // n_rows
        case "duplicates":
            return X[rng.integers(50, size=n_rows)], y
    return X, y


def to_numeric(X):
    """Encode text columns as integer codes, the fastest conversion for a numeric-only peer."""
    if isinstance(X, np.ndarray) or not len(X.select_dtypes(exclude="number").columns):
        return X
    columns = [
        column if column.dtype.kind in "fib" else column.factorize()[0] for _, column in X.items()
    ]
    return np.column_stack(columns)


def to_imputed(X):
    """Encode as `to_numeric` does, and replace missing values with 0."""
    X = to_numeric(X)
    return np.nan_to_num(X) if isinstance(X, np.ndarray) and np.isnan(X).any() else X


def to_rankings(X, y):
    """Each column scores the rows, which are the items."""
    return (np.ascontiguousarray(X.T),)


def to_predictions(X, y):
    return y, np.roll(y, 1)


def to_regression(X, y):
    """Replace the classes by a continuous target that depends on them."""
    codes = np.unique(y, return_inverse=True)[1]
    return X, codes + np.random.default_rng(0).normal(0, 0.5, len(codes))


def to_effort_arguments(X, y):
    """Return labels, scores and the effort of each row."""
    return y, X[:, 0] / (1 + abs(X[:, 1])), abs(X[:, 1])


def write_csv(X, y):
    pd.DataFrame(X).rename(columns=str).assign(label=np.asarray(y)).to_csv(
        path := TEMPORARY_DIRECTORY / "table.csv", index=False
    )
    return (path,)


def write_nasa_csv(X, y):
    return write_csv(X.rename(columns={"m0": "NUM_OPERATORS"}), y)


def write_parquet_directory(X, y):
    (directory := TEMPORARY_DIRECTORY / "parts").mkdir(exist_ok=True)
    for chunk, rows in enumerate(np.array_split(np.arange(len(y)), 4)):
        pd.DataFrame(X).iloc[rows].rename(columns=str).to_parquet(directory / f"{chunk}.parquet")
    return (directory,)


def write_preflib(X, y):
    items = range(1, len(X) + 1)
    lines = [f"# ALTERNATIVE NAME {item}: item {item}" for item in items]
    lines += ["1: " + ",".join(map(str, order + 1)) for order in X.T.argsort()]
    (path := TEMPORARY_DIRECTORY / "lists.soc").write_text("\n".join(lines))
    return (path,)
