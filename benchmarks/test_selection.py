"""Boruta against BorutaPy, and mRMR against fast-select."""

import numpy as np
import pytest
from boruta import BorutaPy
from fast_select import mRMR
from sklearn.ensemble import RandomForestClassifier

import noisecore as nc
from benchmarks import inputs


def test_boruta(compare_speed):
    name, X, y = inputs.load_jm1()
    forest = RandomForestClassifier(max_depth=5, n_jobs=-1)
    peer = BorutaPy(forest, n_estimators="auto", random_state=0)
    selector = nc.Boruta(random_state=0)
    compare_speed(
        f"Boruta, {name}", lambda: selector.fit(X, y), "BorutaPy", lambda: peer.fit(X, y), 10
    )
    assert selector.confirmed_.sum() >= 0.8 * peer.support_.sum()


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_levels", "count"),
    [(2000, 1000, 3, 50), (2000, 500, 10, 250), (100_000, 21, 10, 10), (500, 30, 5, 10)],
)
def test_mrmr(compare_speed, n_rows, n_columns, n_levels, count):
    rng = np.random.default_rng(0)
    X = rng.integers(n_levels, size=(n_rows, n_columns))
    y = (X[:, :5].sum(axis=1) > 2.5 * (n_levels - 1)).astype(int)
    selector, peer = nc.InformationSelector(count), mRMR(count, backend="cpu").fit(X, y)
    name = f"mRMR, {count} of {n_rows:,} x {n_columns:,}, {n_levels} levels"
    compare_speed(name, lambda: selector.fit(X, y), "fast-select", lambda: peer.fit(X, y), 2)
    # The peer computes the published criterion.
    selector.set_params(bias_correction=False).fit(X, y)
    assert np.argsort(selector.ranking_)[:5].tolist() == peer.top_features_[:5].tolist()
