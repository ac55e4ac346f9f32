"""Class probabilities for every case, from models trained without its point and its fold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from noisecore.filters.label_noise.cases import Cases
from noisecore.filters.label_noise.noise_model import Floats
from noisecore.kernels.forest import (
    BootstrapSampler,
    Forest,
    TreeOptions,
    grow_forest,
    make_sampler,
)
from noisecore.kernels.ridge import (
    Design,
    KernelDesign,
    Ridge,
    fit_ridge,
    make_design,
    make_kernel_design,
)
from noisecore.table import Labels

# Up to here a tree draws a full bootstrap sample. Beyond, the sample grows as a square root.
_FULL_BAG = 4000
_MIN_CLASS_DRAWS = 1000
# Kernel ridge costs rows x landmarks squared, so long tables get fewer landmarks.
_KERNEL_WORK, _MIN_LANDMARKS, _MAX_LANDMARKS = 10**8, 31, 255
_KERNEL_PENALTY = 0.3


class Predictor(Protocol):
    """Both methods return rows x classes. With many classes, all rows would not fit in memory."""

    def predict_cases(self, cases: NDArray[np.intp]) -> Floats:
        """Predict training cases, out of sample."""

    def predict_bins(self, bins: NDArray[np.uint8]) -> Floats:
        """Predict new rows."""


class OutOfSampleTrainer:
    """Fits the predictors. Its ``labels`` hold only the modelled classes."""

    def __init__(
        self, cases: Cases, generator: np.random.Generator, n_jobs: int | None, progress: str | None
    ) -> None:
        self.cases, self.generator, self.n_jobs, self.progress = cases, generator, n_jobs, progress
        classes = cases.encoder.modelled_codes
        # Any code serves for the other classes, whose weight is zero.
        self.labels = Labels(classes, cases.encoder.encode_labels(cases.labels) % len(classes))
        self.design = make_design(cases.take_points(n_jobs), generator, n_jobs)
        self._first_cases = np.flatnonzero(np.diff(cases.point_of_case, prepend=-1, append=-1))
        self._last_sampler: tuple[Floats, BootstrapSampler, float] | None = None

    def fit_linear(self, weights: Floats, penalty: float) -> Predictor:
        """``penalty`` counts per row, so it shrinks a long table as much as a short one."""
        fit = partial(self._fit_ridge, self.design, penalty * self.design.n_rows)
        return self._cross_fit(fit, weights)

    def fit_kernel(self, weights: Floats) -> Predictor:
        affordable = math.isqrt(_KERNEL_WORK // self.design.n_rows)
        n_landmarks = min(max(affordable, _MIN_LANDMARKS), _MAX_LANDMARKS)
        design = make_kernel_design(self.design, n_landmarks)
        return self._cross_fit(partial(self._fit_ridge, design, _KERNEL_PENALTY), weights)

    def fit_forest(
        self, weights: Floats, n_trees: int, leaf: int, *, random_thresholds: bool
    ) -> Predictor:
        n_columns = len(self.cases.table.n_bins)
        options = TreeOptions(
            min(n_columns, round(1.5 * math.sqrt(n_columns))),
            min_samples_leaf=leaf,
            random_thresholds=random_thresholds,
        )
        return self._cross_fit(partial(self._fit_forest, options, n_trees), weights)

    def _cross_fit(self, fit: Callable[[Floats], Predictor], weights: Floats) -> Predictor:
        folds = self.cases.folds
        if folds is None:
            return fit(weights)
        return _CrossFitted([fit(weights * (folds != i)) for i in range(folds.max() + 1)], folds)

    def _fit_forest(self, options: TreeOptions, n_trees: int, weights: Floats) -> Predictor:
        table, labels = self.cases.table, self.labels
        sampler, bag_fraction = self._get_sampler(weights)
        # A smaller bag leaves more rows out, so fewer trees give a row as many votes. A held-out
        # fold is out of every bag.
        in_bag_rate = bag_fraction if self.cases.folds is None else 0
        forest, out_of_bag = grow_forest(
            table,
            labels,
            sampler,
            options,
            n_trees=math.ceil(n_trees * math.exp(in_bag_rate - 1)),
            n_draws=math.ceil(bag_fraction * len(sampler.sampling_units)),
            generator=self.generator,
            n_jobs=self.n_jobs,
            progress=self.progress,
        )
        prior = np.bincount(labels.codes, weights, labels.n_classes) / weights.sum()
        return _ForestPredictor(forest, table.bins, out_of_bag, prior)

    def _get_sampler(self, weights: Floats) -> tuple[BootstrapSampler, float]:
        """Return the sampler and the bag fraction, which the forests of one pass share."""
        if self._last_sampler is None or self._last_sampler[0] is not weights:
            cases = self.cases
            sampler = make_sampler(cases.table, self.labels, weights, groups=cases.point_of_case)
            bag_fraction = min(1, math.sqrt(_FULL_BAG / len(sampler.sampling_units)))
            sampler = self._oversample_minority_classes(sampler, bag_fraction)
            self._last_sampler = weights, sampler, bag_fraction
        return self._last_sampler[1:]

    def _oversample_minority_classes(
        self, sampler: BootstrapSampler, bag_fraction: float
    ) -> BootstrapSampler:
        """Repeat the units of the classes that a small bag would miss, at a lower weight."""
        class_fractions = _MIN_CLASS_DRAWS / np.maximum(self.labels.counts, _MIN_CLASS_DRAWS)
        copies_of_class = np.maximum(class_fractions / bag_fraction, 1).astype(np.intp)
        if copies_of_class.max() == 1:
            return sampler
        copies = np.ones(self.design.n_rows, dtype=np.intp)
        np.maximum.at(copies, sampler.unit_of_row, copies_of_class[self.labels.codes])
        units = np.repeat(sampler.sampling_units, copies[sampler.sampling_units])
        return BootstrapSampler(
            sampler.weights / copies[sampler.unit_of_row], sampler.unit_of_row, units
        )

    def _fit_ridge(
        self, design: Design | KernelDesign, penalty: float, weights: Floats
    ) -> Predictor:
        mass = csr_array(
            (weights * (design.n_rows / weights.sum()), self.labels.codes, self._first_cases),
            shape=(design.n_rows, self.labels.n_classes),
        )
        ridge = fit_ridge(design, mass, penalty, self.n_jobs)
        return _RidgePredictor(ridge, self.cases.point_of_case)


@dataclass(frozen=True, eq=False)
class StoredPredictor:
    """The caller's own out-of-sample probabilities."""

    probabilities: Floats

    def predict_cases(self, cases: NDArray[np.intp]) -> Floats:
        return self.probabilities[cases]

    def predict_bins(self, bins: NDArray[np.uint8]) -> Floats:
        raise ValueError("the filter was fitted with probabilities=, so new rows need them too")


