import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from noisecore.workflows import runner
from noisecore.workflows.linear import LinearClassifier
from noisecore.workflows.portfolio import Workflow

SMALL_PORTFOLIO = {
    "methods": ["kdn", "td"],
    "shares": [0.02, 0.05],
    "classifiers": ["c45"],
    "n_folds": 2,
}


@pytest.fixture(scope="module")
def datasets():
    return {"one": nc.datasets.make_defects(200, 4, faulty=0.4, random_state=0)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results.csv"


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_all_730_workflows_run_on_mixed_data(path):
    X, y = nc.datasets.make_defects(24, 2, faulty=0.4, duplicates=0, random_state=0)
    X[::5, 0] = np.nan
    frame = pl.DataFrame(X).with_columns(kind=pl.Series(["a", "b", None] * 8))
    results = nc.run_workflows({"mixed": (frame, y)}, path, n_folds=2, n_jobs=1)
    assert len(results) == 2 * results.n_unique(["classifier", "method", "share"]) == 2 * 730
    assert results["error"].count() == 0 and results["seconds"].min() > 0
    assert_frame_equal(pl.read_csv(path, schema=results.schema), results)


def test_accuracy_is_that_of_the_workflow_fitted_on_the_training_fold(datasets, path):
    options = SMALL_PORTFOLIO | {"classifiers": ["c45", "forest"], "methods": ["kdn", "rf_oex"]}
    results = nc.run_workflows(datasets, path, random_state=3, **options)
    data, folds = runner._prepare_dataset("one", datasets["one"], 2, None, 3)
    X, y = data.table.values, data.labels.codes
    assert not {*map(tuple, X[folds == 0])} & {*map(tuple, X[folds == 1])}
    for row in results.iter_rows(named=True):
        test = folds == row["fold"]
        model = Workflow(row["classifier"], row["method"], row["share"]).build(random_state=3)
        assert row["accuracy"] == model.fit(X[~test], y[~test]).score(X[test], y[test])
        assert row["removed"] == (model.filter_.noise_mask_.sum() if row["share"] else 0)
    assert results["removed"].max() == 5


def test_scores_and_fits_are_cached(datasets, path, monkeypatch):
    scorings = count_calls(monkeypatch, nc.OutlierFilter, "_score_samples")
    fits = count_calls(monkeypatch, nc.C45Classifier, "_fit")
    options = SMALL_PORTFOLIO | {"shares": [0.02, 0.021, 0.05], "methods": "knn"}
    nc.run_workflows(datasets, path, **options | {"classifiers": ["c45", "1nn"]})
    assert (len(scorings), len(fits)) == (2, 2 * 3)


@pytest.mark.parametrize("kept_fraction", [0, 0.01, 0.37, 0.999, 1])
def test_resumes_from_a_truncated_file(datasets, path, monkeypatch, kept_fraction):
    expected = nc.run_workflows(datasets, path, n_jobs=1, **SMALL_PORTFOLIO)
    truncated = path.read_bytes()[: int(path.stat().st_size * kept_fraction)]
    path.write_bytes(truncated)
    runs = count_calls(monkeypatch, runner.WorkflowEvaluator, "run")
    resumed = nc.run_workflows(datasets, path, n_jobs=2, **SMALL_PORTFOLIO)
    assert_frame_equal(resumed.drop("seconds"), expected.drop("seconds"))
    assert path.read_bytes().startswith(truncated[: truncated.rfind(b"\n") + 1])
    complete_count = truncated.count(b"\n") + (truncated.rpartition(b"\n")[2].count(b",") == 11)
    assert len(runs) == len(expected) - max(complete_count - 1, 0)


def test_more_data_sets_can_be_added(datasets, path):
    nc.run_workflows(datasets, path, **SMALL_PORTFOLIO)
    results = nc.run_workflows({'two, "b"': datasets["one"]}, path, **SMALL_PORTFOLIO)
    assert dict(results["dataset"].value_counts().rows()) == {"one": 10, 'two, "b"': 10}


def test_failure_is_recorded_and_other_workflows_run(datasets, path):
    classifiers = {"broken": DummyClassifier(strategy="constant"), "tree": nc.C45Classifier()}
    results = nc.run_workflows(datasets, path, **SMALL_PORTFOLIO | {"classifiers": classifiers})
    failing, successful = results.partition_by("classifier")
    assert failing["accuracy"].count() == 0 and failing["error"].str.contains("^ValueError").all()
    assert successful["error"].count() == 0 and successful["accuracy"].count() == 10


def test_a_pipeline_gets_the_frame(path):
    frame = pd.DataFrame({"kind": ["a", "b"] * 30, "size": np.arange(60)})
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]))
    options = SMALL_PORTFOLIO | {
        "classifiers": {"logistic": make_pipeline(encoder, LogisticRegression())}
    }
    results = nc.run_workflows({"frame": (frame, frame["kind"])}, path, **options)
    assert results["accuracy"].to_list() == [1] * 10


