"""The sample of a Dask DataFrame on which a selector is fitted, for classes or a numeric target."""

from typing import Any

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from noisecore.distributed.frames import encode_for_fit, get_target, list_chunks
from noisecore.distributed.runner import DaskRunner, make_task, reduce_tree
from noisecore.distributed.sampling import divide_capacity, gather_sample
from noisecore.distributed.table import ChunkedTable
from noisecore.ensemble.canonical import CanonicalOrder
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_choice
from noisecore.table import NumericTarget, Schema, Table
from noisecore.table.targets import encode_numeric_target, is_numeric_target

# A column of numbers with more distinct values is a numeric target.
_MAX_CLASSES = 10_000

type ValueCounts = tuple[NDArray[np.float64], NDArray[np.intp]]


def sample_for_selection(
    selector: Any, X: Any, y: Any, max_rows: int, seed: int
) -> tuple[Table, Any, NDArray[np.float64]]:
    """Return up to ``max_rows`` distinct rows, from all classes equally, and their weights."""
    runner = DaskRunner(selector.n_jobs, selector.verbose)
    is_numeric = _is_numeric(X, y, selector.target_type, runner)
    table = encode_for_fit(selector, X, y, runner, has_classes=not is_numeric)
    counts, order = table.summary.counts, table.summary.canonical_order
    column_count = len(order.columns)

    def make_chunks() -> list[Delayed]:
        if not is_numeric:
            return table.make_chunk_tasks()
        pairs = zip(table.make_chunk_tasks(), list_chunks(get_target(X, y)), strict=True)
        return [make_task(_append_target, *pair) for pair in pairs]

    if is_numeric:
        order = CanonicalOrder(np.append(order.columns, column_count), order.class_codes)
    quotas = np.full(len(counts), divide_capacity(max_rows, counts))
    data, rates = gather_sample(make_chunks, order, counts, quotas, seed, runner)
    # Duplicate counts are scaled too, or one row with many duplicates would dominate the sample.
    weights = np.maximum(np.rint(data.weights * rates[data.labels.codes]), 1)
    if not is_numeric:
        return data.table, data.labels, weights
    features = Table(table.summary.schema, data.table.numeric[:, :-1].copy(), data.table.codes)
    return features, NumericTarget(data.table.numeric[:, -1].copy()), weights


def _is_numeric(X: Any, y: Any, target_type: str, runner: DaskRunner) -> bool:
    check_choice("target_type", target_type, ("auto", "classes", "numeric"))
    if isinstance(X, ChunkedTable):
        if target_type == "numeric":
            raise ValueError("target_type='numeric' is not supported with a directory")
        return False
    target = get_target(X, y)
    if target_type != "auto" or target.dtype.kind not in "iuf":
        return target_type == "numeric"
    # The chunks need not align with those of X, so Dask may read this column alone.
    tasks = [make_task(_count_values, chunk) for chunk in target.to_delayed()]
    ((values, counts),) = runner.compute([reduce_tree(_merge_counts, tasks)], "Reading labels")
    return len(values) > _MAX_CLASSES or is_numeric_target(values, counts)


def _count_values(column: Any) -> ValueCounts:
    values = column.dropna().to_numpy(dtype=float)
    return _merge_counts((values, np.ones(len(values), dtype=np.intp)))


def _merge_counts(*value_counts: ValueCounts) -> ValueCounts:
    """Count the lowest distinct values, up to one more than ``_MAX_CLASSES``."""
    values, counts = map(np.concatenate, zip(*value_counts, strict=True))
    values, inverse = np.unique(values, return_inverse=True)
    counts = np.bincount(inverse, counts).astype(np.intp)
    return values[: _MAX_CLASSES + 1], counts[: _MAX_CLASSES + 1]


def _append_target(chunk: TrainingSet, y: Any) -> TrainingSet:
    """As a column, the target takes part in the hash, so rows that differ in it stay distinct."""
    table, schema = chunk.table, chunk.table.schema
    values = encode_numeric_target(y, len(y)) if len(y) else np.empty(0)
    schema = Schema((*schema.names, ""), np.append(schema.is_categorical, False), schema.categories)
    extended = Table(schema, np.column_stack([table.numeric, values]), table.codes)
    return TrainingSet(extended, chunk.labels, chunk.weights)
