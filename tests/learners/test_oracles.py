"""Each learner against its reference, on tables with ties, duplicates and missing values."""

import numpy as np
import pytest

import noisecore as nc
from noisecore.kernels.ripper import RELATIONS
from noisecore.table import encode_table
from tests.reference import learners as reference
from tests.reference.c45 import ReferenceC45
from tests.tables import SEARCHES, make_edge_case_table

parametrize_tables = pytest.mark.parametrize(
    ("kind", "seed"), [(kind, seed) for kind in SEARCHES for seed in range(2)]
)


def make_train_and_queries(kind, seed, n_rows=110, n_queries=21):
    """Odd seeds give four classes and random weights; even seeds two classes and unit weights."""
    X, y, categorical = make_edge_case_table(kind, seed, n_rows + n_queries, n_columns=5)
    y = np.unique(y[:n_rows] if seed % 2 else y[:n_rows] % 2, return_inverse=True)[1]
    weights = np.random.default_rng(seed).integers(2, 12, n_rows) / 4 if seed % 2 else 1.0
    X = encode_table(X, categorical).values
    for column in np.flatnonzero(categorical):
        X[~np.isin(X[:, column], X[:n_rows, column]), column] = np.nan
    return X[:n_rows], y, weights * np.ones(n_rows), categorical, X[n_rows:]


@parametrize_tables
@pytest.mark.parametrize("growth", ["pruned", "unpruned"])
def test_c45(kind, seed, growth):
    X, y, weights, categorical, queries = make_train_and_queries(kind, seed)
    model = nc.C45Classifier(growth=growth, categorical_features=categorical).fit(X, y, weights)
    oracle = ReferenceC45(X, y, weights, model.schema_.n_categories, prune=growth == "pruned")
    rows = np.vstack([X, queries])
    np.testing.assert_allclose(
        model.predict_proba(rows), [*map(oracle.predict_proba, rows)], atol=1e-9
    )


@pytest.mark.parametrize("weight_step", [1, 0.3])
@pytest.mark.parametrize("missing_fraction", [0, 0.05])
def test_c45_on_columns_that_are_mostly_zero(weight_step, missing_fraction):
    rng = np.random.default_rng(0)
    X = rng.poisson([0.05, 0.2, 0.4, 0.6, 2], (300, 5)).astype(float)
    y = (X[:, :4].sum(axis=1) + rng.normal(size=300) > 1.5).astype(int)
    X[rng.random(300) < missing_fraction, 2] = np.nan
    weights = weight_step * rng.integers(1, 9, 300)
    model = nc.C45Classifier(growth="unpruned").fit(X, y, weights)
    oracle = ReferenceC45(X, y, weights, model.schema_.n_categories, prune=False)
    np.testing.assert_allclose(model.predict_proba(X), [*map(oracle.predict_proba, X)], atol=1e-9)


@parametrize_tables
def test_one_r(kind, seed):
    X, y, weights, categorical, _ = make_train_and_queries(kind, seed)
    model = nc.OneRClassifier(categorical_features=categorical).fit(X, y, weights)
    column, predictions = reference.fit_one_r(X, y, weights, categorical)
    assert model.model_.column == column
    np.testing.assert_array_equal(model.predict(X), predictions)


@parametrize_tables
@pytest.mark.parametrize("k", [1, 7, 500])
def test_neighbors(kind, seed, k):
    X, y, weights, categorical, queries = make_train_and_queries(kind, seed)
    model = nc.NeighborsClassifier(k, categorical_features=categorical).fit(X, y, weights)
    expected = list(reference.predict_ibk(X, y, weights, categorical, queries, k))
    np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-12)


@parametrize_tables
def test_weighted_stump(kind, seed):
    X, y, weights, categorical, queries = make_train_and_queries(kind, seed, n_rows=60)
    model = nc.WeightedStumpClassifier(categorical_features=categorical).fit(X, y, weights)
    expected = list(reference.predict_lwl(X, y, weights, categorical, queries))
    np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-9)


@pytest.mark.parametrize("kind", SEARCHES)
def test_ripper_finds_the_exact_best_conditions(kind):
    X, y, _, categorical, _ = make_train_and_queries(kind, 0, n_rows=300)
    _, distinct = np.unique(np.nan_to_num(X, nan=-99), axis=0, return_index=True)
    X, positive = X[distinct], y[distinct] == np.bincount(y[distinct]).argmin()
    # A weight of 3 splits 2:1 between growing and pruning, so the result is deterministic.
    model = nc.RipperClassifier(n_optimizations=0, categorical_features=categorical)
    rules = model.fit(X, positive, sample_weight=3).model_
    assert len(rules.counts) > 2
    for start, end in zip(rules.starts[:-2], rules.starts[1:-1], strict=True):
        expected, covered = reference.learn_ripper_rule(X, positive, categorical)
        actual = [
            (rules.columns[i], RELATIONS[rules.relations[i]], rules.operands[i])
            for i in range(start, end)
        ]
        assert actual == expected
        X, positive = X[~covered], positive[~covered]
