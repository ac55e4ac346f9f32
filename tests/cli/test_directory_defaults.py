"""A directory that is sampled in full gives the results of its files, at the defaults."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.cli.commands import get_error, run_command, run_json

pytest.importorskip("dask")

FILES = "in/0.parquet in/1.parquet"
OPTIONS = "--set n_estimators=20 --jobs 1"


def make_table(separation):
    rng = np.random.default_rng(0)
    truth = rng.random(600) < 0.4
    labels = np.where(truth ^ (rng.random(600) < 0.1), "yes", "no")
    table = pl.DataFrame(
        {
            "id": np.arange(600),
            "size": rng.normal(separation * truth),
            "noise": rng.random(600),
            "bug": pl.Series(labels, dtype=pl.Enum(["yes", "no"])).scatter([3, 400], None),
        }
    )
    return table, np.where(truth, "yes", "no")


def write_directory(table):
    Path("in").mkdir(exist_ok=True)
    table[:250].write_parquet("in/0.parquet")
    table[250:].write_parquet("in/1.parquet")


def assert_same_summary(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        if name in ("next_command", "left_out"):
            continue
        if isinstance(value, dict):
            assert_same_summary(actual[name], value)
        else:
            assert actual[name] == pytest.approx(value, abs=1e-6)


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("action", ["remove", "relabel", "weight"])
def test_clean_matches_clean_of_the_files(action):
    write_directory(make_table(6)[0])
    options = f"{OPTIONS} --action {action}"
    actual = run_json(f"clean in -o out --flagged flagged {options}")
    expected = run_json(f"clean {FILES} -o out.parquet --flagged flagged.parquet {options}")
    assert (actual["method"], actual["unlabelled"]) == ("label-noise", 2)
    assert actual["flagged"] > 30
    assert_same_summary(actual, expected)
    assert_frame_equal(
        pl.read_parquet("out/*.parquet"), pl.read_parquet("out.parquet"), abs_tol=1e-5
    )
    flagged = pl.read_parquet("flagged/*.parquet").sort("id")
    assert_frame_equal(flagged, pl.read_parquet("flagged.parquet").sort("id")[flagged.columns])


def test_relabelled_rows_move_to_the_subdirectory_of_their_label():
    table = make_table(6)[0].drop_nulls()
    table.write_parquet("table.parquet")
    table.cast({"bug": pl.String}).to_pandas().to_parquet("in", partition_cols=["bug"])
    run_command(f"clean table.parquet -o out.parquet --action relabel {OPTIONS}")
    for _ in range(2):
        assert run_json(f"clean in -t bug -o out --action relabel {OPTIONS}")["relabelled"] > 30
    actual = pd.read_parquet("out").sort_values("id")["bug"].tolist()
    assert actual == pl.read_parquet("out.parquet")["bug"].to_list() != table["bug"].to_list()


def test_review_loop_matches_that_of_the_files():
    table, truth = make_table(1.2)
    write_directory(table)
    messages = run_command(f"clean in --flagged flagged {OPTIONS}").stderr
    assert "the classes overlap" in messages
    assert "noisecore review in -o review.csv" in messages
    assert pl.read_parquet("flagged/*.parquet")["status"].unique().to_list() == ["to_review"]

    result = run_json(f"review in -o sheet.csv --batch-size 40 {OPTIONS}")
    assert result["next_command"] == "noisecore clean in --verified sheet.csv -o cleaned"
    run_command(f"review {FILES} -o files.csv --batch-size 40 {OPTIONS}")
    sheet, file_sheet = pl.read_csv("sheet.csv"), pl.read_csv("files.csv")
    different_columns = "rule", "neighbors", "noisecore_key"
    assert_frame_equal(sheet.drop(different_columns), file_sheet.drop(different_columns))

    for path, frame in (("sheet.csv", sheet), ("files.csv", file_sheet)):
        frame.with_columns(verified_label=truth[frame["id"]]).write_csv(path)
    expected = run_json(f"clean {FILES} --verified sheet.csv -o out.parquet {OPTIONS}")
    assert expected["verified"] == 40 > expected["corrected"] > 0
    write_directory(table.reverse())
    for path in ("sheet.csv", "files.csv"):
        assert_same_summary(run_json(f"clean in --verified {path} -o out {OPTIONS}"), expected)
    assert_frame_equal(pl.read_parquet("out/*.parquet").sort("id"), pl.read_parquet("out.parquet"))

    write_directory(table.filter(pl.col("id") != sheet["id"][0]))
    assert "1 answer(s) match no labelled row" in get_error("clean in --verified sheet.csv")


def test_answers_about_duplicates_verify_one_copy_each():
    table = make_table(1.2)[0].drop("id").drop_nulls()[:30]
    write_directory(pl.concat([table] * 12))
    options = f"--batch-size 40 --strategy greedy {OPTIONS}"
    run_command(f"review in -o sheet.csv {options}")
    pl.read_csv("sheet.csv").with_columns(verified_label="label").write_csv("sheet.csv")
    assert run_json(f"review in --verified sheet.csv {options}")["verified"] == 40


def test_rank_matches_rank_of_the_files():
    write_directory(make_table(2)[0])
    actual, expected = (run_json(f"rank {inputs} --set n_folds=2") for inputs in ("in", FILES))
    assert actual["method"] == "auto"
    assert actual | {"swamping_cells": []} == expected
