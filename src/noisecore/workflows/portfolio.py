"""The ``Workflow`` type, and the built-in classifiers and removal fractions."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator, is_classifier

from noisecore.ensemble.adapter import clone_with_seed
from noisecore.filters.cleaned import CleanedClassifier
from noisecore.filters.outlier import OutlierFilter
from noisecore.learners.c45 import C45Classifier
from noisecore.learners.forest import ForestClassifier
from noisecore.learners.naive_bayes import NaiveBayesClassifier
from noisecore.learners.neighbors import NeighborsClassifier
from noisecore.learners.one_r import OneRClassifier
from noisecore.learners.ripper import RipperClassifier
from noisecore.learners.weighted_stump import WeightedStumpClassifier
from noisecore.parameters import check_choice, check_integer
from noisecore.workflows.linear import LinearClassifier

NO_METHOD = "none"
REMOVAL_FRACTIONS = (0.005, 0.01, 0.02, 0.03, 0.04, 0.05)
CLASSIFIERS: dict[str, BaseEstimator] = {
    "c45": C45Classifier(),
    "ripper": RipperClassifier(),
    "one_r": OneRClassifier(),
    "naive_bayes": NaiveBayesClassifier(),
    "1nn": NeighborsClassifier(1),
    "5nn": NeighborsClassifier(5),
    "weighted_stump": WeightedStumpClassifier(max_rows=2000),
    "random_tree": ForestClassifier(1, bootstrap=False),
    "forest": ForestClassifier(30),
    "linear": LinearClassifier(),
}


class Workflow(NamedTuple):
    """Remove the fraction ``share`` of rows with the highest ``method`` scores, then classify."""

    classifier: str
    method: str = NO_METHOD
    share: float = 0.0

    def __str__(self) -> str:
        if not self.has_elimination:
            return self.classifier
        return f"{self.method} {self.share * 100:g}% + {self.classifier}"

    @property
    def has_elimination(self) -> bool:
        return self.method != NO_METHOD

    def build(
        self,
        classifiers: Mapping[str, BaseEstimator] | None = None,
        *,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> BaseEstimator:
        """Return the workflow as an unfitted classifier. ``classifiers`` adds custom names."""
        available_classifiers = CLASSIFIERS | dict(classifiers or {})
        model = available_classifiers[
            check_choice("classifier", self.classifier, available_classifiers)
        ]
        if self.has_elimination:
            model = CleanedClassifier(OutlierFilter(self.method, self.share), model)
        return clone_with_seed(model, check_integer("random_state", random_state, low=0), n_jobs)


def resolve_classifiers(
    classifiers: Iterable[str] | Mapping[str, BaseEstimator] | None,
) -> dict[str, BaseEstimator]:
    """Return classifiers by name, from ``None`` (all ten), built-in names, or a dict."""
    if not isinstance(classifiers, Mapping):
        names = CLASSIFIERS if classifiers is None else to_unique_list(classifiers)
        classifiers = {
            name: CLASSIFIERS[check_choice("classifiers", name, CLASSIFIERS)] for name in names
        }
    if not classifiers:
        raise ValueError("classifiers is empty")
    for name, model in classifiers.items():
        if not isinstance(model, BaseEstimator) or not is_classifier(model):
            raise ValueError(f"classifiers[{name!r}] is not a scikit-learn classifier: {model!r}")
    return dict(classifiers)


def to_unique_list(values: Any) -> list[Any]:
    """Return a scalar or an iterable as a list of distinct values, in order."""
    is_scalar = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if is_scalar else list(dict.fromkeys(values))
