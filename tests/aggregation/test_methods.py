from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment

import noisecore as nc
from noisecore.aggregation import METHODS
from tests.reference import rankings as reference

WEIGHTS = np.array([1, 3, 2, 1, 2.0])

parametrize_methods = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(
    params=[
        (False, False, "unknown"),
        (True, False, "unknown"),
        (True, True, "unknown"),
        (False, True, "last"),
    ],
    ids=["strict", "tied", "partial", "top-k"],
)
def make_case(request):
    """Return a factory of the arguments of `aggregate_ranks` and the equivalent reference table."""
    ties, partial, absent = request.param

    def make_arguments(n_items, seed=0, weights=WEIGHTS):
        ranks = reference.make_random_ranks(seed, len(weights), n_items, ties, partial)
        arguments = {"ranks": ranks, "weights": weights, "absent": absent}
        return arguments, reference.apply_absent_policy(ranks, absent)

    return make_arguments


@pytest.mark.parametrize("chain", ["mc1", "mc2", "mc3", "mc4"])
@pytest.mark.parametrize(("n_items", "teleport"), [(2, 0.15), (9, 0.01), (43, 0.15)])
def test_chain_scores_are_the_eigenvector(make_case, chain, n_items, teleport):
    arguments, table = make_case(n_items)
    result = nc.aggregate_ranks(**arguments, method=chain, teleport=teleport)
    expected = reference.compute_stationary_distribution(chain, table, WEIGHTS, teleport)
    assert_allclose(result.scores, expected, rtol=0, atol=1e-11)
    assert (np.diff(expected[result.order]) < 1e-11).all()


def test_mc4_across_tiles_and_threads():
    ranks = reference.make_random_ranks(0, 3, 6000)
    scores = nc.aggregate_ranks(ranks=ranks, method="mc4", n_jobs=1).scores
    assert_array_equal(scores, nc.aggregate_ranks(ranks=ranks, method="mc4", n_jobs=3).scores)
    for item in range(0, 6000, 499):
        margins = np.sign(ranks - ranks[:, [item]]).sum(axis=0)
        net_inflow = (scores[margins > 0].sum() - scores[item] * (margins < 0).sum()) / 6000
        assert scores[item] == pytest.approx(
            0.15 / 6000 + 0.85 * (scores[item] + net_inflow), rel=1e-9
        )


@pytest.mark.parametrize("method", ["borda", "copeland", "schulze"])
@pytest.mark.parametrize("scale", [1, 0.125, 100_000])
def test_scores_equal_their_definition(make_case, method, scale):
    arguments, table = make_case(75, weights=WEIGHTS * scale)
    expected = getattr(reference, f"compute_{method}_scores")(table, WEIGHTS * scale)
    result = nc.aggregate_ranks(**arguments, method=method)
    assert_array_equal(result.scores, expected)
    assert_array_equal(result.ranks, 1 + (expected > expected[:, None]).sum(axis=1))


def test_rra_equals_its_definition(make_case):
    arguments, _ = make_case(30)
    repeated = arguments["ranks"].repeat(WEIGHTS.astype(int), axis=0)
    result = nc.aggregate_ranks(**arguments, method="rra")
    assert_allclose(
        result.scores, reference.compute_rra_scores(repeated, arguments["absent"]), rtol=1e-10
    )
    assert (np.diff(result.scores[result.order]) > -1e-12).all()


def test_only_rra_defaults_to_absent_last():
    policies = {
        name: nc.aggregate_ranks(ranks=[[1, np.nan]], method=name).absent for name in METHODS
    }
    assert policies == dict.fromkeys(METHODS, "unknown") | {"rra": "last"}


def test_footrule_equals_exhaustive_search(make_case):
    arguments, table = make_case(6)
    actual = nc.aggregate_ranks(**arguments, method="footrule").ranks
    all_costs = reference.compute_footrule_costs(list(permutations(range(1, 7))), table, WEIGHTS)
    assert reference.compute_footrule_costs(actual, table, WEIGHTS)[0] == pytest.approx(
        all_costs.min()
    )


def test_footrule_of_many_items_equals_linear_assignment():
    ranks = reference.make_random_ranks(0, 5, 251)
    costs = abs(ranks[:, :, None] - np.arange(1, 252)).sum(axis=0)
    actual = nc.aggregate_ranks(ranks=ranks, method="footrule").ranks
    assert abs(ranks - actual).sum() == costs[linear_sum_assignment(costs)].sum()


