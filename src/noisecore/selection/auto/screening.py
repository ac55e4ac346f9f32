"""Cheap scores of all columns, and of pairs, from which the slower rankers get their candidates."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.subsets import (
    Association,
    Floats,
    LevelTable,
    compute_association,
    standardize_targets,
)
from noisecore.parallel.memory import release_free_memory
from noisecore.selection.auto.problem import Problem
from noisecore.selection.relief.nearest import ReliefF
from noisecore.table import Labels, Schema, Table, encode_labels

# ReliefF's time is quadratic in the rows, and the pair search's in the columns.
_MAX_RELIEF_ROWS = 2500
_MAX_PAIR_COLUMNS, _MAX_PAIR_VISITS = 512, 2**28
_MAX_INTERACTIONS = 4
_PAIR_SIGNIFICANCE = 0.01
_MAX_CROSSED_LEVELS = 256
_MIN_LARGE_VALUES = 2**23


def resample_table(
    problem: Problem, levels: LevelTable, max_rows: int
) -> tuple[Table, Labels] | None:
    """Return rows of ``levels`` in proportion to their weights, for rankers that take none.

    Numeric columns hold bin indices, which is quantile scaling. None if one class remains.
    """
    weights = problem.weights
    count = min(int(np.count_nonzero(weights)), max_rows)
    positions = (np.arange(count) + 0.5) * (weights.sum() / count)
    rows = np.searchsorted(weights.cumsum(), positions)
    labels = encode_labels(problem.strata.codes[rows], count, min_classes=1)
    if labels.n_classes < 2:
        return None
    is_categorical = levels.is_categorical
    code_dtype = np.int8 if levels.n_levels.max() <= np.iinfo(np.int8).max else np.int32

    def convert_columns(mask: NDArray[np.bool_], dtype: type, missing: float) -> NDArray[Any]:
        values = np.ascontiguousarray(levels.levels[mask].T[rows])
        block: NDArray[Any] = values.astype(dtype)
        block[values == (levels.n_levels[mask] - 1).astype(np.uint8)] = missing
        return block

    numeric = convert_columns(~is_categorical, np.float64, np.nan)
    codes = convert_columns(is_categorical, code_dtype, -1)
    categories = np.arange(_MAX_CROSSED_LEVELS)
    schema = Schema(
        None, is_categorical, [categories[: n - 1] for n in levels.n_levels[is_categorical]]
    )
    return Table(schema, numeric, codes), labels


def compute_relief_scores(problem: Problem, n_jobs: int | None) -> Floats:
    if problem.table.levels.size > _MIN_LARGE_VALUES:
        release_free_memory()
    sample = resample_table(problem, problem.table, _MAX_RELIEF_ROWS)
    if sample is None:
        return np.zeros(problem.table.n_columns)
    table, labels = sample
    return ReliefF(n_jobs=n_jobs).fit(table, labels).feature_importances_


def find_interactions(
    problem: Problem, marginal: Association, candidates: NDArray[np.intp]
) -> tuple[tuple[int, int], ...]:
    """Return the pairs of the first ``candidates`` that explain more together than apart."""
    table, weights = problem.coarse_table, problem.weights
    count = min(_MAX_PAIR_COLUMNS, math.isqrt(2 * _MAX_PAIR_VISITS // problem.targets.size))
    columns = candidates[:count]
    targets = standardize_targets(problem.targets, weights)
    max_p_value = _PAIR_SIGNIFICANCE / max(1, math.comb(len(columns), 2))
    pairs = []
    for index, column in enumerate(columns[:-1].tolist(), start=1):
        others = columns[index:]
        others = others[table.n_levels[others] * table.n_levels[column] <= _MAX_CROSSED_LEVELS]
        joint = compute_association(table, targets, weights, others, column)
        synergy = Association(
            *(both - one[others] - one[column] for both, one in zip(joint, marginal, strict=True))
        )
        hits = synergy.p_values < max_p_value
        excess = Association(synergy.chi_square[hits], synergy.degrees[hits]).excess
        pairs += [
            (e, column, other) for e, other in zip(excess, others[hits].tolist(), strict=True)
        ]
    return tuple((first, second) for _, first, second in sorted(pairs)[::-1][:_MAX_INTERACTIONS])
