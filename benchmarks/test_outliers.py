"""LOF and neighbour editing against scikit-learn and imbalanced-learn; all scores on jit-szz."""

import numpy as np
import pytest
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import minmax_scale

import noisecore as nc
from benchmarks import inputs
from noisecore.outliers import METHODS


@pytest.fixture(scope="module")
def defects():
    """Scaled beforehand, so that both sides measure the same distances."""
    X, y = nc.datasets.make_defects(100_000, 21, random_state=0)
    return minmax_scale(X), y


@pytest.fixture(scope="module")
def jit_szz():
    return inputs.load_jit_szz()[1:]


def test_lof(compare_speed, defects):
    X, _ = defects
    scores = compare_speed(
        "LOF, 100,000 x 21",
        lambda: nc.outlier_scores(X, method="lof"),
        "scikit-learn",
        lambda: LocalOutlierFactor(n_jobs=-1).fit(X),
        target=10,
    )
    assert np.isfinite(scores).all()


@pytest.mark.parametrize(
    ("method", "peer"), [("edited", EditedNearestNeighbours), ("tomek", TomekLinks)]
)
def test_editing(compare_speed, defects, method, peer):
    row_filter = nc.NeighborFilter(method, scheme="all", keep_rarest=True)
    _, kept = compare_speed(
        f"{method} neighbours, 100,000 x 21",
        lambda: row_filter.fit_resample(*defects),
        "imbalanced-learn",
        lambda: peer(n_jobs=-1).fit_resample(*defects),
        target=10,
    )
    assert 50_000 < len(kept) < 100_000


@pytest.mark.parametrize("method", METHODS)
def test_scores_on_jit_szz(benchmark, jit_szz, method):
    scores = benchmark.pedantic(nc.outlier_scores, (*jit_szz, method), {"random_state": 0})
    assert np.isfinite(scores).all() and np.ptp(scores) > 0
