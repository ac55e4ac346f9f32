import numpy as np
from numpy.typing import NDArray

def compute_moments(
    values: NDArray[np.float64],
    begin: int,
    end: int,
    factor: float,
    offsets: NDArray[np.float64],
    divisors: NDArray[np.float64],
    is_rounded: bool,
    labels: NDArray[np.int32],
    n_classes: int,
    weights: NDArray[np.float64],
    /,
) -> NDArray[np.float64]: ...
def compute_log_likelihoods(
    values: NDArray[np.float64],
    steps: NDArray[np.float64],
    means: NDArray[np.float64],
    deviations: NDArray[np.float64],
    /,
) -> NDArray[np.float64]: ...
