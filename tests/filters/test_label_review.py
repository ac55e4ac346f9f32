"""LabelNoiseFilter where classes overlap: the safe default, verified labels and review batches."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn import datasets
from sklearn.metrics import f1_score

import noisecore as nc
from noisecore.filters.label_noise.batches import select_informative_rows
from noisecore.filters.label_noise.calibration import Calibration, CalibrationInputs
from noisecore.filters.label_noise.posterior import _find_best_f1_threshold


def make_overlapping_data(row_count, seed=0):
    """The classes overlap, and a heuristic marks many rows of class 0 with a high x1 as class 1."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(row_count, 5))
    true = (generator.random(row_count) < expit(2 * X[:, 0] - 2.5)).astype(int)
    return X, true | (generator.random(row_count) < 0.45 * (X[:, 1] > 0)), true


X, Y, TRUE = make_overlapping_data(2000)
ERRORS = Y != TRUE
FITTED = nc.LabelNoiseFilter(random_state=0).fit(X, Y)


@pytest.fixture
def fitted():
    return copy.deepcopy(FITTED)


def review(row_filter, true_labels, batch_count=5, strategy="calibrate"):
    for _ in range(batch_count):
        batch = row_filter.select_review_batch(20, strategy)
        row_filter.update_verified_labels({row: true_labels[row] for row in batch})
    return row_filter


@pytest.mark.parametrize(("slope", "intercept"), [(1, -2), (2, -3), (1, 0), (3, 0)])
def test_overlap_without_errors_flags_nothing(slope, intercept):
    labels = np.random.default_rng(1).random(len(X)) < expit(slope * X[:, 0] + intercept)
    result = nc.LabelNoiseFilter(random_state=0).fit(X, labels)
    assert result.is_informative_ and not result.is_identifiable_
    assert result.threshold_ == 1 and not result.noise_mask_.any()


def test_intervals_are_wide_until_labels_are_verified(fitted):
    rates = np.bincount(Y, ERRORS) / np.bincount(Y)
    assert np.diff(fitted.noise_rate_intervals_[1]) > 0.4
    lower, upper = review(fitted, TRUE).noise_rate_intervals_.T
    assert (lower <= rates).all() and (rates <= upper).all() and (upper - lower < 0.25).all()
    assert ((lower <= fitted.noise_rates_) & (fitted.noise_rates_ <= upper)).all()


def test_verified_labels_improve_the_review_list_and_allow_removal(fitted):
    is_open = ~review(fitted, TRUE).verified_mask_
    before, after = (f1_score(ERRORS[is_open], f.review_mask_[is_open]) for f in (FITTED, fitted))
    assert after > max(before + 0.1, 0.8)
    assert fitted.noise_mask_.sum() > 150 and ERRORS[fitted.noise_mask_].mean() > 0.8
    scores = fitted.noise_scores_
    assert scores[fitted.noise_mask_].min() > scores[is_open & ~fitted.review_mask_].max()


def test_a_few_verified_labels_flag_nothing(fitted):
    rows = np.flatnonzero(ERRORS)[:10]
    assert not fitted.update_verified_labels({row: TRUE[row] for row in rows}).noise_mask_.any()


@pytest.mark.parametrize("action", ["remove", "relabel", "weight", "soft"])
def test_every_action_keeps_a_verified_row_with_its_verified_label(fitted, action):
    review(fitted, TRUE, strategy="greedy").set_params(threshold=0.0, action=action)
    is_verified = fitted.verified_mask_
    assert_array_equal(fitted.corrected_mask_, is_verified & ERRORS)
    assert 0 < fitted.corrected_mask_.sum() < is_verified.sum()
    assert not (fitted.noise_mask_ | fitted.review_mask_)[is_verified].any()
    table, labels, *weights = fitted.resample(X, Y)
    is_output = np.isin(table[:, 0], X[is_verified, 0])
    assert_array_equal(table[is_output], X[is_verified])
    assert_array_equal(labels[is_output], TRUE[is_verified])
    assert all((values[is_output] == 1).all() for values in weights)


def test_updates_accumulate_and_equal_one_fit(fitted):
    verified = {row: TRUE[row] for row in np.flatnonzero(review(fitted, TRUE).verified_mask_)}
    refitted = nc.LabelNoiseFilter(random_state=0).fit(X, Y, verified_labels=verified)
    assert_array_equal(refitted.error_probabilities_, fitted.error_probabilities_)
    restored = pickle.loads(pickle.dumps(fitted)).update_verified_labels(dict.fromkeys(verified))
    assert_array_equal(restored.error_probabilities_, FITTED.error_probabilities_)


def test_verifying_every_row_gives_the_exact_rates(fitted):
    fitted.update_verified_labels(dict(enumerate(TRUE)))
    rates = np.bincount(Y, ERRORS) / np.bincount(Y)
    assert_allclose(fitted.noise_rate_intervals_, np.c_[rates, rates])
    assert len(fitted.select_review_batch(5)) == 0 == fitted.review_mask_.sum()


