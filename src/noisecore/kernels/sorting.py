"""Rank floats by sorting integers, which NumPy does several times as fast as ``argsort``."""

import numpy as np
from numpy.typing import NDArray

_SAMPLE_SIZE = 1024


def rank_floats(values: NDArray[np.floating]) -> NDArray[np.intp]:
    """Return the index of each value among the sorted distinct ones. NaN is one value, the last."""
    values = values.astype(np.float64, copy=False)
    # argsort is as fast on short arrays, and on few distinct values.
    step = len(values) // _SAMPLE_SIZE
    is_varied = step > 1 and len(np.unique(values[::step])) > _SAMPLE_SIZE // 4
    order = _argsort_by_high_bits(values) if is_varied else values.argsort()
    ordered = values[order]
    if not (ordered[:-1] <= ordered[1:]).all():
        # The stable sort is adaptive, so it is fast on this nearly sorted input.
        correction = ordered.argsort(stable=True)
        order, ordered = order[correction], ordered[correction]
    ranks = np.zeros(len(values), dtype=np.intp)
    ranks[order[1:]] = np.cumsum((ordered[:-1] != ordered[1:]) & ~np.isnan(ordered[:-1]))
    return ranks


def _argsort_by_high_bits(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Sort keys whose high bits order like the value, and whose low bits are the position."""
    bits = values.view(np.int64)
    position_mask = (1 << len(values).bit_length()) - 1
    # Inverting the magnitude bits of a negative float makes its integer order match its value's.
    keys = bits >> 63
    keys &= np.iinfo(np.int64).max
    keys ^= bits
    keys &= ~position_mask
    keys |= np.arange(len(values))
    keys.sort()
    keys &= position_mask
    return keys
