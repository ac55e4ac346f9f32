"""The public, reusable index for exact nearest neighbours."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noisecore.docstrings import fill_docstring
from noisecore.kernels.neighbors import Neighbors, find_nearest_rows, find_rows_in_radius
from noisecore.kernels.table_index import METRICS, TableIndex, check_feature_weights
from noisecore.parallel import count_workers
from noisecore.parameters import check_choice, check_flag, check_integer, check_number
from noisecore.table import Table, encode_labels, encode_like, encode_table
from noisecore.table.containers import Columns, view_columns
from noisecore.typing import CategoricalFeatures, TableLike, TargetLike

Metric = Literal["euclidean", "manhattan", "cosine"]
Search = Literal["auto", "tree", "tiles", "bytes", "shorts", "bits"]

_MAX_NEIGHBORS = 2**31 - 1


@fill_docstring
class NeighborIndex:
    """An index for exact neighbour searches: built once, thread-safe and picklable.

    A C-contiguous float32 or float64 array is referenced, not copied, so do not modify it while
    the index is in use. Distances are computed in float64.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        The rows to search. Two different categories have a difference of 1. A missing value has
        the expected difference under the distribution of its column.
    y : array-like of shape (n_samples,) or None
        Class labels. Each class is then searched separately, and the results have an axis for
        ``classes``.
    search : {"auto", "tree", "tiles", "bytes", "shorts", "bits"}
        The screening method. It affects the speed, not the result. When the rows of ``X`` query
        themselves, the integer scans compute each pair once. ``"auto"`` selects among these:

        - ``"tree"``, a k-d tree with 16 children per node and 32 rows per leaf: for up to 256
          columns, if trial queries show that it prunes.
        - ``"bytes"``, a scan of values quantized to 8 bits: for Manhattan distance on complete
          numeric columns.
        - ``"shorts"``, the same with 13 bits, or with 16-bit inner products: for complete numeric
          columns and any metric.
        - ``"bits"``, XOR and population count of bit planes: for complete categorical columns of up
          to 127 values, or Manhattan distance on 32 or more integer columns with a range of 1, 2
          or 4.
        - ``"tiles"``, a float32 scan: for everything else.

    Attributes
    ----------
    shape : tuple of (n_samples, n_features)
        The shape of ``X``.
    classes : ndarray of shape (n_classes,) or None
        The sorted labels.
    search : str
        The screening method in use.

    Examples
    --------
    >>> import noisecore as nc
    >>> index = nc.kernels.NeighborIndex([[0.0], [1.0], [4.0]])
    >>> index.query([[3.0]], 2).indices
    array([[2, 1]])
    >>> index.query_radius([[0.0]], 1).indices[0]
    array([0, 1])
    """

    def __init__(
        self,
        X: TableLike,
        y: TargetLike | None = None,
        *,
        metric: Metric = "euclidean",
        scale: bool = False,
        feature_weights: ArrayLike | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        search: Search = "auto",
    ) -> None:
        self._is_cosine = check_choice("metric", metric, (*METRICS, "cosine")) == "cosine"
        scale = check_flag("scale", scale)
        table = encode_table(_view_input(X), categorical_features)
        labels = None if y is None else encode_labels(y, table.n_rows, min_classes=1)
        importance = check_feature_weights(feature_weights, table.n_columns)
        self._cosine_factors: NDArray[np.float64] | None = None
        self._max_weight = 1.0
        if self._is_cosine:
            self._cosine_factors = _compute_cosine_factors(table, scale, importance)
            ones = np.ones(table.n_columns)
            self._index = TableIndex(
                self._prepare_cosine_rows(table, "X"),
                labels,
                "euclidean",
                scale=False,
                search=search,
                bounds=(-ones, ones),
                normalize=True,
            )
        else:
            if feature_weights is not None:
                self._max_weight = float(np.asarray(feature_weights, dtype=np.float64).max())
            self._index = TableIndex(
                table,
                labels,
                metric,
                scale=scale,
                importance=importance,
                incomplete_queries=table.has_missing,
                search=search,
            )
        self.shape = (table.n_rows, table.n_columns)
        self.classes = None if labels is None else labels.classes
        self.search = self._index.selected_search

    @fill_docstring
    def query(
        self,
        queries: TableLike | None = None,
        n_neighbors: int = 5,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> Neighbors:
        """Find the nearest rows of each query.

        Parameters
        ----------
        n_neighbors : int
            The number of neighbours, for each class if the index has classes.

        Returns
        -------
        distances, indices : ndarray of shape (n_queries, [n_classes,] n_neighbors)
            Sorted by distance; ties at the last distance go to the lowest row indices. With fewer
            than ``n_neighbors`` rows, the output is padded with infinity and -1.
        """
        k = check_integer("n_neighbors", n_neighbors, high=_MAX_NEIGHBORS)
        if n_jobs is not None:
            count_workers(n_jobs)
        index, table = self._encode_queries(queries)
        if table is not None and index.is_small_batch(table.n_rows):
            distances, indices = index.core.find_rows_near_queries(
                *index.get_column_blocks(table), k
            )
            distances *= index.distance_unit
        else:
            progress = "neighbours" if verbose else None
            distances, indices = find_nearest_rows(index, k, table, n_jobs, progress)
        self._convert_distances(distances)
        if self.classes is None:
            return Neighbors(distances[:, 0], indices[:, 0])
        return Neighbors(distances, indices)

    @fill_docstring
    def query_radius(
        self,
        queries: TableLike | None,
        radius: float,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> Neighbors:
        """Find the rows within a distance of each query.

        Parameters
        ----------
        radius : float
            The largest distance, which is included, with a relative tolerance of 1e-12.

        Returns
        -------
        distances, indices : object arrays of shape (n_queries,) or (n_queries, n_classes)
            Each element is an array, sorted by distance and then by row index.
        """
        radius = check_number("radius", radius)
        radius = math.sqrt(2 * radius) if self._is_cosine else radius / self._max_weight
        index, table = self._encode_queries(queries)
        lists = find_rows_in_radius(index, radius, table, n_jobs, "neighbours" if verbose else None)
        self._convert_distances(lists.distances)
        shape = (-1,) if self.classes is None else (-1, len(self.classes))
        ends = np.cumsum(lists.lengths)
        slices = list(map(slice, (ends - lists.lengths).tolist(), ends.tolist(), strict=True))

        def split_lists(values: NDArray[Any]) -> NDArray[Any]:
            return np.fromiter(map(values.__getitem__, slices), dtype=object).reshape(shape)

        return Neighbors(split_lists(lists.distances), split_lists(lists.indices))

    @cached_property
    def _incomplete_index(self) -> TableIndex:
        """The index for queries with missing values, which the integer screens do not support."""
        if self._index.incomplete_queries:
            return self._index
        search = self._index.search if self._index.search in ("tree", "tiles") else "auto"
        return replace(self._index, incomplete_queries=True, search=search)

    def _encode_queries(self, queries: TableLike | None) -> tuple[TableIndex, Table | None]:
        """Return the index that can search ``queries``, and their encoded table."""
        if queries is None:
            return self._index, None
        indexed = self._index.table
        # General encoding takes longer than the search of a small batch.
        if (
            type(queries) is np.ndarray
            and queries.dtype.char in "fd"
            and queries.shape[1:] == self.shape[1:]
            and queries.size
            and not indexed.codes.size
            and np.isfinite(queries).all()
        ):
            table = Table(indexed.schema, queries, np.empty((len(queries), 0), np.int8))
            has_missing = False
        else:
            table = self._encode_table(queries)
            has_missing = table.has_missing
        if self._is_cosine:
            return self._index, self._prepare_cosine_rows(table, "queries")
        return self._incomplete_index if has_missing else self._index, table

    def _encode_table(self, queries: TableLike) -> Table:
        schema = self._index.table.schema
        columns = view_columns(queries)
        if columns.shape[1] != schema.n_columns:
            raise ValueError(
                f"queries has {columns.shape[1]} columns, but {schema.n_columns} were expected"
            )
        names = schema.column_names or ()
        if columns.names != names and set(columns.names or [None]) == set(names):
            raise ValueError(f"queries must have its columns in the order of X: {list(names)}")
        return encode_like(columns, schema)

    def _prepare_cosine_rows(self, table: Table, name: str) -> Table:
        if self._cosine_factors is not None:
            table = replace(table, numeric=table.numeric * self._cosine_factors)
        for problem, is_invalid in (
            ("has a missing value", np.isnan(table.numeric.min(axis=1))),
            ("is all zero", ~table.numeric.any(axis=1)),
        ):
            if is_invalid.any():
                raise ValueError(
                    f"row {is_invalid.argmax()} of {name} {problem}, "
                    "so its distance is undefined for metric='cosine'"
                )
        return table

    def _convert_distances(self, distances: NDArray[np.float64]) -> None:
        """Convert the distances of the ``TableIndex``, in place."""
        if self._is_cosine:
            distances *= distances
            distances /= 2
        elif self._max_weight != 1:
            distances *= self._max_weight


@fill_docstring
def nearest_neighbors(
    X: TableLike,
    n_neighbors: int = 5,
    *,
    queries: TableLike | None = None,
    y: TargetLike | None = None,
    metric: Metric = "euclidean",
    scale: bool = False,
    feature_weights: ArrayLike | None = None,
    categorical_features: CategoricalFeatures = "from_dtype",
    search: Search = "auto",
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Neighbors:
    """Find the exact nearest rows of ``X``, by building a ``NeighborIndex`` and querying it once.

    Parameters
    ----------
    n_neighbors : int
        The number of neighbours, for each class if ``y`` is given.
    y : array-like of shape (n_samples,) or None
        Class labels. Each class is then searched separately, in sorted order.
    search : str
        One of the screening methods of ``NeighborIndex``. It affects the speed, not the result.

    Returns
    -------
    distances, indices : ndarray of shape (n_queries, [n_classes,] n_neighbors)
        The named tuple of ``NeighborIndex.query``.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.kernels.nearest_neighbors([[0.0], [1.0], [4.0]], 1).indices.tolist()
    [[1], [0], [1]]
    """
    check_integer("n_neighbors", n_neighbors, high=_MAX_NEIGHBORS)
    index = NeighborIndex(
        X,
        y,
        metric=metric,
        scale=scale,
        feature_weights=feature_weights,
        categorical_features=categorical_features,
        search=search,
    )
    return index.query(queries, n_neighbors, n_jobs=n_jobs, verbose=verbose)


class _Float32Columns(Columns):
    """Keeps a float32 array in its type, which the neighbour engine alone can read."""

    def get_numeric_values(self, columns: NDArray[np.intp]) -> NDArray[Any]:
        return np.ascontiguousarray(self._get_block(columns))


def _view_input(X: TableLike) -> Any:
    if isinstance(X, np.ndarray) and (array := view_columns(X).array).dtype == np.float32:
        return _Float32Columns(array)
    return X


def _compute_cosine_factors(
    table: Table, scale: bool, importance: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    """Return the factor of each column before normalization, or None if all are 1."""
    if table.codes.size:
        name = table.schema.names[table.schema.is_categorical.argmax()]
        raise ValueError(f"metric='cosine' needs numeric columns, but {name!r} is categorical")
    if not scale:
        return importance
    low, high = np.array(table.bounds, dtype=np.float64)
    return (1 if importance is None else importance) / np.where(high > low, high - low, 1)
