"""Properties that every public filter has."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import noisecore as nc
from tests.estimators import FILTERS, clone_with_parameters, get_class_name, get_output

parametrize_filters = pytest.mark.parametrize(
    "row_filter",
    [clone_with_parameters(row_filter, contamination=0.1, max_iter=2) for row_filter in FILTERS],
    ids=get_class_name,
)


def make_noisy_table(row_count=400):
    """Return two separable classes of equal size, and the mask of the 10% flipped labels."""
    rng = np.random.default_rng(0)
    true_codes = np.arange(row_count) % 2
    X = (rng.normal(size=(row_count, 5)) + np.outer(true_codes, [3, 3, 3, 0, 0])).round(1)
    is_flipped = np.arange(row_count) % 20 >= 18
    return X, np.array(["clean", "buggy"], dtype=object)[true_codes ^ is_flipped], is_flipped


X, y, IS_FLIPPED = make_noisy_table()


@parametrize_filters
def test_max_class_fraction_by_label(row_filter):
    fitted = clone(row_filter).set_params(max_class_fraction={"buggy": 0.01}).fit(X, y)
    assert fitted.noise_mask_[y == "buggy"].sum() == 2
    assert fitted.noise_mask_[y == "clean"].sum() > 5
    assert_array_equal(np.unique(y[fitted.spared_mask_]), ["buggy"])
    with pytest.raises(ValueError, match=r"names 'bugy', which is not a label.*'buggy', 'clean'"):
        clone(row_filter).set_params(max_class_fraction={"bugy": 0.1}).fit(X, y)
    with pytest.raises(ValueError, match=r"max_class_fraction\['buggy'\] must be a number"):
        clone(row_filter).set_params(max_class_fraction={"buggy": 2}).fit(X, y)


@parametrize_filters
def test_result_is_independent_of_the_weights_scale(row_filter):
    def fit_scores(weights):
        return get_output(clone(row_filter).fit(X, y, weights), X)

    for weight in (1 / len(y), 1000):
        assert_array_equal(fit_scores(np.full(len(y), weight)), fit_scores(None))
    weights = np.random.default_rng(0).integers(4, size=len(y))
    assert_array_equal(fit_scores(weights / weights.sum()), fit_scores(weights))


@parametrize_filters
def test_resample_rejects_another_table(row_filter):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(team=["ui", "core", None, "ui"] * 100)
    fitted = clone(row_filter).fit(frame, y)
    edited = frame.copy()
    edited.loc[399, "team"] = "core"
    other_inputs = [
        (frame[::-1], y),
        (edited, y),
        (frame.assign(e=np.r_[X[:-1, 4], 9]), y),
        (frame[:50], y[:50]),
        (frame.drop(columns="a"), y),
        (frame, y[::-1]),
    ]
    wider = frame.iloc[:, ::-1].assign(date=pd.Timestamp(0))
    for candidate in fitted, pickle.loads(pickle.dumps(fitted)).forget_features():
        for arguments in other_inputs:
            with pytest.raises(ValueError, match="predict_error_probability"):
                candidate.resample(*arguments)
        assert candidate.resample(wider, list(y))[0].equals(wider[~fitted.noise_mask_])


@parametrize_filters
def test_fit_resample_encodes_the_table_once(row_filter, monkeypatch):
    monkeypatch.delattr("noisecore.filters.fingerprint.encode_like")
    fitted = clone(row_filter)
    assert len(fitted.fit_resample(X, y)[0]) == len(fitted.sample_indices_) < len(X)
    with pytest.raises(NameError):
        fitted.resample(X, y)


def make_mixed_frame():
    """Has a column with the ranks of another, categories, missing values and equal classes."""
    frame = pd.DataFrame(X, columns=list("abcde"))
    return frame.assign(
        exp_a=np.exp(frame["a"]), e=frame["e"].where(X[:, 3] < 1), sign=np.where(X[:, 0] > 1, *"+-")
    ), y


def make_factorial_frame():
    """All columns have the same distribution, and the three classes the same size."""
    values = np.indices((3,) * 5).reshape(5, -1).T
    codes = np.argsort(np.argsort(values @ [9, 5, 3, 1, 0], stable=True)) // 81
    codes[[0, 1, 5, -1, -4, -9]] = 2, 2, 2, 0, 0, 0
    return pd.DataFrame(values, columns=list("abcde")), np.array(["x", "y", "z"])[codes]


@parametrize_filters
@pytest.mark.parametrize("make_frame", [make_mixed_frame, make_factorial_frame])
def test_column_order_and_label_names_change_no_flag(row_filter, make_frame):
    frame, labels = make_frame()
    names = dict(zip(np.unique(labels).tolist(), [7, 5, 3], strict=False))
    # The limit makes the order of tied candidates matter.
    row_filter = clone(row_filter).set_params(max_class_fraction=0.03)
    expected = clone(row_filter).fit(frame, labels)
    actual = clone(row_filter).fit(frame.iloc[:, ::-1], [names[label] for label in labels])
    assert expected.noise_mask_.any()
    assert_array_equal(get_output(actual, frame), get_output(expected, frame))
    if "suggested_label" in (explanation := expected.explain(slice(None))):
        suggested_labels = actual.explain(slice(None))["suggested_label"]
        assert_array_equal(suggested_labels, explanation["suggested_label"].map(names))


def assert_similar_flags(actual_mask, expected_mask):
    """Other partitions or trees change a few flags."""
    for rows in IS_FLIPPED, ~IS_FLIPPED:
        assert abs(actual_mask[rows].sum() - expected_mask[rows].sum()) <= 8


@parametrize_filters
def test_mistyped_labels_change_few_flags(row_filter):
    mistyped = np.r_[["claen", "bugy", "cleen", "bugggy", "unsure"], y[5:]]
    mask = clone(row_filter).fit(X, mistyped).noise_mask_
    assert not mask[:5].any()
    assert_similar_flags(mask, clone(row_filter).fit(X, y).noise_mask_)


@parametrize_filters
def test_duplicates_with_evenly_split_labels_are_kept_and_change_few_flags(row_filter):
    row_filter = clone_with_parameters(row_filter, contamination="auto", threshold="auto")
    if isinstance(row_filter, nc.OutlierFilter):
        row_filter.set_params(method="kdn")
    duplicates, labels = np.tile([2.0, 2, 2, 0, 0], (3600, 1)), y[np.arange(3600) // 1820]
    mask = clone(row_filter).fit(np.r_[X, duplicates], np.r_[y, labels]).noise_mask_
    assert not mask[len(X) :].any()
    assert_similar_flags(mask[: len(X)], clone(row_filter).fit(X, y).noise_mask_)
