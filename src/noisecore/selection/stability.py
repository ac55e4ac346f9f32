"""Selection stability under resampling: the index of Nogueira, Sechidis and Brown."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from noisecore.display import HtmlResult, format_table
from noisecore.docstrings import fill_docstring
from noisecore.ensemble.adapter import clone_with_seed, convert_input
from noisecore.parallel import map_blocks
from noisecore.parameters import check_integer, check_number, draw_seeds, make_generator
from noisecore.selection.resampling import Resampler, encode_target_for
from noisecore.table import encode_table
from noisecore.typing import RandomStateLike, TableLike, TargetLike


@dataclass(frozen=True, eq=False)
class Stability(HtmlResult):
    """The result of ``selection_stability``, which documents the fields."""

    index: float
    lower: float
    upper: float
    variance: float
    frequencies: NDArray[np.float64]
    supports: NDArray[np.bool_]
    feature_names: tuple[str, ...]

    def to_html(self) -> str:
        """Return the index and each column's frequency as an HTML table, most frequent first."""
        order = np.argsort(-self.frequencies, stable=True)
        rows = ((self.feature_names[i], self.frequencies[i]) for i in order)
        caption = f"Stability {self.index:.3f} ({self.lower:.3f} to {self.upper:.3f})"
        return format_table(caption, ["feature", "frequency"], rows, len(order))


@fill_docstring
def selection_stability(
    selector: BaseEstimator,
    X: TableLike,
    y: TargetLike,
    *,
    n_resamples: int = 30,
    subsample: float | None = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: RandomStateLike = None,
    verbose: bool = False,
) -> Stability:
    """Fit ``selector`` on resamples of the rows, and measure how well its selections agree.

    Parameters
    ----------
    selector : estimator
        An estimator with ``fit`` and ``get_support``. It is cloned, not modified.
    y : array-like of shape (n_samples,)
        The class labels, or a numeric target if ``selector`` accepts one.
    n_resamples : int
        The number of resamples, which are stratified by class or by quartile of a numeric target.
    subsample : float or None
        Sample this fraction of each class without replacement. ``None`` draws bootstrap samples,
        whose duplicate rows bias Relief and Boruta.
    confidence : float
        The level of the confidence interval.

    Returns
    -------
    Stability
        A result with the following attributes.

        - ``index``: 1 if every resample selects the same columns, and 0 on average for columns
          drawn at random. It is NaN if every resample selects all columns, or none.
        - ``lower``, ``upper``, ``variance``: the normal confidence interval of the index, and its
          variance.
        - ``frequencies``, of shape (n_features,): the fraction of the resamples that select each
          column.
        - ``supports``, of shape (n_resamples, n_features): the selection mask of each resample.
        - ``feature_names``: the column names.

    References
    ----------
    S. Nogueira, K. Sechidis and G. Brown (2018). On the stability of feature selection algorithms.
    Journal of Machine Learning Research 18(174), 1-54.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] + X[:, 4] > 0
    >>> nc.selection_stability(nc.ScoreSelector(2), X, y, random_state=0).index
    1.0
    """
    if isinstance(selector, type) or not hasattr(selector, "get_support"):
        raise ValueError(f"selector must be an estimator with get_support, got {selector!r}")
    confidence = check_number("confidence", confidence, 0, 1, brackets="()")
    seeds = draw_seeds(make_generator(random_state), check_integer("n_resamples", n_resamples, 2))
    table = encode_table(X, getattr(selector, "categorical_features", "from_dtype"))
    shared = (
        selector,
        Resampler.from_data(table, encode_target_for(selector, y, table.n_rows), subsample),
        n_jobs,
    )
    progress = "Resamples" if verbose else None
    supports = list(map_blocks(_fit_support, seeds, *shared, n_jobs=n_jobs, progress=progress))
    return _compute_stability(np.array(supports), confidence, table.schema.names)


def _fit_support(
    selector: BaseEstimator, resampler: Resampler, n_jobs: int | None, seed: int
) -> NDArray[np.bool_]:
    X, y = convert_input(selector, *resampler.draw_sample(seed))
    return clone_with_seed(selector, seed + 1, n_jobs).fit(X, y).get_support()


def _compute_stability(
    supports: NDArray[np.bool_], confidence: float, names: tuple[str, ...]
) -> Stability:
    n_resamples = len(supports)
    frequencies, selected_fractions = supports.mean(axis=0), supports.mean(axis=1)
    mean_fraction = selected_fractions.mean()
    null_variance = mean_fraction * (1 - mean_fraction) or np.nan
    index = 1 - supports.var(axis=0, ddof=1).mean() / null_variance
    # Each resample's influence on the index.
    overlaps = (supports * frequencies).mean(axis=1) - selected_fractions * mean_fraction
    influences = (
        overlaps
        + index
        / 2
        * (2 * selected_fractions * mean_fraction - selected_fractions - mean_fraction + 1)
    ) / null_variance
    variance = 4 * influences.var() / n_resamples
    half_width = ndtri((1 + confidence) / 2) * np.sqrt(variance)
    lower, upper = float(index - half_width), float(np.minimum(index + half_width, 1))
    return Stability(float(index), lower, upper, float(variance), frequencies, supports, names)
