"""The public data sets that tests and benchmarks use. They are not part of the repository."""

import os
from pathlib import Path

import polars as pl
import pytest

import noisecore as nc

SHARED = Path(os.environ.get("NOISECORE_SHARED", Path(__file__).parents[2] / "shared"))


def get_shared_directory():
    if not (SHARED / "data").is_dir():
        reason = f"no real data in {SHARED}; set NOISECORE_SHARED"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED


def load_arff(relative_path):
    """Return a polars frame of features, and the last column as labels."""
    frame = nc.read_table(get_shared_directory() / "data" / relative_path)
    return frame[:, :-1], frame[:, -1]


def load_jm1():
    X, y = load_arff("defect/nasa-original/JM1.arff")
    return X.to_numpy().astype(float), (y == "Y").to_numpy().astype(int)


def load_paper_jm1():
    """JM1 as Khoshgoftaar and Rebours prepared it: 8,861 rows by 13 metrics."""
    X, y = load_arff("defect/nasa-original/JM1.arff")
    metrics = [name for name in X.columns if not name.startswith("HALSTEAD_")]
    frame = (
        X.select(*metrics, faulty=y == "Y")
        .filter(pl.col("NUM_OPERATORS") != 0)
        .filter(pl.col("faulty").n_unique().over(metrics) == 1)
    )
    return frame.select(metrics).to_numpy().astype(float), frame["faulty"].to_numpy().astype(int)


def load_jit_szz():
    """All ten projects: 126,526 changes by 14 metrics."""
    files = sorted((get_shared_directory() / "data/defect/jit-szz").glob("*.csv"))
    frames = [pl.read_csv(file, infer_schema_length=None) for file in files]
    frame = pl.concat(frames, how="vertical_relaxed")
    X = frame.select(pl.exclude("^buggy_.*$")).to_numpy().astype(float)
    return X, (frame["buggy_RA"] == "buggy").to_numpy().astype(int)
