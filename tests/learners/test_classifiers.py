"""The common behaviour of the five learners, and their options and text export."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from tests.estimators import CLASSIFIERS, get_class_name
from tests.tables import make_edge_case_table

LEARNERS = [
    nc.C45Classifier(),
    nc.OneRClassifier(),
    nc.RipperClassifier(random_state=0),
    nc.NeighborsClassifier(),
    nc.WeightedStumpClassifier(),
]
parametrize_learners = pytest.mark.parametrize("learner", LEARNERS, ids=repr)


@pytest.fixture(scope="module")
def defects():
    return nc.datasets.make_defects(900, 6, random_state=0)


@pytest.fixture
def modules():
    X = pd.DataFrame({"loc": np.arange(60.0), "language": ["c", "c", "ada"] * 20})
    return X, np.where((X["loc"] >= 30) & (X["language"] == "c"), "faulty", "clean")


@parametrize_with_checks(LEARNERS)
def test_estimator_checks(estimator, check):
    check(estimator)


@parametrize_learners
@pytest.mark.parametrize("n_classes", [2, 4])
def test_output_is_bit_identical_across_instruction_sets_threads_and_pickling(
    learner, n_classes, instruction_set
):
    X, y, categorical = make_edge_case_table("missing", n_rows=1300)
    y = y % n_classes
    model = clone(learner).set_params(categorical_features=categorical, n_jobs=2)
    actual = pickle.loads(pickle.dumps(model.fit(X[:200], y[:200]))).predict_proba(X)
    with nc.kernels.use_instruction_set(nc.kernels.cpu_info()["supported"][0]):
        expected = model.set_params(n_jobs=1).fit(X[:200], y[:200]).predict_proba(X)
    np.testing.assert_array_equal(actual, expected)


@parametrize_learners
@pytest.mark.parametrize(
    "transform",
    [
        lambda X: X + 1e9,
        lambda X: X * 1e300,
        lambda X: X * 2.0**-1000,
        lambda X: X.astype(np.uint8),
        lambda X: np.c_[np.full(len(X), 7.0), X],
    ],
)
def test_output_is_invariant_to_units_dtypes_and_constant_columns(learner, transform):
    X, y, _ = make_edge_case_table("counts")
    X = X.clip(max=200)
    expected = clone(learner).fit(X, y).predict_proba(X)
    actual = clone(learner).fit(transform(X), y).predict_proba(transform(X))
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@parametrize_learners
def test_output_is_invariant_to_row_order(learner):
    X, y, _ = make_edge_case_table("missing")
    order = np.random.default_rng(0).permutation(len(X))
    expected = clone(learner).fit(X, y).predict_proba(X)
    actual = clone(learner).fit(X[order], y[order]).predict_proba(X)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@parametrize_learners
def test_unseen_category_is_treated_as_missing(learner, modules):
    model = clone(learner).fit(*modules)
    unseen, missing = (modules[0].assign(language=value) for value in ("rust", None))
    np.testing.assert_array_equal(model.predict_proba(unseen), model.predict_proba(missing))


@parametrize_learners
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_constant_table_predicts_the_majority_class(learner, value):
    X, y = np.full((12, 2), value), [0, 1, 1] * 4
    assert (clone(learner).fit(X, y).predict(X) == 1).all()


@pytest.mark.parametrize(
    ("learner", "name", "value", "invalid_value"),
    [
        (LEARNERS[0], "growth", "unpruned", "tall"),
        (LEARNERS[0], "min_leaf", 60, 0),
        (LEARNERS[0], "confidence", 0.001, 0.6),
        (LEARNERS[1], "min_bucket", 1, -1),
        (LEARNERS[2], "n_folds", 8, 1),
        (LEARNERS[2], "min_covered", 70, -1),
        (LEARNERS[2], "n_optimizations", 0, 1.5),
        (LEARNERS[2], "random_state", 1, "seed"),
        (LEARNERS[3], "n_neighbors", 5, 0),
        (LEARNERS[4], "max_rows", 100, 0),
    ],
)
def test_every_option_has_an_effect_and_is_checked(learner, name, value, invalid_value, defects):
    X, y = defects
    default = clone(learner).fit(X, y).predict_proba(X)
    changed = clone(learner).set_params(**{name: value}).fit(X, y).predict_proba(X)
    assert not np.allclose(default, changed)
    with pytest.raises(ValueError, match=name):
        clone(learner).set_params(**{name: invalid_value}).fit(X, y)


def test_a_bounded_stump_keeps_the_class_weights_and_the_quality():
    X, y = nc.datasets.make_defects(6000, 6, random_state=0)
    exact, bounded = (
        nc.WeightedStumpClassifier(max_rows=rows).fit(X[:4000], y[:4000]) for rows in (None, 1000)
    )
    sample = bounded.model_.data
    assert sample.n_rows <= 1000
    np.testing.assert_allclose(
        np.bincount(sample.labels.codes, sample.weights), np.bincount(y[:4000])
    )
    exact_loss, bounded_loss = (
        np.mean((model.predict_proba(X[4000:])[:, 1] - y[4000:]) ** 2) for model in (exact, bounded)
    )
    assert bounded_loss < 1.05 * exact_loss


def test_a_full_tree_isolates_every_row_and_describes_its_leaves():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), rng.integers(3, size=300)
    model = nc.C45Classifier(growth="full", min_leaf=1).fit(X, y)
    tree, leaves = model.model_, model.apply(X)
    assert model.score(X, y) == 1
    assert tree.sizes[leaves].min() == 1
    np.testing.assert_array_equal(tree.sizes[leaves], np.bincount(leaves)[leaves])
    np.testing.assert_array_equal(tree.counts[leaves, y], tree.sizes[leaves])
    assert tree.depths[leaves].tolist() == [text.count(" and ") + 1 for text in model.explain(X)]


def test_a_tree_prints_and_explains(modules):
    X, y = modules
    model = nc.C45Classifier().fit(X, y)
    assert str(model).splitlines() == [
        "loc <= 29: clean (30)",
        "loc > 29",
        "|   language = ada: clean (10)",
        "|   language = c: faulty (20)",
    ]
    assert model.explain(pd.DataFrame({"loc": [40, 40], "language": ["c", None]})) == [
        "if loc > 29 and language = c then faulty (20)",
        "if loc > 29 and language is missing then faulty (67% over all branches)",
    ]
    assert str(model.fit(X[:20], y[:20])) == "always clean (20)"


def test_rules_print_and_explain(modules):
    X, y = modules
    assert str(nc.RipperClassifier()) == "RipperClassifier()"
    ripper = nc.RipperClassifier().fit(X, y, sample_weight=3)
    rules = ["if loc >= 30 and language = c then faulty (60)", "else clean (120)"]
    assert ripper.export_text().splitlines() == rules
    assert ripper.explain(X.iloc[[30, 32]]) == rules
    one_r = nc.OneRClassifier().fit(X, y)
    assert one_r.explain(X.iloc[[0, 1]].assign(loc=[0, np.nan])) == [
        "if loc < 29.5 then clean (30)",
        "if loc is missing then clean (0)",
    ]
    assert str(one_r.fit(X[["language"]], y)).startswith("if language = ada then clean (20)")


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=get_class_name)
def test_weights_that_sum_to_one_equal_weights_with_a_mean_of_one(classifier):
    X, y = nc.datasets.make_defects(300, 4, faulty=0.4, random_state=0)
    for weights in np.ones(300), np.tile([0.5, 1.5], 150):
        expected = clone(classifier).fit(X, y, weights).predict_proba(X)
        actual = clone(classifier).fit(X, y, weights / 300).predict_proba(X)
        np.testing.assert_allclose(actual, expected, atol=1e-9)
        assert np.ptp(actual.argmax(axis=1)) == 1
