"""Encode values as levels: an item's level in a list is the number of items ranked above it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.jit import compile_kernel
from noisecore.parallel import map_blocks, split_range

Levels = NDArray[np.int32]

ABSENT = -1

_VALUES_PER_BLOCK = 250_000


def encode_levels(values: NDArray[Any], n_jobs: int | None) -> Levels:
    """Encode each row of ``values``, in which lower is better and NaN is absent."""
    values = np.ascontiguousarray(values)
    blocks = split_range(len(values), _VALUES_PER_BLOCK // max(1, values.shape[1]))
    return np.concatenate(list(map_blocks(_encode_block, blocks, values, n_jobs=n_jobs)))


def count_tied(levels: Levels) -> NDArray[np.intp]:
    """Return the size of each item's tie group in each list, including the item."""
    slots = levels + 1 + (levels.shape[1] + 1) * np.arange(len(levels))[:, None]
    return np.bincount(slots.ravel())[slots]


def compute_mean_ranks(levels: Levels) -> NDArray[np.float64]:
    """Return 1-based ranks, averaged over ties, with NaN for absent items."""
    return np.where(levels == ABSENT, np.nan, levels + (count_tied(levels) + 1) / 2)


def rank_absent_last(levels: Levels) -> Levels:
    is_absent = levels == ABSENT
    lengths = levels.shape[1] - is_absent.sum(axis=1, dtype=np.int32, keepdims=True)
    return np.where(is_absent, lengths, levels)


def compute_levels_from_keys(*keys: NDArray[Any], tolerance: float = 1e-12) -> Levels:
    """Return the levels of one list, lowest key first; later keys break ties of earlier ones.

    Keys within a relative ``tolerance`` are equal, so that rounding error never affects a rank.
    """
    levels = np.zeros(len(keys[0]), np.int32)
    for position, key in enumerate(keys):
        order = np.lexsort((key, levels)) if position else np.argsort(key)
        ordered = key[order].astype(np.float64)
        is_group_start = np.ones(len(order), np.bool_)
        is_group_start[1:] = (np.diff(levels[order]) > 0) | (
            np.diff(ordered) > tolerance * abs(ordered[1:])
        )
        levels = compute_levels_from_order(order, is_group_start)
    return levels


def compute_levels_from_order(order: NDArray[np.intp], is_group_start: NDArray[np.bool_]) -> Levels:
    """Return the levels of one list; ``is_group_start`` marks the tie groups in ``order``."""
    levels = np.empty(len(order), np.int32)
    levels[order] = np.maximum.accumulate(np.arange(len(order)) * is_group_start)
    return levels


def compute_order_from_levels(levels: Levels) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Invert `compute_levels_from_order` for one list. Tied items keep their order."""
    # Sorting packed (level, index) keys is several times as fast as a stable argsort.
    order = np.sort(levels.astype(np.int64) << 32 | np.arange(len(levels))) & 0xFFFFFFFF
    return order, np.diff(levels[order], prepend=-1) > 0


def _encode_block(values: NDArray[Any], block: slice) -> Levels:
    values = values[block]
    levels = np.empty(values.shape, np.int32)
    if not _encode_by_counting(values, np.empty(values.shape[1] + 1, np.int32), levels):
        # NumPy's vectorised sort falls back to a slow one if the input contains NaN.
        keys = np.fmin(values, np.inf) if values.dtype.kind == "f" else values
        _assign_sorted_levels(values, np.argsort(keys, axis=1), levels)
    return levels


@compile_kernel
def _assign_sorted_levels(values: Any, order: Any, levels: Any) -> None:
    for row in range(len(values)):
        level, previous = 0, values[row, order[row, 0]]
        for position in range(values.shape[1]):
            item = np.uint64(order[row, position])
            value = values[row, item]
            level = level if value == previous else position
            levels[row, item] = level if value == value else ABSENT
            previous = value


@compile_kernel
def _encode_by_counting(values: Any, counts: Any, levels: Any) -> bool:
    """Encode by counting sort. Return False unless all values are NaN or integers in [0, n]."""
    n = values.shape[1]
    for row in range(len(values)):
        is_integral = True
        for item in range(n):
            value = values[row, item]
            level = np.int32(value) if 0 <= value <= n else np.int32(ABSENT)
            is_integral &= (value != value) | ((level >= 0) & (level == value))
            levels[row, item] = level
        if not is_integral:
            return False
        for slot in range(n + 1):
            counts[slot] = 0
        for item in range(n):
            if levels[row, item] >= 0:
                counts[np.uint32(levels[row, item])] += 1
        cumulative_count, shift, is_shifted = 0, np.int64(counts[0] == 0), True
        for slot in range(n + 1):
            count = counts[slot]
            is_shifted &= (count == 0) | (cumulative_count == slot - shift)
            counts[slot] = cumulative_count
            cumulative_count += count
        # Competition ranks equal levels up to ``shift``, which saves a random read per item.
        for item in range(n):
            level = levels[row, item]
            if level >= 0:
                levels[row, item] = level - shift if is_shifted else counts[np.uint32(level)]
    return True
