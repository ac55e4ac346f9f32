import pickle

import numpy as np
import pytest

import noisecore as nc
from noisecore.learners.forest_regressor import ForestRegressor


def compute_decrease(indicators, is_left):
    def sum_squares(values):
        return ((values - values.mean(axis=0)) ** 2).sum()

    total = sum_squares(indicators)
    decrease = total - sum_squares(indicators[is_left]) - sum_squares(indicators[~is_left])
    return decrease - total / (len(indicators) - 1)


@pytest.mark.parametrize("is_regression", [False, True])
def test_gain_of_a_stump_is_the_out_of_bag_decrease_above_chance(is_regression):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1))
    y = np.digitize(X[:, 0] + rng.normal(size=300), [-1, 1])
    forest_class = ForestRegressor if is_regression else nc.ForestClassifier
    stump = forest_class(1, max_depth=1, oob_score=True, random_state=0).fit(X, y)
    predictions = stump.oob_prediction_ if is_regression else stump.oob_decision_function_[:, 0]
    rows = ~np.isnan(predictions)
    indicators = y[:, None] / 4 if is_regression else np.eye(3)[y]
    expected = compute_decrease(indicators[rows], stump.apply(X)[rows, 0] == 1) / 300
    assert stump.out_of_bag_gains_ == pytest.approx([expected])


@pytest.mark.parametrize("forest_class", [nc.ForestClassifier, ForestRegressor])
@pytest.mark.parametrize("level_count", [20, 1000])
def test_many_levels_earn_no_importance(forest_class, level_count):
    rng = np.random.default_rng(0)
    flag = rng.integers(2, size=1000)
    X = np.column_stack([flag, rng.integers(level_count, size=1000), rng.normal(size=(1000, 3))])
    y = rng.random(1000) < 0.35 + 0.3 * flag
    forest = forest_class(50, categorical_features=[1], random_state=0).fit(X, y)
    assert forest.impurity_importances_[1] > forest.impurity_importances_[0]
    assert forest.feature_importances_[0] > 0.5


def test_a_pickled_forest_has_importances_and_no_training_rows():
    X = np.random.default_rng(0).normal(size=(20_000, 20))
    forest = nc.ForestClassifier(2, max_depth=2, max_bins=4, random_state=0).fit(X, X[:, 0] > 0)
    data = pickle.dumps(forest)
    assert len(data) < 10_000
    assert np.array_equal(pickle.loads(data).feature_importances_, forest.feature_importances_)
