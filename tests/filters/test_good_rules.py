import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from tests.reference.good_rules import compute_rule_votes


@pytest.fixture(scope="module")
def noisy():
    """Three classes in bands of the first column, with 15% of the labels changed."""
    rng = np.random.default_rng(0)
    X = rng.random((900, 4))
    flipped = rng.random(900) < 0.15
    return X, ((X[:, 0] * 3).astype(int) + flipped * rng.integers(1, 3, 900)) % 3, flipped


def fit_filter(X, y, **params):
    return nc.GoodRulesFilter(**{"random_state": 0} | params).fit(X, y)


@parametrize_with_checks([nc.GoodRulesFilter(n_partitions=2, max_iter=2, random_state=0)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rule_fraction", [0.3, 0.7, 1])
@pytest.mark.parametrize(("scheme", "other_count"), [("majority", 3), ("consensus", 4)])
def test_one_iteration_equals_the_oracle(noisy, scheme, other_count, rule_fraction):
    X, y, _ = noisy
    fitted = fit_filter(X, y, scheme=scheme, rule_fraction=rule_fraction, max_iter=1, balance=False)
    errors = compute_rule_votes(X, y, fitted.partitions_, rule_fraction)
    is_wrong_in_partition = errors[np.arange(len(y)), fitted.partitions_]
    assert errors.any()
    np.testing.assert_array_equal(fitted.votes_[:, :, 0], errors)
    np.testing.assert_array_equal(
        fitted.noise_mask_,
        is_wrong_in_partition & (errors.sum(axis=1) - is_wrong_in_partition >= other_count),
    )


@pytest.mark.parametrize("learner", [None, "c45", "ripper", nc.OneRClassifier()], ids=repr)
def test_the_removed_rows_are_the_flipped_ones(noisy, learner):
    X, y, flipped = noisy
    fitted = fit_filter(X, y, learner=learner)
    assert flipped[fitted.noise_mask_].mean() > 0.95
    assert fitted.noise_mask_[flipped].mean() > (0.9 if learner is None else 0.55)
    assert (
        fitted.noise_scores_[fitted.noise_mask_].min()
        > fitted.noise_scores_[~fitted.noise_mask_].max()
    )
    explanation = fitted.explain()
    assert (
        np.mean(explanation["suggested_label"].to_numpy() == (X[explanation["row"], 0] * 3) // 1)
        > 0.9
    )


def test_good_rows_are_kept_and_excluded_from_later_iterations(noisy):
    X, y, _ = noisy
    one_iteration = fit_filter(X, y, max_iter=1)
    assert one_iteration.set_aside_mask_.sum() == one_iteration.noise_mask_.sum() > 0
    assert not one_iteration.votes_[one_iteration.set_aside_mask_].any()
    zero_vote_count = np.count_nonzero(~one_iteration.votes_.any(axis=(1, 2)))
    assert (
        fit_filter(X, y, max_iter=1, good_fraction=0.01).set_aside_mask_.sum()
        == zero_vote_count // 100
    )
    assert not fit_filter(X, y, good_fraction=0).set_aside_mask_.any()
    converged = fit_filter(X, y)
    assert not (converged.set_aside_mask_ & converged.noise_mask_).any()
    # Later iterations exclude good rows, so they keep the partition of the first iteration.
    good_mask = one_iteration.set_aside_mask_
    np.testing.assert_array_equal(
        converged.partitions_[good_mask], one_iteration.partitions_[good_mask]
    )


def test_balance_protects_the_rare_class():
    X, y = nc.datasets.make_defects(1500, 4, random_state=0)
    balanced, unbalanced = (
        y[fit_filter(X, y, balance=flag).noise_mask_].mean() for flag in (True, False)
    )
    assert balanced < unbalanced - 0.2


def test_result_is_invariant_to_row_order_and_threads_and_equal_for_duplicates(noisy):
    X, y = (np.concatenate([array, array[:200]]) for array in noisy[:2])
    order = np.random.default_rng(1).permutation(len(y))
    expected, fitted = fit_filter(X, y, n_jobs=1), fit_filter(X[order], y[order], n_jobs=2)
    np.testing.assert_array_equal(fitted.noise_scores_, expected.noise_scores_[order])
    np.testing.assert_array_equal(expected.set_aside_mask_[:200], expected.set_aside_mask_[900:])


def test_no_row_is_removed_without_rules():
    X = np.zeros((200, 1))
    assert not fit_filter(X, np.arange(200) % 4 == 0).noise_mask_.any()


@pytest.mark.parametrize(
    "params",
    [
        {"learner": "neighbors"},
        {"learner": LogisticRegression()},
        {"n_partitions": 1},
        {"rule_fraction": 0},
        {"good_fraction": 1},
        {"balance": "yes"},
    ],
    ids=str,
)
def test_invalid_parameter_raises(noisy, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        fit_filter(*noisy[:2], **params)
