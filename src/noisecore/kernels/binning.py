"""Quantise a table to one byte per value. Any number of forests can reuse the result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from noisecore._core import discretize, forest
from noisecore.parallel import map_blocks, split_range
from noisecore.table import Table

MISSING_BIN = 255
MAX_BINS = 255
VALUES_PER_BLOCK = 2**18

# A tree reads a few values per row. Up to this width, a row-major row fits in one cache line.
_MAX_ROW_MAJOR_COLUMNS = 64


@dataclass(frozen=True, eq=False)
class BinnedTable:
    bins: NDArray[np.uint8]
    """Rows x columns, in either memory order."""
    n_bins: NDArray[np.int32]
    """Every bin index of a column is below this number, or is ``MISSING_BIN``."""
    is_categorical: NDArray[np.bool_]

    @property
    def n_rows(self) -> int:
        return len(self.bins)

    @cached_property
    def varying_columns(self) -> NDArray[np.intp]:
        """The columns that hold more than one bin."""
        # The first rows are enough to show that nearly every column varies.
        varies = (self.bins[:64] != self.bins[0]).any(axis=0)
        unchecked = self.bins[:, ~varies]
        varies[~varies] = (unchecked != unchecked[0]).any(axis=0)
        return np.flatnonzero(varies)

    @cached_property
    def row_hashes(self) -> NDArray[np.uint64]:
        """Equal for rows that have the same bin in every column."""
        return self.hash_rows(slice(None))

    def hash_rows(self, rows: slice) -> NDArray[np.uint64]:
        return forest.hash_rows(self.bins[rows], self.varying_columns)


@dataclass(frozen=True, eq=False)
class Binning:
    """The bin edges and category mapping fitted to a table."""

    edges: NDArray[np.float64]
    """The upper edges of each numeric column's bins, padded with infinity."""
    category_bins: dict[int, NDArray[np.uint8]]
    """Code to bin, for the columns of ``Table.codes`` that have too many categories."""

    def apply(self, table: Table, n_jobs: int | None = None) -> BinnedTable:
        is_categorical = table.schema.is_categorical
        n_bins = np.minimum(table.schema.n_categories, MAX_BINS)
        n_bins[~is_categorical] = np.isfinite(self.edges).sum(axis=1) + 1

        binned = allocate_bins(table.n_rows, table.n_columns)
        numeric = ~is_categorical if is_categorical.any() else slice(None)
        blocks = split_range(table.n_rows, max(256, VALUES_PER_BLOCK // table.n_columns))
        results = map_blocks(_bin_rows, blocks, table.numeric, self.edges, n_jobs=n_jobs)
        for rows, bins in zip(blocks, results, strict=True):
            binned[rows, numeric] = bins

        # The missing code, -1, wraps to MISSING_BIN.
        categories = table.codes.astype(np.uint8)
        for position, bin_of_code in self.category_bins.items():
            categories[:, position] = bin_of_code[table.codes[:, position]]
        binned[:, is_categorical] = categories
        return BinnedTable(binned, n_bins, is_categorical)


def allocate_bins(n_rows: int, n_columns: int) -> NDArray[np.uint8]:
    """Return an uninitialised array in the memory order on which trees grow fastest."""
    if n_columns <= _MAX_ROW_MAJOR_COLUMNS:
        return np.empty((n_rows, n_columns), dtype=np.uint8)
    return np.empty((n_columns, n_rows), dtype=np.uint8).T


def fit_binning(table: Table, max_bins: int = MAX_BINS, n_jobs: int | None = None) -> Binning:
    """Fit equal-frequency bins."""
    blocks = split_columns(table.numeric)
    edges = map_blocks(_fit_edges, blocks, table.numeric, max_bins, n_jobs=n_jobs)
    return Binning(np.concatenate(list(edges)), pool_rare_categories(table))


def pool_rare_categories(table: Table) -> dict[int, NDArray[np.uint8]]:
    """Map the categories after the 254 most frequent to one bin, in columns with over 255."""
    n_categories = table.schema.n_categories[table.schema.is_categorical]
    return {
        position: _pool_column(table.codes[:, position], n_categories[position])
        for position in np.flatnonzero(n_categories > MAX_BINS).tolist()
    }


def split_columns(block: NDArray[np.generic]) -> list[slice]:
    """Split the columns into blocks. Zero columns give one empty block."""
    # Reading fewer columns would waste most of each cache line.
    min_columns = 4 if len(block) <= 2**21 else 1
    block_columns = max(min_columns, VALUES_PER_BLOCK // len(block))
    return split_range(block.shape[1], block_columns) or [slice(0, 0)]


def copy_columns(
    numeric: NDArray[np.float64], columns: slice, rows: NDArray[np.intp] | None = None
) -> NDArray[np.float64]:
    """Return a columns x rows copy, with the rows in the order of ``rows``."""
    begin, end, _ = columns.indices(numeric.shape[1])
    if numeric.dtype != np.float64 or not numeric.flags.c_contiguous:
        # The binding converts its argument, so pass only the requested columns.
        numeric, begin, end = numeric[:, columns], 0, end - begin
    return discretize.copy_columns(numeric, begin, end, rows)


def _fit_edges(numeric: NDArray[np.float64], max_bins: int, columns: slice) -> NDArray[np.float64]:
    values = copy_columns(numeric, columns)
    values.sort()
    return discretize.fit_frequency_edges(values, max_bins)


def _bin_rows(
    numeric: NDArray[np.float64], edges: NDArray[np.float64], rows: slice
) -> NDArray[np.uint8]:
    return discretize.assign_bins(numeric[rows], edges)


def _pool_column(codes: NDArray[np.signedinteger], n_categories: int) -> NDArray[np.uint8]:
    counts = np.bincount(codes[codes >= 0], minlength=n_categories)
    by_frequency = np.argsort(-counts, kind="stable")
    bin_of_code = np.full(n_categories + 1, MISSING_BIN, dtype=np.uint8)
    bin_of_code[by_frequency] = np.minimum(np.arange(n_categories), MAX_BINS - 1)
    return bin_of_code
