from .neighbors import DistanceTiles, Index, _Floats, _Ints

def sum_nearest_margins(
    index: Index, points: _Ints, weights: _Floats, k: int, priors: _Floats
) -> _Floats: ...
def sum_window_margins(
    distance_tiles: DistanceTiles,
    points: _Ints,
    weights: _Floats,
    gaussian: bool,
    bandwidth: float,
    priors: _Floats,
) -> _Floats: ...
def sum_surf_margins(
    distance_tiles: DistanceTiles,
    points: _Ints,
    weights: _Floats,
    threshold: float,
    uses_far_rows: bool,
) -> _Floats: ...
def sum_regression_differences(
    index: Index, points: _Ints, weights: _Floats, rank_weights: _Floats
) -> _Floats: ...
