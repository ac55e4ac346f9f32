"""What the classifiers of LightGBM and XGBoost need beyond scikit-learn's conventions."""

import re
from typing import Any

import narwhals as nw
import numpy as np

from noisecore.ensemble.weights import list_estimators
from noisecore.parallel.workers import count_workers, is_worker
from noisecore.table import Schema
from noisecore.table.containers import wrap_native

_REJECTED_IN_NAMES = re.compile(r'[][{}<",:]')


def get_booster_library(estimator: Any) -> str | None:
    """Return ``"lightgbm"`` or ``"xgboost"`` for an estimator of that library, else None."""
    packages = {base.__module__.partition(".")[0] for base in type(estimator).__mro__}
    return min(packages & {"lightgbm", "xgboost"}, default=None)


def requires_class_codes(estimator: Any) -> bool:
    """Return whether the labels must be 0 to ``n_classes - 1``, as for a nested XGBoost model."""
    return any(get_booster_library(nested) == "xgboost" for nested in list_estimators(estimator))


def requires_encoding(estimator: Any, X: Any) -> bool:
    """Return whether ``estimator`` is a booster that rejects the dtypes or names of ``X``."""
    if not get_booster_library(estimator):
        return False
    frame = wrap_native(X)
    if not isinstance(frame, nw.DataFrame):
        return isinstance(X, np.ndarray) and X.dtype.kind in "OSUT"
    is_pandas = frame.implementation.is_pandas()
    return any(_REJECTED_IN_NAMES.search(str(name)) for name in frame.columns) or not all(
        dtype.is_integer()
        or dtype.is_float()
        or dtype == nw.Boolean
        or (is_pandas and dtype in (nw.Categorical, nw.Enum))
        for dtype in frame.schema.dtypes()
    )


def declare_categories(estimator: Any, schema: Schema) -> dict[str, Any]:
    """Tell a booster which columns of an array are category codes. Return its fit parameters."""
    library = get_booster_library(estimator) if schema.is_categorical.any() else None
    if library == "xgboost":
        feature_types = np.where(schema.is_categorical, "c", "q").tolist()
        estimator.set_params(enable_categorical=True, feature_types=feature_types)
    if library == "lightgbm":
        return {"categorical_feature": np.flatnonzero(schema.is_categorical).tolist()}
    return {}


def set_booster_defaults(estimator: Any, n_jobs: int | None) -> None:
    """Set a booster's unset thread count, and turn off LightGBM's log, which goes to stdout."""
    if library := get_booster_library(estimator):
        parameters = estimator.get_params()
        if parameters.get("n_jobs") is None:
            estimator.set_params(n_jobs=1 if is_worker() else count_workers(n_jobs))
        if library == "lightgbm" and not {"verbose", "verbosity"} & parameters.keys():
            estimator.set_params(verbose=-1)
