import dask
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import noisecore as nc
from tests.distributed.frames import make_dask_frame, make_frame

FRAME, FLIPPED = make_frame()
TABLE = make_dask_frame(FRAME, 500, 500, 1100)
X, Y = FRAME.drop(columns="bug"), FRAME["bug"]
TRUE_LABELS = np.where((Y == "yes") ^ FLIPPED, "yes", "no")
VERIFIED = {row: TRUE_LABELS[row] for row in range(0, 1500, 25)}
MASKS = "noise_mask_", "spared_mask_", "review_mask_", "verified_mask_", "corrected_mask_"


def make_filter(**options):
    return nc.LabelNoiseFilter(**{"n_estimators": 30, "random_state": 0, "n_jobs": 1} | options)


def fit_on_sample(table, sample_size, verified_labels=None, **options):
    with dask.config.set({"noisecore.sample-rows": sample_size}):
        return make_filter(**options).fit(table, "bug", verified_labels=verified_labels)


def assert_same_fit(chunked, expected):
    for name in (*MASKS, "sample_indices_", "suggested_labels_"):
        np.testing.assert_array_equal(getattr(chunked, name).compute(), getattr(expected, name))
    for name in ("noise_scores_", "soft_labels_", "noise_rates_", "noise_rate_intervals_"):
        np.testing.assert_allclose(getattr(chunked, name), getattr(expected, name), atol=1e-5)
    assert chunked.threshold_ == pytest.approx(expected.threshold_)


def test_table_that_is_sampled_in_full_gets_the_in_memory_result():
    frame = FRAME.assign(bug=Y.mask(FRAME["noise"] > 0.8, "other"))
    chunked = make_filter().fit(make_dask_frame(frame, 500, 500, 1100), "bug")
    expected = make_filter().fit(X, frame["bug"])
    assert expected.noise_mask_.any()
    assert_same_fit(chunked, expected)
    for row_filter in (chunked, expected):
        row_filter.update_verified_labels(VERIFIED).update_verified_labels({25: None})
        row_filter.set_params(threshold=0.3, max_class_fraction={"yes": 0.02})
    assert expected.spared_mask_.any()
    assert_same_fit(chunked, expected)
    for strategy in ("calibrate", "greedy"):
        np.testing.assert_array_equal(
            chunked.select_review_batch(20, strategy), expected.select_review_batch(20, strategy)
        )
    assert len(chunked.select_review_batch(2000)) == 1500 - len(VERIFIED) + 1


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_actions_match_the_in_memory_ones(dtype):
    frame = FRAME.astype({"bug": dtype})
    table = make_dask_frame(frame, 500, 500, 1100)
    chunked = make_filter().fit(table, "bug", verified_labels=VERIFIED)
    in_memory = make_filter().fit(X, frame["bug"], verified_labels=VERIFIED)
    for action in ("remove", "relabel", "weight", "soft"):
        features, labels, *weights = dask.compute(
            *chunked.set_params(action=action).resample(table, "bug")
        )
        expected = in_memory.set_params(action=action).resample(X, frame["bug"])
        assert_frame_equal(features.drop(columns="bug"), expected[0])
        assert_series_equal(labels, expected[1])
        assert_series_equal(features["bug"], expected[1])
        np.testing.assert_allclose(weights, expected[2:], atol=1e-5)
    explanation = chunked.explain().compute().sort_values("row", ignore_index=True)
    expected = in_memory.explain().sort_values("row", ignore_index=True)
    assert_frame_equal(explanation, expected[explanation.columns], atol=1e-5)


