"""``AutoSelector``: what it finds, what it ignores, and what does not change its result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import noisecore as nc


def fit_selector(X, y, sample_weight=None, groups=None, **parameters):
    selector = nc.AutoSelector(random_state=0, **{"n_folds": 3} | parameters)
    return selector.fit(X, y, sample_weight, groups)


def get_selected(selector):
    return selector.get_support(indices=True).tolist()


def make_normal(row_count, column_count):
    return np.random.default_rng(0).normal(size=(row_count, column_count))


def assert_same_result(first, second):
    for name in ("ranking_", "support_", "validation_scores_", "selection_frequencies_"):
        assert_array_equal(getattr(first, name), getattr(second, name))


def test_finds_main_effect_interaction_and_redundancy():
    X = make_normal(1200, 8)
    y = X[:, 0] + np.sign(X[:, 2] * X[:, 5]) > 0
    X[:, 3] = X[:, 0] + 0.5 * X[:, 3]
    selector = fit_selector(X, y)
    assert get_selected(selector) == [0, 2, 5]
    assert selector.interactions_.tolist() == [[2, 5]]
    assert selector.redundant_with_.tolist() == [-1, -1, -1, 0, -1, -1, -1, -1]
    assert selector.decisions_[[0, 1, 3]].tolist() == ["selected", "uninformative", "redundant"]
    assert selector.selection_frequencies_.tolist() == selector.support_.tolist()
    assert_array_equal(np.argsort(-selector.feature_importances_), np.argsort(selector.ranking_))


def test_independent_column_below_the_requested_count_is_weak():
    X = make_normal(1000, 3)
    selector = fit_selector(X, 2 * X[:, 0] + X[:, 1] > 0, n_features_to_select=1)
    assert selector.decisions_.tolist() == ["selected", "weak", "uninformative"]


def test_finds_a_pure_interaction_beyond_the_candidate_pool():
    X = make_normal(400, 130) > 0
    assert get_selected(fit_selector(X, X[:, 17] ^ X[:, 120])) == [17, 120]


def test_validation_curve_does_not_leak_on_wide_noise():
    selector = fit_selector(make_normal(60, 1000), np.arange(60) % 2)
    assert selector.validation_scores_.max() < 0.05


@pytest.mark.parametrize("level_count", [20, 100, 1000])
def test_many_level_noise_loses_to_a_flag(level_count):
    generator = np.random.default_rng(level_count)
    flag = generator.random(1000) < 0.5
    X = pd.DataFrame(
        {"noise": generator.integers(level_count, size=1000).astype(str), "flag": flag}
    )
    selector = fit_selector(X, flag ^ (generator.random(1000) < 0.35))
    assert selector.decisions_.tolist() == ["uninformative", "selected"]


def test_result_is_invariant_to_increasing_transforms_row_order_and_threads():
    X = make_normal(400, 5)
    y, order = X[:, 1] + X[:, 3] * X[:, 4] > 0, np.random.default_rng(1).permutation(400)
    X[::9, 1] = np.nan
    expected = fit_selector(X, y, n_jobs=1, max_samples=300)
    assert_same_result(fit_selector(np.exp(3 * X)[order], y[order], max_samples=300), expected)


@pytest.mark.parametrize("is_discrete", [False, True])
def test_integer_weights_equal_repeated_rows(is_discrete):
    X, weights = make_normal(300, 4), np.random.default_rng(1).integers(4, size=300)
    y = np.where(weights == 3, X[:, 0], X[:, 1]) > 0
    X = X > 0 if is_discrete else X
    weighted = fit_selector(X, y, weights)
    assert_same_result(weighted, fit_selector(X.repeat(weights, axis=0), y.repeat(weights)))
    assert get_selected(weighted) == [0, 1]


@pytest.mark.parametrize("scale", [1e-4, 1000])
def test_weights_select_the_relevant_rows_at_any_scale(scale):
    X, is_heavy = make_normal(600, 3), np.arange(600) < 200
    y = np.where(is_heavy, X[:, 0], X[:, 1]) > 0
    assert get_selected(fit_selector(X, y, scale * np.where(is_heavy, 1, 0.01))) == [0]


def test_duplicates_do_not_leak_between_folds():
    X, y = make_normal(100, 10), np.arange(100) % 2
    assert fit_selector(X.repeat(8, axis=0), y.repeat(8)).validation_scores_.max() < 0.05


def test_contingency_table_is_validated_on_its_observations():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    selector = fit_selector(X, [0, 1, 1, 0], [50] * 4)
    assert get_selected(selector) == [0, 1]
    assert selector.validation_scores_[-1] > 0.8


def test_chance_duplicates_of_sparse_flags_are_split_between_folds():
    X = np.random.default_rng(0).random((2000, 20)) < 0.02
    assert get_selected(fit_selector(X, X[:, :3].any(axis=1))) == [0, 1, 2]


def test_groups_expose_a_column_that_only_identifies_the_group():
    generator, groups = np.random.default_rng(0), np.arange(1200) // 30
    X = pd.DataFrame({"site": groups.astype(str), "signal": generator.normal(size=1200)})
    y = 2 * generator.normal(size=40)[groups] + X.signal > 0
    assert fit_selector(X, y).ranking_.tolist() == [1, 2]
    assert get_selected(fit_selector(X, y, groups=groups)) == [1]


@pytest.mark.parametrize(
    "transform",
    [
        lambda values: np.where(np.arange(300) < 3, 1e9, values),
        lambda values: np.round(200_000 + 30_000 * values).astype(int),
    ],
    ids=["outliers", "prices"],
)
def test_numeric_target(transform):
    X = make_normal(300, 6)
    assert get_selected(fit_selector(X[:, 1:], transform(3 * X[:, 4] + 0.3 * X[:, 0]))) == [3]


def test_more_classes_than_outputs():
    X = make_normal(900, 4)
    y = 5 * np.digitize(X[:, 1], [-0.5, 0.5]) + np.digitize(X[:, 2], [-1, -0.3, 0.3, 1])
    assert get_selected(fit_selector(X, y)) == [1, 2]


def test_sampling_keeps_a_rare_class():
    X = make_normal(20_000, 3)
    selector = fit_selector(X, X[:, 1] > 3, max_samples=200)
    assert get_selected(selector) == [1]
    assert 150 < selector.n_samples_used_ < 250


def test_missingness_is_a_signal():
    X, y = make_normal(200, 3), np.arange(200) % 2
    X[:, 1] = np.where(y, 1, np.nan)
    assert get_selected(fit_selector(X, y)) == [1]


def test_fixed_features_come_first_and_are_complemented():
    X = pd.DataFrame(make_normal(600, 5), columns=list("abcde")).assign(d=7)
    y = X.a + 0.7 * X.c > 0
    selector = fit_selector(X.assign(b=X.a), y, fixed_features=["d", "b"])
    assert selector.ranking_[[3, 1, 2]].tolist() == [1, 2, 3]
    assert get_selected(selector) == [1, 2, 3]
    assert selector.redundant_with_[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tolerance": 1}, "tolerance"),
        ({"n_folds": 1}, "n_folds"),
        ({"max_samples": 5}, "max_samples"),
        ({"fixed_features": [0, 1], "n_features_to_select": 1}, "fixed_features has 2"),
        ({"groups": [0] * 20}, "at least 2 groups"),
        ({"groups": [0, 1]}, "groups"),
        ({"sample_weight": np.arange(20) % 2}, "one class"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_selector(make_normal(20, 3), np.arange(20) % 2, **arguments)
