import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import noisecore as nc
from tests.reference import relief as oracle
from tests.shared_data import load_arff
from tests.tables import KINDS_AND_SEARCHES, SEARCHES, make_edge_case_table

VARIANTS = [
    nc.ReliefF(),
    nc.MAPRelief(),
    nc.ParzenRelief(),
    nc.ParzenRelief(window="box"),
    nc.MeanVarianceRelief(),
    nc.SURF(),
    nc.SURFStar(),
    nc.MultiSURF(),
    nc.MultiSURFStar(),
    nc.RReliefF(sigma=3),
]


def fit_scores(selector, X, y, categorical=None, **parameters):
    fitted = clone(selector).set_params(categorical_features=categorical, **parameters).fit(X, y)
    return fitted.feature_importances_


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


def check_against_oracles(X, y, categorical, search, k=10, bandwidth=0.3):
    def check_scores(selector, expected):
        assert_close(fit_scores(selector, X, y, categorical, search=search), expected)

    margins = oracle.compute_nearest_margins(X, y, k, categorical)
    check_scores(nc.ReliefF(n_neighbors=k), margins.mean(axis=0))
    check_scores(
        nc.MAPRelief(n_neighbors=k), np.mean([margins[y == c].mean(0) for c in set(y)], axis=0)
    )
    check_scores(
        nc.MeanVarianceRelief(n_neighbors=k, epsilon=1e-3),
        margins.mean(0) / (margins.std(0) + 1e-3),
    )
    for window in ("gaussian", "box"):
        margins = oracle.compute_parzen_margins(X, y, bandwidth, window, categorical)
        check_scores(nc.ParzenRelief(bandwidth=bandwidth, window=window), margins.mean(axis=0))
    check_scores(
        nc.MeanVarianceRelief(margins="parzen", bandwidth=bandwidth, window="box", epsilon=1e-3),
        margins.mean(axis=0) / (margins.std(axis=0) + 1e-3),
    )
    is_varying = np.fmin.reduce(X) < np.fmax.reduce(X)
    for position, variant in enumerate([nc.SURF, nc.SURFStar, nc.MultiSURF, nc.MultiSURFStar]):
        check_scores(
            variant(),
            is_varying * oracle.compute_surf_scores(X, y, *divmod(position, 2), categorical),
        )


@pytest.mark.parametrize(("kind", "search"), KINDS_AND_SEARCHES)
def test_variants_equal_their_oracles(kind, search):
    check_against_oracles(*make_edge_case_table(kind, n_rows=90), search)


@given(
    case=st.sampled_from(KINDS_AND_SEARCHES),
    seed=st.integers(0, 10**6),
    n_rows=st.integers(6, 40),
    n_columns=st.integers(1, 12),
    k=st.integers(1, 20),
    bandwidth=st.sampled_from([1e-3, 0.2, 5.0]),
)
def test_variants_equal_their_oracles_on_random_tables(case, seed, n_rows, n_columns, k, bandwidth):
    check_against_oracles(
        *make_edge_case_table(case[0], seed, n_rows, n_columns), case[1], k, bandwidth
    )


@pytest.mark.parametrize("kind", ["smooth", "mixed"])
def test_variants_equal_their_oracles_on_wide_tables(kind):
    check_against_oracles(*make_edge_case_table(kind, n_rows=14, n_columns=270), "auto", 3, 6.0)


@pytest.mark.parametrize("kind", SEARCHES)
@pytest.mark.parametrize("sigma", [None, 2.0])
def test_regression_equals_its_oracle(kind, sigma):
    X, labels, categorical = make_edge_case_table(kind, n_rows=70)
    y = labels + np.random.default_rng(0).integers(3, size=len(X)) / 4
    expected = oracle.compute_regression_scores(X, y, 6, sigma or np.inf, categorical)
    assert_close(fit_scores(nc.RReliefF(n_neighbors=6, sigma=sigma), X, y, categorical), expected)


@pytest.mark.parametrize("selector", VARIANTS, ids=repr)
@pytest.mark.parametrize("kind", ["counts", "missing"])
def test_scores_are_invariant_to_row_order_column_order_and_search(selector, kind):
    X, y, categorical = make_edge_case_table(kind, n_rows=900, n_columns=5)
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    expected = fit_scores(selector, X, y, categorical, search="tiles")[columns]
    shuffled = X[rows][:, columns], y[rows], categorical[columns]
    assert_close(fit_scores(selector, *shuffled, search="tree"), expected)


@pytest.mark.parametrize(("kind", "search"), KINDS_AND_SEARCHES)
def test_scores_are_bit_identical_across_threads_and_instruction_sets(kind, search):
    table = make_edge_case_table(kind, n_rows=700 if search == "tiles" else 300, n_columns=21)
    for selector in (nc.ReliefF(), nc.ParzenRelief(), nc.MultiSURFStar(), nc.RReliefF()):
        results = set()
        for position, name in enumerate(nc.kernels.cpu_info()["supported"] * 2):
            with nc.kernels.use_instruction_set(name):
                results.add(
                    fit_scores(selector, *table, search=search, n_jobs=position + 1).tobytes()
                )
        assert len(results) == 1


