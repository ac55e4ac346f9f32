"""Apply the treatments to the training rows of one split."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import has_fit_parameter

from noisecore.ensemble.adapter import FrameTable, apply_sampler, clone_with_seed, convert_input
from noisecore.ensemble.weights import accepts_weights, fit_weighted
from noisecore.evaluation.treatments import Treatment
from noisecore.filters import IterativePartitioningFilter
from noisecore.filters.base import RowFilter
from noisecore.filters.label_noise.inputs import UNVERIFIED
from noisecore.kernels.training import TrainingSet
from noisecore.parameters import check_integer
from noisecore.table import Labels, Table
from noisecore.table.containers import wrap_native


@dataclass(frozen=True, eq=False)
class TreatedSet:
    data: TrainingSet
    """The rows to train on, with all columns."""
    flagged_mask: NDArray[np.bool_]
    """The input rows that the filter flagged."""
    column_mask: NDArray[np.bool_]

    @cached_property
    def digest(self) -> bytes:
        """Equal for equal training inputs, whose models are then fitted only once."""
        data, digest = self.data, hashlib.blake2b(self.column_mask.tobytes())
        for array in data.labels.codes, data.weights, data.table.numeric, data.table.codes:
            digest.update(np.ascontiguousarray(array).view(np.uint8).ravel().data)
        return digest.digest()

    def select_columns(self, data: TrainingSet) -> TrainingSet:
        if self.column_mask.all():
            return data
        return TrainingSet(_take_columns(data.table, self.column_mask), data.labels, data.weights)


@dataclass(frozen=True, eq=False)
class TreatmentRunner:
    """Filters that differ only in their action, thresholds or ``max_iter`` share one fit."""

    treatments: Sequence[Treatment]
    data: TrainingSet
    verified_codes: NDArray[np.int32]
    seed: int
    n_jobs: int | None
    _fitted_filters: dict[Hashable, Any] = field(default_factory=dict)
    _column_masks: dict[Hashable, NDArray[np.bool_]] = field(default_factory=dict)

    def apply(self, treatment: Treatment) -> TreatedSet:
        data, flagged_mask = self._apply_filter(treatment.row_filter)
        if not data.weights.any():
            raise ValueError("a filter removed every training row")
        filtered = TreatedSet(data, flagged_mask, np.ones(data.table.n_columns, dtype=bool))
        if treatment.selector is None:
            return filtered
        key = filtered.digest, _make_fit_key(treatment.selector)
        if key not in self._column_masks:
            self._column_masks[key] = self._fit_selector(treatment.selector, data)
        return TreatedSet(data, flagged_mask, self._column_masks[key])

    @cached_property
    def _corrected_data(self) -> TrainingSet:
        return correct_labels(self.data, self.verified_codes)

    def _apply_filter(self, row_filter: Any) -> tuple[TrainingSet, NDArray[np.bool_]]:
        data = self._corrected_data
        if row_filter is None:
            return data, np.zeros(data.n_rows, dtype=bool)
        if not isinstance(row_filter, RowFilter):
            rows = apply_sampler(clone_with_seed(row_filter, self.seed, self.n_jobs), data)
            return data.take_rows(rows), np.bincount(rows, minlength=data.n_rows) == 0
        options = {}
        verified_rows = np.flatnonzero(self.verified_codes != UNVERIFIED)
        if len(verified_rows) and has_fit_parameter(row_filter, "verified_labels"):
            # The filter learns from the difference between the original and the verified labels.
            data, labels = self.data, data.labels.classes[self.verified_codes[verified_rows]]
            options["verified_labels"] = dict(
                zip(verified_rows.tolist(), labels.tolist(), strict=True)
            )
        fitted_filter = self._fit_filter(row_filter, data, options)
        if isinstance(row_filter, IterativePartitioningFilter):
            iterations = fitted_filter.removed_in_
            flagged_mask = (iterations > 0) & (iterations <= row_filter.max_iter)
            return data.take_rows(~flagged_mask), flagged_mask
        names = _get_threshold_parameters(row_filter)
        fitted_filter.set_params(**{name: getattr(row_filter, name) for name in names})
        resampled = fitted_filter.resample(data.table, data.labels, data.weights)
        return TrainingSet(*resampled), fitted_filter.noise_mask_

    def _fit_filter(self, row_filter: RowFilter, data: TrainingSet, options: dict[str, Any]) -> Any:
        key = _make_fit_key(row_filter)
        if key not in self._fitted_filters:
            copy = clone_with_seed(row_filter, self.seed, self.n_jobs)
            if isinstance(row_filter, IterativePartitioningFilter):
                copy.max_iter = max(
                    check_integer("max_iter", other.max_iter)
                    for other, _ in self.treatments
                    if other is not None and _make_fit_key(other) == key
                )
            self._fitted_filters[key] = copy.fit(data.table, data.labels, data.weights, **options)
        return self._fitted_filters[key]

    def _fit_selector(self, selector: Any, data: TrainingSet) -> NDArray[np.bool_]:
        copy = clone_with_seed(selector, self.seed, self.n_jobs)
        data = data if data.weights.all() else data.take_rows(data.weights > 0)
        weights = data.weights if (data.weights != 1).any() and accepts_weights(copy) else None
        fit_weighted(copy, *convert_input(copy, data.table, data.labels), weights)
        mask = copy.get_support()
        # No learner accepts zero columns, so a selector that finds none leaves the table unchanged.
        return mask if mask.any() else ~mask


def correct_labels(data: TrainingSet, verified_codes: NDArray[np.int32]) -> TrainingSet:
    codes = np.where(verified_codes == UNVERIFIED, data.labels.codes, verified_codes)
    return TrainingSet(data.table, Labels(data.labels.classes, codes), data.weights)


def _take_columns(table: Table, mask: NDArray[np.bool_]) -> Table:
    subset = table.take_columns(mask)
    if not isinstance(table, FrameTable):
        return subset
    frame, columns = table.frame, np.flatnonzero(mask).tolist()
    is_pandas = hasattr(frame, "iloc")
    frame = frame.iloc[:, columns] if is_pandas else wrap_native(frame)[:, columns].to_native()
    return FrameTable(subset.schema, subset.numeric, subset.codes, frame, table.positions)


def _get_threshold_parameters(estimator: Any) -> set[str]:
    """Return the names of the parameters that can change without refitting."""
    if isinstance(estimator, IterativePartitioningFilter):
        return {"max_iter"}
    if not isinstance(estimator, RowFilter):
        return set()
    return estimator._live_parameters & estimator.get_params().keys()


def _make_fit_key(estimator: Any) -> tuple[Any, ...]:
    threshold_parameters = _get_threshold_parameters(estimator)
    return type(estimator), *(
        (type(value), value) if isinstance(value, str | Number) else id(value)
        for name, value in estimator.get_params(deep=False).items()
        if name not in threshold_parameters
    )