def test_corrections_change_the_suggested_class():
    table, true = datasets.make_blobs(900, centers=[[0, 0], [3, 2], [3, -2]], random_state=0)
    labels = np.where(np.random.default_rng(0).random(900) < 0.3, 0, true)
    result = nc.LabelNoiseFilter(random_state=0).fit(table, labels)
    result.set_params(threshold=0.0)
    before = (result.suggested_labels_[labels == 0] == 1).mean()
    result.update_verified_labels(dict.fromkeys(np.flatnonzero(labels == 0)[:30], 1))
    is_open = (labels == 0) & ~result.verified_mask_
    assert (result.suggested_labels_[is_open] == 1).mean() > before + 0.2


def test_the_threshold_applies_without_a_refit(fitted):
    fitted.set_params(threshold=0.4, max_class_fraction=1.0)
    assert_array_equal(fitted.noise_mask_, fitted.error_probabilities_ > 0.4)
    assert fitted.noise_mask_.any() and fitted.review_mask_[fitted.noise_mask_].all()


@pytest.mark.parametrize("strategy", ["calibrate", "greedy"])
@pytest.mark.parametrize("batch_size", [1, 500, 5000])
def test_a_batch_has_distinct_unverified_rows(strategy, batch_size):
    rows = np.arange(900) % 600
    result = nc.LabelNoiseFilter(n_estimators=10, random_state=0)
    result.fit(X[rows], Y[rows], verified_labels=dict(enumerate(TRUE[:50])))
    batch = result.select_review_batch(batch_size, strategy)
    assert len(set(batch)) == len(batch) == min(batch_size, 850) and batch.min() >= 50
    if strategy == "greedy":
        expected = np.sort(result.error_probabilities_[50:])[::-1][:batch_size]
        assert_array_equal(result.error_probabilities_[batch], expected)
    elif batch_size == 500:
        assert len(set(rows[batch])) == 500 and rows[batch].min() >= 50


def test_order_threads_and_cpu_do_not_change_a_review(fitted, instruction_set):
    with nc.kernels.use_instruction_set(nc.kernels.cpu_info()["supported"][0]):
        review(fitted, TRUE, 2)
    order = np.random.default_rng(0).permutation(len(X))
    names = np.array(["z", "a"])
    other = nc.LabelNoiseFilter(random_state=0, n_jobs=3).fit(X[order, ::-1], names[Y[order]])
    review(other, names[TRUE[order]], 2)
    assert_array_equal(other.error_probabilities_, fitted.error_probabilities_[order])


@pytest.mark.parametrize(
    ("verified_labels", "message"),
    [
        ([1, 2], "mapping from row position"),
        ({2000: 0}, "from 0 to 1999, got 2000"),
        ({-1: 0}, "got -1"),
        ({3: "yes"}, r"verified_labels\[3\] is 'yes'"),
    ],
)
def test_bad_verified_labels_change_nothing(fitted, verified_labels, message):
    with pytest.raises(ValueError, match=message):
        fitted.update_verified_labels(verified_labels)
    assert not fitted.verified_mask_.any()


def test_forgotten_features_leave_the_results(fitted):
    assert len(pickle.dumps(fitted.forget_features())) < len(pickle.dumps(FITTED)) / 5
    assert fitted.set_params(threshold=0.4).noise_mask_.any()
    with pytest.raises(ValueError, match="forget_features"):
        fitted.select_review_batch(5)


@pytest.mark.parametrize("seed", range(3))
def test_the_calibration_finds_the_posterior_mode(seed):
    generator = np.random.default_rng(seed)
    codes = generator.integers(3, size=60, dtype=np.int32)
    covariates = generator.normal(size=(60, 2)).astype(np.float32)
    inputs = CalibrationInputs(codes, (codes + 1) % 3, generator.normal(size=60), covariates)
    is_error, prior = generator.random(60) < 0.3, Calibration.from_prior(inputs, 3, 0.5)
    design, signs = prior.make_design(inputs), 2 * is_error - 1

    def compute_loss(weights):
        return weights @ weights - log_expit(signs * (inputs.log_odds + design @ weights)).sum()

    mode = minimize(compute_loss, np.zeros(design.shape[1])).x
    predictions = prior.update(inputs, is_error).predict(inputs)
    assert_allclose(predictions, expit(inputs.log_odds + design @ mode), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_batch_design_equals_refitting_the_covariance(seed):
    generator = np.random.default_rng(seed)
    design, errors = generator.normal(size=(30, 4)), generator.random(30)
    moments, precision, expected = design.T @ design, np.eye(4), []
    terms = [p * (1 - p) * np.outer(row, row) for row, p in zip(design, errors, strict=True)]
    for _ in range(8):
        variances = np.array([np.trace(moments @ np.linalg.inv(precision + t)) for t in terms])
        variances[expected] = np.inf
        expected.append(variances.argmin())
        precision += terms[expected[-1]]
    assert_array_equal(select_informative_rows(design, errors, moments, np.eye(4), 8), expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_review_threshold_maximises_the_expected_f1(seed):
    generator = np.random.default_rng(seed)
    errors, counts = generator.random(200) ** 4, generator.integers(1, 4, 200).astype(float)

    def compute_f1(threshold):
        is_listed = errors >= threshold
        return (errors * counts)[is_listed].sum() / (counts[is_listed].sum() + errors @ counts)

    assert compute_f1(_find_best_f1_threshold(errors, counts)) == max(map(compute_f1, errors))
