"""Two-factor analysis of variance without replication, and the tests on its error term."""

import math
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from noisecore.docstrings import fill_docstring
from noisecore.parameters import check_number

# Effects below this fraction of the largest response are rounding error.
_RELATIVE_TOLERANCE = 1e-12
_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Contrast(NamedTuple):
    estimate: float
    lsd: float
    """Fisher's least significant difference: ``abs(estimate) > lsd`` is significant."""
    p_value: float


@fill_docstring
def contrast(means: ArrayLike, coefficients: ArrayLike | None = None) -> float:
    """Return a contrast of ``means``: a weighted sum whose coefficients add up to zero.

    ``Anova.contrast`` also tests its significance.

    Parameters
    ----------
    means : array-like of shape (n_means,)
        At least two means, such as the mean cost with each filter.
    coefficients : array-like of shape (n_means,) or None
        The coefficients. ``None`` gives the first mean minus the average of the others.

    Returns
    -------
    float

    References
    ----------
    Khoshgoftaar and Rebours (2007). Improving software quality prediction by noise filtering
    techniques. Journal of Computer Science and Technology 22(3). The example is its equation 4.

    Examples
    --------
    >>> import noisecore as nc
    >>> round(nc.contrast([0.964, 0.951, 0.927, 0.925, 0.886]), 3)
    0.042
    """
    means = np.asarray(means, dtype=np.float64)
    if means.ndim != 1 or len(means) < 2:
        raise ValueError(
            f"means must be a 1-D array of at least two numbers, got shape {means.shape}"
        )
    return float(_check_coefficients(coefficients, len(means)) @ means)


