import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from noisecore.learners.forest_regressor import ForestRegressor

X, y = make_friedman1(500, 7, noise=0.5, random_state=0)


def make_tree(**options):
    return ForestRegressor(1, bootstrap=False, random_state=0, **options)


@parametrize_with_checks([ForestRegressor(5)])
def test_estimator_checks(estimator, check):
    check(estimator)


def compute_squared_error(is_left, target, weights):
    return sum(
        np.sum(
            weights[side] * (target[side] - np.average(target[side], weights=weights[side])) ** 2
        )
        for side in (is_left, ~is_left)
        if side.any()
    )


@given(st.integers(0, 10**6), st.sampled_from([12, 150]))
def test_a_stump_finds_the_best_split(seed, n_rows):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, [3, 20, 4], size=(n_rows, 3)).astype(float)
    table[:, :2][rng.random((n_rows, 2)) < 0.15] = np.nan
    target, weights = rng.normal(1e6, 1, n_rows), rng.uniform(0.1, 3, n_rows)
    splits = [
        (column <= threshold) | (np.isnan(column) & missing_goes_left)
        for column in table.T[:2]
        for threshold in range(20)
        for missing_goes_left in (False, True)
    ] + [subset >> table[:, 2].astype(int) & 1 == 1 for subset in range(8)]
    stump = make_tree(max_depth=1, categorical_features=[2]).fit(table, target, weights)
    assert compute_squared_error(stump.apply(table)[:, 0] == 1, target, weights) == pytest.approx(
        min(compute_squared_error(split, target, weights) for split in splits), rel=1e-6
    )


@pytest.mark.parametrize("n_columns", [6, 80])
def test_a_tree_equals_scikit_learns(n_columns):
    rng = np.random.default_rng(1)
    table = rng.integers(200, size=(2000, n_columns))
    target, weights = table[:, :4].sum(axis=1) + rng.normal(0, 60, 2000), rng.uniform(0.5, 2, 2000)
    options = {"max_depth": 5, "min_samples_leaf": 20}
    model = make_tree(**options).fit(table, target, weights)
    reference = DecisionTreeRegressor(**options, random_state=0).fit(table, target, weights)
    np.testing.assert_allclose(model.predict(table), reference.predict(table), rtol=1e-6)
    np.testing.assert_allclose(
        model.feature_importances_, reference.feature_importances_, atol=1e-6
    )


@pytest.mark.parametrize("target", [y * 1e306, y * 1e-310, np.append(y[:-1], 1e30), 0 * y + 0.1])
def test_a_full_tree_reproduces_targets_of_any_scale(target):
    assert np.array_equal(make_tree().fit(X, target).predict(X), target)


def test_predictions_are_bit_identical_across_threads_and_row_order():
    order = np.random.default_rng(0).permutation(len(y))
    expected = ForestRegressor(20, random_state=0, n_jobs=1).fit(X, y).predict(X)
    shuffled = ForestRegressor(20, random_state=0, n_jobs=3).fit(X[order], y[order])
    assert np.array_equal(shuffled.predict(X), expected)


def test_out_of_bag_score_estimates_the_test_score():
    model = ForestRegressor(50, oob_score=True, random_state=0).fit(X, y)
    test_score = model.score(*make_friedman1(2000, 7, noise=0.5, random_state=1))
    assert test_score > 0.78
    assert model.oob_score_ == pytest.approx(test_score, abs=0.04)


def test_a_text_target_is_rejected():
    with pytest.raises(ValueError, match="y"):
        make_tree().fit(X, pd.Series(["a", "b"] * 250))
