"""Results are stored by position, so every read of a chunk must return the same rows."""

from typing import Protocol

import numpy as np

from noisecore.distributed.sampling import hash_rows
from noisecore.kernels.training import TrainingSet


class ChunkResult(Protocol):
    @property
    def fingerprint(self) -> int:
        """``compute_fingerprint`` of the chunk at fit time."""


def compute_fingerprint(chunk: TrainingSet) -> int:
    hashes = hash_rows(chunk.table, 1) + chunk.labels.codes.astype(np.uint64)
    return int((hashes * np.arange(1, 2 * chunk.n_rows, 2, dtype=np.uint64)).sum())


def check_chunk[Result: ChunkResult](result: Result, chunk: TrainingSet) -> Result:
    """Return ``result``, unless it was computed from other rows than those of ``chunk``."""
    if compute_fingerprint(chunk) != result.fingerprint:
        raise ValueError(
            "a Dask partition of X or y differs from fit time in its rows or their order; "
            "persist a table whose partitions differ each time they are computed. To score new "
            "rows, use LabelNoiseFilter.predict_error_probability"
        )
    return result