@fill_docstring
class Anova:
    """Two-factor analysis of variance without replication, of filters by learners.

    The model is ``response = mean + filter effect + learner effect + error``. The contrasts
    (Fisher's least significant difference) and Tukey's test use its error term.

    Parameters
    ----------
    responses : array-like of shape (n_filters, n_learners)
        A finite response, such as a test cost, for at least two filters and two learners.
    alpha : float
        The significance level of every test.

    Attributes
    ----------
    means : ndarray of shape (n_filters,)
        The mean response of each filter.
    error_df : int
        The degrees of freedom of the error term.
    error_mean_square : float
        The estimated error variance.

    References
    ----------
    Khoshgoftaar and Rebours (2007). Improving software quality prediction by noise filtering
    techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> anova = nc.Anova([[0.99, 0.93, 0.97], [0.90, 0.88, 0.87], [0.96, 0.93, 0.96]])
    >>> round(anova.table()[0]["p_value"], 3), round(anova.contrast().estimate, 3)
    (0.006, 0.047)
    """

    def __init__(self, responses: ArrayLike, alpha: float = 0.1) -> None:
        matrix = np.asarray(responses, dtype=np.float64)
        if matrix.ndim != 2 or min(matrix.shape) < 2 or not np.isfinite(matrix).all():
            raise ValueError(
                f"responses must be finite, and at least 2 filters x 2 learners; got {matrix.shape}"
            )
        self.alpha = check_number("alpha", alpha, 0, 1, brackets="()")
        n_filters, self._n_learners = matrix.shape
        self.means: NDArray[np.float64] = matrix.mean(axis=1)
        self._tolerance = _RELATIVE_TOLERANCE * np.abs(matrix).max()
        filter_effects = self.means[:, None] - matrix.mean()
        learner_effects = matrix.mean(axis=0) - matrix.mean()
        residuals = matrix - matrix.mean() - filter_effects - learner_effects
        effects = np.broadcast_arrays(filter_effects, learner_effects, residuals)
        self._sums_of_squares = [
            float(np.sum(effect**2, where=np.abs(effect) > self._tolerance)) for effect in effects
        ]
        self.error_df = (n_filters - 1) * (self._n_learners - 1)
        self.error_mean_square = self._sums_of_squares[2] / self.error_df

    def table(self) -> list[dict[str, Any]]:
        """Return the ANOVA table: one dict each for the filters, the learners and the error.

        The keys are ``source``, ``ss`` (the sum of squares), ``variation`` (its fraction of the
        total), ``df`` and ``ms`` (the mean square). The two factors also have ``f``,
        ``f_critical`` and ``p_value``.
        """
        rows, total = [], sum(self._sums_of_squares)
        degrees_of_freedom = len(self.means) - 1, self._n_learners - 1, self.error_df
        for source, ss, df in zip(
            ("filters", "learners", "error"), self._sums_of_squares, degrees_of_freedom, strict=True
        ):
            row: dict[str, Any] = {
                "source": source,
                "ss": ss,
                "variation": _safe_divide(ss, total),
                "df": df,
                "ms": ss / df,
            }
            if source != "error":
                row["f"] = _safe_divide(ss / df, self.error_mean_square)
                row["f_critical"] = float(stats.f.isf(self.alpha, df, self.error_df))
                row["p_value"] = float(stats.f.sf(row["f"], df, self.error_df))
            rows.append(row)
        return rows

    def contrast(self, coefficients: ArrayLike | None = None) -> Contrast:
        """Test a planned contrast of the filters' means.

        Parameters
        ----------
        coefficients : array-like of shape (n_filters,) or None, default=None
            Numbers that add up to zero. ``None`` tests the first filter against the others.

        Returns
        -------
        Contrast
            The ``estimate``, Fisher's least significant difference ``lsd``, and the two-sided
            ``p_value``. The contrast is significant if ``abs(estimate) > lsd``.
        """
        weights = _check_coefficients(coefficients, len(self.means))
        estimate = contrast(self.means, weights)
        standard_error = math.sqrt(self.error_mean_square * (weights @ weights) / self._n_learners)
        t = _safe_divide(abs(estimate), standard_error) if abs(estimate) > self._tolerance else 0
        lsd = float(stats.t.isf(self.alpha / 2, self.error_df)) * standard_error
        return Contrast(estimate, lsd, float(2 * stats.t.sf(t, self.error_df)))

    @cached_property
    def hsd(self) -> float:
        """Tukey's honestly significant difference between two filter means."""
        critical_value = _compute_studentized_range(self.alpha, len(self.means), self.error_df)
        return max(
            critical_value * math.sqrt(self.error_mean_square / self._n_learners), self._tolerance
        )

    def groups(self) -> list[str]:
        """Return the compact letter display of Tukey's test, with "a" for the lowest means.

        Two filters differ significantly if they have no letter in common.
        """
        order = np.argsort(self.means, stable=True)
        ends = np.searchsorted(self.means[order], self.means[order] + self.hsd, side="right")
        letters = [""] * len(order)
        for group, (end, start) in enumerate(zip(*np.unique(ends, return_index=True), strict=True)):
            cycle, letter = divmod(group, len(_LETTERS))
            for member in order[start:end]:
                letters[member] += _LETTERS[letter] + "'" * cycle
        return letters


def compute_mean_margins(responses: NDArray[np.float64], alpha: float) -> NDArray[np.float64]:
    """Return the half-width of the t interval of each row mean; NaN for a single column."""
    n_columns = responses.shape[1]
    if n_columns < 2:
        return np.full(len(responses), math.nan)
    return (
        stats.t.isf(alpha / 2, n_columns - 1) * responses.std(axis=1, ddof=1) / math.sqrt(n_columns)
    )


def _check_coefficients(coefficients: ArrayLike | None, n_means: int) -> NDArray[np.float64]:
    if coefficients is None:
        return np.append(1, np.full(n_means - 1, -1 / (n_means - 1)))
    weights = np.asarray(coefficients, dtype=np.float64)
    if weights.shape != (n_means,) or not abs(weights.sum()) < 1e-9 * np.abs(weights).max():
        raise ValueError(f"coefficients must be {n_means} numbers that sum to 0, not all of them 0")
    return weights


def _safe_divide(numerator: float, denominator: float) -> float:
    return 0.0 if not numerator else numerator / denominator if denominator else math.inf


@lru_cache
def _compute_studentized_range(alpha: float, n_means: int, df: int) -> float:
    # Cached: the quantile is a root of a double integral, and takes about 0.1 s.
    return float(stats.studentized_range.isf(alpha, n_means, df))
