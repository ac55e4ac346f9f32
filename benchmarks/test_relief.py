"""ReliefF and MultiSURF against fast-select and skrebate."""

import numpy as np
import pytest
from sklearn.datasets import make_classification

import noisecore as nc
from benchmarks import inputs

fast_select = pytest.importorskip("fast_select")


def warm_up_peer(peer, X, y):
    """Compile the peer's kernels on a subsample, and return a function that runs the full fit."""
    peer.fit(X[:: len(X) // 50], y[:: len(X) // 50])
    return lambda: peer.fit(X, y)


def compare_relieff(compare_speed, name, X, y, target, **parameters):
    peer = fast_select.ReliefF(n_neighbors=10, backend="cpu")
    selector = nc.ReliefF(**parameters)
    compare_speed(
        f"ReliefF, {name}",
        lambda: selector.fit(X, y),
        "fast-select",
        warm_up_peer(peer, X, y),
        target,
    )
    # The peer breaks ties by row order, and treats low-cardinality columns as categorical.
    assert np.corrcoef(selector.feature_importances_, peer.feature_importances_)[0, 1] > 0.8


def test_jm1(compare_speed):
    compare_relieff(compare_speed, *inputs.load_jm1(), 8)


def test_jit_szz(compare_speed):
    compare_relieff(compare_speed, *inputs.load_jit_szz(), 40)


@pytest.mark.parametrize("shape", [(20_000, 100), (2_000, 5_000)], ids=str)
def test_many_columns(compare_speed, shape):
    compare_relieff(
        compare_speed,
        "{:,} x {:,}".format(*shape),
        *make_classification(*shape, random_state=0),
        14,
    )


def test_genotypes(compare_speed):
    X, y = inputs.make_genotypes(2_000, 10_000)
    compare_relieff(
        compare_speed, "genotypes 2,000 x 10,000", X, y, 200, categorical_features="all"
    )


def test_genotypes_as_integers(compare_speed):
    X, y = inputs.make_genotypes(2_000, 10_000)
    selector = compare_speed(
        "ReliefF, genotypes as integers",
        lambda: nc.ReliefF().fit(X, y),
        "as categories",
        lambda: nc.ReliefF(categorical_features="all").fit(X, y),
        1 / 1.5,
    )
    assert selector.search_ == "bits"


def test_half_missing(compare_speed):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(25_000, 14))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    incomplete = np.where(rng.random(X.shape) < 0.5, np.nan, X)
    selector = compare_speed(
        "ReliefF, 25,000 x 14, half missing",
        lambda: nc.ReliefF().fit(incomplete, y),
        "complete table",
        lambda: nc.ReliefF().fit(X, y),
        1 / 4,
    )
    assert selector.ranking_[0] == 1


def test_missing_values(compare_speed):
    peer = pytest.importorskip("skrebate").ReliefF(n_neighbors=10, n_jobs=-1)
    name, X, y = inputs.load_jm1()
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    # The peer needs about an hour for the full table, so the ratio is a lower bound.
    selector = compare_speed(
        f"ReliefF, {name}, 5% missing",
        lambda: nc.ReliefF().fit(X, y),
        "skrebate, 1/8 of it",
        lambda: peer.fit(X[::8], y[::8]),
        100,
    )
    assert np.isfinite(selector.feature_importances_).all()


def test_multisurf(compare_speed):
    name, X, y = inputs.load_jm1()
    peer = warm_up_peer(fast_select.MultiSURF(backend="cpu"), X, y)
    selector = compare_speed(
        f"MultiSURF, {name}", lambda: nc.MultiSURF().fit(X, y), "fast-select", peer, 4
    )
    assert selector.feature_importances_.any()