@pytest.mark.parametrize(
    "selector", [nc.ReliefF(), nc.ParzenRelief(), nc.SURF(), nc.RReliefF()], ids=repr
)
def test_every_reducer_gives_identical_scores_on_dask(selector, dask_client):
    table = make_edge_case_table("missing", n_rows=300)
    with nc.use_dask(dask_client):
        remote_scores = fit_scores(selector, *table)
    assert_array_equal(remote_scores, fit_scores(selector, *table))


def test_standard_errors_of_sampled_scores_are_calibrated():
    X, y, _ = make_edge_case_table("smooth", n_rows=400, n_columns=4)
    exact = nc.ReliefF().fit(X, y)
    fits = [nc.ReliefF(n_samples=150, random_state=seed).fit(X, y) for seed in range(150)]
    scores = np.array([fit.feature_importances_ for fit in fits])
    assert_allclose(np.mean([fit.standard_errors_ for fit in fits], 0), scores.std(0), rtol=0.2)
    assert_allclose(scores.mean(axis=0), exact.feature_importances_, atol=1e-3)
    assert not exact.standard_errors_.any()
    assert_array_equal(scores[3], fit_scores(nc.ReliefF(n_samples=150, random_state=3), X, y))


@pytest.mark.parametrize("selector", VARIANTS, ids=repr)
def test_sampling_takes_effect(selector):
    X, y, _ = make_edge_case_table("smooth")
    exact = fit_scores(selector, X, y)
    assert not np.allclose(fit_scores(selector, X, y, n_samples=40, random_state=0), exact)
    assert_close(fit_scores(selector, X, y, n_samples=10**6), exact)


def test_feature_weights_affect_only_the_distance():
    X, y, categorical = make_edge_case_table("missing", n_rows=80)
    weights = np.arange(9.0)
    selector = nc.ReliefF(categorical_features=categorical).fit(X, y, feature_weights=weights)
    expected = oracle.compute_nearest_margins(X, y, 10, categorical, importance=weights / 8).mean(
        axis=0
    )
    assert_close(selector.feature_importances_, expected)
    with pytest.raises(ValueError, match="feature_weights"):
        selector.fit(X, y, feature_weights=-weights)


def test_class_weight_combines_the_classes():
    X, y, _ = make_edge_case_table("counts", n_rows=80)
    margins = oracle.compute_nearest_margins(X, y)
    selector = nc.MAPRelief(class_weight={0: 1, 1: 3, 2: 0, 3: 0})
    assert_close(
        fit_scores(selector, X, y), (margins[y == 0].mean(0) + 3 * margins[y == 1].mean(0)) / 4
    )
    with pytest.raises(ValueError, match="class_weight"):
        nc.MAPRelief(class_weight={0: 1}).fit(X, y)


def test_default_bandwidths_follow_the_ten_nearest_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(101, 4)), rng.integers(2, size=101)
    distances = nc.kernels.nearest_neighbors(X, 10, metric="manhattan", scale=True).distances
    gaussian = np.median(np.sqrt((distances[:, 9] ** 2 - distances[:, 0] ** 2) / 2))
    assert nc.ParzenRelief().fit(X, y).bandwidth_ == pytest.approx(gaussian)
    assert nc.ParzenRelief(window="box").fit(X, y).bandwidth_ == pytest.approx(
        np.median(distances[:, 9])
    )


@pytest.mark.parametrize(
    ("n_features_to_select", "expected_count"), [(None, 4), (2, 2), (0.34, 3), (50, 9)]
)
def test_n_features_to_select_sets_the_column_count(n_features_to_select, expected_count):
    X, y, _ = make_edge_case_table("smooth")
    selector = nc.ReliefF(n_features_to_select).fit(X, y)
    assert selector.transform(X).shape == (len(X), expected_count)
    assert selector.get_support()[-1]
    assert np.linalg.norm(selector.weights_) == pytest.approx(1)


@pytest.mark.parametrize("name", ["sonar", "ionosphere"])
def test_equals_weka_on_data_without_ties(name, shared):
    directory = "small" if name == "sonar" else "weka"
    expected = pl.read_csv(shared / f"reference/weka/{name}.scores.csv")["ReliefF"]
    scores = fit_scores(nc.ReliefF(), *load_arff(f"uci/{directory}/{name}.arff"))
    # Ionosphere has a few tied distances, which Weka breaks by row order.
    assert_allclose(scores, expected, atol=1e-9 if name == "sonar" else 1e-3)


@pytest.mark.parametrize("position", range(5))
def test_interacting_features_rank_first(position, shared):
    path = sorted((shared / "data/gametes").iterdir())[position]
    frame = pl.read_csv(path, separator="\t", null_values="NA", infer_schema_length=None)
    X, y = frame[:, :-1], frame[:, -1]
    wrappers = [
        nc.TuRF(),
        nc.IterativeRelief(),
        nc.VLSRelief(random_state=0),
        nc.BayesErrorSelector(),
    ]
    selectors = [nc.RReliefF()] if "continuous" in path.name else [*VARIANTS[:-1], *wrappers]
    for selector in selectors:
        top_names = np.array(X.columns)[clone(selector).fit(X, y).ranking_ <= 2]
        assert not any(name.startswith("N") for name in top_names), selector
