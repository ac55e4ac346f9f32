import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from tests.reference.gini import compute_impurity, compute_min_impurity

X, y = make_classification(
    600, 8, n_informative=3, n_redundant=0, shuffle=False, flip_y=0.05, random_state=0
)


def make_forest(n_estimators=20, **options):
    return nc.ForestClassifier(n_estimators, **{"random_state": 0, **options})


def make_tree(**options):
    return make_forest(1, bootstrap=False, max_features=None, **options)


@parametrize_with_checks([nc.ForestClassifier(5)])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(st.integers(0, 10**6), st.sampled_from([12, 60, 300]), st.integers(2, 4), st.integers(1, 5))
def test_a_stump_finds_the_best_split(seed, n_rows, n_classes, min_samples_leaf):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, [3, 20, 100, 5], size=(n_rows, 4)).astype(float)
    table[rng.random(table.shape) < 0.15] = np.nan
    labels, weights = rng.integers(n_classes, size=n_rows), rng.uniform(0.1, 3, n_rows)
    # Sorting categories is exact for two classes and unconstrained leaves.
    is_categorical = np.array([False, False, False, n_classes == 2 and min_samples_leaf == 1])
    stump = make_tree(
        max_depth=1, min_samples_leaf=min_samples_leaf, categorical_features=is_categorical
    )
    leaves = stump.fit(table, labels, weights).apply(table)[:, 0]
    best = compute_min_impurity(table, labels, weights, is_categorical, min_samples_leaf)
    assert compute_impurity(leaves, labels, weights) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("n_columns", [6, 80])
def test_a_tree_equals_scikit_learns(n_columns):
    rng = np.random.default_rng(1)
    table = rng.integers(200, size=(3000, n_columns))
    labels = (table[:, :4].sum(axis=1) + rng.normal(0, 60, 3000)) // 200 % 3
    weights = rng.uniform(0.5, 2, 3000)
    options = {"max_depth": 5, "min_samples_leaf": 20}
    model = make_tree(**options).fit(table, labels, weights)
    reference_model = DecisionTreeClassifier(**options, random_state=0).fit(table, labels, weights)
    np.testing.assert_allclose(
        model.predict_proba(table), reference_model.predict_proba(table), atol=1e-5
    )
    np.testing.assert_allclose(
        model.feature_importances_, reference_model.feature_importances_, atol=1e-5
    )


def test_output_is_bit_identical_across_threads_row_order_and_pickling():
    table, labels = nc.datasets.make_defects(5000, 10, random_state=0)
    order = np.random.default_rng(0).permutation(5000)
    single_threaded = make_forest(n_jobs=1, oob_score=True).fit(table, labels)
    multi_threaded = pickle.loads(
        pickle.dumps(make_forest(n_jobs=3, oob_score=True).fit(table, labels))
    )
    shuffled = make_forest().fit(table[order], labels[order])
    assert np.array_equal(
        single_threaded.oob_decision_function_,
        multi_threaded.oob_decision_function_,
        equal_nan=True,
    )
    for other in multi_threaded, shuffled:
        assert np.array_equal(single_threaded.predict_proba(table), other.predict_proba(table))
        assert np.array_equal(single_threaded.feature_importances_, other.feature_importances_)
    reseeded = make_forest(random_state=1).fit(table, labels)
    assert not np.array_equal(single_threaded.feature_importances_, reseeded.feature_importances_)


def test_constant_and_empty_columns_are_ignored():
    padded = np.column_stack([np.ones(600), X, np.full(600, np.nan)])
    baseline, other = make_forest().fit(X, y), make_forest().fit(padded, y)
    assert np.array_equal(baseline.predict_proba(X), other.predict_proba(padded))
    assert other.feature_importances_ == pytest.approx([0, *baseline.feature_importances_, 0])
    assert make_forest().fit(padded[:, :1], y).predict_proba([[1.0]])[0] == pytest.approx(
        0.5, abs=0.03
    )


@pytest.mark.parametrize("transformed", [X * 1e300, X + 1e9])
def test_leaves_are_invariant_to_scale_and_shift(transformed):
    assert np.array_equal(
        make_forest().fit(transformed, y).apply(transformed), make_forest().fit(X, y).apply(X)
    )


def test_categories_split_as_sets_and_an_unknown_one_counts_as_missing():
    frame = pd.DataFrame({"letter": [*"abcdef", None] * 20})
    labels = np.where(frame["letter"].isin([*"acef"]), "yes", "no")
    stump = make_tree(max_depth=1).fit(frame, labels)
    assert stump.score(frame, labels) == 1
    assert stump.predict(pd.DataFrame({"letter": ["z"]})).tolist() == ["no"]


@pytest.mark.parametrize(("threshold", "expected"), [(20, 1), (80, 0)])
def test_missing_value_unseen_in_training_goes_to_the_larger_child(threshold, expected):
    column = np.arange(100.0)[:, None]
    assert make_tree().fit(column, column[:, 0] > threshold).predict([[np.nan]]) == expected


