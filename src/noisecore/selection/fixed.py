"""Resolve ``fixed_features``, the columns that a selector must keep."""

from numbers import Integral
from typing import Any

import numpy as np

from noisecore.table import Schema


def resolve_fixed_features(fixed_features: Any, schema: Schema) -> list[int]:
    """Return distinct column indices for a mask, or for names and positions in their order."""
    if fixed_features is None:
        return []
    keys = np.atleast_1d(np.asarray(fixed_features, dtype=object)).tolist()
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != schema.n_columns:
            raise ValueError(
                f"fixed_features has {len(keys)} entries for {schema.n_columns} columns"
            )
        return np.flatnonzero(keys).tolist()
    index_of_name = {name: index for index, name in enumerate(schema.names)}
    indices = []
    for key in keys:
        index = int(key) if isinstance(key, Integral) else index_of_name.get(str(key), -1)
        if not 0 <= index < schema.n_columns:
            raise ValueError(f"fixed_features names {key!r}, which is not a column of X")
        indices.append(index)
    return list(dict.fromkeys(indices))
