"""``noisecore study``."""

import sys
from typing import Any

import click
lazy import polars as pl

from noisecore.cli.common.inputs import (
    describe_dataset,
    get_positive_class_name,
    load_input_files,
)
from noisecore.cli.common.options import run_options, table_options
from noisecore.cli.common.output import (
    print_frame,
    print_json,
    print_line,
)
lazy from noisecore.evaluation.comparison import to_records
lazy from noisecore.evaluation.conclusion import combine_outcomes
lazy from noisecore.evaluation.study import build_study_tables, prepare_nasa_table, run_study

_COST_TEMPLATE = "{cost:.2f} +/- {margin:.2f}"
_COUNT_FORMATS = dict.fromkeys(["nfp", "fp", "total", "least", "most"], ",.0f") | {
    "fp_share": ".1%"
}
_ANOVA_FORMATS = {"ss": ".4f", "ms": ".4f", "variation": ".1%", "f": ".2f", "f_critical": ".2f"}
# Title and layout per table: a template pivots it by cost ratio; a dict formats its columns.
_LAYOUTS: dict[str, tuple[str, str | dict[str, str]]] = {
    "1": ("Rows removed from the fit half", _COUNT_FORMATS),
    "2": ("NECM by cross-validation on the filtered fit half (circular)", _COST_TEMPLATE),
    "3": ("NECM on the test half", _COST_TEMPLATE),
    "4": ("ANOVA on the fit half at cost ratio 20", _ANOVA_FORMATS),
    "5": ("ANOVA on the test half at cost ratio 20", _ANOVA_FORMATS),
    "6": ("No filter against the rest, on the test half", "{estimate:+.4f}"),
    "7": (
        "Its p-value (and the seeds in which filtering is significantly better, worse)",
        "{p_value:.4f} ({seeds_better}, {seeds_worse})",
    ),
    "8": ("Tukey groups for mpf, 'a' costing least", "{groups}"),
    "9": ("Tukey groups for ipfcons, 'a' costing least", "{groups}"),
    "constants": ("NECM of the constant classifiers on the test half", "{cost:.2f}"),
    "rates": ("Error rates and AUC on the test half", {}),
}


@click.command("study")
@table_options
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=5,
    metavar="N",
    help="Random 50/50 splits to average, starting at --seed.  [default: 5]",
)
@click.option(
    "--progress/--no-progress", default=lambda: sys.stderr.isatty(), help="Show progress."
)
@run_options
def command(
    seeds: int, progress: bool, seed: int, jobs: int | None, as_json: bool, **input_options: Any
) -> None:
    """Repeat Khoshgoftaar and Rebours' filter study on NASA's JM1.

    It filters half of the table in 19 ways, tests four learners on the other half, and prints the
    paper's Tables 1 to 9. The input is any of NASA's defect tables, in the original or the PROMISE
    edition.
    """
    dataset = load_input_files(**input_options)
    if dataset.labels.n_classes > 2:
        raise ValueError("the study needs two classes; make them with --positive")
    metrics, rows = prepare_nasa_table(dataset.table, dataset.labels, jobs)
    weights = dataset.sample_weight
    runs = run_study(
        metrics.take_rows(rows),
        dataset.labels.take_rows(rows),
        range(seed, seed + seeds),
        progress,
        pos_label=get_positive_class_name(dataset),
        sample_weight=None if weights is None else weights[rows],
        n_jobs=jobs,
    )
    tables = build_study_tables(runs)
    outcomes = [combine_outcomes(run.verdicts["outcome"].to_list()) for run in runs]
    labels, pos_label = dataset.labels.take_rows(rows), runs[0].pos_label
    faulty_count = int(labels.counts[labels.classes == pos_label].sum())
    if as_json:
        study_input = {
            "modules": len(rows),
            "faulty": faulty_count,
            "metrics": list(metrics.schema.names),
        }
        records = {name: to_records(frame) for name, frame in tables.items()}
        print_json(
            describe_dataset(dataset) | study_input | {"outcomes": outcomes, "tables": records}
        )
        return
    print_line(
        f"{len(rows):,} modules, {faulty_count:,} of them faulty ({pos_label!r}), "
        f"{metrics.n_columns} metrics, mean of {seeds} seed(s)"
    )
    click.echo()
    for name, frame in tables.items():
        title, layout = _LAYOUTS[name]
        title = f"Table {name}. {title}" if name.isdigit() else title
        if isinstance(layout, str):
            print_frame(title, _pivot_by_cost_ratio(frame, layout))
        else:
            print_frame(title, frame, layout)
    counts = (f"{outcome} in {outcomes.count(outcome)}" for outcome in sorted(set(outcomes)))
    print_line(f"Verdict, of {seeds} seed(s): {', '.join(counts)}.")


def _pivot_by_cost_ratio(frame: pl.DataFrame, template: str) -> pl.DataFrame:
    """Return one row per filter and one column per cost ratio, formatted by ``template``."""
    lines: dict[str, dict[str, Any]] = {}
    for row in frame.iter_rows(named=True):
        line = lines.setdefault(row["filter"], {"filter": row["filter"]})
        line[f"ratio {row['cost_ratio']:g}"] = template.format(**row)
    return pl.DataFrame(list(lines.values()))
