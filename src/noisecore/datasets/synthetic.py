"""Synthetic tables that resemble software metrics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.docstrings import fill_docstring
from noisecore.parallel import map_blocks, split_range
from noisecore.parameters import check_flag, check_integer, check_number, make_generator
from noisecore.typing import RandomStateLike

_VALUES_PER_BLOCK = 500_000
# A module's latent factors are its size, complexity, churn and documentation.
_FACTOR_RISK_WEIGHTS = np.array([1.0, 0.6, 0.4, -0.2], dtype=np.float32)
_RISK_NOISE_SCALE = 0.4
_FRACTIONAL_COLUMN_PERIOD = 3


@dataclass(frozen=True)
class _MetricModel:
    """The logarithm of each metric is an intercept, plus two factors, plus independent noise."""

    intercept: NDArray[np.float32]
    size_loading: NDArray[np.float32]
    factor: NDArray[np.intp]
    factor_loading: NDArray[np.float32]
    noise_scale: NDArray[np.float32]
    steps_per_unit: NDArray[np.float64]


@fill_docstring
def make_defects(
    n_samples: int = 1000,
    n_features: int = 21,
    *,
    faulty: float = 0.15,
    flip: float = 0.05,
    duplicates: float = 0.15,
    return_flipped: bool = False,
    random_state: RandomStateLike = None,
    n_jobs: int | None = None,
) -> tuple[NDArray[Any], ...]:
    """Generate skewed, correlated software metrics with imbalanced, partly flipped labels.

    The model is our own. Each row has four latent factors: size, complexity, churn and
    documentation. A metric is log-normal around size and one other factor, so every column is
    informative. The true label is 1 in the rows with the highest weighted sum of the factors plus
    unobserved noise.

    Parameters
    ----------
    n_samples : int
        The number of rows.
    n_features : int
        The number of metrics. Every third metric has two decimals; the others are counts.
    faulty : float
        The fraction of rows whose true label is 1.
    flip : float
        The fraction of rows, drawn uniformly, whose label is flipped.
    duplicates : float
        The fraction of rows, at most 0.5, that copy a small module and its true label.
    return_flipped : bool
        Whether to also return the mask of flipped rows.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The metrics as float64.
    y : ndarray of shape (n_samples,)
        The labels, 0 or 1, after flipping.
    flipped : ndarray of bool of shape (n_samples,)
        Only with ``return_flipped``. The true labels are ``y ^ flipped``.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y, flipped = nc.datasets.make_defects(200, 5, return_flipped=True, random_state=0)
    >>> print(X.shape, flipped.sum())
    (200, 5) 10
    """
    n_samples = check_integer("n_samples", n_samples)
    n_features = check_integer("n_features", n_features)
    n_faulty = round(n_samples * check_number("faulty", faulty, 0, 1))
    n_flipped = round(n_samples * check_number("flip", flip, 0, 1))
    duplicates = check_number("duplicates", duplicates, 0, 0.5)
    return_flipped = check_flag("return_flipped", return_flipped)
    rng = make_generator(random_state)

    model = _sample_metric_model(n_features, rng)
    spans = split_range(n_samples, max(100, _VALUES_PER_BLOCK // n_features))
    blocks = [(span.stop - span.start, int(rng.integers(2**63))) for span in spans]
    X, risk = np.empty((n_samples, n_features)), np.empty(n_samples, dtype=np.float32)
    sampled_blocks = map_blocks(_sample_modules, blocks, model, duplicates, n_jobs=n_jobs)
    for span, (rows, risks) in zip(spans, sampled_blocks, strict=True):
        X[span], risk[span] = rows, risks

    threshold = np.partition(risk, -n_faulty)[-n_faulty] if n_faulty else np.inf
    flipped = np.zeros(n_samples, dtype=bool)
    flipped[rng.choice(n_samples, n_flipped, replace=False)] = True
    y = ((risk >= threshold) ^ flipped).astype(np.int64)
    return (X, y, flipped) if return_flipped else (X, y)


def _sample_metric_model(count: int, rng: np.random.Generator) -> _MetricModel:
    def sample_uniform(low: float, high: float) -> NDArray[np.float32]:
        return rng.uniform(low, high, count).astype(np.float32)

    column = np.arange(count)
    return _MetricModel(
        intercept=sample_uniform(0, 4),
        size_loading=sample_uniform(0.7, 1.2),
        factor=1 + column // _FRACTIONAL_COLUMN_PERIOD % (len(_FACTOR_RISK_WEIGHTS) - 1),
        factor_loading=sample_uniform(0.1, 0.7),
        noise_scale=sample_uniform(0.1, 0.5),
        steps_per_unit=np.where((column + 1) % _FRACTIONAL_COLUMN_PERIOD, 1.0, 100.0),
    )


def _sample_modules(
    model: _MetricModel, duplicate_fraction: float, block: tuple[int, int]
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """Return the metrics and the fault risk of one block of modules."""
    n_rows, seed = block
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n_rows, len(_FACTOR_RISK_WEIGHTS)), dtype=np.float32)
    risk = (factors * _FACTOR_RISK_WEIGHTS).sum(axis=1)
    risk += _RISK_NOISE_SCALE * rng.standard_normal(n_rows, dtype=np.float32)

    log_values = rng.standard_normal((n_rows, len(model.intercept)), dtype=np.float32)
    log_values *= model.noise_scale
    log_values += model.intercept + factors[:, :1] * model.size_loading
    log_values += factors[:, model.factor] * model.factor_loading
    rows = np.floor(np.exp(log_values, dtype=np.float64) * model.steps_per_unit)
    rows /= model.steps_per_unit

    # As in real code, small modules have duplicates, and the smallest have the most.
    duplicate_count = int(duplicate_fraction * n_rows)
    size_order = np.argsort(factors[:, 0], kind="stable")[: 2 * duplicate_count]
    originals = size_order[::2][
        (duplicate_count * rng.random(duplicate_count) ** 2).astype(np.intp)
    ]
    rows[size_order[1::2]], risk[size_order[1::2]] = rows[originals], risk[originals]
    return rows, risk
