import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

import noisecore as nc
from tests.reference import rankings as reference

rank_values = st.one_of(st.integers(0, 8), st.sampled_from([np.nan, -2.5, 0.5, 1e300]))


@given(
    pairs=st.lists(st.tuples(rank_values, rank_values), min_size=1, max_size=20),
    absent=st.sampled_from(["unknown", "last"]),
    penalty=st.sampled_from([0, 0.25, 0.5, 1]),
)
def test_kendall_equals_its_definition(pairs, absent, penalty):
    a, b = np.array(pairs, float).T
    filled = [np.nan_to_num(row, nan=2e300) if absent == "last" else row for row in (a, b)]
    distance = nc.kendall_distance(a, b, absent=absent, tie_penalty=penalty)
    assert distance == reference.compute_kendall_distance(*filled, penalty)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("absent", ["unknown", "last"])
def test_matrix_equals_the_definition(ties, partial, absent):
    ranks = reference.make_random_ranks(0, 4, 70, ties, partial)
    filled = reference.apply_absent_policy(ranks, absent)
    expected = [[reference.compute_kendall_distance(a, b, 0.75) for b in filled] for a in filled]
    matrix = nc.kendall_distance_matrix(ranks, absent=absent, tie_penalty=0.75)
    assert matrix.tolist() == expected


@pytest.mark.parametrize("n", [2, 63, 64, 65, 1024, 1025, 16_384, 16_385, 270_000])
def test_long_permutations_agree_with_scipy(n):
    a, b = reference.make_random_ranks(n, 2, n).astype(np.int64)
    expected = round((1 - kendalltau(a, b).statistic) * n * (n - 1) / 4)
    assert nc.kendall_distance(a, b) == nc.kendall_distance(a / 7, b - 1) == expected
    assert nc.kendall_distance(a, -a, normalize=True) == 1


def test_matrix_is_independent_of_thread_count():
    ranks = reference.make_random_ranks(1, 70, 1000)
    matrix = nc.kendall_distance_matrix(ranks, n_jobs=3)
    assert (matrix == nc.kendall_distance_matrix(scores=-ranks, n_jobs=1)).all()
    assert matrix[69, 68] == nc.kendall_distance(ranks[68], ranks[69])


def test_one_list_has_a_matrix_of_one_zero():
    assert nc.kendall_distance_matrix([[1, 2]]).tolist() == [[0]]


def test_top_k_lists_follow_fagin():
    a, b = ["x", "y"], ["u", "v"]
    assert nc.kendall_distance(a, b, kind="orders", absent="last", tie_penalty=0.25) == 4.5
    assert nc.kendall_distance(a, b, kind="orders", normalize=True) == 0


def test_normalizing_divides_by_the_pairs_compared():
    assert nc.kendall_distance([1, 2, 3, np.nan], [2, 1, 3, 4], normalize=True) == 1 / 3


def test_named_lists_align_by_name():
    a = pd.Series({"x": 1, "y": 2, "z": 3})
    assert nc.kendall_distance(a, a[::-1]) == 0
    assert nc.kendall_distance({"z": 1, "y": 2, "x": 3}, a) == 3


def test_integers_keep_their_order_at_any_size():
    assert nc.kendall_distance([2**60, 2**60 + 1], [2, 1], kind="scores") == 1
    assert nc.kendall_distance(np.uint8([0, 200, 255]), np.int8([-128, 0, 127]), kind="scores") == 0


def test_footrule_distance_examples():
    assert nc.footrule_distance([1, 2, 3, 4], [2, 1, 4, 3]) == 4
    assert nc.footrule_distance([1, 2, 3], [30, 20, 10], normalize=True) == 1
    assert nc.footrule_distance([1, 1, 3], [1, 2, 3]) == 1
    a, b = ["x", "y", "z"], ["y", "z"]
    assert nc.footrule_distance(a, b, kind="orders") == 0
    assert nc.footrule_distance(a, b, kind="orders", absent="last") == 4
    assert nc.footrule_distance(["x"], ["y"], kind="orders", normalize=True) == 0


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        ([1, 2, 3], {}, "has 3 values, but list 0 has 2"),
        (["x", "y"], {}, "item names are orders"),
        ({"x": 1}, {}, "some do not"),
        ([1, 2], {"tie_penalty": 2}, "tie_penalty"),
        ([1, 2], {"absent": "first"}, "absent"),
        ([1, 2], {"kind": "votes"}, "kind"),
    ],
)
def test_invalid_input_error_names_the_cause(b, options, message):
    with pytest.raises(ValueError, match=message):
        nc.kendall_distance([1, 2], b, **options)
