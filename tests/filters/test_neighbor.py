import numpy as np
import pytest
from imblearn import under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from tests.reference import outliers as oracle
from tests.tables import SEARCHES, make_edge_case_table

METHODS = ["edited", "repeated", "all_k", "tomek"]
NO_CLASS_LIMIT = {"max_class_fraction": 1, "min_class_size": 0}


@parametrize_with_checks([nc.NeighborFilter(), nc.NeighborFilter("repeated")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", SEARCHES)
@pytest.mark.parametrize("k", [1, 4])
def test_equals_the_definitions(kind, k):
    X, y, categorical = make_edge_case_table(kind)
    distances = oracle.compute_all_distances(X, categorical)

    def fit_filter(method, weights=None):
        options = {"categorical_features": categorical, **NO_CLASS_LIMIT}
        return nc.NeighborFilter(method, k, **options).fit(X, y, weights)

    assert_array_equal(fit_filter("edited").noise_mask_, oracle.find_outvoted(distances, y, k))
    assert_allclose(
        fit_filter("edited").noise_scores_, oracle.compute_kdn(distances, y, k), atol=1e-9
    )
    masks_by_k = [oracle.find_outvoted(distances, y, smaller) for smaller in range(1, k + 1)]
    assert_array_equal(fit_filter("all_k").noise_mask_, np.any(masks_by_k, axis=0))
    assert_array_equal(fit_filter("tomek").noise_mask_, oracle.find_tomek_links(distances, y))
    weights = np.random.default_rng(0).integers(4, size=len(y)) * 0.3
    weighted = oracle.find_outvoted(distances, y, k, weights)
    assert_array_equal(fit_filter("edited", weights).noise_mask_, weighted)
    # The expected distance for a missing value changes when rows are removed.
    if kind != "missing":
        assert_array_equal(
            fit_filter("repeated").noise_mask_, oracle.find_repeatedly_outvoted(distances, y, k)
        )


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({"scheme": "all"}, under_sampling.EditedNearestNeighbours()),
        ({}, under_sampling.EditedNearestNeighbours(kind_sel="mode")),
        ({"method": "repeated", "scheme": "all"}, under_sampling.RepeatedEditedNearestNeighbours()),
        ({"method": "tomek"}, under_sampling.TomekLinks()),
    ],
)
def test_equals_imbalanced_learn_without_ties(options, peer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 3)) * [1, 5, 0.2]
    y = (X[:, 0] + rng.normal(size=800) / 2 > 1.2).astype(int)
    fitted = nc.NeighborFilter(keep_rarest=True, scale=False, **options, **NO_CLASS_LIMIT).fit(X, y)
    peer.fit_resample(X, y)
    assert fitted.noise_mask_.any()
    assert_array_equal(fitted.sample_indices_, np.sort(peer.sample_indices_))


@pytest.mark.parametrize("method", METHODS)
def test_row_order_and_threads_do_not_matter(method):
    X, y = nc.datasets.make_defects(3000, 3, faulty=0.3, random_state=0)
    order = np.random.default_rng(0).permutation(3000)
    original = nc.NeighborFilter(method, n_jobs=1, **NO_CLASS_LIMIT).fit(X, y)
    shuffled = nc.NeighborFilter(method, n_jobs=2, **NO_CLASS_LIMIT).fit(X[order], y[order])
    assert_array_equal(shuffled.noise_mask_, original.noise_mask_[order])
    assert_array_equal(shuffled.noise_scores_, original.noise_scores_[order])


@pytest.mark.parametrize("method", METHODS)
def test_class_limit_protects_the_minority_class(method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 3)), np.arange(1000) < 100
    fitted = nc.NeighborFilter(method).fit(X, y)
    assert fitted.noise_mask_[y].sum() == 50 and fitted.spared_mask_.any()


@pytest.mark.parametrize("method", METHODS)
def test_one_conflicting_label_does_not_remove_its_duplicates(method):
    X, y = np.repeat([[0], [1]], 20, axis=0), np.repeat(["a", "b"], 20)
    y[3] = "b"
    explanation = nc.NeighborFilter(method, **NO_CLASS_LIMIT).fit(X, y).explain()
    assert explanation.select("row", "suggested_label").rows() == [(3, "a")]


def test_earlier_rounds_have_higher_scores():
    X, y = nc.datasets.make_defects(1000, 3, faulty=0.4, flip=0.2, random_state=0)
    rounds = nc.NeighborFilter("repeated", **NO_CLASS_LIMIT).fit(X, y).explain()["round"]
    assert rounds.is_sorted() and rounds[0] == 1 < rounds[-1]


@pytest.mark.parametrize("method", METHODS)
def test_two_rows(method):
    assert nc.NeighborFilter(method, **NO_CLASS_LIMIT).fit([[0], [1]], [0, 1]).noise_mask_.all()


@pytest.mark.parametrize("name", ["method", "n_neighbors", "scheme", "keep_rarest", "scale"])
def test_bad_parameters(name):
    with pytest.raises(ValueError, match=name):
        nc.NeighborFilter(**{name: "x"}).fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize("method", METHODS)
def test_quantile_scaling_equals_the_filter_on_ranks(method):
    X, y, _ = make_edge_case_table("counts")
    expected = nc.NeighborFilter(method).fit(rankdata(X, axis=0), y).noise_scores_
    assert_allclose(nc.NeighborFilter(method, scaling="quantile").fit(X, y).noise_scores_, expected)
    assert not np.allclose(nc.NeighborFilter(method).fit(X, y).noise_scores_, expected)


def test_keep_rarest_skips_a_mistyped_label():
    X, y = nc.datasets.make_defects(300, 3, random_state=0)
    mask = nc.NeighborFilter(keep_rarest=True).fit(X, np.r_[2, y[1:]]).noise_mask_
    assert mask[y == 0].any() and not mask[y == 1].any()
