"""Evaluate workflows on one train/test split, caching every intermediate step."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np

# Imported eagerly, so that the first isolation forest's time excludes the import.
import sklearn.ensemble  # noqa: F401
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from noisecore.ensemble.adapter import SklearnLearner, clone_with_seed, is_native_estimator
from noisecore.filters.outlier import OutlierFilter
from noisecore.kernels.training import TrainingSet
from noisecore.parallel import raise_if_cancelled
from noisecore.workflows.portfolio import Workflow


class TimedResult(NamedTuple):
    result: Any
    seconds: float
    error: str | None


class WorkflowResult(NamedTuple):
    predictions: NDArray[np.intp] | None
    """Class codes for the test rows; ``None`` after a failure."""
    removed_count: int
    seconds: float
    """The thread CPU time of all the workflow's steps, including cached ones."""
    error: str | None


class WorkflowEvaluator:
    """Runs workflows on one split. Only the training rows are scored and filtered.

    Each method scores them once, and a classifier is fitted once for each set of removed rows.
    """

    def __init__(
        self,
        data: TrainingSet,
        is_test: NDArray[np.bool_],
        classifiers: Mapping[str, BaseEstimator],
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self.train = data.take_rows(np.flatnonzero(~is_test))
        self.test = data.take_rows(np.flatnonzero(is_test))
        self._seed, self._n_jobs = seed, n_jobs
        self._models = {
            name: clone_with_seed(model, seed, n_jobs) for name, model in classifiers.items()
        }
        self._cache: dict[tuple[Any, ...], TimedResult] = {}

    def run(self, workflow: Workflow) -> WorkflowResult:
        raise_if_cancelled()
        outliers = (
            self._find_outliers(workflow)
            if workflow.has_elimination
            else TimedResult(np.empty(0, np.intp), 0, None)
        )
        if outliers.error:
            return WorkflowResult(None, 0, outliers.seconds, outliers.error)
        key = "fit", workflow.classifier, outliers.result.tobytes()
        fit = self._run_cached(
            key, lambda: self._predict(self._models[workflow.classifier], outliers.result)
        )
        return WorkflowResult(
            fit.result, len(outliers.result), outliers.seconds + fit.seconds, fit.error
        )

    def _find_outliers(self, workflow: Workflow) -> TimedResult:
        _, method, fraction = workflow
        scoring = self._run_cached(
            ("score", method),
            lambda: OutlierFilter(method, 0, random_state=self._seed, n_jobs=self._n_jobs).fit(
                self.train.table, self.train.labels
            ),
        )
        if scoring.error:
            return scoring
        outliers = self._run_cached(
            ("threshold", method, fraction),
            lambda: np.flatnonzero(scoring.result.set_params(contamination=fraction).noise_mask_),
        )
        return outliers._replace(seconds=scoring.seconds + outliers.seconds)

    def _predict(self, model: BaseEstimator, removed_indices: NDArray[np.intp]) -> NDArray[np.intp]:
        filtered = self.train.take_rows(np.delete(np.arange(self.train.n_rows), removed_indices))
        if is_native_estimator(model):
            fitted = model.fit(filtered.table, filtered.labels)
        else:
            fitted = SklearnLearner(model).fit(filtered, filtered.weights, self._seed)
        return fitted.predict_proba(self.test.table).argmax(axis=1)

    def _run_cached(self, key: tuple[Any, ...], compute: Callable[[], Any]) -> TimedResult:
        if key not in self._cache:
            start, result, error = time.thread_time(), None, None
            try:
                result = compute()
            except CancelledError:
                raise
            except Exception as exception:
                error = " ".join(f"{type(exception).__name__}: {exception}".split())
            self._cache[key] = TimedResult(result, time.thread_time() - start, error)
        return self._cache[key]
