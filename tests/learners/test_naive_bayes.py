from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from tests.reference.information import WEKA_SETS
from tests.shared_data import load_arff


@parametrize_with_checks([nc.NaiveBayesClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("path", WEKA_SETS)
def test_predictions_agree_with_wekas(shared, path):
    file = shared / "reference/weka" / f"{Path(path).stem}.predictions.csv"
    weka = pl.read_csv(file, infer_schema=False)["NaiveBayes"].to_numpy()
    X, y = load_arff(path)
    predicted = nc.NaiveBayesClassifier().fit(X[::2], y[::2]).predict(X[1::2])
    assert np.count_nonzero(predicted != weka) <= len(weka) // 500


@pytest.mark.parametrize(("decimals", "alpha"), [(0, 1), (1, 0.1), (6, 1)])
def test_probabilities_follow_the_definition(decimals, alpha):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    number = np.round(rng.normal(y, 1 + y / 2), decimals)
    word = rng.binomial(3, (1 + y) / 5)
    frame = pd.DataFrame({"number": number, "word": word.astype(str)})
    model = nc.NaiveBayesClassifier(alpha=alpha).fit(frame, y)

    step = np.ptp(number) / (len(set(number)) - 1)
    rounded, joint = np.rint(number / step) * step, []
    for rows in y == np.arange(3)[:, None]:
        normal = norm(rounded[rows].mean(), rounded[rows].std())
        mass = normal.cdf(rounded + step / 2) - normal.cdf(rounded - step / 2)
        counts = np.bincount(word[rows], minlength=4) + alpha
        joint.append((rows.sum() + alpha) * mass * counts[word] / counts.sum())
    np.testing.assert_allclose(model.predict_proba(frame).T, joint / sum(joint), atol=1e-6)

    unknown = pd.DataFrame({"number": [np.nan, 1e300], "word": ["new", None]})
    np.testing.assert_allclose(model.predict_proba(unknown), [model.class_prior_] * 2)


def test_output_is_invariant_to_scale_and_uninformative_columns():
    X, y = nc.datasets.make_defects(300, 4, random_state=0)
    X = X + np.random.default_rng(0).random(X.shape)
    expected = nc.NaiveBayesClassifier().fit(X, y).predict_proba(X)
    single_class_column = np.where(y == 1, X[:, 0], np.nan)
    extended = np.column_stack(
        [X * 1e300, np.full(300, 7), np.full(300, np.nan), single_class_column]
    )
    np.testing.assert_allclose(
        nc.NaiveBayesClassifier().fit(extended, y).predict_proba(extended), expected
    )


@pytest.mark.parametrize("column_count", [1, 3, 9, 19])
def test_columns_contribute_independently(instruction_set, monkeypatch, column_count):
    monkeypatch.setattr("noisecore.kernels.normals.VALUES_PER_BLOCK", 1)
    rng = np.random.default_rng(column_count)
    y = np.arange(603) % 3
    X = rng.normal(y[:, None] / 4, size=(len(y), column_count))
    X[:, ::2] = X[:, ::2].round()
    X[rng.random(X.shape) < 0.1] = np.nan
    joint = np.prod(
        [nc.NaiveBayesClassifier().fit(x, y).predict_proba(x) for x in X.T[:, :, None]], axis=0
    )
    np.testing.assert_allclose(
        nc.NaiveBayesClassifier().fit(X, y).predict_proba(X), joint / joint.sum(axis=1)[:, None]
    )


@pytest.mark.parametrize("offset", [0, 2**24, 2**52])
def test_adjacent_integers_stay_distinct(offset):
    y = np.arange(20) % 2
    X = (offset + y)[:, None].astype(float)
    model = nc.NaiveBayesClassifier().fit(X, y)
    assert model.normals_.steps.tolist() == [1]
    np.testing.assert_array_equal(model.predict(X), y)


def test_blockwise_prediction_equals_single_block(monkeypatch):
    X, y = nc.datasets.make_defects(5000, 4, random_state=0)
    fitted = nc.NaiveBayesClassifier().fit(X, y)
    monkeypatch.setattr("noisecore.base.classifier._MAX_PROBABILITIES_PER_BLOCK", 700)
    np.testing.assert_array_equal(fitted.predict(X), fitted.predict_proba(X).argmax(axis=1))
    np.testing.assert_array_equal(fitted.predict_proba(X)[-9:], fitted.predict_proba(X[-9:]))
