from importlib import import_module

import numpy as np
import polars as pl
import pytest

from noisecore.audit.roles import find_roles
from noisecore.table import encode_labels, encode_table

NAMES = ["commitId", "File-Name", "year", "Unnamed: 0", "#", "created_at", "n_bugs", "No.", "loc"]


@pytest.mark.parametrize("seed", range(10))
def test_screening_loses_no_role(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(30, 900)
    y = rng.integers(rng.integers(2, 4), size=row_count)
    is_exception = np.arange(row_count) < rng.integers(0, 2 + row_count // 100)
    columns = [
        np.where(is_exception, 7.5, y * rng.integers(1, 9, row_count) if seed % 2 else y),
        np.where(y == 0, np.nan, rng.random(row_count)),
        np.where(rng.random(row_count) < 0.1, np.nan, np.arange(row_count)),
        rng.permutation(row_count).astype(float),
        rng.integers(1990, 2020, row_count).astype(float),
    ]
    named_columns = {name: columns[rng.integers(3, 5)] for name in NAMES}
    table = encode_table(pl.DataFrame(named_columns | {f"x{i}": c for i, c in enumerate(columns)}))
    arguments = table, encode_labels(y, row_count), "bug", row_count
    roles = find_roles(*arguments)
    monkeypatch.setattr(
        import_module(find_roles.__module__), "_screen_columns", lambda *_: slice(None)
    )
    assert roles == find_roles(*arguments)
    assert roles["x2"].kind == "identifier"


@pytest.mark.parametrize("seed", range(3))
def test_screening_loses_no_role_of_a_wide_table(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2 + seed, size=120)
    texts = {f"x{index}": rng.choice(["AA", "AB", "BB"], 120) for index in range(120)} | {
        "two_per_class": (2 * y + rng.integers(2, size=120)).astype(str),
        "constant_but_one": np.where(y == 0, rng.choice(list("abc"), 120), y.astype(str)),
        "sampled": rng.choice(["2020-01-01", "2021-05-06"], 120),
        "source": rng.choice(["src/a.c", "src/b.c"], 120),
        "rare": [*"abcdefg", *[None] * 113],
        "many": np.arange(120).astype(str),
        "user_id": rng.choice(["p", "q"], 120),
    }
    arguments = encode_table(pl.DataFrame(texts)), encode_labels(y, 120), "bug", 120
    assert list(find_roles(*arguments)) == list(texts)[120:]
