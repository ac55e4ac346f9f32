import numpy as np
import pytest

import noisecore as nc


def fit_filter(**options):
    X, y = nc.datasets.make_defects(1500, 5, random_state=0)
    options = {"n_folds": 3, "random_state": 0} | options
    return nc.IterativePartitioningFilter(**options).fit(X, y), y


@pytest.mark.parametrize(("scheme", "level"), [("consensus", 5), ("majority", 3)])
def test_removal_requires_an_error_in_the_row_partition(scheme, level):
    filter, y = fit_filter(scheme=scheme, max_iter=1, max_class_fraction=1)
    reaches_level = filter.votes_.sum(axis=(1, 2)) >= level
    is_wrong_in_partition = filter.votes_[np.arange(len(y)), filter.partitions_, 0]
    np.testing.assert_array_equal(filter.noise_mask_, reaches_level & is_wrong_in_partition)
    assert (reaches_level & ~is_wrong_in_partition).any() == (scheme == "majority")


@pytest.mark.parametrize(("tol", "n_iter_no_change"), [(0.01, 3), (0.05, 1)])
def test_stops_after_n_iter_no_change_iterations_below_tol(tol, n_iter_no_change):
    filter, _ = fit_filter(tol=tol, n_iter_no_change=n_iter_no_change)
    below_tol_pattern = "".join(
        "s" if step["removed"] < tol * 1500 else "-" for step in filter.history_
    )
    assert filter.converged_
    assert 0 < below_tol_pattern.index("s" * n_iter_no_change) == filter.n_iter_ - n_iter_no_change


def test_the_history_accounts_for_every_row():
    filter, y = fit_filter()
    row_count = len(y)
    for step in filter.history_:
        removed = filter.removed_in_ == step["iteration"]
        assert (step["rows"], step["removed"]) == (row_count, removed.sum())
        assert step["removed_by_class"] == {c: (y[removed] == c).sum() for c in (0, 1)}
        row_count -= step["removed"]
    assert row_count == len(filter.sample_indices_)
    assert filter.explain()["iteration"].is_sorted()


def test_lower_max_iter_gives_a_prefix_of_the_iterations():
    truncated, _ = fit_filter(max_iter=2)
    assert (truncated.n_iter_, truncated.converged_) == (2, False)
    np.testing.assert_array_equal(
        truncated.noise_mask_, np.isin(fit_filter()[0].removed_in_, [1, 2])
    )


def test_class_limit_spans_all_iterations():
    filter, y = fit_filter(scheme="majority", balance=False, learner="neighbors")
    assert filter.noise_mask_[y == 1].sum() == y.sum() // 2
    np.testing.assert_array_equal(filter.noise_mask_, filter.removed_in_ > 0)


@pytest.mark.parametrize("name", ["scheme", "max_iter", "tol", "n_iter_no_change", "n_partitions"])
def test_invalid_options_raise(name):
    with pytest.raises(ValueError, match=name):
        fit_filter(**{name: -1})
