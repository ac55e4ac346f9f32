import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_score

import noisecore as nc

# Six negative rows with two false positives, and four positive rows with one false negative.
Y_TRUE = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1])
Y_PRED = np.array([1, 1, 0, 0, 0, 0, 1, 1, 1, 0])


def test_analytic_values():
    rates = nc.error_rates(Y_TRUE, Y_PRED)
    assert (rates.type_i, rates.type_ii) == pytest.approx((1 / 3, 1 / 4))
    assert nc.error_rates(Y_TRUE, Y_PRED, pos_label=0) == pytest.approx((1 / 4, 1 / 3))
    assert nc.necm(Y_TRUE, Y_PRED) == pytest.approx(0.3)
    assert nc.necm(Y_TRUE, Y_PRED, 20) == pytest.approx(0.2 + 2)
    assert nc.ecm(Y_TRUE, Y_PRED, 5, 100) == pytest.approx(5 * 2.2)
    assert nc.necm(Y_TRUE, Y_PRED, 20, prior=0.1) == pytest.approx(0.9 / 3 + 20 * 0.1 / 4)


@pytest.mark.parametrize("seed", range(5))
def test_weighted_costs_equal_the_confusion_matrix(seed):
    rng = np.random.default_rng(seed)
    (y_true, y_pred), weights = rng.integers(3, size=(2, 60)), rng.random(60)
    fractions = confusion_matrix(y_true == 2, y_pred == 2, sample_weight=weights, normalize="all")
    actual = nc.necm(y_true, y_pred, 7, pos_label=2, sample_weight=weights)
    assert actual == pytest.approx(fractions[0, 1] + 7 * fractions[1, 0])


@pytest.mark.parametrize(
    "names", [(False, True), (-1, 1), (0.0, 1.0), ("N", "Y"), ("clean", "buggy"), ("nfp", "fp")]
)
def test_conventional_positive_label_is_inferred(names):
    y_true, y_pred = np.array(names)[Y_TRUE], np.array(names)[Y_PRED]
    assert nc.necm(pd.Series(y_true, index=range(10, 0, -1)), pl.Series(y_pred), 20) == 2.2


def test_a_fold_with_one_class_has_a_cost():
    assert nc.necm([0, 0], [0, 0], 20) == nc.necm(["a"], ["a"], 20, pos_label="b") == 0
    assert nc.necm([1, 1], [1, 0], 20) == 10
    assert np.isnan(nc.error_rates([1, 1], [1, 0]).type_i)


@pytest.mark.parametrize(
    ("y_true", "y_pred", "options", "message"),
    [
        ([1, 2], [1, 2], {}, "pos_label is required"),
        (["a", "b"], ["a", "a"], {"pos_label": "c"}, "pos_label must be one of"),
        ([0, 1], ["0", "1"], {}, "mix text and numbers"),
        ([0, 1], [0], {}, "2 rows and y_pred 1"),
        ([], [], {}, "0 rows"),
        ([0, 1], [0.2, 0.9], {}, "y_pred.*continuous"),
        ([0, None], [0, 1], {}, "y_true.*row 1"),
        ([0, 1], [0, 1], {"cost_ratio": -1}, "cost_ratio"),
        ([0, 1], [0, 1], {"prior": 1}, "prior"),
        ([0, 0], [0, 1], {"prior": 0.5}, "both positive and negative"),
    ],
)
def test_invalid_input_raises(y_true, y_pred, options, message):
    with pytest.raises(ValueError, match=message):
        nc.necm(y_true, y_pred, **options)


def test_scorers_negate_their_functions():
    X, y = nc.datasets.make_defects(200, 3, random_state=0)
    y, label_option = np.where(y, "bad", "good"), {"pos_label": "bad"}
    y_pred = nc.OneRClassifier().fit(X[:100], y[:100]).predict(X[100:])
    rates = nc.error_rates(y[100:], y_pred, **label_option)
    for scorer, expected in [
        (nc.necm_scorer(20, prior=0.5, **label_option), rates.type_i / 2 + 10 * rates.type_ii),
        (nc.ecm_scorer(2, 9, **label_option), nc.ecm(y[100:], y_pred, 2, 9, **label_option)),
        (nc.error_rate_scorer("type_i", **label_option), rates.type_i),
        (nc.error_rate_scorer("type_ii", **label_option), rates.type_ii),
    ]:
        options = {"scoring": pickle.loads(pickle.dumps(scorer)), "error_score": "raise"}
        split = [(np.arange(100), np.arange(100, 200))]
        [score] = cross_val_score(nc.OneRClassifier(), X, y, cv=split, **options)
        assert score == pytest.approx(-expected)
