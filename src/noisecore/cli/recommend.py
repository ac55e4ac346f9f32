"""``noisecore recommend``."""

import sys
from pathlib import Path
from typing import Any

import click

from noisecore.cli.common.inputs import (
    describe_dataset,
    load_input_files,
    log_extreme_values,
)
from noisecore.cli.common.options import INPUT_FILE, run_options, table_options
from noisecore.cli.common.output import (
    log_note,
    log_warning,
    print_json,
    print_table,
)
from noisecore.cli.common.report import format_report, report_option
lazy from noisecore.io.atomic import write_files
lazy from noisecore.report.evaluation import build_recommendation_page
lazy from noisecore.report.page import ReportTable
lazy from noisecore.workflows import WorkflowRecommender
lazy from noisecore.workflows.search import Recommendation, ScoredWorkflow

# At or above this majority-class fraction, accuracy barely reflects the other classes.
_IMBALANCE_THRESHOLD = 0.8
_HEADER = ["best with", "workflow", "removed", "validation", "test"]


@click.command("recommend")
@table_options
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    default=10.0,
    show_default=True,
    metavar="SECONDS",
    help="The timeout of the search. Reading the file and the final test are not counted, and one "
    "classifier always finishes.",
)
@click.option(
    "--metric",
    type=click.Choice(["accuracy", "balanced-accuracy"]),
    default="accuracy",
    show_default=True,
    help="The validation and test score. Balanced accuracy, the mean recall of the classes, suits "
    "tables with a rare class.",
)
@click.option(
    "--ranking",
    type=INPUT_FILE,
    help="A file from WorkflowRecommender.save, instead of the built-in ranking.",
)
@report_option
@run_options
def command(
    budget: float,
    metric: str,
    ranking: Path | None,
    report: Path | None,
    seed: int,
    jobs: int | None,
    as_json: bool,
    **input_options: Any,
) -> None:
    """Test whether removing outliers helps a classifier on a table.

    It cross-validates workflows (an outlier filter and a classifier) on 75% of the rows, and tests
    the best with and without the filter on the rest. --json also lists every evaluated workflow
    with its validation score.
    """
    recommender = WorkflowRecommender.load(ranking)
    dataset = load_input_files(**input_options, report=report)
    log_extreme_values(dataset, jobs)
    if dataset.sample_weight is not None:
        log_note("recommend does not support row weights, so they are ignored")
    recommendation = recommender.recommend(
        dataset.table,
        dataset.labels,
        budget,
        metric="accuracy" if metric == "accuracy" else "balanced_accuracy",
        n_jobs=jobs,
        random_state=seed,
        verbose=sys.stderr.isatty(),
    )
    for workflow, error in recommendation.failed.items():
        log_warning(f"{workflow} failed with {error}")
    if len(recommendation.tried) + len(recommendation.failed) < recommendation.n_candidates:
        log_note("the time limit was reached; a larger --budget tries more workflows")
    majority_fraction = dataset.labels.counts.max() / dataset.table.n_rows
    if metric == "accuracy" and majority_fraction >= _IMBALANCE_THRESHOLD:
        log_note(
            f"one class has {majority_fraction:.0%} of the rows; "
            "consider --metric balanced-accuracy"
        )
    if report:
        finalists, n_rows = (
            ReportTable(_HEADER, _list_finalists(recommendation)),
            dataset.table.n_rows,
        )
        page = build_recommendation_page(
            recommendation, finalists, _format_summary(recommendation), n_rows, dataset.target
        )
        write_files(format_report(report, page))
    if as_json:
        print_json(describe_dataset(dataset) | _describe_recommendation(recommendation))
    else:
        print_table(_HEADER, _list_finalists(recommendation))
        click.echo(f"\n{_format_summary(recommendation)}")


def _describe_recommendation(recommendation: Recommendation) -> dict[str, Any]:
    def describe_finalist(finalist: ScoredWorkflow | None) -> dict[str, Any] | None:
        if finalist is None:
            return None
        fields = finalist._asdict()
        return fields.pop("workflow")._asdict() | fields

    return {
        "metric": recommendation.metric,
        "best": describe_finalist(recommendation.best),
        "with_elimination": describe_finalist(recommendation.with_elimination),
        "without_elimination": describe_finalist(recommendation.without_elimination),
        "gain": recommendation.gain,
        "margin": recommendation.margin,
        "baseline_score": recommendation.baseline_score,
        "test_rows": len(recommendation.test_rows),
        "candidates": recommendation.n_candidates,
        "tried": [
            workflow._asdict() | {"validation_score": score}
            for workflow, score in recommendation.tried.items()
        ],
        "failed": [
            workflow._asdict() | {"error": error}
            for workflow, error in recommendation.failed.items()
        ],
    }


def _list_finalists(recommendation: Recommendation) -> list[list[Any]]:
    finalists = {
        "elimination": recommendation.with_elimination,
        "no elimination": recommendation.without_elimination,
    }
    lines = [
        [
            label,
            str(finalist.workflow),
            finalist.removed,
            f"{finalist.validation_score:.4f}",
            f"{finalist.test_score:.4f}",
        ]
        for label, finalist in finalists.items()
        if finalist
    ]
    lines.append(["baseline", "majority class", 0, "", f"{recommendation.baseline_score:.4f}"])
    return lines


def _format_summary(recommendation: Recommendation) -> str:
    selection_line = (
        f"Chosen by {recommendation.metric.replace('_', ' ')} among {len(recommendation.tried)} of "
        f"{recommendation.n_candidates} workflows: {recommendation.best.workflow}.\n"
    )
    if recommendation.gain is None or recommendation.margin is None:
        return selection_line + "No workflow with elimination finished."
    gain, margin = recommendation.gain, recommendation.margin
    direction = "helps" if gain > 0 else "does harm"
    effect = direction if abs(gain) > margin else "makes no clear difference"
    return selection_line + (
        f"On {len(recommendation.test_rows):,} rows that took no part in the choice, elimination "
        f"{effect}: {gain:+.4f} +/- {margin:.4f} (95%)."
    )
