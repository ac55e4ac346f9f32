"""The page of ``clean``."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore import plot
from noisecore.loading.dataset import Dataset
from noisecore.loading.row_values import GroupColumn, find_identifier_columns, read_text_values
from noisecore.report.counts import Counts, count_rows, format_interval, summarize_classes
from noisecore.report.page import Page, ReportTable
from noisecore.report.reasons import build_row_detail
from noisecore.report.rows import format_row_locations
lazy from noisecore.filters.base import RowFilter

_MAX_LISTED_ROWS = 200


def select_listed_rows(ranked_rows: NDArray[np.intp], dataset: Dataset) -> NDArray[np.intp]:
    """Select the rows that a page lists, round-robin by class, as one class often ranks first."""
    codes = dataset.labels.codes[ranked_rows]
    class_order = codes.argsort(stable=True)
    rank_in_class = np.arange(len(codes)) - codes[class_order].searchsorted(codes[class_order])
    return ranked_rows[np.sort(class_order[rank_in_class.argsort(stable=True)[:_MAX_LISTED_ROWS]])]


def build_flagged_page(
    row_filter: RowFilter,
    method: str,
    dataset: Dataset,
    groups: GroupColumn | None,
    flagged_reasons: pl.DataFrame,
    review_reasons: pl.DataFrame,
) -> Page:
    """Build the page. The reasons are those of ``select_listed_rows`` of each list."""
    summary = summarize_classes(row_filter, dataset.labels)
    flagged_count, review_count = summary["flagged"], summary.get("to_review", 0)
    fields = {
        "Rows": summary["rows"],
        "Flagged": f"{flagged_count:,} ({flagged_count / summary['rows']:.1%})",
    }
    optional_fields = {"To review": review_count, "Verified": summary.get("verified")}
    fields |= {name: count for name, count in optional_fields.items() if count}
    page = Page("Flagged rows", fields | {"Target": dataset.target, "Method": method})
    page.add_section(
        "By class",
        "A flagged row is not necessarily mislabelled. Use noisecore compare to measure whether "
        "cleaning improves a model.",
    )
    page.add_table(_tabulate_counts("class", summary["classes"]))
    if groups:
        page.add_section(f"By {groups.name}", "The groups with the most flagged rows come first.")
        entries = sorted(
            count_rows(row_filter, groups.labels).items(),
            key=lambda entry: (-entry[1]["flagged"], -entry[1].get("to_review", 0)),
        )
        page.add_table(_tabulate_counts("group", dict(entries)))

    page.add_section("Scores", "The flagging threshold may differ between classes.")
    page.add_plot("The number of rows with each score", plot.noise_scores, row_filter)
    if hasattr(row_filter, "level_"):
        page.add_section("Votes against level", "A vote is a model that misclassifies the row.")
        description = "The percentage of each class at or above each level"
        page.add_plot(description, plot.votes_against_level, row_filter, dataset.labels)

    identifier_columns = find_identifier_columns(dataset, groups)
    if flagged_count:
        page.add_section("Top-ranked flagged rows", _describe_list(flagged_count, True))
        _add_reasons(page, flagged_reasons, dataset, identifier_columns)
    if review_count:
        page.add_section(
            "Rows to review",
            "These rows are not flagged: many of their labels may be right. "
            + _describe_list(review_count, not flagged_count),
        )
        _add_reasons(page, review_reasons, dataset, identifier_columns)
    return page


def _describe_list(row_count: int, is_in_flagged_file: bool) -> str:
    text = ""
    if row_count > _MAX_LISTED_ROWS:
        text = f"These are {_MAX_LISTED_ROWS} of {row_count:,}, the top-ranked of each class"
        text += "; --flagged writes them all. " if is_in_flagged_file else ". "
    return text + (
        "Each rule comes from a separate decision tree, fitted without the flagged rows and not "
        "used for flagging. Its counts cover all rows, as labelled. 'Conflicting twins' counts the "
        "duplicates with a different label."
    )


def _tabulate_counts(first_header: str, counts_by_label: dict[Any, Counts]) -> ReportTable:
    entries = list(counts_by_label.values())
    columns: dict[str, list[Any]] = {
        first_header: list(map(str, counts_by_label)),
        "rows": [entry["rows"] for entry in entries],
        "flagged": [entry["flagged"] for entry in entries],
        "share": [entry["flagged"] / entry["rows"] for entry in entries],
    }
    for name in ("to_review", "verified", "corrected", "noise_rate"):
        if any(entry.get(name) for entry in entries):
            columns[name.replace("_", " ")] = [entry[name] for entry in entries]
    if "noise rate" in columns:
        columns["90% interval"] = list(map(format_interval, entries))
    rows = list(zip(*columns.values(), strict=True))
    return ReportTable(list(columns), rows, dict.fromkeys(["share", "noise rate"], ".1%"))


def _add_reasons(
    page: Page, reasons: pl.DataFrame, dataset: Dataset, identifier_columns: list[str]
) -> None:
    rows = reasons["row"].to_list()
    columns = {"where": format_row_locations(dataset.files, rows)}
    # The trailing space prevents a name collision between an input column and a report column.
    identifiers = read_text_values(dataset.files, rows, identifier_columns)
    columns |= {f"{column.name} ": column.to_list() for column in identifiers}
    # The Boolean column is the flag, which is the same in every row of a list.
    omitted_names = {"row", "index", "rule", "n_conflicting_twins"}
    omitted_names |= {"score"} if "error_probability" in reasons.columns else set()
    score_columns = [
        column
        for column in reasons
        if column.name not in omitted_names
        and column.dtype not in (pl.Boolean, pl.List)
        and not column.name.startswith("votes_")
    ]
    columns |= {column.name.replace("_", " "): column.to_list() for column in score_columns}
    columns["conflicting twins"] = reasons["n_conflicting_twins"].to_list()
    formats = {
        column.name.replace("_", " "): ".3f" for column in score_columns if column.dtype.is_float()
    }
    details = [
        build_row_detail(reason, dataset, identifier_columns)
        for reason in reasons.iter_rows(named=True)
    ]
    page.add_table(
        ReportTable(list(columns), list(zip(*columns.values(), strict=True)), formats), details
    )
