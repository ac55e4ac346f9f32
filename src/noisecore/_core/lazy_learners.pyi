import numpy as np
from numpy.typing import NDArray

from noisecore._core.learners import SortedColumns
from noisecore._core.neighbors import Index, _Codes

_Floats = NDArray[np.float64]

class LabelWeights:
    def __init__(
        self,
        index: Index,
        starts: NDArray[np.integer],
        labels: NDArray[np.integer],
        weights: _Floats,
        n_classes: int,
        /,
    ) -> None: ...
    def count_votes(self, k: int, numeric: _Floats, codes: _Codes, /) -> _Floats: ...

class Stumps:
    def __init__(self, data: SortedColumns, weights: _Floats, index: Index, /) -> None: ...
    def predict_proba(self, numeric: _Floats, codes: _Codes, values: _Floats, /) -> _Floats: ...
