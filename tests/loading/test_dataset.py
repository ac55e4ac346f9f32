"""``nc.load_dataset``."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import noisecore as nc
from tests.cli.commands import run_command, run_json

X, Y = nc.datasets.make_defects(300, 3, faulty=0.3, flip=0.1, random_state=0)
METRICS = ["loc", "branches", "effort"]
TABLE = pl.DataFrame(X, METRICS).select(
    pl.Series("file", [f"src/module{index}.c" for index in range(len(Y))]),
    pl.all(),
    pl.Series("team", np.where(X[:, 0] % 2, "ui", "core")),
    pl.Series("bug_count", Y * (1 + np.arange(len(Y)) % 7)),
    pl.Series("bug", np.where(Y, "yes", "no")),
)
FEATURES = [*METRICS, "team"]


@pytest.fixture(autouse=True)
def write_input_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")


def test_defaults_find_the_target_and_exclude_identifiers_and_leaks(capsys):
    dataset = nc.load_dataset("t.csv")
    expected = TABLE[FEATURES].cast({"team": pl.Enum(["core", "ui"])})
    assert_frame_equal(dataset.X, expected)
    assert dataset.y.equals(TABLE["bug"], check_names=True)
    assert (dataset.target, dataset.pos_label, dataset.sample_weight) == ("bug", None, None)
    kinds = {name: role.kind for name, role in dataset.excluded_columns.items()}
    assert kinds == {"file": "identifier", "bug_count": "leak"}
    assert dataset.notes[0].startswith("the target is 'bug'") and len(dataset.notes) == 3
    assert dataset.excluded_columns["file"].reason in dataset.notes[1]
    assert "rows=300, features=4, target='bug'" in repr(dataset)
    assert capsys.readouterr() == ("", "")


def test_the_command_prints_the_same_notes():
    Path("t.csv").write_text(TABLE.write_csv().replace("yes", "YES", 1))
    notes = nc.load_dataset("t.csv").notes
    assert "'YES'" in notes[0]
    assert run_command("audit t.csv").stderr.splitlines() == [f"note: {note}" for note in notes]


@pytest.mark.parametrize(
    ("parameters", "expected_columns"),
    [
        ({"ignore": "LOC,team"}, ["branches", "effort"]),
        ({"ignore": ["*es", "team"]}, ["loc", "effort"]),
        ({"keep": "bug_count"}, [*FEATURES, "bug_count"]),
    ],
)
def test_ignore_and_keep_select_columns(parameters, expected_columns):
    dataset = nc.load_dataset("t.csv", **parameters)
    assert dataset.X.columns == expected_columns
    assert set(dataset.excluded_columns) == {"file", "bug_count"} - set(expected_columns)


def test_multiple_files_and_format_options():
    Path("1.csv").write_text("1,234;a\n5;b\n")
    Path("2.csv").write_text("7;b\n")
    dataset = nc.load_dataset([Path("1.csv"), "2.csv"], header=False, decimal=",")
    assert dataset.X["column_1"].to_list() == [1.234, 5, 7]
    assert dataset.y.to_list() == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("labels", "positive", "expected_y", "expected_pos_label"),
    [
        (["10", "2", "2"], None, [10, 2, 2], None),
        (["TRUE", "FALSE", "TRUE"], True, [True, False, True], True),
        (["b", "a", "b"], "A", ["b", "a", "b"], "a"),
        (["a", "b", "c"], "b", [False, True, False], True),
        (["0", "3", "1"], ">0", [False, True, True], True),
        (["0", "3", "1"], 0, [True, False, False], True),
    ],
)
def test_y_values_and_pos_label(labels, positive, expected_y, expected_pos_label):
    pl.DataFrame({"x": [1.5, 0.5, 2.0], "label": labels}).write_csv("t.csv")
    dataset = nc.load_dataset("t.csv", positive=positive)
    assert dataset.y.equals(pl.Series(expected_y), check_dtypes=True)
    assert dataset.pos_label == expected_pos_label


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({}, ""),
        ({"categorical": "branches"}, "--categorical branches"),
        ({"target": "bug_count", "positive": "<=1"}, "-t bug_count --positive <=1"),
        ({"target": "class"}, "-t class"),
    ],
)
def test_estimators_match_the_commands(parameters, options):
    # As strings, these classes sort in another order than as numbers.
    classes = np.array([2, 10, 30])[(X[:, 0] > 20) + np.arange(len(Y)) % 2]
    TABLE.clone().insert_column(0, pl.Series("class", classes)).write_csv("t.csv")
    dataset = nc.load_dataset("t.csv", **parameters)

    selector = nc.ReliefF(n_samples=50, random_state=0).fit(dataset.X, dataset.y)
    features = run_json(f"rank t.csv --samples 50 {options}")["features"]
    expected = dict(zip(dataset.X.columns, selector.feature_importances_, strict=True))
    assert {feature["name"]: feature["score"] for feature in features} == expected

    reasons = nc.ClassificationFilter(random_state=0).fit(dataset.X, dataset.y).explain()
    run_command(f"clean t.csv -m classification --flagged flagged.parquet {options}")
    assert len(reasons) > 0
    assert_frame_equal(pl.read_parquet("flagged.parquet")["row", "score"], reasons["row", "score"])


def test_numeric_target():
    dataset = nc.load_dataset("t.csv", target="effort", numeric_target=True)
    np.testing.assert_array_equal(dataset.y, X[:, 2])
    assert "effort" not in dataset.X.columns


def test_arff_row_weights():
    header = "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n"
    Path("w.arff").write_text(header + "1.5,a,{2}\n0.5,b\n")
    assert nc.load_dataset("w.arff").sample_weight.tolist() == [2, 1]


def test_min_classes():
    TABLE.with_columns(bug=pl.lit("no")).write_csv("t.csv")
    with pytest.raises(ValueError, match="only one class, 'no'"):
        nc.load_dataset("t.csv")
    assert nc.load_dataset("t.csv", min_classes=1).y.unique().to_list() == ["no"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"paths": "."}, "is a directory"),
        ({"target": "bugg"}, "did you mean 'bug'?"),
        ({"target": 3}, "target must be a column name, got 3"),
        ({"target": "bug_count"}, "positive='>0' or --positive '>0'"),
        ({"target": "file"}, "target= or --target"),
        ({"target": "bug_count", "positive": "many"}, "a comparison such as '>0', got 'many'"),
        ({"ignore": 0}, "ignore must be a column name or a list of names, got 0"),
        ({"keep": [1]}, "keep must be a column name or a list of names, got [1]"),
        ({"ignore": "loc", "keep": "loc"}, "'loc' is in both ignore"),
        ({"ignore": FEATURES}, "no feature column remains; 'file' is not used"),
        ({"numeric_target": True}, "a numeric target is required"),
        ({"target": "loc", "numeric_target": True, "positive": 1}, "does not apply"),
        ({"min_classes": 3}, "has 2 classes, but min_classes=3"),
        ({"decimal": ";"}, "decimal"),
    ],
)
def test_invalid_arguments_raise_value_error(parameters, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        nc.load_dataset(**{"paths": "t.csv"} | parameters)


def test_unlabelled_rows_are_omitted_and_counted(tmp_path):
    path = tmp_path / "table.arff"
    rows = "1,a,{2}\ninf,?\n3,b\n2,?\n5,a,{3}\n"
    path.write_text(f"@relation r\n@attribute x real\n@attribute y {{a,b}}\n@data\n{rows}")
    dataset = nc.load_dataset(path)
    assert (dataset.X["x"].to_list(), dataset.y.to_list()) == ([1, 3, 5], ["a", "b", "a"])
    assert (dataset.row_indices.tolist(), dataset.unlabelled_rows.tolist()) == ([0, 2, 4], [1, 3])
    assert dataset.sample_weight.tolist() == [2, 1, 3]
    assert dataset.get_location(1) == f"{path}, line 7"
    assert "2 unlabelled row(s)" in dataset.notes[0]


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        ([0, 1, -9], "-9"),
        ([1, 2, 3, 99], "99"),
        ([0.0, 1.0, -999.0], "-999"),
        (["no", "yes", "unknown"], "unknown"),
        ([-1, 1], None),
        (list(range(10)), None),
    ],
)
def test_code_for_unknown_is_named(tmp_path, labels, code):
    path = tmp_path / "table.parquet"
    pl.DataFrame({"x": np.sin(np.arange(9 * len(labels))), "y": labels * 9}).write_parquet(path)
    notes = nc.load_dataset(path, target="y").notes
    assert [f"--na-values={code} " in note for note in notes] == [True] * bool(code)
    if code:
        assert len(nc.load_dataset(path, na_values=code).unlabelled_rows) == 9


@pytest.mark.parametrize(("level_count", "is_feature"), [(3000, True), (10**5, False)])
def test_distinct_values_are_counted_in_the_whole_column(tmp_path, level_count, is_feature):
    rng, path = np.random.default_rng(0), tmp_path / "table.parquet"
    columns = {"shop": rng.integers(level_count, size=30_000), "x": rng.random(30_000)}
    frame = pl.DataFrame(columns).with_columns(shop=pl.format("s{}", "shop"), y=pl.col("x") > 0.5)
    frame.write_parquet(path)
    assert ("shop" in nc.load_dataset(path).X) == is_feature


def test_category_variants_are_kept_and_named(tmp_path):
    (path := tmp_path / "table.csv").write_text("team,y\n" + "ui,a\nUI,b\nui,b\ndb,a\n" * 3)
    dataset = nc.load_dataset(path, target="y")
    assert dataset.notes == ["column 'team': 'UI' and 'ui' are kept as two categories"]
