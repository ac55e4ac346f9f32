"""Bootstrap ensembles and the stability index."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest, f_regression

import noisecore as nc

X = np.random.default_rng(0).normal(size=(200, 12))
y = X[:, 0] + X[:, 1] > 0


class BernoulliSelector(BaseEstimator):
    """Selects column ``j`` with probability ``probabilities[j]``."""

    def __init__(self, probabilities, random_state=None):
        self.probabilities, self.random_state = probabilities, random_state

    def fit(self, X, y):
        return self

    def get_support(self):
        return np.random.default_rng(self.random_state).random(12) < self.probabilities


def test_index_is_one_for_a_constant_selection_and_zero_for_a_random_one():
    stable = nc.selection_stability(
        nc.ScoreSelector(2, method="fisher_score"), X, y, random_state=0
    )
    assert (stable.index, stable.lower, stable.upper) == pytest.approx((1, 1, 1))
    assert stable.frequencies.tolist() == [1, 1] + [0] * 10
    random = nc.selection_stability(BernoulliSelector(0.3), X, y, n_resamples=200, random_state=0)
    assert random.index == pytest.approx(0, abs=0.02)
    assert np.isnan(nc.selection_stability(BernoulliSelector(1), X, y).index)


def test_with_a_fixed_size_the_index_is_kunchevas():
    result = nc.selection_stability(SelectKBest(k=5), X, y, n_resamples=10, random_state=0)
    overlaps = (result.supports @ result.supports.T.astype(int))[np.triu_indices(10, 1)]
    assert result.index == pytest.approx((overlaps.mean() - 25 / 12) / (5 - 25 / 12))


def test_the_variance_is_that_of_repeated_estimates():
    selector = BernoulliSelector(np.repeat([0.9, 0.1], [4, 8]))
    results = [
        nc.selection_stability(selector, X[:8], y[:8], confidence=0.9, random_state=seed, n_jobs=1)
        for seed in range(60)
    ]
    empirical_variance = np.var([result.index for result in results])
    assert np.mean([result.variance for result in results]) == pytest.approx(
        empirical_variance, rel=0.4
    )
    first_result = results[0]
    assert first_result.upper - first_result.lower == pytest.approx(
        2 * 1.644854 * first_result.variance**0.5
    )


def test_stability_accepts_a_numeric_target():
    selector = SelectKBest(f_regression, k=1)
    result = nc.selection_stability(selector, X, X[:, 3] + X[:, 4] / 4, random_state=0)
    assert result.frequencies[3] == 1


@pytest.mark.parametrize(
    ("subsample", "size", "has_duplicates"), [(None, 200, True), (0.5, 101, False)]
)
def test_resamples_keep_the_minority_class(subsample, size, has_duplicates):
    calls = []

    def record_call(X, y):
        calls.append((len(X), len(np.unique(X, axis=0)) < len(X), y.sum()))
        return X.std(axis=0)

    nc.BootstrapSelector(record_call, n_resamples=7, subsample=subsample).fit(
        X, np.arange(200) == 0
    )
    assert calls == [(size, has_duplicates, 1)] * 7


def test_the_ensemble_aggregates_its_rankings():
    rankings = []
    for method in "borda", "best_input":
        fitted = nc.BootstrapSelector("fisher_score", 2, aggregation=method, random_state=0).fit(
            X, y
        )
        consensus = nc.aggregate_ranks(ranks=fitted.resample_ranks_, method=method)
        assert (np.diff(consensus.ranks[np.argsort(fitted.ranking_)]) >= 0).all()
        assert fitted.get_support(True).tolist() == [0, 1]
        rankings.append(fitted.ranking_.tolist())
    assert rankings[0] != rankings[1]


@pytest.mark.parametrize("options", [{"n_resamples": 1}, {"confidence": 1}, {"selector": "boruta"}])
def test_error_names_the_invalid_parameter(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        nc.selection_stability(**{"selector": nc.ScoreSelector(), "X": X, "y": y, **options})
