"""The estimators behind ``--method``, and the options that set their parameters."""

import ast
import gc
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import click
lazy from sklearn.base import BaseEstimator
lazy from sklearn.utils.validation import has_fit_parameter

import noisecore
from noisecore.cli.common.options import Decorator, combine_decorators
from noisecore.cli.common.output import log_note
from noisecore.selection import methods as selector_methods
from noisecore.selection.methods import SelectorSpec
lazy from noisecore.io.labels import find_name
lazy from noisecore.loading.dataset import Dataset


class FilterSpec(NamedTuple):
    class_name: str
    """A public name of ``noisecore``, imported only when the method is used."""
    fixed_parameters: Mapping[str, object] = {}


type MethodTable = Mapping[str, FilterSpec | SelectorSpec]
"""Maps a ``--method`` name to its estimator. The first entry is the default."""

FILTERS = {
    "label-noise": FilterSpec("LabelNoiseFilter"),
    "multiple-partitioning": FilterSpec("MultiplePartitioningFilter"),
    "iterative-partitioning": FilterSpec("IterativePartitioningFilter"),
    "ensemble": FilterSpec("EnsembleFilter"),
    "classification": FilterSpec("ClassificationFilter"),
    "good-rules": FilterSpec("GoodRulesFilter"),
    "neighbor": FilterSpec("NeighborFilter"),
    "outlier": FilterSpec("OutlierFilter"),
}

SELECTORS = selector_methods.SELECTORS

# The parameters that have a dedicated option, and that ``--set`` therefore rejects.
_OPTION_BY_PARAMETER = {
    "random_state": "--seed",
    "n_jobs": "--jobs",
    "verbose": "--progress",
    "categorical_features": "--categorical",
}


class _CountOrFraction(click.ParamType):
    name = "count|fraction"

    def convert(
        self, value: str | float, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return int(value) if str(value).isdecimal() else float(value)
        except ValueError:
            self.fail(f"{value!r} is neither a count, such as 10, nor a fraction, such as 0.5")


COUNT_OR_FRACTION = _CountOrFraction()


def make_method_options(methods: MethodTable) -> Decorator:
    """Return a decorator that adds the parameters ``method``, ``settings`` and ``progress``."""
    return combine_decorators(
        click.option(
            "-m",
            "--method",
            callback=lambda _context, _option, text: _find_method(text, methods),
            default=next(iter(methods)),
            metavar="NAME",
            help=f"One of these, or its class name: {', '.join(methods)}.  [default: the first]",
        ),
        click.option(
            "--set",
            "settings",
            multiple=True,
            metavar="NAME=VALUE",
            help="Set a parameter of the method's Python class to a number, true, false, none, "
            "text or a comma-separated list. Repeatable.",
        ),
        click.option(
            "--progress/--no-progress",
            default=lambda: sys.stderr.isatty(),
            help="Show progress bars.  [default: on a terminal]",
        ),
    )


def build_estimator(
    methods: MethodTable,
    method: str,
    settings: Sequence[str],
    option_parameters: Mapping[str, tuple[str, object]],
    **common_parameters: object,
) -> tuple[BaseEstimator, str | None]:
    """Return the estimator of ``method``, and the inner method if ``settings`` name one.

    ``option_parameters`` maps an option to its parameter name and value (None if not passed); a
    passed option that the estimator lacks is an error. ``common_parameters`` are set only if the
    estimator has them.
    """
    spec = methods[method]
    with _suspend_garbage_collection():
        estimator = _create_estimator(spec)
    supported_names = estimator.get_params(deep=False)
    parameters, inner_method = {}, None
    for option, (name, value) in option_parameters.items():
        if value is not None:
            if name not in supported_names:
                raise ValueError(f"{option} does not apply to --method {method}")
            parameters[name] = value
    for setting in settings:
        key, separator, text = setting.partition("=")
        if not separator:
            raise ValueError(f"--set needs NAME=VALUE, got {setting!r}")
        name = find_name(
            key.replace("-", "_"), estimator.get_params(), f"parameter of {spec.class_name} called"
        )
        if name in _OPTION_BY_PARAMETER or name in spec.fixed_parameters:
            raise ValueError(f"{name} is set with {_OPTION_BY_PARAMETER.get(name, '--method')}")
        if name in parameters:
            raise ValueError(f"{name} is set twice")
        if name == "estimator":
            inner_method = _find_method(text, methods)
            parameters[name] = _create_estimator(methods[inner_method])
            # Set it now, so that later settings can name its parameters: estimator__n_neighbors.
            estimator.set_params(estimator=parameters[name])
        else:
            parameters[name] = _parse_value(text)
    common = {name: value for name, value in common_parameters.items() if name in supported_names}
    return estimator.set_params(**common, **parameters), inner_method


def fit_estimator(
    estimator: BaseEstimator, method: str, dataset: Dataset, **fit_parameters: object
) -> None:
    """Fit ``estimator``, with the file's row weights if there are any."""
    weights = dataset.sample_weight
    if weights is not None and has_fit_parameter(estimator, "sample_weight"):
        fit_parameters["sample_weight"] = weights
    elif weights is not None:
        log_note(f"--method {method} does not support row weights, so they are ignored")
    estimator.fit(dataset.table, dataset.target_column.encoded, **fit_parameters)


def _find_method(text: str, methods: MethodTable) -> str:
    """Resolve ``multi-surf`` and ``MultiSURF`` to ``multisurf``, and so on."""
    for name, spec in methods.items():
        is_class_name = not spec.fixed_parameters and text == spec.class_name
        if is_class_name or _normalize_method_name(text) == _normalize_method_name(name):
            return name
    return find_name(text, methods, "method")


def _normalize_method_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower().replace("*", "star")))


@contextmanager
def _suspend_garbage_collection() -> Iterator[None]:
    """Exclude the objects created by an import from collection, since they live until exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _create_estimator(spec: FilterSpec | SelectorSpec) -> BaseEstimator:
    return getattr(noisecore, spec.class_name)(**spec.fixed_parameters)


def _parse_value(text: str) -> object:
    """Parse a number, true, false, none or a comma-separated list. Anything else is a string."""
    if "," in text:
        return [_parse_value(item) for item in text.strip("[]").split(",") if item.strip()]
    token = text.strip()
    try:
        return ast.literal_eval(token.title() if token.isalpha() else token)
    except ValueError, SyntaxError:
        return token
