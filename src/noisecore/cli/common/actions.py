"""The table that ``clean -o`` writes: the rows, labels and weights of the filter's action."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.filters.base import RowFilter
from noisecore.filters.label_noise import LabelNoiseFilter
from noisecore.io.writing import Revision, format_table
from noisecore.loading.dataset import Dataset

_WEIGHT_DECIMALS = 6


def format_cleaned_table(row_filter: RowFilter, dataset: Dataset, path: Path) -> bytes:
    """Return the file content for ``path``. The unlabelled rows are copied unchanged."""
    files = dataset.files
    if not isinstance(row_filter, LabelNoiseFilter):
        return format_table(files, path, dataset.get_output_rows(row_filter.sample_indices_))
    positions, codes, factors = row_filter.get_resampling()
    rows = dataset.get_output_rows(positions)
    is_labelled = np.isin(rows, dataset.unlabelled_rows, invert=True)
    source_rows, weights = {}, None
    if (is_changed := codes != dataset.labels.codes[positions]).any():
        label_rows = np.where(is_changed, _find_representative_rows(dataset)[codes], positions)
        source_rows[dataset.target] = rows.copy()
        source_rows[dataset.target][is_labelled] = dataset.row_indices[label_rows]
    if factors is not None:
        weights = np.ones(len(rows)) if files.weights is None else files.weights[rows]
        weights[is_labelled] *= factors.round(_WEIGHT_DECIMALS)
    is_revised = source_rows or weights is not None
    return format_table(
        files, path, rows, revision=Revision(source_rows, weights) if is_revised else None
    )


def _find_representative_rows(dataset: Dataset) -> NDArray[np.intp]:
    """Per class, a row with its most frequent target value; ``--positive`` may merge several."""
    values = dataset.files.frame[dataset.target][dataset.row_indices]
    frame = pl.DataFrame({"code": dataset.labels.codes, "value": values})
    counts = frame.with_row_index("row").group_by("code", "value").agg(pl.min("row"), pl.len())
    ranked = counts.sort("code", "len", "row", descending=[False, True, False])
    return ranked.filter(pl.col("code").is_first_distinct())["row"].to_numpy().astype(np.intp)
