import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets
from sklearn.metrics import average_precision_score, f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from noisecore.filters.label_noise import detection
from noisecore.filters.label_noise.noise_model import fit_noise_model, sample_rows
from noisecore.table import encode_labels

X, TRUE = datasets.make_blobs(450, centers=3 * np.eye(3), random_state=0)
Y, FLIPPED = nc.datasets.inject_noise(TRUE, 0.15, random_state=0)
NAMES = np.array(["a", "b", "c"])


def fit(X=X, y=Y, sample_weight=None, probabilities=None, **parameters):
    row_filter = nc.LabelNoiseFilter(**{"random_state": 0} | parameters)
    return row_filter.fit(X, y, sample_weight, probabilities=probabilities)


@parametrize_with_checks([nc.LabelNoiseFilter(n_estimators=6, random_state=0)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_finds_flipped_labels_and_their_classes():
    fitted = pickle.loads(pickle.dumps(fit()))
    assert f1_score(FLIPPED, fitted.noise_mask_) > 0.85
    assert average_precision_score(FLIPPED, fitted.noise_scores_) > 0.9
    assert (fitted.suggested_labels_ == TRUE)[FLIPPED & fitted.noise_mask_].mean() > 0.9
    np.testing.assert_array_equal(fitted.suggested_labels_ != Y, fitted.review_mask_)
    assert 0 <= fitted.noise_scores_.min() < fitted.noise_scores_.max() <= 1


def test_each_class_gets_its_own_rate():
    table, true = datasets.make_blobs(1800, centers=3 * np.eye(3), random_state=0)
    y, flipped = nc.datasets.inject_noise(true, {0: 0.3}, random_state=0)
    expected = np.bincount(y, flipped) / np.bincount(y)
    np.testing.assert_allclose(fit(table, y).noise_rates_, expected, atol=0.04)


@pytest.mark.parametrize("n_rows", [5000, 40_000], ids=["all rows", "a sample"])
def test_the_noise_model_recovers_what_generated_the_labels(n_rows):
    rng = np.random.default_rng(0)
    evidence = rng.dirichlet([0.2] * 3, (2, n_rows)).transpose(0, 2, 1)
    true = (8 * evidence[0] + rng.gumbel(size=(3, n_rows))).argmax(axis=0)
    confusion = np.array([[0.7, 0.3, 0], [0.05, 0.9, 0.05], [0, 0, 1]])
    given = (rng.random((n_rows, 1)) > confusion.cumsum(axis=1)[true]).sum(axis=1)
    labels = encode_labels(given, n_rows)
    rows, weights = sample_rows(labels, np.ones(n_rows))
    model = fit_noise_model(evidence[:, :, rows], labels.codes[rows], weights)
    np.testing.assert_allclose(model.confusion, confusion, atol=0.05)
    assert model.weights[0] > 6 and 0 <= model.weights[1] < 0.6


def test_the_second_pass_learns_without_the_likely_errors(monkeypatch):
    seen, second_pass = [], detection._fit_second_pass

    def spy(predictors, weights, n_trees):
        seen.append(weights[predictors.cases.case_of_row] == 0)
        return second_pass(predictors, weights, n_trees)

    monkeypatch.setattr(detection, "_fit_second_pass", spy)
    fit()
    assert f1_score(FLIPPED, *seen) > 0.8


@pytest.mark.parametrize("table", [X, np.ones((450, 2)), np.full((450, 1), np.nan)])
def test_labels_that_nothing_predicts_are_not_flagged(table):
    fitted = fit(table, np.random.default_rng(0).random(450) < 0.2)
    assert not fitted.is_informative_ and not fitted.noise_mask_.any()
    assert np.isfinite(fitted.noise_scores_).all()


def test_a_lucky_fit_to_random_labels_flags_nothing():
    labels = np.random.default_rng(0).random((25, 150)) < 0.3
    lost = [fit(X[:150], y, n_estimators=30).noise_mask_[y].mean() for y in labels]
    assert not any(lost)


def test_duplicates_of_a_wrong_row_do_not_predict_each_other():
    row = fit().noise_scores_.argmax()
    rows = np.r_[np.arange(450), [row] * 8]
    assert fit(X[rows], Y[rows]).noise_mask_[rows == row].all()


def test_a_rare_class_of_a_long_table_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(40_000, 3))
    y = (table[:, 0] > 0).astype(int)
    table[:40, 1:], y[:40] = rng.normal(3.5, 0.3, (40, 2)), 2
    y[100:200] ^= 1
    flagged = fit(table, y).noise_mask_
    assert flagged[:40].sum() <= 2 and flagged[100:200].sum() > 90 and flagged[200:].sum() < 100


def test_categories_missing_values_and_wide_tables():
    rng = np.random.default_rng(0)
    incomplete = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    coded = pl.DataFrame(X.round().astype(int)).cast(pl.String)
    wide = np.repeat(X, 100, axis=1) + rng.normal(size=(450, 300))
    for table in (incomplete, coded, wide):
        assert f1_score(FLIPPED, fit(table).noise_mask_) > 0.8


def test_order_units_constants_threads_and_cpu_change_nothing(instruction_set):
    with nc.kernels.use_instruction_set(nc.kernels.cpu_info()["supported"][0]):
        expected = fit(n_jobs=1).noise_scores_
    order = np.random.default_rng(0).permutation(450)
    fitted = fit(np.c_[np.ones(450), X * 1e300][order], Y[order], n_jobs=3).noise_scores_
    np.testing.assert_array_equal(fitted, expected[order])


@pytest.mark.parametrize(
    "change", [{"random_state": 1}, {"n_estimators": 1}, {"categorical_features": [0]}]
)
def test_an_option_changes_the_scores(change):
    assert (fit(**change).noise_scores_ != fit().noise_scores_).any()


def test_classes_are_protected():
    fitted = fit(max_class_fraction=0.05)
    assert (np.bincount(Y, fitted.noise_mask_) == np.bincount(Y) // 20).all()
    assert not fitted.set_params(min_class_size=200).noise_mask_.any()


def test_a_fold_may_lack_a_class():
    rows = np.flatnonzero(Y < 2)
    fitted = fit(X[rows], encode_labels(Y, 450).take_rows(rows))
    assert fitted.noise_mask_.any() and set(fitted.suggested_labels_) == {0, 1}
    assert fitted.noise_rates_[2] == 0


def test_rows_without_weight_are_scored_but_not_trained_on():
    table, y = np.r_[X, X + 0.01, X - 0.01], np.r_[TRUE, (TRUE + 1) % 3, (TRUE + 1) % 3]
    flagged = fit(table, y, np.arange(1350) < 450, max_class_fraction=1).noise_mask_
    assert flagged[:450].mean() < 0.05 and flagged[450:].mean() > 0.85


@pytest.mark.parametrize(
    "y",
    [
        NAMES[Y],
        NAMES[Y].tolist(),
        pl.Series("bug", NAMES[Y], pl.Enum(list("cba"))),
        pd.Series(NAMES[Y], index=np.arange(450)[::-1], dtype="category", name="bug"),
    ],
    ids=lambda y: type(y).__module__,
)
def test_relabelling_keeps_every_row_and_the_type_of_y(y):
    fitted = nc.LabelNoiseFilter("relabel", random_state=0)
    table, relabelled = fitted.fit_resample(X, y)
    np.testing.assert_array_equal(table, X)
    assert type(relabelled) is type(y) and list(y) == NAMES[Y].tolist()
    assert getattr(relabelled, "dtype", None) == getattr(y, "dtype", None)
    assert not isinstance(y, pd.Series) or relabelled.index.equals(y.index)
    expected = np.where(fitted.noise_mask_, fitted.suggested_labels_, NAMES[Y])
    assert list(relabelled) == expected.tolist()
    assert (np.array(list(relabelled)) != NAMES[TRUE]).mean() < 0.05
    assert fitted.explain()["relabelled"].all()
    with pytest.raises(ValueError, match="y differs"):
        fitted.resample(X, TRUE)


def test_weighting_lowers_only_the_flagged_rows():
    fitted = fit().set_params(action="weight")
    _, y, weights = fitted.resample(X, Y)
    np.testing.assert_array_equal(y, Y)
    np.testing.assert_array_equal(weights < 1, fitted.noise_mask_)
    assert weights[FLIPPED].mean() < 0.25
    np.testing.assert_array_equal(fitted.resample(X, Y, np.full(450, 2))[2], 2 * weights)


@pytest.mark.parametrize("action", ["remove", "relabel", "weight"])
def test_each_action_reaches_the_estimator_of_a_cleaned_classifier(action):
    forest = nc.ForestClassifier(20, min_samples_leaf=2, random_state=0)
    model = nc.CleanedClassifier(nc.LabelNoiseFilter(action, random_state=0), forest).fit(X, Y)

    def get_wrong_label_probability(model):
        return model.predict_proba(X)[FLIPPED, Y[FLIPPED]].mean()

    assert get_wrong_label_probability(model) < get_wrong_label_probability(forest.fit(X, Y)) / 2


def test_weighting_needs_an_estimator_that_takes_weights():
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        nc.CleanedClassifier(nc.LabelNoiseFilter("weight"), KNeighborsClassifier()).fit(X, Y)


def test_own_probabilities_replace_the_learners():
    blank, custom = np.random.default_rng(0).random((450, 1)), 0.7 * np.eye(3)[TRUE] + 0.1
    np.testing.assert_array_equal(fit(blank, probabilities=custom).noise_mask_, FLIPPED)
    named = pd.DataFrame(custom, columns=NAMES)[["c", "a", "b"]]
    _, kept = nc.LabelNoiseFilter().fit_resample(blank, NAMES[Y], probabilities=named)
    np.testing.assert_array_equal(kept, NAMES[Y][~FLIPPED])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"action": "drop"}, "action must be"),
        ({"threshold": "high"}, "threshold, if it is not a number, must be"),
        ({"threshold": 1.5}, "threshold must be"),
        ({"n_estimators": 0}, "n_estimators must be"),
        ({"probabilities": np.full((450, 2), 0.5)}, r"\(450, 3\), got \(450, 2\)"),
        ({"probabilities": np.ones((450, 3))}, "sum to 1, but row 0"),
        ({"probabilities": np.full((450, 3), np.nan)}, "sum to 1, but row 0"),
        ({"probabilities": np.ones(450)}, "probabilities must be"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)
