"""Equivalent calls in other libraries. A peer's time includes the encoding that it needs."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations

import dask.dataframe as dd
import faiss
import fast_select
import numpy as np
import pandas as pd
import polars as pl
from boruta import BorutaPy
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks
from lightgbm import LGBMClassifier
from pyflagr import RRA, Majoritarian, MarkovChains
from scipy.spatial import KDTree
from scipy.stats import kendalltau, rankdata
from sklearn.base import clone
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFECV, f_classif, mutual_info_classif
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer, LocalOutlierFactor
from sklearn.tree import DecisionTreeClassifier

from benchmarks.detection.peers import run_cleanlab
from benchmarks.sweep.calls import COMPLETE_KINDS, SweepCall, fit_and_predict
from benchmarks.sweep.tables import (
    KINDS,
    TEMPORARY_DIRECTORY,
    to_effort_arguments,
    to_imputed,
    to_numeric,
    to_predictions,
    to_rankings,
    to_regression,
    write_csv,
    write_parquet_directory,
)

_TREE = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
_RELIEFF = fast_select.ReliefF(n_neighbors=10, backend="cpu")
# fast-select has categories of up to ten levels, and no missing values.
_RELIEF_KINDS = (*COMPLETE_KINDS, "categories")
_READ_CODE = """
import sys, numpy as np, pandas as pd
table = pd.read_csv(sys.argv[1])
y = table["label"].to_numpy()
X = table.drop(columns="label").apply(lambda c: c if c.dtype.kind in "fi" else c.factorize()[0])
X = X.fillna(0).to_numpy(float)
"""
_CLEAN_CODE = """
from benchmarks.detection.peers import run_cleanlab
table[~run_cleanlab("logistic", X, y)[1]].to_csv(sys.argv[1] + ".kept")
"""
_RANK_CODE = """
from fast_select import ReliefF
print(ReliefF(n_neighbors=10, backend="cpu").fit(X, y).feature_importances_)
"""


def _scale_columns(X):
    """Scale each column by its range, as noisecore's distances do."""
    X = np.asarray(to_imputed(X))
    return X / np.maximum(np.ptp(X, axis=0), 1e-300)


def _bin_columns(X):
    X = _scale_columns(X)
    return ((X - X.min(axis=0)) * 9.99).astype(np.int64)


def _make_peer_call(run, encode=to_imputed):
    return SweepCall(lambda X, y: run(encode(X), y))


def _select_n_jobs(X):
    """Use one thread on small tables, where a peer's threading overhead exceeds the gain."""
    return -1 if len(X) > 1000 else 1


def _make_fit_call(estimator, encode=to_imputed):
    return _make_peer_call(partial(fit_and_predict, estimator), encode)


def _make_lightgbm_call(run, encode=to_numeric):
    """Time ``run(model, X, y)``, where the model is LightGBM's classifier."""

    def run_with_model(X, y):
        # The default n_jobs ignores every limit on the thread count.
        return run(LGBMClassifier(n_jobs=_select_n_jobs(X), verbose=-1), X, y)

    # LightGBM grows its trees once per class, which takes minutes with 100 classes.
    kinds = tuple(kind for kind in KINDS if kind != "100 classes")
    return replace(_make_peer_call(run_with_model, encode), kinds=kinds)


def _make_threaded_fit_call(make_estimator, encode=to_imputed):
    return _make_peer_call(
        lambda X, y: fit_and_predict(make_estimator(n_jobs=_select_n_jobs(X)), X, y), encode
    )


def _make_resampler_peer(make_estimator):
    peer = _make_peer_call(
        lambda X, y: make_estimator(n_jobs=_select_n_jobs(X)).fit_resample(X, y), _scale_columns
    )
    return _make_distance_peers({"imbalanced-learn": peer})


def _make_script_call(code):
    def run(path):
        process = subprocess.run(
            [sys.executable, "-c", _READ_CODE + code, path], capture_output=True
        )
        if b"\nValueError" in process.stderr:
            raise ValueError("the peer raised ValueError on this table")
        process.check_returncode()

    return SweepCall(run, prepare=write_csv)


def _query_tree(X, queries, neighbor_count):
    return KDTree(X).query(queries, neighbor_count, workers=_select_n_jobs(X))


def _query_faiss(X, queries, neighbor_count):
    return faiss.knn(queries, X, neighbor_count)


def _restrict_peers(kinds, peers):
    return {name: replace(peer, kinds=kinds) for name, peer in peers.items()}


