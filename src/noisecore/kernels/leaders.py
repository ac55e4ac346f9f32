"""The two passes of leader clustering."""

import numpy as np
from numpy.typing import NDArray

from noisecore._core import leaders
from noisecore.kernels.table_index import TableIndex
from noisecore.parallel import map_blocks, split_range
from noisecore.table import Table

Ints = NDArray[np.int32]


def assign_leaders(index: TableIndex, subset_ids: Ints, threshold: float) -> Ints:
    """Return the leader of each row. A row and its leader have the same value in ``subset_ids``."""
    return leaders.assign_leaders(index.distance_tiles, subset_ids, threshold / index.distance_unit)


def find_nearest_in_range(
    index: TableIndex, queries: Table, begins: Ints, ends: Ints, n_jobs: int | None
) -> Ints:
    """Return, for query ``i``, the nearest row of ``index`` in ``range(begins[i], ends[i])``."""
    blocks = split_range(queries.n_rows, 2**22 // int(np.mean(ends - begins) * queries.n_columns))
    results = map_blocks(
        _find_nearest_in_block, blocks, index, queries, begins, ends, n_jobs=n_jobs
    )
    return np.concatenate(list(results))


def _find_nearest_in_block(
    index: TableIndex, queries: Table, begins: Ints, ends: Ints, block: slice
) -> Ints:
    columns = index.get_column_blocks(queries, block)
    return leaders.find_nearest_in_range(index.core, *columns, begins[block], ends[block])
