"""Fit the predictors and the noise model in two passes, and compute each row's prior."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.label_noise.calibration import CalibrationInputs
from noisecore.filters.label_noise.cases import Cases
from noisecore.filters.label_noise.noise_model import Floats, NoiseModel
from noisecore.filters.label_noise.predictors import OutOfSampleTrainer, Predictor, StoredPredictor
from noisecore.filters.label_noise.prior import (
    MIN_Z_SCORE,
    PriorModel,
    apply_conflicts,
    find_conflicts,
)
from noisecore.filters.label_noise.projection import Projection, fit_projection
from noisecore.filters.label_noise.scorer import NoiseEstimate, NoiseScorer
from noisecore.kernels.forest import split_for_prediction
from noisecore.parallel import map_blocks, split_range
from noisecore.table import Labels

_STRONG_PENALTY, _WEAK_PENALTY = 4.0, 0.01
_MAX_WITHHELD_FRACTION = 0.8
_FEATURES_PER_BLOCK = 2**19

type Probabilities = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Detector:
    """Everything that maps a row and its label to the calibration's inputs."""

    linear: Predictor
    predictors: list[Predictor]
    """Those of the last pass."""
    noise_model: NoiseModel
    prior_model: PriorModel
    projection: Projection
    first_pass: list[Predictor] | None = None
    """Only ``describe_table_rows`` needs these."""

    def describe_rows(
        self,
        bins: NDArray[np.uint8],
        codes: NDArray[np.int32],
        probabilities: Floats | None,
        n_jobs: int | None,
    ) -> CalibrationInputs:
        """Describe new rows. ``probabilities`` replaces the predictors, as it did in the fit."""
        if probabilities is not None and not isinstance(self.linear, StoredPredictor):
            raise ValueError("probabilities was given, but the filter was fitted without it")
        blocks = split_range(len(codes), _FEATURES_PER_BLOCK // self.projection.design.width)
        shared = self, bins, codes, probabilities
        results = map_blocks(Detector._describe_new_block, blocks, *shared, n_jobs=n_jobs)
        return CalibrationInputs.concatenate(list(results))

    def _describe_new_block(
        self,
        bins: NDArray[np.uint8],
        codes: NDArray[np.int32],
        probabilities: Floats | None,
        rows: slice,
    ) -> CalibrationInputs:
        bins, codes = bins[rows], codes[rows]
        if probabilities is None:
            linear = self.linear.predict_bins(bins)
            stacked = np.array([predictor.predict_bins(bins).T for predictor in self.predictors])
        else:
            linear, stacked = probabilities[rows], probabilities[rows].T[None]
        return self._describe_predictions(bins, codes, linear, stacked)

    def describe_table_rows(
        self, bins: NDArray[np.uint8], codes: NDArray[np.int32], cases: NDArray[np.intp]
    ) -> tuple[CalibrationInputs, Probabilities]:
        """Describe rows of the table that the fitted rows were sampled from.

        ``cases`` is a fitted case with the same bins, or -1. Such rows are predicted out of sample.
        """
        is_fitted, class_count = cases >= 0, len(self.noise_model.biases)
        fitted_cases, other_bins = cases[is_fitted], bins[~is_fitted]

        def predict_stacked(predictors: list[Predictor]) -> Floats:
            stacked = np.empty((len(predictors), class_count, len(bins)))
            for predictor, output in zip(predictors, stacked, strict=True):
                if len(fitted_cases):
                    output.T[is_fitted] = predictor.predict_cases(fitted_cases)
                if len(other_bins):
                    output.T[~is_fitted] = predictor.predict_bins(other_bins)
            return stacked

        linear, stacked = predict_stacked([self.linear])[0].T, predict_stacked(self.predictors)
        last_pass = stacked.mean(axis=0).T
        first_pass = (
            predict_stacked(self.first_pass).mean(axis=0).T if self.first_pass else last_pass
        )
        return (
            self._describe_predictions(bins, codes, linear, stacked),
            self.prior_model.mix_predictions(linear, first_pass, last_pass),
        )

    def _describe_predictions(
        self, bins: NDArray[np.uint8], codes: NDArray[np.int32], linear: Floats, stacked: Floats
    ) -> CalibrationInputs:
        class_probabilities = self.noise_model.predict_classes(stacked)
        errors = self.noise_model.compute_errors(class_probabilities, codes % linear.shape[1])
        return self._describe_block(bins, codes, linear, stacked.mean(axis=0).T, errors)

    def _describe_case_block(
        self, cases: Cases, codes: NDArray[np.int32], estimates: list[NoiseEstimate], rows: slice
    ) -> tuple[CalibrationInputs, Probabilities]:
        linear, errors = self.linear.predict_cases(np.r_[rows]), estimates[-1].errors[rows]
        first_pass, last_pass = estimates[0].predictions[rows], estimates[-1].predictions[rows]
        return (
            self._describe_block(cases.table.bins[rows], codes[rows], linear, last_pass, errors),
            self.prior_model.mix_predictions(linear, first_pass, last_pass),
        )

    def _describe_block(
        self,
        bins: NDArray[np.uint8],
        codes: NDArray[np.int32],
        linear: Floats,
        flexible: NDArray[np.floating],
        errors: Floats,
    ) -> CalibrationInputs:
        log_odds, runner_up_codes = self.prior_model.predict(linear, flexible, errors, codes)
        return CalibrationInputs(codes, runner_up_codes, log_odds, self.projection.transform(bins))


def fit_detector(
    trainer: OutOfSampleTrainer,
    n_trees: int,
    probabilities: Floats | None = None,
    *,
    keep_first_pass: bool = False,
) -> tuple[Detector, CalibrationInputs, Probabilities]:
    """Return the detector, and its out-of-sample description and class probabilities of each case.

    ``probabilities`` (cases x modelled classes) replaces the built-in predictors.
    """
    cases, labels = trainer.cases, trainer.labels
    scorer = NoiseScorer(labels, cases.weights, trainer.n_jobs)
    if probabilities is None:
        linear = trainer.fit_linear(cases.weights, _STRONG_PENALTY)
        predictors, estimates, first_pass = _run_passes(trainer, scorer, n_trees, keep_first_pass)
    else:
        linear = StoredPredictor(probabilities)
        predictors, estimates, first_pass = [linear], [scorer.estimate_noise([linear])], None
    # The second z-score is biased upward: that pass trains on rows that agree with the first.
    z_score = min(estimate.z_score for estimate in estimates)
    explained_fraction = estimates[-1].explained_fraction if z_score > MIN_Z_SCORE else 0.0
    noise_rate = float(np.average(estimates[-1].errors, weights=cases.weights))
    detector = Detector(
        linear,
        predictors,
        estimates[-1].model,
        PriorModel(explained_fraction, noise_rate, z_score),
        fit_projection(trainer.design, labels.n_classes),
        first_pass,
    )
    blocks = split_for_prediction(len(labels.codes), labels.n_classes)
    shared = detector, cases, cases.encoder.encode_labels(cases.labels), estimates
    results = map_blocks(Detector._describe_case_block, blocks, *shared, n_jobs=trainer.n_jobs)
    block_inputs, block_probabilities = zip(*results, strict=True)
    inputs = CalibrationInputs.concatenate(block_inputs, trainer.n_jobs)
    conflicts = find_conflicts(inputs.codes, cases.row_counts, cases.point_of_case)
    log_odds = apply_conflicts(inputs.log_odds, conflicts)
    return detector, replace(inputs, log_odds=log_odds), np.concatenate(block_probabilities)


def _run_passes(
    trainer: OutOfSampleTrainer, scorer: NoiseScorer, n_trees: int, keep_first_pass: bool
) -> tuple[list[Predictor], list[NoiseEstimate], list[Predictor] | None]:
    """Return the last pass's predictors, each pass's estimate, and an earlier pass's predictors.

    The second pass trains without the first one's likely errors.
    """
    weights = trainer.cases.weights
    predictors = _fit_first_pass(trainer, weights, -(-n_trees // 2))
    estimate = scorer.estimate_noise(predictors)
    if estimate.z_score <= MIN_Z_SCORE:
        return predictors, [estimate], None
    filtered_weights = weights * ~_find_likely_errors(1 - estimate.errors, trainer.labels, weights)
    folds = trainer.cases.folds
    if folds is not None and not np.ptp(folds[filtered_weights > 0]):
        return predictors, [estimate], None
    first_pass = predictors if keep_first_pass else None
    predictors = _fit_second_pass(trainer, filtered_weights, n_trees)
    return predictors, [estimate, scorer.estimate_noise(predictors)], first_pass


def _fit_first_pass(trainer: OutOfSampleTrainer, weights: Floats, n_trees: int) -> list[Predictor]:
    # Large leaves average out the wrong labels.
    return [
        trainer.fit_forest(weights, n_trees, leaf=5, random_thresholds=False),
        trainer.fit_forest(weights, n_trees, leaf=3, random_thresholds=True),
        trainer.fit_linear(weights, _WEAK_PENALTY),
    ]


def _fit_second_pass(trainer: OutOfSampleTrainer, weights: Floats, n_trees: int) -> list[Predictor]:
    return [
        trainer.fit_forest(weights, n_trees, leaf=3, random_thresholds=False),
        trainer.fit_forest(weights, n_trees, leaf=2, random_thresholds=True),
        trainer.fit_linear(weights, _WEAK_PENALTY),
        trainer.fit_kernel(weights),
    ]


def _find_likely_errors(confidence: Floats, labels: Labels, weights: Floats) -> NDArray[np.bool_]:
    """Mask the rows with an error probability above 0.5, but never a whole class."""
    thresholds, is_weighted, is_likely = np.zeros(labels.n_classes), weights > 0, confidence < 0.5
    for label in range(labels.n_classes):
        members = (labels.codes == label) & is_weighted
        # The quantile is needed only if it may be below 0.5.
        if np.count_nonzero(members & is_likely) < _MAX_WITHHELD_FRACTION * members.sum() - 2:
            thresholds[label] = 0.5
        elif members.any():
            thresholds[label] = min(0.5, np.quantile(confidence[members], _MAX_WITHHELD_FRACTION))
    return confidence < thresholds[labels.codes]
