"""``noisecore compare``."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import click
lazy import numpy as np
lazy import polars as pl
lazy from sklearn.model_selection import LeaveOneGroupOut

import noisecore
from noisecore.cli.common.inputs import describe_dataset, get_positive_class_name
from noisecore.cli.common.options import INPUT_FILE, run_options, table_options
from noisecore.cli.common.output import log_note, print_frame, print_json, print_line, print_table
from noisecore.cli.common.report import format_report, report_option
from noisecore.cli.common.treatments import (
    DEFAULT_METHODS,
    LEARNERS,
    METHODS,
    format_treatment_command,
    parse_learners,
    parse_numbers,
    parse_treatments,
)
from noisecore.cli.common.verification import load_verified_input
lazy from noisecore.evaluation.comparison import Comparison
lazy from noisecore.io.atomic import write_files
lazy from noisecore.loading import evaluation_columns
lazy from noisecore.loading.dataset import Dataset
lazy from noisecore.report.comparison import build_comparison_page

_DURATION_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def _parse_gap(text: str) -> float | timedelta:
    if not (match := re.fullmatch(r"(\d{1,15}(?:\.\d*)?)|(\d{1,6}(?:\.\d*)?) ?([hdw])", text)):
        raise ValueError(f"expected a number, or a duration such as 12h, 90d or 4w, got {text!r}")
    return (
        float(match[1]) if match[1] else timedelta(**{_DURATION_UNITS[match[3]]: float(match[2])})
    )


@click.command("compare")
@table_options
@click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[:LEVELS][+NAME]",
    help="A treatment: a filter, a selector, or both, with levels, actions or feature counts, as "
    "in ensemble:5,4 or label-noise:remove+relieff:5. Repeat for more. "
    f"Names: {', '.join(METHODS)}.  [default: {', '.join(DEFAULT_METHODS)}]",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter for every --method that has it; commas make a list.",
)
@click.option(
    "--learners",
    metavar="NAMES",
    help=f"The final learners, from: {', '.join(LEARNERS)}; or a class, such as "
    "lightgbm.LGBMClassifier.  [default: the first three]",
)
@click.option(
    "--scoring",
    multiple=True,
    metavar="NAMES",
    help="Comma-separated scikit-learn scorers, such as f1.  [default: roc_auc]",
)
@click.option(
    "--effort",
    multiple=True,
    metavar="COLUMNS",
    help="Add effort-aware measures. A row's effort is the sum of these columns or products, as "
    "in la,ld or 'la*lt,ld*lt'. The columns remain features.",
)
@click.option(
    "--cost-ratios",
    metavar="NUMBERS",
    help="The cost of a false negative, relative to a false positive. At the break-even ratio, "
    "both constant classifiers cost the same.  "
    "[default: the break-even ratio; without --scoring or --effort, also 10,20,30,50]",
)
@click.option(
    "--decision",
    type=click.Choice(["auto", "balanced", "bayes", "cheapest", "likeliest"]),
    default="auto",
    help="The decision rule: equal error rates (balanced), minimum expected cost (bayes), minimum "
    "cross-validated cost (cheapest), or the most probable class (likeliest).  "
    "[default: bayes for the default learners]",
)
@click.option(
    "--folds", type=click.IntRange(2), metavar="N", help="Test folds or periods.  [default: 5]"
)
@click.option(
    "--test-size",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="FRACTION",
    help="Test once, on this fraction of the rows.",
)
@click.option("--test", type=INPUT_FILE, help="Test on this file, such as the next release.")
@click.option(
    "--time",
    metavar="COLUMN",
    help="Dates or numbers. Each test period is predicted from earlier rows only.",
)
@click.option(
    "--gap",
    type=_parse_gap,
    metavar="DURATION",
    help="Do not train on rows this close to the test period, as in 90d. A number is in days, or "
    "in the unit of a numeric --time.",
)
@click.option(
    "--group", metavar="COLUMN", help="Keep rows with equal values, such as a project, in one fold."
)
@click.option(
    "--leave-one-out", is_flag=True, help="Test on each --group in turn, or else on each file."
)
@click.option(
    "--true-labels",
    metavar="COLUMN",
    help="More reliable labels to score against, never to train on.",
)
@click.option(
    "--verified",
    multiple=True,
    type=INPUT_FILE,
    metavar="SHEET",
    help="Replace labels by the answers in a sheet of noisecore review, with and without a "
    "treatment. Repeatable.",
)
@click.option("--skip-unmatched", is_flag=True, help="Skip answers whose rows no longer exist.")
@click.option(
    "--alpha",
    type=float,
    default=0.1,
    show_default=True,
    help="The significance level, for all treatments and measures together.",
)
@click.option("--details", is_flag=True, help="Also print each learner, the costs and the ANOVA.")
@click.option(
    "--progress/--no-progress", default=lambda: sys.stderr.isatty(), help="Show progress."
)
@report_option
@run_options
def command(
    methods: Sequence[str],
    settings: Sequence[str],
    learners: str | None,
    scoring: Sequence[str],
    effort: Sequence[str],
    cost_ratios: str | None,
    decision: Any,
    folds: int | None,
    test_size: float | None,
    test: Path | None,
    time: str | None,
    gap: float | timedelta | None,
    group: str | None,
    leave_one_out: bool,
    true_labels: str | None,
    verified: Sequence[Path],
    skip_unmatched: bool,
    alpha: float,
    details: bool,
    progress: bool,
    report: Path | None,
    seed: int,
    jobs: int | None,
    as_json: bool,
    **input_options: Any,
) -> None:
    """Test whether cleaning a table or selecting its features improves models.

    It trains each learner with and without each treatment, and scores it on untreated test rows.
    The columns of --time, --group and --true-labels are not features. With more than two classes,
    --positive merges the other classes before filtering. The row weights of an ARFF file apply to
    filtering, training and scoring.
    """
    if sum(map(bool, (folds, test_size, test, leave_one_out))) > 1 or (test and group):
        raise ValueError(
            "pass only one of --folds, --test-size, --test and --leave-one-out, and no --group "
            "with --test"
        )
    treatments, final_learners = parse_treatments(methods, settings), parse_learners(learners)
    ratios = None if cost_ratios is None else parse_numbers(cost_ratios, "--cost-ratios")
    ignored_names = list(filter(None, [time, group, true_labels]))
    load_options: dict[str, Any] = input_options | {
        "files": [*input_options["files"], *filter(None, [test])],
        "ignore": [*input_options["ignore"], *ignored_names],
    }
    dataset, verified_labels, groups = load_verified_input(
        **load_options,
        verified=verified,
        skip_unmatched=skip_unmatched,
        group=group,
        outputs=[],
        report=report,
    )
    table, reference_labels = dataset.table, None
    if true_labels:
        positive = input_options["positive"]
        reference_labels = evaluation_columns.read_true_labels(dataset, true_labels, positive)
        leaks = _find_leaks(dataset, reference_labels, true_labels, input_options["keep"])
        table = table.take_columns([name not in leaks for name in table.schema.names])
        ignored_names += leaks
    group_ids: Any = groups.labels.codes if groups else None
    cv: Any = folds
    if leave_one_out:
        cv = LeaveOneGroupOut()
        group_ids = evaluation_columns.read_file_indices(dataset) if groups is None else group_ids
        if len(np.unique(group_ids)) < 2:
            raise ValueError("--leave-one-out needs several files, or a --group of several values")
    elif test:
        is_test = evaluation_columns.read_file_indices(dataset) == len(input_options["files"])
        cv = [(~is_test, is_test)]
    comparison = noisecore.compare_filters(
        table,
        dataset.labels,
        {name: [step.estimator for step in steps] for name, steps in treatments.items()},
        final_learners,
        scoring=[name.strip() for text in scoring for name in text.split(",")] or None,
        effort=evaluation_columns.read_effort(dataset, effort) if effort else None,
        cost_ratios=ratios,
        pos_label=get_positive_class_name(dataset),
        decision=decision,
        cv=cv,
        test_size=test_size,
        groups=group_ids,
        time=evaluation_columns.read_times(dataset, time) if time else None,
        gap=gap,
        true_labels=reference_labels,
        verified_labels=verified_labels,
        sample_weight=dataset.sample_weight,
        alpha=alpha,
        random_state=seed,
        n_jobs=jobs,
        verbose=progress,
    )
    if comparison.best is not None:
        steps = treatments[comparison.best]
        shell_command = format_treatment_command(
            steps, input_options, dataset.target, ignored_names
        )
        comparison = replace(comparison, command=shell_command)
    if input_options["positive"] is None and comparison.pos_label is not None:
        log_note(f"{comparison.pos_label!r} is the positive class (--positive overrides)")
    if comparison.n_twins:
        log_note(f"{comparison.n_twins:,} training rows are excluded as duplicates of test rows")
    if report:
        fields = {"Rows": table.n_rows, "Target": dataset.target, "Scored against": true_labels}
        page = build_comparison_page(comparison, fields | {"Effort": ",".join(effort)})
        write_files(format_report(report, page))
    if as_json:
        print_json(describe_dataset(dataset) | comparison.to_dict())
    else:
        _print_comparison(comparison, details)


def _find_leaks(dataset: Dataset, labels: Any, name: str, keep: Sequence[str]) -> list[str]:
    leaks = evaluation_columns.find_leaking_features(dataset, labels, name, keep)
    for leak in leaks:
        log_note(f"{leak!r} is not used as a feature: it restates {name!r} (--keep overrides)")
    return leaks


def _print_comparison(comparison: Comparison, details: bool) -> None:
    if details or comparison.decision != "bayes":
        _print_costs(comparison, details)
    for measure in comparison.measures.to_dicts():
        name, direction = measure["measure"], "lower" if measure["is_lower_better"] else "higher"
        print_frame(
            f"{measure['title']} on the test rows ({direction} is better)",
            comparison.tabulate_measure(name),
            dict.fromkeys(["gain", "low", "high"], "+.3f"),
        )
        if details:
            scores = comparison.scores.filter(measure=name)
            by_learner = scores.pivot("learner", index="treatment", values="score")
            print_frame(f"{measure['title']} by learner", by_learner)
    for line in comparison.verdict.splitlines():
        print_line(line)


def _print_costs(comparison: Comparison, details: bool) -> None:
    """Print the tables of Khoshgoftaar and Rebours' protocol."""
    summary, has_positive = comparison.summary, comparison.pos_label is not None
    removed = comparison.removed.group_by("filter").agg(pl.sum("removed") / pl.sum("rows"))
    rates = ["type_i", "type_ii", "auc"] if has_positive else ["balanced_error"]
    for (ratio,), rows in summary.group_by("cost_ratio", maintain_order=True):
        suffix = f" at cost ratio {ratio:g}" if has_positive else ""
        title = f"NECM{suffix}" if has_positive else "Error rate"
        rows = rows.join(removed, "filter", "left", maintain_order="left")
        print_frame(
            f"{title} on the test rows, averaged over the learners",
            rows.select("filter", "removed", *rates, "cost", "gain", "gain_margin", "groups"),
            {"removed": ".1%", "gain": "+.3f"},
        )
        if details and comparison.anova.height:
            table = comparison.anova.filter(cost_ratio=ratio).drop("cost_ratio")
            print_frame(f"ANOVA{suffix}", table, {"ss": ".5f", "ms": ".5f", "variation": ".1%"})
    if comparison.contrasts.height:
        print_frame(
            "No filter against the rest (above 0: filtering costs less)",
            comparison.contrasts,
            {"cost_ratio": "g"},
        )
    if details:
        print_table(["The paper's test"], [[line] for line in [*comparison.conclusions, ""]])
