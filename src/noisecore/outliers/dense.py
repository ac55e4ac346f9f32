"""Dense encoding to [0, 1], for methods that support neither categories nor missing values."""

import numpy as np
from numpy.typing import NDArray

from noisecore.table import Labels, Table

# Without a limit, an identifier column would one-hot encode to an n_rows x n_rows matrix.
_MAX_CATEGORIES = 32


def to_unit_range(
    numeric: NDArray[np.float64], low: NDArray[np.float64], high: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Min-max scale; a constant column becomes zeros. Halving prevents overflow of the range."""
    return (numeric / 2 - low / 2) / np.where(high > low, high / 2 - low / 2, np.inf)


class DenseEncoder:
    """Min-max scales numeric columns and imputes missing values by the mean.

    The 32 most frequent categories of a categorical column are one-hot encoded.
    """

    def __init__(self, table: Table) -> None:
        self._bounds = table.bounds
        scaled = to_unit_range(table.numeric, *self._bounds)
        self._means = np.nansum(scaled, axis=0) / np.maximum((~np.isnan(scaled)).sum(axis=0), 1)
        columns, codes = [], []
        for position, column in enumerate(table.codes.T):
            counts = np.bincount(column[column >= 0])
            frequent_codes = np.argsort(-counts, stable=True)[:_MAX_CATEGORIES]
            kept_codes = np.sort(frequent_codes[counts[frequent_codes] > 0]).tolist()
            columns += [position] * len(kept_codes)
            codes += kept_codes
        self._columns, self._codes = np.array(columns, dtype=np.intp), np.array(codes)

    def encode(self, table: Table) -> NDArray[np.float64]:
        scaled = to_unit_range(table.numeric, *self._bounds)
        np.copyto(scaled, self._means, where=np.isnan(scaled))
        return np.hstack([scaled, table.codes[:, self._columns] == self._codes])


def compute_centroid_distances(table: Table, labels: Labels) -> NDArray[np.float64]:
    """Return each row's squared, range-scaled distance from the centroid of its class.

    A categorical column adds the fraction of the class with another category. A missing value
    adds 0.
    """
    codes, distances = labels.codes, np.zeros(table.n_rows)
    for column, low, high in zip(table.numeric.T, *table.bounds, strict=True):
        values = to_unit_range(column, low, high)
        is_observed = ~np.isnan(values)
        values[~is_observed] = 0
        means = np.bincount(codes, values) / np.maximum(np.bincount(codes, is_observed), 1)
        distances += (values - means[codes]) ** 2 * is_observed
    for column in table.codes.T:
        joint_codes = (column.astype(np.intp) + 1) * labels.n_classes + codes
        category_fractions = np.bincount(joint_codes)[joint_codes] / labels.counts[codes]
        distances += (1 - category_fractions) * (column >= 0)
    return distances
