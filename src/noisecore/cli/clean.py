"""``noisecore clean``."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from sklearn.base import BaseEstimator

from noisecore.cli.common.class_fractions import (
    class_fractions_option,
    parse_class_fractions,
    set_class_fractions,
)
from noisecore.cli.common.inputs import (
    describe_dataset,
    log_extreme_values,
)
from noisecore.cli.common.methods import (
    COUNT_OR_FRACTION,
    FILTERS,
    build_estimator,
    fit_estimator,
    make_method_options,
)
from noisecore.cli.common.options import run_options, table_options
from noisecore.cli.common.output import log_message, log_note, print_json
from noisecore.cli.common.report import report_option
from noisecore.cli.common.scheduler import check_directory_method, is_directory_input
from noisecore.cli.common.verification import (
    find_unused_path,
    fit_label_noise,
    format_next_command,
    load_verified_input,
    print_counts,
    verification_options,
)
lazy from noisecore.cli.common.actions import format_cleaned_table
lazy from noisecore.cli.common.directory_fit import fit_directory, summarize_directory
lazy from noisecore.cli.common.reasons import format_reasons
lazy from noisecore.filters.label_noise import ACTIONS, LabelNoiseFilter
lazy from noisecore.io.atomic import write_files
lazy from noisecore.report.counts import Counts, count_rows, summarize_classes

_DIRECTORY_METHODS = (
    "label-noise",
    "multiple-partitioning",
    "iterative-partitioning",
    "ensemble",
    "classification",
)
_VOTE_PARAMETERS = {"learners", "level", "n_partitions", "n_folds", "balance", "cv_constraint"}
_OUTPUT_PATH = click.Path(readable=False, allow_dash=True, path_type=Path)


def _parse_threshold(text: str | float) -> str | float:
    return text if text == "auto" else float(text)


@click.command("clean")
@click.option(
    "-o",
    "--output",
    type=_OUTPUT_PATH,
    help="Write the kept rows in their order; with another --action than remove, every row.",
)
@click.option(
    "--flagged",
    type=_OUTPUT_PATH,
    help="Write the flagged rows with the reasons, highest score first; if there are none, the "
    "rows to review.",
)
@report_option
@verification_options
@table_options
@make_method_options(FILTERS)
@click.option(
    "--action",
    type=click.Choice(["remove", "relabel", "weight", "soft"]),
    help="What label-noise does with a flagged row: remove it, give it the suggested label, or "
    "weight it by the probability that its label is right. soft writes a weighted copy of every "
    "row for each plausible class.  [default: remove]",
)
@click.option(
    "--threshold",
    type=_parse_threshold,
    metavar="auto|PROBABILITY",
    help="label-noise flags the rows with a higher error probability.  [default: auto]",
)
@click.option(
    "--level",
    type=COUNT_OR_FRACTION,
    help="For the voting filters, the number of models that must misclassify a row to remove it: "
    "a count such as 23, or a fraction such as 0.9.",
)
@click.option(
    "--partitions",
    type=int,
    metavar="N",
    help="For the partitioning filters, the number of partitions to train on.  [default: 5]",
)
@class_fractions_option
@run_options
def command(
    output: Path | None,
    flagged: Path | None,
    report: Path | None,
    method: str,
    settings: Sequence[str],
    progress: bool,
    action: str | None,
    threshold: str | float | None,
    level: float | None,
    partitions: int | None,
    max_class_fraction: Sequence[str],
    seed: int,
    jobs: int | None,
    as_json: bool,
    **input_options: Any,
) -> None:
    """Find the mislabelled rows of a table, and write it without them.

    Where the classes overlap, no row is removed until some are verified: see noisecore review.
    A directory of Parquet files is read in chunks, and the outputs are directories.
    """
    if is_directory := is_directory_input(input_options["files"]):
        has_vote_option = (level, partitions) != (None, None)
        method = _resolve_directory_method(method, settings, has_vote_option)
        check_directory_method(method, _DIRECTORY_METHODS)
    for name in ("verified", "skip_unmatched", "group"):
        if input_options[name] and method != "label-noise":
            raise ValueError(f"--{name.replace('_', '-')} does not apply to --method {method}")
    fractions = parse_class_fractions(max_class_fraction)
    option_parameters = {
        "--action": ("action", action),
        "--threshold": ("threshold", threshold),
        "--level": ("level", level),
        "--partitions": ("n_partitions", partitions),
        "--max-class-fraction": ("max_class_fraction", fractions.get(None, fractions or None)),
    }
    row_filter, _ = build_estimator(
        FILTERS,
        method,
        settings,
        option_parameters,
        random_state=seed,
        n_jobs=jobs,
        verbose=progress,
    )
    outputs = output, flagged, report
    if is_directory:
        result = _clean_directory(row_filter, fractions, *outputs, input_options)
    else:
        result = _clean_files(row_filter, fractions, *outputs, method, jobs, input_options)
    if not any(outputs):
        log_note("nothing is written without -o, --flagged or --report")
    flagged_name = ACTIONS[row_filter.get_params().get("action", "remove")]
    for counts in [result, *result["classes"].values(), *result.get("groups", {}).values()]:
        _add_action_counts(counts, flagged_name)
    if as_json:
        print_json(result | {"method": method})
    else:
        print_counts(result, list(dict.fromkeys(["rows", "kept", "removed", flagged_name])))


def _resolve_directory_method(method: str, settings: Sequence[str], has_vote_option: bool) -> str:
    """Return multiple-partitioning if its options are given without ``--method``."""
    source = click.get_current_context().get_parameter_source("method")
    keys = {setting.partition("=")[0].replace("-", "_") for setting in settings}
    is_vote = source == ParameterSource.DEFAULT and (has_vote_option or keys & _VOTE_PARAMETERS)
    return "multiple-partitioning" if is_vote else method


def _clean_files(
    row_filter: BaseEstimator,
    fractions: dict[str | None, float],
    output: Path | None,
    flagged: Path | None,
    report: Path | None,
    method: str,
    jobs: int | None,
    input_options: dict[str, Any],
) -> dict[str, Any]:
    dataset, verified_labels, groups = load_verified_input(
        **input_options, outputs=[output, flagged], report=report
    )
    set_class_fractions(row_filter, fractions, dataset.labels.classes.tolist())
    log_extreme_values(dataset, jobs)
    if is_label_noise := isinstance(row_filter, LabelNoiseFilter):
        fit_label_noise(row_filter, dataset, verified_labels, groups)
    else:
        fit_estimator(row_filter, method, dataset)
    protected_count = int(row_filter.spared_mask_.sum())
    _log_class_limit(row_filter.unjudged_classes_, protected_count)
    result = summarize_classes(row_filter, dataset.labels) | describe_dataset(dataset)
    result["features"] = list(dataset.table.schema.names)
    if groups:
        result["groups"] = count_rows(row_filter, groups.labels)
    if is_label_noise:
        find_max_probability = row_filter.error_probabilities_[~row_filter.verified_mask_].max
        reason = partial(
            _explain_empty_result, row_filter, result, protected_count, find_max_probability
        )
        _suggest_review(row_filter, result, reason, input_options, output, flagged)
    contents = {output: format_cleaned_table(row_filter, dataset, output)} if output else {}
    write_files(contents | format_reasons(row_filter, dataset, groups, method, flagged, report))
    return result


def _clean_directory(
    row_filter: BaseEstimator,
    fractions: dict[str | None, float],
    output: Path | None,
    flagged: Path | None,
    report: Path | None,
    input_options: dict[str, Any],
) -> dict[str, Any]:
    dataset, fit = fit_directory(
        row_filter, fractions, **input_options, outputs=[output, flagged], report=report
    )
    _log_class_limit(dataset.classes[fit.row_filter.unjudged_classes_], fit.protected_count)
    result = summarize_directory(dataset, fit)
    result["features"] = list(dataset.table.summary.schema.names)
    if isinstance(fitted := fit.row_filter, LabelNoiseFilter):

        def find_max_probability() -> float:
            return fit.explain_rows(fitted.select_review_batch(1, "greedy"))["score"][0]

        reason = partial(
            _explain_empty_result, fitted, result, fit.protected_count, find_max_probability
        )
        _suggest_review(fitted, result, reason, input_options, output, flagged)
    if flagged and fit.lists_review_rows:
        log_note(f"{flagged} lists the {result['to_review']:,} rows to review; none is flagged")
    fit.write_directories(dataset.fragments, dataset.target_values, output, flagged)
    return result


def _suggest_review(
    row_filter: LabelNoiseFilter,
    result: Counts,
    explain_empty_result: Callable[[], str],
    input_options: dict[str, Any],
    *outputs: Path | None,
) -> None:
    """Add ``threshold`` and ``next_command`` to ``result``, and say why no row is flagged."""
    result |= {"threshold": row_filter.threshold_, "next_command": None}
    if result["flagged"] or result["verified"] == result["rows"] or row_filter.action == "soft":
        return
    sheet = find_unused_path("review", ".csv", *outputs)
    result["next_command"] = format_next_command("review", input_options, "-o", sheet)
    log_note(f"no row is flagged: {explain_empty_result()}. To verify rows, run:")
    log_message(f"  {result['next_command']}")


def _log_class_limit(small_classes: NDArray[np.object_], protected_count: int) -> None:
    for label in small_classes:
        log_note(f"class {label!r} is smaller than min_class_size, so all its rows are kept")
    if protected_count:
        log_note(f"{protected_count:,} more candidate rows are kept because of the class limit")


def _explain_empty_result(
    row_filter: LabelNoiseFilter,
    counts: Counts,
    protected_count: int,
    find_max_probability: Callable[[], float],
) -> str:
    if protected_count:
        return "the class limit keeps every candidate"
    if row_filter.threshold == "auto" and not (counts["verified"] or row_filter.is_identifiable_):
        if not row_filter.is_informative_:
            return "the features predict the labels no better than chance"
        return (
            "without verified labels, a wrong label cannot be told from an atypical row, because "
            "the classes overlap or the rows are few (the features explain "
            f"{row_filter.explained_fraction_:.0%} of the classes' variance)"
        )
    return (
        "the highest error probability of an unverified row, "
        f"{find_max_probability():.3f}, is not above the threshold, "
        f"{row_filter.threshold_:.3f} (--threshold overrides)"
    )


def _add_action_counts(counts: Counts, flagged_name: str) -> None:
    removed_count = counts["flagged"] if flagged_name == "removed" else 0
    counts |= {"kept": counts["rows"] - removed_count, "removed": removed_count}
    counts[flagged_name] = counts["flagged"]
