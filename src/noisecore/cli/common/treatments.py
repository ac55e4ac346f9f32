"""The treatments and learners of ``compare``, and the commands that apply a treatment."""

import pkgutil
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import click
lazy from sklearn.base import BaseEstimator, ClassifierMixin

import noisecore
from noisecore.cli.common.command_line import format_command_line
from noisecore.cli.common.methods import COUNT_OR_FRACTION, FILTERS, SELECTORS, build_estimator
from noisecore.cli.common.verification import find_unused_path
lazy from noisecore.evaluation.treatments import expand_levels
lazy from noisecore.io.labels import find_name

METHODS = FILTERS | {name: spec for name, spec in SELECTORS.items() if not spec.numeric_target}
DEFAULT_METHODS = ("label-noise", "label-noise:soft", "multiple-partitioning:23", "auto")
DEFAULT_LEARNERS = ("boosting", "forest", "logistic")
LEARNERS = (*DEFAULT_LEARNERS, "c45", "one_r", "ripper", "neighbors", "stump", "naive_bayes")

_COLUMN_PARAMETERS = {"positive", "ignore", "keep", "categorical", "seed"}
_OUTPUT_SUFFIXES = (".csv", ".tsv", ".arff", ".parquet", ".xlsx")

# An alias is evaluated lazily, so that --help does not import scikit-learn.
type StepEstimator = BaseEstimator


class Step(NamedTuple):
    """A filter or a selector."""

    name: str
    method: str
    estimator: StepEstimator
    arguments: list[str]
    """The options with which ``clean`` or ``select`` builds ``estimator``."""


def parse_treatments(methods: Sequence[str], settings: Sequence[str]) -> dict[str, list[Step]]:
    """Parse values such as ``ensemble:5,4`` and ``label-noise:soft+relieff:5``."""
    if settings and not methods:
        raise ValueError("--set needs a --method to apply to")
    treatments: dict[str, list[Step]] = {}
    for text in methods or DEFAULT_METHODS:
        for steps in product(*(_parse_step(part, settings) for part in text.split("+"))):
            if len(steps) > 1 and [step.method in FILTERS for step in steps] != [True, False]:
                raise ValueError(f"--method {text} must be a filter, a selector or FILTER+SELECTOR")
            if (name := "+".join(step.name for step in steps)) in treatments:
                raise ValueError(f"--method {name} occurs twice")
            treatments[name] = list(steps)
    for setting in settings:
        if not any(setting in step.arguments for steps in treatments.values() for step in steps):
            # No method has this parameter; the builder's error suggests the closest one.
            build_estimator(METHODS, next(iter(treatments.values()))[0].method, settings, {})
    return treatments


def parse_learners(text: str | None) -> dict[str, BaseEstimator | str]:
    learners: dict[str, BaseEstimator | str] = {}
    for item in DEFAULT_LEARNERS if text is None else map(str.strip, text.split(",")):
        if "." in item:
            learners[item] = _import_classifier(item)
        else:
            name = find_name(item.replace("-", "_"), LEARNERS, "learner")
            learners[name] = noisecore.NaiveBayesClassifier() if name == "naive_bayes" else name
    return learners


def parse_numbers(text: str, option: str) -> list[float]:
    try:
        return [COUNT_OR_FRACTION.convert(item.strip(), None, None) for item in text.split(",")]
    except click.BadParameter:
        raise ValueError(f"{option} needs comma-separated numbers, got {text!r}") from None


def format_treatment_command(
    steps: list[Step], input_options: Mapping[str, Any], target: str, ignored_names: Sequence[str]
) -> str:
    """Return the shell command that applies ``steps`` to the running command's input."""
    suffix = input_options["files"][0].suffix.lower()
    suffix = suffix if suffix in _OUTPUT_SUFFIXES else ".csv"
    column_arguments = ["--target", target]
    for name in ignored_names:
        column_arguments += ["--ignore", name]
    commands: list[str] = []
    parameter_names, input_paths = {*input_options, "seed"} - {"target"}, list[Path]()
    for step in steps:
        is_filter = step.method in FILTERS
        if step is steps[-1]:
            output = find_unused_path("cleaned" if is_filter else "selected", suffix)
        else:
            # Only ARFF passes row weights on to ``select``.
            is_weighting = getattr(step.estimator, "action", None) in ("weight", "soft")
            output = find_unused_path("cleaned", ".arff" if is_weighting else ".parquet")
        if step.method == "label-noise":
            parameter_names |= {"verified", "skip_unmatched"}
        arguments = [*input_paths, *column_arguments, *step.arguments, "-o", output]
        name = "clean" if is_filter else "select"
        commands.append(format_command_line(name, parameter_names, arguments))
        parameter_names, input_paths = set(_COLUMN_PARAMETERS), [output]
    return " && ".join(commands)


def _parse_step(text: str, settings: Sequence[str]) -> list[Step]:
    """Return one step for each level of ``NAME[:LEVELS]``."""
    method_text, separator, level_text = text.partition(":")
    method = find_name(method_text, METHODS, "method")
    parameters = build_estimator(METHODS, method, [], {})[0].get_params()
    settings = [
        setting
        for setting in settings
        if setting.partition("=")[0].replace("-", "_").lower().partition("__")[0] in parameters
    ]
    estimator = build_estimator(METHODS, method, settings, {})[0]
    if not separator:
        return [Step(method, method, estimator, _format_arguments(method, settings))]
    levels: list[Any] = [item.strip() for item in level_text.split(",")]
    if "action" not in parameters:
        levels = parse_numbers(level_text, f"--method {method}")
    steps = []
    for level, (name, parameter, variant) in zip(
        levels, expand_levels(method, estimator, levels), strict=True
    ):
        others = [setting for setting in settings if not setting.startswith(f"{parameter}=")]
        option = {"action": "--action", "n_features_to_select": "--top"}.get(parameter)
        arguments = [option, str(level)] if option else ["--set", f"{parameter}={level}"]
        steps.append(Step(name, method, variant, _format_arguments(method, others) + arguments))
    return steps


def _format_arguments(method: str, settings: Sequence[str]) -> list[str]:
    return ["--method", method, *(text for setting in settings for text in ("--set", setting))]


def _import_classifier(path: str) -> BaseEstimator:
    try:
        classifier = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"--learners cannot import {path!r}: {error}") from None
    if not isinstance(classifier, type) or not issubclass(classifier, ClassifierMixin):
        raise ValueError(f"--learners needs the class of a classifier, got {path!r}")
    try:
        return classifier()
    except TypeError as error:
        raise ValueError(f"--learners cannot create {path!r} with defaults: {error}") from None
