"""Kendall distances between rows of levels, by counting inversions.

The values seen so far are a bitset of 64-bit words. A 16-ary tree over the words stores, for each
child, the number of values in later children of the same node. One value costs a population
count and one vector addition per tree layer; one layer covers 1,024 items.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from noisecore.aggregation.jit import compile_kernel, compile_subroutine, define_intrinsic
from noisecore.aggregation.levels import Levels
from noisecore.parallel import map_blocks, split_range

_ITEMS_PER_BLOCK = 1_500_000


def compute_kendall_distances(
    levels: Levels,
    first: NDArray[np.intp],
    second: NDArray[np.intp],
    tie_penalty: float,
    n_jobs: int | None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the distances of rows ``first[i]`` and ``second[i]``, raw and normalised."""
    n = levels.shape[1]
    # A tie or an absence lowers the sum of a row's levels.
    is_strict = levels.sum(axis=1, dtype=np.int64) == n * (n - 1) // 2
    blocks = split_range(len(first), _ITEMS_PER_BLOCK // n)
    counts = map_blocks(_count_block, blocks, levels, is_strict, first, second, n_jobs=n_jobs)
    discordant_counts, single_tie_count, pairs = np.concatenate(
        [np.empty((0, 3), np.int64), *counts]
    ).T
    distances = discordant_counts + tie_penalty * single_tie_count
    return distances, distances / np.maximum(pairs, 1)


def _count_block(
    levels: Levels, is_strict: Any, first: Any, second: Any, block: slice
) -> NDArray[np.int64]:
    n = levels.shape[1]
    first, second = first[block], second[block]
    counts = np.zeros((len(first), 3), np.int64)
    # Each layer is one row of ``tree``, with the width that the bottom layer needs.
    n_layers = max(1, -(-((n - 1) >> 6).bit_length() // 4))
    words, tree = np.empty(n // 64 + 1, np.uint64), np.empty((n_layers, n // 64 + 16), np.int32)
    _count_pairs(levels, is_strict, first, second, np.empty((4, n), np.int32), words, tree, counts)
    return counts


@define_intrinsic
def _popcount(typing_context: Any, word: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate_code


@define_intrinsic
def _increment_first(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    """Add 1 to the first ``count`` of the 16 int32 elements from flat index ``start``."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        elements = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        lane = ir.IntType(32)
        vector = ir.VectorType(lane, 16)
        address = builder.bitcast(builder.gep(elements, [arguments[1]]), vector.as_pointer())
        limit = builder.insert_element(vector(None), builder.trunc(arguments[2], lane), lane(0))
        limits = builder.shuffle_vector(limit, limit, vector(None))
        increments = builder.zext(builder.icmp_signed("<", vector(list(range(16))), limits), vector)
        builder.store(builder.add(builder.load(address, align=4), increments), address, align=4)

    return types.void(array, types.int64, types.int64), generate_code


@compile_subroutine
def _count_inversions(scratch: Any, length: int, words: Any, tree: Any) -> int:
    """Count the inversions among the distinct values ``scratch[0, :length]``."""
    n_layers, width = tree.shape
    for word in range(len(words)):
        words[word] = 0
    for layer in range(n_layers):
        for node in range(width):
            tree[layer, node] = 0
    inversions = 0
    for position in range(length):
        value = np.uint64(np.uint32(scratch[0, position]))
        child, bit = value >> np.uint64(6), value & np.uint64(63)
        inversions += _popcount(words[child] >> bit)
        words[child] |= np.uint64(1) << bit
        for layer in range(n_layers):
            inversions += tree[layer, child]
            leaf = np.int64(child)
            _increment_first(tree, layer * width + (leaf & ~15), leaf & 15)
            child >>= np.uint64(4)
    return inversions


@compile_subroutine
def _break_ties(levels: Any, a: int, b: int, scratch: Any) -> tuple[int, int]:
    """Rank the common items by (b, a), and write those ranks to ``scratch[0]`` in (a, b) order.

    Then only discordant pairs are inversions. Return the number of common items, and the number
    of their pairs that are tied in exactly one list.
    """
    n = levels.shape[1]
    for level in range(n):
        scratch[1, level] = scratch[2, level] = 0
    single_tie_count = 0
    for item in range(n):
        x, y = levels[a, item], levels[b, item]
        if x >= 0 and y >= 0:
            single_tie_count += scratch[1, x] + scratch[2, y]
            scratch[1, x] += 1
            scratch[2, y] += 1
    n_common = start = 0
    for level in range(n):
        scratch[1, level], n_common = n_common, n_common + scratch[1, level]
        scratch[2, level], start = start, start + scratch[2, level]
    for item in range(n):
        x, y = levels[a, item], levels[b, item]
        if x >= 0 and y >= 0:
            scratch[3, scratch[2, y]] = item
            scratch[2, y] += 1
    for position in range(n_common):
        item = scratch[3, position]
        x = levels[a, item]
        scratch[0, scratch[1, x]] = item
        scratch[1, x] += 1
    run_length = last_x = last_y = -1
    for position in range(n_common - 1, -1, -1):
        item = scratch[0, position]
        x, y = levels[a, item], levels[b, item]
        run_length = run_length + 1 if x == last_x and y == last_y else 0
        single_tie_count -= 2 * run_length
        last_x, last_y = x, y
        scratch[2, y] -= 1
        scratch[0, position] = scratch[2, y]
    return n_common, single_tie_count


@compile_kernel
def _count_pairs(
    levels: Any,
    is_strict: Any,
    first: Any,
    second: Any,
    scratch: Any,
    words: Any,
    tree: Any,
    counts: Any,
) -> None:
    for pair in range(len(first)):
        a, b, n_common = first[pair], second[pair], levels.shape[1]
        if is_strict[a] and is_strict[b]:
            for item in range(n_common):
                scratch[0, np.uint32(levels[a, item])] = levels[b, item]
        else:
            n_common, counts[pair, 1] = _break_ties(levels, a, b, scratch)
        counts[pair, 0] = _count_inversions(scratch, n_common, words, tree)
        counts[pair, 2] = n_common * (n_common - 1) // 2
