"""Fit the noise model to the predictors' output, and score the rows block by block."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.label_noise.noise_model import (
    Floats,
    NoiseModel,
    fit_noise_model,
    sample_rows,
)
from noisecore.filters.label_noise.predictors import Predictor
from noisecore.kernels.forest import split_for_prediction
from noisecore.parallel import map_blocks
from noisecore.table import Labels

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class NoiseEstimate:
    model: NoiseModel
    errors: Floats
    """The probability that each label is wrong, if the model's assumptions hold."""
    predictions: NDArray[np.float32]
    """Rows x classes: the mean of the predictors."""
    explained_fraction: float
    """The fraction of the true classes' variance that the features explain."""
    z_score: float
    """By how many standard deviations the predictions fit the labels better than chance."""


class _Means(NamedTuple):
    """By class, over the weighted rows. A row's excess is its mean prediction, centred."""

    excess: Floats
    squared_excess: Floats
    label_excess: Floats
    """Counts only the rows of that label."""
    probability: Floats
    squared_probability: Floats


class NoiseScorer:
    def __init__(self, labels: Labels, weights: Floats, n_jobs: int | None) -> None:
        self._labels, self._weights, self._n_jobs = labels, weights, n_jobs
        self._total = weights.sum()
        self._prior = np.bincount(labels.codes, weights, labels.n_classes) / self._total

    def estimate_noise(self, predictors: list[Predictor]) -> NoiseEstimate:
        sample, weights = sample_rows(self._labels, self._weights)
        sampled = self._split(sample)
        sample_predictions = list(
            map_blocks(_predict_stacked, sampled, predictors, n_jobs=self._n_jobs)
        )
        model = fit_noise_model(
            np.concatenate(sample_predictions, axis=2), self._labels.codes[sample], weights
        )

        case_count, class_count = len(self._weights), self._labels.n_classes
        remaining = np.delete(np.arange(case_count), sample)
        blocks = [
            *zip(sampled, sample_predictions, strict=True),
            *((rows, None) for rows in self._split(remaining)),
        ]
        errors, predictions = np.empty(case_count), np.empty((case_count, class_count), np.float32)
        totals = np.zeros((len(_Means._fields), class_count))
        results = map_blocks(
            NoiseScorer._score_block, blocks, self, predictors, model, n_jobs=self._n_jobs
        )
        for (rows, _), result in zip(blocks, results, strict=True):
            errors[rows], predictions[rows], block_means = result
            totals += block_means

        means = _Means(*totals)
        explained_fraction = _compute_explained_fraction(means)
        return NoiseEstimate(
            model, errors, predictions, explained_fraction, self._compute_z_score(means)
        )

    def _split(self, rows: Rows) -> list[Rows]:
        return [rows[block] for block in split_for_prediction(len(rows), self._labels.n_classes)]

    def _score_block(
        self, predictors: list[Predictor], model: NoiseModel, block: tuple[Rows, Floats | None]
    ) -> tuple[Floats, Floats, _Means]:
        rows, predictions = block
        predictions = _predict_stacked(predictors, rows) if predictions is None else predictions
        codes, row_weights = self._labels.codes[rows], self._weights[rows] / self._total
        label_indices = codes, np.arange(len(rows))
        class_probabilities = model.predict_classes(predictions)
        errors = model.compute_errors(class_probabilities, codes)

        mean_predictions = predictions.mean(axis=0)
        excess = mean_predictions - self._prior[:, None]
        excess -= np.einsum("ki,k->i", excess, self._prior)
        means = _Means(
            np.einsum("ki,i->k", excess, row_weights),
            np.einsum("ki,ki,i->k", excess, excess, row_weights),
            np.bincount(codes, row_weights * excess[label_indices], len(excess)).astype(float),
            np.einsum("ki,i->k", class_probabilities, row_weights),
            np.einsum("ki,ki,i->k", class_probabilities, class_probabilities, row_weights),
        )
        return errors, mean_predictions.T, means

    def _compute_z_score(self, means: _Means) -> float:
        agreement = (means.label_excess - self._prior * means.excess).sum()
        variance = max((self._prior * (means.squared_excess - means.excess**2)).sum(), 0)
        return float(agreement / (np.sqrt(variance / np.count_nonzero(self._weights)) + 1e-12))


def _compute_explained_fraction(means: _Means) -> float:
    """How much of the true classes' variance the features explain, from 0 to 1."""
    chance = np.square(means.probability).sum()
    return float(np.clip((means.squared_probability.sum() - chance) / max(1 - chance, 1e-12), 0, 1))


def _predict_stacked(predictors: list[Predictor], rows: Rows) -> Floats:
    """Return predictors x classes x rows."""
    return np.array([predictor.predict_cases(rows).T for predictor in predictors])
