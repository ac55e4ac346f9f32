"""Remove the rows that their nearest neighbours contradict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.duplicates import find_split_rows
from noisecore.filters.base import RowFilter
from noisecore.filters.class_limit import ClassFractions, NoiseScores
from noisecore.kernels.neighborhoods import NeighborBlock, Neighborhoods, build_euclidean_index
from noisecore.kernels.neighbors import TIE_TOLERANCE
from noisecore.kernels.table_index import TableIndex
from noisecore.kernels.training import TrainingSet
from noisecore.outliers.dense import compute_centroid_distances
from noisecore.outliers.task import drop_constant_columns
from noisecore.parameters import check_choice, check_flag, check_integer
from noisecore.table.scaling import SCALINGS, transform_to_quantiles
from noisecore.typing import CategoricalFeatures

_METHODS = ("edited", "repeated", "all_k", "tomek")
_SCHEMES = ("majority", "all")
# Vote fractions are floating-point sums, so equal ones may differ in the last bits.
_DECIMALS = 10


class NeighborFilter(RowFilter):
    """Remove the rows whose nearest neighbours have other labels.

    The methods are edited nearest neighbours, its repeated and all-k forms, and Tomek links.
    Distance is Euclidean. Rows tied at the k-th distance divide the remaining neighbour weight
    equally, so row order does not matter. ``sample_weight`` scales a row's vote, but every row
    counts as one neighbour.

    Parameters
    ----------
    method : {"edited", "repeated", "all_k", "tomek"}
        ``"edited"`` removes the rows that their neighbours outvote. ``"repeated"`` repeats that
        on the remaining rows until none is. ``"all_k"`` removes a row that is outvoted for any
        number of neighbours up to ``n_neighbors``. ``"tomek"`` removes rows of different classes
        that are mutual nearest neighbours, unless a row's class has the majority among its
        equidistant nearest rows.
    n_neighbors : int
        The number of neighbours that vote. Tomek links always use one.
    scheme : {"majority", "all"}
        A row is outvoted if another class has more votes than its class, or any votes.
    keep_rarest : bool
        Whether to keep every row of the smallest class, as imbalanced-learn does.
    scale : bool
        Whether each numeric column is divided by its range.
    scaling : {"range", "quantile"}
        ``"quantile"`` first replaces each number with its quantile in the column, so that a heavy
        tail does not compress the other rows.

    Attributes
    ----------
    noise_scores_ : ndarray of shape (n_samples,)
        The fraction of the votes for other classes; its mean over k for ``"all_k"``. ``"tomek"``
        adds 1 for a link, and ``"repeated"`` adds more the earlier a row was outvoted. Among equal
        scores, the class limit removes the rows farthest from the class centroid first.

    References
    ----------
    D. Wilson (1972). Asymptotic properties of nearest neighbor rules using edited data. IEEE
    Transactions on Systems, Man, and Cybernetics 2(3), 408-421.

    I. Tomek (1976). An experiment with the edited nearest-neighbor rule. IEEE Transactions on
    Systems, Man, and Cybernetics 6(6), 448-452.

    I. Tomek (1976). Two modifications of CNN. IEEE Transactions on Systems, Man, and Cybernetics 6,
    769-772.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in [*range(20), *range(30, 50)]], [0] * 20 + [1] * 20
    >>> y[7] = 1
    >>> nc.NeighborFilter().fit(X, y).rank_flagged()
    array([7])
    """

    _needs_canonical_order = True

    def __init__(
        self,
        method: Literal["edited", "repeated", "all_k", "tomek"] = "edited",
        n_neighbors: int = 3,
        *,
        scheme: Literal["majority", "all"] = "majority",
        keep_rarest: bool = False,
        scale: bool = True,
        scaling: Literal["range", "quantile"] = "range",
        max_class_fraction: ClassFractions = 0.5,
        min_class_size: int = 10,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.n_neighbors = n_neighbors
        self.scheme = scheme
        self.keep_rarest = keep_rarest
        self.scale = scale
        self.scaling = scaling
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _score_samples(self, data: TrainingSet) -> NoiseScores:
        method = check_choice("method", self.method, _METHODS)
        k = min(check_integer("n_neighbors", self.n_neighbors), data.n_rows - 1)
        check_choice("scheme", self.scheme, _SCHEMES)
        is_eligible = ~find_split_rows(data)
        if check_flag("keep_rarest", self.keep_rarest):
            is_eligible &= data.labels.codes != self._find_rarest_class(data)
        table = drop_constant_columns(data.table)
        if check_choice("scaling", self.scaling, SCALINGS) == "quantile":
            table = transform_to_quantiles(table, n_jobs=self.n_jobs)
        data = TrainingSet(table, data.labels, data.weights / data.weights.max())
        index = build_euclidean_index(table, check_flag("scale", self.scale))
        if method == "repeated":
            noise_scores = self._edit_repeatedly(data, index, k, is_eligible)
        elif method == "tomek":
            noise_scores = self._find_tomek_links(data, index)
        else:
            noise_scores = self._edit_once(
                data, index, range(1, k + 1) if method == "all_k" else [k]
            )
        centroid_distances = compute_centroid_distances(table, data.labels).round(_DECIMALS)
        return replace(
            noise_scores,
            candidate_mask=noise_scores.candidate_mask & is_eligible,
            tie_breaker=centroid_distances,
        )

    def _find_rarest_class(self, data: TrainingSet) -> int:
        """Prefer the classes of ``min_class_size``, or a mistyped label would be the rarest."""
        limit, counts = self._class_limit, data.labels.counts
        is_small = limit.distinct_counts[limit.input_codes] < self.min_class_size
        # A small class is protected anyway, so it is the rarest only beside one other class.
        is_skipped = is_small if np.count_nonzero(~is_small) > 1 else False
        return int(np.where(is_skipped | (counts == 0), np.inf, counts).argmin())

    def _make_neighborhoods(self, index: TableIndex, k: int, cache: bool = False) -> Neighborhoods:
        return Neighborhoods(index, k, self.n_jobs, self._get_progress_label("Neighbours"), cache)

    def _edit_once(
        self, data: TrainingSet, index: TableIndex, neighbor_counts: Sequence[int]
    ) -> NoiseScores:
        label_indices = np.arange(data.n_rows), data.labels.codes
        scores, is_outvoted = np.zeros(data.n_rows), np.zeros(data.n_rows, dtype=bool)
        for k in neighbor_counts:
            fractions = _compute_vote_fractions(self._make_neighborhoods(index, k), data)
            scores += (1 - fractions[label_indices]) / len(neighbor_counts)
            required_fractions = 1 if self.scheme == "all" else fractions.max(axis=1)
            is_outvoted |= fractions[label_indices] < required_fractions
        return _make_noise_scores(scores.round(_DECIMALS), is_outvoted, fractions, data)

    def _edit_repeatedly(
        self, data: TrainingSet, index: TableIndex, k: int, is_eligible: NDArray[np.bool_]
    ) -> NoiseScores:
        first_round = last_round = self._edit_once(data, index, [k])
        rows, rounds = np.arange(data.n_rows), np.zeros(data.n_rows, dtype=np.intp)
        while (is_removed := last_round.candidate_mask & is_eligible[rows]).any():
            rounds[rows[is_removed]] = rounds.max() + 1
            if len(rows := rows[~is_removed]) < 2:
                break
            remaining = data.take_rows(rows)
            index = build_euclidean_index(remaining.table, self.scale, bounds=data.table.bounds)
            last_round = self._edit_once(remaining, index, [k])
        round_offsets = np.where(rounds, 2 * (rounds.max() + 1 - rounds), 0)
        return replace(
            first_round,
            scores=first_round.scores + round_offsets,
            candidate_mask=rounds > 0,
            details={"round": rounds},
        )

    def _find_tomek_links(self, data: TrainingSet, index: TableIndex) -> NoiseScores:
        neighborhoods, labels = self._make_neighborhoods(index, 1, cache=True), data.labels
        radii = neighborhoods.compute_radii() + TIE_TOLERANCE * index.distance_unit
        point_class_weights = neighborhoods.sum_class_weights(labels, data.weights)

        def select_mutual(block: NeighborBlock) -> NDArray[np.float64]:
            points = block.neighbors.points
            return (
                point_class_weights[points] * (block.neighbors.distances <= radii[points])[:, None]
            )

        label_indices = np.arange(data.n_rows), labels.codes
        mutual_weights = neighborhoods.sum_terms(select_mutual)[index.point_of_row]
        mutual_weights[label_indices] = 0
        fractions = _compute_vote_fractions(neighborhoods, data)
        label_fractions, other_fractions = fractions[label_indices], fractions.copy()
        other_fractions[label_indices] = 0
        is_linked = mutual_weights.any(axis=1) & (label_fractions <= other_fractions.max(axis=1))
        return _make_noise_scores(1 - label_fractions + is_linked, is_linked, fractions, data)


def _compute_vote_fractions(neighborhoods: Neighborhoods, data: TrainingSet) -> NDArray[np.float64]:
    """Return rows x classes. If all neighbours have zero weight, the row's class gets 1."""
    votes = np.maximum(neighborhoods.compute_votes(data.labels, data.weights), 0)
    rows_without_votes = np.flatnonzero(
        votes.sum(axis=1) < 10.0**-_DECIMALS * data.weights + 1e-300
    )
    votes[rows_without_votes, data.labels.codes[rows_without_votes]] = 1
    return (votes / votes.sum(axis=1, keepdims=True)).round(_DECIMALS)


def _make_noise_scores(
    scores: NDArray[np.float64],
    candidate_mask: NDArray[np.bool_],
    fractions: NDArray[np.float64],
    data: TrainingSet,
) -> NoiseScores:
    codes = data.labels.codes
    is_label_majority = fractions[np.arange(data.n_rows), codes] == fractions.max(axis=1)
    return NoiseScores(
        scores, candidate_mask, np.where(is_label_majority, codes, fractions.argmax(axis=1))
    )
