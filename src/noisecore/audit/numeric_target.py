"""The checks of a numeric target: its summary, and the columns that leak it."""

from collections.abc import Callable

import numpy as np

from noisecore.audit.roles import Role, find_roles
from noisecore.kernels.binning import copy_columns, split_columns
from noisecore.table import NumericTarget, Table
from noisecore.table.scaling import compute_quantiles, discretize_target

_MIN_LEAK_CORRELATION = 0.9999
_MIN_LEAK_ROWS = 20


def summarize_target(target: NumericTarget) -> dict[str, float]:
    low, median, high = np.quantile(target.values, [0, 0.5, 1], method="nearest").tolist()
    return {"min": low, "median": median, "max": high, "distinct": len(np.unique(target.values))}


def find_regression_roles(
    sample: Table,
    target: NumericTarget,
    n_rows: int,
    compute_distinct_fraction: Callable[[str], float],
) -> dict[str, Role]:
    """Like ``find_roles``, and a numeric column that is monotonic in ``target`` is a leak."""
    halves = discretize_target(target, 2)
    roles = find_roles(sample, halves, "", n_rows, compute_distinct_fraction)
    # Separating the halves is a leak only if one is a single value, such as a count of zero.
    if all(np.ptp(target.values[halves.codes == code]) for code in range(halves.n_classes)):
        roles = {name: role for name, role in roles.items() if role.kind != "leak"}
    if sample.n_rows < _MIN_LEAK_ROWS:
        return roles
    quantiles = compute_quantiles(target.values) - 0.5
    is_leak = np.empty(sample.numeric.shape[1], dtype=bool)
    for block in split_columns(sample.numeric):
        columns = np.nan_to_num(compute_quantiles(copy_columns(sample.numeric, block)) - 0.5)
        norms = np.sqrt(np.sum(columns**2, axis=1) * np.sum(quantiles**2))
        is_leak[block] = np.abs(np.sum(columns * quantiles, axis=1)) > _MIN_LEAK_CORRELATION * norms
    for column in np.flatnonzero(~sample.schema.is_categorical)[is_leak]:
        roles[sample.schema.names[column]] = Role(
            "leak", "it is a monotonic function of the target"
        )
    return roles
