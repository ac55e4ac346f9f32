"""The measures of a comparison: each scores predictions on subsets of the test rows."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from noisecore.ensemble.adapter import convert_input
from noisecore.evaluation.effort import Floats, InspectionOrder, compute_densities
from noisecore.evaluation.task import PredictionTask
from noisecore.io.labels import find_name
from noisecore.kernels.training import TrainingSet

type ScorerLike = str | Callable[..., float]
type Scoring = ScorerLike | Sequence[ScorerLike] | Mapping[str, ScorerLike]


@dataclass(frozen=True, eq=False)
class Predictions:
    probabilities: Floats
    """Shape (n_rows, n_classes)."""
    codes: NDArray[np.integer]
    """The predicted classes, with shape (n_rules, n_rows): one rule, or one per cost ratio."""
    default_codes: NDArray[np.integer]
    """The classes that ``predict`` returns to a scorer, which has no cost ratio."""
    priorities: Floats | None = None
    """The inspection order of a baseline, which replaces probability / effort."""


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """The test rows of a split."""

    data: TrainingSet
    task: PredictionTask
    effort: Floats | None
    class_priors: Floats
    """The class fractions in the training rows."""
    subset_masks: NDArray[np.bool_]
    """Shape (n_subsets, n_rows): all rows, then random halves."""

    @cached_property
    def subset_weights(self) -> Floats:
        return self.subset_masks * self.data.weights

    def predict_constant(self, code: int) -> Predictions:
        codes = np.full(self.data.n_rows, code)
        return Predictions(np.tile(self.class_priors, (len(codes), 1)), codes[None], codes)


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    title: str
    definition: str
    is_lower_better: bool

    is_pooled: ClassVar[bool] = False
    """Whether splits count by their test weight, rather than equally."""

    def score_subsets(self, test: EvaluationSet, predictions: Predictions) -> Sequence[float]:
        raise NotImplementedError

    def predict_baselines(self, test: EvaluationSet) -> dict[str, Predictions]:
        """Return the predictions of the untrained rules that a useful model must beat."""
        names = test.task.constant_names
        return {names[code]: test.predict_constant(code) for code in test.task.baseline_codes}


@dataclass(frozen=True, eq=False)
class CostMeasure(Measure):
    ratio_index: int

    is_pooled = True

    def score_subsets(self, test: EvaluationSet, predictions: Predictions) -> Sequence[float]:
        codes = test.data.labels.codes
        is_error = predictions.codes[self.ratio_index % len(predictions.codes)] != codes
        costs = is_error * test.task.misclassification_costs[self.ratio_index][codes]
        return [
            np.average(costs, weights=weights) if weights.any() else math.nan
            for weights in test.subset_weights
        ]


@dataclass(frozen=True, eq=False)
class AucMeasure(Measure):
    def score_subsets(self, test: EvaluationSet, predictions: Predictions) -> Sequence[float]:
        code = test.task.positive_code
        is_positive, scores = test.data.labels.codes == code, predictions.probabilities[:, code]
        order = InspectionOrder(is_positive, scores, np.ones(len(scores)))
        return list(map(order.compute_auc, test.subset_weights))

    def predict_baselines(self, test: EvaluationSet) -> dict[str, Predictions]:
        return {"random order": test.predict_constant(0)}


@dataclass(frozen=True, eq=False)
class EffortMeasure(Measure):
    score_order: Callable[[InspectionOrder, Floats], float]

    def score_subsets(self, test: EvaluationSet, predictions: Predictions) -> Sequence[float]:
        assert test.effort is not None
        code, priorities = test.task.positive_code, predictions.priorities
        if priorities is None:
            priorities = compute_densities(predictions.probabilities[:, code], test.effort)
        order = InspectionOrder(test.data.labels.codes == code, priorities, test.effort)
        return [self.score_order(order, weights) for weights in test.subset_weights]

    def predict_baselines(self, test: EvaluationSet) -> dict[str, Predictions]:
        assert test.effort is not None
        constant = test.predict_constant(0)
        return {
            "smallest first": replace(constant, priorities=-test.effort),
            "largest first": replace(constant, priorities=test.effort),
        }


@dataclass(frozen=True, eq=False)
class ScorerMeasure(Measure):
    scorer: Callable[..., float]
    is_named: bool
    """A scorer that is selected by name expects the positive class to be 1."""

    def score_subsets(self, test: EvaluationSet, predictions: Predictions) -> Sequence[float]:
        scores = []
        with warnings.catch_warnings(action="ignore"):
            for mask in test.subset_masks:
                try:
                    scores.append(self.score_rows(test, predictions, np.flatnonzero(mask)))
                except ValueError, ZeroDivisionError:
                    # A subset may lack a class; ``check_measures`` has reported any other error.
                    scores.append(math.nan)
        return scores

    def score_rows(
        self, test: EvaluationSet, predictions: Predictions, rows: NDArray[np.intp]
    ) -> float:
        data, classes = test.data.take_rows(rows), test.task.classes
        if self.is_named:
            classes = np.arange(len(classes))[:: -1 if test.task.positive_code == 0 else 1]
        probabilities = predictions.probabilities[rows]
        predicted_labels = classes[predictions.default_codes[rows]]
        order = np.argsort(classes)
        model = _StoredClassifier(classes[order], probabilities[:, order], predicted_labels)
        options = {} if (data.weights == 1).all() else {"sample_weight": data.weights}
        X = convert_input(model, data.table)[0]
        return float(self.scorer(model, X, classes[data.labels.codes], **options))


class _StoredClassifier(ClassifierMixin, BaseEstimator):
    """Returns stored predictions, so that no scorer makes a model predict again."""

    def __init__(self, classes: NDArray[Any], probabilities: Floats, labels: NDArray[Any]) -> None:
        self.classes = self.classes_ = classes
        self.probabilities = probabilities
        self.labels = labels

    def predict(self, X: Any) -> NDArray[Any]:
        return self.labels

    def predict_proba(self, X: Any) -> Floats:
        return self.probabilities


_AUC = AucMeasure(
    "roc_auc",
    "AUC",
    "How often the model rates a positive row above a negative one: 0.5 is chance, 1 is perfect.",
    False,
)
_EFFORT_MEASURES = [
    EffortMeasure(
        "recall_at_20",
        "recall at 20% effort",
        "The fraction of the positive rows that is found with a fifth of the total effort, when "
        "rows are inspected in order of predicted risk per unit of effort.",
        False,
        InspectionOrder.compute_recall,
    ),
    EffortMeasure(
        "popt",
        "Popt",
        "How close the model's inspection order is to the best possible one, over all amounts of "
        "effort: 1 is the best order, 0 the worst.",
        False,
        InspectionOrder.compute_popt,
    ),
    EffortMeasure(
        "initial_false_alarms",
        "initial false alarms",
        "The number of rows that are inspected in vain before the first positive one is found.",
        True,
        InspectionOrder.count_false_alarms,
    ),
]


def build_measures(
    task: PredictionTask, scoring: Scoring | None, has_effort: bool
) -> list[Measure]:
    """Return the measures, the most important first."""
    has_positive = task.positive_code is not None
    if has_effort and not has_positive:
        raise ValueError("effort requires a positive class: set pos_label (--positive)")
    measures = [
        *([] if scoring is None else _build_scorer_measures(scoring, has_positive)),
        *(_EFFORT_MEASURES if has_effort else []),
        *([_AUC] if has_positive and scoring is None else []),
        *_build_cost_measures(task),
    ]
    names = [measure.name for measure in measures]
    for name in filter(lambda name: names.count(name) > 1, names):
        raise ValueError(f"two measures are named {name!r}; pass scoring as a dict of other names")
    return measures


def check_measures(measures: list[Measure], data: TrainingSet, task: PredictionTask) -> None:
    """Raise a ValueError if a scorer fails on the labels, before any model is trained."""
    class_count = data.labels.n_classes
    priors = np.full(class_count, 1 / class_count)
    test = EvaluationSet(data, task, None, priors, np.ones((1, data.n_rows), dtype=bool))
    for measure in measures:
        if isinstance(measure, ScorerMeasure):
            try:
                with warnings.catch_warnings(action="ignore"):
                    measure.score_rows(test, test.predict_constant(0), np.arange(data.n_rows))
            except (AttributeError, TypeError, ValueError) as error:
                raise ValueError(f"scoring {measure.name!r} does not apply: {error}") from None


def _build_scorer_measures(scoring: Any, has_positive: bool) -> list[Measure]:
    if isinstance(scoring, Mapping):
        pairs = [(str(name), scorer) for name, scorer in scoring.items()]
    else:
        scorers = scoring if isinstance(scoring, list | tuple) else [scoring]
        pairs = [(_get_scorer_name(scorer), scorer) for scorer in scorers]
    if not pairs or not all(isinstance(scorer, str) or callable(scorer) for _, scorer in pairs):
        raise ValueError(f"scoring must be one or more scorers or their names, got {scoring!r}")
    measures: list[Measure] = []
    for name, scorer in pairs:
        if scorer == _AUC.name and has_positive:
            measures.append(replace(_AUC, name=name))
        elif isinstance(scorer, str):
            scorer_name = find_name(scorer, get_scorer_names(), "scorer")
            definition = f"scikit-learn's scorer {scorer_name!r}."
            measures.append(
                ScorerMeasure(name, name, definition, False, get_scorer(scorer_name), True)
            )
        else:
            measures.append(ScorerMeasure(name, name, "A custom scorer.", False, scorer, False))
    return measures


def _get_scorer_name(scorer: Any) -> str:
    return getattr(scorer, "__name__", None) or " ".join(str(scorer).split())


def _build_cost_measures(task: PredictionTask) -> list[Measure]:
    if task.positive_code is None:
        definition = "The fraction of the rows whose class is predicted wrongly."
        return [CostMeasure("error_rate", "error rate", definition, True, 0)]
    return [
        CostMeasure(
            f"cost_at_{ratio:g}",
            f"cost at ratio {ratio:g}",
            f"The cost of the model's errors per row, if a false alarm costs 1 and a missed "
            f"positive row costs {ratio:g}.",
            True,
            index,
        )
        for index, ratio in enumerate(task.cost_ratios)
    ]
