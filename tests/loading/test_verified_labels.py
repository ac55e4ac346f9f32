"""Matching a sheet's answers to the rows and classes of a table that may have changed."""

from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import noisecore as nc
from noisecore.loading.row_keys import RowKeys
from noisecore.loading.verified_labels import find_class_code, load_verified_labels

GENERATOR = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "id": 10**17 + GENERATOR.permutation(60),
        "size": GENERATOR.integers(0, 5, 60),
        "ratio": GENERATOR.lognormal(size=60),
        "team": GENERATOR.choice(["ui", "é", "12"], 60),
        "is_new": GENERATOR.random(60) < 0.5,
        "bug": GENERATOR.choice(["yes", "no"], 60),
    }
)


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_table(table, name="t.csv", **options):
    getattr(table, "write_" + name.split(".")[1].replace("xlsx", "excel"))(name)
    return nc.load_dataset(name, target="bug", **options)


def write_sheet(table, answers, **options):
    """Write a sheet with ``answers`` by row index. Return it."""
    dataset = load_table(table, **options)
    keys = RowKeys(dataset, dataset.files.columns)
    sheet = table[list(answers)].with_columns(
        verified_label=pl.Series(list(answers.values())),
        noisecore_key=pl.Series(list(map(keys.format_key, answers))),
        noisecore_format=1,
    )
    sheet.write_csv("s.csv")
    return sheet


def match_answers(dataset, name="s.csv"):
    result = load_verified_labels(dataset, [Path(name)])
    return result.labels, len(result.unmatched_answers)


TABLE_CHANGES = {
    "sorted": lambda t: t.sort("ratio"),
    "extended": lambda t: pl.concat([t.with_columns(pl.col("id") + 100), t]),
    "column added": lambda t: t.with_columns(weight=0.5),
    "columns reordered": lambda t: t[t.columns[::-1]],
    "integers become floats": lambda t: pl.concat(
        [t, t[:1].with_columns(id=5, size=0.5)], how="vertical_relaxed"
    ),
    "numbers become text": lambda t: pl.concat(
        [t, t.with_columns(id=pl.lit("x"))], how="vertical_relaxed"
    ),
    "saved by a spreadsheet": lambda t: t.reverse().with_columns(
        pl.col("ratio").round_sig_figs(9), pl.col("is_new").cast(pl.String).str.to_uppercase()
    ),
    "labels changed": lambda t: t.with_columns(pl.col("bug").reverse()),
}


@pytest.mark.parametrize("change", TABLE_CHANGES)
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_answers_follow_their_rows(change, name):
    answers = {row: ["yes", "no"][row % 2] for row in range(0, 60, 3)}
    write_sheet(TABLE, answers)
    table = TABLE_CHANGES[change](TABLE)
    labels, unmatched_count = match_answers(load_table(table, name, ignore="id"))
    actual = {str(table["id"][position]): label for position, label in labels.items()}
    assert actual == {str(TABLE["id"][row]): label for row, label in answers.items()}
    assert unmatched_count == 0


def test_renumbered_row_counter_is_ignored():
    write_sheet(TABLE.drop("id").with_row_index("index"), {0: "yes", 7: "no"})
    dataset = load_table(TABLE.drop("id").reverse().with_row_index("index"))
    assert match_answers(dataset) == ({59: "yes", 52: "no"}, 0)


def test_retained_row_counter_distinguishes_rounded_duplicates():
    table = pl.DataFrame({"id": [1, 2, 3], "x": [1 / 3, 1 / 3, 0.5], "bug": ["yes", "yes", "no"]})
    write_sheet(table, {0: "no"})
    dataset = load_table(table.reverse().with_columns(pl.col("x").round(9)))
    assert match_answers(dataset) == ({2: "no"}, 0)


@pytest.mark.parametrize(
    ("column", "value"), [("id", 10**17 + 99), ("size", 9), ("ratio", 1e-3), ("team", "UI")]
)
def test_edited_row_matches_nothing(column, value):
    write_sheet(TABLE, {4: "yes", 5: "no"})
    table = TABLE.clone()
    table[4, column] = value
    assert match_answers(load_table(table)) == ({5: "no"}, 1)


def test_deleted_row_does_not_match_a_near_duplicate():
    table = pl.DataFrame({"x": [1.00001, 1.00002, 7.5], "bug": ["yes", "yes", "no"]})
    write_sheet(table, {0: "no"})
    assert match_answers(load_table(table.reverse())) == ({2: "no"}, 0)
    assert match_answers(load_table(table[1:])) == ({}, 1)


