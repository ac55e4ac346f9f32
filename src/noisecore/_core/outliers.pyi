import numpy as np
from numpy.typing import NDArray

class Proximity:
    def __init__(
        self,
        leaves: NDArray[np.int32 | np.uint16],
        labels: NDArray[np.int32],
        order: NDArray[np.int32],
    ) -> None: ...
    def compute_sums(self, begin: int, end: int) -> NDArray[np.float64]: ...
