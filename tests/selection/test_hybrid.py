import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, sem
from sklearn.feature_selection import RFE, SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import noisecore as nc
from noisecore.cli.common.methods import SELECTORS

X = np.random.default_rng(0).normal(size=(300, 6))
y = X[:, 3:] @ [1, 1.5, 2] > 0
FAST_OPTIONS = {
    "rankers": ["information_gain", "fisher_score"],
    "estimator": nc.NaiveBayesClassifier(),
}


def make_constant_ranker(*scores):
    return lambda X, y: list(scores)


def test_the_default_method_keeps_the_relevant_columns_and_shows_its_stages():
    frame = pd.DataFrame(X, columns=[*"abcdef"]).assign(f=np.where(X[:, 5] > 0, "up", "down"))
    fitted = nc.HybridRankSelector(cv=3, subset_sizes=[1, 3], random_state=0).fit(frame, y)
    assert fitted.get_feature_names_out().tolist() == [*"def"]
    assert fitted.cv_results_["n_features"].tolist() == [1, 3]
    stages = fitted.explain()
    assert " ".join(stages.columns) == (
        "feature information_gain quantile-relieff forest mc4 borda best_input consensus selected"
    )
    assert stages["consensus"].to_list() == [1, 2, 3, 4, 5, 6]
    gain_ranks = stages.sort("feature")["information_gain"]
    assert gain_ranks.to_list() == rankdata(-nc.information_gain(frame, y)).tolist()


def test_accepts_names_functions_selectors_and_estimators_as_rankers():
    rankers = [
        *("gain_ratio", "forest", "mrmr", "relieff", "rfe"),
        *(nc.chi_square, f_classif, SelectKBest(k=1), LogisticRegression()),
        *(nc.ReliefF(), nc.ReliefF(n_neighbors=5), RFE(LogisticRegression())),
    ]
    fitted = nc.HybridRankSelector(3, rankers=rankers, random_state=0).fit(X, y)
    assert (fitted.ranker_ranks_[:, 4:] <= 3).all()
    assert fitted.ranker_names_[-3:] == ["ReliefF", "ReliefF_2", "RFE"]
    assert fitted.cv_results_ is None
    assert not hasattr(rankers[-1], "ranking_")


def test_aggregations_and_consensus_determine_the_ranking():
    # Column 0 is first in two of the three lists, but column 1 has the better mean rank.
    rankers = {
        "a": make_constant_ranker(4, 3, 2, 1),
        "b": make_constant_ranker(4, 3, 1, 2),
        "c": make_constant_ranker(np.nan, 4, 3, 2),
    }

    def get_top_column(**options):
        return (
            nc.HybridRankSelector(1, rankers=rankers, **options).fit(X[:, :4], y).ranking_.argmin()
        )

    assert get_top_column(aggregations=["borda"]) == 1
    assert get_top_column(aggregations=["copeland"]) == 0
    methods = ["borda", "copeland"]
    assert get_top_column(aggregations=methods) == 1
    assert get_top_column(aggregations=methods[::-1], consensus="best_input") == 0


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_cv_results_equal_those_of_selection_inside_the_folds(scoring):
    noisy = np.random.default_rng(1).normal(size=(300, 30))
    options = {"cv": KFold(3), "scoring": scoring}
    fitted = nc.HybridRankSelector(
        rankers=[f_classif], estimator=LogisticRegression(), subset_sizes=[2, 9, 99], **options
    ).fit(noisy, y)
    models = [make_pipeline(SelectKBest(k=k), LogisticRegression()) for k in (2, 9, 30)]
    scores = np.array([cross_val_score(model, noisy, y, **options) for model in models])
    expected = scores.mean(axis=1)
    assert fitted.cv_results_["mean_test_score"] == pytest.approx(expected)
    threshold = expected.max() - sem(scores[expected.argmax()]) / 2
    assert fitted.support_.sum() == [2, 9, 30][np.argmax(expected >= threshold)]


def test_cv_results_are_at_chance_on_random_labels():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(200, 2000)), rng.permutation(200) % 2
    selector = nc.HybridRankSelector(
        rankers=["fisher_score"], estimator=GaussianNB(), subset_sizes=[50], random_state=0
    ).fit(noise, labels)
    assert selector.cv_results_["mean_test_score"][0] == pytest.approx(0.5, abs=0.08)
    # Control: ranking before the split leaks the labels, and scores far above chance.
    assert cross_val_score(GaussianNB(), selector.transform(noise), labels).mean() > 0.75


def test_duplicates_are_in_the_same_fold():
    noise = np.random.default_rng(0).integers(2, size=300)
    selector = nc.HybridRankSelector(
        rankers=["fisher_score"],
        estimator=nc.ForestClassifier(10),
        subset_sizes=[6],
        random_state=0,
    )
    selector.fit(np.tile(X, (2, 1)), np.tile(noise, 2))
    assert selector.cv_results_["mean_test_score"][0] < 0.6


def test_default_sizes_are_geometric_on_a_wide_table():
    wide = np.hstack([X, np.random.default_rng(1).normal(size=(300, 94))])
    sizes = nc.HybridRankSelector(**FAST_OPTIONS, cv=2).fit(wide, y).cv_results_["n_features"]
    assert sizes.tolist() == sorted({round(100 ** (step / 23)) for step in range(24)})


@pytest.mark.parametrize("name", SELECTORS)
def test_every_method_of_the_command_is_a_ranker(name):
    table = X[:60, [0, 5]]
    fitted = nc.HybridRankSelector(1, rankers=[name], random_state=0).fit(table, table[:, 1] > 0)
    assert fitted.ranker_names_ == [name]
    # The star variants can miss a main effect.
    assert fitted.ranking_[1] == 1 or name.endswith("star")


def test_a_callable_scorer_gets_an_array_that_the_model_accepts():
    def compute_accuracy(model, X, y):
        assert isinstance(X, np.ndarray)
        return np.mean(model.predict(X) == y)

    frame = pd.DataFrame(X, columns=[*"abcdef"]).assign(f=np.where(X[:, 5] > 0, "up", "down"))
    scores = [
        nc.HybridRankSelector(**FAST_OPTIONS, cv=2, scoring=scoring, random_state=0)
        .fit(frame, y)
        .cv_results_["mean_test_score"]
        for scoring in (compute_accuracy, "accuracy")
    ]
    assert scores[0] == pytest.approx(scores[1])


def test_a_rare_class_does_not_reduce_the_selection_to_one_column():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(4000, 4))
    labels = rng.random(4000) < 1 / (1 + np.exp(3 - table[:, 0] - table[:, 1]))
    assert nc.HybridRankSelector(cv=3, random_state=0).fit(table, labels).support_[:2].all()


def test_the_interacting_pair_of_gametes_ranks_first(shared):
    frame = nc.read_table(
        shared / "data/gametes/GAMETES_Epistasis_2-Way_20atts_0.4H_EDM-1_1.tsv.gz"
    )
    fitted = nc.HybridRankSelector(cv=3, subset_sizes=[1, 2, 6, 20], random_state=0)
    assert fitted.fit(frame[:, :-1], frame[:, -1]).get_feature_names_out().tolist() == ["P1", "P2"]
