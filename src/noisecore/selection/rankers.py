"""Rankers: names, selectors, estimators with importances, and functions ``f(X, y)``."""

from collections.abc import Callable
from importlib import import_module

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import RFE

from noisecore.ensemble.adapter import clone_with_seed, convert_input, get_importances
from noisecore.learners.forest import ForestClassifier
from noisecore.parameters import check_choice
from noisecore.selection.methods import SELECTORS
from noisecore.selection.relief.nearest import ReliefF
from noisecore.selection.scores import SCORES, AdjustedScoreSelector
from noisecore.table import Table, Target
from noisecore.typing import TargetLike

type Ranker = BaseEstimator | Callable[..., ArrayLike | tuple[ArrayLike, ...]]
type RankerLike = str | Ranker

_RELIEF_SAMPLES = 2000

# Rankers that are not a ``--method``.
_RANKER_FACTORIES: dict[str, Callable[[], BaseEstimator]] = {
    "forest": ForestClassifier,
    "quantile-relieff": lambda: ReliefF(n_samples=_RELIEF_SAMPLES, scaling="quantile"),
    "rfe": lambda: RFE(ForestClassifier(), n_features_to_select=1, step=0.02),
}


def resolve_ranker(ranker: RankerLike) -> Ranker:
    """Validate ``ranker`` and return it as an estimator or a function."""
    if isinstance(ranker, str):
        return _make_named_ranker(ranker.replace("_", "-"))
    if isinstance(ranker, type) or not (hasattr(ranker, "fit") or callable(ranker)):
        raise ValueError(f"a ranker must be a name, an estimator or a function, got {ranker!r}")
    if any(ranker is score for score in SCORES.values()):
        return resolve_ranker(ranker.__name__)
    return ranker


def get_ranker_name(ranker: RankerLike) -> str:
    return ranker if isinstance(ranker, str) else getattr(ranker, "__name__", type(ranker).__name__)


def rank_columns(
    ranker: Ranker, table: Table, y: TargetLike | Target, seed: int, n_jobs: int | None
) -> NDArray[np.float64]:
    """Run a resolved ranker. 1 is best, and tied scores get their mean rank.

    NaN scores and constant columns come last.
    """
    inputs = convert_input(ranker, table, y)
    if table.n_columns == 1:
        return np.ones(1)
    if hasattr(ranker, "fit"):
        scores = _read_scores(clone_with_seed(ranker, seed, n_jobs).fit(*inputs))
    else:
        result = ranker(*inputs)
        # scikit-learn's score functions also return p-values.
        scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
    if scores is None or scores.shape != (table.n_columns,):
        raise ValueError(
            f"the ranker {get_ranker_name(ranker)} must return one score or rank per column"
        )
    return rankdata(np.where(np.isnan(scores) | table.is_constant, np.inf, -scores))


def convert_ranks_to_scores(
    ranks: NDArray[np.float64 | np.intp], table: Table
) -> NDArray[np.float64]:
    """Map ``ranks`` linearly from 1 (best) towards 0. Constant columns score 0."""
    n_varying = max(1, int(np.sum(~table.is_constant)))
    return np.where(table.is_constant, 0, np.maximum(0, 1 - (ranks - 1) / n_varying))


def _make_named_ranker(name: str) -> BaseEstimator:
    check_choice("a ranker's name", name, (*SELECTORS, *_RANKER_FACTORIES))
    if name in _RANKER_FACTORIES:
        return _RANKER_FACTORIES[name]()
    spec = SELECTORS[name]
    if spec.class_name == "ScoreSelector":
        return AdjustedScoreSelector().set_params(**spec.fixed_parameters)
    # Resolved by public name, because several selectors import this module.
    selector = getattr(import_module("noisecore"), spec.class_name)(**spec.fixed_parameters)
    return selector.set_params(n_features_to_select=1.0) if spec.rank_selects_all else selector


def _read_scores(estimator: BaseEstimator) -> NDArray[np.float64] | None:
    scores = get_importances(estimator)
    if not hasattr(estimator, "ranking_"):
        return scores
    # Prefer scores that are consistent with ranking_, because they preserve ties.
    if scores is not None and (np.diff(scores[np.argsort(estimator.ranking_)]) <= 0).all():
        return scores
    return -np.asarray(estimator.ranking_, dtype=float)
