"""From the predictors' output to the probability that each label is wrong.

A row's true class is a softmax of the weighted predictions. Its given label is then drawn from that
class's row of a confusion matrix. Expectation-maximisation fits both to the given labels.
Arrays are predictors x classes x rows, or classes x rows.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.dense import invert_matrix, multiply_matrices, softmax
from noisecore.parallel import split_range
from noisecore.table import Labels

Floats = NDArray[np.float64]

_ROUNDS = 15
_MAX_FITTED_ROWS = 12_000
_VALUES_PER_BLOCK = 2**16
_INITIAL_RATE, _MAX_RATE = 0.15, 0.45
_INITIAL_TOTAL_WEIGHT = 5.0

# Where classes overlap, noise and overlap explain the labels equally well. These pseudo-counts
# resolve it in favour of noise; where the classes are apart, they change little.
_PRIOR_ERROR_COUNT, _PRIOR_ERROR_RATE = 1.0, 0.02
# Pseudo-counts that shrink a class's rate to the common rate, and its confusions to uniform.
_POOLING_ROWS, _POOLING_CONFUSIONS = 100.0, 3.0

_WEIGHT_PENALTY, _UNEVENNESS_PENALTY, _BIAS_PENALTY = 0.02, 1.0, 0.1
_STEP_LENGTH, _MAX_STEP = 1.5, 2.0


@dataclass(frozen=True, eq=False)
class NoiseModel:
    weights: Floats
    """The coefficient of each predictor."""
    biases: Floats
    confusion: Floats
    """True class x given label; each row sums to 1."""

    def predict_classes(self, predictions: Floats) -> Floats:
        """The probability of each true class, before the row's own label is seen."""
        return softmax(np.einsum("m,mki->ki", self.weights, predictions) + self.biases[:, None])

    def compute_posterior(self, class_probabilities: Floats, codes: NDArray[np.int32]) -> Floats:
        """Update ``predict_classes`` with the given labels."""
        joint = class_probabilities * self.confusion.take(codes, axis=1)
        joint /= joint.sum(axis=0)
        return joint

    def compute_errors(self, class_probabilities: Floats, codes: NDArray[np.int32]) -> Floats:
        """Return the probability that each label is wrong."""
        posterior = self.compute_posterior(class_probabilities, codes)
        return 1 - posterior[codes, np.arange(len(codes))]


