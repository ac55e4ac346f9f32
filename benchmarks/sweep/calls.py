"""Each public estimator, function and command, at its defaults, and its largest table."""

import subprocess
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.base import clone, is_classifier, is_regressor

import noisecore as nc
from benchmarks.sweep.tables import (
    KINDS,
    TEMPORARY_DIRECTORY,
    to_effort_arguments,
    to_predictions,
    to_rankings,
    to_regression,
    write_csv,
    write_nasa_csv,
    write_parquet_directory,
    write_preflib,
)
from noisecore.aggregation.consensus import METHODS as AGGREGATIONS
from noisecore.outliers import METHODS as OUTLIER_SCORES
from tests.estimators import clone_with_parameters

NUMERIC_KINDS = tuple(kind for kind in KINDS if kind not in ("categories", "records"))
COMPLETE_KINDS = tuple(kind for kind in NUMERIC_KINDS if kind != "missing")
FILE_KINDS = KINDS[1:]
BOOSTING_KINDS = ("array", "categories", "missing", "counts", "records")
EFFORT_KINDS = ("array", "duplicates")
RANKING_KINDS = ("array", "missing", "duplicates")


@dataclass(frozen=True)
class SweepCall:
    run: Callable
    rows: int = 0
    """The row count of the large table: about what the call processes in a second."""
    kinds: tuple[str, ...] = KINDS
    """The tables that the call accepts; for a peer, those on which it does the same work."""
    prepare: Callable = lambda X, y: (X, y)
    """Maps a table to the arguments of ``run``. It is not timed."""


def fit_and_predict(estimator, X, y):
    """Fit; a classifier or regressor also predicts every row."""
    fitted = clone(estimator).fit(X, y)
    return fitted.predict(X) if is_classifier(fitted) or is_regressor(fitted) else fitted


def _make_estimator_calls(rows, *estimators):
    return {
        " ".join(str(estimator).split()).removesuffix("()"): SweepCall(
            partial(fit_and_predict, clone_with_parameters(estimator, random_state=0)), rows
        )
        for estimator in estimators
    }


def _make_command_call(line, rows, kinds=FILE_KINDS, prepare=write_csv):
    def run(path):
        name, *options = line.split()
        arguments = [Path(sysconfig.get_path("scripts"), "noisecore"), name, path, *options]
        subprocess.run(arguments, cwd=TEMPORARY_DIRECTORY, check=True, capture_output=True)

    return {f"noisecore {line.split()[0]}": SweepCall(run, rows, kinds, prepare)}


def _make_ranking_call(run, n_items, kinds=RANKING_KINDS):
    return SweepCall(run, n_items, kinds, to_rankings)


def _aggregate_scores(method, scores):
    return nc.aggregate_ranks(scores=scores, method=method)


def _compare_with_boosting(X, y):
    return nc.compare_filters(X, y, nc.LabelNoiseFilter(), "boosting", random_state=0)


def _run_workflows(X, y):
    (path := TEMPORARY_DIRECTORY / "workflows.csv").unlink(missing_ok=True)
    tables = {"one": (X[::2], y[::2]), "other": (X[1::2], y[1::2])}
    return nc.run_workflows(tables, path, methods=["kdn", "ds"], classifiers=["c45", "1nn"])


def _evaluate_recommender(results):
    return nc.WorkflowRecommender().evaluate(results)


def _recommend_workflows(X, y):
    return nc.WorkflowRecommender.load().recommend(X, y, budget=1)


def _make_scorer_call(make, *arguments):
    def prepare(X, y):
        return nc.OneRClassifier().fit(X, y), X, y

    return {make.__name__: SweepCall(make(*arguments), 100_000, ("array", "frame"), prepare)}


def _make_plot_call(draw, make, rows):
    def run(result):
        draw(result, ax=Figure().subplots()).figure.savefig(TEMPORARY_DIRECTORY / "plot.png")

    return {f"plot.{draw.__name__}": SweepCall(run, rows, ("array",), lambda X, y: (make(X, y),))}


_OUTLIER_ROWS = {"codb": 50_000, "rf_oex": 20_000}
# kemeny has no entry: its run time depends on time_limit, not on the input size.
_ITEM_COUNTS = {
    "mc4": 5000,
    "copeland": 5000,
    "schulze": 1000,
    "footrule": 1000,
    "local_search": 1000,
}
_ITEM_COUNTS |= dict.fromkeys(AGGREGATIONS.keys() - _ITEM_COUNTS.keys() - {"kemeny"}, 100_000)

