"""Type aliases for the public signatures."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from narwhals.typing import IntoDataFrame, IntoSeries
lazy from scipy.sparse import sparray, spmatrix

lazy from noisecore.table import Labels, Table

type FrameLike = IntoDataFrame
"""A pandas, polars or Arrow table."""
type ColumnLike = ArrayLike | IntoSeries
"""One value for each row."""
type TableLike = ArrayLike | IntoDataFrame | sparray | spmatrix | Table
type TargetLike = ColumnLike | Labels
type RandomStateLike = int | np.random.Generator | np.random.RandomState | None
type CategoricalFeatures = (
    Literal["from_dtype", "all"]
    | Sequence[int]
    | Sequence[str]
    | Sequence[bool]
    | NDArray[np.bool_ | np.integer | np.str_]
    | None
)
