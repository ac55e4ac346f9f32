"""``AutoSelector`` on tables whose relevant columns are known, and its time against a forest."""

import numpy as np
import pytest
from scipy.io import loadmat

import noisecore as nc
from benchmarks import inputs
from tests.shared_data import SHARED

requires_real_data = pytest.mark.skipif(not inputs.HAS_REAL_DATA, reason="needs NOISECORE_SHARED")


def fit_selector(X, y):
    return nc.AutoSelector(random_state=0).fit(X, y)


def test_time_against_the_forest(compare_speed):
    name, X, y = inputs.load_jit_szz()
    forest = nc.ForestClassifier(random_state=0)
    compare_speed(
        f"AutoSelector, {name}",
        lambda: fit_selector(X, y),
        "forest",
        lambda: forest.fit(X, y),
        0.25,
    )


@pytest.mark.parametrize("path", sorted(SHARED.glob("data/gametes/*")), ids=lambda path: path.name)
def test_interacting_pair_is_first(path):
    frame = nc.read_table(path)
    selector = fit_selector(frame[:, :-1], frame[:, -1])
    assert selector.support_.tolist() == ["P" in name for name in frame.columns[:-1]]


@requires_real_data
@pytest.mark.parametrize(
    ("name", "minimum", "maximum"),
    [("madelon", 5, 25), ("colon", 1, 100), ("leukemia", 1, 100), ("Prostate-GE", 1, 100)],
)
def test_columns_kept_of_wide_tables(check_metric, name, minimum, maximum):
    arrays = loadmat(SHARED / f"data/uci/wide/{name}.mat")
    count = int(fit_selector(arrays["X"], arrays["Y"].ravel()).support_.sum())
    check_metric(f"AutoSelector, columns kept of {name}", count, minimum=minimum, maximum=maximum)


@requires_real_data
def test_capital_gain_is_kept():
    dataset = nc.load_dataset(SHARED / "data/uci/long/adult.data")
    assert "capital-gain" in fit_selector(dataset.X, dataset.y).get_feature_names_out()


@pytest.mark.parametrize("level_count", [20, 100, 1000])
def test_flag_beats_many_level_noise(check_metric, level_count):
    wins = 0
    for generator in map(np.random.default_rng, range(20)):
        X = generator.integers([level_count, 2], size=(1000, 2))
        y = X[:, 1] ^ (generator.random(1000) < 0.4)
        selector = nc.AutoSelector(categorical_features="all", random_state=0).fit(X, y)
        wins += selector.support_.tolist() == [False, True]
    check_metric(f"AutoSelector, wins against {level_count} levels", wins, minimum=19)
