import numpy as np
import pytest
from scipy import stats
from sklearn.utils import Bunch

import noisecore as nc
from noisecore.datasets import make_defects


def test_resembles_defect_metrics():
    X, y = make_defects(5000, 12, random_state=0)
    assert (X.shape, X.dtype, set(y)) == ((5000, 12), np.float64, {0, 1})
    assert X.min() >= 0 and (stats.skew(X) > 2).all()
    assert (X[:, 0] == X[:, 0].round()).all() and (X[:, 2] != X[:, 2].round()).any()
    assert np.median(stats.spearmanr(X).statistic) > 0.5
    assert np.median(X[y == 1], axis=0).sum() > 2 * np.median(X[y == 0], axis=0).sum()


@pytest.mark.parametrize(("faulty", "flip", "duplicates"), [(0.15, 0.05, 0.15), (0.4, 0, 0)])
def test_matches_requested_fractions(faulty, flip, duplicates):
    fractions = {"faulty": faulty, "flip": flip, "duplicates": duplicates}
    X, y, flipped = make_defects(4000, **fractions, return_flipped=True, random_state=1)
    assert flipped.mean() == flip
    assert (y ^ flipped).mean() == pytest.approx(faulty, abs=0.002)
    assert 1 - len(np.unique(X, axis=0)) / len(X) == pytest.approx(duplicates, abs=0.002)
    assert not nc.audit(X, y ^ flipped).conflict_mask.any()


def test_output_depends_on_seed_but_not_on_n_jobs():
    serial, parallel, other_seed = (
        make_defects(60_000, random_state=seed, n_jobs=n_jobs)[0]
        for seed, n_jobs in [(0, 1), (0, 2), (1, 2)]
    )
    assert np.array_equal(serial, parallel) and not np.array_equal(serial, other_seed)


@pytest.mark.parametrize("parameters", [{"n_samples": 0}, {"flip": 2}, {"duplicates": 0.6}])
def test_rejects_invalid_parameters(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        make_defects(**parameters)


def test_fetch_nasa(monkeypatch, tmp_path):
    calls = []

    def fetch_openml(**arguments):
        calls.append((arguments["data_id"], arguments["data_home"]))
        return Bunch(
            data=np.array([[1, np.nan], [3, 4]]),
            target=np.array(["true", "false"], dtype=object),
            feature_names=["loc", "v(g)"],
            details={"name": {1053: "jm1", 1067: "kc1"}.get(arguments["data_id"], "other")},
        )

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch_openml)
    X, y = nc.datasets.fetch_nasa()
    assert (X.shape, y.tolist()) == ((2, 2), [1, 0])
    X, _ = nc.datasets.fetch_nasa("KC1", as_frame=True, data_home=tmp_path)
    assert X["loc"].to_list() == [1, 3]
    with pytest.raises(ValueError, match="1068 is 'other', not 'pc1'"):
        nc.datasets.fetch_nasa("pc1")
    with pytest.raises(ValueError, match="name must be one of"):
        nc.datasets.fetch_nasa("jm2")
    assert calls == [(1053, None), (1067, tmp_path), (1068, None)]
