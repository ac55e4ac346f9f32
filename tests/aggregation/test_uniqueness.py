from itertools import permutations, product

import numpy as np
import pytest

import noisecore as nc
from tests.reference import rankings as reference


def count_optima(ranks, weights, allow_ties):
    n_items = ranks.shape[1]
    candidates = list(permutations(range(n_items)))
    if allow_ties:
        candidates = [c for c in product(range(n_items), repeat=n_items) if len(set(c)) > max(c)]
    costs = reference.compute_kendall_costs(np.array(candidates), ranks, weights)
    return np.isclose(costs, costs.min()).sum()


@pytest.mark.parametrize(("n_items", "allow_ties"), [(6, False), (4, True)])
@pytest.mark.parametrize("has_insertion_check", [False, True])
def test_uniqueness_equals_exhaustive_search(n_items, allow_ties, has_insertion_check, monkeypatch):
    if not has_insertion_check:
        monkeypatch.setattr("noisecore.aggregation.uniqueness._has_free_insertion", lambda _: False)
    outcomes, weights = set(), np.array([2, 1, 2, 3, 1.0])
    for seed in range(25):
        ranks = reference.make_random_ranks(seed, 5, n_items, ties=allow_ties)
        options = {"ranks": ranks, "weights": weights, "allow_ties": allow_ties}
        expected = bool(count_optima(ranks, weights, allow_ties) == 1)
        assert nc.aggregate_ranks(**options, method="kemeny").is_unique is expected
        assert nc.aggregate_ranks(**options, method="local_search").is_unique in (expected, None)
        outcomes.add(expected)
    assert outcomes == {False, True}
