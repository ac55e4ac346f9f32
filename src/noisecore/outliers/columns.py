"""Name the columns in which an outlier differs from the nearest ordinary rows."""

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.neighborhoods import build_euclidean_index
from noisecore.kernels.neighbors import find_nearest_rows
from noisecore.outliers.dense import to_unit_range
from noisecore.parallel import split_range
from noisecore.table import Table

_NEIGHBOR_COUNT = 11
_MAX_NAMED_COLUMNS = 3
# A column is named if its difference is at least this fraction of the row's largest.
_MIN_RELATIVE_DIFFERENCE = 0.5
_VALUES_PER_BLOCK = 2**20


def describe_outlying_columns(
    table: Table,
    scaled: Table,
    rows: NDArray[np.intp],
    reference_mask: NDArray[np.bool_],
    scale: bool,
    n_jobs: int | None,
) -> list[str | None]:
    """Compare each of ``rows`` with the median or mode of its nearest rows of ``reference_mask``.

    Differences are measured in ``scaled``, as fractions of each column's range if ``scale``. The
    text has the values of ``table``.
    """
    reference_rows = np.flatnonzero(reference_mask)
    if not len(reference_rows):
        return [None] * len(rows)
    index = build_euclidean_index(
        scaled.take_rows(reference_rows),
        scale,
        bounds=scaled.bounds,
        incomplete_queries=scaled.has_missing,
    )
    count = min(_NEIGHBOR_COUNT, len(reference_rows))
    nearest = find_nearest_rows(index, count, scaled.take_rows(rows), n_jobs, None).indices[:, 0]
    neighbors, descriptions = reference_rows[nearest], []
    for block in split_range(len(rows), _VALUES_PER_BLOCK // (count**2 * table.n_columns)):
        differences, typical_rows = _compare_rows(scaled, rows[block], neighbors[block], scale)
        ranked_columns = np.argsort(-differences, axis=1, stable=True)[:, :_MAX_NAMED_COLUMNS]
        is_named = differences > _MIN_RELATIVE_DIFFERENCE * differences.max(axis=1, keepdims=True)
        for position, row in enumerate(rows[block].tolist()):
            parts = [
                f"{table.schema.names[column]} = {_format_value(table, row, column)} "
                f"(typical: {_format_value(table, typical_rows[position, column], column)})"
                for column in ranked_columns[position].tolist()
                if is_named[position, column]
            ]
            descriptions.append("; ".join(parts) or None)
    return descriptions


def _compare_rows(
    table: Table, rows: NDArray[np.intp], neighbors: NDArray[np.intp], scale: bool
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return, as rows x columns, the difference and the neighbour that has the typical value."""
    is_categorical, shape = table.schema.is_categorical, (len(rows), table.n_columns)
    differences, positions = np.empty(shape), np.empty(shape, dtype=np.intp)

    values, neighbor_values = table.numeric[rows], table.numeric[neighbors]
    if scale:
        values = to_unit_range(values, *table.bounds)
        neighbor_values = to_unit_range(neighbor_values, *table.bounds)
    # NaN sorts last, so this is the median of the observed values.
    middle = np.count_nonzero(~np.isnan(neighbor_values), axis=1, keepdims=True) // 2
    median_positions = np.take_along_axis(neighbor_values.argsort(axis=1), middle, axis=1)
    medians = np.take_along_axis(neighbor_values, median_positions, axis=1)[:, 0]
    differences[:, ~is_categorical] = np.nan_to_num(np.abs(values - medians))
    positions[:, ~is_categorical] = median_positions[:, 0]

    codes, neighbor_codes = table.codes[rows], table.codes[neighbors]
    frequencies = (neighbor_codes[:, None] == neighbor_codes[:, :, None]).mean(axis=1)
    frequencies *= neighbor_codes >= 0
    row_frequencies = (neighbor_codes == codes[:, None]).mean(axis=1)
    differences[:, is_categorical] = (frequencies.max(axis=1) - row_frequencies) * (codes >= 0)
    positions[:, is_categorical] = frequencies.argmax(axis=1)
    return differences, np.take_along_axis(neighbors, positions, axis=1)


def _format_value(table: Table, row: int, column: int) -> str:
    value = table.values[row, column]
    if table.schema.is_categorical[column]:
        return str(table.schema.get_categories(column)[int(value)])
    return f"{value:.6g}"
