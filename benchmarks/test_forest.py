"""The forest and naive Bayes against scikit-learn's."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.naive_bayes import GaussianNB

import noisecore as nc
from benchmarks import inputs
from noisecore.table import encode_table
from tests.shared_data import get_shared_directory, load_arff


@pytest.mark.parametrize(
    ("load", "target"),
    [
        (inputs.load_jit_szz, 5),
        (lambda: ("breast cancer", *load_breast_cancer(return_X_y=True)), 2),
        (lambda: ("digits", *load_digits(return_X_y=True)), 2),
    ],
)
def test_fit(compare_speed, load, target):
    name, X, y = load()
    model, peer = nc.ForestClassifier(), RandomForestClassifier(n_jobs=-1)
    compare_speed(
        f"Forest fit, {name}",
        lambda: model.fit(X, y),
        "scikit-learn",
        lambda: peer.fit(X, y),
        target,
    )
    sample = X[:: max(1, len(X) // 5000)]
    assert np.mean(model.predict(sample) == peer.predict(sample)) > 0.98


def test_regression_fit(compare_speed):
    name, X, _ = inputs.load_jit_szz()
    X, y = X[:, 1:], np.log1p(X[:, 0])
    model, peer = nc.ForestRegressor(), RandomForestRegressor(n_jobs=-1)
    compare_speed(
        f"Regression forest fit, {name}",
        lambda: model.fit(X, y),
        "scikit-learn",
        lambda: peer.fit(X, y),
        5,
    )


def test_predict(compare_speed):
    X, y = nc.datasets.make_defects(110_000, 21, random_state=0)
    model = nc.ForestClassifier().fit(X[:10_000], y[:10_000])
    peer = RandomForestClassifier(n_jobs=-1).fit(X[:10_000], y[:10_000])
    queries = X[10_000:]
    name = "Forest predict, 100,000 x 21"
    compare_speed(
        name, lambda: model.predict(queries), "scikit-learn", lambda: peer.predict(queries), 2
    )


def test_naive_bayes(compare_speed):
    X, y = nc.datasets.make_defects(200_000, 21, random_state=0)
    compare_speed(
        "Naive Bayes fit and predict, 200,000 x 21",
        lambda: nc.NaiveBayesClassifier().fit(X, y).predict(X),
        "GaussianNB",
        lambda: GaussianNB().fit(X, y).predict(X),
        2,
    )


def test_accuracy_on_the_uci_sets(capsys):
    """Train on a random half and test on the other, both ways. The peer gets category codes."""
    shared = get_shared_directory()
    paths = sorted([*shared.glob("data/uci/weka/*.arff"), *shared.glob("data/uci/small/*.arff")])
    accuracies = []
    for path in paths:
        frame, labels = load_arff(path)
        y, codes = labels.to_numpy(), encode_table(frame).values
        halves = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
        for train, test in halves, halves[::-1]:
            model = nc.ForestClassifier(random_state=0).fit(frame[train], y[train])
            peer = RandomForestClassifier(random_state=0).fit(codes[train], y[train])
            accuracies.append([model.score(frame[test], y[test]), peer.score(codes[test], y[test])])
    model, peer = np.mean(accuracies, axis=0)
    with capsys.disabled():
        print(
            f"\nMean accuracy on {len(paths)} sets: noisecore {model:.4f}, scikit-learn {peer:.4f}"
        )
    assert model > peer - 0.005


REGRESSION_TARGETS = {
    "uci/weka/credit-g.arff": "credit_amount",
    "uci/weka/diabetes.arff": "mass",
    "uci/weka/glass.arff": "RI",
    "uci/weka/ionosphere.arff": "a07",
    "uci/long/adult.data": 0,
    "uci/long/letter.arff": 4,
    "uci/weka/segment-challenge.arff": 5,
    "defect/aeeem/JDT.arff": 0,
    "defect/nasa-promise/kc1.arff": "lOComment",
}


def load_regression_tables():
    yield load_diabetes(return_X_y=True)
    for path, target in REGRESSION_TARGETS.items():
        frame = nc.read_table(get_shared_directory() / "data" / path)
        name = frame.columns[target] if isinstance(target, int) else target
        yield frame.drop(name), frame[name].cast(pl.Float64).to_numpy()


def test_r2_on_ten_tables(capsys):
    """Train on a random half, at most 2,000 rows, and test on as many others, both ways."""
    scores = []
    for X, y in load_regression_tables():
        codes = encode_table(X).values
        halves = np.array_split(np.random.default_rng(0).permutation(len(y))[:4000], 2)
        for train, test in halves, halves[::-1]:
            model = nc.ForestRegressor(random_state=0).fit(X[train], y[train])
            peer = RandomForestRegressor(random_state=0).fit(codes[train], y[train])
            scores.append([model.score(X[test], y[test]), peer.score(codes[test], y[test])])
    model, peer = np.mean(scores, axis=0)
    with capsys.disabled():
        print(f"\nMean R2 on ten tables: noisecore {model:.4f}, scikit-learn {peer:.4f}")
    assert model > peer - 0.01
