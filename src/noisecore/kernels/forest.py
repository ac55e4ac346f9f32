"""Grow a random forest on a binned table, and predict with it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore._core import forest as core
from noisecore.kernels.binning import BinnedTable
from noisecore.parallel import map_blocks, split_range
from noisecore.table import Labels, Target

# Block sizes are measured in row-node visits.
_MAX_VISITS_PER_BLOCK = 2**23
_MIN_VISITS_PER_BLOCK = 2**17
_TARGET_BLOCK_COUNT = 8

# Class codes, the class count, and numeric targets.
type _Responses = tuple[NDArray[np.int32], int, NDArray[np.float64]]


@dataclass(frozen=True)
class TreeOptions:
    max_features: int
    max_depth: int | None = None
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    random_thresholds: bool = False


@dataclass(frozen=True, eq=False)
class BootstrapSampler:
    """The population of the bootstrap. A unit is a row, or a group of rows drawn together."""

    weights: NDArray[np.float64]
    """A row's weight in a tree is this times the number of times that its unit was drawn."""
    unit_of_row: NDArray[np.int32]
    sampling_units: NDArray[np.int32]
    """The units that can be drawn; one may be listed several times."""


@dataclass(frozen=True, eq=False)
class Forest:
    trees: tuple[NDArray[np.generic], ...]
    """Sizes, nodes, sets and probabilities, as defined in cpp/core/learners/forest/model.hpp."""
    n_classes: int
    """0 for regression."""
    importances: NDArray[np.float64]
    """Each column's mean fraction of a tree's in-bag decrease in impurity."""
    target_exponent: int = 0
    """Regression leaves hold the target divided by 2 to this power."""

    def predict_proba(
        self,
        table: BinnedTable,
        out_of_bag: NDArray[np.uint64] | None = None,
        n_jobs: int | None = None,
    ) -> NDArray[np.float64]:
        """Average all trees, or those for which a row is out-of-bag (NaN if there is none).

        For regression, the result has one column: the predicted target.
        """
        blocks = self._split_rows(table)
        shared_args = self, table.bins, out_of_bag
        return np.concatenate(
            list(map_blocks(Forest.predict_proba_rows, blocks, *shared_args, n_jobs=n_jobs))
        )

    def predict_proba_rows(
        self,
        bins: NDArray[np.uint8],
        out_of_bag: NDArray[np.uint64] | None,
        rows: slice | NDArray[np.integer],
    ) -> NDArray[np.float64]:
        """Return ``predict_proba`` for ``rows``, a slice or indices."""
        positions = np.r_[rows]
        votes = core.sum_votes(self.trees, self.n_classes, bins[rows], out_of_bag, positions)
        with np.errstate(invalid="ignore"):
            if not self.n_classes:
                return np.ldexp(votes[:, :1] / votes[:, 1:], self.target_exponent)
            votes /= np.einsum("ik->i", votes)[:, None]
        return votes

    def find_leaves(self, table: BinnedTable, n_jobs: int | None = None) -> NDArray[np.int32]:
        """Return rows x trees: the node index of each row's leaf."""
        blocks = self._split_rows(table)
        leaves = np.empty((table.n_rows, len(self.trees[0])), dtype=np.int32)
        results = map_blocks(_find_leaves, blocks, self.trees, table.bins, n_jobs=n_jobs)
        for rows, result in zip(blocks, results, strict=True):
            leaves[rows] = result
        return leaves

    def _split_rows(self, table: BinnedTable) -> list[slice]:
        if len(table.n_bins) != len(self.importances):
            raise ValueError(
                f"table has {len(table.n_bins)} columns, "
                f"but the forest was grown on {len(self.importances)}"
            )
        return split_for_prediction(table.n_rows, self.n_classes or 1)


