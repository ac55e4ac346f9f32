"""The per-class limit on the number of removed rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.training import TrainingSet
from noisecore.parallel import split_range
from noisecore.parallel.arrays import map_local_blocks
from noisecore.parameters import check_number
from noisecore.table import Labels
from noisecore.table.categories import find_category_codes

type ClassFractions = float | Mapping[Any, float]
"""One fraction for all classes, or one for each named label."""

_DEFAULT_FRACTION = 0.5
_ROWS_PER_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class NoiseScores:
    """A filter's per-row output, before the class limit."""

    scores: NDArray[np.float64]
    """Higher is more likely noise."""
    candidate_mask: NDArray[np.bool_]
    suggested_codes: NDArray[np.integer] | None = None
    """The predicted true class of each row, in the codes of the scored ``TrainingSet``."""
    tie_breaker: NDArray[np.float64] | None = None
    """Among equal scores, higher is removed first."""
    details: dict[str, NDArray[np.generic]] = field(default_factory=dict)
    """Additional columns for ``explain()``, each with a value for every row."""


def check_class_fractions(max_class_fraction: ClassFractions) -> ClassFractions:
    if not isinstance(max_class_fraction, Mapping):
        return check_number("max_class_fraction", max_class_fraction, 0, 1)
    return {
        label: check_number(f"max_class_fraction[{label!r}]", fraction, 0, 1)
        for label, fraction in max_class_fraction.items()
    }


def resolve_class_fractions(
    max_class_fraction: ClassFractions, classes: NDArray[Any]
) -> NDArray[np.float64]:
    """Return the fraction of each of ``classes``. A label that a mapping omits gets 0.5."""
    fractions = check_class_fractions(max_class_fraction)
    if not isinstance(fractions, Mapping):
        return np.full(len(classes), fractions)
    labels = classes.tolist()
    for label in fractions:
        if label not in labels:
            raise ValueError(
                f"max_class_fraction names {label!r}, which is not a label of y; the labels are "
                f"{', '.join(map(repr, labels[:10]))}{', ...' if len(labels) > 10 else ''}"
            )
    return np.array([fractions.get(label, _DEFAULT_FRACTION) for label in labels])


def compute_max_removed(
    class_counts: NDArray[np.intp],
    distinct_counts: NDArray[np.intp],
    class_fractions: NDArray[np.float64],
    min_class_size: int,
) -> NDArray[np.intp]:
    """Return the maximum number of rows to remove from each class."""
    max_removed = (class_counts * class_fractions + 1e-9).astype(np.intp)
    return np.where(distinct_counts < min_class_size, 0, max_removed)


class ClassRemovalLimit:
    """Selects the candidates to remove from a table in memory.

    ``labels`` has the input's class codes, which ``data`` may have in another order.
    """

    def __init__(self, data: TrainingSet, labels: Labels, n_jobs: int | None = 1) -> None:
        self.labels, self.duplicate_ids = labels, data.duplicate_ids
        self.input_codes = find_category_codes(data.labels.classes, labels.classes)
        """For each class code of ``data``, that in ``labels``."""
        order = data.canonical_order
        order = order if data.weights.all() else order[data.weights[order] > 0]
        # Duplicates get the same predictions, so they count once toward ``min_class_size``.

        def count_distinct(block: slice) -> NDArray[np.intp]:
            rows = order[max(block.start - 1, 0) : block.stop]
            ids, codes = self.duplicate_ids[rows], labels.codes[rows]
            is_first = np.r_[block.start == 0, (np.diff(ids) != 0) | (np.diff(codes) != 0)]
            return np.bincount(codes[is_first], minlength=labels.n_classes)

        blocks = split_range(len(order), _ROWS_PER_BLOCK)
        self.distinct_counts = np.sum(map_local_blocks(count_distinct, blocks, n_jobs), axis=0)

    def rank_rows(self, noise_scores: NoiseScores, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Sort ``rows`` by descending score, then by tie breaker, then by features and class."""
        tie_breaker = noise_scores.tie_breaker
        tie_keys: list[NDArray[np.float64]] = [] if tie_breaker is None else [-tie_breaker[rows]]
        content_keys = (
            np.argsort(self.input_codes)[self.labels.codes[rows]],
            self.duplicate_ids[rows],
        )
        keys = np.vstack([*content_keys, *tie_keys, -noise_scores.scores[rows]])
        return rows[np.lexsort(keys)]

    def select_removed(
        self, noise_scores: NoiseScores, max_removed: NDArray[np.intp]
    ) -> NDArray[np.bool_]:
        """Return the mask of the ``max_removed`` highest-ranked candidates of each class."""
        codes, noise_mask = self.labels.codes, noise_scores.candidate_mask.copy()
        candidate_counts = np.bincount(codes[noise_mask], minlength=len(max_removed))
        for code in np.flatnonzero(candidate_counts > max_removed):
            ranked_rows = self.rank_rows(noise_scores, np.flatnonzero(noise_mask & (codes == code)))
            noise_mask[ranked_rows[max_removed[code] :]] = False
        return noise_mask
