"""Treatments, measures, time order and the conclusions of ``compare_filters``."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import fbeta_score, get_scorer, make_scorer
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import noisecore as nc
from noisecore.evaluation.effects import SplitDesign
from noisecore.evaluation.effort import effort_scorer, recall_at_effort
from noisecore.evaluation.summary import select_best_treatment
from noisecore.evaluation.times import parse_times
from tests.evaluation.test_compare import (
    FAST_FILTER,
    HALF_SPLIT,
    SpyLearner,
    make_banded_data,
    run_comparison,
)

BAYES = nc.NaiveBayesClassifier()


class RowSampler(BaseEstimator):
    """Keeps the rows for which ``predicate(X, y)`` is true."""

    def __init__(self, predicate):
        self.predicate = predicate

    def fit_resample(self, X, y):
        self.sample_indices_ = np.flatnonzero(self.predicate(np.asarray(X), y))


KEEP_ALL = RowSampler(lambda X, y: np.ones(len(y), dtype=bool))


@pytest.fixture
def few_half_samples(monkeypatch):
    """scikit-learn's scorers are slow, and only the intervals need many calls."""
    monkeypatch.setattr("noisecore.evaluation.experiment._HALF_SAMPLE_COUNT", 1)


def get_score(result, measure, treatment):
    return result.scores.filter(measure=measure, treatment=treatment)["score"].item()


def test_scores_equal_scikit_learns_cross_validation(few_half_samples):
    (X, codes, _), labels = make_banded_data(), ["clean", "buggy"]
    y, selector = np.array(labels)[codes], nc.ScoreSelector(n_features_to_select=1)
    scorers = {name: get_scorer(name) for name in ("f1", "neg_log_loss", "roc_auc")}
    result = run_comparison(
        X,
        y,
        {"select": selector, "both": (FAST_FILTER, selector)},
        BAYES,
        scoring={name: name for name in scorers}
        | {"f2": make_scorer(fbeta_score, beta=2, pos_label=labels[1])},
        effort=[1, 2],
        cv=KFold(2),
    )
    scorers |= {"f2": make_scorer(fbeta_score, beta=2), "popt": effort_scorer("popt", [1, 2])}
    pipeline = make_pipeline(selector, BAYES)
    models = {"no filter": BAYES, "select": pipeline}
    for name, model in (models | {"both": nc.CleanedClassifier(FAST_FILTER, pipeline)}).items():
        for measure, scorer in scorers.items():
            expected = cross_val_score(model, X, codes, scoring=scorer, cv=KFold(2)).mean()
            assert get_score(result, measure, name) == pytest.approx(expected)
    assert result.selected.filter(treatment="select")["fraction"].to_list() == [1, 0, 0]
    effort = X[:, 1] + X[:, 2]
    expected_baselines = [
        np.mean([recall_at_effort(y[r], sign * effort[r], effort[r]) for _, r in KFold(2).split(X)])
        for sign in (-1, 1)
    ]
    baselines = result.baselines.filter(measure="recall_at_20")
    assert baselines["baseline"].to_list() == ["smallest first", "largest first"]
    assert baselines["score"].to_list() == pytest.approx(expected_baselines)
    costs = result.effects.filter(pl.col("measure").str.starts_with("cost"))["score"]
    assert costs.to_list() == pytest.approx(result.summary.filter(kind="filter")["cost"].to_list())
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_bayes_rule_thresholds_the_unweighted_model():
    X, y, _ = make_banded_data()
    result = run_comparison(X, y, KEEP_ALL, BAYES, cv=HALF_SPLIT, cost_ratios=3, decision="bayes")
    is_flagged = clone(BAYES).fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1] > 0.25
    assert result.costs["cost"][0] == pytest.approx(nc.necm(y[200:], is_flagged.astype(int), 3))


def test_selected_columns_keep_their_frame():
    X, y, _ = make_banded_data()
    SpyLearner.inputs.clear()
    frame = pd.DataFrame(X, columns=["signal", "b", "c"])
    run_comparison(frame, y, SelectKBest(k=1), SpyLearner(), cv=HALF_SPLIT, decision="likeliest")
    assert [list(part.columns) for part in SpyLearner.inputs[1]] == [["signal"]] * 2


def test_treatments_with_equal_output_share_their_models():
    X, y, _ = make_banded_data()
    SpyLearner.inputs.clear()
    filters = {"all": KEEP_ALL, "f": FAST_FILTER, "g": (FAST_FILTER, SelectKBest(k="all"))}
    result = run_comparison(X, y, filters, SpyLearner(), cv=HALF_SPLIT, decision="likeliest")
    assert len(SpyLearner.inputs) == 2
    assert set(result.effects.filter(treatment="all")["reason"]) == {"changes nothing"}


def test_deployed_learners_take_categories_missing_values_and_many_classes():
    X, _, y = make_banded_data(3, n_rows=150)
    frame = pl.DataFrame({"x": X[:, 1], "band": y.astype(str), "empty": np.full(150, np.nan)})
    frame[0, "x"] = frame[1, "band"] = None
    learners = ["boosting", "forest", "logistic"]
    result = run_comparison(frame, y, KEEP_ALL, learners, test_size=0.2)
    assert result.scores["learner"][:3].to_list() == learners and result.scores["score"].max() < 0.1


