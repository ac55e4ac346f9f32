"""Univariate feature scores. Each maps ``f(X, y)`` to an array; higher is better."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from noisecore.base.selector import Selector
from noisecore.docstrings import fill_docstring
from noisecore.kernels.contingency import Contingency, tabulate_categories, tabulate_numbers
from noisecore.kernels.information import (
    ROUNDING_TOLERANCE,
    add_chance_margin,
    compute_chance_information,
)
from noisecore.kernels.normals import compute_class_scatter
from noisecore.parameters import check_choice
from noisecore.table import Table, encode_class_target, encode_table
from noisecore.typing import CategoricalFeatures, TableLike, TargetLike

Scores = NDArray[np.float64]


@fill_docstring
def information_gain(
    X: TableLike,
    y: TargetLike,
    *,
    categorical_features: CategoricalFeatures = "from_dtype",
    n_jobs: int | None = None,
) -> Scores:
    """Compute each column's mutual information with the class, as Weka's ``InfoGainAttributeEval``.

    A numeric column is discretized by Fayyad and Irani's minimum description length (MDL) rule, and
    scores 0 if the rule accepts no cut point. Rows with a missing value are distributed over the
    column's levels in proportion to their frequencies. The score favours columns with many
    categories.

    Returns
    -------
    ndarray of shape (n_features,)
        The gain of each column, in bits.

    References
    ----------
    U. M. Fayyad and K. B. Irani (1993). Multi-interval discretization of continuous-valued
    attributes for classification learning. International Joint Conference on Artificial
    Intelligence.

    Examples
    --------
    >>> import noisecore as nc
    >>> X = [["a", "x"], ["b", "y"], ["c", "x"], ["d", "y"]]
    >>> nc.information_gain(X, [0, 0, 1, 1]).round(3)
    array([1., 0.])
    """
    return _score_tables(_compute_gain, X, y, categorical_features, n_jobs)


@fill_docstring
def gain_ratio(
    X: TableLike,
    y: TargetLike,
    *,
    categorical_features: CategoricalFeatures = "from_dtype",
    n_jobs: int | None = None,
) -> Scores:
    """Compute each column's ``information_gain`` divided by the column's own entropy.

    The division reduces, but does not remove, the advantage of columns with many categories.

    Returns
    -------
    ndarray of shape (n_features,)
        The ratio of each column, from 0 to 1.

    References
    ----------
    J. R. Quinlan (1993). C4.5: Programs for Machine Learning. Morgan Kaufmann.

    Examples
    --------
    >>> import noisecore as nc
    >>> X = [["a", "x"], ["b", "y"], ["c", "x"], ["d", "y"]]
    >>> nc.gain_ratio(X, [0, 0, 1, 1]).round(3)
    array([0.5, 0. ])
    """
    return _score_tables(_compute_gain_ratio, X, y, categorical_features, n_jobs)


@fill_docstring
def chi_square(
    X: TableLike,
    y: TargetLike,
    *,
    categorical_features: CategoricalFeatures = "from_dtype",
    n_jobs: int | None = None,
) -> Scores:
    """Compute Pearson's chi-square statistic of each column's levels against the classes.

    Numbers and missing values are treated as in ``information_gain``, and Yates's correction is not
    applied. The statistic favours columns with many categories. It is not scikit-learn's ``chi2``,
    which treats the values as counts.

    Returns
    -------
    ndarray of shape (n_features,)
        The statistic of each column.

    Examples
    --------
    >>> import noisecore as nc
    >>> X = [["a", "x"], ["b", "y"], ["c", "x"], ["d", "y"]]
    >>> nc.chi_square(X, [0, 0, 1, 1]).round(3)
    array([4., 0.])
    """
    return _score_tables(_compute_chi_square, X, y, categorical_features, n_jobs)


@fill_docstring
def fisher_score(
    X: TableLike,
    y: TargetLike,
    *,
    categorical_features: CategoricalFeatures = "from_dtype",
    n_jobs: int | None = None,
) -> Scores:
    """Compute each column's between-class scatter divided by its within-class scatter.

    Missing values are skipped. The scatter of a categorical column is summed over the indicators of
    its categories, which is our own extension.

    Returns
    -------
    ndarray of shape (n_features,)
        The score of each column, at most 1e12.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.fisher_score([[0, 0], [1, 1], [4, 0], [5, 1]], [0, 0, 1, 1]).round(3)
    array([16.,  0.])
    """
    table = encode_table(X, categorical_features)
    labels = encode_class_target(y, table.n_rows)
    numeric = _compute_scatter_ratio(*compute_class_scatter(table, labels, n_jobs))

    tables = tabulate_categories(table, labels)
    sizes = tables.repeat_for_levels(tables.sum_levels(tables.counts))
    fractions = _divide_or_zero(tables.counts, sizes)
    grand_mean = _divide_or_zero(tables.counts.sum(axis=1), sizes.sum(axis=1))
    between_scatter = tables.sum_levels(
        (sizes * (fractions - grand_mean[:, None]) ** 2).sum(axis=1)
    )
    within_scatter = tables.sum_levels((tables.counts * (1 - fractions)).sum(axis=1))
    return _merge_column_scores(
        table, numeric, _compute_scatter_ratio(between_scatter, within_scatter)
    )


SCORES: dict[str, Callable[..., Scores]] = {
    score.__name__: score for score in (information_gain, gain_ratio, chi_square, fisher_score)
}


class ScoreSelector(Selector):
    """Keep the columns with the highest univariate scores.

    Each column is scored alone, so interactions and redundancy are not detected. Unlike
    scikit-learn's ``SelectKBest``, it accepts categorical columns and missing values.

    Parameters
    ----------
    method : {"information_gain", "gain_ratio", "chi_square", "fisher_score"}
        The name of the noisecore function that computes the scores.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] + X[:, 4] > 0
    >>> nc.ScoreSelector(2, method="chi_square").fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        n_features_to_select: float | None = None,
        *,
        method: Literal[
            "information_gain", "gain_ratio", "chi_square", "fisher_score"
        ] = "information_gain",
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.method = method
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def _fit(self, table: Table, y: TargetLike) -> None:
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        score = SCORES[check_choice("method", self.method, SCORES)]
        self._select_top_features(score(table, y, n_jobs=self.n_jobs), selected_count)


