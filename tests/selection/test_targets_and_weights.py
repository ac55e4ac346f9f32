"""Numeric targets, row weights, quantile scaling and inverse_transform, across the selectors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

import noisecore as nc
from tests.estimators import SELECTORS, get_class_name

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 5))
y = 3 * X[:, 2] + rng.normal(0, 0.3, 200)
PRICES = np.round(200_000 + 30_000 * y).astype(int)
WITH_OUTLIERS = np.where(np.arange(200) < 2, 1e6, y)
RELIEF_VARIANTS = [selector for selector in SELECTORS if "scaling" in selector.get_params()]
REGRESSION_SELECTORS = [
    nc.Boruta(max_iter=12, random_state=0),
    *(nc.InformationSelector(method=name) for name in ("mrmr", "jmi", "cfs")),
    nc.SURF(),
    nc.MultiSURF(),
    nc.RReliefF(scaling="quantile"),
    nc.TuRF(nc.MultiSURF()),
    nc.BootstrapSelector("mrmr", n_resamples=3, random_state=0),
]


@pytest.mark.parametrize("selector", REGRESSION_SELECTORS, ids=str)
@pytest.mark.parametrize("target", [y, PRICES, WITH_OUTLIERS])
def test_the_relevant_column_of_a_numeric_target_ranks_first(selector, target):
    assert clone(selector).fit(X, target).ranking_[2] == 1


@pytest.mark.parametrize(
    "selector", [nc.SURFStar(2), nc.MultiSURFStar(2), nc.MultiSURF(2)], ids=str
)
def test_surf_finds_an_interaction_with_a_numeric_target(selector):
    assert selector.fit(X, X[:, 1] * X[:, 3]).get_support(True).tolist() == [1, 3]


def test_boruta_follows_a_regressor_even_for_few_values():
    selector = nc.Boruta(Ridge(), max_iter=12, random_state=0).fit(X, np.round(y / 4))
    assert selector.get_support(True).tolist() == [2]


@pytest.mark.parametrize(
    "fit",
    [
        *(nc.information_gain, nc.gain_ratio, nc.chi_square, nc.fisher_score),
        *(nc.ReliefF().fit, nc.ParzenRelief().fit, nc.TuRF().fit, nc.BayesErrorSelector().fit),
        *(nc.ScoreSelector().fit, nc.ClusterSelector().fit, nc.HybridRankSelector().fit),
        *(nc.BootstrapSelector().fit, nc.Boruta(nc.ForestClassifier()).fit),
    ],
)
def test_methods_for_classes_reject_integer_prices(fit):
    with pytest.raises(ValueError, match="y is continuous"):
        fit(X, PRICES)


@pytest.mark.parametrize("selector", RELIEF_VARIANTS, ids=get_class_name)
def test_quantile_scaling_is_invariant_to_increasing_transforms(selector):
    selector = clone(selector).set_params(scaling="quantile")
    quantiles = (X.argsort(axis=0).argsort(axis=0) + 0.5) / len(X)
    expected = clone(selector).set_params(scaling="range").fit(quantiles, y > 0)
    scores = selector.fit(np.exp(3 * X), y > 0).feature_importances_
    assert scores == pytest.approx(expected.feature_importances_)
    with pytest.raises(ValueError, match="scaling"):
        selector.set_params(scaling="rank").fit(X, y > 0)


@pytest.mark.parametrize("selector", SELECTORS, ids=get_class_name)
def test_integer_weights_equal_repeated_rows(selector):
    if selector.__module__.startswith("noisecore.selection.auto"):
        pytest.skip("AutoSelector keeps a weighted row in one fold, and has its own tests")
    counts, labels = np.arange(200) % 3, y > 0
    weighted = clone(selector).fit(X, labels, sample_weight=counts)
    repeated = clone(selector).fit(X.repeat(counts, axis=0), labels.repeat(counts))
    assert np.array_equal(weighted.feature_importances_, repeated.feature_importances_)


@pytest.mark.parametrize("selector", SELECTORS, ids=get_class_name)
def test_rows_of_small_fractional_weight_do_not_decide(selector):
    is_heavy = np.arange(200) < 80
    labels = np.where(is_heavy, X[:, 0], X[:, 1]) > 0
    weights = np.where(is_heavy, 1, 1e-3) * np.random.default_rng(1).uniform(0.5, 1, 200)
    ranking = clone(selector).fit(X, labels, sample_weight=weights).ranking_
    # The star variants give a main effect the lowest score.
    assert (ranking[0] < ranking[1]) != get_class_name(selector).endswith("Star")


@pytest.mark.parametrize("weight", [0.1, 1000])
def test_equal_weights_have_no_effect(weight):
    weighted = nc.ReliefF().fit(X, y > 0, sample_weight=np.full(200, weight))
    assert np.array_equal(
        weighted.feature_importances_, nc.ReliefF().fit(X, y > 0).feature_importances_
    )


def test_a_class_of_weight_zero_is_absent():
    labels = np.digitize(y, [-1, 1])
    weighted = nc.MAPRelief().fit(X, labels, sample_weight=labels != 0)
    expected = nc.MAPRelief().fit(X[labels != 0], labels[labels != 0])
    assert np.array_equal(weighted.feature_importances_, expected.feature_importances_)
    with pytest.raises(ValueError, match="sample_weight leaves only one class"):
        nc.MAPRelief().fit(X, labels, sample_weight=labels == 0)


def test_inverse_transform_keeps_missing_values_and_text():
    frame = pd.DataFrame({"a": [1, np.nan, 3, 4], "b": 0, "c": [*"xxyy"]})
    selector = nc.InformationSelector(2, fixed_features=["a", "c"]).fit(frame, [0, 0, 1, 1])
    restored = selector.inverse_transform(selector.transform(frame))
    assert pd.DataFrame(restored, columns=frame.columns, dtype=object).equals(frame.astype(object))
    with pytest.raises(ValueError, match="2 columns were selected"):
        selector.inverse_transform(frame)
