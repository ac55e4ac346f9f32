import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import noisecore as nc
from noisecore.outliers import METHODS
from noisecore.workflows.portfolio import CLASSIFIERS, REMOVAL_FRACTIONS, Workflow
from noisecore.workflows.ranking import LossCurve
from tests.reference import workflows as oracle

COLUMNS = ["dataset", *Workflow._fields, "accuracy", "seconds"]
WORKFLOWS = [Workflow(classifier) for classifier in "abc"] + [
    Workflow(classifier, method, fraction)
    for classifier in "abc"
    for method in ("lof", "ds", "cl", "td")
    for fraction in (0.01, 0.05)
]


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    return [
        {w: (rng.integers(70, 90) / 100, round(rng.lognormal(-2, 2), 8)) for w in WORKFLOWS}
        for _ in range(6)
    ]


def to_frame(tables):
    rows = [(f"d{i}", *w, *result) for i, table in enumerate(tables) for w, result in table.items()]
    return pl.DataFrame(rows, schema=COLUMNS, orient="row")


@pytest.mark.parametrize("power", [0, 1 / 64, 0.5])
def test_average_ranking(tables, power):
    fitted = nc.WorkflowRecommender(power=power, reduce=False).fit(to_frame(tables).to_pandas())
    expected = oracle.compute_average_ranks(tables, WORKFLOWS, power)
    assert_allclose(fitted.mean_ranks_, sorted(expected.values()))
    assert_allclose(fitted.mean_ranks_, [expected[w] for w in fitted.ranking_])


@pytest.mark.parametrize(("top", "min_frequency"), [(0.01, 0), (0.1, 0), (0.1, 0.25), (0.3, 0.22)])
def test_reduction(tables, top, min_frequency):
    fitted = nc.WorkflowRecommender(top=top, min_frequency=min_frequency).fit(to_frame(tables))
    expected = oracle.reduce_portfolio(tables, 1 / 64, top, min_frequency)
    assert set(fitted.ranking_) == expected < set(WORKFLOWS)
    assert_allclose(
        fitted.mean_ranks_, sorted(oracle.compute_average_ranks(tables, expected, 1 / 64).values())
    )
    assert sum(fitted.method_frequencies_.values()) == pytest.approx(1)


def test_methods_restrict_the_portfolio(tables):
    for methods, size in (([], 3), (["ds"], 9)):
        fitted = nc.WorkflowRecommender(methods=methods, reduce=False).fit(to_frame(tables))
        assert len(fitted.ranking_) == size
        assert {workflow.method for workflow in fitted.ranking_} == {"none", *methods}


@pytest.mark.parametrize(("log_time", "space"), [(True, np.geomspace), (False, np.linspace)])
def test_evaluation_excludes_the_held_out_data_set(tables, log_time, space):
    recommender = nc.WorkflowRecommender(top=0.1, min_frequency=0.2)
    evaluation = recommender.evaluate(to_frame(tables), (0.05, 5), log_time)
    for i, table in enumerate(tables):
        order = recommender.fit(to_frame(tables[:i] + tables[i + 1 :])).ranking_
        losses = [oracle.compute_loss_at(table, order, time) for time in space(0.05, 5, 500)]
        assert evaluation.mean_interval_losses[i] == pytest.approx(np.mean(losses), abs=5e-4)
        assert evaluation.final_losses[i] == pytest.approx(
            oracle.compute_loss_at(table, order, np.inf)
        )
        assert evaluation.portfolio_sizes[i] == len(order) == len(evaluation.curves[i].seconds) - 1
    assert len(set(evaluation.portfolio_sizes)) > 1


def test_mean_interval_loss():
    curve = LossCurve(np.array([0, 10, 1e4]), np.array([0.3, 0.1, 0]))
    assert curve.compute_mean_interval_loss(1, 100) == pytest.approx(0.2)
    assert curve.compute_mean_interval_loss(0, 100, log_time=False) == pytest.approx(0.12)


def test_folds_are_pooled_and_failures_rank_last():
    folds = {"a": [1, 0.5], "b": [0.5, 0.7], "failed": [1, None], "unfinished": [1]}
    rows = [
        ("d", name, "none", 0.0, accuracy, 1.0, fold, [1, 9][fold])
        for name, accuracies in folds.items()
        for fold, accuracy in enumerate(accuracies)
    ]
    frame = pl.DataFrame(rows, schema=[*COLUMNS, "fold", "tested"], orient="row")
    fitted = nc.WorkflowRecommender(power=0, reduce=False).fit(frame)
    assert [w.classifier for w in fitted.ranking_[:2]] == ["b", "a"]
    assert fitted.mean_ranks_.tolist() == [1, 2, 3.5, 3.5]
    assert len(nc.WorkflowRecommender(top=1).fit(frame).ranking_) == 2


def test_reads_the_runners_file(tmp_path):
    datasets = {"one": nc.datasets.make_defects(100, 3, random_state=0)}
    path = tmp_path / "results.csv"
    frame = nc.run_workflows(datasets, path, methods=["td"], classifiers=["c45"], n_folds=2)
    rankings = [
        nc.WorkflowRecommender(reduce=False).fit(source).ranking_ for source in (path, frame)
    ]
    assert rankings[0] == rankings[1] and len(rankings[0]) == 7


def test_save_and_load(tables, tmp_path):
    path = tmp_path / "ranking.json"
    with pytest.raises(NotFittedError, match="load"):
        nc.WorkflowRecommender().save(path)
    fitted = nc.WorkflowRecommender(top=0.2, methods=["ds"]).fit(to_frame(tables))
    fitted.save(path)
    loaded = nc.WorkflowRecommender.load(path)
    assert (loaded.ranking_, loaded.get_params()) == (fitted.ranking_, fitted.get_params())
    assert_array_equal(loaded.mean_ranks_, fitted.mean_ranks_)
    for text in (path.read_text().replace('"format": 1', '"format": 2'), "[]", "a,b"):
        path.write_text(text)
        with pytest.raises(ValueError, match="not a ranking of format 1"):
            nc.WorkflowRecommender.load(path)


def test_built_in_ranking_uses_valid_names():
    ranking = nc.WorkflowRecommender.load().ranking_
    assert len(set(ranking)) == len(ranking) > 20
    assert {w.classifier for w in ranking} <= set(CLASSIFIERS)
    assert all(
        w.method in METHODS and w.share in REMOVAL_FRACTIONS for w in ranking if w.has_elimination
    )


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda frame: frame.drop("seconds"), "no column 'seconds'"),
        (lambda frame: frame.with_columns(seconds=-1), "'seconds'"),
        (lambda frame: frame.with_columns(method=None), "missing value"),
        (lambda frame: frame.with_columns(accuracy=np.nan), "no workflow has a result"),
        (lambda frame: pl.concat([frame, frame]), "several rows"),
        (lambda frame: frame.filter(dataset="d0"), "at least two"),
        (lambda frame: frame.clear(), "no rows"),
        (lambda frame: frame.rows(), "a path or a frame"),
    ],
)
def test_invalid_results_raise(tables, corrupt, message):
    with pytest.raises(ValueError, match=message):
        nc.WorkflowRecommender().evaluate(corrupt(to_frame(tables)))


@pytest.mark.parametrize("name", ["power", "reduce", "top", "min_frequency", "methods"])
def test_invalid_parameters_raise(tables, name):
    with pytest.raises(ValueError, match=name):
        nc.WorkflowRecommender(**{name: "x"}).fit(to_frame(tables))
