"""Run a comparison: for each split, treat the training rows, train, and score the test rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.learners import resolve_learners
from noisecore.evaluation.effort import Floats, InspectionOrder
from noisecore.evaluation.held_out import HeldOutFit, fit_held_out, fit_learner
from noisecore.evaluation.measures import EvaluationSet, Measure, Predictions
from noisecore.evaluation.preparation import TreatedSet, TreatmentRunner
from noisecore.evaluation.splits import TrainTestSplit
from noisecore.evaluation.task import PredictionTask
from noisecore.evaluation.treatments import Treatment
from noisecore.kernels.balance import scale_classes
from noisecore.kernels.training import Learner, Model, TrainingSet
from noisecore.parallel import map_blocks, split_range, track_progress
from noisecore.table import Table

_ROWS_PER_BLOCK = 4096
# The random halves of the test rows, in all splits together.
_HALF_SAMPLE_COUNT = 60


class SplitResult(NamedTuple):
    """The results on one split. Axis 0 of every array is the treatment; index 0 is no filter."""

    error_counts: NDArray[np.int16]
    """Decision rules (one, or one per cost ratio) x test rows: the misclassifying learners."""
    errors: Floats
    """Learners x cost ratios x classes: the misclassified weight of the test rows."""
    training_costs: Floats
    """Learners x cost ratios: the cost by cross-validation on the filtered rows, or NaN."""
    auc: Floats
    """Learners: the test AUC, or NaN."""
    scores: Floats
    """Learners x measures x subsets of the test rows."""
    flagged_counts: NDArray[np.intp]
    """Labels: the number of flagged training rows."""
    column_masks: NDArray[np.bool_]
    """Columns: whether the treatment selects each."""
    is_changed: NDArray[np.bool_]
    """Whether the training input differs from that of no filter."""
    baseline_scores: list[dict[str, Floats]]
    """For each measure, not for each treatment: the scores of its baselines on the subsets."""


@dataclass(frozen=True, eq=False)
class Experiment:
    data: TrainingSet
    verified_codes: NDArray[np.int32]
    test_data: TrainingSet
    """The same rows, with the task's classes to score against."""
    effort: Floats | None
    task: PredictionTask
    measures: list[Measure]
    treatments: list[Treatment]
    """The first is no filter."""
    learners: Any
    n_folds: int
    n_jobs: int | None

    def run(
        self, splits: list[TrainTestSplit], generator: np.random.Generator, progress: str | None
    ) -> list[SplitResult]:
        seeds = generator.integers(2**63, size=len(splits)).tolist()
        half_count, treatment_count = -(-_HALF_SAMPLE_COUNT // len(splits)), len(self.treatments)
        baseline_scores = []

        def evaluate_split(split: TrainTestSplit, seed: int) -> Iterator[tuple[Any, ...]]:
            test = self._make_evaluation_set(split, half_count, seed)
            baseline_scores.append([_score_baselines(measure, test) for measure in self.measures])
            return self._evaluate_treatments(split, test, seed)

        steps = chain.from_iterable(map(evaluate_split, splits, seeds, strict=True))
        results = list(track_progress(steps, len(splits) * treatment_count, progress))
        return [
            SplitResult._make([*map(np.array, zip(*results[rows], strict=True)), baselines])
            for rows, baselines in zip(
                split_range(len(results), treatment_count), baseline_scores, strict=True
            )
        ]

    def _make_evaluation_set(
        self, split: TrainTestSplit, half_count: int, seed: int
    ) -> EvaluationSet:
        test, task = self.test_data.take_rows(split.test), self.task
        codes = task.class_by_label[self.data.labels.codes[split.train]]
        class_totals = np.bincount(codes, self.data.weights[split.train], len(task.classes))
        masks = split.draw_subset_masks(test.labels, half_count, np.random.default_rng(seed))
        effort = None if self.effort is None else self.effort[split.test]
        return EvaluationSet(test, task, effort, class_totals / class_totals.sum(), masks)

    def _evaluate_treatments(
        self, split: TrainTestSplit, test: EvaluationSet, seed: int
    ) -> Iterator[tuple[Any, ...]]:
        """Yield the arrays of a ``SplitResult`` for one treatment at a time."""
        train, verified_codes = self.data.take_rows(split.train), self.verified_codes[split.train]
        runner = TreatmentRunner(self.treatments, train, verified_codes, seed, self.n_jobs)
        # All treatments use the same learner parameters and seed, so only the input differs.
        learners = list(resolve_learners(self.learners, train.n_rows).values())
        results_by_digest: dict[bytes, tuple[Any, ...]] = {}
        for treated in map(runner.apply, self.treatments):
            if treated.digest not in results_by_digest:
                outcomes = zip(*self._evaluate_learners(learners, treated, test, seed), strict=True)
                error_masks, *metrics = map(np.array, outcomes)
                error_counts = error_masks.sum(axis=0, dtype=np.int16)
                results_by_digest[treated.digest] = error_counts, *metrics
            yield (
                *results_by_digest[treated.digest],
                train.labels.take_rows(treated.flagged_mask).counts,
                treated.column_mask,
                treated.digest != next(iter(results_by_digest)),
            )

    def _evaluate_learners(
        self, learners: list[Learner], treated: TreatedSet, test: EvaluationSet, seed: int
    ) -> Iterator[tuple[Any, ...]]:
        task, shape = self.task, self.task.misclassification_costs.shape
        train = task.map_labels(treated.select_columns(treated.data))
        test_table = treated.select_columns(test.data).table
        fits: list[HeldOutFit | None]
        if task.decision in ("likeliest", "bayes"):
            arguments = train, train.weights, seed
            models = list(map_blocks(fit_learner, learners, *arguments, n_jobs=self.n_jobs))
            fits = [None] * len(models)
        else:
            held_out_fits = fit_held_out(learners, train, self.n_folds, seed, self.n_jobs)
            fits, models = list(held_out_fits), [fit.model for fit in held_out_fits]
        row_slices = split_range(test_table.n_rows, _ROWS_PER_BLOCK)
        blocks = [(model, rows) for model in models for rows in row_slices]
        block_probabilities = map_blocks(_predict_block, blocks, test_table, n_jobs=self.n_jobs)
        for fit in fits:
            probabilities = np.vstack([next(block_probabilities) for _ in row_slices])
            predict_codes = self._make_decision_rule(fit)
            codes = predict_codes(probabilities)
            is_per_ratio = task.decision in ("bayes", "cheapest")
            predictions = Predictions(
                probabilities, codes, probabilities.argmax(axis=1) if is_per_ratio else codes[0]
            )
            error_masks = codes != test.data.labels.codes
            errors = np.broadcast_to(_compute_weighted_errors(error_masks, test.data), shape)
            training_costs = np.full(shape[0], math.nan)
            if fit is not None:
                training_errors = _compute_weighted_errors(
                    predict_codes(fit.probabilities) != fit.codes, train
                )
                total_costs = (training_errors * task.misclassification_costs).sum(axis=1)
                training_costs = total_costs / train.weights.sum()
            scores = [measure.score_subsets(test, predictions) for measure in self.measures]
            auc = self._compute_auc(probabilities, test.data)
            yield error_masks, errors, training_costs, auc, scores

    def _make_decision_rule(self, fit: HeldOutFit | None) -> Callable[[Floats], NDArray[Any]]:
        """Return a function from probabilities to class codes (decision rules x rows)."""
        positive_code, ratios = self.task.positive_code, self.task.cost_ratios
        if fit is not None and (self.task.decision == "balanced" or positive_code is None):
            return lambda scores: scale_classes(scores, fit.factors).argmax(axis=1)[None]
        if self.task.decision == "likeliest" or positive_code is None:
            return lambda scores: scores.argmax(axis=1)[None]
        if fit is None:
            thresholds = 1 / (1 + np.array(ratios))
        else:
            thresholds = fit.find_min_cost_thresholds(positive_code, ratios)
        return lambda scores: np.where(
            scores[:, positive_code] > thresholds[:, None], positive_code, 1 - positive_code
        )

    def _compute_auc(self, probabilities: Floats, test: TrainingSet) -> float:
        if (code := self.task.positive_code) is None:
            return math.nan
        order = InspectionOrder(test.labels.codes == code, probabilities[:, code], test.weights)
        return order.compute_auc(test.weights)


def _score_baselines(measure: Measure, test: EvaluationSet) -> dict[str, Floats]:
    return {
        name: np.array(measure.score_subsets(test, predictions))
        for name, predictions in measure.predict_baselines(test).items()
    }


def _compute_weighted_errors(error_masks: NDArray[np.bool_], data: TrainingSet) -> Floats:
    codes, n_classes = data.labels.codes, data.labels.n_classes
    return np.array([np.bincount(codes, data.weights * mask, n_classes) for mask in error_masks])


def _predict_block(table: Table, block: tuple[Model, slice]) -> Floats:
    model, rows = block
    return model.predict_proba(table.take_rows(rows))
