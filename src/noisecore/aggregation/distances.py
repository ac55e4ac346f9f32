"""The public distances between rankings."""

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation.inputs import (
    ABSENT_POLICIES,
    KINDS,
    AbsentPolicy,
    RankingKind,
    RankingLike,
    RankingsLike,
    read_lists,
    select_input,
)
from noisecore.aggregation.kendall import compute_kendall_distances
from noisecore.aggregation.levels import (
    ABSENT,
    Levels,
    compute_mean_ranks,
    encode_levels,
    rank_absent_last,
)
from noisecore.aggregation.sparse import SparseLists
from noisecore.docstrings import fill_docstring
from noisecore.parameters import check_choice, check_flag, check_number


@fill_docstring
def kendall_distance(
    a: RankingLike,
    b: RankingLike,
    *,
    kind: RankingKind = "ranks",
    absent: AbsentPolicy = "unknown",
    tie_penalty: float = 0.5,
    normalize: bool = False,
    n_jobs: int | None = None,
) -> float:
    """Count the pairs of items on which two lists disagree, in O(n log n) time.

    A pair in opposite orders counts 1, and a pair that exactly one list ties ``tie_penalty``.

    Parameters
    ----------
    a, b : sequence, dict or pandas Series
        A ranking. Sequences of ranks or scores align by position, dicts and Series by item name.
    kind : {"ranks", "scores", "orders"}
        What ``a`` and ``b`` hold: lowest is best, highest is best, or item names best first.
    normalize : bool
        Whether to divide by the number of pairs compared.

    Returns
    -------
    float
        The distance. It is 0 for lists that have no pair in common.

    References
    ----------
    Fagin, Kumar, Mahdian, Sivakumar and Vee (2006). Comparing partial rankings. SIAM Journal on
    Discrete Mathematics 20(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.kendall_distance([1, 2, 3, 4], [2, 1, 4, 3])
    2.0
    >>> nc.kendall_distance(["a", "b"], ["c", "a"], kind="orders", absent="last")
    2.0
    """
    levels = _read_levels(check_choice("kind", kind, KINDS), [a, b], absent, n_jobs)
    return float(_compute_kendall(levels, np.array([[0], [1]]), tie_penalty, normalize, n_jobs)[0])


@fill_docstring
def kendall_distance_matrix(
    ranks: RankingsLike | None = None,
    *,
    scores: RankingsLike | None = None,
    orders: RankingsLike | None = None,
    absent: AbsentPolicy = "unknown",
    tie_penalty: float = 0.5,
    normalize: bool = False,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """Return ``kendall_distance`` for every two lists.

    Pass exactly one of ``ranks``, ``scores`` and ``orders``.

    Parameters
    ----------
    normalize : bool
        Whether to divide each distance by the number of pairs compared.

    Returns
    -------
    ndarray of shape (n_lists, n_lists)
        The symmetric matrix of distances.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.kendall_distance_matrix([[1, 2, 3], [2, 1, 3], [3, 2, 1]])
    array([[0., 1., 3.],
           [1., 0., 2.],
           [3., 2., 0.]])
    """
    levels = _read_levels(*select_input(ranks, scores, orders), absent, n_jobs)
    pairs = np.array(np.triu_indices(len(levels), 1))
    matrix = np.zeros((len(levels), len(levels)))
    matrix[*pairs] = matrix[*pairs[::-1]] = _compute_kendall(
        levels, pairs, tie_penalty, normalize, n_jobs
    )
    return matrix


@fill_docstring
def footrule_distance(
    a: RankingLike,
    b: RankingLike,
    *,
    kind: RankingKind = "ranks",
    absent: AbsentPolicy = "unknown",
    normalize: bool = False,
) -> float:
    """Return Spearman's footrule: the sum of the absolute rank differences between two lists.

    Tied items get their mean rank. With ``absent="unknown"``, the common items are re-ranked.

    Parameters
    ----------
    a, b : sequence, dict or pandas Series
        A ranking. Sequences of ranks or scores align by position, dicts and Series by item name.
    kind : {"ranks", "scores", "orders"}
        What ``a`` and ``b`` hold: lowest is best, highest is best, or item names best first.
    normalize : bool
        Whether to divide by the distance between a list and its reverse.

    Returns
    -------
    float

    References
    ----------
    Fagin, Kumar, Mahdian, Sivakumar and Vee (2006). Comparing partial rankings. SIAM Journal on
    Discrete Mathematics 20(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.footrule_distance([1, 2, 3, 4], [2, 1, 4, 3])
    4.0
    """
    check_flag("normalize", normalize)
    levels = _read_levels(check_choice("kind", kind, KINDS), [a, b], absent, n_jobs=1)
    if levels.min() == ABSENT:
        levels = encode_levels(levels[:, (levels != ABSENT).all(axis=0)].astype(np.int64), n_jobs=1)
    first, second = compute_mean_ranks(levels)
    distance = float(np.abs(first - second).sum())
    return distance / max(1, len(first) ** 2 // 2) if normalize else distance


def _read_levels(kind: str, data: RankingsLike, absent: str, n_jobs: int | None) -> Levels:
    check_choice("absent", absent, ABSENT_POLICIES)
    lists, _ = read_lists(kind, data, None, n_jobs)
    levels = lists.to_dense() if isinstance(lists, SparseLists) else lists
    return rank_absent_last(levels) if absent == "last" else levels


def _compute_kendall(
    levels: Levels, pairs: NDArray[np.intp], tie_penalty: float, normalize: bool, n_jobs: int | None
) -> NDArray[np.float64]:
    tie_penalty = check_number("tie_penalty", tie_penalty, 0, 1)
    check_flag("normalize", normalize)
    first, second = pairs
    distances, normalized_distances = compute_kendall_distances(
        levels, first, second, tie_penalty, n_jobs
    )
    return normalized_distances if normalize else distances
