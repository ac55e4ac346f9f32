import numpy as np
from numpy.typing import NDArray

def make_entropy_terms(n_rows: int, /) -> NDArray[np.int64]: ...
def make_bit_planes(
    levels: NDArray[np.uint8], /
) -> tuple[NDArray[np.int32], NDArray[np.uint64]]: ...
def compute_joint_entropies(
    levels: NDArray[np.uint8],
    n_levels: NDArray[np.int32],
    planes: NDArray[np.uint64],
    terms: NDArray[np.int64],
    other: NDArray[np.integer],
    column_indices: NDArray[np.integer],
    /,
) -> NDArray[np.float64]: ...
def compute_chance_information(
    level_counts: NDArray[np.integer],
    other_counts: NDArray[np.integer],
    terms: NDArray[np.int64],
    /,
) -> NDArray[np.float64]: ...
def count_level_rows(levels: NDArray[np.uint8], width: int, /) -> NDArray[np.int32]: ...
