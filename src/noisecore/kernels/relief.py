"""Relief margins, averaged over a sample of rows.

The ``compute_*_margins`` functions return an array of 2 x columns: the mean margin and the mean
squared margin. The labels of ``index`` are the classes. ``scheduling`` is passed to ``map_blocks``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from noisecore._core import relief
from noisecore.kernels.table_index import TableIndex
from noisecore.parallel import map_blocks

Floats = NDArray[np.float64]


class ReliefSample(NamedTuple):
    """The query points, in ascending order, and their weights, which sum to 1."""

    points: NDArray[np.int32]
    weights: Floats

    @classmethod
    def from_row_weights(
        cls, index: TableIndex, row_weights: NDArray[np.floating | np.bool_]
    ) -> Self:
        weights = np.bincount(index.point_of_row, row_weights)
        points = np.flatnonzero(weights).astype(np.int32)
        return cls(points, weights[points] / weights.sum())


def compute_nearest_margins(
    index: TableIndex,
    sample: ReliefSample,
    k: int,
    priors: Floats | None = None,
    **scheduling: Any,
) -> Floats:
    """Compute margins over the ``k`` nearest rows of each class.

    Pass the class fractions as ``priors`` if ``index`` holds only a subset of the table.
    """
    k = min(k, int(index.point_counts.sum()))
    priors = _compute_priors(index) if priors is None else priors
    index = index.with_pair_scan(k, len(sample.points), **scheduling)
    return _reduce_blocks(_sum_nearest_margins, index, sample, (k, priors), scheduling)


def compute_window_margins(
    index: TableIndex, sample: ReliefSample, window: str, bandwidth: float, **scheduling: Any
) -> Floats:
    """Compute margins over all rows of each class, weighted by a Gaussian or box ``window``."""
    parameters = (window == "gaussian", bandwidth, _compute_priors(index))
    return _reduce_blocks(
        _sum_window_margins, index, sample, parameters, scheduling, is_exhaustive=True
    )


def compute_surf_margins(
    index: TableIndex,
    sample: ReliefSample,
    threshold: float | None,
    uses_far_rows: bool,
    **scheduling: Any,
) -> Floats:
    """Compute margins over the rows within ``threshold``; ``None`` sets one per query point.

    With ``uses_far_rows``, the rows beyond the threshold contribute too.
    """
    parameters = (np.nan if threshold is None else threshold, uses_far_rows)
    return _reduce_blocks(
        _sum_surf_margins, index, sample, parameters, scheduling, is_exhaustive=True
    )


def compute_regression_means(
    index: TableIndex, sample: ReliefSample, rank_weights: Floats, **scheduling: Any
) -> Floats:
    """Return 3 x columns: the means of the target difference, column difference and product.

    The target is ``index.targets``.
    """
    index = index.with_pair_scan(len(rank_weights), len(sample.points), **scheduling)
    return _reduce_blocks(_sum_regression_terms, index, sample, (rank_weights,), scheduling)


def _compute_priors(index: TableIndex) -> Floats:
    assert index.labels is not None
    return index.labels.counts / index.table.n_rows


def _reduce_blocks(
    reducer: Callable[..., Floats],
    index: TableIndex,
    sample: ReliefSample,
    parameters: tuple[float | Floats, ...],
    scheduling: dict[str, Any],
    *,
    is_exhaustive: bool = False,
) -> Floats:
    """Sum ``reducer(index, sample, *parameters, block)`` over the blocks of ``sample``.

    ``is_exhaustive`` means that a query may visit every point. A reducer takes the index, not
    its C++ objects, which cannot be pickled for Dask.
    """
    blocks = index.split_queries(len(sample.points), is_exhaustive)
    block_sums = map_blocks(reducer, blocks, index, sample, *parameters, **scheduling)
    return index.to_table_order(sum(block_sums, start=next(block_sums)))


def _sum_nearest_margins(
    index: TableIndex, sample: ReliefSample, k: int, priors: Floats, block: slice
) -> Floats:
    points, weights = sample.points[block], sample.weights[block]
    return relief.sum_nearest_margins(index.core, points, weights, k, priors)


def _sum_window_margins(
    index: TableIndex,
    sample: ReliefSample,
    is_gaussian: bool,
    bandwidth: float,
    priors: Floats,
    block: slice,
) -> Floats:
    points, weights = sample.points[block], sample.weights[block]
    return relief.sum_window_margins(
        index.distance_tiles, points, weights, is_gaussian, bandwidth, priors
    )


def _sum_surf_margins(
    index: TableIndex, sample: ReliefSample, threshold: float, uses_far_rows: bool, block: slice
) -> Floats:
    points, weights = sample.points[block], sample.weights[block]
    return relief.sum_surf_margins(index.distance_tiles, points, weights, threshold, uses_far_rows)


def _sum_regression_terms(
    index: TableIndex, sample: ReliefSample, rank_weights: Floats, block: slice
) -> Floats:
    points, weights = sample.points[block], sample.weights[block]
    return relief.sum_regression_differences(index.core, points, weights, rank_weights)
