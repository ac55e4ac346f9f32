import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import noisecore as nc

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 8))
y = X[:, 0] + X[:, 1] - X[:, 2] > 0


def make_boruta(estimator=None, **options):
    return nc.Boruta(estimator, **{"max_iter": 20, "random_state": 0, **options})


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        nc.ForestClassifier(30, max_depth=4, max_bins=16),
        DecisionTreeClassifier(max_depth=5),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
)
def test_any_estimator_confirms_the_relevant_columns(estimator):
    fitted = make_boruta(estimator).fit(X, y)
    assert fitted.get_support(True).tolist() == [0, 1, 2]
    assert sorted(fitted.ranking_[:3]) == [1, 2, 3]
    assert fitted.rejected_.sum() >= 4


@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier(max_depth=3)])
def test_confirms_a_categorical_column_with_missing_values(estimator):
    words = np.where(y, "up", None)
    frame = pd.DataFrame({"noise": X[:, 3], "word": words, "constant": 1})
    assert make_boruta(estimator).fit(frame, y).decisions_.tolist() == [
        "rejected",
        "confirmed",
        "rejected",
    ]


@pytest.mark.parametrize("alpha", [0.01, 0.2])
def test_decisions_follow_from_the_history(alpha):
    fitted = make_boruta(alpha=alpha).fit(X, y)
    history, thresholds = fitted.importance_history_, fitted.shadow_history_
    assert history.shape == (fitted.n_iter_, 8)
    assert np.array_equal(fitted.hits_, (history > thresholds[:, None]).sum(axis=0))
    for column in np.flatnonzero(fitted.rejected_):
        p_values = binom.cdf(
            np.cumsum(history[:, column] > thresholds), np.arange(len(thresholds)) + 1, 0.5
        )
        assert np.argmax(p_values < alpha / 8) + 1 == np.isfinite(history[:, column]).sum()


def test_a_short_run_leaves_all_tentative():
    fitted = make_boruta(max_iter=3).fit(X, y)
    assert fitted.n_iter_ == 3
    assert fitted.tentative_.all()
    assert not fitted.support_.any()
    assert make_boruta(max_iter=3, keep_tentative=True).fit(X, y).support_.all()
    assert make_boruta(max_iter=3, n_features_to_select=3).fit(X, y).support_[:3].all()


def test_a_lower_percentile_gives_more_hits():
    hits = [make_boruta(max_iter=5, percentile=value).fit(X, y).hits_.sum() for value in (100, 20)]
    assert hits[0] < hits[1]


def test_noise_is_rarely_confirmed_unless_shadows_are_dropped():
    def count_runs_with_false_positives(shadows):
        run_count = 0
        for seed in range(8):
            noise = np.random.default_rng(seed).normal(size=(100, 41))
            selector = make_boruta(max_iter=60, shadows=shadows).fit(noise[:, 1:], noise[:, 0] > 0)
            run_count += selector.confirmed_.any()
        return run_count

    assert (
        count_runs_with_false_positives("all") < 4 <= count_runs_with_false_positives("remaining")
    )


def test_confirms_the_relevant_column_count_on_madelon(shared):
    data = loadmat(shared / "data/uci/wide/madelon.mat")
    fitted = nc.Boruta(random_state=0).fit(data["X"], data["Y"].ravel())
    # 20 of the 500 columns are relevant.
    assert 19 <= fitted.confirmed_.sum() <= 20


def test_an_estimator_without_importances_raises():
    with pytest.raises(ValueError, match="feature_importances_ or coef_"):
        make_boruta(KNeighborsClassifier()).fit(X, y)
