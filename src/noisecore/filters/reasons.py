"""The filter-independent columns of ``explain``, which are computed on demand."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.class_limit import ClassRemovalLimit
from noisecore.filters.rules import find_rules
from noisecore.kernels.neighbors import find_nearest_rows
from noisecore.kernels.table_index import TableIndex
from noisecore.table import Table

_MAX_LISTED_ROWS = 5
"""The maximum number of neighbours, and of conflicting duplicates, that are listed per row."""


class ListColumn(NamedTuple):
    """A column of lists: the first ``lengths[i]`` of ``values[i]``."""

    values: NDArray[Any]
    lengths: NDArray[np.intp]


def find_reasons(
    table: Table,
    class_limit: ClassRemovalLimit,
    is_flagged: NDArray[np.bool_],
    rows: NDArray[np.intp],
    n_jobs: int | None,
    progress: str | None,
) -> dict[str, Any]:
    """Return the columns that ``explain`` adds for ``rows``."""
    labels = class_limit.labels
    rules: list[str | None] = []
    neighbors = np.empty((0, _MAX_LISTED_ROWS), dtype=np.int64)
    if len(rows):
        rules = find_rules(table, labels, is_flagged, rows)
        neighbors = _find_neighbors(table, rows, n_jobs, progress)
    lengths = np.full(len(rows), neighbors.shape[1])
    conflicts = _find_conflicting_duplicates(class_limit.duplicate_ids, labels.codes, rows)
    return {
        "rule": rules,
        "neighbors": ListColumn(neighbors, lengths),
        "neighbor_labels": ListColumn(labels.classes[labels.codes[neighbors]], lengths),
        "n_conflicting_twins": conflicts.lengths,
        "conflicting_twins": conflicts,
    }


def _find_neighbors(
    table: Table, rows: NDArray[np.intp], n_jobs: int | None, progress: str | None
) -> NDArray[np.int64]:
    queries, k = table.take_rows(rows), min(_MAX_LISTED_ROWS, table.n_rows - 1)
    index = TableIndex(table, incomplete_queries=queries.has_missing)
    nearest = find_nearest_rows(index, k + 1, queries, n_jobs, progress).indices[:, 0]
    # A row may be absent from its neighbours: duplicates can precede it, and missing values give
    # it a nonzero distance to itself.
    self_last_order = (nearest == rows[:, None]).argsort(axis=1, stable=True)
    return np.take_along_axis(nearest, self_last_order[:, :k], axis=1)


def _find_conflicting_duplicates(
    duplicate_ids: NDArray[np.int32], codes: NDArray[np.int32], rows: NDArray[np.intp]
) -> ListColumn:
    """Return the number of duplicates with a different label, and the first of their indices."""
    members = np.flatnonzero(np.isin(duplicate_ids, duplicate_ids[rows]))
    members = members[np.lexsort((codes[members], duplicate_ids[members]))]
    # In this order, the conflicting duplicates directly precede and follow the row's label run.
    n_codes = np.int64(codes.max()) + 1
    keys = duplicate_ids[members] * n_codes + codes[members]
    first_keys = duplicate_ids[rows] * n_codes
    label_keys = first_keys + codes[rows]
    start, label_start, label_stop, stop = keys.searchsorted(
        [first_keys, label_keys, label_keys + 1, first_keys + n_codes]
    )
    counts = stop - start - (label_stop - label_start)
    positions = start[:, None] + np.arange(_MAX_LISTED_ROWS)
    positions += (positions >= label_start[:, None]) * (label_stop - label_start)[:, None]
    return ListColumn(members.take(positions, mode="clip"), counts)
