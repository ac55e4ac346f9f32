"""The neighbour engine's index over an encoded table."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noisecore._core.neighbors import DistanceTiles, Index, PairScan
from noisecore.parallel import map_blocks, split_range
from noisecore.parallel.dask_cluster import active_cluster
from noisecore.parameters import check_choice
from noisecore.table import Labels, Table

METRICS = ("manhattan", "euclidean")
MISSING_RULES = ("expected", "pooled", "farthest")
SEARCHES = ("auto", "tree", "tiles", "bytes", "shorts", "bits")

# In the units of the core's cost estimates: about 30 ms and 1 ms.
_MAX_BLOCK_COST = 3e8
_MIN_BLOCK_COST = 1e7
_TARGET_BLOCK_COUNT = 64
_QUERY_BATCH_SIZE = 32
_MIN_PAIR_SCAN_FRACTION = 0.75


@dataclass(eq=False)
class TableIndex:
    """A searchable table. Duplicate rows of a class are merged into one *point* with a count.

    Pickling stores the arguments; unpickling rebuilds an identical index.
    """

    table: Table
    labels: Labels | None = None
    """Class labels. Each class is searched separately and has its own model of missing values."""
    metric: str = "manhattan"
    missing: str = "expected"
    """``"expected"`` is ReliefF's rule, and ``"pooled"`` the same with all classes pooled.
    ``"farthest"`` is IBk's, with ranges widened per query."""
    scale: bool = True
    """Whether each numeric column is divided by its range."""
    importance: NDArray[np.float64] | None = None
    """Each column's weight in the distance, from 0 to 1."""
    incomplete_queries: bool = False
    """Whether external queries may have missing values."""
    search: str = "auto"
    targets: NDArray[np.float64] | None = None
    """A numeric target per row. Rows with different values are not duplicates."""
    bounds: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None
    """The column minima and maxima to scale by, if ``table`` is a subset of a larger table."""
    duplicate_counts: NDArray[np.int32] | None = None
    """The number of duplicates that each row represents, in weighted neighbours and margins."""
    normalize: bool = False
    """Whether rows and queries are divided by their Euclidean norm, before ``bounds`` apply."""
    core: Index = field(init=False, repr=False)
    distance_unit: float = field(init=False, default=1.0)
    """The factor that converts the core's distances to the units of ``table``."""

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._distance_tiles: DistanceTiles | None = None
        table, labels = self.table, self.labels
        low, high = np.nan_to_num(np.array(self.bounds or table.bounds, dtype=np.float64))
        self._scale_factors = _compute_scale_factors(low, high, common=not self.scale)
        self._needs_scaling = bool((self._scale_factors != 1).any())
        low, high = low * self._scale_factors, high * self._scale_factors
        ranges = high - low
        importance = np.ones(table.n_columns) if self.importance is None else self.importance
        importance = importance[self.column_order]
        if not self.scale and len(ranges):
            # Screening needs values in [0, 1], so all columns are divided by the maximum range.
            min_range = self._scale_factors[0] if table.codes.shape[1] else 0.0
            ranges[:] = max(ranges.max(), min_range) or 1.0
            self.distance_unit = ranges[0] / self._scale_factors[0]
            importance[len(ranges) :] /= self.distance_unit
        self.core = Index(
            *self.get_column_blocks(table),
            labels=np.zeros(table.n_rows, dtype=np.int32) if labels is None else labels.codes,
            n_classes=self.n_classes,
            low=low,
            range=ranges,
            importance=importance,
            targets=np.empty(0) if self.targets is None else self.targets,
            duplicate_counts=np.empty(0, np.int32)
            if self.duplicate_counts is None
            else self.duplicate_counts,
            max_categories=int(table.schema.n_categories.max()),
            euclidean=check_choice("metric", self.metric, METRICS) == "euclidean",
            is_normalized=self.normalize,
            missing=MISSING_RULES.index(self.missing),
            queries_incomplete=self.incomplete_queries,
            search=SEARCHES.index(check_choice("search", self.search, SEARCHES)),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__match_args__)

    @property
    def n_classes(self) -> int:
        return 1 if self.labels is None else self.labels.n_classes

    @property
    def selected_search(self) -> str:
        return SEARCHES[self.core.get_search()]

    @property
    def distance_tiles(self) -> DistanceTiles:
        """The float64 copy of the points, for exhaustive distance scans. Built on first use."""
        with self._lock:
            if self._distance_tiles is None:
                self._distance_tiles = DistanceTiles(self.core)
            return self._distance_tiles

    @cached_property
    def point_rows(self) -> NDArray[np.int32]:
        """The first row of each point."""
        return self.core.get_point_rows()

    @cached_property
    def point_counts(self) -> NDArray[np.int32]:
        return self.core.get_point_counts()

    @cached_property
    def point_of_row(self) -> NDArray[np.int32]:
        return self.core.get_point_of_row()

    @cached_property
    def column_order(self) -> NDArray[np.intp]:
        """The table's column index for each column of the core, which has numeric columns first."""
        return np.argsort(self.table.schema.is_categorical, kind="stable")

    def to_table_order(self, values: NDArray[Any]) -> NDArray[Any]:
        """Reorder the last axis from the core's columns to the table's."""
        reordered = np.empty_like(values)
        reordered[..., self.column_order] = values
        return reordered

    def get_column_blocks(
        self, table: Table, rows: slice | NDArray[np.integer] = slice(None)
    ) -> tuple[NDArray[np.float64], NDArray[np.signedinteger]]:
        """Return the core's numeric and code blocks for ``rows`` of a table with this schema."""
        numeric = table.numeric[rows]
        if self._needs_scaling:
            numeric = numeric * self._scale_factors
        return np.ascontiguousarray(numeric), table.codes[rows]

    def with_pair_scan(
        self, k: int, query_count: int, n_jobs: int | None = None, progress: str | None = None
    ) -> Self:
        """Return an index that finds the ``k`` neighbours of ``query_count`` of its points faster.

        It screens each pair of points once for both, and gives the same results. The threads
        share their candidate lists, so a cluster cannot do this step.
        """
        point_count = len(self.point_rows)
        is_on_cluster = active_cluster.get() is not None and n_jobs != 1
        if is_on_cluster or query_count < _MIN_PAIR_SCAN_FRACTION * point_count:
            return self
        if (started := self.core.start_pair_scan(k)) is None:
            return self
        # copy.copy would rebuild the index, through __reduce__.
        index = object.__new__(type(self))
        vars(index).update(vars(self), _distance_tiles=None)
        scan, index.core = started
        step_count = scan.get_step_count()
        total_cost = point_count * self.core.get_query_cost() / 2
        blocks = split_range(
            step_count, round(step_count * _get_block_cost(total_cost) / total_cost)
        )
        for _ in map_blocks(_run_pair_steps, blocks, scan, n_jobs=n_jobs, progress=progress):
            pass
        return index

    def is_small_batch(self, count: int) -> bool:
        """Return whether ``count`` queries take too little time to split."""
        return count * self.core.get_query_cost() <= _MIN_BLOCK_COST

    def split_queries(self, count: int, is_exhaustive: bool = False) -> list[slice]:
        """Split ``count`` queries into blocks. ``is_exhaustive`` queries visit every point."""
        cost = self.core.get_query_cost()
        if is_exhaustive:
            per_column = 0.1 if self.selected_search == "bits" and self.table.codes.size else 1.0
            cost = len(self.point_rows) * (per_column * self.table.n_columns + 8)
        block_cost = _get_block_cost(count * cost)
        batches = split_range(
            -(-count // _QUERY_BATCH_SIZE), round(block_cost / cost / _QUERY_BATCH_SIZE)
        )
        return [
            slice(b.start * _QUERY_BATCH_SIZE, min(b.stop * _QUERY_BATCH_SIZE, count))
            for b in batches
        ]


def check_feature_weights(
    feature_weights: ArrayLike | None, n_columns: int
) -> NDArray[np.float64] | None:
    """Return ``feature_weights`` divided by their maximum, for ``TableIndex.importance``."""
    if feature_weights is None:
        return None
    weights = np.asarray(feature_weights, dtype=np.float64)
    if weights.shape != (n_columns,) or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError(
            f"feature_weights must be {n_columns} finite, non-negative numbers, not all zero"
        )
    return weights / weights.max()


def _get_block_cost(total_cost: float) -> float:
    return min(max(total_cost / _TARGET_BLOCK_COUNT, _MIN_BLOCK_COST), _MAX_BLOCK_COST)


def _run_pair_steps(scan: PairScan, steps: slice) -> None:
    scan.run_steps(steps.start, steps.stop)


def _compute_scale_factors(
    low: NDArray[np.float64], high: NDArray[np.float64], common: bool
) -> NDArray[np.float64]:
    """Return a power of two per column, so that neither a range nor its inverse overflows.

    With ``common``, all columns get the same factor.
    """
    magnitude = np.maximum(np.abs(low), np.abs(high))
    if common:
        magnitude[:] = magnitude.max(initial=0)
    is_tiny = (magnitude > 0) & (magnitude < 1e-150)
    return np.where(magnitude > 1e150, 2.0**-600, np.where(is_tiny, 2.0**600, 1.0))
