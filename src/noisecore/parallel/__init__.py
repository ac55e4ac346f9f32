"""The block scheduler: the only package of noisecore that starts threads."""

from noisecore.parallel.dask_cluster import use_dask
from noisecore.parallel.scheduler import map_blocks, split_range, track_progress
from noisecore.parallel.threads import call_detached
from noisecore.parallel.workers import count_workers, raise_if_cancelled

__all__ = [
    "call_detached",
    "count_workers",
    "map_blocks",
    "raise_if_cancelled",
    "split_range",
    "track_progress",
    "use_dask",
]
