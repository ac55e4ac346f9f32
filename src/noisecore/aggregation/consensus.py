"""`aggregate_ranks`: validate the input, run one method, and evaluate its result."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation import chains, dictators, majority, positional
from noisecore.aggregation.inputs import (
    ABSENT_POLICIES,
    AbsentPolicy,
    ItemNames,
    RankingsLike,
    read_lists,
    read_weights,
    select_input,
)
from noisecore.aggregation.kemeny import solve_kemeny
from noisecore.aggregation.levels import compute_mean_ranks, compute_order_from_levels
from noisecore.aggregation.problem import RankingProblem, RankingSolution
from noisecore.aggregation.search import solve_local_search
from noisecore.aggregation.sparse import SparseLists
from noisecore.display import HtmlResult, format_table
from noisecore.docstrings import fill_docstring
from noisecore.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_number,
    make_generator,
)
from noisecore.typing import ColumnLike, RandomStateLike

_MAX_ITEM_COUNT = 10**7
_MAX_DENSE_VALUES = 2**29


class AggregationMethod(NamedTuple):
    solve: Callable[[RankingProblem], RankingSolution]
    max_items: float = np.inf
    needs_canonical_input: bool = False
    """Whether it picks one of several equally good orders, and so needs a canonical input."""
    absent: AbsentPolicy = "unknown"
    is_sparse: bool = False
    """Whether it works without a table of lists x items."""


METHODS = {
    "borda": AggregationMethod(positional.solve_borda, is_sparse=True),
    "mc1": AggregationMethod(chains.solve_mc1, is_sparse=True),
    "mc2": AggregationMethod(chains.solve_mc2, is_sparse=True),
    "mc3": AggregationMethod(chains.solve_mc3, is_sparse=True),
    "mc4": AggregationMethod(chains.solve_mc4, 75_000),
    "random_dictator": AggregationMethod(
        dictators.solve_random_dictator, needs_canonical_input=True
    ),
    "best_input": AggregationMethod(dictators.solve_best_input, needs_canonical_input=True),
    "copeland": AggregationMethod(majority.solve_copeland, 200_000),
    "schulze": AggregationMethod(majority.solve_schulze, 5_000),
    "footrule": AggregationMethod(positional.solve_footrule, 5_000, needs_canonical_input=True),
    "rra": AggregationMethod(positional.solve_rra, absent="last", is_sparse=True),
    "local_search": AggregationMethod(solve_local_search, 10_000, needs_canonical_input=True),
    "kemeny": AggregationMethod(solve_kemeny, 10_000, needs_canonical_input=True),
}


@dataclass(frozen=True, eq=False)
class Consensus(HtmlResult):
    """The result of ``aggregate_ranks``: the consensus ranking, and each list's distance from it.

    Attributes
    ----------
    order : ndarray of shape (n_items,)
        The items, best first. Items of equal rank keep the order of ``items``.
    items : ndarray of shape (n_items,)
        The item names, or column indices; sorted by name for ``orders=``. ``ranks`` and ``scores``
        are aligned with it.
    ranks : ndarray of int of shape (n_items,)
        1 is best. Tied items get the minimum of their rank positions: 1, 2, 2, 4.
    scores : ndarray of shape (n_items,)
        Summed points for ``"borda"`` and ``"copeland"``, the stationary distribution for a Markov
        chain, the number of items beaten for ``"schulze"``, and a bound on the p-value for
        ``"rra"``, where lower is better. The other methods score an item by the number of items
        below it, plus half of those tied.
    cost : float
        The weighted sum of ``distances``.
    lower_bound : float
        No strict order costs less (with ``allow_ties=True``, no order at all). It is 0 except
        for ``"kemeny"`` and ``"local_search"``.
    optimal : bool
        Whether ``cost`` is proved minimal, that is, equals ``lower_bound``.
    distances : ndarray of shape (n_lists,)
        Each list's Kendall distance from ``ranks``.
    normalized_distances : ndarray of shape (n_lists,)
        Each distance divided by the number of pairs compared.
    lengths : ndarray of int of shape (n_lists,)
        The number of items that each list ranks.
    method, absent : str
        The values of these parameters, with the default of ``absent`` resolved.
    is_unique : bool or None
        For an optimal ``"kemeny"`` or ``"local_search"`` order, False if another order has the
        same cost and True if none has. None if that was not decided, as after a timeout or with
        fractional weights.

    Examples
    --------
    >>> import noisecore as nc
    >>> consensus = nc.aggregate_ranks(ranks=[[1, 2, 3], [2, 1, 3]], items=["a", "b", "c"])
    >>> print(consensus.items, consensus.ranks, consensus.distances)
    ['a' 'b' 'c'] [1 1 3] [0.5 0.5]
    """

    order: NDArray[Any]
    items: NDArray[Any]
    ranks: NDArray[np.int64]
    scores: NDArray[np.float64]
    cost: float
    lower_bound: float
    optimal: bool
    distances: NDArray[np.float64]
    normalized_distances: NDArray[np.float64]
    lengths: NDArray[np.intp]
    method: str
    absent: str
    is_unique: bool | None = None

    def to_html(self) -> str:
        """Return the items with their ranks and scores as an HTML table, best first."""
        rows = (
            (self.ranks[i], str(self.items[i]), self.scores[i])
            for i in np.argsort(self.ranks, stable=True)
        )
        caption = f"Consensus by {self.method}, at a Kendall distance of {self.cost:g}"
        return format_table(caption, ["rank", "item", "score"], rows, len(self.items))


@fill_docstring
def aggregate_ranks(
    *,
    ranks: RankingsLike | None = None,
    scores: RankingsLike | None = None,
    orders: RankingsLike | None = None,
    method: str = "borda",
    weights: ColumnLike | None = None,
    items: Iterable[Hashable] | None = None,
    item_count: int | None = None,
    absent: AbsentPolicy | None = None,
    tie_penalty: float = 0.5,
    allow_ties: bool | None = None,
    teleport: float = 0.15,
    time_limit: float = 30.0,
    random_state: RandomStateLike = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Consensus:
    """Combine several rankings of the same items into one.

    Pass exactly one of ``ranks``, ``scores`` and ``orders``.

    Parameters
    ----------
    method : str
        ``"borda"``, ``"mc1"`` to ``"mc4"``, ``"random_dictator"``, ``"best_input"``,
        ``"copeland"``, ``"schulze"``, ``"footrule"``, ``"rra"``, ``"local_search"`` or
        ``"kemeny"``. The guide on rank aggregation defines them, and gives their size limits.
    weights : array-like of shape (n_lists,) or None
        A list of weight 2 counts as two copies of it, so their scale matters for ``"rra"``.
    items : sequence or None
        The names of an array's columns, or the complete item set for lists that name items.
    item_count : int or None
        The total number of items, including those that no list names, on which the p-values of
        ``"rra"`` depend. The unnamed items count as absent, and are left out of the result.
    absent : {"unknown", "last"} or None
        Whether an item absent from a list has an unknown rank, or is tied for last as in a
        top-k list. ``None`` is ``"unknown"``, but ``"last"`` for ``"rra"``.
    allow_ties : bool or None
        With ``None``, items of equal score get equal ranks, while ``"kemeny"`` and
        ``"local_search"`` search strict orders. True lets those two tie items where that lowers
        the cost. False breaks every tie by the order of ``items``. ``"footrule"`` is always strict.
    teleport : float in [0.001, 1)
        The probability that a Markov chain jumps to a random item.
    time_limit : float
        The timeout in seconds for the ``"kemeny"`` solver. It then returns its best order so far,
        which depends on the speed of the machine.
    random_state : int, Generator, RandomState or None
        The seed of ``"random_dictator"``, ``"local_search"`` and ``"kemeny"``.

    Returns
    -------
    Consensus
        ``order`` has the items, best first, and ``cost`` the summed Kendall distance to the lists.

    Notes
    -----
    Scores within a relative tolerance of 1e-12 are equal. ``"rra"`` orders the items whose bound is
    clipped at 1 by their unclipped probability.

    The choice among equally good orders depends on the data and ``random_state``, not on the order
    of the lists or the number of threads. Column order decides only between items whose Borda
    points have the same sum, variance and skewness.

    References
    ----------
    Dwork, Kumar, Naor and Sivakumar (2001). Rank aggregation methods for the Web. Proceedings of
    the 10th International Conference on World Wide Web.

    Kolde, Laur, Adler and Vilo (2012). Robust rank aggregation for gene list integration and
    meta-analysis. Bioinformatics 28(4).

    Examples
    --------
    >>> import noisecore as nc
    >>> orders = [["a", "b", "c"], ["b", "a", "c"], ["a", "c", "b"]]
    >>> consensus = nc.aggregate_ranks(orders=orders)
    >>> print(consensus.order, consensus.cost)
    ['a' 'b' 'c'] 2.0
    """
    aggregation_method = METHODS[check_choice("method", method, METHODS)]
    absent = (
        aggregation_method.absent
        if absent is None
        else check_choice("absent", absent, ABSENT_POLICIES)
    )
    kind, data = select_input(ranks, scores, orders)
    lists, names = read_lists(kind, data, items, n_jobs)
    lists = lists if isinstance(lists, SparseLists) else SparseLists.from_dense(lists)
    n_lists, n_items = lists.shape
    if item_count is not None:
        total = check_integer("item_count", item_count, n_items, max(n_items, _MAX_ITEM_COUNT))
        lists = replace(lists, n_items=total)
    _check_size(method, lists)
    weights = read_weights(weights, n_lists)
    has_weight = weights > 0
    if not lists.lengths[has_weight].any():
        raise ValueError(f"no list in {kind} with a weight above zero ranks any item")
    problem = RankingProblem(
        lists=lists.take_lists(has_weight),
        is_absent_last=absent == "last",
        weights=weights[has_weight],
        tie_penalty=check_number("tie_penalty", tie_penalty, 0, 1),
        allow_ties=allow_ties is not None and check_flag("allow_ties", allow_ties),
        teleport=check_number("teleport", teleport, 0.001, 1, brackets="[)"),
        time_limit=check_number("time_limit", time_limit),
        generator=make_generator(random_state),
        n_jobs=n_jobs,
        progress=method if verbose else None,
    )
    consensus_levels, item_scores, gap, is_unique = _run_method(aggregation_method, problem)
    if item_scores is None:
        item_scores = lists.n_items - compute_mean_ranks(consensus_levels[None])[0]
    order, _ = compute_order_from_levels(consensus_levels)
    if allow_ties is not None and not allow_ties:
        consensus_levels[order] = np.arange(lists.n_items)

    distances, normalized_distances = lists.compute_distances(
        consensus_levels, problem.is_absent_last, problem.tie_penalty, problem.n_jobs
    )
    cost = float((weights * distances).sum())
    labels = _make_item_labels(names, n_items)
    return Consensus(
        order=labels[order[order < n_items]],
        items=labels,
        ranks=consensus_levels[:n_items].astype(np.int64) + 1,
        scores=item_scores[:n_items],
        cost=cost,
        lower_bound=max(0.0, cost - gap),
        optimal=bool(gap == 0 or cost == 0),
        distances=distances,
        normalized_distances=normalized_distances,
        lengths=lists.lengths,
        method=method,
        absent=absent,
        is_unique=is_unique,
    )


def _check_size(method: str, lists: SparseLists) -> None:
    n_lists, n_items = lists.shape
    if n_items > (limit := METHODS[method].max_items):
        alternatives = [
            name for name in ("mc4", "mc3", "borda") if n_items <= METHODS[name].max_items
        ]
        raise ValueError(
            f"method {method!r} compares all pairs and accepts at most {limit:,} items, "
            f"got {n_items:,}; use {' or '.join(map(repr, alternatives))}"
        )
    max_values = max(_MAX_DENSE_VALUES, 8 * len(lists.items))
    if n_lists * n_items > max_values and not METHODS[method].is_sparse:
        sparse_methods = ", ".join(repr(name) for name in METHODS if METHODS[name].is_sparse)
        raise ValueError(
            f"method {method!r} needs a table of {n_lists:,} lists x {n_items:,} items, over the "
            f"limit of {max_values:,} values; use one of {sparse_methods}"
        )


def _run_method(method: AggregationMethod, problem: RankingProblem) -> RankingSolution:
    if not method.needs_canonical_input:
        return method.solve(problem)
    canonical, positions = problem.canonicalize()
    solution = method.solve(canonical)
    return solution._replace(levels=solution.levels[np.argsort(positions)])


def _make_item_labels(names: ItemNames, n_items: int) -> NDArray[Any]:
    if names is None:
        return np.arange(n_items)
    if all(isinstance(name, int) for name in names):
        return np.array(names)
    return np.fromiter(names, dtype=object, count=n_items)
