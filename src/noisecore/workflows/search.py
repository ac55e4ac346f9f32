"""Validate ranked workflows until a deadline, then test the best on held-out rows."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as t_distribution
from sklearn.base import BaseEstimator

from noisecore.ensemble.adapter import attach_frame
from noisecore.kernels.training import TrainingSet
from noisecore.outliers import METHODS
from noisecore.outliers.scores import draw_seed
from noisecore.parallel import count_workers, track_progress
from noisecore.parameters import check_choice, check_flag, check_number
from noisecore.table import Labels, encode_labels, encode_table
from noisecore.table.folds import assign_folds
from noisecore.typing import CategoricalFeatures, RandomStateLike, TableLike, TargetLike
from noisecore.workflows.evaluator import WorkflowEvaluator
from noisecore.workflows.portfolio import CLASSIFIERS, Workflow, resolve_classifiers

_METRICS = ("accuracy", "balanced_accuracy")
_HOLD_OUT_FOLDS, _VALIDATION_FOLDS = 4, 5
_MIN_DISTINCT_ROWS = 12
# A long table uses only the first folds that together contain this many validation rows.
_TARGET_VALIDATION_ROWS = 10_000


class ScoredWorkflow(NamedTuple):
    workflow: Workflow
    validation_score: float
    """Biased upward, because the workflow was selected by it."""
    test_score: float
    removed: int
    """The number of training rows removed in the fit for the test."""


@dataclass(frozen=True, eq=False)
class Recommendation:
    """The result of ``WorkflowRecommender.recommend``.

    Attributes
    ----------
    best : ScoredWorkflow
        Whichever of the next two has the higher validation score; ties select no elimination.
    with_elimination, without_elimination : ScoredWorkflow
        Each has ``workflow``, ``validation_score``, ``test_score`` and ``removed``. The first is
        None if no such workflow finished.
    gain, margin : float or None
        The difference of their test scores, and the half-width of its paired 95% interval.
    baseline_score : float
        The test score of always predicting the majority class.
    metric : str
        ``"accuracy"`` or ``"balanced_accuracy"``.
    test_rows : ndarray of shape (n_test_rows,)
        The indices of the held-out rows, which were not used for selection.
    tried, failed : dict
        The validation score of each workflow in evaluation order, and the error of each failure.
    n_candidates : int
        The number of workflows that an unlimited ``budget`` would evaluate.
    """

    best: ScoredWorkflow
    with_elimination: ScoredWorkflow | None
    without_elimination: ScoredWorkflow
    gain: float | None
    margin: float | None
    baseline_score: float
    metric: str
    test_rows: NDArray[np.intp]
    tried: dict[Workflow, float]
    failed: dict[Workflow, str]
    n_candidates: int


def search_workflows(
    ranking: Sequence[Workflow],
    X: TableLike,
    y: TargetLike,
    *,
    budget: float,
    metric: str,
    classifiers: Mapping[str, BaseEstimator] | None,
    categorical_features: CategoricalFeatures,
    n_jobs: int | None,
    random_state: RandomStateLike,
    verbose: bool,
) -> Recommendation:
    deadline = time.monotonic() + check_number("budget", budget, brackets="(]")
    check_choice("metric", metric, _METRICS)
    count_workers(n_jobs)
    models = CLASSIFIERS | (resolve_classifiers(classifiers) if classifiers else {})
    candidates = _list_candidates(ranking, models)
    table = attach_frame(encode_table(X, categorical_features), X)
    input_data = TrainingSet(table, encode_labels(y, table.n_rows), np.ones(table.n_rows))
    data, seed = input_data.take_rows(input_data.canonical_order), draw_seed(random_state)
    if (distinct_count := data.duplicate_ids.max() + 1) < _MIN_DISTINCT_ROWS:
        raise ValueError(
            f"the table has {distinct_count} distinct rows; the minimum is {_MIN_DISTINCT_ROWS}"
        )

    generator = np.random.default_rng(seed)
    hold_out_masks = _make_fold_masks(data, _HOLD_OUT_FOLDS, generator)
    is_test = min(hold_out_masks, key=lambda mask: abs(mask.mean() - 1 / _HOLD_OUT_FOLDS))
    test_evaluator = WorkflowEvaluator(data, is_test, models, seed, n_jobs)
    folds = _make_fold_masks(test_evaluator.train, _VALIDATION_FOLDS, generator)
    cumulative_sizes = np.cumsum([fold.sum() for fold in folds])
    folds = folds[: cumulative_sizes.searchsorted(_TARGET_VALIDATION_ROWS) + 1]
    evaluators = [
        WorkflowEvaluator(test_evaluator.train, fold, models, seed, n_jobs) for fold in folds
    ]
    progress = "Workflows" if check_flag("verbose", verbose) else None
    scores, errors = _validate_workflows(candidates, evaluators, metric, deadline, progress)

    labels = test_evaluator.test.labels
    weights = _compute_row_weights(labels, metric)

    def score_best_workflow(has_elimination: bool) -> tuple[ScoredWorkflow | None, Any]:
        for workflow in sorted(scores, key=scores.__getitem__, reverse=True):
            if workflow.has_elimination == has_elimination:
                result = test_evaluator.run(workflow)
                if result.predictions is not None:
                    correct = np.where(result.predictions == labels.codes, 1.0, 0.0)
                    score, count = float(correct @ weights), result.removed_count
                    return ScoredWorkflow(workflow, scores[workflow], score, count), correct
                errors[workflow] = str(result.error)
        return None, None

    unfiltered, unfiltered_correct = score_best_workflow(has_elimination=False)
    filtered, filtered_correct = score_best_workflow(has_elimination=True)
    if unfiltered is None:
        workflow, error = next(iter(errors.items()))
        raise ValueError(f"every classifier failed; {workflow} with {error}")
    best, gain, margin = unfiltered, None, None
    if filtered:
        if filtered.validation_score > unfiltered.validation_score:
            best = filtered
        gain = filtered.test_score - unfiltered.test_score
        margin = _compute_margin(
            filtered_correct - unfiltered_correct, weights, test_evaluator.test.duplicate_ids
        )
    majority_code = test_evaluator.train.labels.counts.argmax()
    return Recommendation(
        best=best,
        with_elimination=filtered,
        without_elimination=unfiltered,
        gain=gain,
        margin=margin,
        baseline_score=float((labels.codes == majority_code) @ weights),
        metric=metric,
        test_rows=np.sort(input_data.canonical_order[is_test]),
        tried=scores,
        failed=errors,
        n_candidates=len(candidates),
    )


def _list_candidates(
    ranking: Sequence[Workflow], models: Mapping[str, BaseEstimator]
) -> list[Workflow]:
    """Precede each classifier's first workflow with the classifier alone, as its baseline."""
    for workflow in ranking:
        check_choice("the classifier of a workflow", workflow.classifier, models)
        if workflow.has_elimination:
            check_choice("the method of a workflow", workflow.method, METHODS)
            check_number("the removal fraction (share) of a workflow", workflow.share, 0, 0.5)
    return list(
        dict.fromkeys(
            candidate
            for workflow in ranking
            for candidate in (Workflow(workflow.classifier), workflow)
        )
    )


