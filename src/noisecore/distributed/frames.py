"""Convert between Dask DataFrames and chunked tables."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from noisecore.distributed.runner import DaskRunner
from noisecore.distributed.table import ChunkedTable, ChunkReader, RawChunk, scan_table


def encode_for_fit(
    estimator: Any, X: Any, y: Any, runner: DaskRunner, *, has_classes: bool = True
) -> ChunkedTable:
    """Scan ``X``, unless it is a ``ChunkedTable``, and set scikit-learn's input attributes.

    Without ``has_classes``, ``y`` is not read as labels, and every row has class 0.
    """
    if isinstance(X, ChunkedTable):
        table = X
        estimator.n_features_in_ = table.summary.schema.n_columns
    else:
        readers = make_readers(X, y, has_classes=has_classes)
        table = scan_table(readers, estimator.categorical_features, runner, 1 + has_classes)
        validate_data(estimator, X._meta[list_features(X, y)], skip_check_array=True)
    estimator.schema_ = table.summary.schema
    return table


def reject_arguments(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"{name} is not supported with a Dask DataFrame")


def select_columns(X: Any, names: Sequence[str], support: NDArray[np.bool_]) -> Any:
    """Return the columns in ``support``, a mask over the schema's column ``names``."""
    return X[list(compress(find_columns(X, names), support))]


def list_features(X: Any, y: Any) -> list[Any]:
    return [name for name in X.columns if not (isinstance(y, str) and name == y)]


def find_columns(X: Any, names: Sequence[str]) -> list[Any]:
    """Return the column labels of ``X`` for the schema's column ``names``."""
    labels = {str(label): label for label in X.columns}
    for name in names:
        if name not in labels:
            raise ValueError(f"X lacks the column {name!r}, which it had at fit time")
    return [labels[name] for name in names]


def get_target(X: Any, y: Any) -> Any:
    """Return ``y`` as a Dask Series with as many chunks as ``X``."""
    if isinstance(y, str):
        if y not in X.columns:
            raise ValueError(f"y names {y!r}, which is not a column of X")
        return X[y]
    if not isinstance(y, dd.Series):
        raise ValueError(
            "with a Dask DataFrame as X, y must be a Dask Series or the name of a column, "
            f"got {type(y).__name__}"
        )
    if y.npartitions != X.npartitions:
        raise ValueError(f"y has {y.npartitions} partitions, but X has {X.npartitions}")
    return y


def make_readers(
    X: Any, y: Any, features: list[Any] | None = None, *, has_classes: bool = True
) -> list[ChunkReader]:
    if X.columns.has_duplicates:
        raise ValueError("X has repeated column names")
    pairs = zip(list_chunks(X), list_chunks(get_target(X, y)), strict=True)
    features = features or list_features(X, y)
    return [
        ChunkReader(
            partial(_make_raw_chunk, features, has_classes, f"Dask partition {index}"), pair
        )
        for index, pair in enumerate(pairs)
    ]


def list_chunks(frame: Any) -> list[Delayed]:
    # Dask's optimiser would fuse small chunks, and differently for X and for y.
    return frame.to_delayed(optimize_graph=False)


def join_chunks(chunks: list[Delayed], meta: Any, divisions: Any = None) -> Any:
    """Make a Dask DataFrame or Series with exactly the dtypes of ``meta``."""
    if divisions is not None and divisions[0] is None:
        divisions = None
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(chunks, meta=meta, divisions=divisions, verify_meta=False)


def _make_raw_chunk(
    features: list[Any], has_classes: bool, location: str, X: Any, y: Any
) -> RawChunk:
    if len(X) != len(y):
        raise ValueError(f"{location}: y has {len(y)} rows, but X has {len(X)}")
    return RawChunk(X[features], y if has_classes else np.zeros(len(y), np.int8), location)
