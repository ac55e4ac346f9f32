"""Check that ``resample`` gets the table of the fit, even after the features were deleted."""

import zlib
from typing import Any

import narwhals as nw
import numpy as np

from noisecore.parallel import split_range
from noisecore.table import Schema, Table, encode_like
from noisecore.table.containers import view_columns, wrap_native

NEW_ROWS_HINT = (
    "resample applies only to the fitted rows, in their order. Fit again, or score new rows with "
    "LabelNoiseFilter.predict_error_probability"
)
_VALUES_PER_BLOCK = 2**16


def compute_fingerprint(table: Table) -> int:
    """Return a checksum of the values, regardless of the sign of zero and the bits of NaN."""
    checksum = zlib.crc32(np.ascontiguousarray(table.codes, dtype=np.int32).data)
    for rows in split_range(table.n_rows, _VALUES_PER_BLOCK // table.n_columns):
        values = np.add(table.numeric[rows], 0.0, order="C")
        values[np.isnan(values)] = np.inf
        checksum = zlib.crc32(values.data, checksum)
    return checksum


def check_features(X: Any, schema: Schema, row_count: int, fingerprint: int) -> None:
    """Raise unless the columns of ``schema`` in ``X`` have ``fingerprint``."""
    if not isinstance(X, Table):
        try:
            X = encode_like(view_columns(_select_features(X, schema)), schema)
        except ValueError as error:
            raise ValueError(f"{error}; {NEW_ROWS_HINT}") from None
    if X.n_rows != row_count:
        raise ValueError(f"X has {X.n_rows} rows, but had {row_count} at fit time; {NEW_ROWS_HINT}")
    if compute_fingerprint(X) != fingerprint:
        raise ValueError(f"X differs from the table that the filter was fitted on; {NEW_ROWS_HINT}")


def _select_features(X: Any, schema: Schema) -> Any:
    """Select by name if ``X`` is a frame with all the names of ``schema``."""
    frame = wrap_native(X)
    if schema.column_names is None or not isinstance(frame, nw.DataFrame):
        return X
    positions = {str(name): position for position, name in enumerate(frame.columns)}
    if not positions.keys() >= set(schema.names):
        return X
    return frame[:, [positions[name] for name in schema.names]].to_native()