def test_the_forest_stays_calibrated_on_soft_labels():
    X, y = nc.datasets.make_defects(400, 3, faulty=0.15, random_state=0)
    soft_filter = nc.LabelNoiseFilter("soft", n_estimators=20)
    options = {"cv": HALF_SPLIT, "decision": "bayes", "cost_ratios": 5}
    untreated, treated = run_comparison(X, y, soft_filter, "forest", **options).costs["type_i"]
    assert treated < untreated + 0.1


@pytest.mark.parametrize(
    "split", [{}, {"cv": 2}, {"test_size": 0.2}, {"cv": KFold(3, shuffle=False)}, {"gap": 10}]
)
@pytest.mark.parametrize("as_dates", [False, True])
def test_no_training_row_is_later_than_a_test_row(split, as_dates):
    X, y, _ = make_banded_data()
    days = np.random.default_rng(0).integers(60, size=400)
    X[:, 2] = days = np.sort(days) if isinstance(split.get("cv"), KFold) else days
    time = np.datetime64("2020-01-01") + days if as_dates else days
    SpyLearner.inputs.clear()
    result = run_comparison(X, y, KEEP_ALL, SpyLearner(), time=time, decision="likeliest", **split)
    expected_count = 1 if "test_size" in split else 2 if "cv" in split else 5
    assert len(SpyLearner.inputs) == result.n_splits >= expected_count - ("gap" in split)
    for train, test in SpyLearner.inputs:
        limit = test[:, 2].min() - split.get("gap", 0)
        assert train[:, 2].max() < limit and len(train) == np.sum(days < limit)
    assert test[:, 2].max() == 59


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["2004/8/29 0:12", "2004-12-31T16:58:07+02:00"],
            ["2004-08-29T00:12", "2004-12-31T14:58:07"],
        ),
        (["13.02.2020", "01.03.2020"], ["2020-02-13", "2020-03-01"]),
        (["2/13/2020 1:05 PM", "3/1/2020"], ["2020-02-13T13:05", "2020-03-01"]),
        (["2020-03", "2020-11-02 01:02:03.5", "soon"], ["2020-03", "2020-11-02T01:02:03.5", "NaT"]),
        (["04/12/31"], ["NaT"]),
    ],
)
def test_dates_are_parsed(texts, expected):
    parsed = parse_times(pl.Series(texts)).to_numpy()
    np.testing.assert_array_equal(parsed, np.array(expected, dtype="datetime64[us]"))


@pytest.mark.parametrize("cv", [None, LeaveOneGroupOut()])
def test_each_group_is_left_out(cv):
    X, y, _ = make_banded_data()
    X[:, 2] = np.repeat([0, 1, 2], [340, 30, 30])
    SpyLearner.inputs.clear()
    run_comparison(X, y, KEEP_ALL, SpyLearner(), decision="likeliest", groups=X[:, 2], cv=cv)
    assert [set(test[:, 2]) for _, test in SpyLearner.inputs] == [{0}, {1}, {2}]


def test_verified_labels_count_only_on_their_side_of_the_split(few_half_samples):
    X, y, true_labels = make_banded_data()
    row_filter = nc.LabelNoiseFilter("relabel", n_estimators=10, random_state=0)
    verified = {row: int(true_labels[row]) for row in range(0, 400, 2)}
    result = run_comparison(
        X,
        y,
        {"f": row_filter},
        BAYES,
        cv=HALF_SPLIT,
        scoring="neg_log_loss",
        verified_labels=verified,
    )
    corrected = np.where(np.arange(400) % 2, y, true_labels)
    training_labels = {row: label for row, label in verified.items() if row < 200}
    for name, rows in {
        "no filter": (X[:200], corrected[:200]),
        "f": row_filter.fit_resample(X[:200], y[:200], verified_labels=training_labels),
    }.items():
        expected = get_scorer("neg_log_loss")(clone(BAYES).fit(*rows), X[200:], corrected[200:])
        assert get_score(result, "neg_log_loss", name) == pytest.approx(expected)
    assert row_filter.noise_mask_.any()


def test_harm_is_named_first_and_the_command_applies_the_best_treatment():
    X, y, true_labels = make_banded_data(n_rows=900)
    keep_errors = RowSampler(lambda X, y: (y != (X[:, 0] > 0.5)) | (X[:, 1] < 0.2))
    filters = {"useful": FAST_FILTER, "planted": keep_errors}
    result = run_comparison(
        X, y, filters, nc.NeighborsClassifier(1), scoring="roc_auc", true_labels=true_labels
    )
    assert result.effects["outcome"].to_list() == ["gain", "harm"] * 2
    lines = result.verdict.splitlines()
    assert lines[0].startswith("Harm: planted worsens AUC") and lines[1].startswith("Gain: use")
    assert (result.outcome, result.best, lines[-1]) == ("gain", "useful", result.command)
    namespace = {"ClassificationFilter": nc.ClassificationFilter, "X": X, "y": y}
    exec(result.command, namespace)
    np.testing.assert_array_equal(namespace["X"], clone(FAST_FILTER).fit_resample(X, y)[0])
    assert run_comparison(X, y, keep_errors, BAYES, scoring="roc_auc").outcome == "harm"


