"""The two outputs of ``clean`` that explain the flagged rows: ``--flagged`` and ``--report``."""

from pathlib import Path

import polars as pl

from noisecore.cli.common.output import log_note
from noisecore.cli.common.report import format_report
from noisecore.filters.base import RowFilter
from noisecore.io.writing import format_table
from noisecore.loading.dataset import Dataset
from noisecore.loading.row_values import GroupColumn
from noisecore.report.flagged import build_flagged_page, select_listed_rows
from noisecore.report.reasons import explain_rows, flatten_reasons, rank_review_rows


def format_reasons(
    row_filter: RowFilter,
    dataset: Dataset,
    groups: GroupColumn | None,
    method: str,
    flagged: Path | None,
    report: Path | None,
) -> dict[Path, bytes]:
    """Return the file content for ``flagged`` and for ``report``, unless they are None."""
    if not (flagged or report):
        return {}
    flagged_rows, review_rows = row_filter.rank_flagged(), rank_review_rows(row_filter)
    is_review_list = len(flagged_rows) == 0 < len(review_rows)
    file_rows = review_rows if is_review_list else flagged_rows
    page_rows = [select_listed_rows(rows, dataset) for rows in (flagged_rows, review_rows)]
    file_reasons, *page_reasons = explain_rows(
        row_filter, dataset, file_rows if flagged else file_rows[:0], *(page_rows if report else ())
    )
    contents = {}
    if flagged:
        annotations = flatten_reasons(file_reasons, dataset)
        if hasattr(row_filter, "review_mask_"):
            status = "to_review" if is_review_list else "flagged"
            annotations.insert_column(1, pl.Series("status", [status] * len(file_rows), pl.String))
        if is_review_list:
            log_note(f"{flagged} lists the {len(file_rows):,} rows to review; none is flagged")
        rows = file_reasons["row"].to_numpy()
        contents[flagged] = format_table(dataset.files, flagged, rows, annotations=annotations)
    if report:
        page = build_flagged_page(row_filter, method, dataset, groups, *page_reasons)
        contents |= format_report(report, page)
    return contents
