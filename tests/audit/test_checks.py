import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisecore as nc

ROW_COUNT = 200
RNG = np.random.default_rng(0)
Y = (RNG.random(ROW_COUNT) < 0.3).astype(int)
NOISE = RNG.normal(size=ROW_COUNT)
SMALL_INTEGERS = RNG.integers(0, 5, ROW_COUNT)
SHUFFLED = RNG.permutation(ROW_COUNT)
NOISY_LABELS = Y ^ (RNG.random(ROW_COUNT) < 0.15)


@given(st.lists(st.tuples(*[st.sampled_from([0.0, 1.0, None])] * 2, st.booleans()), min_size=1))
def test_duplicates_and_conflicts_match_brute_force(rows):
    X, y = np.array([row[:2] for row in rows], dtype=float), [row[2] for row in rows]
    result = nc.audit(X, y, keep=["x0", "x1"])
    assert result.duplicate_mask.tolist() == [row in rows[:i] for i, row in enumerate(rows)]
    assert result.conflict_mask.tolist() == [(a, b, not label) in rows for a, b, label in rows]


def test_reports_every_issue_of_a_frame():
    X = pd.DataFrame(
        {
            "id": [5, 3, 9, 1, 7],
            "day": pd.date_range("2020", periods=5),
            "loc": [1, 1, 2, 2, None],
            "team": ["a", "a", "b", "b", "b"],
            "constant": 3,
            "empty": np.nan,
        },
        index=list("vwxyz"),
    )
    y = pd.Series(["ok", "bad", "ok", "ok", "bad"], index=list("zyxwv"))
    result = nc.audit(X, y)
    assert result.class_counts == {"bad": 2, "ok": 3}
    assert result.missing == {"loc": 1, "empty": 5}
    assert result.constant_columns == ["constant", "empty"]
    assert set(result.left_out) == {"id", "day"}
    assert json.loads(json.dumps(result.to_dict()))["conflicting_rows"] == 2
    assert "2 (40.0%) in 1 group(s); the first is row 0" in repr(result)
    kept_X, kept_y = result.drop_inconsistent(X, y)
    pd.testing.assert_frame_equal(kept_X, X.iloc[2:])
    pd.testing.assert_series_equal(kept_y, y.iloc[2:])
    assert not nc.audit(X, y, keep=["day"]).conflict_mask.any()
    with pytest.raises(ValueError, match="X has 4 rows"):
        result.drop_inconsistent(X[1:], y)
    with pytest.raises(ValueError, match="keep names 'unknown'"):
        nc.audit(X, y, keep=["unknown"])


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("who", [f"w{i}" for i in SHUFFLED], "identifier"),
        ("where", [f"src/m{i}.c" for i in SMALL_INTEGERS], "identifier"),
        ("userID", SMALL_INTEGERS, "identifier"),
        ("transactionid", SHUFFLED, "identifier"),
        ("version", SMALL_INTEGERS / 10 + 1, "identifier"),
        ("Unnamed: 0", SHUFFLED, "identifier"),
        ("column_1", SHUFFLED**2, None),
        ("n", np.arange(ROW_COUNT), "identifier"),
        ("when", [f"{i + 1} Jan 2020" for i in SMALL_INTEGERS], "date"),
        ("when", [date(2020, 1, 1) + timedelta(int(i)) for i in SMALL_INTEGERS], "date"),
        ("author_date", 1_500_000_000 + SHUFFLED, "date"),
        ("n", Y * (SMALL_INTEGERS + 1), "leak"),
        ("n", np.where(Y, NOISE, np.nan), "leak"),
        ("status", np.where(Y, np.where(SMALL_INTEGERS > 1, "fixed", "open"), "fine"), "leak"),
        ("major_bugs", Y * (SMALL_INTEGERS > 2), "leak"),
        ("HeuBug", NOISY_LABELS, "leak"),
        ("bugsFoundUntil", NOISY_LABELS, None),
        ("halstead_bugs", Y + NOISE, None),
        ("good_metric", 100 * Y + NOISE, None),
        ("good_flag", NOISY_LABELS, None),
        ("thyroid", SMALL_INTEGERS, None),
        ("updates", SHUFFLED, None),
        ("size", 1_500_000_000 + SHUFFLED, None),
        ("cyclomatic_number", SMALL_INTEGERS, None),
        ("file", SMALL_INTEGERS % 2, None),
        ("date", [["april", "may"][i % 2] for i in SMALL_INTEGERS], None),
    ],
)
def test_detects_column_roles(name, values, kind):
    result = nc.audit(pl.DataFrame({"x": NOISE, name: values}), pl.Series("RealBug", Y))
    assert {column: role.kind for column, role in result.left_out.items()} == (
        {name: kind} if kind else {}
    )


def test_leak_detection_ignores_chance_and_handles_rare_classes():
    assert nc.audit([[0, 1], [0, 2], [1, 3], [1, 9]], [0, 0, 1, 1]).leaking_columns == []
    X, y = nc.datasets.make_defects(30_000, 3, faulty=0.002, flip=0, random_state=0)
    assert nc.audit(np.c_[X, y * 3], y).leaking_columns == ["x3"]


@pytest.mark.parametrize(
    ("rows", "extreme_value"),
    [([7], 1e9), ([7], -1.7e308), (range(7, 15), -9999), ([7, 8], [1e9, -1e8])],
)
def test_reports_extreme_value(rows, extreme_value):
    X = np.c_[np.exp(NOISE), NOISE, np.arange(ROW_COUNT) == 3, np.full(ROW_COUNT, np.nan)]
    X[0, 1] = np.nan
    assert nc.audit(X, Y).swamping_cells == []
    X[list(rows), 1] = extreme_value
    (reported,) = nc.audit(X, Y).swamping_cells
    assert (reported.column, reported.row, reported.value) == ("x1", 7, X[7, 1])
    assert -4 < reported.low < reported.high < 4


def test_drops_the_inconsistent_rows_of_the_papers_jm1(shared):
    table = nc.read_table(shared / "data/defect/nasa-original/JM1.arff")
    table = table.filter(pl.col("NUM_OPERATORS") != 0).select(pl.exclude("^HALSTEAD_.*$"))
    X, y = table[:, :-1], table[:, -1]
    _, kept = nc.audit(X, y).drop_inconsistent(X, y)
    assert (len(kept), (kept == "Y").sum()) == (8861, 1698)


@pytest.mark.parametrize("y", [NOISE + 50 * (SHUFFLED % 2), (NOISE * 1e5).astype(int)])
def test_a_numeric_target_has_a_summary_and_monotonic_leaks(y):
    frame = pl.DataFrame({"group": SHUFFLED % 2, "level": SMALL_INTEGERS, "copy": -(y**3.0)})
    result = nc.audit(frame, y)
    assert result.leaking_columns == ["copy"]
    assert result.class_counts == {}
    assert result.target_summary["max"] == y.max()
    assert result.conflict_mask.all()
    assert "Numeric target" in repr(result)
    assert len(nc.audit(frame, y.astype(int), target_type="classes").class_counts) > 1
