import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Integers = NDArray[np.int32]

class SortedColumns:
    def __init__(
        self, values: _Floats, n_categories: _Integers, labels: _Integers, n_classes: int, /
    ) -> None: ...

def find_duplicate_ids(values: _Floats, /) -> _Integers: ...
def fit_c45(
    data: SortedColumns,
    weights: _Floats,
    growth: int,
    min_leaf: float,
    confidence: float,
    z: float,
    /,
) -> tuple[_Integers, _Floats, _Integers, _Floats]: ...
def predict_tree_probabilities(
    columns: _Integers,
    thresholds: _Floats,
    children: _Integers,
    counts: _Floats,
    values: _Floats,
    /,
) -> _Floats: ...
def find_tree_leaves(
    columns: _Integers,
    thresholds: _Floats,
    children: _Integers,
    counts: _Floats,
    values: _Floats,
    /,
) -> _Integers: ...
def fit_one_r(
    data: SortedColumns, weights: _Floats, min_bucket: float, /
) -> tuple[int, _Floats, _Floats]: ...
def fit_ripper(
    data: SortedColumns,
    weights: _Floats,
    duplicate_counts: _Integers,
    n_folds: int,
    min_covered: float,
    n_optimizations: int,
    seed: int,
    /,
) -> tuple[_Integers, _Integers, _Integers, _Floats, _Floats]: ...
def match_rules(
    starts: _Integers,
    columns: _Integers,
    relations: _Integers,
    operands: _Floats,
    values: _Floats,
    /,
) -> _Integers: ...
def predict_balanced(
    probabilities: _Floats, labels: _Integers, weights: _Floats, /
) -> _Integers: ...
def fit_class_factors(
    probabilities: NDArray[np.float64], labels: NDArray[np.int32], weights: NDArray[np.float64]
) -> NDArray[np.float64]: ...

probability_floor: float
