"""Encode the user's ``X``, at fit time and again at prediction."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.table.categories import find_category_codes
from noisecore.table.containers import Columns, view_columns
from noisecore.table.model import Schema, Table


def encode_table(X: Any, categorical_features: Any = "from_dtype") -> Table:
    """Validate and encode a table. An encoded ``Table`` is returned unchanged.

    Text and categorical dtypes are always categorical. ``categorical_features`` declares more
    columns, as a mask, positions, names or ``"all"``.
    """
    if isinstance(X, Table):
        return X
    columns = view_columns(X)
    is_categorical = columns.detect_categorical() | _resolve_categorical_mask(
        columns, categorical_features
    )
    categories, codes = columns.factorize(np.flatnonzero(is_categorical))
    return _build_table(columns, Schema(columns.names, is_categorical, categories), codes)


def encode_like(X: Any, schema: Schema) -> Table:
    """Encode ``X`` with the training ``schema``. An unknown category becomes a missing value."""
    if isinstance(X, Table):
        return X
    columns = view_columns(X)
    if columns.shape[1] != schema.n_columns:
        raise ValueError(f"X has {columns.shape[1]} columns, but {schema.n_columns} were expected")
    input_categories, input_codes = columns.factorize(np.flatnonzero(schema.is_categorical))
    fits_int8 = schema.n_categories.max() <= np.iinfo(np.int8).max
    codes = np.empty(input_codes.shape, dtype=np.int8 if fits_int8 else np.int32)
    # Columns of small integers share their category arrays, and so are recoded together.
    positions_by_pair = defaultdict(list)
    for position, pair in enumerate(
        zip(map(id, input_categories), map(id, schema.categories), strict=True)
    ):
        positions_by_pair[pair].append(position)
    for positions in positions_by_pair.values():
        lookup = find_category_codes(
            input_categories[positions[0]], schema.categories[positions[0]]
        )
        codes[:, positions] = np.append(lookup, -1).astype(codes.dtype)[input_codes[:, positions]]
    return _build_table(columns, schema, codes)


def _build_table(columns: Columns, schema: Schema, codes: NDArray[np.signedinteger]) -> Table:
    numeric_columns = np.flatnonzero(~schema.is_categorical)
    table = Table(schema, columns.get_numeric_values(numeric_columns), codes)
    if np.isinf(table.bounds).any():
        row, position = np.argwhere(np.isinf(table.numeric))[0]
        raise ValueError(
            f"{columns.describe_column(numeric_columns[position])} of X contains infinity "
            f"in row {row}; use NaN for a missing value"
        )
    return table


def _resolve_categorical_mask(columns: Columns, categorical_features: Any) -> NDArray[np.bool_]:
    n_columns = columns.shape[1]
    mask = np.zeros(n_columns, dtype=bool)
    if categorical_features is None:
        return mask
    if isinstance(categorical_features, str) and categorical_features in ("from_dtype", "all"):
        return ~mask if categorical_features == "all" else mask
    declared = np.asarray(categorical_features)
    if declared.ndim != 1 or (declared.size and declared.dtype.kind not in "biuUO"):
        raise ValueError(
            "categorical_features must be 'from_dtype', 'all', a mask, or a list of column "
            f"positions or names, got {categorical_features!r}"
        )
    if declared.dtype.kind == "b":
        if len(declared) != n_columns:
            raise ValueError(
                f"categorical_features has {len(declared)} entries for {n_columns} columns"
            )
        return declared
    valid_keys = range(n_columns) if declared.dtype.kind in "iu" else columns.names or ()
    positions = find_category_codes(declared, np.array(valid_keys))
    if (positions < 0).any():
        unknown_column = declared[positions < 0].tolist()[0]
        raise ValueError(
            f"categorical_features names {unknown_column!r}, which is not a column of X"
        )
    mask[positions] = True
    return mask
