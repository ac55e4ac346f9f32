"""Bayesian logistic regression of "the label is wrong" on the verified rows.

The prior log-odds are the offset. Each term below has a standard normal coefficient, so its scale
is its prior standard deviation. The posterior is a Laplace approximation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri

from noisecore.filters.label_noise.noise_model import Floats
from noisecore.kernels.dense import invert_matrix, multiply_matrices
from noisecore.parallel import map_blocks, split_range
from noisecore.parallel.arrays import concatenate_rows

# The spread of each term over tables with real noise, when fitted to all their reference labels.
_INTERCEPT_SCALE, _CLASS_INTERCEPT_SCALE = 1.0, 1.6
_SLOPE_SCALE, _CLASS_SLOPE_SCALE = 0.4, 0.2
_COVARIATE_SCALE = 0.6

_MAX_NEWTON_STEPS, _MAX_STEP, _TOLERANCE = 50, 2.0, 1e-6
_INTERVAL_Z_SCORE = float(ndtri(0.95))
_ROWS_PER_BLOCK = 2**14


@dataclass(frozen=True, eq=False)
class CalibrationInputs:
    """What the regression reads of each row."""

    codes: NDArray[np.int32]
    runner_up_codes: NDArray[np.int32]
    log_odds: Floats
    covariates: NDArray[np.float32]
    """Rows x components: a projection of the features, with a mean squared norm of 1."""

    @classmethod
    def concatenate(cls, blocks: Sequence[Self], n_jobs: int | None = 1) -> Self:
        columns = zip(*(vars(block).values() for block in blocks), strict=True)
        return cls(*(concatenate_rows(parts, n_jobs) for parts in columns))

    def take_rows(self, rows: slice | NDArray[np.intp]) -> CalibrationInputs:
        return CalibrationInputs(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Calibration:
    """The coefficients form a matrix: a row for each class, then one shared by all classes.

    Its columns are an intercept, a slope on the centred log-odds, and the covariates. Those count
    for the runner-up class and against the label, as in a multinomial model of the true class.
    """

    class_means: Floats
    """The mean prior log-odds of each class."""
    scales: Floats
    coefficients: Floats
    covariance: Floats

    @classmethod
    def from_prior(cls, inputs: CalibrationInputs, class_count: int, variance: float) -> Self:
        """``variance`` multiplies the prior variance of every term."""
        counts = np.bincount(inputs.codes, minlength=class_count)
        class_means = np.bincount(inputs.codes, inputs.log_odds, class_count) / counts.clip(1)
        scales = np.zeros((class_count + 1, 2 + inputs.covariates.shape[1]))
        # Many classes have few verified rows each, and share more.
        scales[:-1, 0] = _CLASS_INTERCEPT_SCALE * np.sqrt(2 / np.count_nonzero(counts))
        scales[:-1, 1], scales[:-1, 2:] = _CLASS_SLOPE_SCALE, _COVARIATE_SCALE
        scales[-1, :2] = _INTERCEPT_SCALE, _SLOPE_SCALE
        return cls(class_means, scales, np.zeros(scales.size), variance * np.eye(scales.size))

    def update(self, inputs: CalibrationInputs, is_error: NDArray[np.bool_]) -> Self:
        """Return the posterior, given verified rows. Call this on the prior."""
        if not len(is_error):
            return self
        design, precision = self.make_design(inputs), np.diag(1 / self.covariance.diagonal())
        coefficients = np.zeros(len(precision))
        for _ in range(_MAX_NEWTON_STEPS):
            errors = expit(inputs.log_odds + np.einsum("ij,j->i", design, coefficients))
            covariance = invert_matrix(
                precision + multiply_matrices(design.T * (errors * (1 - errors)), design)
            )
            gradient = np.einsum("ij,i->j", design, is_error - errors)
            step = np.einsum("ij,j->i", covariance, gradient - precision.diagonal() * coefficients)
            coefficients += step / max(1, abs(step).max() / _MAX_STEP)
            if abs(step).max() < _TOLERANCE:
                break
        return replace(self, coefficients=coefficients, covariance=covariance)

    def predict(self, inputs: CalibrationInputs, n_jobs: int | None = None) -> Floats:
        """Return the probability that each row's label is wrong."""
        if not self.coefficients.any():
            return expit(inputs.log_odds)
        blocks = split_range(len(inputs.codes), _ROWS_PER_BLOCK)
        results = map_blocks(Calibration._predict_block, blocks, self, inputs, n_jobs=n_jobs)
        return np.concatenate(list(results))

    def make_design(self, inputs: CalibrationInputs) -> Floats:
        """Return rows x coefficients. Too large for all rows of a long table."""
        rows = np.arange(len(inputs.codes))
        design = np.zeros((len(rows), *self.scales.shape))
        design[rows, inputs.codes] = self._make_label_terms(inputs)
        design[:, -1] = design[rows, inputs.codes]
        design[rows, inputs.runner_up_codes, 2:] = inputs.covariates
        return (design * self.scales).reshape(len(rows), -1)

    def compute_variances(self, design: Floats) -> Floats:
        """Return the posterior variance of each row of ``design`` times the coefficients."""
        return np.einsum("ij,ij->i", multiply_matrices(design, self.covariance), design)

    def _make_label_terms(self, inputs: CalibrationInputs) -> Floats:
        centred = inputs.log_odds - self.class_means[inputs.codes]
        return np.column_stack([np.ones(len(centred)), centred, -inputs.covariates])

    def _predict_block(self, inputs: CalibrationInputs, rows: slice) -> Floats:
        inputs = inputs.take_rows(rows)
        weights = self.coefficients.reshape(self.scales.shape) * self.scales
        label_weights = (weights + weights[-1]).take(inputs.codes, axis=0)
        runner_up_weights = weights[:, 2:].take(inputs.runner_up_codes, axis=0)
        return expit(
            inputs.log_odds
            + np.einsum("ij,ij->i", self._make_label_terms(inputs), label_weights)
            + np.einsum("ij,ij->i", inputs.covariates, runner_up_weights)
        )


def compute_rate_intervals(
    verified_counts: Floats,
    verified_errors: Floats,
    open_counts: Floats,
    open_rates: Floats,
    log_odds_variances: Floats,
) -> Floats:
    """Return classes x 2: the 90% interval of each class's noise rate.

    A class has ``open_counts`` unverified rows, whose mean error probability is ``open_rates``.
    ``log_odds_variances`` is the uncertainty of that mean.
    """
    rates = open_rates.clip(1e-9, 1 - 1e-9)
    margins = _INTERVAL_Z_SCORE * np.sqrt(log_odds_variances)
    means = open_counts[:, None] * expit(logit(rates)[:, None] + np.outer(margins, [-1, 1]))
    # The number of errors varies around its mean, as a binomial count does.
    expected = (open_counts * rates)[:, None]
    binomial = _INTERVAL_Z_SCORE**2 * expected * (1 - rates)[:, None]
    counts = expected + np.sqrt((means - expected) ** 2 + binomial) * [-1, 1]
    counts = np.column_stack([np.floor(counts[:, 0]), np.ceil(counts[:, 1])])
    counts = counts.clip(0, open_counts[:, None]) + verified_errors[:, None]
    return counts / (open_counts + verified_counts).clip(1)[:, None]
