from .neighbors import DistanceTiles, Index, _Codes, _Floats, _Ints

def compute_log_sums(
    index: Index,
    distance_tiles: DistanceTiles | None,
    blocks: tuple[_Floats, _Codes] | None,
    rows: _Ints,
    gaussian: bool,
    bandwidth: float,
    leave_one_out: bool,
) -> _Floats: ...
