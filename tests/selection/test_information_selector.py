import numpy as np
import pytest

import noisecore as nc
from tests.reference import information as reference


def make_discrete_data(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=300)
    X = np.where(
        rng.random((300, 7)) < rng.uniform(0.1, 0.6, 7), y[:, None], rng.integers(5, size=(300, 7))
    )
    X[:, 5:] = np.where(rng.random((300, 2)) < 0.8, X[:, :2], X[:, 5:])
    return X, y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["mrmr", "jmi", "cmim"])
def test_greedy_methods_follow_their_definitions(method, seed):
    X, y = make_discrete_data(seed)
    selector = nc.InformationSelector(5, method=method, bias_correction=False).fit(X, y)
    assert np.argsort(selector.ranking_)[:6].tolist() == reference.select_forward(method, X, y, 6)
    assert selector.support_.sum() == 5
    assert selector.feature_importances_ == pytest.approx(
        [reference.compute_information(x, y) for x in X.T]
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("method", "oracle"), [("fcbf", reference.select_fcbf), ("cfs", reference.find_best_cfs_subset)]
)
def test_fcbf_and_cfs_select_the_reference_subset(method, oracle, seed):
    X, y = make_discrete_data(seed)
    selector = nc.InformationSelector(
        method=method, categorical_features="all", bias_correction=False
    )
    assert selector.fit(X, y).get_support(True).tolist() == oracle(X, y)
    assert selector.set_params(n_features_to_select=6).fit(X, y).support_.sum() == 6


def test_threshold_drops_columns_with_low_relevance():
    X, y = make_discrete_data(0)
    baseline = nc.InformationSelector(method="fcbf").fit(X, y)
    threshold = np.median(baseline.feature_importances_[baseline.support_])
    strict = nc.InformationSelector(method="fcbf", threshold=threshold).fit(X, y)
    assert 0 < strict.support_.sum() < baseline.support_.sum()
    assert (strict.feature_importances_[strict.support_] > threshold).all()


def test_bins_set_the_resolution():
    x = np.arange(600.0)[:, None]
    y = x[:, 0] // 200 == 1

    def compute_relevance(bins):
        return (
            nc.InformationSelector(bins=bins, bias_correction=False)
            .fit(x, y)
            .feature_importances_[0]
        )

    assert compute_relevance(2) == 0
    assert (
        compute_relevance(3)
        == compute_relevance("mdl")
        == pytest.approx(reference.compute_entropy(y))
    )
    assert 0 < compute_relevance("auto") == compute_relevance(8) < compute_relevance(3)


@pytest.mark.parametrize("method", ["mrmr", "jmi", "cmim", "fcbf", "cfs"])
def test_a_less_relevant_column_ranks_above_a_redundant_one(method):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    selector = nc.InformationSelector(2, method=method).fit(X[:, [0, 0, 1]], X @ [1.3, 1] > 0)
    assert selector.get_support(True).tolist() == [0, 2]


@pytest.mark.parametrize("method", ["mrmr", "jmi", "cmim", "fcbf", "cfs"])
@pytest.mark.parametrize("fixed_features", [[1], ["x1"], [False, True, False, False]])
def test_fixed_features_rank_first_and_make_their_copies_redundant(method, fixed_features):
    X = np.random.default_rng(0).normal(size=(2000, 4))
    y = X[:, 0] + 0.8 * X[:, 2] > 0
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    selector = nc.InformationSelector(2, method=method, fixed_features=fixed_features).fit(X, y)
    assert selector.ranking_[1:3].tolist() == [1, 2]


@pytest.mark.parametrize("fixed_features", [["absent"], [7], [True], [0, 1, 2]])
def test_invalid_fixed_features_are_rejected(fixed_features):
    with pytest.raises(ValueError, match="fixed_features"):
        nc.InformationSelector(2, fixed_features=fixed_features).fit(*make_discrete_data(0))
