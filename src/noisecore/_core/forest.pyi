import numpy as np
from numpy.typing import NDArray

def grow_trees(
    bins: NDArray[np.uint8],
    n_bins: NDArray[np.int32],
    is_categorical: NDArray[np.bool_],
    columns: NDArray[np.integer],
    labels: NDArray[np.int32],
    n_classes: int,
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    unit_of_row: NDArray[np.int32],
    sampling_units: NDArray[np.int32],
    n_draws: int,
    max_features: int,
    max_depth: int,
    min_samples_leaf: int,
    min_weight_fraction_leaf: float,
    random_thresholds: bool,
    seeds: NDArray[np.uint64],
    /,
) -> tuple[
    NDArray[np.int64],
    NDArray[np.int32],
    NDArray[np.uint64],
    NDArray[np.int32],
    NDArray[np.uint64],
    NDArray[np.float64],
]: ...
def sum_votes(
    model: tuple[NDArray[np.generic], ...],
    n_classes: int,
    bins: NDArray[np.uint8],
    out_of_bag: NDArray[np.uint64] | None,
    rows: NDArray[np.integer],
    /,
) -> NDArray[np.float64]: ...
def sum_out_of_bag_gains(
    model: tuple[NDArray[np.generic], ...],
    bins: NDArray[np.uint8],
    out_of_bag: NDArray[np.uint64],
    labels: NDArray[np.int32],
    n_classes: int,
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    /,
) -> NDArray[np.float64]: ...
def find_leaves(
    model: tuple[NDArray[np.generic], ...], bins: NDArray[np.uint8], /
) -> NDArray[np.int32]: ...
def hash_rows(bins: NDArray[np.uint8], columns: NDArray[np.integer], /) -> NDArray[np.uint64]: ...
