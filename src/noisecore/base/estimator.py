"""The base of every estimator that reads a table."""

from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from noisecore.estimator import Estimator
from noisecore.parallel import count_workers
from noisecore.table import Schema, Table, encode_like, encode_table
from noisecore.table.containers import Columns, view_columns
from noisecore.typing import CategoricalFeatures, TableLike


class TableEstimator(Estimator):
    """Encodes ``X`` and sets scikit-learn's attributes that describe it.

    ``X`` may also be an encoded ``Table`` and ``y`` encoded ``Labels``, which is how one
    estimator passes its data to another.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns of ``X``.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names. Defined only if ``X`` has names that are all strings.
    """

    categorical_features: CategoricalFeatures
    n_jobs: int | None
    schema_: Schema

    def _encode_for_fit(self, X: TableLike) -> Table:
        count_workers(self.n_jobs)
        table = encode_table(X, self._get_categorical_features())
        if table is X:
            self.n_features_in_ = table.n_columns
        else:
            validate_data(self, X, skip_check_array=True)
        self.schema_ = table.schema
        return table

    def _get_categorical_features(self) -> CategoricalFeatures:
        return self.categorical_features

    def _encode_for_predict(self, X: TableLike) -> Table:
        return encode_like(self._check_columns(X), self.schema_)

    def _check_columns(self, X: TableLike) -> Table | Columns:
        check_is_fitted(self)
        if isinstance(X, Table):
            return X
        columns = view_columns(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return columns

    def _get_progress_label(self, label: str) -> str | None:
        """Return the ``progress`` argument for ``map_blocks``: ``label`` if verbose, else None."""
        return label if getattr(self, "verbose", False) else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
