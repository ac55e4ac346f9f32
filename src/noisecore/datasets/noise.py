"""Inject label noise, to measure how well a filter detects it."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from noisecore.docstrings import fill_docstring
from noisecore.parameters import check_choice, check_number, make_generator
from noisecore.table import Labels, Table, encode_labels, encode_table
from noisecore.table.containers import to_array
from noisecore.typing import ColumnLike, RandomStateLike, TableLike

NOISE_KINDS = ("uniform", "class", "feature")


@fill_docstring
def inject_noise(
    y: ColumnLike,
    rate: float | Mapping[Any, float] = 0.2,
    *,
    kind: Literal["uniform", "class", "feature"] = "uniform",
    X: TableLike | None = None,
    random_state: RandomStateLike = None,
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Change the labels of a random subset of rows to other classes.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The class labels, of any type. They are not modified.
    rate : float or dict
        The fraction of all rows to change, or a dict with the fraction for each class. The number
        of changed rows is exact, after rounding.
    kind : {"uniform", "class", "feature"}
        The noise model.

        - ``"uniform"``: every row and every other class is equally likely.
        - ``"class"``: each class changes to one other class only. Rows of the noisiest class are
          sampled with three times the weight of those of the least noisy.
        - ``"feature"``: random projections of the ranks of ``X`` determine which rows are likely to
          change, and their new labels.
    X : array-like or DataFrame of shape (n_samples, n_features), or None
        The features, which ``kind="feature"`` requires.

    Returns
    -------
    noisy : ndarray of shape (n_samples,)
        The labels after the changes.
    flipped : ndarray of bool of shape (n_samples,)
        True where ``noisy`` differs from ``y``.

    Examples
    --------
    >>> import noisecore as nc
    >>> y = ["clean"] * 80 + ["buggy"] * 20
    >>> noisy, flipped = nc.datasets.inject_noise(y, {"buggy": 0.25}, random_state=0)
    >>> print(flipped.sum(), (noisy == "buggy").sum())
    5 15
    """
    check_choice("kind", kind, NOISE_KINDS)
    if kind == "feature" and X is None:
        raise ValueError('kind="feature" requires X')
    table = None if X is None else encode_table(X, "from_dtype")
    labels = encode_labels(y, len(np.atleast_1d(to_array(y))) if table is None else table.n_rows)
    codes, n_classes, rng = labels.codes, labels.n_classes, make_generator(random_state)

    if kind == "uniform":
        flip_weights, code_offsets = np.ones(len(codes)), rng.integers(1, n_classes, len(codes))
    elif kind == "class":
        flip_weights = rng.permutation(np.linspace(1, 3, n_classes))[codes]
        code_offsets = rng.integers(1, n_classes, n_classes)[codes]
    else:
        assert table is not None
        projections = _project_rows(table, n_classes, rng)
        flip_weights, code_offsets = (
            np.exp(projections[:, 0]),
            1 + projections[:, 1:].argmax(axis=1),
        )

    # Sorting exponential variates divided by the weights gives a weighted random permutation.
    sampling_order = np.argsort(rng.exponential(size=len(codes)) / flip_weights)
    flipped = np.zeros(len(codes), dtype=bool)
    for rows, fraction in _group_rows_by_rate(sampling_order, labels, rate):
        flipped[rows[: round(len(rows) * check_number("rate", fraction, 0, 1))]] = True
    return labels.classes[(codes + code_offsets * flipped) % n_classes], flipped


def _group_rows_by_rate(
    rows: NDArray[np.intp], labels: Labels, rate: float | Mapping[Any, float]
) -> list[tuple[NDArray[np.intp], float]]:
    if not isinstance(rate, Mapping):
        return [(rows, rate)]
    classes = labels.classes.tolist()
    for label in rate:
        if label not in classes:
            raise ValueError(f"rate names {label!r}, which is not a class of y")
    return [(rows[labels.codes[rows] == classes.index(key)], rate[key]) for key in rate]


def _project_rows(table: Table, n_directions: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Project the columns' ranks onto ``n_directions`` random directions, and standardise."""
    projections = np.zeros((table.n_rows, n_directions))
    for column, is_categorical in zip(table.values.T, table.schema.is_categorical, strict=True):
        _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks = rng.random(len(counts)) if is_categorical else (counts.cumsum() - counts / 2)
        projections += np.outer(
            _standardise_columns(ranks[levels]), rng.standard_normal(n_directions)
        )
    return _standardise_columns(projections)


def _standardise_columns(values: NDArray[np.float64]) -> NDArray[np.float64]:
    scale = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    return (values - values.mean(axis=0)) / scale
