"""Fitted models with out-of-fold probabilities, and the decision thresholds derived from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.adapter import SklearnLearner
from noisecore.kernels.balance import balance_weights, fit_class_factors
from noisecore.kernels.training import Learner, Model, TrainingSet, rescale_small_weights
from noisecore.parallel import map_blocks
from noisecore.table.folds import assign_folds


@dataclass(frozen=True, eq=False)
class HeldOutFit:
    """A model fitted on all rows, and the out-of-fold class probabilities of those rows."""

    model: Model
    probabilities: NDArray[np.float64]
    codes: NDArray[np.int32]
    weights: NDArray[np.float64]

    @cached_property
    def factors(self) -> NDArray[np.float64]:
        """The per-class probability multipliers that equalize the error rates."""
        return fit_class_factors(self.probabilities, self.codes, self.weights)

    def find_min_cost_thresholds(
        self, positive_code: int, cost_ratios: list[float]
    ) -> NDArray[np.float64]:
        """Return, for each cost ratio, the positive-class threshold with the minimum cost."""
        scores, score_indices = np.unique(
            self.probabilities[:, positive_code].round(12), return_inverse=True
        )
        is_positive = self.codes == positive_code
        false_negatives, true_negatives = (
            np.append(0, np.bincount(score_indices, self.weights * class_mask).cumsum())
            for class_mask in (is_positive, ~is_positive)
        )
        thresholds = np.r_[-np.inf, (scores[1:] + scores[:-1]) / 2, np.inf]
        return thresholds[
            [np.argmin(ratio * false_negatives - true_negatives) for ratio in cost_ratios]
        ]


def fit_learner(
    data: TrainingSet, weights: NDArray[np.float64], seed: int, learner: Learner
) -> Model:
    """Fit as the learner's estimator would: that of a kernel first rescales small weights."""
    is_kernel = not isinstance(learner, SklearnLearner)
    return learner.fit(data, rescale_small_weights(weights) if is_kernel else weights, seed)


def fit_held_out(
    learners: list[Learner], data: TrainingSet, n_folds: int, seed: int, n_jobs: int | None
) -> list[HeldOutFit]:
    """Fit each learner with equal class weights: on all rows, and without each fold."""
    folds = assign_folds(data.duplicate_ids, data.labels, n_folds, np.random.default_rng(seed))
    can_hold_out = len(np.unique(folds[data.weights > 0])) > 1
    held_out_folds: list[int] = np.unique(folds).tolist() if can_hold_out else []
    blocks = [(learner, fold) for learner in learners for fold in (None, *held_out_folds)]
    results = map_blocks(_fit_block, blocks, data, folds, seed, n_jobs=n_jobs)
    fits, n_classes = [], data.labels.n_classes
    for _ in learners:
        model, *probabilities_by_fold = islice(results, 1 + len(held_out_folds))
        probabilities = np.full((data.n_rows, n_classes), 1 / n_classes)
        for fold, fold_probabilities in zip(held_out_folds, probabilities_by_fold, strict=True):
            probabilities[folds == fold] = fold_probabilities
        fits.append(HeldOutFit(model, probabilities, data.labels.codes, data.weights))
    return fits


def _fit_block(
    data: TrainingSet, folds: NDArray[np.intp], seed: int, block: tuple[Learner, int | None]
) -> Any:
    """Return the model of all rows if the fold is ``None``, else that fold's probabilities."""
    learner, fold = block
    weights = data.weights if fold is None else data.weights * (folds != fold)
    model = fit_learner(data, balance_weights(weights, data.labels.codes), seed, learner)
    return model if fold is None else model.predict_proba(data.table.take_rows(folds == fold))
