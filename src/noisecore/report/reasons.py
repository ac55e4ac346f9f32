"""A filter's reasons for rows of a dataset, in terms of the input files."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.loading.dataset import Dataset
from noisecore.report.page import ReportTable, RowDetail
from noisecore.report.rows import MAX_COLUMNS, build_row_table, format_row_locations
lazy from noisecore.filters.base import RowFilter

_ROW_LIST_COLUMNS = ("neighbors", "conflicting_twins")


def explain_rows(
    row_filter: RowFilter, dataset: Dataset, *position_lists: NDArray[np.intp]
) -> list[pl.DataFrame]:
    """Return ``explain`` of each list, with row indices that count the unlabelled rows too."""
    # Each call of ``explain`` grows a tree and indexes the table.
    positions = np.unique(np.concatenate(position_lists))
    reasons, file_rows = row_filter.explain(positions), dataset.row_indices
    if len(dataset.unlabelled_rows):
        reasons = reasons.with_columns(
            *(
                pl.Series(
                    column.name, [file_rows[i].tolist() for i in column.to_list()], column.dtype
                )
                for column in reasons[_ROW_LIST_COLUMNS]
            ),
            row=file_rows[positions],
            index=file_rows[positions],
        )
    return [reasons[positions.searchsorted(subset)] for subset in position_lists]


def rank_review_rows(row_filter: RowFilter) -> NDArray[np.intp]:
    """Return the unflagged rows of the filter's review list, if it has one, highest score first."""
    is_listed = getattr(row_filter, "review_mask_", False) & ~row_filter.noise_mask_
    rows = np.flatnonzero(is_listed)
    return rows[(-row_filter.noise_scores_[rows]).argsort(stable=True)]


def flatten_reasons(reasons: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Replace row indices with file locations, and lists with strings, which all formats store."""
    files, labels = dataset.files, dataset.labels

    def format_row_lists(column: pl.Series) -> pl.Series:
        row_lists = column.to_list()
        rows = np.unique(np.array([row for items in row_lists for row in items], dtype=np.intp))
        locations = format_row_locations(files, rows)
        row_labels = labels.classes[labels.codes[dataset.row_indices.searchsorted(rows)]]
        descriptions = {
            row: f"{location} ({label})"
            for row, location, label in zip(rows.tolist(), locations, row_labels, strict=True)
        }
        texts = ["; ".join(map(descriptions.__getitem__, items)) or None for items in row_lists]
        return pl.Series(column.name, texts, pl.String)

    source = pl.Series("source", files.get_locations(reasons["row"].to_numpy()), pl.String)
    flat = reasons.with_columns(map(format_row_lists, reasons[_ROW_LIST_COLUMNS]))
    return flat.drop("neighbor_labels").insert_column(0, source)


def build_row_detail(
    reason: dict[str, Any], dataset: Dataset, identifier_columns: list[str]
) -> RowDetail:
    """Tabulate a row, its conflicting duplicates and its neighbours, the rule's columns first."""
    annotation = f"Rule: {reason['rule']}." if reason["rule"] else "No rule contradicts the label."
    votes = [f"{n.removeprefix('votes_')} {reason[n]}" for n in reason if n.startswith("votes_")]
    annotation += f" Votes: {', '.join(votes)}." * bool(votes)
    roles = {reason["row"]: "this row"} | dict.fromkeys(reason["conflicting_twins"], "duplicate")
    roles |= {row: "neighbour" for row in reason["neighbors"] if row not in roles}
    features = dataset.table.schema.names
    rule_columns = [name for name in features if f" {name} " in (reason["rule"] or "")]
    columns = [dataset.target, *rule_columns, *identifier_columns, *features[:MAX_COLUMNS]]
    table = build_row_table(dataset.files, list(roles), columns)
    table_rows = [[role, *values] for role, values in zip(roles.values(), table.rows, strict=True)]
    other_label_count = sum(label != reason["label"] for label in reason["neighbor_labels"])
    caption = (
        f"{other_label_count} of the {len(reason['neighbors'])} nearest rows have a different label"
    )
    return RowDetail(
        annotation, caption, ReportTable(["", *table.header], table_rows, table.formats)
    )