def split_for_prediction(n_rows: int, n_classes: int) -> list[slice]:
    """Return large blocks of rows, because every block loads all trees into the cache."""
    return split_range(n_rows, max(min(n_rows // 4 + 1, 2**14, 2**18 // n_classes), 1024))


def make_sampler(
    table: BinnedTable,
    labels: Target,
    weights: NDArray[np.float64],
    *,
    groups: NDArray[np.generic] | None = None,
    duplicate_counts: NDArray[np.integer] | None = None,
) -> BootstrapSampler:
    """Make every row a unit, listed ``duplicate_counts`` times, or every group a unit, listed once.

    ``groups=table.row_hashes`` keeps duplicates together. Rows of weight zero are in no tree.
    """
    # The lower bound keeps a bag's total weight from underflowing.
    weights = np.maximum(weights / weights.max(), 1e-100) * (weights > 0)
    if groups is not None:
        unit_of_row = _rank_groups(groups)
        sampling_units = np.flatnonzero(np.bincount(unit_of_row, weights))
        if duplicate_counts is not None:
            weights = weights * duplicate_counts
    else:
        unit_of_row = np.arange(table.n_rows, dtype=np.int32)
        # Units are sorted by content, so that the forest does not depend on the row order.
        keys = labels.codes if isinstance(labels, Labels) else labels.values.view(np.uint64)
        sampling_units = np.argsort(table.row_hashes + keys.astype(np.uint64))
        sampling_units = sampling_units[weights[sampling_units] > 0]
        if duplicate_counts is not None:
            sampling_units = np.repeat(sampling_units, duplicate_counts[sampling_units])
    return BootstrapSampler(weights, unit_of_row, sampling_units.astype(np.int32))


def grow_forest(
    table: BinnedTable,
    labels: Target,
    sampler: BootstrapSampler,
    options: TreeOptions,
    *,
    n_trees: int,
    n_draws: int | None,
    generator: np.random.Generator,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> tuple[Forest, NDArray[np.uint64]]:
    """Return the forest, and the out-of-bag bit masks that ``predict_proba`` takes.

    Every tree draws ``n_draws`` sampling units with replacement; ``None`` takes each unit once.
    """
    seeds = generator.integers(2**64, size=n_trees, dtype=np.uint64)
    depth = min(options.max_depth or math.inf, math.log2(table.n_rows + 1))
    visits = table.n_rows * depth * (options.max_features + 1)
    blocks = [seeds[trees] for trees in _split_trees(n_trees, visits)]

    responses, target_exponent = _encode_responses(labels, sampler.weights)
    shared_args = table, table.varying_columns, responses, sampler, options, n_draws or 0
    results = map_blocks(_grow_trees, blocks, *shared_args, n_jobs=n_jobs, progress=progress)
    *array_blocks, gains = zip(*results, strict=True)
    # Each array's blocks are freed before the next array is allocated.
    *trees, out_of_bag = [np.concatenate(array_blocks.pop(0)) for _ in range(len(array_blocks))]
    importances = np.sum(gains, axis=0)
    importances /= importances.sum() or 1
    n_classes = labels.n_classes if isinstance(labels, Labels) else 0
    return Forest(tuple(trees), n_classes, importances, target_exponent), out_of_bag


def compute_out_of_bag_gains(
    forest: Forest,
    table: BinnedTable,
    target: Target,
    weights: NDArray[np.float64],
    out_of_bag: NDArray[np.uint64],
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """Return each column's out-of-bag decrease in impurity above chance, per tree and unit weight.

    Its expectation is zero for a column that is independent of ``target``, whatever its number of
    levels. The arguments are those that ``forest`` was grown with.
    """
    sizes, *arrays = forest.trees
    offsets = np.cumsum(np.insert(sizes, 0, 0, axis=0), axis=0).T
    visits = table.n_rows * math.log2(table.n_rows + 1)
    blocks = [
        (
            (
                sizes[trees],
                *(a[o[trees.start] : o[trees.stop]] for a, o in zip(arrays, offsets, strict=True)),
            ),
            out_of_bag[trees],
        )
        for trees in _split_trees(len(sizes), visits)
    ]
    shared_args = table.bins, _encode_responses(target, weights)[0], weights
    gains = list(map_blocks(_sum_out_of_bag_gains, blocks, *shared_args, n_jobs=n_jobs))
    return np.sum(gains, axis=0) / (len(sizes) * weights.sum())


def _rank_groups(groups: NDArray[np.generic]) -> NDArray[np.int32]:
    """Return dense ranks. Groups that count up from 0 are their own, which saves a sort."""
    if groups.dtype.kind == "i" and groups[0] == 0:
        steps = np.diff(groups)
        if steps.min(initial=0) >= 0 and steps.max(initial=0) <= 1:
            return groups.astype(np.int32)
    return np.unique(groups, return_inverse=True)[1].astype(np.int32)


def _split_trees(n_trees: int, visits_per_tree: float) -> list[slice]:
    min_trees = _MIN_VISITS_PER_BLOCK / visits_per_tree
    max_trees = _MAX_VISITS_PER_BLOCK / visits_per_tree
    return split_range(
        n_trees, math.ceil(min(max(n_trees / _TARGET_BLOCK_COUNT, min_trees), max_trees))
    )


def _encode_responses(target: Target, weights: NDArray[np.float64]) -> tuple[_Responses, int]:
    """Return the core's form of ``target``, and the power of two that scaled it below 1."""
    if isinstance(target, Labels):
        return (target.codes, target.n_classes, np.empty(0)), 0
    values = np.where(weights > 0, target.values, 0)
    exponent = math.frexp(np.abs(values).max())[1]
    return (np.zeros(len(values), dtype=np.int32), 1, np.ldexp(values, -exponent)), exponent


def _sum_out_of_bag_gains(
    bins: NDArray[np.uint8],
    responses: _Responses,
    weights: NDArray[np.float64],
    block: tuple[tuple[NDArray[np.generic], ...], NDArray[np.uint64]],
) -> NDArray[np.float64]:
    trees, out_of_bag = block
    return core.sum_out_of_bag_gains(trees, bins, out_of_bag, *responses, weights)


def _grow_trees(
    table: BinnedTable,
    columns: NDArray[np.intp],
    responses: _Responses,
    sampler: BootstrapSampler,
    options: TreeOptions,
    n_draws: int,
    seeds: NDArray[np.uint64],
) -> tuple[NDArray[np.generic], ...]:
    return core.grow_trees(
        table.bins,
        table.n_bins,
        table.is_categorical,
        columns,
        *responses,
        sampler.weights,
        sampler.unit_of_row,
        sampler.sampling_units,
        n_draws,
        options.max_features,
        min(options.max_depth or table.n_rows, table.n_rows),
        min(options.min_samples_leaf, table.n_rows),
        options.min_weight_fraction_leaf,
        options.random_thresholds,
        seeds,
    )


def _find_leaves(
    trees: tuple[NDArray[np.generic], ...], bins: NDArray[np.uint8], rows: slice
) -> NDArray[np.int32]:
    return core.find_leaves(trees, bins[rows])