CALLS = {
    **_make_estimator_calls(
        1_000_000, nc.NaiveBayesClassifier(), nc.ScoreSelector(), nc.InformationSelector(5)
    ),
    **_make_estimator_calls(
        100_000,
        nc.OneRClassifier(),
        nc.FarthestFirst(),
        nc.ClusterSelector(),
        nc.LabelNoiseFilter(),
    ),
    **_make_estimator_calls(
        50_000,
        nc.C45Classifier(),
        nc.ForestClassifier(),
        nc.NeighborsClassifier(),
        nc.LeadersSubleaders(),
        nc.NeighborFilter(),
        nc.NeighborFilter("tomek"),
        nc.OutlierFilter(),
        nc.ReliefF(),
        nc.MAPRelief(),
        nc.MeanVarianceRelief(),
        nc.BootstrapSelector(),
        nc.CleanedClassifier(nc.LabelNoiseFilter(), nc.C45Classifier()),
    ),
    **_make_estimator_calls(
        10_000,
        nc.RipperClassifier(),
        nc.BalancedClassifier(),
        nc.ClassificationFilter(),
        nc.EnsembleFilter(),
        nc.MultiplePartitioningFilter(),
        nc.IterativePartitioningFilter(),
        nc.GoodRulesFilter(),
        nc.SURF(),
        nc.SURFStar(),
        nc.MultiSURF(),
        nc.MultiSURFStar(),
        nc.ParzenRelief(),
        nc.TuRF(),
        nc.IterativeRelief(),
        nc.VLSRelief(),
    ),
    **_make_estimator_calls(
        3000,
        nc.WeightedStumpClassifier(),
        nc.PermutationSelector(),
        nc.BayesErrorSelector(),
        nc.Boruta(),
        nc.HybridRankSelector(),
        nc.AutoSelector(),
    ),
    **{
        score.__name__: SweepCall(score, 1_000_000)
        for score in (nc.information_gain, nc.gain_ratio, nc.chi_square, nc.fisher_score)
    },
    **{
        f"outlier_scores {method}": SweepCall(
            partial(nc.outlier_scores, method=method, random_state=0),
            _OUTLIER_ROWS.get(method, 50_000),
        )
        for method in OUTLIER_SCORES
    },
    "ForestRegressor": SweepCall(
        partial(fit_and_predict, nc.ForestRegressor(random_state=0)), 20_000, prepare=to_regression
    ),
    "RReliefF": SweepCall(
        partial(fit_and_predict, nc.RReliefF(random_state=0)), 50_000, prepare=to_regression
    ),
    # A training row is its own nearest neighbour, which ends a tree search at once.
    "NeighborsClassifier held-out": SweepCall(
        lambda X, y: nc.NeighborsClassifier().fit(X[::2], y[::2]).predict(X[1::2]), 100_000
    ),
    "rf_oex_factors": SweepCall(
        partial(nc.rf_oex_factors, random_state=0), _OUTLIER_ROWS["rf_oex"]
    ),
    "audit": SweepCall(nc.audit, 100_000),
    "compare_filters": SweepCall(partial(nc.compare_filters, random_state=0), 1000),
    "compare_filters boosting": SweepCall(_compare_with_boosting, 1000, BOOSTING_KINDS),
    "selection_stability": SweepCall(partial(nc.selection_stability, nc.ScoreSelector(5)), 50_000),
    "run_workflows": SweepCall(_run_workflows, 3000),
    "WorkflowRecommender": SweepCall(
        _evaluate_recommender, 3000, ("array",), lambda X, y: (_run_workflows(X, y),)
    ),
    "nearest_neighbors": SweepCall(lambda X, y: nc.kernels.nearest_neighbors(X), 50_000),
    "NeighborIndex": SweepCall(lambda X, y: nc.kernels.NeighborIndex(X).query(X), 50_000),
    "NeighborsTransformer": SweepCall(nc.kernels.NeighborsTransformer().fit_transform, 50_000),
    "parzen_log_density": SweepCall(
        lambda X, y: nc.kernels.parzen_log_density(X, X), 20_000, COMPLETE_KINDS
    ),
    "vote_matrix": SweepCall(partial(nc.kernels.vote_matrix, random_state=0), 10_000),
    "inject_noise": SweepCall(lambda X, y: nc.datasets.inject_noise(y, random_state=0), 1_000_000),
    "make_defects": SweepCall(
        lambda X, y: nc.datasets.make_defects(*X.shape), 1_000_000, ("array",)
    ),
    **{
        cost.__name__: SweepCall(cost, 1_000_000, ("array", "frame"), to_predictions)
        for cost in (nc.error_rates, nc.ecm, nc.necm)
    },
    **{
        measure.__name__: SweepCall(measure, 1_000_000, EFFORT_KINDS, to_effort_arguments)
        for measure in (nc.recall_at_effort, nc.popt)
    },
    "initial_false_alarms": SweepCall(
        lambda y, scores, effort: nc.initial_false_alarms(y, scores),
        1_000_000,
        EFFORT_KINDS,
        to_effort_arguments,
    ),
    "effort_scorer": SweepCall(
        nc.effort_scorer("popt", 0),
        100_000,
        ("array",),
        lambda X, y: (nc.OneRClassifier().fit(abs(X), y), abs(X), y),
    ),
    "Anova": SweepCall(lambda X, y: nc.Anova(X).table(), 100_000, ("array",)),
    "contrast": SweepCall(lambda X, y: nc.contrast(X[:, 0]), 100_000, ("array",)),
    **_make_scorer_call(nc.ecm_scorer),
    **_make_scorer_call(nc.necm_scorer),
    **_make_scorer_call(nc.error_rate_scorer, "type_i"),
    "read_folder": SweepCall(
        lambda path: nc.read_folder(path).compute(), 1_000_000, FILE_KINDS, write_parquet_directory
    ),
    "read_preflib": SweepCall(nc.read_preflib, 50_000, ("array",), write_preflib),
    "read_table": SweepCall(nc.read_table, 200_000, FILE_KINDS, write_csv),
    "load_dataset": SweepCall(
        lambda path: nc.load_dataset(path, target="label", categorical="label"),
        200_000,
        FILE_KINDS,
        write_csv,
    ),
    **{
        distance.__name__: _make_ranking_call(
            lambda scores, distance=distance: distance(*scores[:2], kind="scores"), 1_000_000
        )
        for distance in (nc.kendall_distance, nc.footrule_distance)
    },
    "kendall_distance_matrix": _make_ranking_call(
        lambda scores: nc.kendall_distance_matrix(scores=scores), 100_000
    ),
    **{
        f"aggregate_ranks {method}": _make_ranking_call(partial(_aggregate_scores, method), n_items)
        for method, n_items in sorted(_ITEM_COUNTS.items())
    },
    **_make_plot_call(nc.plot.noise_scores, nc.LabelNoiseFilter().fit, 100_000),
    **_make_plot_call(nc.plot.votes_against_level, nc.EnsembleFilter().fit, 10_000),
    **_make_plot_call(nc.plot.feature_scores, nc.ReliefF().fit, 50_000),
    **_make_plot_call(nc.plot.boruta_history, nc.Boruta().fit, 3000),
    **_make_plot_call(nc.plot.validation_curve, nc.AutoSelector().fit, 3000),
    **_make_plot_call(nc.plot.rank_agreement, lambda X, y: X.T, 100_000),
    **_make_plot_call(nc.plot.treatment_effects, nc.compare_filters, 1000),
    **_make_plot_call(nc.plot.cost_against_filter, nc.compare_filters, 1000),
    **_make_plot_call(
        nc.plot.loss_curves, lambda X, y: _evaluate_recommender(_run_workflows(X, y)), 3000
    ),
    **_make_plot_call(nc.plot.workflow_scores, _recommend_workflows, 10_000),
    **_make_command_call("audit", 100_000),
    **_make_command_call("clean -o kept.csv --categorical label", 100_000),
    **_make_command_call("review -o review.csv --categorical label", 100_000),
    **_make_command_call("rank --categorical label", 50_000),
    **_make_command_call("select --top 5 -o reduced.csv --categorical label", 50_000),
    **_make_command_call(
        "aggregate --kind scores --lists columns --ignore label", 100_000, ("frame",)
    ),
    **_make_command_call("compare --categorical label", 1000, ("frame", "categories", "missing")),
    **_make_command_call(
        "recommend --budget 1 --categorical label", 10_000, ("frame", "100 classes")
    ),
    **_make_command_call("study --seeds 1", 2000, ("frame",), write_nasa_csv),
}
