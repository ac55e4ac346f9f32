"""Distances between rankings, and their consensus.

The loops are Numba kernels. Numba's cache detects changes only in the file that defines a kernel,
so no kernel calls one from another file. Callers allocate the arrays, which keeps the first
compilation short.
"""

from noisecore.aggregation.consensus import METHODS, Consensus, aggregate_ranks
from noisecore.aggregation.distances import (
    footrule_distance,
    kendall_distance,
    kendall_distance_matrix,
)

__all__ = [
    "METHODS",
    "Consensus",
    "aggregate_ranks",
    "footrule_distance",
    "kendall_distance",
    "kendall_distance_matrix",
]