def _make_distance_peers(peers):
    """These peers have no distance for a category or a missing value."""
    return _restrict_peers(COMPLETE_KINDS, peers)


def _make_search_peers(encode, neighbor_count, split=lambda X: (X, X)):
    """``split`` maps a table to the indexed rows and the queries."""
    return _make_distance_peers(
        {
            "SciPy": _make_peer_call(lambda X, y: _query_tree(*split(X), neighbor_count), encode),
            "faiss": _make_peer_call(lambda X, y: _query_faiss(*split(X), neighbor_count), encode),
        }
    )


def _make_relief_peer(estimator):
    return _restrict_peers(_RELIEF_KINDS, {"fast-select": _make_fit_call(estimator)})


def _make_forest_peer(forest_class, prepare=SweepCall.prepare):
    peer = _make_threaded_fit_call(forest_class, to_numeric)
    return {"scikit-learn": replace(peer, prepare=prepare)}


def _compare_with_cleanlab(model, X, y):
    """Return each fold's AUC of ``model``, trained with and without cleanlab's flagged rows."""
    X, y = np.asarray(X), np.unique(y, return_inverse=True)[1]
    scores = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        for rows in train, train[~run_cleanlab("logistic", X[train], y[train])[1]]:
            probabilities = clone(model).fit(X[rows], y[rows]).predict_proba(X[test])
            scores.append(roc_auc_score(y[test] == 0, probabilities[:, 0]))
    return scores


def _compute_effort_curve(y, scores, effort):
    """Return the cumulative effort and recall. Tied rows stay in an arbitrary order."""
    order = np.argsort(-scores)
    return effort[order].cumsum() / effort.sum(), y[order].cumsum() / y.sum()


def _compute_recall_at_effort(y, scores, effort):
    return np.interp(0.2, *_compute_effort_curve(y, scores, effort))


def _compute_popt(y, scores, effort):
    area, best_area = (
        np.trapezoid(*_compute_effort_curve(y, key, effort)[::-1]) for key in (scores, y / effort)
    )
    return 1 - (best_area - area) / (2 * best_area - 1)


def _compute_parzen_sums(X, y):
    X = np.asarray(X, dtype=np.float32)
    return [rbf_kernel(X[i : i + 250], X, gamma=0.5).sum(axis=1) for i in range(0, len(X), 250)]


def _make_flagr_peer(method):
    def write_lists(X, y):
        scores = pd.DataFrame(X).stack().dropna().sort_values(ascending=False)
        lists = scores.rename_axis(["item", "voter"]).reset_index(name="score")
        lists = lists.sort_values("voter", kind="stable")
        lists = lists.assign(query="q", rank=lists.groupby("voter").cumcount() + 1, name="lists")
        columns = ["query", "voter", "item", "rank", "score", "name"]
        lists[columns].to_csv(path := TEMPORARY_DIRECTORY / "lists.csv", header=False, index=False)
        return (str(path),)

    return {
        "pyflagr": SweepCall(lambda path: method(eval_pts=10).aggregate(path), prepare=write_lists)
    }


def _make_scipy_ranking_peer(run):
    return {"SciPy": SweepCall(lambda scores: run(np.nan_to_num(scores)), prepare=to_rankings)}


_LOF = _make_distance_peers(
    {"scikit-learn": _make_threaded_fit_call(LocalOutlierFactor, _scale_columns)}
)
_NEAREST = _make_search_peers(_scale_columns, 6)
_GAIN = {
    "scikit-learn": _make_peer_call(
        partial(mutual_info_classif, discrete_features=True), _bin_columns
    )
}
_COSTS = {"scikit-learn": SweepCall(confusion_matrix, prepare=to_predictions)}
_RANK_SCRIPT = {"pandas, fast-select": _make_script_call(_RANK_CODE)}

