"""What a comparison predicts, and what each error costs."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.evaluation.costs import infer_positive_labels
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_choice, check_number
from noisecore.table import Labels

PAPER_COST_RATIOS = (10, 20, 30, 50)


@dataclass(frozen=True, eq=False)
class PredictionTask:
    """The classes to predict, their misclassification costs and the decision rule."""

    classes: NDArray[Any]
    class_by_label: NDArray[np.int32]
    """The class code for each label code; all negative labels may map to one class."""
    positive_code: int | None
    cost_ratios: list[float]
    decision: str
    baseline_codes: list[int]
    """The two largest classes, whose constant classifiers are the baselines of a measure."""

    @property
    def misclassification_costs(self) -> NDArray[np.float64]:
        """The cost of misclassifying one row, with shape (n_cost_ratios, n_classes)."""
        is_positive = np.arange(len(self.classes)) == self.positive_code
        return np.where(is_positive, np.c_[self.cost_ratios], 1.0)

    @property
    def constant_names(self) -> list[str]:
        return [f"always {label}" for label in self.classes.tolist()]

    def map_labels(self, data: TrainingSet) -> TrainingSet:
        labels = Labels(self.classes, self.class_by_label[data.labels.codes])
        return TrainingSet(data.table, labels, data.weights)


def build_task(
    data: TrainingSet,
    pos_label: Hashable | None,
    cost_ratios: float | Iterable[float] | None,
    decision: str,
    *,
    auto_decision: str,
    default_ratios: Iterable[float],
) -> PredictionTask:
    """Resolve the parameters. The break-even ratio is added to ``default_ratios``."""
    check_choice("decision", decision, ("auto", "balanced", "bayes", "cheapest", "likeliest"))
    classes, class_by_label = data.labels.classes, np.arange(data.labels.n_classes, dtype=np.int32)
    ratios = None if cost_ratios is None else _check_cost_ratios(cost_ratios)
    positive_code = _resolve_positive_code(data.labels, pos_label)
    if positive_code is None:
        if ratios not in (None, [1]) or decision == "cheapest":
            raise ValueError(
                f"with {len(classes)} classes, cost_ratios and decision='cheapest' require a "
                "positive class (pos_label)"
            )
        largest_codes = np.argsort(-np.bincount(data.labels.codes, data.weights), stable=True)[:2]
        decision = "balanced" if decision == "balanced" else "likeliest"
        return PredictionTask(
            classes, class_by_label, None, [1.0], decision, largest_codes.tolist()
        )
    if ratios is None:
        is_positive = data.labels.codes == positive_code
        positive_weight = data.weights[is_positive].sum()
        break_even_ratio = data.weights[~is_positive].sum() / (positive_weight or np.inf)
        ratios = _check_cost_ratios([float(f"{break_even_ratio:.2g}") or 1, *default_ratios])
    if len(classes) > 2:
        label = classes[positive_code]
        classes = np.array([f"not {label}", str(label)], dtype=object)
        class_by_label, positive_code = (class_by_label == positive_code).astype(np.int32), 1
    decision = auto_decision if decision == "auto" else decision
    return PredictionTask(classes, class_by_label, positive_code, ratios, decision, [0, 1])


def _resolve_positive_code(labels: Labels, pos_label: Hashable | None) -> int | None:
    classes = labels.classes.tolist()
    if pos_label is not None:
        if pos_label not in classes:
            raise ValueError(f"pos_label must be one of {classes[:10]}, got {pos_label!r}")
        return classes.index(pos_label)
    if len(classes) > 2:
        return None
    if inferred_labels := infer_positive_labels(classes):
        return classes.index(inferred_labels[0])
    return int(labels.counts[1] <= labels.counts[0])


def _check_cost_ratios(cost_ratios: Any) -> list[float]:
    ratios = [cost_ratios] if np.isscalar(cost_ratios) else list(cost_ratios)
    if not ratios:
        raise ValueError("cost_ratios is empty")
    return sorted({check_number("a cost ratio", ratio, brackets="()") for ratio in ratios})
