"""Naive Bayes for mixed columns."""

import numpy as np
from numpy.typing import NDArray

from noisecore.base import Classifier
from noisecore.kernels.contingency import tabulate_categories
from noisecore.kernels.dense import softmax
from noisecore.kernels.normals import fit_normals
from noisecore.kernels.training import rescale_small_weights
from noisecore.parallel import map_blocks, split_range
from noisecore.parameters import check_number
from noisecore.table import Labels, Table
from noisecore.typing import CategoricalFeatures

_ROWS_PER_BLOCK = 4096


class NaiveBayesClassifier(Classifier):
    """Naive Bayes on numeric and categorical columns together, after Weka's ``NaiveBayes``.

    A categorical column is modelled by smoothed counts, and a numeric one by a normal distribution
    for each class. Missing values and unknown categories are skipped.

    Parameters
    ----------
    alpha : float
        Added to the count of every class, and of every category within a class.

    Attributes
    ----------
    class_prior_ : ndarray of shape (n_classes,)
        The smoothed prior probability of each class.

    Notes
    -----
    A number is rounded to a multiple of a step, which is the mean spacing of its column's distinct
    values. Adding a constant to a column can therefore change the probabilities. A standard
    deviation is at least a sixth of a step.

    There are two differences from Weka. The lower bound of 1e-75 applies to a step's probability
    rather than its density, so a column's unit does not matter. A class with no value in a column
    gets the column's overall distribution.

    References
    ----------
    G. H. John and P. Langley (1995). Estimating continuous distributions in Bayesian classifiers.
    Conference on Uncertainty in Artificial Intelligence, 338-345.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in range(30)], ["clean"] * 20 + ["faulty"] * 10
    >>> model = nc.NaiveBayesClassifier().fit(X, y)
    >>> model.predict([[3], [28]]).tolist()
    ['clean', 'faulty']
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        alpha = check_number("alpha", self.alpha, brackets="()")
        weights = rescale_small_weights(weights)
        if not weights.all():
            rows = weights > 0
            table, labels, weights = table.take_rows(rows), labels.take_rows(rows), weights[rows]
        totals = np.bincount(labels.codes, weights, minlength=labels.n_classes)
        smoothed = (totals + alpha) * (totals > 0)
        self.class_prior_ = smoothed / smoothed.sum()
        self.normals_ = fit_normals(table, labels, weights, self.n_jobs)

        tables = tabulate_categories(table, labels, weights)
        counts = tables.counts + alpha
        log_probabilities = np.log(counts / tables.repeat_for_levels(tables.sum_levels(counts)))
        # The missing code, -1, indexes the row of zeros appended to each column's table.
        self.category_log_probabilities_ = [
            np.vstack([log_probabilities[start : start + count], np.zeros(labels.n_classes)])
            for start, count in zip(tables.starts, tables.n_levels, strict=True)
        ]

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        blocks = split_range(table.n_rows, _ROWS_PER_BLOCK)
        block_probabilities = map_blocks(
            type(self)._predict_block, blocks, self, table, n_jobs=self.n_jobs
        )
        return np.concatenate(list(block_probabilities))

    def _predict_block(self, table: Table, rows: slice) -> NDArray[np.float64]:
        scores = self.normals_.compute_log_likelihoods(table.numeric[rows])
        for codes, log_probabilities in zip(
            table.codes[rows].T, self.category_log_probabilities_, strict=True
        ):
            scores += log_probabilities.take(codes, axis=0).T
        with np.errstate(divide="ignore"):
            scores += np.log(self.class_prior_)[:, None]
        return np.ascontiguousarray(softmax(scores).T)