@pytest.mark.parametrize("n_items", [10, 45])
def test_best_input_has_the_minimum_cost(make_case, n_items):
    for seed in range(3):
        arguments, table = make_case(n_items, seed)
        result = nc.aggregate_ranks(**arguments, method="best_input", tie_penalty=0.75)
        lists = reference.apply_absent_policy(table, "last")
        assert result.cost == reference.compute_kendall_costs(lists, table, WEIGHTS, 0.75).min()
        assert min(reference.compute_kendall_distance(result.ranks, row) for row in lists) == 0


def test_random_dictator_follows_the_seed_and_the_weights():
    def sample_winners():
        lists = {"orders": [list("abc"), list("bca"), list("cab")], "weights": [9, 1, 0]}
        results = (
            nc.aggregate_ranks(**lists, method="random_dictator", random_state=seed)
            for seed in range(100)
        )
        return [result.order[0] for result in results]

    winners = sample_winners()
    assert winners == sample_winners()
    assert set(winners) == {"a", "b"}
    assert winners.count("a") > 75


@pytest.mark.parametrize("n_items", range(2, 9))
def test_kemeny_equals_exhaustive_search(make_case, n_items):
    for seed, weights in enumerate([WEIGHTS, np.array([0.3, 1.7, 0.9, 1.1])]):
        arguments, table = make_case(n_items, seed, weights)
        result = nc.aggregate_ranks(**arguments, method="kemeny")
        assert result.cost == pytest.approx(reference.compute_min_cost(table, weights))
        assert result.optimal
        assert result.lower_bound == result.cost


@pytest.mark.parametrize("penalty", [0.25, 0.5, 1])
def test_kemeny_with_ties_equals_exhaustive_search(make_case, penalty):
    for seed in range(3):
        arguments, table = make_case(5, seed)
        result = nc.aggregate_ranks(
            **arguments, method="kemeny", allow_ties=True, tie_penalty=penalty
        )
        assert result.cost == reference.compute_min_cost(table, WEIGHTS, penalty, ties=True)
        assert result.optimal


@pytest.mark.parametrize("allow_ties", [False, True])
def test_solver_finds_the_optimum_without_local_search(make_case, allow_ties, monkeypatch):
    """Local search alone solves small cases, and would hide a bug in the solver."""
    problems = [make_case(12, seed)[0] | {"allow_ties": allow_ties} for seed in range(3)]
    optimal_costs = [nc.aggregate_ranks(**problem, method="kemeny").cost for problem in problems]
    monkeypatch.setattr(
        "noisecore.aggregation.search._improve_order",
        lambda block: np.arange(len(block[1]), dtype="i4"),
    )
    initial_costs = [
        nc.aggregate_ranks(**problem, method="local_search").cost for problem in problems
    ]
    solved = [nc.aggregate_ranks(**problem, method="kemeny") for problem in problems]
    assert sum(initial_costs) > sum(optimal_costs)
    assert [(result.cost, result.optimal) for result in solved] == [
        (cost, True) for cost in optimal_costs
    ]


def test_kemeny_with_zero_time_limit_returns_valid_bounds():
    ranks = reference.make_random_ranks(3, 5, 25)
    timed_out = nc.aggregate_ranks(ranks=ranks, method="kemeny", time_limit=0)
    solved = nc.aggregate_ranks(ranks=ranks, method="kemeny")
    assert (timed_out.optimal, solved.optimal) == (False, True)
    assert 0 < timed_out.lower_bound < solved.cost <= timed_out.cost


def test_kemeny_stops_at_its_time_limit_with_a_valid_bound():
    ranks = reference.make_random_ranks(3, 11, 120)
    searched = nc.aggregate_ranks(ranks=ranks, method="local_search")
    stopped = nc.aggregate_ranks(ranks=ranks, method="kemeny", time_limit=0.2)
    assert not stopped.optimal
    assert searched.lower_bound <= stopped.lower_bound < stopped.cost <= searched.cost


def test_kemeny_proves_a_long_ranking_of_small_components():
    cycle = np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]])
    ranks = np.hstack([cycle + start for start in range(0, 600, 3)])
    result = nc.aggregate_ranks(ranks=ranks, method="kemeny")
    assert (result.cost, result.optimal) == (200 * 4, True)


@pytest.mark.parametrize("allow_ties", [False, True])
def test_no_single_move_improves_local_search(make_case, allow_ties):
    arguments, table = make_case(24)
    result = nc.aggregate_ranks(**arguments, method="local_search", allow_ties=allow_ties)
    positions = np.arange(0.5, 25, 0.5 if allow_ties else 1)
    moved = [
        np.where(np.arange(24) == i, position, result.ranks)
        for i in range(24)
        for position in positions
    ]
    assert (
        reference.compute_kendall_costs(moved, table, WEIGHTS).min()
        == result.cost
        >= result.lower_bound
    )