def fit_noise_model(predictions: Floats, codes: NDArray[np.int32], weights: Floats) -> NoiseModel:
    """Fit to the rows that ``sample_rows`` chose, with its weights."""
    n_predictors, n_classes = predictions.shape[:2]
    prior_counts = _make_prior_counts(np.bincount(codes, weights, n_classes).astype(float))
    blocks = [
        (np.ascontiguousarray(predictions[:, :, rows]), codes[rows], weights[rows])
        for rows in split_range(
            len(codes), max(_VALUES_PER_BLOCK // n_predictors // n_classes, 256)
        )
    ]

    penalty = np.diag(np.r_[np.full(n_predictors, _WEIGHT_PENALTY), [_BIAS_PENALTY] * n_classes])
    penalty[:n_predictors, :n_predictors] += _UNEVENNESS_PENALTY * (
        np.eye(n_predictors) - 1 / n_predictors
    )
    model = NoiseModel(
        np.full(n_predictors, _INITIAL_TOTAL_WEIGHT / n_predictors),
        np.zeros(n_classes),
        _make_confusion(np.full(n_classes, _INITIAL_RATE), np.ones((n_classes, n_classes))),
    )
    for _ in range(_ROUNDS):
        statistics = (_accumulate_statistics(model, *block) for block in blocks)
        counts, gradient, hessian = reduce(_add_statistics, statistics)
        parameters = _take_newton_step(model, gradient, hessian, penalty)
        confusion = _estimate_confusion(counts + prior_counts)
        model = NoiseModel(parameters[:n_predictors], parameters[n_predictors:], confusion)
    return model


def sample_rows(labels: Labels, weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Take evenly spaced rows of each class, weighted to stand for all, with a mean weight of 1."""
    rows = np.flatnonzero(weights)
    if len(rows) > _MAX_FITTED_ROWS:
        codes = labels.codes[rows]
        strides = 1 + np.bincount(codes) * labels.n_classes // _MAX_FITTED_ROWS
        rows = np.concatenate([rows[codes == k][::stride] for k, stride in enumerate(strides)])
        weights = weights[rows] * strides[labels.codes[rows]]
    else:
        weights = weights[rows]
    return rows, weights / weights.mean()


def _make_prior_counts(label_counts: Floats) -> Floats:
    """True class x given label. Two classes swap a fraction of the smaller one's size."""
    n_classes = len(label_counts)
    swapped = (
        _PRIOR_ERROR_RATE * np.minimum.outer(label_counts, label_counts)
        + _PRIOR_ERROR_COUNT / n_classes
    )
    return swapped * (1 - np.eye(n_classes)) / (n_classes - 1)


def _estimate_confusion(counts: Floats) -> Floats:
    sizes = counts.sum(axis=1)
    errors = sizes - counts.diagonal()
    rates = (errors + _POOLING_ROWS * errors.sum() / sizes.sum()) / (sizes + _POOLING_ROWS)
    return _make_confusion(np.clip(rates, 1e-9, _MAX_RATE), counts + _POOLING_CONFUSIONS)


def _make_confusion(rates: Floats, destinations: Floats) -> Floats:
    """The confusion matrix that sends each class's errors where ``destinations`` says."""
    others = destinations * (1 - np.eye(len(rates)))
    return np.diag(1 - rates) + others * (rates / others.sum(axis=1))[:, None]


def _accumulate_statistics(
    model: NoiseModel, predictions: Floats, codes: NDArray[np.int32], weights: Floats
) -> list[Floats]:
    """True class x given label counts, and the gradient and hessian of the weights and biases."""
    n_predictors, n_classes = predictions.shape[:2]
    class_probabilities = model.predict_classes(predictions)
    posterior = model.compute_posterior(class_probabilities, codes) * weights
    pair_codes = np.arange(n_classes)[:, None] * n_classes + codes
    counts = np.bincount(pair_codes.ravel(), posterior.ravel(), n_classes**2)

    centred = predictions - np.einsum("mki,ki->mi", predictions, class_probabilities)[:, None]
    mass = class_probabilities * weights
    residuals = posterior - mass
    gradient = np.concatenate([np.einsum("mki,ki->m", centred, residuals), residuals.sum(axis=1)])

    weighted = centred * mass
    mixed = weighted.sum(axis=2)
    hessian = np.empty((len(gradient), len(gradient)))
    hessian[:n_predictors, :n_predictors] = np.einsum("mki,lki->ml", weighted, centred)
    hessian[:n_predictors, n_predictors:] = mixed
    hessian[n_predictors:, :n_predictors] = mixed.T
    hessian[n_predictors:, n_predictors:] = np.diag(mass.sum(axis=1)) - multiply_matrices(
        mass, class_probabilities.T
    )
    return [counts.reshape(n_classes, n_classes), gradient, hessian]


def _add_statistics(totals: list[Floats], parts: list[Floats]) -> list[Floats]:
    return list(map(np.add, totals, parts, strict=True))


def _take_newton_step(
    model: NoiseModel, gradient: Floats, hessian: Floats, penalty: Floats
) -> Floats:
    """One Newton step of the weights and biases towards the posterior. No weight falls below 0."""
    n_predictors = len(model.weights)
    parameters = np.concatenate([model.weights, model.biases])
    gradient, hessian = gradient - (penalty * parameters).sum(axis=1), hessian + penalty
    free = np.ones(len(parameters), dtype=bool)
    free[:n_predictors] = (model.weights > 0) | (gradient[:n_predictors] > 0)
    step = (invert_matrix(hessian[free][:, free]) * gradient[free]).sum(axis=1)
    parameters[free] += step * _STEP_LENGTH / max(1, _STEP_LENGTH * abs(step).max() / _MAX_STEP)
    parameters[:n_predictors] = np.maximum(parameters[:n_predictors], 0)
    return parameters
