import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import noisecore as nc


def make_xor_data(n_rows, n_columns, seed=0):
    """The class is the exclusive or of the last two columns' signs."""
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, n_columns))
    return X, (X[:, -1] * X[:, -2] > 0).astype(int)


def test_turf_refits_its_estimator_on_the_remaining_columns():
    X, y = make_xor_data(120, 8)
    turf = nc.TuRF(nc.MultiSURF(), 2, step=0.5).fit(X, y)
    remaining = np.arange(8)
    for scores, size in zip(turf.history_, [4, 2, 2], strict=True):
        expected = nc.MultiSURF(size).fit(X[:, remaining], y)
        assert_array_equal(scores[remaining], expected.feature_importances_)
        remaining = remaining[expected.support_]
    assert turf.get_support(indices=True).tolist() == [6, 7]
    round_counts = np.isfinite(turf.history_).sum(axis=0)
    assert (np.diff(round_counts[np.argsort(turf.ranking_)]) <= 0).all()


def test_turf_takes_the_target_and_categories_of_its_estimator():
    X, _ = make_xor_data(200, 6)
    X[:, 0] = np.arange(200) % 3
    turf = nc.TuRF(nc.RReliefF(categorical_features=[0]), 2).fit(X, X[:, -1] * X[:, -2])
    assert turf.get_support(indices=True).tolist() == [4, 5]
    assert turf.schema_.is_categorical[0]


def test_iterative_relief_moves_its_weights_towards_the_scores():
    X, y = make_xor_data(200, 12)
    initial_scores = nc.ReliefF().fit(X, y).feature_importances_
    weights = 0.6 + 0.4 * np.maximum(initial_scores, 0) / initial_scores.max()
    fitted = nc.IterativeRelief(max_iter=2, learning_rate=0.4).fit(X, y)
    assert_allclose(fitted.feature_weights_, weights)
    expected = nc.ReliefF().fit(X, y, feature_weights=weights).feature_importances_
    assert_allclose(fitted.feature_importances_, expected)
    assert nc.IterativeRelief(tol=0.5).fit(X, y).n_iter_ == 1
    with pytest.raises(ValueError, match="Relief variant"):
        nc.IterativeRelief(nc.TuRF()).fit(X, y)


def test_vls_relief_detects_an_interaction_that_relieff_misses():
    X, y = make_xor_data(150, 200)
    assert nc.ReliefF(2).fit(X, y).get_support(indices=True).tolist() != [198, 199]
    fitted = nc.VLSRelief(None, 2, subset_size=20, random_state=0).fit(X, y)
    assert fitted.get_support(indices=True).tolist() == [198, 199]
    assert fitted.n_rounds_ == 46


def test_vls_relief_with_one_subset_equals_its_estimator():
    X, y = make_xor_data(80, 5)
    fitted = nc.VLSRelief(subset_size=5, n_rounds=2).fit(X, y)
    assert_array_equal(fitted.feature_importances_, nc.ReliefF().fit(X, y).feature_importances_)


def test_p_values_are_uniform_on_noise():
    rng = np.random.default_rng(0)
    fits = [
        nc.PermutationSelector(n_permutations=20, random_state=seed).fit(
            rng.lognormal(size=(80, 60)), rng.integers(2, size=80)
        )
        for seed in range(20)
    ]
    p_values = np.concatenate([fit.p_values_ for fit in fits])
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.02)
    assert np.mean(p_values < 0.5) == pytest.approx(0.5, abs=0.05)
    assert sum(fit.support_.any() for fit in fits) <= 3


def test_permutation_selector_keeps_the_informative_columns_subject_to_fdr():
    X, y = make_xor_data(300, 10)
    fitted = nc.PermutationSelector(n_permutations=40, random_state=0).fit(X, y)
    assert fitted.get_support(indices=True).tolist() == [8, 9]
    assert fitted.p_values_.min() == pytest.approx(1 / 410)
    assert fitted.q_values_.min() == pytest.approx(2 / 410 * 10 / 2)
    assert not fitted.set_params(fdr=0.02).fit(X, y).support_.any()
