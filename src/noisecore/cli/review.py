"""``noisecore review``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
lazy import numpy as np
lazy import polars as pl
lazy from numpy.typing import NDArray

from noisecore.cli.common.inputs import describe_dataset
from noisecore.cli.common.methods import FILTERS, build_estimator, make_method_options
from noisecore.cli.common.options import OUTPUT_FILE, run_options, table_options
from noisecore.cli.common.output import log_message, log_note, print_json
from noisecore.cli.common.scheduler import is_directory_input
from noisecore.cli.common.verification import (
    find_unused_path,
    fit_label_noise,
    format_next_command,
    load_verified_input,
    print_counts,
    verification_options,
)
from noisecore.io.streams import is_output_stream
lazy from noisecore.cli.common.directory_fit import fit_directory, summarize_directory
lazy from noisecore.distributed.runner import DaskRunner
lazy from noisecore.io.atomic import check_outputs, write_files
lazy from noisecore.io.workbook import import_excel_module
lazy from noisecore.loading.dataset import Dataset
lazy from noisecore.loading.directory_rows import load_review_rows
lazy from noisecore.loading.review_sheet import check_no_answers
lazy from noisecore.loading.row_values import GroupColumn, find_identifier_columns
lazy from noisecore.report.counts import count_rows, summarize_classes
lazy from noisecore.report.reasons import explain_rows
lazy from noisecore.report.review_page import format_review_page
lazy from noisecore.report.review_sheet import (
    build_sheet,
    format_delimited_sheet,
    format_workbook_sheet,
)

_METHODS = {"label-noise": FILTERS["label-noise"]}
_PAGE_SUFFIXES = (".html", ".htm")


@click.command("review")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    metavar="SHEET",
    help="Write the next rows to verify: .csv, .tsv, .xlsx, or an .html page. Without it, only "
    "the estimated noise rates are printed.",
)
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="The number of rows to write.",
)
@click.option(
    "--strategy",
    type=click.Choice(["calibrate", "greedy"]),
    default="calibrate",
    show_default=True,
    help="calibrate selects the rows that are most informative about the others; greedy selects "
    "the most probable errors.",
)
@verification_options
@table_options
@make_method_options(_METHODS)
@run_options
def command(
    output: Path | None,
    batch_size: int,
    strategy: str,
    method: str,
    settings: Sequence[str],
    progress: bool,
    seed: int,
    jobs: int | None,
    as_json: bool,
    **input_options: Any,
) -> None:
    """Write the rows whose labels a person should verify next.

    Fill in the sheet's verified_label column, then pass it to review or clean with --verified.
    A directory of Parquet files is read in chunks.
    """
    is_directory = is_directory_input(input_options["files"])
    if output:
        _check_output(output, [*input_options["files"], *input_options["verified"]])
        if is_directory and output.suffix.lower() in _PAGE_SUFFIXES:
            raise ValueError("a review page needs the table in memory; write a .csv or .xlsx sheet")
    row_filter, _ = build_estimator(
        _METHODS, method, settings, {}, random_state=seed, n_jobs=jobs, verbose=progress
    )
    if is_directory:
        directory, fit = fit_directory(row_filter, {}, **input_options, report=None)
        row_filter, result, groups = fit.row_filter, summarize_directory(directory, fit), None
    else:
        dataset, verified_labels, groups = load_verified_input(**input_options, outputs=[])
        fit_label_noise(row_filter, dataset, verified_labels, groups)
        result = summarize_classes(row_filter, dataset.labels) | describe_dataset(dataset)
    if groups:
        result["groups"] = count_rows(row_filter, groups.labels)
    result |= {"strategy": strategy, "batch_size": 0, "next_command": None}

    if not output:
        log_note("no sheet is written without -o")
    elif not len(positions := row_filter.select_review_batch(batch_size, strategy)):
        log_note("every row is verified, so no sheet is written")
    else:
        is_page = output.suffix.lower() in _PAGE_SUFFIXES
        answers_path = output
        if is_page or is_output_stream(output):
            answers_path = find_unused_path(output.stem if is_page else "review", ".csv")
        if is_directory:
            columns = fit.explain_rows(positions)
            dataset, positions = load_review_rows(directory, positions, DaskRunner(jobs, progress))
            reasons = _tabulate_reasons(columns | {"row": positions})
        else:
            (reasons,) = explain_rows(row_filter, dataset, positions)
        suffix = "" if is_directory else _choose_output_suffix(dataset)
        cleaned = find_unused_path("cleaned", suffix, answers_path)
        arguments = "--verified", answers_path, "-o", cleaned
        next_command = format_next_command("clean", input_options, *arguments)
        content = _format_output(
            output, reasons, dataset, groups, positions, answers_path, next_command
        )
        # A person may have saved answers during the fit.
        check_no_answers([output])
        write_files({output: content})
        task = f"mark them and download {answers_path}" if is_page else "fill in verified_label"
        log_note(f"wrote {len(positions):,} rows to {output}; {task}, then run:")
        log_message(f"  {next_command}")
        result |= {"batch_size": len(positions), "next_command": next_command}
    if as_json:
        print_json(result)
    else:
        print_counts(result, ["rows", "flagged"])


def _check_output(output: Path, inputs: Sequence[Path]) -> None:
    check_no_answers([output])
    check_outputs([output], inputs)
    suffix = output.suffix.lower()
    if suffix == ".xlsx":
        import_excel_module("xlsxwriter")
    elif suffix not in (".csv", ".tsv", *_PAGE_SUFFIXES) and not is_output_stream(output):
        raise ValueError(f"a sheet's name must end in .csv, .tsv, .xlsx or .html, got {output}")


def _choose_output_suffix(dataset: Dataset) -> str:
    suffix = Path(dataset.files.paths[0].name.removesuffix(".gz")).suffix
    return ".xlsx" if dataset.files.sources[0].format == "xlsx" else suffix or ".csv"


def _tabulate_reasons(columns: dict[str, NDArray[Any]]) -> pl.DataFrame:
    """Add the columns of ``explain`` that need the table in memory, without values."""
    no_rows = pl.lit([], pl.List(pl.Int64))
    return pl.DataFrame({name: values.tolist() for name, values in columns.items()}).with_columns(
        rule=pl.lit(None, pl.String),
        neighbors=no_rows,
        neighbor_labels=no_rows,
        conflicting_twins=no_rows,
    )


def _format_output(
    output: Path,
    reasons: pl.DataFrame,
    dataset: Dataset,
    groups: GroupColumn | None,
    positions: NDArray[np.intp],
    answers_path: Path,
    next_command: str,
) -> bytes:
    identifier_columns = find_identifier_columns(dataset, groups)
    sheet = build_sheet(dataset, positions, reasons, identifier_columns)
    suffix = output.suffix.lower()
    if suffix in _PAGE_SUFFIXES:
        return format_review_page(
            sheet, reasons, dataset, identifier_columns, answers_path.name, next_command
        )
    if suffix == ".xlsx":
        return format_workbook_sheet(sheet, dataset.labels.classes.tolist())
    # A table with semicolons indicates a spreadsheet locale that does not split at commas.
    separator = ";" if getattr(dataset.files.sources[0], "separator", None) == ";" else ","
    return format_delimited_sheet(sheet, "\t" if suffix == ".tsv" else separator)