@dataclass(frozen=True, eq=False)
class _ForestPredictor:
    forest: Forest
    bins: NDArray[np.uint8]
    out_of_bag: NDArray[np.uint64]
    prior: Floats

    def predict_cases(self, cases: NDArray[np.intp]) -> Floats:
        probabilities = self.forest.predict_proba_rows(self.bins, self.out_of_bag, cases)
        # A case that was in every bag has no out-of-bag prediction.
        probabilities[np.isnan(probabilities[:, 0])] = self.prior
        return probabilities

    def predict_bins(self, bins: NDArray[np.uint8]) -> Floats:
        return self.forest.predict_proba_rows(bins, None, np.arange(len(bins)))


@dataclass(frozen=True, eq=False)
class _RidgePredictor:
    ridge: Ridge
    point_of_case: NDArray[np.intp]

    def predict_cases(self, cases: NDArray[np.intp]) -> Floats:
        return self.ridge.predict_leave_one_out(self.point_of_case[cases])

    def predict_bins(self, bins: NDArray[np.uint8]) -> Floats:
        return self.ridge.predict(bins)


@dataclass(frozen=True, eq=False)
class _CrossFitted:
    predictors: list[Predictor]
    """For each fold, the predictor trained without it."""
    folds: NDArray[np.intp]

    def predict_cases(self, cases: NDArray[np.intp]) -> Floats:
        folds = self.folds[cases]
        parts = [self.predictors[i].predict_cases(cases[folds == i]) for i in np.unique(folds)]
        return np.concatenate(parts)[np.argsort(np.argsort(folds, stable=True))]

    def predict_bins(self, bins: NDArray[np.uint8]) -> Floats:
        return np.mean([predictor.predict_bins(bins) for predictor in self.predictors], axis=0)
