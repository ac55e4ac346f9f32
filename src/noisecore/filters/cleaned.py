"""A classifier that filters its training rows."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from noisecore.docstrings import fill_docstring
from noisecore.ensemble.boosters import declare_categories, requires_class_codes, requires_encoding
from noisecore.ensemble.weights import accepts_weights, fit_weighted
from noisecore.estimator import Estimator
from noisecore.filters.base import RowFilter
from noisecore.table import Schema, encode_labels, encode_like, encode_table, encode_weights
from noisecore.table.categories import is_missing
from noisecore.table.containers import to_array, view_columns
from noisecore.typing import ColumnLike, TableLike, TargetLike


def _make_method_check(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class CleanedClassifier(ClassifierMixin, MetaEstimatorMixin, Estimator):
    """Fit ``estimator`` on the rows that ``filter`` keeps. Rows to predict are never filtered.

    In a ``Pipeline``, ``cross_val_score`` or a grid search it cleans the training folds only.
    A filter that relabels or weights rows passes its labels or weights to the estimator.

    Parameters
    ----------
    filter : row filter
        One of noisecore's, or a sampler of imbalanced-learn.
    estimator : classifier
        Any scikit-learn classifier. In a ``Pipeline``, the last step gets the weights. LightGBM and
        XGBoost get text columns as categories, and XGBoost gets class codes instead of the labels.

    Attributes
    ----------
    filter_ : row filter
        The fitted clone of ``filter``. A noisecore filter has discarded its training features
        (``forget_features``), so that a pickled model does not contain them.
    estimator_ : classifier
        The fitted clone of ``estimator``.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(300, 4, random_state=0)
    >>> model = nc.CleanedClassifier(nc.LabelNoiseFilter("soft"), nc.ForestClassifier(20))
    >>> model.fit(X, y, verified_labels={0: y[0]}).predict_proba(X).shape
    (300, 2)
    """

    # The encodings of X and y, if the estimator needs them.
    _schema: Schema | None = None
    _labels: NDArray[Any] | None = None

    def __init__(self, filter: BaseEstimator, estimator: BaseEstimator) -> None:
        self.filter = filter
        self.estimator = estimator

    @fill_docstring
    def fit(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        verified_labels: Mapping[int, Hashable] | ColumnLike | None = None,
        **filter_params: Any,
    ) -> Self:
        """Filter the rows, then fit the estimator on the result.

        Parameters
        ----------
        sample_weight : array-like of shape (n_samples,) or None
            Row weights. The filter gets all of them, and the estimator those of the kept rows.
        groups : array-like of shape (n_samples,) or None
            Group labels, which are passed to the filter.
        verified_labels : mapping of row positions to labels, array-like, or None
            Labels known to be correct, which are passed to the filter. In cross-validation, pass a
            column that is missing in unverified rows, so that it is split with the rows.
        **filter_params : dict
            Further arguments for the filter's ``fit_resample``.
        """
        if not hasattr(self.filter, "fit_resample"):
            raise ValueError(f"filter must have a fit_resample method, got {self.filter!r}")
        estimator = clone(self.estimator)
        is_unweighted, name = not accepts_weights(estimator), type(estimator).__name__
        if sample_weight is not None and is_unweighted:
            raise ValueError(f"sample_weight was passed, but {name} does not support it")
        weight_error = ValueError(f"the filter weights the rows, but {name} takes no sample_weight")
        if is_unweighted and getattr(self.filter, "action", None) in ("weight", "soft"):
            raise weight_error
        if groups is not None:
            filter_params["groups"] = groups
        if verified_labels is not None:
            filter_params["verified_labels"] = _index_verified_labels(verified_labels, y)
        self.filter_ = clone(self.filter)
        X, y, *weights = _resample(self.filter_, X, y, sample_weight, filter_params)
        if isinstance(self.filter_, RowFilter):
            # A pickled model must not contain its training features.
            self.filter_.forget_features()
        if weights and is_unweighted:
            raise weight_error

        self._schema, self._labels, fit_params = None, None, {}
        if requires_class_codes(estimator):
            labels = encode_labels(y, len(y))
            self._labels, y = labels.classes, labels.codes
        if requires_encoding(estimator, X):
            table = encode_table(X)
            self._schema, X = table.schema, table.values
            fit_params = declare_categories(estimator, table.schema)
        fit_weighted(estimator, X, y, weights[0] if weights else None, **fit_params)
        self.estimator_ = estimator
        return self

    def predict(self, X: TableLike) -> NDArray[Any]:
        predictions = self._call_estimator("predict", X)
        return predictions if self._labels is None else self._labels[predictions]

    @available_if(_make_method_check("predict_proba"))
    def predict_proba(self, X: TableLike) -> NDArray[np.float64]:
        return self._call_estimator("predict_proba", X)

    @available_if(_make_method_check("decision_function"))
    def decision_function(self, X: TableLike) -> NDArray[np.float64]:
        return self._call_estimator("decision_function", X)

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimator_.classes_ if self._labels is None else self._labels

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if self._schema and self._schema.column_names:
            return np.array(self._schema.column_names, dtype=object)
        return self.estimator_.feature_names_in_

    def _call_estimator(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        if self._schema:
            columns, expected_names = view_columns(X), self._schema.column_names
            if columns.names and expected_names and columns.names != expected_names:
                raise ValueError(
                    f"X has the columns {columns.names[:10]}, but had {expected_names[:10]} at fit"
                )
            X = encode_like(columns, self._schema).values
        return getattr(self.estimator_, method)(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        return tags


def _index_verified_labels(verified_labels: Any, y: Any) -> Mapping[int, Hashable]:
    if isinstance(verified_labels, Mapping):
        return verified_labels
    column = to_array(verified_labels)
    if column.shape != (len(y),):
        raise ValueError(
            "verified_labels must map row positions to labels, or have one value for each of the "
            f"{len(y)} rows; got shape {column.shape}"
        )
    return {row: label for row, label in enumerate(column.tolist()) if not is_missing(label)}


def _resample(
    sampler: Any, X: Any, y: Any, sample_weight: Any, parameters: dict[str, Any]
) -> tuple[Any, ...]:
    """Return ``fit_resample``, with weights even if ``sampler`` does not take them."""
    name, signature = type(sampler).__name__, inspect.signature(sampler.fit_resample)
    try:
        signature.bind(X, y, **parameters)
    except TypeError as error:
        raise ValueError(f"{name}.fit_resample {error}") from None
    if sample_weight is None:
        return sampler.fit_resample(X, y, **parameters)
    if "sample_weight" in signature.parameters:
        return sampler.fit_resample(X, y, sample_weight=sample_weight, **parameters)
    weights = encode_weights(sample_weight, len(y))
    X, y = sampler.fit_resample(X, y, **parameters)
    if len(getattr(sampler, "sample_indices_", ())) != len(y):
        raise ValueError(f"sample_weight cannot follow the rows: {name} has no sample_indices_")
    return X, y, weights[sampler.sample_indices_]
