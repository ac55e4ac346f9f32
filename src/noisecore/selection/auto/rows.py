"""Choose the rows that ``AutoSelector`` works on. No other step reads the whole table.

Duplicates are merged and sorted by a hash of their ranks. The choice therefore depends on neither
the row order nor the columns' units, and a weight of k equals k copies.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.binning import copy_columns, split_columns
from noisecore.parallel import map_blocks, split_range
from noisecore.parallel.arrays import rank_values
from noisecore.table import Table

# Duplicates are copies of one observation, unless one of these marks them as independent ones:
# the table's duplicates have this many target values on average, as in a contingency table;
_MIN_TARGETS_PER_POINT = 1.25
# independent columns would give at least this fraction of their count by chance;
_MIN_CHANCE_FRACTION = 0.05
# they would fill a quarter of a fold, and outnumber the median row tenfold.
_HEAVY_FRACTION, _HEAVY_RATIO = 0.05, 10
_MAX_SHORT_ROWS = 2**17


class RowSample(NamedTuple):
    rows: NDArray[np.intp]
    weights: NDArray[np.float64]
    """In units of one observation."""
    units: NDArray[np.intp]
    """The rows of a unit, a group or a set of copies, must share a fold."""


def sample_rows(
    table: Table,
    target_codes: NDArray[np.integer],
    strata: NDArray[np.integer],
    weights: NDArray[np.float64],
    groups: NDArray[np.integer] | None,
    max_rows: int,
    generator: np.random.Generator,
    n_jobs: int | None,
) -> RowSample:
    """Sample about ``max_rows`` distinct rows, from all ``strata`` equally as far as they reach."""
    if (weights != np.round(weights)).any():
        weights = weights / weights.mean()
    hashes, log_probabilities = _summarize_rows(table, weights / weights.sum(), n_jobs)
    points = rank_values(hashes, n_jobs)
    if groups is not None:
        points = rank_values(points * (groups.max() + 1) + groups, n_jobs)
    keys = points * (int(target_codes.max()) + 1) + target_codes
    key_of_row = rank_values(keys, n_jobs)
    rows = np.empty(key_of_row.max() + 1, dtype=np.intp)
    rows[key_of_row] = np.arange(table.n_rows)
    weights = np.bincount(key_of_row, weights)

    point_count = points.max() + 1
    is_independent = (
        (len(rows) >= _MIN_TARGETS_PER_POINT * point_count)
        | (log_probabilities[rows] >= np.log(_MIN_CHANCE_FRACTION * weights / weights.sum()))
        | (weights >= max(_HEAVY_FRACTION * weights.sum(), _HEAVY_RATIO * np.median(weights)))
    )
    if not is_independent.all():
        weights /= weights[~is_independent].mean()

    # Expanding a merged row lets its observations fall into different folds.
    rates = _compute_sampling_rates(strata[rows], np.where(is_independent, weights, 1), max_rows)
    expected_counts = rates * np.where(is_independent, weights, 1)
    counts = np.floor(expected_counts + generator.random(len(rows))).astype(np.intp)
    sources = np.repeat(np.arange(len(rows)), counts)
    rows, is_independent = rows[sources], is_independent[sources]
    if groups is None:
        units = np.where(is_independent, point_count + np.arange(len(rows)), points[rows])
    else:
        units = groups[rows]
    weights = np.where(is_independent, 1, weights[sources])
    return RowSample(rows, weights, np.unique(units, return_inverse=True)[1])


def _compute_sampling_rates(
    strata: NDArray[np.integer], sizes: NDArray[np.float64], max_rows: int
) -> NDArray[np.float64]:
    """Return a rate per row that cuts every stratum to one quota, so small strata stay whole."""
    totals = np.bincount(strata, sizes)
    ascending = np.sort(totals)
    quotas = (max_rows - ascending.cumsum() + ascending) / np.arange(len(totals), 0, -1)
    return np.minimum(quotas.max() / totals[strata], 1)


def _summarize_rows(
    table: Table, fractions: NDArray[np.float64], n_jobs: int | None
) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """Return each row's hash, and its log probability if the columns were independent."""
    hashes, log_probabilities = np.zeros(table.n_rows, dtype=np.uint64), np.zeros(table.n_rows)
    for seed, values in enumerate([table.numeric, table.codes]):
        factors = np.random.default_rng(seed).integers(2**64, size=values.shape[1], dtype=np.uint64)
        blocks, shared_args = split_columns(values), (values, factors, fractions)
        for result in map_blocks(_summarize_columns, blocks, *shared_args, n_jobs=n_jobs):
            hashes += result[0]
            log_probabilities += result[1]
    return hashes, log_probabilities


def _summarize_columns(
    block: NDArray[Any], factors: NDArray[np.uint64], fractions: NDArray[np.float64], columns: slice
) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """Return per row the sums of its dense ranks times ``factors``, and of its log frequencies."""
    values, factors = copy_columns(block, columns), factors[columns]
    hashes, log_probabilities = np.zeros(len(block), dtype=np.uint64), np.zeros(len(block))
    # The scratch arrays take eight times the values, so long columns are ranked singly.
    for part in split_range(len(values), len(values) if len(block) <= _MAX_SHORT_ROWS else 1):
        ranks, frequencies = _rank_values(values[part], fractions)
        hashes += (ranks.astype(np.uint64) * factors[part, None]).sum(axis=0)
        log_probabilities += np.log(frequencies).sum(axis=0)
    return hashes, log_probabilities


def _rank_values(
    values: NDArray[np.float64], fractions: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Return the dense ranks and the frequencies of columns x rows. ``values`` is overwritten."""
    values[np.isnan(values)] = np.inf
    order = np.argsort(values)
    values.sort()
    ranks = np.zeros(values.shape, dtype=np.intp)
    sorted_ranks = np.cumsum(values[:, 1:] != values[:, :-1], axis=1)
    np.put_along_axis(ranks, order[:, 1:], sorted_ranks, axis=1)
    value_ids = ranks + values.shape[1] * np.arange(len(ranks))[:, None]
    return ranks, np.bincount(value_ids.ravel(), np.tile(fractions, len(ranks)))[value_ids]
