"""Benchmark tables: real if the data directory exists, otherwise generated in the same shape."""

import numpy as np

import noisecore as nc
from tests import shared_data

HAS_REAL_DATA = (shared_data.SHARED / "data").is_dir()


def _load_or_generate(name, load, n_rows, n_columns):
    """Return the table's name for the report, X and y."""
    if HAS_REAL_DATA:
        return name, *load()
    return f"generated like {name}", *nc.datasets.make_defects(n_rows, n_columns, random_state=0)


def load_jm1():
    return _load_or_generate("JM1", shared_data.load_jm1, 10_878, 21)


def load_paper_jm1():
    return _load_or_generate("JM1", shared_data.load_paper_jm1, 8_861, 13)


def load_jit_szz():
    return _load_or_generate("jit-szz", shared_data.load_jit_szz, 126_526, 14)


def make_genotypes(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.binomial(2, rng.uniform(0.05, 0.5, n_columns), (n_rows, n_columns)).astype(np.int8)
    return X, (X[:, 0] + X[:, 1]) % 2
