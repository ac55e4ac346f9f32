"""The page of ``audit``."""

import numpy as np
lazy from matplotlib.axes import Axes

from noisecore.audit.checks import Audit
from noisecore.loading.dataset import Dataset
from noisecore.plot.canvas import BLUE, add_truncation_title, prepare_axes, set_row_labels
from noisecore.report.page import Page, ReportTable
from noisecore.report.rows import build_row_table, format_row_locations

_MAX_BARS = 30
_MAX_CONFLICT_GROUPS = 50
_MAX_ROWS_PER_GROUP = 6


def build_audit_page(audit: Audit, dataset: Dataset) -> Page:
    files, file_rows = dataset.files, dataset.row_indices
    n_rows = len(audit.groups)
    summary_fields = {
        "Rows": n_rows,
        "Duplicates": int(audit.duplicate_mask.sum()),
        "Conflicting rows": int(audit.conflict_mask.sum()),
        "Target": dataset.target,
    }
    page = Page("Audit", summary_fields)
    page.add_section("Summary")
    page.add_definitions(
        audit.summarize(lambda row: format_row_locations(files, file_rows[[row]])[0])
    )
    if audit.class_counts:
        page.add_section("Classes")
        page.add_plot("The rows of each class", _draw_counts, audit.class_counts, n_rows, "classes")
    if audit.missing:
        page.add_section("Missing values")
        page.add_plot("Missing values by column", _draw_counts, audit.missing, n_rows, "columns")
    if audit.conflict_mask.any():
        page.add_section(
            "Duplicates with different labels",
            f"Up to {_MAX_CONFLICT_GROUPS} groups, the largest first, and up to "
            f"{_MAX_ROWS_PER_GROUP} rows of each.",
        )
        page.add_table(_build_conflict_table(audit, dataset))
    return page


def _draw_counts(counts: dict[str, int], n_rows: int, item_name: str, ax: Axes) -> None:
    names = sorted(counts, key=counts.__getitem__, reverse=True)[:_MAX_BARS]
    percentages = [100 * counts[name] / n_rows for name in names]
    bars = prepare_axes(ax, "x").barh(range(len(names)), percentages, height=0.7, color=BLUE)
    ax.bar_label(bars, [f"{counts[name]:,}" for name in names], padding=4)
    ax.margins(x=0.12)
    ax.set_xlabel("Rows (%)")
    set_row_labels(ax, names)
    add_truncation_title(ax, len(names), len(counts), item_name)


def _build_conflict_table(audit: Audit, dataset: Dataset) -> ReportTable:
    conflicting_rows = np.flatnonzero(audit.conflict_mask)
    duplicate_ids = audit.groups[conflicting_rows]
    sizes = np.bincount(duplicate_ids)
    largest_ids = (-sizes).argsort(stable=True)[
        : min(_MAX_CONFLICT_GROUPS, np.count_nonzero(sizes))
    ]
    rows, prefixes = [], []
    for group_number, duplicate_id in enumerate(largest_ids, 1):
        members = conflicting_rows[duplicate_ids == duplicate_id]
        # Sort each label's first row before its repeats, so that truncation keeps the conflict.
        shown_rows = members[
            audit.duplicate_mask[members].argsort(stable=True)[:_MAX_ROWS_PER_GROUP]
        ]
        rows += shown_rows.tolist()
        prefixes += [[group_number, len(members)]] * len(shown_rows)
    table = build_row_table(
        dataset.files, dataset.row_indices[rows].tolist(), [dataset.target, *dataset.files.columns]
    )
    table_rows = [[*prefix, *values] for prefix, values in zip(prefixes, table.rows, strict=True)]
    return ReportTable(["group", "size", *table.header], table_rows, table.formats)
