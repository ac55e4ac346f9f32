from itertools import pairwise

import numpy as np
import pytest
from scipy.special import softmax

from noisecore.kernels.balance import balance_weights, fit_class_factors, predict_balanced


def make_biased_probabilities(counts, seed, step):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    margins = rng.normal(size=(len(y), len(counts))) + np.eye(len(counts))[y] + np.log(counts)
    return softmax(np.round(margins / step) * step, axis=1), y


def compute_error_rates(predicted, y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    return np.bincount(y, weights * (predicted != y)) / np.bincount(y, weights)


@pytest.mark.parametrize("step", [1e-3, 1])
@pytest.mark.parametrize("seed", range(3))
def test_binary_threshold_minimizes_the_maximum_error_rate(seed, step):
    probabilities, y = make_biased_probabilities([300, 40], seed, step)
    weights, scores = np.random.default_rng(seed).random(len(y)), probabilities[:, 1].round(9)
    min_max_error = min(
        compute_error_rates(scores > threshold, y, weights).max() for threshold in np.unique(scores)
    )
    predicted = predict_balanced(probabilities, y, weights)
    assert compute_error_rates(predicted, y, weights).max() == pytest.approx(min_max_error)


def fit_factors_by_exhaustive_search(probabilities, y, weights):
    factors, n_classes = np.ones(probabilities.shape[1]), probabilities.shape[1]
    for label in 3 * np.argsort(np.bincount(y), stable=True).tolist():
        scores = (probabilities + 1e-6) * factors
        other_scores = np.where(np.arange(n_classes) == label, 0, scores)
        ratios = scores[:, label] / other_scores.max(axis=1)
        levels, candidates = np.unique(ratios), []
        for low, high in pairwise(levels):
            if high > low * (1 + 1e-9):
                rates = compute_error_rates(
                    np.where(ratios > low, label, other_scores.argmax(axis=1)), y, weights
                )
                candidates.append((rates.max().round(9), rates.sum().round(9), low, high))
        low, high = min(candidates)[2:]
        factors[label] /= 1 if low < 1 - 1e-9 and high > 1 + 1e-9 else np.sqrt(low * high)
    return factors


@pytest.mark.parametrize("step", [1e-6, 1])
@pytest.mark.parametrize("seed", range(3))
def test_multiclass_factors_match_exhaustive_coordinate_descent(seed, step):
    probabilities, y = make_biased_probabilities([60, 9, 30, 14, 21, 7], seed, step)
    weights = np.random.default_rng(seed).random(len(y))
    expected = fit_factors_by_exhaustive_search(probabilities, y, weights)
    np.testing.assert_allclose(fit_class_factors(probabilities, y, weights), expected, rtol=1e-7)


def test_multiclass_error_rates_are_equalized():
    probabilities, y = make_biased_probabilities([9000, 500, 100], 0, 1e-3)
    assert np.ptp(compute_error_rates(probabilities.argmax(axis=1), y)) > 0.8
    assert (
        np.ptp(compute_error_rates(predict_balanced(probabilities, y, np.ones(len(y))), y)) < 0.05
    )


def test_balancing_adds_no_errors_to_a_separable_class():
    probabilities, y = make_biased_probabilities([200, 200, 200], 0, 1e-3)
    probabilities[:, 0] = np.where(y == 0, 50, 0.001) * np.linspace(1, 2, len(y))
    rates = compute_error_rates(predict_balanced(probabilities, y, np.ones(len(y))), y)
    assert rates[0] == 0
    assert rates[1:].max() < 0.31


def test_weights_equalize_class_totals_up_to_the_maximum_multiplier():
    y = np.repeat(np.arange(3, dtype=np.int32), [800, 99, 1])
    np.testing.assert_allclose(np.bincount(y, balance_weights(np.ones(900), y)), [300, 300, 20])