def test_local_search_is_independent_of_thread_count():
    ranks = reference.make_random_ranks(0, 5, 150)
    one_thread, three_threads, reseeded = (
        nc.aggregate_ranks(ranks=ranks, method="local_search", **options).ranks.tolist()
        for options in ({"n_jobs": 1}, {"n_jobs": 3}, {"random_state": 1})
    )
    assert one_thread == three_threads != reseeded


@parametrize_methods
def test_cost_is_the_summed_distance(make_case, method):
    arguments, table = make_case(9)
    result = nc.aggregate_ranks(**arguments, method=method, tie_penalty=0.75)
    assert result.distances.tolist() == [
        reference.compute_kendall_distance(result.ranks, r, 0.75) for r in table
    ]
    assert result.cost == result.distances @ WEIGHTS
    assert (np.diff(result.ranks[result.order]) >= 0).all()


@parametrize_methods
def test_result_is_invariant_to_item_and_list_order(make_case, method):
    weights = np.array([0.1, 0.2, 0.3, 0.7, 0.7])
    arguments, _ = make_case(14, weights=weights)
    generator = np.random.default_rng(5)
    lists, items = generator.permutation(5), generator.permutation(14)
    shuffled = {"ranks": arguments["ranks"][lists][:, items], "weights": weights[lists]}
    before = nc.aggregate_ranks(**arguments, method=method)
    after = nc.aggregate_ranks(**arguments | shuffled, method=method)
    assert_allclose(after.scores, before.scores[items], rtol=1e-11)
    assert_array_equal(after.ranks, before.ranks[items])
    assert after.cost == pytest.approx(before.cost)


@parametrize_methods
@pytest.mark.parametrize(("n_items", "weight"), [(1, 1), (2, 1), (60, 1), (60, 5000)])
def test_unanimous_order_is_returned(method, n_items, weight):
    order = np.random.default_rng(0).permutation(n_items)
    result = nc.aggregate_ranks(orders=[order] * 3, weights=[weight] * 3, method=method)
    assert_array_equal(result.order, order)
    assert (result.cost, result.optimal) == (0, True)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"random_dictator"}))
def test_integer_weights_equal_repeated_lists(make_case, method):
    weights = np.array([2, 0, 1, 3.0])
    arguments, _ = make_case(8, weights=weights)
    repeated_lists = {"ranks": arguments["ranks"].repeat([2, 0, 1, 3], axis=0), "weights": None}
    weighted = nc.aggregate_ranks(**arguments, method=method)
    repeated = nc.aggregate_ranks(**arguments | repeated_lists, method=method)
    assert weighted.cost == repeated.cost
    assert_allclose(weighted.scores, repeated.scores, rtol=1e-11)


@pytest.mark.parametrize("method", ["borda", "mc4", "copeland", "schulze"])
def test_rounding_error_in_weights_does_not_break_ties(method):
    ranks = [[1, 2], [1, 2], [2, 1]]
    result = nc.aggregate_ranks(ranks=ranks, weights=[0.1, 0.2, 0.3], method=method)
    assert result.ranks.tolist() == [1, 1]


@parametrize_methods
def test_empty_list_and_unranked_item_are_accepted(method):
    result = nc.aggregate_ranks(orders=[[], ["b", "a"]], items=list("abc"), method=method)
    assert result.ranks[1] < result.ranks[0]
    assert np.isfinite(result.scores).all()


def test_allow_ties():
    def compute_ranks(method, allow_ties):
        result = nc.aggregate_ranks(ranks=[[2, 2, 1]], method=method, allow_ties=allow_ties)
        return result.ranks.tolist()

    assert compute_ranks("borda", None) == compute_ranks("kemeny", True) == [2, 2, 1]
    assert compute_ranks("borda", False) == compute_ranks("kemeny", None) == [2, 3, 1]


def test_verbose_shows_progress(capsys):
    for verbose in (False, True):
        nc.aggregate_ranks(ranks=[[1, 2]], method="mc4", verbose=verbose)
        assert ("mc4" in capsys.readouterr().err) == verbose


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].max_items < np.inf])
def test_pairwise_method_rejects_too_many_items(method):
    with pytest.raises(ValueError, match=r"at most [\d,]+ items, got .* use .*'borda'"):
        nc.aggregate_ranks(ranks=[np.arange(METHODS[method].max_items + 1)], method=method)
