import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Ints = NDArray[np.int32]
_Codes = NDArray[np.signedinteger]
_NeighborLists = tuple[NDArray[np.int64], _Ints, _Ints, _Floats, _Floats]

class Index:
    def __init__(
        self,
        numeric: _Floats,
        codes: _Codes,
        labels: _Ints,
        n_classes: int,
        low: _Floats,
        range: _Floats,
        importance: _Floats,
        targets: _Floats,
        duplicate_counts: _Ints,
        max_categories: int,
        euclidean: bool,
        missing: int,
        queries_incomplete: bool,
        search: int,
    ) -> None: ...
    def get_search(self) -> int: ...
    def get_query_cost(self) -> float: ...
    def get_point_rows(self) -> _Ints: ...
    def get_point_counts(self) -> _Ints: ...
    def get_point_of_row(self) -> _Ints: ...
    def find_point_neighbors(self, points: _Ints, k: int, tolerance: float) -> _NeighborLists: ...
    def find_query_neighbors(
        self, numeric: _Floats, codes: _Codes, k: int, tolerance: float
    ) -> _NeighborLists: ...
    def find_rows_near_points(
        self, points: _Ints, k: int
    ) -> tuple[_Ints, _Floats, NDArray[np.int64]]: ...
    def find_rows_near_queries(
        self, numeric: _Floats, codes: _Codes, k: int
    ) -> tuple[_Floats, NDArray[np.int64]]: ...

class DistanceTiles:
    def __init__(self, index: Index) -> None: ...
    def sum_row_distances(self, rows: _Ints) -> _Floats: ...
    def sum_query_distances(self, index: Index, numeric: _Floats, codes: _Codes) -> _Floats: ...
