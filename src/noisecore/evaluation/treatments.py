"""The treatments of a comparison: a filter, a selector, or a filter followed by a selector."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from noisecore.filters import IterativePartitioningFilter, MultiplePartitioningFilter
from noisecore.filters.label_noise import LabelNoiseFilter
from noisecore.selection.auto import AutoSelector

NO_FILTER = "no filter"

_LEVEL_PARAMETERS = ("level", "contamination", "n_features_to_select")

type TreatmentLike = BaseEstimator | Sequence[BaseEstimator]
type Treatments = BaseEstimator | Sequence[TreatmentLike] | Mapping[str, TreatmentLike]
type Level = float | str
type Levels = Level | Sequence[Level] | Mapping[str, Level | Sequence[Level]]


class Treatment(NamedTuple):
    row_filter: Any = None
    selector: Any = None

    @property
    def is_weighting(self) -> bool:
        return getattr(self.row_filter, "action", None) in ("weight", "soft")

    def format_code(self) -> str:
        """Return Python statements that apply the treatment to ``X`` and ``y``."""
        statements, weights = [], ", sample_weight" * self.is_weighting
        if self.row_filter is not None:
            statements.append(f"X, y{weights} = {_format_repr(self.row_filter)}.fit_resample(X, y)")
        if self.selector is not None:
            weights = ", sample_weight=sample_weight" * self.is_weighting
            statements.append(f"X = {_format_repr(self.selector)}.fit_transform(X, y{weights})")
        return "; ".join(statements)


def expand_treatments(
    treatments: Treatments | None, levels: Any, allows_weights: bool
) -> dict[str, Treatment]:
    """Return one named treatment for each treatment and level."""
    if treatments is None:
        treatments = {
            "label-noise": LabelNoiseFilter(),
            **({"label-noise-soft": LabelNoiseFilter("soft")} if allows_weights else {}),
            "multiple-partitioning": MultiplePartitioningFilter(),
            "auto": AutoSelector(),
        }
        if not isinstance(levels, Mapping):
            levels = {"multiple-partitioning": (23, 20, 17, 13) if levels is None else levels}
    named_treatments = _clone_by_name(treatments)
    if levels is not None and not isinstance(levels, Mapping):
        levels = {
            name: levels
            for name, treatment in named_treatments.items()
            if all(_get_level_parameter(treatment.row_filter, level) for level in _to_list(levels))
        }
        if not levels:
            raise ValueError("levels is set, but none of the filters has a level parameter")
    for name in (levels or {}).keys() - named_treatments.keys():
        raise ValueError(f"levels names {name!r}, which is not a filter with a level")
    expanded = []
    for name, treatment in named_treatments.items():
        if levels is None or name not in levels:
            expanded.append((name, treatment))
            continue
        field = "selector" if treatment.row_filter is None else "row_filter"
        variants = expand_levels(name, getattr(treatment, field), _to_list(levels[name]))
        expanded += [(key, treatment._replace(**{field: value})) for key, _, value in variants]
    names = [NO_FILTER, *(name for name, _ in expanded)]
    for name in filter(lambda name: names.count(name) > 1, names):
        raise ValueError(f"two filters are named {name!r}")
    return dict(expanded)


def expand_levels(name: str, estimator: Any, levels: list[Any]) -> list[tuple[str, str, Any]]:
    """For each level or action, return a name, its parameter and a copy of ``estimator``."""
    if not levels:
        raise ValueError(f"levels is empty for filter {name!r}")
    variants = []
    for level in levels:
        if not (parameter := _get_level_parameter(estimator, level)):
            raise ValueError(f"levels names {name!r}, which has no parameter for level {level!r}")
        variant = copy(estimator).set_params(**{parameter: level})
        variants.append((f"{name}-{level}", parameter, variant))
    return variants


def _to_list(levels: Any) -> list[Any]:
    return [levels] if np.isscalar(levels) else list(levels)


def _clone_by_name(treatments: Any) -> dict[str, Treatment]:
    if not isinstance(treatments, Mapping | list | tuple):
        treatments = [treatments]
    values = treatments.values() if isinstance(treatments, Mapping) else treatments
    parsed = [_parse_treatment(value) for value in values or [values]]
    if isinstance(treatments, Mapping):
        return dict(zip(map(str, treatments), parsed, strict=True))
    steps = [[step for step in treatment if step is not None] for treatment in parsed]
    class_names = ["+".join(type(step).__name__ for step in group) for group in steps]
    names = [
        name if class_names.count(name) == 1 else "+".join(map(_format_repr, group))
        for name, group in zip(class_names, steps, strict=True)
    ]
    if len(set(names)) < len(names):
        raise ValueError("filters contains the same filter twice")
    return dict(zip(names, parsed, strict=True))


def _parse_treatment(value: Any) -> Treatment:
    steps = [step for _, step in value.steps] if hasattr(value, "steps") else value
    steps = steps if isinstance(steps, list | tuple) else [steps]
    match [_get_step_kind(step) for step in steps]:
        case ["filter"] | ["filter", "selector"]:
            return Treatment(*map(clone, steps))
        case ["selector"]:
            return Treatment(selector=clone(steps[0]))
    raise ValueError(
        f"filters must be row filters, selectors, or (filter, selector) pairs, got {value!r}"
    )


def _get_step_kind(step: Any) -> str | None:
    if isinstance(step, type):
        return None
    if hasattr(step, "fit_resample"):
        return "filter"
    return "selector" if hasattr(step, "get_support") else None


def _get_level_parameter(estimator: Any, level: Any) -> str:
    parameters = {} if estimator is None else estimator.get_params(deep=False)
    if isinstance(level, str) and "action" in parameters:
        return "action"
    if isinstance(estimator, IterativePartitioningFilter):
        return "max_iter"
    return next((name for name in _LEVEL_PARAMETERS if name in parameters), "")


def _format_repr(estimator: BaseEstimator) -> str:
    return " ".join(repr(estimator).split())
