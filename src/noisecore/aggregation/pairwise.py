"""Pairwise preferences of the lists: as a table of weights, or as one bit per pair."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.jit import compile_kernel, compile_subroutine
from noisecore.aggregation.problem import RankingProblem
from noisecore.parallel import map_blocks, split_range

_COMPARISONS_PER_BLOCK = 50_000_000
_TILE_SIZE = 4096


def compute_pair_table(
    problem: RankingProblem, win: float, loss: float, tie: float
) -> NDArray[Any]:
    """Return items x items: the weighted sum over lists of the row item's score against the column.

    A list contributes ``win`` if it ranks the row item higher, ``loss`` if lower, ``tie`` if they
    are tied, and 0 unless it ranks both. The diagonal is zero.
    """
    levels, pair_weights = _narrow_dtypes(problem, win, loss, tie)
    n = problem.n_items
    table = np.empty((n, n), pair_weights.dtype)
    blocks = split_range(n, _COMPARISONS_PER_BLOCK // levels.size)
    block_results = map_blocks(
        _compute_table_block, blocks, levels, pair_weights, n_jobs=problem.n_jobs
    )
    for block, table_block in zip(blocks, block_results, strict=True):
        if table_block.dtype.kind == "f":
            table_block[abs(table_block) <= problem.tolerance] = 0
        table[block] = table_block
    np.fill_diagonal(table, 0)
    return table


def iter_majority_blocks(
    problem: RankingProblem,
) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]]:
    """Yield the majority bits, win counts and loss counts of successive groups of eight items.

    Bit ``k`` of ``bits[g, b]`` is set if the weighted majority ranks ``b`` above item ``8g + k``.
    """
    levels, pair_weights = _narrow_dtypes(problem, 1, -1, 0)
    blocks = split_range(-(-problem.n_items // 8), _COMPARISONS_PER_BLOCK // (8 * levels.size))
    shared_arguments = levels, pair_weights, pair_weights.dtype.type(problem.tolerance)
    return map_blocks(
        _compute_majority_block,
        blocks,
        *shared_arguments,
        n_jobs=problem.n_jobs,
        progress=problem.progress,
    )


def _narrow_dtypes(
    problem: RankingProblem, *outcome_scores: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return levels and pair weights in the narrowest exact dtypes, to maximise SIMD lanes."""
    pair_weights = np.outer(problem.weights, outcome_scores)
    total = abs(pair_weights).max(axis=1).sum()
    int16_max = np.iinfo(np.int16).max
    if (pair_weights == pair_weights.round()).all() and total <= np.iinfo(np.int32).max // 2:
        pair_weights = pair_weights.astype(np.int16 if total <= int16_max // 2 else np.int32)
    return problem.levels.astype(
        np.int16 if problem.n_items <= int16_max else np.int32
    ), pair_weights


def _compute_table_block(levels: Any, pair_weights: Any, block: slice) -> NDArray[Any]:
    table_block = np.zeros((block.stop - block.start, levels.shape[1]), pair_weights.dtype)
    _fill_table(levels, pair_weights, block.start, table_block)
    return table_block


def _compute_majority_block(levels: Any, pair_weights: Any, tolerance: Any, groups: slice) -> Any:
    n = levels.shape[1]
    first, last = 8 * groups.start, min(8 * groups.stop, n)
    bits = np.zeros((groups.stop - groups.start, n), np.uint8)
    wins, losses = np.zeros((2, last - first), np.int64)
    margins = np.zeros(_TILE_SIZE, pair_weights.dtype)
    _fill_majorities(levels, pair_weights, tolerance, first, margins, bits, wins, losses)
    return bits, wins, losses


@compile_subroutine
def _add_pair_weights(levels: Any, pair_weights: Any, item: int, start: int, sums: Any) -> None:
    """Add to ``sums`` the pair weights of ``item`` against the items from index ``start`` on."""
    for row in range(len(levels)):
        item_level = levels[row, item]
        if item_level < 0:
            continue
        win, loss, tie = pair_weights[row, 0], pair_weights[row, 1], pair_weights[row, 2]
        other_levels = levels[row, start:]
        for other in range(len(sums)):
            level = other_levels[other]
            pair_weight = win if level > item_level else (loss if level < item_level else tie)
            sums[other] += pair_weight * (level >= 0)


@compile_kernel
def _fill_table(levels: Any, pair_weights: Any, first: int, table_block: Any) -> None:
    for row in range(len(table_block)):
        _add_pair_weights(levels, pair_weights, first + row, np.int64(0), table_block[row])


@compile_kernel
def _fill_majorities(
    levels: Any,
    pair_weights: Any,
    tolerance: Any,
    first: int,
    tile: Any,
    bits: Any,
    wins: Any,
    losses: Any,
) -> None:
    n = levels.shape[1]
    for start in range(0, n, len(tile)):
        margins = tile[: n - start]
        for row in range(len(wins)):
            _add_pair_weights(levels, pair_weights, first + row, start, margins)
            bit_row, bit = bits[row >> 3, start:], np.uint8(1 << (row & 7))
            win_count = loss_count = np.int16(0)
            for other in range(len(margins)):
                is_loss = margins[other] < -tolerance
                win_count = np.int16(win_count + (margins[other] > tolerance))
                loss_count = np.int16(loss_count + is_loss)
                bit_row[other] |= bit * is_loss
                margins[other] = 0
            wins[row] += win_count
            losses[row] += loss_count
