"""Invariants of every selector that is based on scores, information or ensembles."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc

SMALL_BORUTA = nc.Boruta(nc.ForestClassifier(10), n_features_to_select=0.5, max_iter=3)
SMALL_HYBRID = nc.HybridRankSelector(
    rankers=["information_gain", "fisher_score"],
    estimator=nc.NaiveBayesClassifier(),
    cv=2,
    subset_sizes=[1, 3],
)
SELECTORS = [
    nc.ScoreSelector(),
    nc.InformationSelector(),
    nc.InformationSelector(method="cfs"),
    nc.ClusterSelector(),
    nc.BootstrapSelector(n_resamples=3),
    SMALL_BORUTA,
    SMALL_HYBRID,
]
VARIANTS = [
    *(nc.ScoreSelector(method=name) for name in ("gain_ratio", "chi_square", "fisher_score")),
    *(nc.InformationSelector(5, method=name) for name in ("jmi", "cmim", "fcbf")),
    *(nc.ClusterSelector(method=name) for name in ("farthest_first", "em")),
]


def clone_seeded(selector, **options):
    seed = {"random_state": 0} if "random_state" in selector.get_params() else {}
    return clone(selector).set_params(**seed, **options)


def assert_informative_columns_rank_first(selector, combine):
    """Fit on labels that are the sign of ``combine`` applied to two columns.

    ``X`` is the same for each pair, so a selector that ignores ``y`` fails.
    """
    X = np.random.default_rng(0).uniform(-1, 1, (400, 12))
    selector = clone_seeded(selector)
    if "n_features_to_select" in selector.get_params():
        selector.set_params(n_features_to_select=2)
    else:
        selector.set_params(fdr=0.05, n_permutations=40)
    for columns in [5, 9], [2, 11]:
        selector.fit(X, combine(*X.T[columns]) > 0)
        assert np.flatnonzero(selector.ranking_ <= 2).tolist() == columns
        assert np.array_equal(selector.transform(X), X[:, columns])


@parametrize_with_checks(SELECTORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", SELECTORS + VARIANTS, ids=str)
def test_informative_columns_rank_first(selector):
    assert_informative_columns_rank_first(selector, np.add)


@pytest.mark.parametrize("selector", SELECTORS, ids=str)
def test_results_are_bit_identical_across_thread_counts(selector):
    X, y = nc.datasets.make_defects(16_000, 21, random_state=0)
    serial, parallel = (clone_seeded(selector, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    for name in "feature_importances_", "ranking_", "support_":
        assert np.array_equal(getattr(serial, name), getattr(parallel, name))


@pytest.mark.parametrize("selector", SELECTORS[:4] + VARIANTS + [SMALL_BORUTA], ids=str)
def test_constant_and_empty_columns_rank_last_and_change_no_other_score(selector):
    X, y = nc.datasets.make_defects(1000, 8, random_state=0)
    padded = np.column_stack([X, np.ones(1000), np.full(1000, np.nan)])
    baseline, padded_fit = (
        clone_seeded(selector, n_features_to_select=4).fit(table, y) for table in (X, padded)
    )
    assert padded_fit.feature_importances_.tolist() == [*baseline.feature_importances_, 0, 0]
    assert padded_fit.ranking_.tolist() == [*baseline.ranking_, 9, 10]


@pytest.mark.parametrize("selector", SELECTORS[3:], ids=str)
def test_results_are_bit_identical_on_dask(selector, dask_client):
    X, y = nc.datasets.make_defects(16_000, 21, random_state=0)
    with nc.use_dask(dask_client):
        remote = clone_seeded(selector).fit(X, y)
    assert np.array_equal(
        remote.feature_importances_, clone_seeded(selector).fit(X, y).feature_importances_
    )


@pytest.mark.parametrize("selector", SELECTORS[4:], ids=str)
def test_verbose_shows_progress(selector, capsys):
    clone_seeded(selector, verbose=True).fit(*nc.datasets.make_defects(200, 4, random_state=0))
    assert "%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("selector", "name", "value"),
    [
        (nc.ScoreSelector, "method", "chi2"),
        (nc.InformationSelector, "method", "mim"),
        (nc.InformationSelector, "bins", 1),
        (nc.InformationSelector, "bins", "many"),
        (nc.InformationSelector, "threshold", -1),
        (nc.ClusterSelector, "n_clusters", 0),
        (nc.ClusterSelector, "keep", 0),
        (nc.ClusterSelector, "method", "ward"),
        (nc.Boruta, "estimator", "forest"),
        (nc.Boruta, "alpha", 1),
        (nc.Boruta, "shadows", "some"),
        (nc.BootstrapSelector, "ranker", "unknown"),
        (nc.BootstrapSelector, "ranker", lambda X, y: [1]),
        (nc.BootstrapSelector, "subsample", 2),
        (nc.HybridRankSelector, "rankers", "boruta"),
        (nc.HybridRankSelector, "aggregations", ["mc5"]),
        (nc.HybridRankSelector, "consensus", "mc5"),
        (nc.HybridRankSelector, "cv", 1),
        (nc.HybridRankSelector, "subset_sizes", 3),
    ],
)
def test_error_names_the_invalid_parameter(selector, name, value):
    with pytest.raises(ValueError, match=name):
        selector(**{name: value}).fit(*nc.datasets.make_defects(100, 4, random_state=0))
