"""Entropy and mutual information, in bits, between the columns of a binned table."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from noisecore._core import information
from noisecore.kernels.binning import BinnedTable
from noisecore.parallel import map_blocks, split_range

# Large, because a greedy search makes thousands of short calls that must not all start threads.
_VALUES_PER_BLOCK = 2**21
_MIN_COLUMNS_PER_BLOCK = 8
_PLANE_SPEEDUP = 8
# Smaller entropy differences are rounding errors.
ROUNDING_TOLERANCE = 1e-12
# Up to this many degrees of freedom, chance information varies too little to need a margin.
_FREE_DEGREES = 10


def compute_chance_information(
    level_counts: NDArray[np.integer], other_counts: NDArray[np.integer]
) -> NDArray[np.float64]:
    """Return each level's expected term of the mutual information with an independent variable.

    ``other_counts`` holds the rows of each level of that variable.
    """
    terms = information.make_entropy_terms(int(other_counts.sum()))
    return information.compute_chance_information(level_counts, other_counts, terms)


def add_chance_margin(chance_bits: NDArray[np.float64], n_rows: int) -> NDArray[np.float64]:
    """Add two standard deviations to the expected chance information, less those of a small table.

    After subtracting only the mean, a column of many levels would still rank first by its variance.
    """
    # In these units, chance information is about chi-square: its variance is twice its mean.
    scale = 2 * n_rows * np.log(2)
    excess = np.sqrt(2 * np.maximum(chance_bits * scale, _FREE_DEGREES)) - np.sqrt(
        2 * _FREE_DEGREES
    )
    return chance_bits + 2 * excess / scale


class DiscreteVariable(NamedTuple):
    levels: NDArray[np.integer]
    entropy: float

    @classmethod
    def from_levels(cls, levels: NDArray[np.integer]) -> DiscreteVariable:
        return cls(levels, float(entr(np.bincount(levels) / len(levels)).sum() / np.log(2)))


class DiscreteColumns:
    """Discrete columns. Missing values form a separate level.

    Without ``corrects_bias``, chance information counts as zero, which gives the plug-in estimates.
    """

    def __init__(
        self, table: BinnedTable, n_jobs: int | None = None, *, corrects_bias: bool = False
    ) -> None:
        self._corrects_bias = corrects_bias
        self.levels = np.minimum(table.bins.T, table.n_bins.astype(np.uint8)[:, None], order="C")
        self.n_columns, self.n_rows = self.levels.shape
        self.n_levels, self._planes = information.make_bit_planes(self.levels)
        self._terms = information.make_entropy_terms(self.n_rows)
        self._n_jobs = n_jobs
        block_values = _VALUES_PER_BLOCK * (_PLANE_SPEEDUP if self.n_levels.max() <= 4 else 1)
        self._block_columns = max(_MIN_COLUMNS_PER_BLOCK, block_values // self.n_rows)
        self.entropies = self.compute_joint_entropies(np.zeros(self.n_rows, dtype=np.int32))

    def compute_joint_entropies(
        self, other: NDArray[np.integer], columns: NDArray[np.intp] | None = None
    ) -> NDArray[np.float64]:
        """Return H(column, other) for ``columns`` (default: all). ``other`` has a level per row."""
        indices = np.arange(self.n_columns) if columns is None else columns
        shared_args = self.levels, self.n_levels, self._planes, self._terms, other.astype(np.int32)
        if len(indices) <= self._block_columns:
            return _compute_joint_entropies(*shared_args, indices)
        blocks = [indices[block] for block in split_range(len(indices), self._block_columns)]
        results = map_blocks(_compute_joint_entropies, blocks, *shared_args, n_jobs=self._n_jobs)
        return np.concatenate(list(results))

    def get_column(self, index: int) -> DiscreteVariable:
        return DiscreteVariable(self.levels[index], self.entropies[index])

    def compute_mutual_information(
        self, other: DiscreteVariable, columns: NDArray[np.intp] | None = None
    ) -> NDArray[np.float64]:
        entropies = self.entropies if columns is None else self.entropies[columns]
        bits = entropies + other.entropy - self.compute_joint_entropies(other.levels, columns)
        bits[bits <= ROUNDING_TOLERANCE] = 0
        return bits

    def compute_chance_information(
        self, other: DiscreteVariable, columns: NDArray[np.intp] | None = None
    ) -> NDArray[np.float64]:
        """Return the mean mutual information with ``other`` over all permutations of its rows."""
        if not self._corrects_bias:
            return np.zeros(self.n_columns if columns is None else len(columns))
        counts, positions, profile_of_column = self._count_profiles
        bits = information.compute_chance_information(
            counts, np.bincount(other.levels), self._terms
        )
        return bits[positions].sum(axis=0)[
            profile_of_column if columns is None else profile_of_column[columns]
        ]

    def compute_relevance(self, target: DiscreteVariable) -> NDArray[np.float64]:
        """Return the mutual information above chance, which may be negative."""
        chance_bits = add_chance_margin(self.compute_chance_information(target), self.n_rows)
        return self.compute_mutual_information(target) - chance_bits

    def compute_redundancy(
        self, other: DiscreteVariable, columns: NDArray[np.intp] | None = None
    ) -> NDArray[np.float64]:
        """Return the mutual information above its chance mean, and at least zero."""
        bits = self.compute_mutual_information(other, columns)
        return np.maximum(bits - self.compute_chance_information(other, columns), 0)

    def compute_symmetric_uncertainty(
        self, other: DiscreteVariable, columns: NDArray[np.intp] | None = None
    ) -> NDArray[np.float64]:
        """Return ``compute_redundancy`` divided by the mean of the two entropies, in [0, 1]."""
        return self.normalize_information(self.compute_redundancy(other, columns), other, columns)

    def normalize_information(
        self,
        bits: NDArray[np.float64],
        other: DiscreteVariable,
        columns: NDArray[np.intp] | None = None,
    ) -> NDArray[np.float64]:
        entropies = self.entropies if columns is None else self.entropies[columns]
        return 2 * bits / np.maximum(entropies + other.entropy, ROUNDING_TOLERANCE)

    @cached_property
    def _count_profiles(self) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.intp]]:
        """The distinct level counts; levels x profiles of indices into them; each column's profile.

        Equal-frequency bins give most columns the same counts, so their work is done once.
        """
        counts = np.sort(information.count_level_rows(self.levels, int(self.n_levels.max())))
        keys = counts.view(f"V{counts.strides[0]}")[:, 0]
        _, first_columns, profile_of_column = np.unique(
            keys, return_index=True, return_inverse=True
        )
        distinct_counts, positions = np.unique(counts[first_columns].T, return_inverse=True)
        return distinct_counts, np.ascontiguousarray(positions), profile_of_column


def _compute_joint_entropies(
    levels: NDArray[np.uint8],
    n_levels: NDArray[np.int32],
    planes: NDArray[np.uint64],
    terms: NDArray[np.int64],
    other: NDArray[np.int32],
    columns: NDArray[np.intp],
) -> NDArray[np.float64]:
    return information.compute_joint_entropies(levels, n_levels, planes, terms, other, columns)
