"""LabelNoiseFilter on awkward tables, with groups, on new rows, and with soft labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import noisecore as nc

X, TRUE = datasets.make_blobs(900, centers=3 * np.eye(3), random_state=0)
Y, FLIPPED = nc.datasets.inject_noise(TRUE, 0.15, random_state=0)
NAMES = np.array(["ant", "bee", "cat", "dog"])


def fit(X=X, y=Y, **fit_params):
    return nc.LabelNoiseFilter(random_state=0).fit(X, y, **fit_params)


FITTED = fit()


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_clean_data_has_a_short_review_list(name):
    assert fit(*getattr(datasets, f"load_{name}")(return_X_y=True)).review_mask_.mean() <= 0.04


def test_mistyped_labels_are_listed_and_hide_no_other_error():
    labels = NAMES[Y].astype(object)
    labels[:5] = ["atn", "Bee", "caat", "?", "?"]
    result = fit(X, labels)
    assert result.noise_mask_[FLIPPED].sum() >= FITTED.noise_mask_[FLIPPED].sum() - 5
    assert result.review_mask_[:5].all() and not result.noise_mask_[:5].any()
    assert_array_equal(result.suggested_labels_[:5], NAMES[X[:5].argmax(axis=1)])
    assert_array_equal(result.classes_[result.soft_labels_[:5].argmax(axis=1)], labels[:5])


@pytest.mark.parametrize("first_count", [4000, 4040])
def test_an_even_split_among_duplicates_is_not_flagged_and_moves_no_other_row(first_count):
    table = np.r_[X, np.tile([3.0, 0, 0], (8000, 1))]
    result = fit(table, np.r_[Y, np.arange(8000) >= first_count])
    assert not result.noise_mask_[900:].any()
    assert f1_score(FITTED.noise_mask_, result.noise_mask_[:900]) > 0.95


def test_a_small_minority_among_duplicates_is_flagged():
    table = np.r_[X, np.tile([3.0, 0, 0], (1000, 1))]
    is_wrong = np.arange(1000) < 20
    assert_array_equal(fit(table, np.r_[Y, is_wrong]).noise_mask_[900:], is_wrong)


@pytest.mark.parametrize("scale", [0.1, 1 / 900, 1000])
def test_the_scale_of_the_weights_changes_nothing(scale):
    assert_array_equal(fit(sample_weight=np.full(900, scale)).noise_scores_, FITTED.noise_scores_)


def test_column_order_and_label_names_change_nothing():
    result = fit(X[:, [2, 0, 1]], np.array(["z", "k", "a"])[Y])
    assert_array_equal(result.noise_scores_, FITTED.noise_scores_)
    assert_array_equal(result.soft_labels_[:, ::-1].round(12), FITTED.soft_labels_.round(12))


def test_groups_keep_replicates_from_confirming_each_other():
    generator, groups = np.random.default_rng(0), np.arange(2400) % 300
    table = np.c_[X[:300], generator.normal(size=(300, 3))][groups]
    table += generator.normal(0, 0.03, table.shape)
    is_wrong = FLIPPED[groups]
    assert fit(table, Y[groups]).noise_mask_[is_wrong].mean() < 0.1
    assert f1_score(is_wrong, fit(table, Y[groups], groups=groups).noise_mask_) > 0.85


def test_a_class_of_one_group_is_not_taken_for_noise():
    groups, labels = np.arange(900) % 3, Y.copy()
    labels[:60:3] = 3
    result = fit(X, labels, groups=NAMES[groups])
    assert not result.noise_mask_[labels == 3].any()
    assert f1_score(FLIPPED[60:], result.noise_mask_[60:]) > 0.85


@pytest.mark.parametrize(
    ("groups", "message"),
    [(np.zeros(900), "two or more groups"), (Y, "two or more groups"), ([1, 2], "groups needs")],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        fit(groups=groups)


@pytest.mark.parametrize("groups", [None, np.arange(600) % 20])
def test_new_rows_are_scored_as_well_as_fitted_ones(groups):
    frame = pd.DataFrame(X, columns=list("abc")).assign(kind=NAMES[np.arange(900) % 4])
    result = fit(frame[:600], NAMES[Y[:600]], groups=groups)
    errors = result.predict_error_probability(frame[600:], NAMES[Y[600:]])
    assert average_precision_score(FLIPPED[600:], errors) > 0.95
    assert errors.mean() == pytest.approx(FLIPPED[600:].mean(), abs=0.03)
    assert result.predict_error_probability(frame[600:601], NAMES[Y[600:601]]) == errors[0]
    with pytest.raises(ValueError, match="'dog'"):
        result.predict_error_probability(frame[:2], ["ant", "dog"])


def test_probabilities_may_name_an_absent_class_and_score_new_rows():
    probabilities = pd.DataFrame(0.8 * np.eye(4)[TRUE] + 0.05, columns=NAMES).iloc[:, ::-1]
    result = fit(X[:600], NAMES[Y[:600]], probabilities=probabilities[:600])
    assert_array_equal(result.noise_mask_, FLIPPED[:600])
    new_rows = X[600:], NAMES[Y[600:]]
    errors = result.predict_error_probability(*new_rows, probabilities=probabilities[600:])
    assert_array_equal(errors > 0.5, FLIPPED[600:])
    with pytest.raises(ValueError, match="new rows need them too"):
        result.predict_error_probability(*new_rows)


def test_soft_resampling_keeps_each_row_and_its_weight():
    frame = pd.DataFrame(X, index=np.arange(900)[::-1])
    labels, weights = pd.Series(NAMES[Y], frame.index, dtype="category"), 1.0 + np.arange(900) % 2
    result = nc.LabelNoiseFilter("soft", random_state=0)
    table, output, output_weights = result.fit_resample(frame, labels, weights)
    assert table.index.equals(output.index) and output.dtype == labels.dtype
    totals = np.zeros((900, 3))
    totals[899 - table.index, output.cat.codes] = output_weights
    assert_allclose(totals.sum(axis=1), weights)
    assert_allclose(totals / weights[:, None], result.soft_labels_, atol=0.003)
    assert (totals.argmax(axis=1) == TRUE).mean() > 0.96


def test_soft_labels_improve_a_learner_that_overfits():
    table, labels, flipped = nc.datasets.make_defects(
        4000, 8, flip=0.1, return_flipped=True, random_state=0
    )
    tree = DecisionTreeClassifier(min_samples_leaf=5, random_state=0)
    soft, uncleaned = (
        roc_auc_score(
            (labels ^ flipped)[2000:],
            model.fit(table[:2000], labels[:2000]).predict_proba(table[2000:])[:, 1],
        )
        for model in (nc.CleanedClassifier(nc.LabelNoiseFilter("soft", random_state=0), tree), tree)
    )
    assert soft > uncleaned + 0.05


def test_the_default_forest_reproduces_soft_labels():
    table, labels = nc.datasets.make_defects(1500, 8, flip=0.1, random_state=0)
    model = nc.CleanedClassifier(
        nc.LabelNoiseFilter("soft", random_state=0), nc.ForestClassifier(random_state=0)
    ).fit(table, labels)
    assert abs(model.predict_proba(table) - model.filter_.soft_labels_).mean() < 0.06
