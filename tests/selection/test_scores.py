from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab
from sklearn.datasets import load_wine
from sklearn.feature_selection import SelectKBest, f_classif

import noisecore as nc
from tests.reference.information import (
    WEKA_SETS,
    compute_entropy,
    compute_information,
    find_mdl_cut_points,
)
from tests.shared_data import load_arff

SCORES = [nc.information_gain, nc.gain_ratio, nc.chi_square, nc.fisher_score]
X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize("path", WEKA_SETS)
def test_gain_and_ratio_equal_wekas(shared, path):
    weka = pl.read_csv(shared / "reference/weka" / f"{Path(path).stem}.scores.csv")
    data = load_arff(path)
    np.testing.assert_allclose(nc.information_gain(*data), weka["InfoGain"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(nc.gain_ratio(*data), weka["GainRatio"], rtol=0, atol=1e-9)


@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([0.1, 0.5, 2]))
def test_scores_follow_their_definitions(seed, n_classes, noise_std):
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=70)
    column = np.round(labels + rng.normal(0, noise_std, 70), 1)
    levels = np.searchsorted(find_mdl_cut_points(column, labels), column)
    gain = compute_information(levels, labels)
    pearson = chi2_contingency(crosstab(levels, labels).count, correction=False).statistic
    frame = pd.DataFrame({"number": column, "category": levels.astype(str)})
    assert nc.information_gain(frame, labels) == pytest.approx([gain] * 2)
    assert nc.gain_ratio(frame, labels) == pytest.approx(
        [gain / (compute_entropy(levels) or 1)] * 2
    )
    assert nc.chi_square(frame, labels) == pytest.approx([pearson] * 2)


def test_missing_values_are_distributed_over_the_levels():
    column, labels = np.repeat([0, 1, np.nan], [30, 10, 40])[:, None], np.repeat([0, 1], [30, 50])
    distributed = np.repeat([0, 1, 0, 1], [30, 10, 30, 10])
    for categorical_features in None, "all":
        score = nc.information_gain(column, labels, categorical_features=categorical_features)
        assert score == pytest.approx([compute_information(distributed, labels)])


def test_fisher_score_is_the_anova_ratio_and_skips_missing_values():
    assert nc.fisher_score(X, y) == pytest.approx(f_classif(X, y)[0] * 2 / (len(y) - 3))
    padded = np.vstack([X, np.full((2, 13), np.nan)])
    assert nc.fisher_score(padded, [*y, 0, 1]) == pytest.approx(nc.fisher_score(X, y))
    assert nc.fisher_score(y[:, None], y) == pytest.approx([1e12])


def test_fisher_score_of_two_categories_is_that_of_their_indicator():
    flags = X.mean(axis=0) < X
    assert nc.fisher_score(flags.astype(str), y) == pytest.approx(nc.fisher_score(flags, y))


@pytest.mark.parametrize("score", SCORES)
def test_scores_are_invariant_to_scale_shift_row_order_and_empty_columns(score):
    expected, order = score(X, y), np.random.default_rng(0).permutation(len(y))
    assert score(X * 1e300, y) == pytest.approx(expected)
    assert score(X[order] + 1e9, y[order].astype(str)) == pytest.approx(expected, rel=1e-4)
    padded = pd.DataFrame(X).rename(columns=str).assign(constant=0.1, text="a", empty=np.nan)
    assert score(padded, y).tolist() == [*expected, 0, 0, 0]


@pytest.mark.parametrize("score", SCORES)
def test_a_score_works_in_select_k_best_and_in_its_selector(score):
    top_columns = sorted(np.argsort(-score(X, y))[:3])
    assert SelectKBest(score, k=3).fit(X, y).get_support(True).tolist() == top_columns
    assert (
        nc.ScoreSelector(3, method=score.__name__).fit(X, y).get_support(True).tolist()
        == top_columns
    )


def test_supports_more_than_256_levels():
    column = np.repeat(np.arange(300.0), 30)[:, None]
    table, labels = np.hstack([column, column]), np.repeat(np.arange(300), 30)
    gains = nc.information_gain(table, labels, categorical_features=[1])
    assert gains == pytest.approx([np.log2(300)] * 2)
    binned_selector = nc.InformationSelector(
        bins="mdl", bias_correction=False, categorical_features=[1]
    ).fit(table, labels)
    assert (binned_selector.feature_importances_ > np.log2(150)).all()
