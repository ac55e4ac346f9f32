"""Array-level kernels, for use by the estimators and by other libraries.

This package is the only caller of the compiled core.
"""

from noisecore.kernels.cpu import apply_environment_override, cpu_info, use_instruction_set
lazy from noisecore.ensemble.votes import vote_matrix
lazy from noisecore.kernels.neighbor_graph import NeighborsTransformer
lazy from noisecore.kernels.neighbor_index import NeighborIndex, nearest_neighbors
lazy from noisecore.kernels.parzen import parzen_log_density

__all__ = [
    "NeighborIndex",
    "NeighborsTransformer",
    "cpu_info",
    "nearest_neighbors",
    "parzen_log_density",
    "use_instruction_set",
    "vote_matrix",
]

apply_environment_override()
