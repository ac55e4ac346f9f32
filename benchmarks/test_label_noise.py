"""LabelNoiseFilter's speed against cleanlab, and the cost of a review step."""

import time

import numpy as np
import pandas as pd
import pytest

import noisecore as nc
from benchmarks import inputs
from benchmarks.detection.peers import run_cleanlab


def load_incomplete_jit_szz():
    name, X, y = inputs.load_jit_szz()
    is_missing = np.random.default_rng(0).random(X.shape) < 0.2
    return f"{name}, 20% missing", np.where(is_missing, np.nan, X), y


def load_categorical_jit_szz():
    name, X, y = inputs.load_jit_szz()
    frame = pd.DataFrame(X)
    for column in frame.columns[::2]:
        frame[column] = pd.qcut(frame[column], 20, labels=False, duplicates="drop").astype(
            "category"
        )
    return f"{name}, half categorical", frame.rename(columns=str), y


@pytest.mark.parametrize(
    ("load", "target"),
    [
        (inputs.load_jit_szz, 5),
        (load_incomplete_jit_szz, 3),
        (load_categorical_jit_szz, 3),
        (inputs.load_jm1, 2),
    ],
)
def test_speed_against_cleanlab(compare_speed, load, target):
    pytest.importorskip("cleanlab.filter")
    name, X, y = load()
    fitted = compare_speed(
        f"LabelNoiseFilter, {name}",
        lambda: nc.LabelNoiseFilter(random_state=0).fit(X, y),
        "cleanlab",
        lambda: run_cleanlab("boosting", X, y),
        target,
    )
    assert fitted.review_mask_.any()


def test_a_review_step_costs_a_fraction_of_the_fit(check_metric):
    X, y, flipped = nc.datasets.make_defects(1_000_000, 14, return_flipped=True, random_state=0)
    start = time.perf_counter()
    fitted = nc.LabelNoiseFilter(random_state=0).fit(X, y)
    fit_seconds, true_labels = time.perf_counter() - start, y ^ flipped
    for strategy in ("calibrate", "greedy"):
        start = time.perf_counter()
        batch = fitted.select_review_batch(100, strategy)
        fitted.update_verified_labels(dict(zip(batch, true_labels[batch], strict=True)))
        fraction = (time.perf_counter() - start) / fit_seconds
        check_metric(f"{strategy} step over fit, 1,000,000 rows", fraction, maximum=0.1)
