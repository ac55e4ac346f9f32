"""Code common to ``rank`` and ``select``."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
lazy from sklearn.base import BaseEstimator
lazy from sklearn.utils.validation import has_fit_parameter

from noisecore.cli.common.features import describe_validation, list_features
from noisecore.cli.common.inputs import (
    describe_dataset,
    describe_directory,
    load_input_directory,
    load_input_files,
    log_extreme_values,
)
from noisecore.cli.common.methods import (
    SELECTORS,
    build_estimator,
    fit_estimator,
    make_method_options,
)
from noisecore.cli.common.options import combine_decorators, run_options, table_options
from noisecore.cli.common.output import log_note, log_warning
from noisecore.cli.common.report import format_report, report_option
from noisecore.cli.common.scheduler import check_directory_method, reject_group
lazy from noisecore.io.labels import find_name
lazy from noisecore.loading.dataset import Dataset
lazy from noisecore.loading.row_values import read_groups
lazy from noisecore.report.features import build_features_page

_DEFAULT_DIRECTORY_SAMPLES = 1000
_RELIEF_PARAMETERS = {"n_neighbors", "n_samples", "search", "scaling"}

ranking_options = combine_decorators(
    report_option,
    table_options,
    make_method_options(SELECTORS),
    click.option(
        "--group",
        metavar="COLUMN",
        help="Keep rows with equal values in this column in one validation fold. The column is "
        "not a feature.",
    ),
    click.option("--neighbors", type=int, metavar="K", help="Neighbours per class, for Relief."),
    click.option("--samples", type=int, metavar="N", help="Score from N sampled rows, for Relief."),
    click.option(
        "--scaling",
        type=click.Choice(["range", "quantile"]),
        help="How Relief scales numeric columns; quantile suits heavy tails.  [default: range]",
    ),
    run_options,
)


@dataclass(frozen=True)
class SelectorOptions:
    """The options that configure the selector."""

    method: str
    settings: Sequence[str]
    progress: bool
    group: str | None
    neighbors: int | None
    samples: int | None
    scaling: str | None
    seed: int
    jobs: int | None

    @classmethod
    def pop_from(cls, options: dict[str, Any]) -> SelectorOptions:
        return cls(**{name: options.pop(name) for name in cls.__match_args__})

    def resolve_method(self) -> str:
        """Return the method: ReliefF if its options are given without ``--method``."""
        source = click.get_current_context().get_parameter_source("method")
        keys = {setting.partition("=")[0].replace("-", "_") for setting in self.settings}
        options = {self.neighbors, self.samples, self.scaling} - {None}
        has_relief_option = options or keys & _RELIEF_PARAMETERS
        return "relieff" if has_relief_option and source == ParameterSource.DEFAULT else self.method

    def build_selector(
        self, method: str, top: float | None = None
    ) -> tuple[BaseEstimator, str | None]:
        """Return the selector, and the inner method if it wraps one."""
        option_parameters = {
            "--top": ("n_features_to_select", top),
            "--neighbors": ("n_neighbors", self.neighbors),
            "--samples": ("n_samples", self.samples),
            "--scaling": ("scaling", self.scaling),
        }
        selector, inner_method = build_estimator(
            SELECTORS,
            method,
            self.settings,
            option_parameters,
            random_state=self.seed,
            n_jobs=self.jobs,
            verbose=self.progress,
        )
        if self.group and not has_fit_parameter(selector, "groups"):
            raise ValueError(f"--group does not apply to --method {method}")
        return selector, inner_method


def rank_files(
    report: Path | None, top: float | None = None, rank_all: bool = False, **input_options: Any
) -> tuple[Dataset, dict[str, Any], dict[Path, bytes]]:
    """Fit the selector. Return the dataset, the result (best feature first) and the report."""
    options = SelectorOptions.pop_from(input_options)
    method = options.resolve_method()
    selector, inner_method = options.build_selector(method, top)
    if rank_all and SELECTORS[method].rank_selects_all and not selector.n_features_to_select:
        selector.set_params(n_features_to_select=1.0)
    input_options["ignore"] = [*input_options["ignore"], *filter(None, [options.group])]
    parameters = selector.get_params()
    target_type = parameters.get("target_type", parameters.get("estimator__target_type"))
    numeric_target = SELECTORS[inner_method or method].numeric_target or (
        "auto" if target_type == "auto" else target_type == "numeric"
    )
    dataset = load_input_files(**input_options, report=report, numeric_target=numeric_target)
    _resolve_fixed_names(selector, dataset)
    groups = {"groups": read_groups(dataset, options.group).labels.codes} if options.group else {}
    extreme_values = log_extreme_values(dataset, options.jobs)
    fit_estimator(selector, method, dataset, **groups)

    result = describe_dataset(dataset) | _describe_selector(selector, method, dataset.target)
    result["swamping_cells"] = list(map(asdict, extreme_values))
    if not report:
        return dataset, result, {}
    page = build_features_page(selector, result, not rank_all)
    return dataset, result, format_report(report, page)


def rank_directory(**input_options: Any) -> dict[str, Any]:
    """Return the result of ``rank_files`` for a directory of Parquet files."""
    options = SelectorOptions.pop_from(input_options)
    check_directory_method(method := options.resolve_method(), ["auto", "relieff"])
    reject_group(options.group)
    selector, _ = options.build_selector(method)
    dataset = load_input_directory(**input_options, jobs=options.jobs, progress=options.progress)
    _resolve_fixed_names(selector, dataset.sample)
    if method == "relieff" and selector.n_samples is None:
        selector.set_params(n_samples=_DEFAULT_DIRECTORY_SAMPLES)
        if dataset.table.n_rows > _DEFAULT_DIRECTORY_SAMPLES:
            log_note(
                f"scoring from {_DEFAULT_DIRECTORY_SAMPLES:,} sampled rows (--samples overrides)"
            )
    selector.fit(dataset.table, None)
    return describe_directory(dataset) | _describe_selector(selector, method, dataset.sample.target)


def _describe_selector(selector: BaseEstimator, method: str, target: str) -> dict[str, Any]:
    result: dict[str, Any] = {"method": method, "features": list_features(selector)}
    if hasattr(selector, "redundant_with_"):
        result["validation"] = describe_validation(selector)
        if (selector.validation_scores_ <= 2 * selector.validation_errors_).all():
            log_warning(f"no subset of the features predicts {target!r} better than chance")
    return result


def _resolve_fixed_names(selector: BaseEstimator, dataset: Dataset) -> None:
    """Read ``--set fixed_features`` as column names, also where a name looks like a number."""
    if (keys := getattr(selector, "fixed_features", None)) is not None:
        names = list(dataset.table.schema.names)
        queries = keys if isinstance(keys, list) else [keys]
        selector.set_params(fixed_features=[find_name(str(key), names) for key in queries])