PEERS = {
    "NaiveBayesClassifier": {"scikit-learn": _make_fit_call(GaussianNB())},
    "C45Classifier": {"scikit-learn": _make_fit_call(_TREE, to_numeric)},
    "ForestClassifier": _make_forest_peer(RandomForestClassifier),
    "ForestRegressor": _make_forest_peer(RandomForestRegressor, to_regression),
    "NeighborsClassifier": _make_search_peers(_scale_columns, 1)
    | _make_distance_peers(
        {"scikit-learn": _make_threaded_fit_call(partial(KNeighborsClassifier, 1), _scale_columns)}
    ),
    "NeighborsClassifier held-out": _make_search_peers(
        _scale_columns, 1, lambda X: (X[::2], X[1::2])
    ),
    "LabelNoiseFilter": {
        "cleanlab, logistic": _make_peer_call(partial(run_cleanlab, "logistic")),
        "cleanlab, LightGBM": _make_lightgbm_call(run_cleanlab),
    },
    "AutoSelector": {
        "RFECV, LightGBM": _make_lightgbm_call(
            lambda model, X, y: RFECV(model, step=0.25, cv=3).fit(X, y)
        )
    },
    "compare_filters boosting": {
        "cleanlab, LightGBM": _make_lightgbm_call(_compare_with_cleanlab, to_imputed)
    },
    "ClassificationFilter": {
        "scikit-learn": _make_peer_call(partial(cross_val_predict, _TREE, cv=KFold(10)), to_numeric)
    },
    "NeighborFilter": _make_resampler_peer(EditedNearestNeighbours),
    "NeighborFilter(method='tomek')": _make_resampler_peer(TomekLinks),
    "OutlierFilter": _LOF,
    "outlier_scores lof": _LOF,
    "outlier_scores knn": _NEAREST,
    "outlier_scores kdn": _NEAREST,
    "outlier_scores isolation_forest": {
        "scikit-learn": _make_peer_call(
            lambda X, y: IsolationForest().fit(X).score_samples(X), to_numeric
        )
    },
    "nearest_neighbors": _make_search_peers(to_numeric, 6),
    "NeighborIndex": _make_search_peers(to_numeric, 5),
    "NeighborsTransformer": _make_search_peers(to_numeric, 6)
    | _make_distance_peers(
        {
            "scikit-learn": _make_peer_call(
                lambda X, y: KNeighborsTransformer(n_jobs=_select_n_jobs(X)).fit_transform(X)
            )
        }
    ),
    "parzen_log_density": {"scikit-learn": _make_peer_call(_compute_parzen_sums)},
    "ReliefF": _make_relief_peer(_RELIEFF),
    **{
        name + "Star" * star: _make_relief_peer(kind(backend="cpu", use_star=star))
        for name, kind in [("SURF", fast_select.SURF), ("MultiSURF", fast_select.MultiSURF)]
        for star in (False, True)
    },
    "TuRF": _make_relief_peer(fast_select.TuRF(_RELIEFF, 2, pct_remove=0.25)),
    "InformationSelector(n_features_to_select=5)": {
        "fast-select": _make_fit_call(fast_select.mRMR(5, backend="cpu"), _bin_columns)
    },
    "Boruta": {
        "BorutaPy": _make_fit_call(
            BorutaPy(RandomForestClassifier(max_depth=5), n_estimators="auto")
        )
    },
    "ScoreSelector": _GAIN,
    "information_gain": _GAIN,
    "fisher_score": {"scikit-learn": _make_peer_call(f_classif)},
    **dict.fromkeys(["error_rates", "ecm", "necm"], _COSTS),
    "recall_at_effort": {
        "NumPy": SweepCall(_compute_recall_at_effort, prepare=to_effort_arguments)
    },
    "popt": {"NumPy": SweepCall(_compute_popt, prepare=to_effort_arguments)},
    "read_folder": {
        "Dask": SweepCall(
            lambda path: dd.read_parquet(path).compute(), prepare=write_parquet_directory
        )
    },
    "read_table": {"polars": SweepCall(pl.read_csv, prepare=write_csv)},
    "kendall_distance": {
        "SciPy": SweepCall(
            lambda scores: kendalltau(*np.nan_to_num(scores[:2])), prepare=to_rankings
        )
    },
    "kendall_distance_matrix": _make_scipy_ranking_peer(
        lambda scores: [kendalltau(a, b) for a, b in combinations(scores, 2)]
    ),
    "aggregate_ranks borda": _make_scipy_ranking_peer(
        lambda scores: rankdata(scores, axis=1).sum(axis=0).argsort()
    ),
    **{
        f"aggregate_ranks mc{n}": _make_flagr_peer(getattr(MarkovChains, f"MC{n}"))
        for n in (1, 2, 3, 4)
    },
    "aggregate_ranks copeland": _make_flagr_peer(Majoritarian.CopelandWinners),
    "aggregate_ranks rra": _make_flagr_peer(RRA.RRA),
    "noisecore clean": {"pandas, cleanlab, logistic": _make_script_call(_CLEAN_CODE)},
    "noisecore rank": _RANK_SCRIPT,
    "noisecore select": _RANK_SCRIPT,
}
