"""Error probabilities, noise rates, thresholds and the next batch, given the verified rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from noisecore.filters.label_noise.batches import interleave_classes, select_informative_rows
from noisecore.filters.label_noise.calibration import (
    Calibration,
    CalibrationInputs,
    compute_rate_intervals,
)
from noisecore.filters.label_noise.cases import Cases
from noisecore.filters.label_noise.noise_model import Floats
from noisecore.kernels.dense import multiply_matrices

# Variances are averaged over a sample of cases, and a batch is designed from a pool within it.
_SAMPLE_SIZE, _POOL_SIZE, _MAX_DESIGNED_ROWS = 3000, 400, 200
# Where errors are identifiable, a table without any gets no review list.
_MIN_REVIEW_PROBABILITY = 0.2
MAX_REMOVAL_VARIANCE = 0.5
"""No row is flagged until the evidence has halved the prior variance."""
_MIN_VERIFIED_ROWS = 10

type Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Posterior:
    calibration: Calibration
    errors: Floats
    """For each case, the probability that the label of its unverified rows is wrong."""
    open_counts: Floats
    """The number of unverified rows of each case."""
    rates: Floats
    rate_intervals: Floats
    removal_threshold: float
    review_threshold: float


class ClassTotals(NamedTuple):
    """For each class, the verified and the unverified rows, and the errors expected among them."""

    verified_counts: Floats
    verified_errors: Floats
    open_counts: Floats
    open_errors: Floats


class ErrorModel:
    """Holds what the calibration needs, so that verified labels cost no refit of the predictors.

    If the cases are a sample of the table, ``sampling_rates`` has the rate of each class.
    """

    def __init__(
        self,
        cases: Cases,
        inputs: CalibrationInputs,
        identifiability: float,
        sampling_rates: Floats | None = None,
    ) -> None:
        self._cases, self._inputs, self._identifiability = cases, inputs, identifiability
        class_count = len(cases.encoder.modelled_codes) + 1
        self._prior = Calibration.from_prior(inputs, class_count, 1 - identifiability)
        # Cases are in hash order, so the first of a class are a random sample of it.
        self._sample = interleave_classes(inputs.codes, _SAMPLE_SIZE)
        codes = inputs.codes[self._sample]
        self._sample_weights = np.bincount(inputs.codes)[codes] / np.bincount(codes)[codes]
        self._limited_counts = cases.limited_counts
        if sampling_rates is not None:
            self._sample_weights /= sampling_rates[cases.labels.codes[self._sample]]
            self._limited_counts = cases.limited_counts / sampling_rates[cases.labels.codes]

    def compute_posterior(
        self, verified_rows: Indices, is_error: NDArray[np.bool_], n_jobs: int | None
    ) -> Posterior:
        """Calibrate a table whose rows all belong to the cases."""
        labels, verified = self._cases.labels, self._cases.case_of_row[verified_rows]
        order = np.lexsort([is_error, verified])
        calibration = self.calibrate(self._inputs.take_rows(verified[order]), is_error[order])
        errors, open_counts = self.predict_cases(calibration, verified, n_jobs)

        def sum_by_class(values: Floats, subset: Indices | slice) -> Floats:
            return np.bincount(labels.codes[subset], values, labels.n_classes).astype(float)

        totals = ClassTotals(
            sum_by_class(np.ones(len(verified)), verified),
            sum_by_class(is_error.astype(float), verified),
            sum_by_class(open_counts, slice(None)),
            sum_by_class(open_counts * errors, slice(None)),
        )
        return self.make_posterior(calibration, errors, open_counts, totals)

    def calibrate(self, verified: CalibrationInputs, is_error: NDArray[np.bool_]) -> Calibration:
        return self._prior.update(verified, is_error)

    def predict_cases(
        self, calibration: Calibration, verified_cases: Indices, n_jobs: int | None
    ) -> tuple[Floats, Floats]:
        """Return each case's error probability, and its number of unverified rows."""
        errors = calibration.predict(self._inputs, n_jobs)
        open_counts = self._cases.row_counts - np.bincount(verified_cases, minlength=len(errors))
        return errors, np.maximum(open_counts, 0, out=open_counts)

    def make_posterior(
        self, calibration: Calibration, errors: Floats, open_counts: Floats, totals: ClassTotals
    ) -> Posterior:
        """``errors`` and ``open_counts`` are those of the cases, and ``totals`` of the table."""
        verified_counts, verified_errors, class_counts, class_errors = totals
        design = calibration.make_design(self._inputs.take_rows(self._sample))
        intervals = compute_rate_intervals(
            verified_counts,
            verified_errors,
            class_counts,
            class_errors / class_counts.clip(1),
            calibration.compute_variances(self._compute_rate_gradients(design, errors)),
        )
        limited_counts = self._limited_counts * (open_counts / self._cases.row_counts)
        return Posterior(
            calibration,
            errors,
            open_counts,
            (class_errors + verified_errors) / (class_counts + verified_counts).clip(1),
            intervals,
            self._compute_removal_threshold(
                calibration, design, errors[self._sample], verified_counts.sum()
            ),
            max(
                _find_best_f1_threshold(errors, limited_counts),
                _MIN_REVIEW_PROBABILITY * self._identifiability,
            ),
        )

    def select_informative_cases(self, posterior: Posterior, count: int) -> Indices:
        """Return up to ``count`` cases that have no verified row, the most informative first."""
        sample, calibration = self._sample, posterior.calibration
        is_open = posterior.open_counts == self._cases.row_counts
        design = calibration.make_design(self._inputs.take_rows(sample))
        weights = self._sample_weights * self._cases.limited_counts[sample] * is_open[sample]
        pool = np.flatnonzero(is_open[sample])[:_POOL_SIZE]
        selected = sample[pool[:0]]
        if len(pool):
            selected = sample[pool][
                select_informative_rows(
                    design[pool],
                    posterior.errors[sample[pool]],
                    multiply_matrices(design.T * weights, design),
                    calibration.covariance,
                    min(count, len(pool), _MAX_DESIGNED_ROWS),
                )
            ]
        if len(selected) == count:
            return selected
        is_open[selected] = False
        remaining = np.flatnonzero(is_open)
        extra = interleave_classes(self._inputs.codes[remaining], count - len(selected))
        return np.r_[selected, remaining[extra]]

    def _compute_rate_gradients(self, design: Floats, errors: Floats) -> Floats:
        """Return classes x coefficients: the gradient of each noise rate's log-odds."""
        labels = self._cases.labels.take_rows(self._sample)
        weights, errors = self._cases.row_counts[self._sample], errors[self._sample]
        totals = np.bincount(labels.codes, weights)[labels.codes]
        rates = np.bincount(labels.codes, weights * errors)[labels.codes] / totals
        slopes = weights * errors * (1 - errors) / (totals * rates * (1 - rates)).clip(1e-300)
        shape = labels.n_classes, len(slopes)
        return csr_array((slopes, (labels.codes, np.arange(len(slopes)))), shape) @ design

    def _compute_removal_threshold(
        self, calibration: Calibration, design: Floats, errors: Floats, verified_count: float
    ) -> float:
        """Return 1 without enough evidence, falling to 0.5 as the uncertainty vanishes.

        Removing the rows above 0.5 pays if their probabilities are right on average, so the
        uncertainty is that of the likely errors' mean log-odds, as a fraction of the widest prior.
        """
        mean_terms = np.einsum("i,ij->j", self._sample_weights * errors**2, design)
        variance = calibration.compute_variances(mean_terms[None])[0] / np.square(mean_terms).sum()
        # The Laplace approximation is overconfident on a handful of rows.
        min_variance = (1 - self._identifiability) / (1 + verified_count / _MIN_VERIFIED_ROWS)
        return (1 + min(float(max(variance, min_variance)) / MAX_REMOVAL_VARIANCE, 1) ** 2) / 2


def _find_best_f1_threshold(errors: Floats, counts: Floats) -> float:
    """Return the threshold on ``errors`` whose list of rows has the highest expected F1."""
    # The best threshold is half of the best F1, which this iteration approaches from below.
    expected_errors, threshold = errors * counts, 0.0
    total = expected_errors.sum()
    while total:
        if threshold:
            rows = np.flatnonzero(errors >= threshold)
            errors, counts, expected_errors = errors[rows], counts[rows], expected_errors[rows]
        half_f1 = expected_errors.sum() / (counts.sum() + total)
        if half_f1 <= threshold:
            break
        threshold = half_f1
    return float(threshold)
