"""Stratified folds that keep duplicates together."""

import numpy as np
from numpy.typing import NDArray

from noisecore.table import Labels


def assign_folds(
    groups: NDArray[np.integer], labels: Labels, n_folds: int, generator: np.random.Generator
) -> NDArray[np.intp]:
    """Return a fold index per row, equal for rows with the same value in ``groups``.

    Each class is distributed as evenly as its groups allow; a group with several labels belongs to
    the rarest. With fewer groups than ``n_folds``, or one very large group, some folds are empty.
    """
    group_sizes = np.bincount(groups)
    frequency_ranks = np.argsort(np.argsort(labels.counts, stable=True))
    strata = np.full(len(group_sizes), labels.n_classes)
    np.minimum.at(strata, groups, frequency_ranks[labels.codes])

    order = generator.permutation(np.flatnonzero(group_sizes))
    order = order[
        np.argsort(strata[order].astype(np.min_scalar_type(labels.n_classes)), stable=True)
    ]
    folds = np.zeros(len(group_sizes), dtype=np.intp)
    for class_groups in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        # Concatenate the class's groups, and assign each to the fold that contains its midpoint.
        end_offsets = np.cumsum(group_sizes[class_groups])
        fold_indices = (
            (2 * end_offsets - group_sizes[class_groups]) * n_folds // (2 * end_offsets[-1])
        )
        folds[class_groups] = (fold_indices + generator.integers(n_folds)) % n_folds
    return folds[groups]