def test_one_answer_verifies_one_duplicate_with_the_same_label():
    table = pl.DataFrame({"x": [5, 5, 5, 5, 7], "bug": ["yes", "no", "yes", "yes", "no"]})
    write_sheet(table, {2: "no", 3: "yes"})
    assert match_answers(load_table(table)) == ({2: "no", 3: "yes"}, 0)
    assert match_answers(load_table(table[[1, 4, 0, 2, 3]])) == ({3: "no", 4: "yes"}, 0)
    # After the correction is applied, no further duplicate is corrected.
    table[2, "bug"] = "no"
    assert match_answers(load_table(table)) == ({2: "no", 3: "yes"}, 0)


def test_duplicate_with_another_label_does_not_take_the_answer():
    table = pl.DataFrame({"x": [5, 5, 7], "bug": ["yes", "no", "yes"]})
    write_sheet(table, {0: "yes"})
    assert match_answers(load_table(table[1:])) == ({}, 1)


def test_keys_of_parquet_types_are_distinct():
    table = pl.DataFrame(
        {
            "x": [1.5] * 4,
            "uuid": [b"\xff", b"\xfe", b"\xff", b"\xff"],
            "day": [date(2020, 1, 1)] * 4,
            "stamp": [datetime(2020, 1, 1, hour) for hour in (0, 0, 1, 0)],
            "age": [timedelta(days) for days in (1, 1, 1, 2)],
            "tags": [[1]] * 4,
            "bug": ["yes", "no"] * 2,
        }
    )
    dataset = load_table(table, "t.parquet")
    keys = RowKeys(dataset, dataset.files.columns)
    assert len({keys.format_key(row)[:13] for row in range(4)}) == 4


def test_sheet_matches_after_a_spreadsheet_saved_it():
    table = TABLE.with_columns(bug=(pl.col("bug") == "yes").cast(pl.Int8))
    sheet = write_sheet(table, {3: 1, 9: 0, 20: 1}).reverse()
    sheet = sheet.select(pl.lit("é").alias("remark"), *sheet.columns[::-1]).drop("team")
    sheet = sheet.cast(dict.fromkeys(["id", "verified_label", "noisecore_format"], pl.Float64))
    text = sheet.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    Path("s.csv").write_bytes(text.replace("verified_label", "Verified Label ").encode("utf-8-sig"))
    sheet.with_columns(pl.col("verified_label") > 0).write_excel("s.xlsx")
    for name in ("s.csv", "s.xlsx"):
        assert match_answers(load_table(table), name) == ({3: "1", 9: "0", 20: "1"}, 0)


@pytest.mark.parametrize(
    ("values", "positive", "text", "expected"),
    [
        (["FALSE", "TRUE"], None, "true", "TRUE"),
        (["FALSE", "TRUE"], None, "0", "FALSE"),
        (["no", "=yes"], None, "'=YES", "=yes"),
        (["a", "007", "7"], None, "007", "007"),
        (["a", "007"], None, "7", "007"),
        ([0, 1, 3], ">0", "bug>0", "bug>0"),
        ([0, 1, 3], ">0", "3.0", "bug>0"),
        ([0, 1, 3], "=0", "0", "bug=0"),
        ([0, 1, 3], "=0", "TRUE", "bug=0"),
        (["a", "b", "c"], "a", "C", "not a"),
    ],
)
def test_answer_names_its_class(values, positive, text, expected):
    table = pl.DataFrame({"x": np.linspace(0.5, 1, len(values)), "bug": values})
    dataset = load_table(table, "t.parquet", positive=positive)
    assert dataset.labels.classes[find_class_code(dataset, text)] == expected


def test_ambiguous_answer_is_rejected():
    table = pl.DataFrame({"x": [0.5, 1.5, 2.5], "bug": ["a", "07", "007"]})
    with pytest.raises(ValueError, match="no label '7'"):
        find_class_code(load_table(table, "t.parquet"), "7")


@pytest.mark.parametrize("name", ["table.csv", "table_saved.csv"])
def test_format_1_is_read(name):
    """Users keep their sheets, so these files must never be regenerated."""
    directory = Path(__file__).with_name("review_format_1")
    dataset = nc.load_dataset(directory / name)
    expected = {0: "no", 2: "no", 3: "yes", 6: "yes"}
    assert match_answers(dataset, directory / "sheet.csv") == (expected, 0)
