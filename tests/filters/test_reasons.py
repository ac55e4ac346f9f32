"""The rule, neighbours and conflicting duplicates of ``explain()``."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import noisecore as nc
from noisecore.cli.common.methods import FILTERS
from noisecore.filters import result, rules
from noisecore.filters.base import RowFilter
from noisecore.filters.class_limit import NoiseScores
from tests.estimators import clone_with_parameters

REASONS = ["rule", "neighbors", "neighbor_labels", "n_conflicting_twins", "conflicting_twins"]
RULE = re.compile(r"if (.+) then (\S+) \(([\d,]+) of ([\d,]+) rows: (\S+), against (\S+) overall\)")


class FixedRowsFilter(RowFilter):
    """FixedRowsFilter the positions ``rows``."""

    categorical_features, n_jobs, max_class_fraction, min_class_size = "from_dtype", None, 1, 0

    def __init__(self, rows=()):
        self.rows = rows

    def _score_samples(self, data):
        is_flagged = np.isin(np.arange(data.n_rows), self.rows)
        return NoiseScores(is_flagged.astype(float), is_flagged)


def make_table(n_rows=900):
    """Three classes that depend on ``size`` and ``team``; the first 30 labels are wrong."""
    rng = np.random.default_rng(0)
    size, team = rng.random(n_rows), rng.choice(["ui", "db"], n_rows)
    codes = np.where(size < 0.4, 0, np.where(team == "ui", 1, 2))
    true_labels = np.array(["low", "front", "back"])[codes]
    codes[:30] = (codes[:30] + 1) % 3
    size[-40:] = np.nan
    X = pd.DataFrame({"size": size, "team": team, "noise": rng.random(n_rows)})
    return X, np.array(["low", "front", "back"])[codes], true_labels


@pytest.mark.parametrize("name", sorted({name for name, _ in FILTERS.values()}))
def test_every_filter_gives_reasons_also_after_pickling(name):
    X, y, _ = make_table(300)
    fitted = clone_with_parameters(getattr(nc, name)(), contamination=0.05).fit(X, y)
    reasons = fitted.explain()
    assert reasons["row"].tolist() == fitted.rank_flagged().tolist() != []
    assert reasons.columns.drop("outlying_columns", errors="ignore")[-5:].tolist() == REASONS
    assert reasons["neighbor_labels"].tolist() == [y[r].tolist() for r in reasons["neighbors"]]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fitted)).explain(), reasons)


@pytest.mark.parametrize("max_rows", [40_000, 300])
def test_a_rule_covers_its_row_contradicts_it_and_counts_every_row(max_rows, monkeypatch):
    monkeypatch.setattr(rules, "_MAX_ROWS", max_rows)
    X, y, true_labels = make_table()
    actual = FixedRowsFilter(range(30)).fit(X, y).explain(range(900))["rule"]
    assert actual[:30].notna().sum() >= 29
    assert actual[30:-40].notna().sum() <= 9
    for row, rule in actual.dropna().items():
        conditions, label, count, size, precision, prior = RULE.fullmatch(rule).groups()
        covered = X.eval(re.sub(r" = (\w+)", r" == '\1'", conditions)).to_numpy()
        assert covered[row]
        assert label != y[row]
        assert (int(count), int(size)) == ((y[covered] == label).sum(), covered.sum())
        assert precision == f"{np.mean(y[covered] == label):.1%}"
        assert prior == f"{np.mean(y == label):.1%}"
    assert sum(f"then {true_labels[row]} " in str(actual[row]) for row in range(30)) >= 29


def test_correctly_labelled_flagged_rows_get_no_rule():
    X, y, _ = make_table()
    explanation = FixedRowsFilter(range(100, 130)).fit(X, y).explain()
    assert explanation["rule"].isna().all()
    assert FixedRowsFilter(range(900)).fit(X, y).explain([0])["rule"].isna().all()


def test_neighbours_are_the_nearest_other_rows():
    X = np.random.default_rng(0).random((200, 4)) * [1, 10, 100, 1000]
    distances = cdist(*[X / np.ptp(X, axis=0)] * 2, "cityblock") + np.diag([np.inf] * 200)
    actual = FixedRowsFilter().fit(X, np.arange(200) % 2).explain([7, 3, 7, -1])
    assert actual["neighbors"].to_list() == distances.argsort()[[7, 3, 7, -1], :5].tolist()


@given(st.lists(st.tuples(st.sampled_from([0, 1, np.nan]), st.integers(0, 2)), max_size=40))
def test_conflicting_duplicates_match_brute_force(pairs):
    x, y = np.array([(0, 0), (1, 1), *pairs]).T
    actual = FixedRowsFilter().fit(x[:, None], y.astype(int)).explain(range(len(y)))
    for row, reason in enumerate(actual.to_dicts()):
        is_same = (x == x[row]) | (np.isnan(x) & np.isnan(x[row]))
        conflicts = sorted(np.flatnonzero(is_same & (y != y[row])), key=y.__getitem__)
        assert reason["n_conflicting_twins"] == len(conflicts)
        assert reason["conflicting_twins"] == conflicts[:5]
        assert len(set(reason["neighbors"]) - {row, -1}) == min(5, len(y) - 1)


def test_reasons_are_computed_lazily_for_requested_rows(monkeypatch):
    requested_rows = []
    monkeypatch.setattr(
        result, "find_reasons", lambda *args: requested_rows.append(args[3].tolist()) or {}
    )
    fitted = FixedRowsFilter([1, 2, 3]).fit(*make_table()[:2])
    assert requested_rows == []
    fitted.explain([2, 9])
    assert requested_rows == [[2, 9]]


@pytest.mark.parametrize(
    "wrap", [np.asarray, lambda X: X[:], lambda X: pd.DataFrame(X, copy=False)]
)
def test_changing_the_table_after_the_fit_changes_no_reason(wrap):
    X = np.random.default_rng(0).random((100, 2))
    fitted = FixedRowsFilter([0, 1]).fit(wrap(X), X[:, 0] > 0.5)
    before = list(map(list, fitted.explain()["neighbors"]))
    X[:] = X[::-1].copy()
    assert list(map(list, fitted.explain()["neighbors"])) == before


@pytest.mark.parametrize("container", [pl.from_pandas, pd.DataFrame])
@pytest.mark.parametrize("classes", [["a", "b"], [b"a", b"b"], [False, True], [1, 2]])
def test_no_flags_give_an_empty_frame_and_labels_keep_their_type(container, classes):
    fitted = FixedRowsFilter().fit(container(make_table(50)[0]), classes * 25)
    assert fitted.explain().shape == (0, 10)
    assert set(fitted.explain([0])["neighbor_labels"][0]) <= set(classes)


def test_a_rule_on_a_very_wide_table_names_the_informative_column():
    rng = np.random.default_rng(0)
    table, labels = rng.normal(size=(60, 5200)), np.arange(60) % 2
    table[:, 5100] += 8 * labels
    table[:, 3], table[::3, 7], labels[0] = np.nan, np.nan, 1
    rule = nc.NeighborFilter(max_class_fraction=0).fit(table, labels).explain([0])["rule"][0]
    assert rule.startswith("if x5100 <= ")