class AdjustedScoreSelector(ScoreSelector):
    """Multiplies a categorical column's score by the fraction of its gain that exceeds chance.

    The MDL rule already protects numeric columns from a reward for many levels.
    """

    def _fit(self, table: Table, y: TargetLike) -> None:
        labels = encode_class_target(y, table.n_rows)
        super()._fit(table, labels)
        tables = tabulate_categories(table, labels)
        level_counts = tables.counts.sum(axis=1).astype(np.int32)
        chance_bits = tables.sum_levels(compute_chance_information(level_counts, labels.counts))
        gains = _compute_gain(_distribute_missing(tables, labels.counts))
        excess_bits = np.maximum(gains - add_chance_margin(chance_bits, table.n_rows), 0)
        scores = self.feature_importances_
        scores[table.schema.is_categorical] *= _divide_or_zero(excess_bits, gains)
        self._select_top_features(scores, int(self.support_.sum()))


def _score_tables(
    statistic: Callable[[Contingency], Scores],
    X: TableLike,
    y: TargetLike,
    categorical_features: CategoricalFeatures,
    n_jobs: int | None,
) -> Scores:
    table = encode_table(X, categorical_features)
    labels = encode_class_target(y, table.n_rows)
    contingencies = tabulate_numbers(table, labels, n_jobs)[0], tabulate_categories(table, labels)
    return _merge_column_scores(
        table, *(statistic(_distribute_missing(tables, labels.counts)) for tables in contingencies)
    )


def _merge_column_scores(table: Table, numeric: Scores, categorical: Scores) -> Scores:
    scores = np.empty(table.n_columns)
    scores[~table.schema.is_categorical] = numeric
    scores[table.schema.is_categorical] = categorical
    return scores


def _distribute_missing(tables: Contingency, class_sizes: NDArray[np.intp]) -> Contingency:
    missing_counts = tables.repeat_for_levels(class_sizes - tables.sum_levels(tables.counts))
    return Contingency(
        tables.counts + _compute_level_fractions(tables)[:, None] * missing_counts, tables.n_levels
    )


def _compute_level_fractions(tables: Contingency) -> Scores:
    sizes = tables.counts.sum(axis=1)
    return _divide_or_zero(sizes, tables.repeat_for_levels(tables.sum_levels(sizes)))


def _compute_class_entropies(counts: NDArray[np.float64]) -> Scores:
    return entr(_divide_or_zero(counts, counts.sum(axis=1, keepdims=True))).sum(axis=1) / np.log(2)


def _compute_gain(tables: Contingency) -> Scores:
    prior_entropy = _compute_class_entropies(tables.sum_levels(tables.counts))
    gain = prior_entropy - tables.sum_levels(
        _compute_level_fractions(tables) * _compute_class_entropies(tables.counts)
    )
    return np.where(gain > ROUNDING_TOLERANCE, gain, 0.0)


def _compute_gain_ratio(tables: Contingency) -> Scores:
    return _divide_or_zero(
        _compute_gain(tables), tables.sum_levels(entr(_compute_level_fractions(tables))) / np.log(2)
    )


def _compute_chi_square(tables: Contingency) -> Scores:
    class_sizes = tables.repeat_for_levels(tables.sum_levels(tables.counts))
    expected = _compute_level_fractions(tables)[:, None] * class_sizes
    return tables.sum_levels(_divide_or_zero((tables.counts - expected) ** 2, expected).sum(axis=1))


def _compute_scatter_ratio(between_scatter: Scores, within_scatter: Scores) -> Scores:
    return _divide_or_zero(
        between_scatter, np.maximum(within_scatter, ROUNDING_TOLERANCE * between_scatter)
    )


def _divide_or_zero(
    numerator: NDArray[np.float64], denominator: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the quotient, or 0 where ``denominator`` is 0."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
