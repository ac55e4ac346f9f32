"""The ``LabelNoiseFilter`` estimator."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from noisecore.distributed import is_distributed
from noisecore.ensemble.weights import check_caller_accepts_weights
from noisecore.filters.base import RowFilter, RowSelection
from noisecore.filters.class_limit import ClassFractions, NoiseScores, compute_max_removed
from noisecore.filters.label_noise.actions import ACTIONS, Resampling, replace_labels
from noisecore.filters.label_noise.cases import make_cases
from noisecore.filters.label_noise.decisions import RowDecisions
from noisecore.filters.label_noise.detection import Detector, fit_detector
from noisecore.filters.label_noise.inputs import (
    UNVERIFIED,
    encode_known_labels,
    encode_probabilities,
    encode_verified_labels,
    make_group_folds,
)
from noisecore.filters.label_noise.posterior import MAX_REMOVAL_VARIANCE, ErrorModel, Posterior
from noisecore.filters.label_noise.predictors import OutOfSampleTrainer
from noisecore.filters.label_noise.prior import MIN_Z_SCORE
from noisecore.filters.label_noise.true_labels import TrueLabelModel
from noisecore.filters.result import FilterResult
from noisecore.kernels.training import TrainingSet
from noisecore.parallel.arrays import take_values
from noisecore.parameters import check_choice, check_integer, check_number, make_generator
from noisecore.table import Labels, encode_weights
from noisecore.typing import (
    CategoricalFeatures,
    ColumnLike,
    RandomStateLike,
    TableLike,
    TargetLike,
)
lazy from noisecore.distributed.frames import encode_for_fit, reject_arguments
lazy from noisecore.distributed.runner import DaskRunner
lazy from noisecore.filters.label_noise.chunked_fit import ChunkedFit
lazy from noisecore.filters.label_noise.chunked_result import ChunkedResult

_TABLE_STATE = {"_chunked", "_dask_input", "_soft_labels", "_table", "_decisions", "_models"}


class LabelNoiseFilter(RowFilter):
    """Estimate the probability that each label is wrong, and act on the errors that are evident.

    Forests and linear models predict each row without it or its duplicates. Where the classes are
    nearly separable, that identifies the errors. Where they overlap, an error looks like a hard
    row, so nothing is flagged until some labels have been verified.

    ``set_params`` changes ``action``, ``threshold`` and the class limits without a refit.

    Parameters
    ----------
    action : {"remove", "relabel", "weight", "soft"}, default="remove"
        What ``fit_resample`` does with a row of ``noise_mask_``: drop it, give it its suggested
        label, or multiply its weight by the probability that its label is right. ``"soft"``
        outputs every row once for each class, weighted by ``soft_labels_``. The last two always
        return weights.
    threshold : "auto" or float, default="auto"
        Rows with a higher error probability are flagged. ``"auto"`` is 1 without evidence, and
        falls towards 0.5 as separable classes or verified labels determine the probabilities.
    n_estimators : int, default=100
        The trees in each forest of the second pass. The first pass grows half as many. A table of
        over 4,000 rows needs fewer for as many out-of-bag votes, and gets fewer.

    Attributes
    ----------
    noise_mask_ : ndarray of bool, shape (n_samples,)
        The flagged rows, whatever the action. A verified row is never flagged.
    review_mask_ : ndarray of bool, shape (n_samples,)
        The wider list of unverified rows that a person should check.
    verified_mask_ : ndarray of bool, shape (n_samples,)
        The rows with a verified label.
    corrected_mask_ : ndarray of bool, shape (n_samples,)
        The rows whose verified label differs from ``y``. Every action keeps them, with that label.
    error_probabilities_, noise_scores_ : ndarray, shape (n_samples,)
        The probability that each label in ``y`` is wrong: 0 or 1 for a verified row.
    suggested_labels_ : ndarray, shape (n_samples,)
        The most probable other class in ``review_mask_``; else the verified label or that in ``y``.
    soft_labels_ : ndarray, shape (n_samples, n_classes)
        A training target that mixes the label with out-of-sample predictions. Rows sum to 1.
    noise_rates_ : ndarray, shape (n_classes,)
        For each of ``classes_``, the estimated fraction of its labels that are wrong.
    noise_rate_intervals_ : ndarray, shape (n_classes, 2)
        The 90% intervals of those rates.
    threshold_ : float
        The threshold in use.
    explained_fraction_ : float
        The fraction of the true classes' variance that the features explain.
    is_informative_ : bool
        Whether the features predict the labels better than chance.
    is_identifiable_ : bool
        Whether they separate the classes well enough to flag a row without verified labels.
    sample_indices_ : ndarray of shape (n_kept,)
        The positions of the rows to keep, ascending. Only ``"remove"`` omits any.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(500, 8, random_state=0)
    >>> noise = nc.LabelNoiseFilter(random_state=0).fit(X, y)
    >>> batch = noise.select_review_batch(20)
    >>> int(noise.update_verified_labels({row: y[row] for row in batch}).verified_mask_.sum())
    20
    """

    _live_parameters: ClassVar[set[str]] = RowFilter._live_parameters | {"action", "threshold"}
    _chunked: ChunkedFit | None = None

    def __init__(
        self,
        action: Literal["remove", "relabel", "weight", "soft"] = "remove",
        *,
        threshold: Literal["auto"] | float = "auto",
        n_estimators: int = 100,
        max_class_fraction: ClassFractions = 0.5,
        min_class_size: int = 5,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.action = action
        self.threshold = threshold
        self.n_estimators = n_estimators
        self.max_class_fraction = max_class_fraction
        self.min_class_size = min_class_size
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ColumnLike | None = None,
        *,
        verified_labels: Mapping[int, Hashable] | None = None,
        groups: ColumnLike | None = None,
        probabilities: TableLike | None = None,
    ) -> Self:
        """Score every row. ``sample_weight`` weights the rows that train the predictors.

        ``verified_labels`` maps row positions to labels that a person has checked. Rows with the
        same value in ``groups`` take no part in each other's predictions. ``probabilities``
        replaces the built-in predictors: rows x sorted classes, from models that did not see the
        row, as ``cross_val_predict(..., method="predict_proba")`` returns them.

        ``X`` may be a Dask DataFrame, with a Dask Series or the name of a column as ``y``. The
        predictors are then fitted on a sample, and the per-row attributes are Dask arrays.
        """
        self._check_action_parameters()
        # The previous fit may hold a table of the other kind, and results on a cluster.
        for name in [name for name in vars(self) if name in _TABLE_STATE or name.endswith("_")]:
            delattr(self, name)
        options = {"groups": groups, "probabilities": probabilities}
        if not is_distributed(X):
            return self._fit(X, y, sample_weight, verified_labels=verified_labels, **options)
        reject_arguments(sample_weight=sample_weight, **options)
        self._fit_chunked(X, y, {} if verified_labels is None else verified_labels)
        return self

    def fit_resample(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ColumnLike | None = None,
        *,
        verified_labels: Mapping[int, Hashable] | None = None,
        groups: ColumnLike | None = None,
        probabilities: TableLike | None = None,
    ) -> tuple[Any, ...]:
        """Fit, and return ``resample`` of the same arguments."""
        check_caller_accepts_weights(sample_weight is not None or self.action in ("weight", "soft"))
        options: dict[str, Any] = {"groups": groups, "probabilities": probabilities}
        self.fit(X, y, sample_weight, verified_labels=verified_labels, **options)
        return self._resample_unchecked(X, y, sample_weight)

    def update_verified_labels(self, verified_labels: Mapping[int, Hashable]) -> Self:
        """Add verified labels by row position, and recalibrate without refitting the predictors.

        A new label replaces a row's earlier one, and ``None`` withdraws it.
        """
        self._get_models()
        if self._chunked:
            self._chunked.add_verified_labels(verified_labels)
            self._calibrate_chunked(self._chunked)
        else:
            labels = self._true_label_model.labels
            self._calibrate(encode_verified_labels(verified_labels, labels, self._verified_codes))
        self._apply_live_parameters()
        return self

    def select_review_batch(
        self, batch_size: int, strategy: Literal["calibrate", "greedy"] = "calibrate"
    ) -> NDArray[np.intp]:
        """Return the positions of the next rows to verify; fewer if fewer are unverified.

        ``"calibrate"`` selects the rows that teach most about the others, and ``"greedy"`` the
        most probable errors.
        """
        error_model = self._get_models()[1]
        count, cases = check_integer("batch_size", batch_size), np.arange(0)
        if check_choice("strategy", strategy, ("calibrate", "greedy")) == "calibrate":
            cases = error_model.select_informative_cases(self._posterior, count)
        if self._chunked:
            return self._chunked.select_review_batch(cases, count)
        rows = np.flatnonzero(~self.verified_mask_)
        count = min(count, len(rows))
        batch, case_of_row = rows[:0], self._true_label_model.case_of_row
        if len(cases):
            members = np.flatnonzero(np.isin(case_of_row, cases, kind="table"))
            first_members = members[np.unique(case_of_row[members], return_index=True)[1]]
            batch = first_members[np.argsort(np.argsort(cases))]
        if (count := count - len(batch)) == 0:
            return batch
        rows = np.setdiff1d(rows, batch, assume_unique=True)
        errors = self.error_probabilities_[rows]
        rows = rows[errors >= np.partition(errors, -count)[-count]]
        return np.r_[batch, self._class_limit.rank_rows(self._noise_scores, rows)[:count]]

    def predict_error_probability(
        self, X: TableLike, y: ColumnLike, *, probabilities: TableLike | None = None
    ) -> NDArray[np.float64]:
        """Return the probability that each label is wrong, for rows that had no part in the fit.

        After a fit with ``probabilities``, pass those of the new rows.
        """
        detector, table = self._get_models()[0], self._encode_for_predict(X)
        labels, encoder = encode_known_labels(y, self.classes_, table.n_rows), self._encoder
        inputs = detector.describe_rows(
            encoder.encode_table(table, self.n_jobs).bins,
            encoder.encode_labels(labels),
            None if probabilities is None else self._encode_probabilities(probabilities, labels),
            self.n_jobs,
        )
        return self._posterior.calibration.predict(inputs, self.n_jobs)

    @property
    def soft_labels_(self) -> NDArray[np.float64]:
        return vars(self)["_soft_labels"] if self._chunked else self._decisions.soft_labels

    def get_resampling(self) -> Resampling:
        """Return the positions, class codes and weight factors that ``resample`` outputs."""
        check_is_fitted(self)
        if self._chunked:
            raise ValueError("after a fit on a Dask DataFrame, use resample(), which is lazy")
        return self._decisions.make_resampling(self.action, self.noise_mask_)

    def resample(
        self, X: TableLike, y: TargetLike, sample_weight: ColumnLike | None = None
    ) -> tuple[Any, ...]:
        """Apply the action to the fitted ``X`` and ``y``, and to the weights if there are any."""
        if self._chunked:
            return self._get_result().resample(X, y, sample_weight)
        indices, codes, factors = self.get_resampling()
        result = replace(self._make_in_memory_result(self._noise_scores), kept_indices=indices)
        X, output_y, *weights = result.resample(X, y, sample_weight)
        if self.action in ("relabel", "soft") or self.corrected_mask_.any():
            output_y = replace_labels(y, self._true_label_model.labels, indices, codes)
        if factors is not None:
            weights = [factors * encode_weights(sample_weight, len(self.noise_mask_))[indices]]
        return X, output_y, *weights

    def explain(self, rows: RowSelection | None = None) -> Any:
        """As in every filter, with ``error_probability``. ``removed`` is named after the action.

        ``explain(review_mask_)`` describes the review list.
        """
        if self._chunked:
            return super().explain(rows)
        frame = nw.from_native(super().explain(rows))
        return frame.rename({"removed": ACTIONS[self.action]}).to_native()

    def forget_features(self) -> Self:
        """Also delete the predictors, which hold features. The fitted attributes stay."""
        self._models: tuple[Detector, ErrorModel] | None = None
        return super().forget_features()

    def _score_samples(
        self,
        data: TrainingSet,
        verified_labels: Mapping[int, Hashable] | None = None,
        groups: ColumnLike | None = None,
        probabilities: TableLike | None = None,
    ) -> NoiseScores:
        n_trees = check_integer("n_estimators", self.n_estimators)
        verified = {} if verified_labels is None else verified_labels
        verified_codes = encode_verified_labels(verified, data.labels, None)
        if groups is not None and probabilities is not None:
            raise ValueError("groups applies to the built-in predictors; omit it or probabilities")
        generator = make_generator(self.random_state)
        folds = None if groups is None else make_group_folds(groups, data, generator)
        cases = make_cases(data, self.n_jobs, folds=folds, merge_rows=probabilities is None)
        self._encoder, stored = cases.encoder, None
        if probabilities is not None:
            stored = self._encode_probabilities(probabilities, data.labels)
            stored = stored[np.argsort(cases.case_of_row)]
        trainer = OutOfSampleTrainer(
            cases, generator, self.n_jobs, self._get_progress_label("Label noise")
        )
        detector, inputs, class_probabilities = fit_detector(trainer, n_trees, stored)

        prior = detector.prior_model
        self._set_models(detector, ErrorModel(cases, inputs, prior.identifiability))
        self._true_label_model = TrueLabelModel(
            data.labels,
            class_probabilities,
            cases.case_of_row,
            cases.encoder.modelled_codes,
            prior.identifiability,
        )
        self._calibrate(verified_codes)
        return self._select_candidates()

    def _fit_chunked(self, X: Any, y: Any, verified_labels: Mapping[int, Hashable]) -> None:
        self._check_class_limit()
        n_trees = check_integer("n_estimators", self.n_estimators)
        generator, runner = make_generator(self.random_state), DaskRunner(self.n_jobs, self.verbose)
        chunked = ChunkedFit(encode_for_fit(self, X, y, runner), runner)
        self._resolve_class_limit(chunked.classes)
        chunked.add_verified_labels(verified_labels)
        progress = self._get_progress_label("Label noise")
        self._set_models(*chunked.fit_models(n_trees, generator, self.n_jobs, progress))
        self._encoder, self._chunked, self._dask_input = chunked.encoder, chunked, (X, y)
        self._calibrate_chunked(chunked)
        self._apply_live_parameters()

    def _set_models(self, detector: Detector, error_model: ErrorModel) -> None:
        prior, self._models = detector.prior_model, (detector, error_model)
        self.explained_fraction_ = prior.explained_fraction
        self.is_informative_ = prior.z_score > MIN_Z_SCORE
        self.is_identifiable_ = 1 - prior.identifiability < MAX_REMOVAL_VARIANCE

    def _calibrate(self, verified_codes: NDArray[np.int32]) -> None:
        self._true_label_model = model = self._true_label_model.fit_confusions(verified_codes)
        self._verified_codes, rows = verified_codes, np.flatnonzero(verified_codes != UNVERIFIED)
        is_error = verified_codes[rows] != model.labels.codes[rows]
        self._set_posterior(self._get_models()[1].compute_posterior(rows, is_error, self.n_jobs))
        self.error_probabilities_ = take_values(
            self._posterior.errors, model.case_of_row, self.n_jobs
        )
        self.error_probabilities_[rows] = is_error

    def _calibrate_chunked(self, chunked: ChunkedFit) -> None:
        detector, error_model = self._get_models()
        chunked.calibrate(detector.projection, error_model, self.n_jobs)
        self._set_posterior(chunked.posterior)

    def _set_posterior(self, posterior: Posterior) -> None:
        self._posterior = posterior
        self.noise_rates_, self.noise_rate_intervals_ = posterior.rates, posterior.rate_intervals

    def _resolve_threshold(self) -> float:
        threshold = self._check_action_parameters()
        return self._posterior.removal_threshold if threshold is None else threshold

    def _select_candidates(self) -> NoiseScores:
        model, errors = self._true_label_model, self.error_probabilities_
        self.threshold_ = self._resolve_threshold()
        self._decisions = decisions = RowDecisions(
            model, errors, self._verified_codes, self.threshold_, self._posterior.review_threshold
        )
        self.verified_mask_ = decisions.verified_mask
        self.corrected_mask_ = decisions.corrected_mask
        self.review_mask_ = decisions.review_mask
        self.suggested_labels_ = model.labels.classes[decisions.suggested_codes]
        details: dict[str, Any] = {"error_probability": errors}
        return NoiseScores(
            errors, decisions.candidate_mask, decisions.suggested_codes, None, details
        )

    def _apply_live_parameters(self) -> None:
        if not (chunked := self._chunked):
            return super()._apply_live_parameters()
        self.threshold_ = self._resolve_threshold()
        max_removed = compute_max_removed(
            chunked.class_counts,
            chunked.distinct_counts,
            *self._resolve_class_limit(chunked.classes),
        )
        chunked.apply_threshold(self.threshold_, self.action, max_removed)
        for name, array in chunked.make_arrays().items():
            setattr(self, name, array)
        self._set_class_attributes(chunked.classes, chunked.distinct_counts)

    def _get_result(self) -> FilterResult:
        if not (chunked := self._chunked):
            return super()._get_result()
        decisions = chunked.make_decisions()
        return ChunkedResult(chunked.table, decisions, chunked.rule, *self._dask_input)

    def _update_candidates(self, noise_scores: NoiseScores) -> NoiseScores:
        return self._select_candidates()

    def _apply_class_limit(self, noise_scores: NoiseScores) -> None:
        super()._apply_class_limit(noise_scores)
        if self.action != "remove":
            self.sample_indices_ = np.arange(len(self.noise_mask_))

    def _check_action_parameters(self) -> float | None:
        """Validate ``action``, and return ``threshold``, or ``None`` if it is automatic."""
        check_choice("action", self.action, ACTIONS)
        if isinstance(self.threshold, str):
            check_choice("threshold, if it is not a number,", self.threshold, ["auto"])
            return None
        return check_number("threshold", self.threshold, 0, 1)

    def _encode_probabilities(
        self, probabilities: TableLike, labels: Labels
    ) -> NDArray[np.float64]:
        codes = self._encoder.modelled_codes
        return encode_probabilities(probabilities, labels.classes, len(labels.codes), codes)

    def _get_models(self) -> tuple[Detector, ErrorModel]:
        check_is_fitted(self, "explained_fraction_")
        if self._models is None:
            raise ValueError("forget_features() has deleted the predictors; fit the filter again")
        return self._models
