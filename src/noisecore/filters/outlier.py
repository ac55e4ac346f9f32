"""Remove the rows with the highest outlier scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from noisecore.ensemble.duplicates import find_split_rows
from noisecore.filters.base import RowFilter
from noisecore.filters.class_limit import ClassFractions, NoiseScores
from noisecore.kernels.training import TrainingSet
from noisecore.outliers.columns import describe_outlying_columns
from noisecore.outliers.dense import compute_centroid_distances
from noisecore.outliers.scores import (
    METHODS,
    UNSUPERVISED_METHODS,
    OutlierOption,
    draw_seed,
    make_single_class,
    score_task,
)
from noisecore.outliers.task import OutlierTask
from noisecore.outliers.thresholds import select_outliers
from noisecore.parameters import check_choice, check_number
from noisecore.table import Labels, encode_target
from noisecore.table.scaling import transform_to_quantiles
from noisecore.typing import CategoricalFeatures, RandomStateLike
lazy from noisecore import aggregation

_TIES = ("break", "keep", "remove")
_LABEL_COLUMNS = ("label", "rule", "neighbor_labels", "n_conflicting_twins", "conflicting_twins")


class OutlierFilter(RowFilter):
    """Remove the rows with the highest ``outlier_scores``.

    ``sample_weight`` is resampled with the rows, but does not affect the scores. If no method
    needs labels, ``y`` may be a numeric target; all rows then form one class. ``set_params``
    changes ``contamination`` and ``ties`` without a refit. A row that the class limits protect is
    not replaced by another.

    ``explain()`` adds ``outlying_columns``: up to three columns in which the row differs most
    from the nearest kept rows (of its class, if a method uses labels), with both values.

    Parameters
    ----------
    method : str or list of str
        One of the methods of ``outlier_scores``, or several to combine.
    contamination : "auto" or float in [0, 0.5]
        The fraction of all rows to remove, rounded to the nearest row. ``"auto"`` removes only the
        rows that are separated from the others, which may be none; with several methods, those
        that at least half of them select.
    ties : {"break", "keep", "remove"}
        The treatment of the scores at a fraction's threshold. ``"break"`` removes the rows farthest
        from their class centroid first, and keeps all same-class duplicates that the threshold
        would still separate. The other values keep or remove all tied rows.
    aggregation : str
        The method of ``aggregate_ranks`` that combines several methods.
    scaling : {"range", "quantile"}
        ``"quantile"`` scores each number's quantile in its column, so magnitudes do not matter.
    options : dict or None
        Options of ``outlier_scores``. Each is passed to all the methods that accept it.

    Attributes
    ----------
    noise_scores_ : ndarray of shape (n_samples,)
        The method's scores. For several, the fraction of the other rows that the consensus ranks
        as less outlying; ``explain()`` then shows each method's score.

    References
    ----------
    See ``outlier_scores``. The rules of ``contamination="auto"`` are our own formulation.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in [*range(100), 5000]], [0, 1] * 50 + [0]
    >>> nc.OutlierFilter("knn").fit(X, y).explain()["outlying_columns"].to_list()
    ['x0 = 5000 (typical: 94)']
    """

    _live_parameters = RowFilter._live_parameters | {"contamination", "ties"}
    _needs_canonical_order = True

    def __init__(
        self,
        method: str | Sequence[str] = "lof",
        contamination: Literal["auto"] | float = "auto",
        *,
        ties: Literal["break", "keep", "remove"] = "break",
        aggregation: str = "borda",
        scaling: Literal["range", "quantile"] = "range",
        options: Mapping[str, OutlierOption] | None = None,
        max_class_fraction: ClassFractions = 0.5,
        min_class_size: int = 10,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.contamination = contamination
        self.ties = ties
        self.aggregation = aggregation
        self.scaling = scaling
        self.options = options
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _encode_labels(self, y: Any, n_rows: int) -> Labels:
        if self._needs_labels():
            return super()._encode_labels(y, n_rows)
        target = encode_target(y, n_rows, min_classes=1)
        return target if isinstance(target, Labels) else make_single_class(n_rows)

    def _score_samples(self, data: TrainingSet) -> NoiseScores:
        methods = self._check_methods()
        self._check_threshold_parameters()
        if not isinstance(self.options, Mapping | None):
            raise ValueError(f"options must be a dict or None, got {self.options!r}")
        seed = draw_seed(self.random_state)
        task = OutlierTask.from_training_set(
            data, seed, self.n_jobs, self._get_progress_label("Outliers")
        )
        details: dict[str, Any] = score_task(task, methods, self._get_options())
        self._method_scores = {method: details[method] for method in methods}
        self._automatic_mask = self._select_outliers(data) if self.contamination == "auto" else None
        if len(methods) == 1:
            scores = details.pop(methods[0])
        else:
            scores = self._aggregate_scores([details[method] for method in methods], data, seed)
        centroid_distances = compute_centroid_distances(task.data.table, task.data.labels)[
            task.sorted_positions
        ]
        empty_mask = np.zeros(data.n_rows, dtype=bool)
        return self._update_candidates(
            NoiseScores(scores, empty_mask, tie_breaker=centroid_distances, details=details)
        )

    def _update_candidates(self, noise_scores: NoiseScores) -> NoiseScores:
        (fraction, ties), scores = self._check_threshold_parameters(), noise_scores.scores
        if fraction is None:
            return replace(noise_scores, candidate_mask=self._get_automatic_mask())
        removal_count = round(fraction * len(scores))
        if not removal_count:
            return replace(noise_scores, candidate_mask=np.zeros(len(scores), dtype=bool))
        threshold = np.partition(scores, -removal_count)[-removal_count]
        candidate_mask, tied_rows = scores > threshold, np.flatnonzero(scores == threshold)
        capacity = removal_count - np.count_nonzero(candidate_mask)
        if ties == "remove" or capacity == len(tied_rows):
            candidate_mask[tied_rows] = True
        elif ties == "break":
            codes, duplicate_ids = self._class_limit.labels.codes, self._class_limit.duplicate_ids
            tied_rows = self._class_limit.rank_rows(noise_scores, tied_rows)
            removed_rows, first_kept_row = tied_rows[:capacity], tied_rows[capacity]
            is_duplicate = duplicate_ids[removed_rows] == duplicate_ids[first_kept_row]
            is_same_class = codes[removed_rows] == codes[first_kept_row]
            candidate_mask[removed_rows] = ~(is_duplicate & is_same_class)
        return replace(noise_scores, candidate_mask=candidate_mask)

    def _select_outliers(self, data: TrainingSet) -> NDArray[np.bool_]:
        uses_values = self._get_options()["scaling"] != "quantile"
        mask = select_outliers(self._method_scores, data, uses_values, self.n_jobs)
        return mask & ~find_split_rows(data) if self._needs_labels() else mask

    def _get_automatic_mask(self) -> NDArray[np.bool_]:
        """After a fit with a fraction, it is computed from the stored features."""
        if self._automatic_mask is None:
            if (table := self._table) is None:
                raise ValueError('contamination="auto" needs a refit after forget_features()')
            data = TrainingSet(table, self._class_limit.labels, np.ones(table.n_rows))
            self._automatic_mask = self._select_outliers(data)
        return self._automatic_mask

    def _extend_explanation(self, columns: dict[str, Any]) -> dict[str, Any]:
        labels, table, rows = self._class_limit.labels, self._table, columns["row"]
        if labels.n_classes == 1:
            columns = {name: columns[name] for name in columns if name not in _LABEL_COLUMNS}
        if table is None:
            return columns
        options, scaled = self._get_options(), table
        if options["scaling"] == "quantile":
            scaled = transform_to_quantiles(table, n_jobs=self.n_jobs)
        groups = labels.codes * self._needs_labels()
        is_reference, scale = ~self._noise_scores.candidate_mask, bool(options.get("scale", True))
        descriptions = np.empty(len(rows), dtype=object)
        for group in np.unique(groups[rows]):
            is_member, reference_mask = groups[rows] == group, is_reference & (groups == group)
            descriptions[is_member] = describe_outlying_columns(
                table, scaled, rows[is_member], reference_mask, scale, self.n_jobs
            )
        return columns | {"outlying_columns": descriptions.tolist()}

    def _get_options(self) -> dict[str, OutlierOption]:
        return {"scaling": self.scaling, **(self.options or {})}

    def _needs_labels(self) -> bool:
        return not set(self._check_methods()) <= set(UNSUPERVISED_METHODS)

    def _check_methods(self) -> list[str]:
        methods = list(self.method) if isinstance(self.method, list | tuple) else [self.method]
        names = [check_choice("method", method, METHODS) for method in methods]
        if not names or len(set(names)) < len(names):
            raise ValueError(f"method must name one or more methods, each once, got {names!r}")
        if self.aggregation != "borda":
            check_choice("aggregation", self.aggregation, aggregation.METHODS)
        return names

    def _check_threshold_parameters(self) -> tuple[float | None, str]:
        """Return the fraction, which is ``None`` for ``"auto"``, and ``ties``."""
        ties = check_choice("ties", self.ties, _TIES)
        if isinstance(self.contamination, str):
            check_choice("contamination, if it is not a number,", self.contamination, ["auto"])
            return None, ties
        return check_number("contamination", self.contamination, 0, 0.5), ties

    def _aggregate_scores(
        self, scores: list[NDArray[np.float64]], data: TrainingSet, seed: int
    ) -> NDArray[np.float64]:
        order = data.canonical_order
        ranks = np.empty(data.n_rows, dtype=np.intp)
        ranks[order] = aggregation.aggregate_ranks(
            scores=np.array(scores)[:, order],
            method=self.aggregation,
            allow_ties=True,
            random_state=seed,
            n_jobs=self.n_jobs,
        ).ranks
        return (data.n_rows - np.bincount(ranks).cumsum()[ranks]) / (data.n_rows - 1)
