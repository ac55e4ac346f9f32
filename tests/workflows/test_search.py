import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer

import noisecore as nc
from noisecore.workflows import search
from noisecore.workflows.portfolio import Workflow

RANKING = [Workflow("1nn", "kdn", 0.15), Workflow("1nn", "knn", 0.05), Workflow("random_tree")]


def run_search(*data, ranking=RANKING, **options):
    recommender = nc.WorkflowRecommender()
    recommender.ranking_ = ranking
    return recommender.recommend(*data, **{"budget": 1e6} | options)


@pytest.fixture(scope="module")
def noisy_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 2))
    return X, (X[:, 0] > 0.5) ^ (rng.random(1200) < 0.15)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy"])
def test_scores_are_those_of_a_fit_without_the_test_rows(noisy_data, metric):
    (X, y), recommendation = noisy_data, run_search(*noisy_data, metric=metric)
    test = np.isin(np.arange(1200), recommendation.test_rows)
    assert test.sum() == pytest.approx(300, abs=2)
    assert list(recommendation.tried) == [Workflow("1nn"), *RANKING]
    assert (
        recommendation.best == recommendation.with_elimination
        and recommendation.gain > recommendation.margin > 0
    )
    score = get_scorer(metric)
    model = recommendation.best.workflow.build().fit(X[~test], y[~test])
    assert recommendation.best.test_score == pytest.approx(score(model, X[test], y[test]))
    assert recommendation.best.removed == model.filter_.noise_mask_.sum()
    majority_classifier = DummyClassifier().fit(X[~test], y[~test])
    assert recommendation.baseline_score == pytest.approx(
        score(majority_classifier, X[test], y[test])
    )


def test_the_margin_is_the_paired_interval(noisy_data):
    (X, y), recommendation = noisy_data, run_search(*noisy_data, ranking=RANKING[:1])
    test = np.isin(np.arange(1200), recommendation.test_rows)
    models = [w.build().fit(X[~test], y[~test]) for w in (RANKING[0], Workflow("1nn"))]
    interval = ttest_rel(
        *[(model.predict(X[test]) == y[test]) * 1 for model in models]
    ).confidence_interval()
    assert (
        recommendation.gain - recommendation.margin,
        recommendation.gain + recommendation.margin,
    ) == pytest.approx(interval)


def test_test_rows_and_their_duplicates_are_excluded_from_validation(monkeypatch):
    X, y = nc.datasets.make_defects(400, 5, duplicates=0.4, random_state=0)
    validation_rows, validate = set(), search._validate_workflows

    def record_rows(candidates, evaluators, *args):
        for evaluator in evaluators:
            validation_rows.update(
                map(tuple, [*evaluator.train.table.values, *evaluator.test.table.values])
            )
        return validate(candidates, evaluators, *args)

    monkeypatch.setattr(search, "_validate_workflows", record_rows)
    test_rows = run_search(X, y).test_rows
    assert validation_rows and not validation_rows & set(map(tuple, X[test_rows]))


def test_result_depends_on_seed_but_not_on_row_order(noisy_data):
    (X, y), scores = noisy_data, run_search(*noisy_data).tried
    assert run_search(X[::-1], y[::-1], n_jobs=1).tried == scores
    assert run_search(X, y, random_state=1).tried != scores


def test_tie_selects_no_elimination():
    y = np.arange(100) % 2
    recommendation = run_search((np.arange(100) + 1000 * y)[:, None], y)
    assert recommendation.best.workflow == Workflow("1nn") and recommendation.gain == 0


def test_the_budget_ends_the_search(noisy_data):
    recommendation = run_search(*noisy_data, budget=1e-9)
    assert (
        list(recommendation.tried) == [recommendation.best.workflow]
        and recommendation.n_candidates == 4
    )
    assert recommendation.with_elimination is recommendation.gain is None


def test_a_long_table_needs_fewer_folds(noisy_data, monkeypatch):
    monkeypatch.setattr(search, "_TARGET_VALIDATION_ROWS", 200)
    runs, run = [], search.WorkflowEvaluator.run
    monkeypatch.setattr(
        search.WorkflowEvaluator, "run", lambda *args: runs.append(args) or run(*args)
    )
    run_search(*noisy_data, ranking=[Workflow("1nn")])
    assert len(runs) == 2 + 1


def test_failures_are_reported(noisy_data):
    failing = {"broken": DummyClassifier(strategy="constant")}
    recommendation = run_search(
        *noisy_data, ranking=[Workflow("broken"), *RANKING], classifiers=failing
    )
    assert list(recommendation.failed) == [Workflow("broken")] and len(recommendation.tried) == 4
    with pytest.raises(ValueError, match="every classifier failed"):
        run_search(*noisy_data, ranking=[Workflow("broken")], classifiers=failing)


def test_invalid_input_raises(noisy_data):
    for options in ({"budget": 0}, {"metric": "auc"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            run_search(*noisy_data, **options)
    with pytest.raises(ValueError, match="the classifier of a workflow"):
        run_search(*noisy_data, ranking=[Workflow("svm")])
    with pytest.raises(ValueError, match="4 distinct rows"):
        run_search(np.eye(4), [0, 1, 0, 1])
