"""The vote matrix against Weka, which needs a JDK and python-weka-wrapper3 or ``WEKA_JAR``."""

import os
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

import noisecore as nc
from benchmarks import inputs

DRIVER = Path(__file__).parent / "weka" / "VoteMatrix.java"
# Learner name -> (Weka's class, the noisecore classifier with Weka's defaults).
LEARNERS = {
    "c45": ("trees.J48", nc.C45Classifier()),
    "one_r": ("rules.OneR", nc.OneRClassifier()),
    "ripper": ("rules.JRip", nc.RipperClassifier()),
    "stump": ("lazy.LWL", nc.WeightedStumpClassifier()),
    "neighbors": ("lazy.IBk", nc.NeighborsClassifier()),
}


def load_half_of_jm1():
    _, X, y = inputs.load_paper_jm1()
    half = np.random.default_rng(0).permutation(len(y))[: len(y) // 2]
    return X[half], y[half]


def find_weka_jar():
    if not shutil.which("javac"):
        pytest.skip("timing Weka needs a Java development kit")
    if jar := os.environ.get("WEKA_JAR"):
        return jar
    try:
        return metadata.distribution("python-weka-wrapper3").locate_file("weka/lib/weka.jar")
    except metadata.PackageNotFoundError:
        pytest.skip("no Weka: install python-weka-wrapper3, or set WEKA_JAR")


def run_weka(X, y, names, directory):
    """Return Weka's seconds and its fraction of wrong votes."""
    columns = [f"@attribute x{column} numeric" for column in range(X.shape[1])]
    header = "\n".join(["@relation votes", *columns, "@attribute class {0,1}", "@data"])
    np.savetxt(directory / "table.arff", np.c_[X, y], "%.17g", ",", header=header, comments="")
    classes = [f"weka.classifiers.{LEARNERS[name][0]}" for name in names]
    process = subprocess.run(
        ["java", "-cp", find_weka_jar(), DRIVER, directory / "table.arff", *classes],
        env=os.environ | {"WEKA_HOME": str(directory)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return map(float, process.stdout.split()[-2:])


@pytest.fixture(
    scope="module",
    params=[
        ("5 learners, half of JM1", load_half_of_jm1, list(LEARNERS), 60),
        (
            "3 learners, 100,000 x 13",
            lambda: nc.datasets.make_defects(100_000, 13, random_state=0),
            ["c45", "one_r", "ripper"],
            15,
        ),
    ],
    ids=["jm1", "large"],
)
def task(request, tmp_path_factory):
    title, load, names, target = request.param
    X, y = load()
    return title, X, y, names, target, *run_weka(X, y, names, tmp_path_factory.mktemp("weka"))


@pytest.mark.parametrize("settings", ["as Weka", "balanced", "default"])
def test_vote_matrix(compare_speed, task, settings):
    title, X, y, names, target, weka_seconds, weka_error_rate = task
    learners = names if settings == "default" else [LEARNERS[name][1] for name in names]
    votes = compare_speed(
        f"votes, {title}, {settings}",
        lambda: nc.kernels.vote_matrix(
            X, y, learners, balance=settings != "as Weka", random_state=0
        ),
        "Weka",
        weka_seconds,
        target,
    )
    if settings == "as Weka":
        assert votes.mean() == pytest.approx(weka_error_rate, abs=0.02)
