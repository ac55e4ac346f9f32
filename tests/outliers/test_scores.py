"""Invariants of all twelve outlier scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import noisecore as nc
from noisecore.outliers import METHODS
from tests.shared_data import load_jm1
from tests.tables import make_edge_case_table

pytestmark = pytest.mark.filterwarnings("error")
parametrize_methods = pytest.mark.parametrize("method", METHODS)

# Minimum score, maximum score, and a lower bound on the number of distinct scores.
JM1_STATISTICS = {
    "lof": (0.916, 40.8, 8000),
    "knn": (0, 2.05, 8000),
    "isolation_forest": (0.336, 0.833, 3000),
    "ds": (-1, 0, 60),
    "td": (3, 25, 20),
    "tdwp": (2, 23, 20),
    "kdn": (0, 1, 150),
    "dcp": (-1, -0.031, 90),
    "cl": (-20.2, 119, 8000),
    "cld": (-142, 25.3, 8000),
    "codb": (0.117, 17.5, 8000),
    "rf_oex": (3180, 4930, 8000),
}


def compute_scores(X, y, method, **options):
    forest_options = {"n_estimators": 10} if method in ("isolation_forest", "rf_oex") else {}
    return nc.outlier_scores(X, y, method, **{"random_state": 0} | forest_options | options)


@parametrize_methods
def test_score_range_and_resolution_on_jm1(method, shared):
    scores = compute_scores(*load_jm1(), method)
    expected_min, expected_max, min_distinct_count = JM1_STATISTICS[method]
    # The isolation forest's random stream depends on the version of scikit-learn.
    tolerance = 0.1 if method == "isolation_forest" else 0.02
    assert (scores.min(), scores.max()) == pytest.approx(
        (expected_min, expected_max), rel=tolerance
    )
    assert len(np.unique(scores)) >= min_distinct_count


@parametrize_methods
def test_scores_are_bit_identical_across_row_orders_and_thread_counts(method):
    X, y, categorical = make_edge_case_table("missing", n_rows=1200)
    order = np.random.default_rng(0).permutation(len(y))
    scores = compute_scores(X, y, method, categorical_features=categorical, n_jobs=1)
    shuffled = compute_scores(
        X[order], y[order], method, categorical_features=categorical, n_jobs=3
    )
    assert_array_equal(shuffled, scores[order])


@parametrize_methods
def test_scores_are_invariant_to_units_and_constant_columns(method):
    X, y, _ = make_edge_case_table("counts")
    scores = compute_scores(X, y, method)
    constant_columns = np.full((len(y), 3), [7, np.nan, 1])
    constant_columns[::2, 2] = np.nan
    for equivalent in (
        X * 2.0**1000,
        X * 2.0**-1000,
        X + 1e9,
        X.astype(np.uint8),
        np.hstack([constant_columns, X]),
    ):
        assert_allclose(compute_scores(equivalent, y, method), scores, rtol=1e-9, atol=1e-9)


@parametrize_methods
@pytest.mark.parametrize(
    "X", [np.ones((6, 2)), np.full((6, 1), np.nan), [[0], [1]], [[0]] * 5 + [[1]], [["a"], ["b"]]]
)
def test_scores_are_finite_on_degenerate_tables(method, X):
    scores = compute_scores(X, np.arange(len(X)) % 2, method)
    assert scores.shape == (len(X),) and np.isfinite(scores).all()


@parametrize_methods
def test_text_columns_score_as_declared_categories(method):
    X, y, _ = make_edge_case_table("mixed")
    frame = pd.DataFrame(X, index=np.arange(len(y))[::-1]).astype({0: str})
    labels = pd.Series(np.array(list("abcd"))[y])
    assert_array_equal(
        compute_scores(frame, labels, method),
        compute_scores(X, y, method, categorical_features=[0]),
    )


@pytest.mark.parametrize("method", ["lof", "knn", "isolation_forest", "cl"])
def test_a_distant_row_scores_highest(method):
    X = np.random.default_rng(0).normal(size=(200, 4))
    X[17] = 7
    assert compute_scores(X, X[:, 0] > 0, method).argmax() == 17


@pytest.mark.parametrize("method", ["ds", "kdn", "dcp", "cld", "codb", "rf_oex"])
def test_a_mislabelled_row_scores_highest(method):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 4)) + 5 * y[:, None]
    X[17] = 0
    scores = compute_scores(X, y, method)
    assert scores[17] > np.delete(scores, 17).max()


def test_duplicates_keep_lof_bounded_and_lower_the_score_of_a_row():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[:100], X[100:200] = 0, 9
    scores = nc.outlier_scores(X)
    assert scores.max() < 5 and scores[100] < nc.outlier_scores(X[199:])[0] / 2


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("knn", {"scale": False}),
        ("kdn", {"scale": False}),
        ("codb", {"scale": False}),
        ("codb", {"n_neighbors": 2}),
        ("tdwp", {"confidence": 0.001}),
        ("dcp", {"confidence": 0.001}),
        ("rf_oex", {"random_state": 1}),
        ("isolation_forest", {"random_state": 1}),
    ],
)
def test_options_have_an_effect(method, options):
    X, y = nc.datasets.make_defects(600, 6, faulty=0.4, flip=0.2, random_state=0)
    assert not np.allclose(compute_scores(X, y, method, **options), compute_scores(X, y, method))


def test_verbose_shows_progress(capsys):
    nc.outlier_scores(np.eye(4), method="knn", verbose=True)
    assert "knn" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "best"}, "method must be one of"),
        ({"method": "kdn", "y": None}, "needs the labels"),
        ({"method": "kdn", "y": [1] * 4}, "only one class"),
        ({"y": [0, 1]}, "y has 2 rows"),
        ({"X": [[1.0]], "y": None}, "1 sample"),
        ({"X": [[np.inf]] * 4}, "infinity"),
        ({"method": "td", "n_neighbors": 3}, "'n_neighbors' is not an option of 'td'"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"method": "cl", "bandwidth": 0}, "bandwidth"),
        ({"method": "rf_oex", "proximity": "near"}, "proximity"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        nc.outlier_scores(**{"X": np.eye(4), "y": [0, 1, 0, 1]} | arguments)