def test_sampled_fit_finds_the_errors_and_depends_on_no_chunking_or_order(dask_client):
    fitted = fit_on_sample(TABLE, 500, VERIFIED)
    is_flagged, is_open = dask.compute(fitted.noise_mask_, ~fitted.verified_mask_)
    assert 2 * (is_flagged & FLIPPED).sum() / (is_flagged.sum() + FLIPPED[is_open].sum()) > 0.9
    rates = [FLIPPED[label == Y].mean() for label in fitted.classes_]
    np.testing.assert_allclose(fitted.noise_rates_, rates, atol=0.02)
    assert is_open.sum() == 1500 - len(VERIFIED)

    reversed_labels = {1499 - row: label for row, label in VERIFIED.items()}
    with nc.use_dask(dask_client):
        other = fit_on_sample(make_dask_frame(FRAME[::-1], 3, 900), 500, reversed_labels)
        scores = dask_client.compute(other.noise_scores_).result()
        batch = other.select_review_batch(10)
    np.testing.assert_array_equal(scores[::-1], fitted.noise_scores_.compute())
    np.testing.assert_array_equal(other.noise_rate_intervals_, fitted.noise_rate_intervals_)
    np.testing.assert_array_equal(1499 - batch, fitted.select_review_batch(10))


def test_sampled_rows_and_their_duplicates_are_scored_out_of_sample():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 30))).add_prefix("m")
    frame["bug"] = frame["m0"] + rng.normal(size=600) > 0
    fitted = fit_on_sample(make_dask_frame(pd.concat([frame, frame]), 600), 300)
    scores, duplicate_scores = fitted.noise_scores_.compute().reshape(2, -1)
    np.testing.assert_array_equal(scores, duplicate_scores)
    # As new rows, the sampled ones get in-sample predictions.
    differences = scores - fitted.predict_error_probability(frame.drop(columns="bug"), frame["bug"])
    is_sampled = abs(differences) > 1e-9
    assert is_sampled.sum() == pytest.approx(300, abs=2)
    assert differences[is_sampled].mean() > 0.03
    assert scores[is_sampled].mean() == pytest.approx(scores[~is_sampled].mean(), abs=0.03)


def test_oversampled_rare_class_keeps_its_prior():
    frame, flipped = make_frame(12_000, rare=0.01, flip=0.003)
    fitted = fit_on_sample(make_dask_frame(frame, 6000), 1200, threshold=0.5)
    expected = make_filter(threshold=0.5).fit(frame.drop(columns="bug"), frame["bug"])
    np.testing.assert_allclose(fitted.noise_rates_, expected.noise_rates_, rtol=0.3)
    assert flipped[fitted.noise_mask_.compute()].mean() > 0.75


def test_conflicting_duplicates_are_counted_over_all_chunks(monkeypatch):
    monkeypatch.setattr("noisecore.filters.label_noise.chunk_scores._ROWS_PER_BUCKET", 600)
    copies = FRAME.iloc[np.repeat(np.arange(6), 50)]
    frame = pd.concat([copies.assign(bug="yes"), FRAME[6:], copies.assign(bug="no")])
    scores = fit_on_sample(make_dask_frame(frame, 300, 1000), 300).noise_scores_.compute()
    np.testing.assert_allclose(np.r_[scores[:300], scores[-300:]], 0.5, atol=0.0101)


def test_refit_in_memory_replaces_the_chunked_state():
    row_filter = make_filter().fit(TABLE, "bug").fit(X, Y)
    assert isinstance(row_filter.soft_labels_, np.ndarray)
    assert len(row_filter.resample(X, Y)[0]) == len(row_filter.sample_indices_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": 1}, "sample_weight is not supported"),
        ({"groups": X["team"]}, "groups is not supported"),
        ({"verified_labels": {1500: "no"}}, "position in verified_labels"),
        ({"verified_labels": {3: "maybe"}}, "none of the classes"),
    ],
)
def test_invalid_fit_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        make_filter().fit(TABLE, "bug", **options)


def test_explain_takes_positions():
    row_filter = make_filter().fit(TABLE, "bug")
    explanation = row_filter.explain([1400, 7]).compute()
    assert explanation["index"].tolist() == FRAME.index[[7, 1400]].tolist()
    assert explanation["score"].tolist() == row_filter.noise_scores_.compute()[[7, 1400]].tolist()
    with pytest.raises(ValueError, match="positions from 0 to 1499"):
        row_filter.explain(row_filter.review_mask_)