def test_long_tables_are_sampled_by_class():
    data, _ = runner._prepare_dataset(
        "long", (np.arange(1000)[:, None], np.arange(1000) < 100), 5, 50, 0
    )
    assert data.labels.counts.tolist() == [45, 5]


@pytest.mark.parametrize("change", [{"random_state": 1}, {"n_folds": 3}, {"max_rows": 100}])
def test_fingerprint_mismatch_raises(datasets, path, change):
    nc.run_workflows(datasets, path, **SMALL_PORTFOLIO)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="other data, folds or another seed"):
        nc.run_workflows(datasets, path, **SMALL_PORTFOLIO | change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: "a,b\n1,2", "not a table of workflow results"),
        (lambda text: text.replace("\n1,", "\n2,"), "format other than 1"),
        (lambda text: text.replace(",0.02,", ",x,"), "is corrupt"),
    ],
)
def test_invalid_results_file_is_not_modified(datasets, path, corrupt, message):
    nc.run_workflows(datasets, path, **SMALL_PORTFOLIO)
    path.write_text(text := corrupt(path.read_text()))
    with pytest.raises(ValueError, match=message):
        nc.run_workflows(datasets, path, **SMALL_PORTFOLIO)
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["best"]}, "methods"),
        ({"shares": [5]}, "shares"),
        ({"classifiers": ["svm"]}, "classifiers"),
        ({"classifiers": {"a": 1}}, "not a scikit-learn classifier"),
        ({"n_folds": 1}, "n_folds"),
        ({"datasets": {}}, "datasets"),
        ({"datasets": {"=1+1": ([[0], [1]], [0, 1])}}, "name of a data set"),
        ({"datasets": {"d": ([[0], [1]], [0, 0])}}, "'d': y has only one class"),
        ({"datasets": {"d": ([[0], [0]], [0, 1])}}, "too few distinct rows"),
    ],
)
def test_invalid_input_raises_before_writing(datasets, path, arguments, message):
    with pytest.raises(ValueError, match=message):
        nc.run_workflows(**{"datasets": datasets, "path": path} | arguments)
    assert not path.exists()


@parametrize_with_checks([LinearClassifier()])
def test_linear_classifier(estimator, check):
    check(estimator)


def test_a_cluster_gives_the_same_scores_and_results(datasets, tmp_path, dask_client):
    def compute_results(name):
        methods = ["lof", "cl", "codb", "rf_oex", "isolation_forest"]
        options = {"n_estimators": 5}
        scores = nc.OutlierFilter(methods, options=options, random_state=0).fit(*datasets["one"])
        results = nc.run_workflows(datasets, tmp_path / name, **SMALL_PORTFOLIO)
        return scores.noise_scores_.tolist(), results.drop("seconds").rows()

    with nc.use_dask(dask_client):
        remote = compute_results("remote.csv")
    assert remote == compute_results("local.csv")