def test_out_of_bag_votes_exclude_in_bag_trees():
    random_labels = np.random.default_rng(0).integers(2, size=600)
    fitted = make_forest(50, oob_score=True).fit(X, random_labels)
    assert fitted.score(X, random_labels) > 0.99
    assert fitted.oob_score_ == pytest.approx(0.5, abs=0.07)
    assert make_forest(50, oob_score=True).fit(X, y).oob_score_ > 0.78


def test_groups_and_duplicates_are_sampled_together():
    duplicated, random_labels = (
        np.tile(X, (3, 1)),
        np.tile(np.random.default_rng(0).integers(2, size=600), 3),
    )
    groups = np.tile(np.arange(600), 3).astype(str)
    assert make_forest(oob_score=True).fit(duplicated, random_labels).oob_score_ > 0.95
    assert (
        make_forest(oob_score=True, group_duplicates=True).fit(duplicated, random_labels).oob_score_
        < 0.57
    )
    assert (
        make_forest(oob_score=True).fit(duplicated, random_labels, groups=groups).oob_score_ < 0.57
    )


@pytest.mark.parametrize(("max_samples", "fraction"), [(None, 1), (0.2, 0.2), (300, 0.5)])
def test_max_samples_sets_the_size_of_a_bag(max_samples, fraction):
    single = make_forest(1, max_samples=max_samples, oob_score=True).fit(X, y)
    in_bag = np.isnan(single.oob_decision_function_[:, 0])
    assert in_bag.mean() == pytest.approx(1 - np.exp(-fraction), abs=0.04)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_depth_leaf_size_and_bins_limit_a_tree(splitter):
    def compute_leaf_sizes(table=X, **options):
        leaves = make_tree(splitter=splitter, **options).fit(table, y).apply(table)
        return np.unique(leaves, return_counts=True)[1]

    assert compute_leaf_sizes().min() == 1
    assert compute_leaf_sizes(min_samples_leaf=15).min() >= 15
    assert 2 < len(compute_leaf_sizes(max_depth=2)) <= 4
    assert compute_leaf_sizes(min_weight_fraction_leaf=0.1).min() >= 60
    assert len(compute_leaf_sizes(X[:, :1], max_bins=5)) == 5


@pytest.mark.parametrize("option", [{"splitter": "random"}, {"max_features": 1}])
def test_random_thresholds_and_columns_make_stumps_differ(option):
    def count_distinct_stumps(**options):
        stumps = make_forest(
            **{"bootstrap": False, "max_depth": 1, "max_features": None, **options}
        )
        return np.unique(stumps.fit(X, y).apply(X), axis=1).shape[1]

    assert count_distinct_stumps() == 1
    assert count_distinct_stumps(**option) > 4


@pytest.mark.parametrize(("rule", "count"), [("sqrt", 2), ("log2", 3), (0.5, 4), (None, 8)])
def test_max_features_rules(rule, count):
    fitted = [make_forest(3, max_features=value).fit(X, y).apply(X) for value in (rule, count)]
    assert np.array_equal(*fitted)


@pytest.mark.parametrize(
    ("class_weight", "scale", "expected"),
    [(None, None, 0.1), ("balanced", None, 0.5), ({"b": 27}, None, 0.75), (None, 1e300, 0.5)],
)
def test_class_and_row_weights_change_leaf_probabilities(class_weight, scale, expected):
    labels = np.array(["a"] * 90 + ["b"] * 10)
    weights = scale and scale * np.where(labels == "b", 9, 1)
    fitted = make_tree(class_weight=class_weight).fit(np.zeros((100, 1)), labels, weights)
    assert fitted.predict_proba([[0]])[0, 1] == pytest.approx(expected)


def test_recursive_elimination_keeps_the_informative_columns():
    assert RFE(make_forest(), n_features_to_select=3).fit(X, y).get_support(True).tolist() == [
        0,
        1,
        2,
    ]


def test_verbose_shows_progress(capsys):
    make_forest(verbose=True).fit(X, y)
    assert "Forest" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        {"n_estimators": 0},
        {"max_features": "half"},
        {"max_features": 1.5},
        {"max_depth": 0},
        {"min_samples_leaf": 0},
        {"splitter": "extra"},
        {"max_samples": 0.0},
        {"max_bins": 256},
        {"class_weight": {"other": 2}},
        {"class_weight": {0: 0, 1: 0}},
        {"oob_score": True, "bootstrap": False},
    ],
)
def test_invalid_parameter_error_names_the_parameter(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_forest(**options).fit(X, y)


@pytest.mark.parametrize("groups", [[1, 2], [None] * 600])
def test_invalid_groups_are_rejected(groups):
    with pytest.raises(ValueError, match="groups"):
        make_forest().fit(X, y, groups=groups)
