import numpy as np
from numpy.typing import NDArray

def compute_cell_sums(
    levels: NDArray[np.uint8],
    n_levels: NDArray[np.int32],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    columns: NDArray[np.integer],
    other: NDArray[np.uint8],
    /,
) -> NDArray[np.float64]: ...
def fit_boosting(
    levels: NDArray[np.uint8],
    n_levels: NDArray[np.int32],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    is_categorical: NDArray[np.bool_],
    is_logistic: bool,
    l2_penalty: float,
    max_rounds: int,
    max_depth: int,
    learning_rate: float,
    split_penalty: float,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
