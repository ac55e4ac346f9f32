"""Out-of-core tables, processed in chunks (Dask partitions).

Each chunk is encoded and passed to the ordinary kernels on the worker that reads it; Dask schedules
the tasks. The modules of this package need the ``dask`` extra, so import them only after
``is_distributed`` returns true.
"""

from os import PathLike
from pathlib import Path

lazy import dask.dataframe as dd

lazy from noisecore.distributed.parquet import read_dask_frame


def is_distributed(X: object) -> bool:
    """Return whether ``X`` is a Dask DataFrame or a ``ChunkedTable``."""
    input_type = type(X)
    is_dask_frame = hasattr(input_type, "to_delayed") and hasattr(input_type, "columns")
    return is_dask_frame or input_type.__module__.startswith(__name__)


def read_folder(path: str | PathLike[str]) -> dd.DataFrame:
    """Read a directory of Parquet files, recursively, as a lazy Dask DataFrame.

    It needs the ``dask`` extra. The commands read a directory in the same way.

    Parameters
    ----------
    path : path
        The directory. A subdirectory named ``name=value`` adds a column. Names that start with
        ``.`` or ``_`` are skipped, and so are files of other formats, with a warning. All files
        need the same columns, whose types are promoted, such as integers to floats.

    Returns
    -------
    dask.dataframe.DataFrame
        The columns have Arrow-backed dtypes, so 64-bit integers with missing values, decimals and
        timestamps keep their values. A large file is split between row groups, into Dask partitions
        of about two million values.

    Examples
    --------
    >>> import noisecore as nc
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"loc": [120, 80], "bug": [0, 1]})
    >>> frame.to_parquet("modules", partition_cols=["bug"])
    >>> nc.read_folder("modules").compute().to_dict("list")
    {'loc': [120, 80], 'bug': [0, 1]}
    """
    return read_dask_frame(Path(path))
