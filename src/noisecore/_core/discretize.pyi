import numpy as np
from numpy.typing import NDArray

def fit_frequency_edges(sorted: NDArray[np.float64], max_bins: int, /) -> NDArray[np.float64]: ...
def assign_bins(
    values: NDArray[np.float64], edges: NDArray[np.float64], /
) -> NDArray[np.uint8]: ...
def fit_mdl_bins(
    sorted: NDArray[np.float64], class_starts: NDArray[np.int64], terms: NDArray[np.int64], /
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