def _make_fold_masks(
    data: TrainingSet, n_folds: int, generator: np.random.Generator
) -> list[NDArray[np.bool_]]:
    """Return a mask for each fold that is not empty."""
    folds = assign_folds(data.duplicate_ids, data.labels, n_folds, generator)
    if not np.ptp(folds):
        raise ValueError("cannot hold out test rows: nearly all rows are duplicates")
    return [folds == fold for fold in np.unique(folds)]


def _validate_workflows(
    candidates: list[Workflow],
    evaluators: list[WorkflowEvaluator],
    metric: str,
    deadline: float,
    progress: str | None,
) -> tuple[dict[Workflow, float], dict[Workflow, str]]:
    codes = np.concatenate([evaluator.test.labels.codes for evaluator in evaluators])
    weights = _compute_row_weights(Labels(evaluators[0].test.labels.classes, codes), metric)
    scores: dict[Workflow, float] = {}
    errors: dict[Workflow, str] = {}
    for workflow in track_progress(candidates, len(candidates), progress):
        predictions = []
        for evaluator in evaluators:
            if scores and time.monotonic() > deadline:
                return scores, errors
            result = evaluator.run(workflow)
            if result.predictions is None:
                errors[workflow] = str(result.error)
                break
            predictions.append(result.predictions)
        else:
            scores[workflow] = round(float((np.concatenate(predictions) == codes) @ weights), 12)
    return scores, errors


def _compute_row_weights(labels: Labels, metric: str) -> NDArray[np.float64]:
    """Return weights whose sum over the correctly predicted rows is ``metric``."""
    weights = (
        np.ones(len(labels.codes)) if metric == "accuracy" else 1 / labels.counts[labels.codes]
    )
    return weights / weights.sum()


def _compute_margin(
    differences: NDArray[np.float64], weights: NDArray[np.float64], duplicate_ids: NDArray[np.int32]
) -> float:
    """Return the half-width of the paired 95% t interval. Duplicates count as one observation."""
    residuals = np.bincount(duplicate_ids, weights * (differences - differences @ weights))
    if (degrees_of_freedom := len(residuals) - 1) == 0:
        return 1.0
    variance = residuals @ residuals * len(residuals) / degrees_of_freedom
    return float(t_distribution.ppf(0.975, degrees_of_freedom) * np.sqrt(variance))
