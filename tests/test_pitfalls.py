"""Inputs that break other libraries, on every estimator and scoring function that accepts them."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import noisecore as nc
from tests.estimators import (
    CLASSIFIERS,
    ESTIMATORS,
    FILTERS,
    OUTPUT_FUNCTIONS,
    SELECTORS,
    clone_with_parameters,
    get_class_name,
    get_output,
)

parametrize_outputs = pytest.mark.parametrize("name", OUTPUT_FUNCTIONS)
parametrize_estimators = pytest.mark.parametrize("estimator", ESTIMATORS, ids=get_class_name)
parametrize_selectors = pytest.mark.parametrize("selector", SELECTORS, ids=get_class_name)
parametrize_filters = pytest.mark.parametrize("filter", FILTERS, ids=get_class_name)
parametrize_classifiers = pytest.mark.parametrize("classifier", CLASSIFIERS, ids=get_class_name)

# These take a numeric target or none, so the tests of class labels do not apply.
WITHOUT_CLASSES = {"RReliefF", "ForestRegressor", "FarthestFirst", "lof", "knn", "isolation_forest"}
parametrize_class_outputs = pytest.mark.parametrize(
    "name", [n for n in OUTPUT_FUNCTIONS if n not in WITHOUT_CLASSES]
)


def make_counts(n_rows=200):
    """Return skewed counts below 128, with ties and duplicates. About 15% of the labels are 1."""
    rng = np.random.default_rng(0)
    X = np.minimum(rng.lognormal(1.5, 1, (n_rows, 5)), 127).astype(int).astype(float)
    X[-20:] = X[:20]
    risk = np.log1p(X[:, 0]) + rng.normal(size=n_rows) / 2
    return X, (risk > np.quantile(risk, 0.85)).astype(int)


X, y = make_counts()
NAMES = list("abcde")


@cache
def compute_baseline_output(name):
    return OUTPUT_FUNCTIONS[name](X, y)


@parametrize_outputs
def test_output_is_invariant_to_container_and_dtype(name):
    shuffled = np.random.default_rng(0).permutation(len(y))
    for table, labels in [
        (pd.DataFrame(X, columns=NAMES), pd.Series(y, index=shuffled)),
        (pl.DataFrame(X, NAMES), pl.Series(y)),
        (pa.table(list(X.T), NAMES), pa.chunked_array([y])),
        (X.astype(np.uint8), y.astype(np.uint8)),
        (np.asfortranarray(X.astype(np.int8)), y.tolist()),
        (sparse.csr_array(X), y),
    ]:
        assert_array_equal(OUTPUT_FUNCTIONS[name](table, labels), compute_baseline_output(name))


@parametrize_class_outputs
def test_output_is_invariant_to_label_values(name):
    for classes in (["no", "yes"], [1, 2], [b"a", b"b"], [False, True]):
        assert_array_equal(
            OUTPUT_FUNCTIONS[name](X, np.array(classes)[y]), compute_baseline_output(name)
        )


@parametrize_classifiers
def test_predictions_keep_label_values_and_dtype(classifier):
    expected_codes = clone(classifier).fit(X, y).predict(X)
    assert np.mean(expected_codes == y) > 0.89  # The majority class scores 0.85.
    for classes in map(np.array, (["no", "yes"], [1, 2], [b"a", b"b"], [False, True])):
        predicted = clone(classifier).fit(X, classes[y]).predict(X)
        assert predicted.dtype == classes.dtype
        assert_array_equal(predicted, classes[expected_codes])


@parametrize_outputs
@pytest.mark.parametrize(
    "transform", [lambda X: X + 2**30, lambda X: X * 2.0**997], ids=["1e9", "1e300"]
)
def test_output_is_invariant_to_shift_and_scale(name, transform):
    if name == "NaiveBayesClassifier" and transform(0):
        pytest.skip("like Weka's, it rounds values to a grid that starts at zero")
    assert_allclose(
        OUTPUT_FUNCTIONS[name](transform(X), y), compute_baseline_output(name), rtol=1e-5, atol=1e-6
    )


@parametrize_class_outputs
def test_many_integer_labels_are_treated_as_nominal(name):
    """Class labels are nominal, so a monotonic transform must not change the output."""
    labels = np.arange(len(y)) % 12
    assert_array_equal(OUTPUT_FUNCTIONS[name](X, labels), OUTPUT_FUNCTIONS[name](X, labels**3))


@parametrize_estimators
def test_counts_stay_numeric_unless_declared(estimator):
    fitted = clone(estimator).fit(X % 3, y)
    declared = clone_with_parameters(estimator, categorical_features=[1]).fit(X % 3, y)
    if hasattr(fitted, "schema_"):
        assert not fitted.schema_.is_categorical.any()
        assert declared.schema_.is_categorical.tolist() == [False, True, False, False, False]
    else:
        assert not fitted.estimator_.schema_.is_categorical.any()


@parametrize_outputs
def test_constant_and_empty_columns_are_ignored(name):
    actual = OUTPUT_FUNCTIONS[name](np.c_[X, np.full(len(y), 7), np.full(len(y), np.nan)], y)
    if actual.shape == (7,):
        assert actual[5:].tolist() == [0, 0]
        actual = actual[:5]
    assert_allclose(actual, compute_baseline_output(name), atol=1e-9)


# These sample rows or features by index.
ROW_ORDER_DEPENDENT = {
    "BootstrapSelector", "Boruta", "FarthestFirst", "LeadersSubleaders", "PermutationSelector",
}  # fmt: skip


@pytest.mark.parametrize(
    "name", [name for name in OUTPUT_FUNCTIONS if name not in ROW_ORDER_DEPENDENT]
)
def test_output_is_invariant_to_row_order(name):
    order = np.random.default_rng(1).permutation(len(y))
    expected = (
        compute_baseline_output(name)
        if compute_baseline_output(name).shape == (5,)
        else compute_baseline_output(name)[order]
    )
    assert_allclose(OUTPUT_FUNCTIONS[name](X[order], y[order]), expected, atol=1e-7)


def make_conflicting_table():
    """Append 60 duplicates of row 0 with alternating labels; add classes of 1 and 3 rows."""
    table, labels = np.r_[X, np.repeat(X[:1], 60, axis=0)], np.r_[y, np.arange(60) % 2]
    labels[:4] = [2, 3, 3, 3]
    return table, labels


@parametrize_classifiers
def test_probabilities_are_valid_with_conflicting_duplicates_and_tiny_classes(classifier):
    table, labels = make_conflicting_table()
    probabilities = clone(classifier).fit(table, labels).predict_proba(table)
    assert probabilities.shape == (len(labels), 4)
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert (probabilities[len(y) :] == probabilities[0]).all()


@pytest.mark.parametrize(
    "name", [n for n in OUTPUT_FUNCTIONS if n not in map(get_class_name, CLASSIFIERS)]
)
def test_scores_keep_their_scale_with_conflicting_duplicates_and_tiny_classes(name):
    scores, baseline = (
        OUTPUT_FUNCTIONS[name](*make_conflicting_table()),
        compute_baseline_output(name),
    )
    if scores.ndim == 2:  # A filter's noise scores and noise mask.
        scores, baseline = scores[:, 0], baseline[:, 0]
    assert 0.1 < np.abs(scores).max() / np.abs(baseline).max() < 2
    if scores.shape != (len(NAMES),):
        for label in (0, 1):
            assert np.ptp(scores[len(y) + label :: 2]) == 0


@parametrize_filters
def test_rare_and_tiny_classes_are_protected(filter):
    labels = np.random.default_rng(0).permutation(y)
    labels[:3] = 2
    removed = clone(filter).fit(X, labels).noise_mask_
    assert (np.bincount(labels, removed) <= np.bincount(labels) / 2).all()
    assert not removed[:3].any()


@parametrize_filters
def test_duplicates_get_equal_scores_and_flags(filter):
    fitted = clone(filter).fit(np.r_[X, X], np.r_[y, y])
    assert fitted.noise_mask_.any()
    assert_array_equal(*np.split(fitted.noise_scores_, 2))
    assert_array_equal(*np.split(fitted.noise_mask_, 2))


def test_audit_reports_extreme_value_and_conflicting_duplicates():
    table = pd.DataFrame(X, columns=NAMES)
    table.loc[33, "c"] = 1e12
    labels = y.copy()
    labels[0] = 1 - labels[-20]
    report = nc.audit(table, labels)
    assert "row 33, column 'c': 1e+12" in str(report)
    assert report.conflict_mask[[0, -20]].all()


@parametrize_outputs
def test_invalid_input_error_names_the_cause(name):
    infinite = np.where(np.arange(5) == 2, np.inf, X)
    cases = [(infinite, y, "column 2.*infinity"), (X[:0], y[:0], "no rows")]
    cases.append((sparse.csr_array((10**6, 10**6)), y, "sparse.*limit"))
    if name not in WITHOUT_CLASSES:
        cases.append((X, [None, *y[1:]], "missing label.*row 0"))
    accepts_one_class = {"LeadersSubleaders", "OutlierFilter", *map(get_class_name, CLASSIFIERS)}
    if name not in WITHOUT_CLASSES | accepts_one_class:
        cases.append((X, 0 * y, "one class"))
    for table, labels, message in cases:
        with pytest.raises(ValueError, match=message):
            OUTPUT_FUNCTIONS[name](table, labels)


def make_frame():
    frame = pd.DataFrame(X, index=np.arange(len(y))[::-1] * 3, columns=NAMES)
    frame["language"] = np.array(["c", "ada", "go"])[X[:, 0].astype(int) % 3]
    return frame.astype({"a": "int32", "b": "Int64", "c": "float32"})


@parametrize_selectors
def test_selector_preserves_index_and_dtypes(selector):
    frame, selector = make_frame(), clone(selector)
    pd.testing.assert_frame_equal(selector.fit_transform(frame, y), frame.loc[:, selector.support_])
    assert list(selector.get_feature_names_out()) == list(frame.columns[selector.support_])
    assert sorted(selector.ranking_)[0] == 1


@parametrize_filters
def test_filter_preserves_the_frame_and_resamples_weights(filter):
    frame, weights, filter = make_frame(), np.linspace(1, 2, len(y)), clone(filter)
    kept_frame, kept_labels, kept_weights = filter.fit_resample(frame, y, weights)
    kept_mask = ~filter.noise_mask_
    assert not kept_mask.all()
    pd.testing.assert_frame_equal(kept_frame, frame[kept_mask])
    assert_array_equal(np.c_[kept_labels, kept_weights], np.c_[y, weights][kept_mask])


@pytest.mark.parametrize(
    "estimator", [e for e in ESTIMATORS if hasattr(e, "predict")], ids=get_class_name
)
def test_unseen_category_is_treated_as_missing(estimator):
    frame = make_frame()
    fitted = clone(estimator).fit(frame, y)
    new, missing = (get_output(fitted, frame.assign(language=value)) for value in ("rust", None))
    assert_array_equal(new, missing)


@parametrize_estimators
def test_fit_modifies_neither_global_random_state_nor_parameters(estimator):
    for seed in (0, None):
        configured = clone_with_parameters(estimator, random_state=seed)
        before = pickle.dumps((np.random.get_state(), configured.get_params()))  # noqa: NPY002
        configured.fit(X, y)
        assert pickle.dumps((np.random.get_state(), configured.get_params())) == before  # noqa: NPY002


def test_ranks_and_scores_are_keyword_only():
    with pytest.raises(TypeError, match="positional"):
        nc.aggregate_ranks([[1, 2, 3]])
    assert nc.aggregate_ranks(ranks=[[1, 2, 3]]).order.tolist() == [0, 1, 2]
    assert nc.aggregate_ranks(scores=[[1, 2, 3]]).order.tolist() == [2, 1, 0]