def test_the_best_treatment_does_no_harm():
    rows = [("m", "a", "gain", 3.0), ("m", "b", "gain", 1.0), ("m", "c", "gain", 2.0)]
    rows += [("n", "a", "harm", -1.0), ("n", "b", "gain", 9.0)]
    effects = pl.DataFrame(rows, ["measure", "treatment", "outcome", "gain"], orient="row")
    assert select_best_treatment(effects) == "c"


@pytest.mark.parametrize("has_signal", [False, True])
def test_false_gains_in_40_seeds_are_at_most_alpha(has_signal):
    # On random labels, the selector makes the model constant, which does lower the cost.
    filters = {
        "arbitrary": RowSampler(lambda X, y: X[:, 2] * 1000 % 50 > 1),
        **({} if has_signal else {"select": nc.ScoreSelector(n_features_to_select=1)}),
    }
    gain_count = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.random((200, 3))
        y = rng.random(200) < (X[:, 0] if has_signal else 0.3)
        learner = nc.ForestClassifier(3, n_jobs=1)
        options = {"decision": "bayes", "cost_ratios": 5, "cv": 3, "random_state": seed}
        gain_count += "gain" in run_comparison(X, y, filters, learner, **options).effects["outcome"]
    assert gain_count <= 0.1 * 40


def test_interval_is_nadeau_and_bengios_and_never_below_the_test_rows_variance():
    values = np.array([0.01, 0.04, -0.02, 0.03, 0.02])
    design = SplitDesign(np.ones(5), np.full(5, 0.25), np.full(5, 1001))
    margin = stats.t.isf(0.05, 4) * np.sqrt((1 / 5 + 1 / 4) * values.var(ddof=1))
    assert design.compute_interval(np.c_[values, values], 0.1) == pytest.approx((0.016, margin))
    margin = stats.t.isf(0.05, 1 / (1 / 10 + 1 / 5000)) * np.sqrt(0.45) * 0.1
    halves = np.c_[values, values + 0.1, values - 0.1]
    assert design.compute_interval(halves, 0.1) == pytest.approx((0.016, margin))


def test_intervals_widen_with_the_number_of_comparisons():
    X, y, _ = make_banded_data()
    options = {"learners": BAYES, "cv": 2, "scoring": "roc_auc"}
    one = run_comparison(X, y, {"f": FAST_FILTER}, alpha=0.05, **options)
    two = run_comparison(X, y, {"f": FAST_FILTER, "g": FAST_FILTER}, alpha=0.1, **options)
    assert one.effects["low"].to_list() == two.effects.filter(treatment="f")["low"].to_list()


def test_html_escapes_names():
    X, y, _ = make_banded_data()
    result = run_comparison(X, y, {"<b>$f$": FAST_FILTER}, BAYES, cv=2, effort=X[:, 1])
    page, fragment = result.to_html(), result._repr_html_()
    assert page.index("No treatment is shown") < page.index("<img") and page.count("<img") == 1
    assert "<b>" not in page + fragment and "&lt;b&gt;<span>$</span>f" in fragment
    assert "smallest first" in fragment and "smallest first" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filters": [(SelectKBest(), FAST_FILTER)]}, r"\(filter, selector\) pairs"),
        ({"filters": nc.LabelNoiseFilter("soft"), "learners": KNeighborsClassifier()}, "weights"),
        ({"filters": [(nc.LabelNoiseFilter("soft"), SelectKBest())]}, "SelectKBest takes no"),
        ({"scoring": "roc_au"}, "did you mean 'roc_auc'"),
        ({"scoring": []}, "scoring must be"),
        ({"scoring": "f1", "y": np.arange(400) % 3}, "'f1' does not apply"),
        ({"effort": 1, "y": np.arange(400) % 3}, "effort requires a positive class"),
        ({"effort": "lines"}, "not a column"),
        ({"effort": -np.ones(400)}, "at least 0"),
        ({"gap": 3}, "requires time"),
        ({"time": np.arange(400), "gap": dt.timedelta(1)}, "same unit"),
        ({"time": np.arange(400), "gap": 400}, "no test set has earlier rows"),
        ({"time": np.zeros(400)}, "same value"),
        ({"time": [None, *range(399)]}, "None in row 0"),
        ({"time": ["1/2/2020"] * 400}, "day or the month"),
        ({"time": "x0"}, "one date or number for each row"),
        ({"verified_labels": {400: 1}}, "verified_labels"),
    ],
)
def test_invalid_input_raises(options, message):
    X, y, _ = make_banded_data()
    with pytest.raises(ValueError, match=message):
        run_comparison(**{"X": X, "y": y} | options)
