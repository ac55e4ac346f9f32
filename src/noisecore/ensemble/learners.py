"""Resolve the ``learners`` parameter to named learner kernels."""

import math
from collections.abc import Callable, Mapping, Sequence

lazy from sklearn.base import BaseEstimator, is_classifier

from noisecore.ensemble.adapter import SklearnLearner
from noisecore.kernels.c45 import C45
from noisecore.kernels.lazy_learners import NearestNeighbors, WeightedStump
from noisecore.kernels.one_r import OneR
from noisecore.kernels.ripper import Ripper
from noisecore.kernels.training import Learner
from noisecore.parameters import check_choice

type LearnerLike = str | BaseEstimator
"""The name of a built-in learner, or a scikit-learn classifier."""
type LearnersLike = Sequence[LearnerLike] | Mapping[str, LearnerLike] | None

# The paper's five learners, as functions of the square root of the partition size. Leaves, buckets
# and neighbourhoods grow with it, because a threshold can balance only scores that are not 0 or 1.
_BUILT_IN: dict[str, Callable[[float], Learner]] = {
    "c45": lambda sqrt_size: C45(min_leaf=max(2, sqrt_size)),
    "one_r": lambda sqrt_size: OneR(min_bucket=max(3, sqrt_size)),
    "stump": lambda sqrt_size: WeightedStump(max_rows=1024),
    "ripper": lambda sqrt_size: Ripper(),
    "neighbors": lambda sqrt_size: NearestNeighbors(min(15, math.ceil(sqrt_size / 2))),
}


def resolve_learners(learners: LearnersLike, partition_size: float) -> dict[str, Learner]:
    """Return kernels by name for ``None`` (all five), or a list or dict of learners."""
    learners = list(_BUILT_IN) if learners is None else learners
    if not isinstance(learners, list | tuple | dict) or not learners:
        raise ValueError(f"learners must be a non-empty list or dict, got {learners!r}")
    if not isinstance(learners, dict):
        names = [item if isinstance(item, str) else type(item).__name__ for item in learners]
        learners = {
            name if names.count(name) == 1 else f"{name}_{position}": learner
            for position, (name, learner) in enumerate(zip(names, learners, strict=True))
        }
    sqrt_size = math.sqrt(partition_size)
    return {str(name): _resolve_learner(learner, sqrt_size) for name, learner in learners.items()}


def _resolve_learner(learner: LearnerLike, sqrt_size: float) -> Learner:
    if isinstance(learner, str):
        return _BUILT_IN[check_choice("a learner's name", learner, _BUILT_IN)](sqrt_size)
    if not isinstance(learner, BaseEstimator) or not is_classifier(learner):
        raise ValueError(f"a learner must be a name or a scikit-learn classifier, got {learner!r}")
    as_kernel = getattr(learner, "as_kernel", None)
    return as_kernel() if as_kernel else SklearnLearner(learner)
