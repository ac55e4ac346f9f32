import json
import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import TomekLinks
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import noisecore as nc
from noisecore.evaluation.conclusion import CostStatistics

FAST_FILTER = nc.ClassificationFilter(n_folds=2, random_state=0)
VOTING_FILTER = nc.MultiplePartitioningFilter(["c45", "one_r"], 3, n_folds=2, random_state=1)
LEARNERS = {"tree": nc.C45Classifier(), "nearest": nc.NeighborsClassifier()}
HALF_SPLIT = [(np.arange(200), np.arange(200, 400))]


class SpyFilter(nc.ClassificationFilter):
    inputs: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.inputs.append(X.values)
        return super().fit(X, y, sample_weight)


class SpyLearner(DummyClassifier):
    inputs: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.trained_ = X
        return super().fit(X, y, sample_weight)

    def predict_proba(self, X):
        self.inputs.append((self.trained_, X))
        return super().predict_proba(X)


def make_banded_data(n_classes=2, flip=0.25, n_rows=400):
    """Return rows, noisy labels and true labels."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 3))
    true_labels = (X[:, 0] * n_classes).astype(int)
    shifts = (rng.random(n_rows) < flip) * rng.integers(1, n_classes, n_rows)
    return X, (true_labels + shifts) % n_classes, true_labels


def run_comparison(X, y, filters=FAST_FILTER, learners=LEARNERS, **options):
    return nc.compare_filters(
        X, y, filters, learners, **{"n_folds": 2, "random_state": 0} | options
    )


def to_row_set(rows):
    return set(map(tuple, rows))


def test_metrics_equal_a_manual_cross_validation():
    (X, y, _), weights = make_banded_data(), np.arange(400) % 3 + 1.0
    folds = list(KFold(2).split(X))
    options = {"decision": "likeliest", "cost_ratios": [1, 5], "sample_weight": weights}
    result = run_comparison(X, y, {"f": FAST_FILTER}, cv=KFold(2), **options)
    for row in result.costs.iter_rows(named=True):
        model = LEARNERS[row["learner"]]
        model = nc.CleanedClassifier(FAST_FILTER, model) if row["filter"] == "f" else clone(model)
        probabilities = np.vstack(
            [
                model.fit(X[train], y[train], weights[train]).predict_proba(X[test])
                for train, test in folds
            ]
        )
        metric_arguments = {
            "y_true": y,
            "y_pred": probabilities.argmax(axis=1),
            "sample_weight": weights,
        }
        fold_aucs = [
            roc_auc_score(y[test], probabilities[test, 1], sample_weight=weights[test])
            for _, test in folds
        ]
        assert row["cost"] == pytest.approx(
            nc.necm(cost_ratio=row["cost_ratio"], **metric_arguments)
        )
        assert (row["type_i"], row["type_ii"]) == pytest.approx(nc.error_rates(**metric_arguments))
        assert row["auc"] == pytest.approx(np.mean(fold_aucs))
    summary = result.summary.filter(cost_ratio=5)
    assert summary["filter"].to_list() == ["no filter", "f", "always 0", "always 1"]
    constants = [nc.necm(y, np.full(400, label), 5, sample_weight=weights) for label in (0, 1)]
    cost_matrix = result.costs.filter(cost_ratio=5)["cost"].to_numpy().reshape(2, 2)
    assert summary["cost"].to_list() == pytest.approx([*cost_matrix.mean(axis=1), *constants])
    assert summary["margin"][0] == pytest.approx(
        np.ptp(stats.ttest_1samp(cost_matrix[0], 0).confidence_interval(0.9)) / 2
    )
    assert result.contrasts["p_value"][1] == pytest.approx(nc.Anova(cost_matrix).contrast().p_value)


def test_gain_margin_is_a_paired_t_interval_with_one_learner():
    (X, y, _), learner = make_banded_data(), nc.NeighborsClassifier()
    result = run_comparison(
        X, y, FAST_FILTER, learner, cv=HALF_SPLIT, decision="likeliest", cost_ratios=3, alpha=0.05
    )
    models = clone(learner), nc.CleanedClassifier(FAST_FILTER, learner)
    error_masks = [model.fit(X[:200], y[:200]).predict(X[200:]) != y[200:] for model in models]
    low, high = stats.ttest_rel(*(error_masks * (1 + 2 * y[200:]))).confidence_interval(0.95)
    assert result.summary["gain", "gain_margin"].row(1) == pytest.approx(
        ((high + low) / 2, (high - low) / 2)
    )
    assert result.anova.is_empty() and json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    "split", [{"cv": 3}, {"test_size": 0.3}, {"cv": KFold(2)}, {"cv": HALF_SPLIT}]
)
def test_test_rows_and_their_duplicates_are_excluded_from_training(split):
    X, y, _ = make_banded_data()
    X[-100:] = X[:100]
    SpyFilter.inputs.clear(), SpyLearner.inputs.clear()
    result = run_comparison(X, y, SpyFilter(n_folds=2), SpyLearner(), decision="likeliest", **split)
    assert len(SpyLearner.inputs) == 2 * len(SpyFilter.inputs) == 2 * result.n_splits
    for filtered, (unfiltered, test), (kept, same_test) in zip(
        SpyFilter.inputs, SpyLearner.inputs[::2], SpyLearner.inputs[1::2], strict=True
    ):
        assert (
            to_row_set(kept)
            < to_row_set(unfiltered)
            == to_row_set(filtered)
            == to_row_set(X) - to_row_set(test)
        )
        np.testing.assert_array_equal(same_test, test)
    assert result.n_twins == (100 * result.n_splits if split.get("cv", 3) != 3 else 0)
    if "test_size" in split:
        assert abs(len(test) - 120) < 4


def test_groups_are_not_split():
    X, y, _ = make_banded_data()
    X[:, 2] = np.arange(400) % 8
    SpyLearner.inputs.clear()
    run_comparison(
        X, y, FAST_FILTER, SpyLearner(), decision="likeliest", cv=2, groups=X[:, 2].astype(str)
    )
    assert [set(train[:, 2]) & set(test[:, 2]) for train, test in SpyLearner.inputs] == [set()] * 4


@pytest.mark.parametrize(
    ("row_filter", "parameter", "levels"),
    [
        (VOTING_FILTER, "level", [6, 4, 0.5]),
        (nc.IterativePartitioningFilter(n_folds=2, random_state=1), "max_iter", [2, 1, 4]),
        (nc.GoodRulesFilter(max_class_fraction=0.15, random_state=1), "max_iter", [1, 3]),
    ],
)
def test_levels_reuse_one_fit_and_equal_separate_fits(row_filter, parameter, levels, monkeypatch):
    X, y, _ = make_banded_data()
    expected = [
        np.bincount(
            y[:200],
            clone(row_filter).set_params(**{parameter: level}).fit(X[:200], y[:200]).noise_mask_,
        )
        for level in levels
    ]
    fits, fit = [], type(row_filter).fit
    monkeypatch.setattr(type(row_filter), "fit", lambda *args: fits.append(1) or fit(*args))
    result = run_comparison(
        X, y, {"f": row_filter}, levels=levels, cv=HALF_SPLIT, decision="likeliest"
    )
    assert len(fits) == 1 and not hasattr(row_filter, "noise_mask_")
    assert result.removed["filter"][2::2].to_list() == [f"f-{level}" for level in levels]
    assert result.removed["removed"][2:].to_list() == np.ravel(expected).tolist()
    assert len(set(map(tuple, expected))) == len(levels)


def test_learners_train_on_relabelled_and_down_weighted_rows():
    X, y, _ = make_banded_data()
    filters = {
        action: nc.LabelNoiseFilter(action, threshold=0.5, n_estimators=20, random_state=0)
        for action in ("remove", "relabel", "weight", "soft")
    }
    learner = nc.NeighborsClassifier(9)
    result = run_comparison(
        X, y, filters, learner, cv=HALF_SPLIT, decision="likeliest", cost_ratios=1
    )
    models = [learner, *(clone(learner) for _ in filters)]
    rows = [
        (X[:200], y[:200]),
        *(row_filter.fit_resample(X[:200], y[:200]) for row_filter in filters.values()),
    ]
    fold_aucs = [
        roc_auc_score(y[200:], model.fit(*kept).predict_proba(X[200:])[:, 1])
        for model, kept in zip(models, rows, strict=True)
    ]
    assert result.costs["auc"].to_list() == pytest.approx(fold_aucs) and len(set(fold_aucs)) == 5


def test_gain_is_detected_against_true_labels():
    X, y, true_labels = make_banded_data(n_rows=900)
    learners = {f"{k}-nn": nc.NeighborsClassifier(k) for k in (1, 2, 3)}
    result = run_comparison(
        X, y, {"f": FAST_FILTER}, learners, cv=2, true_labels=true_labels, cost_ratios=[1, 500]
    )
    assert result.verdicts["outcome"].to_list() == ["gain", "no gain"]
    assert result.effects["outcome"].to_list() == ["gain", "gain", "not shown"]
    assert "not shown to beat 'always 1'" in result.effects["reason"][2]
    assert result.summary["cost"][1] < 0.05 and result.summary["cost"][0] > 0.2
    assert "no model beats" in result.conclusions[1]
    assert "always 1" in repr(result) and repr(result).endswith(result.verdict)


@pytest.mark.parametrize(
    ("cost", "margin", "hsd", "constant", "outcome", "expected_text"),
    [
        (0.5, 0.1, 0.1, 2, "gain", "from 1.000 to 0.500"),
        (0.5, 0.1, 0.1, 0.4, "no gain", "no model beats"),
        (0.5, 0.6, 0.1, 2, "no gain", "within chance"),
        (0.5, 0.1, 0.6, 2, "no gain", "learners disagree"),
        (1.05, 0.1, 0.1, 2, "no gain", "no filter lowers"),
        (1.5, 0.1, 0.1, 2, "harm", "raises the cost"),
    ],
)
def test_outcome_and_reason(cost, margin, hsd, constant, outcome, expected_text):
    costs = np.array([[1, 1], [cost, cost], [1.9, 1.9]])
    conclusion = CostStatistics(
        ["-", "f", "g"], costs, np.full(3, margin), hsd, {"c": constant}
    ).determine_outcome()
    assert (conclusion["outcome"], conclusion["filter"]) == (outcome, "f")
    assert expected_text in conclusion["reason"]


def test_decision_rules():
    X, y = nc.datasets.make_defects(1500, 4, random_state=0)
    balanced, min_cost, argmax = (
        run_comparison(
            X, y, FAST_FILTER, "c45", cv=2, cost_ratios=[1, 50], decision=decision
        ).costs.filter(filter="no filter")
        for decision in ("auto", "cheapest", "likeliest")
    )
    assert abs(balanced["type_i"][0] - balanced["type_ii"][0]) < 0.1
    assert argmax["type_ii"][0] > argmax["type_i"][0] + 0.3
    assert (min_cost["cost"] < 0.8 * balanced["cost"]).all()
    assert balanced["training_cost"].to_list() == pytest.approx(
        balanced["cost"].to_list(), rel=0.25
    )


def test_many_classes():
    X, y, _ = make_banded_data(3)
    y = np.array(["a", "b", "c", "alone"])[np.r_[3, y[1:]]]
    result = run_comparison(X, y, cv=2)
    assert (result.pos_label, result.decision) == (None, "likeliest")
    constants = result.summary.filter(kind="constant")
    assert constants["cost"].to_list() == pytest.approx(
        [np.mean(y != label) for label in np.unique(y)]
    )
    assert result.costs["type_i"].is_null().all()
    # The labels have 25% noise, which also corrupts the unfiltered 1-NN's predictions.
    assert result.costs["cost"].max() < 0.47
    assert result.costs.filter(filter="ClassificationFilter")["cost"].max() < 0.33
    assert (
        run_comparison(X, y, cv=2, decision="balanced").costs["training_cost"].is_not_null().all()
    )
    one_vs_rest = run_comparison(X, y, cv=2, pos_label="b", cost_ratios=4)
    constants = one_vs_rest.summary.filter(kind="constant")["filter", "cost"].rows()
    assert dict(constants) == pytest.approx(
        {"always not b": 4 * np.mean(y == "b"), "always b": np.mean(y != "b")}
    )
    assert one_vs_rest.removed["label"].n_unique() == 4


@pytest.mark.parametrize(
    ("names", "positive"), [(["Y", "N"], "Y"), (["x", "a"], "a"), ([2, 3], 3), ([b"x", b"a"], b"a")]
)
def test_positive_class_is_inferred_or_the_minority(names, positive):
    X, _, _ = make_banded_data()
    y = np.array(names)[(np.arange(400) % 5 == 0).astype(int)]
    result = run_comparison(X, y, FAST_FILTER, "one_r", cv=2, decision="likeliest")
    assert result.pos_label == positive and json.dumps(result.to_dict())
    assert result.verdicts["cost_ratio"].to_list() == [
        0.25 if positive == "Y" else 4,
        10,
        20,
        30,
        50,
    ]


def test_result_depends_on_seed_but_not_on_threads_row_order_or_container():
    X, y, _ = make_banded_data()
    options = {"filters": nc.ClassificationFilter(n_folds=2), "learners": None, "cv": 2}
    expected = pickle.loads(pickle.dumps(run_comparison(X, y, n_jobs=1, **options)))
    frame, labels = pd.DataFrame(X[::-1], columns=list("abc")), pl.Series(y[::-1])
    assert_frame_equal(run_comparison(frame, labels, n_jobs=2, **options).costs, expected.costs)
    assert not run_comparison(X, y, random_state=1, **options).costs.equals(expected.costs)


def test_a_sampler_of_imbalanced_learn_is_a_filter():
    X, y, _ = make_banded_data()
    result = run_comparison(X, y, [TomekLinks()], cv=HALF_SPLIT, decision="likeliest")
    kept, _ = TomekLinks().fit_resample(X[:200], y[:200])
    assert result.removed.filter(filter="TomekLinks")["removed"].sum() == 200 - len(kept) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filters": []}, "filters must be"),
        ({"filters": nc.EnsembleFilter}, "filters must be"),
        ({"filters": [FAST_FILTER, FAST_FILTER]}, "twice"),
        ({"filters": {"no filter": FAST_FILTER}}, "two filters are named"),
        ({"filters": SMOTE()}, "sample_indices_"),
        ({"filters": nc.EnsembleFilter(categorical_features=[0])}, "pass categorical_features"),
        ({"levels": [1]}, "none of the filters has a level"),
        ({"filters": {"f": VOTING_FILTER}, "levels": {"g": [1]}}, "levels names 'g'"),
        ({"filters": VOTING_FILTER, "levels": [6, 7]}, "level must be"),
        ({"learners": ["c46"]}, "learner's name"),
        ({"cost_ratios": [0]}, "cost ratio"),
        ({"pos_label": 7}, "pos_label"),
        ({"decision": "best"}, "decision"),
        ({"cv": 1}, "cv must be"),
        ({"cv": 2, "test_size": 0.5}, "not both"),
        ({"cv": [([0, 1], [400])]}, "row indices"),
        ({"cv": [(np.arange(400), np.arange(400))]}, "fewer than two classes"),
        ({"groups": [1, 2]}, "groups"),
        ({"true_labels": [5] * 400}, "true_labels contains 5"),
        ({"alpha": 1}, "alpha"),
        ({"y": np.arange(400) % 3, "cost_ratios": 20}, "positive class"),
    ],
)
def test_invalid_input_raises(options, message):
    X, y, _ = make_banded_data()
    with pytest.raises(ValueError, match=message):
        run_comparison(**{"X": X, "y": y} | options)
