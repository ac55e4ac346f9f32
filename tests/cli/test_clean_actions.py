"""The options of clean that change the flagged rows or the output."""

import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import noisecore as nc
from noisecore.io.options import ReadOptions
from noisecore.io.reading import TableFiles
from tests.cli.commands import get_error, run_command, run_json
from tests.cli.separable_data import make_separable_data

X, Y = make_separable_data()
TABLE = pl.DataFrame(X, ["a", "b", "c"]).with_columns(bug=np.where(Y, "yes", "no"))
FILTER = nc.LabelNoiseFilter(random_state=0).fit(X, Y)
FLAGGED = FILTER.noise_mask_
WEIGHTS = 1 - FILTER.error_probabilities_ * FLAGGED
SUFFIXES = ["csv", "arff", "parquet", "xlsx"]


@pytest.fixture(autouse=True)
def write_input_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_relabel_changes_only_the_flagged_labels(suffix):
    counts = run_json(f"clean t.csv --action relabel -o o.{suffix} --flagged f.csv")
    assert (counts["kept"], counts["removed"]) == (300, 0)
    assert counts["relabelled"] == FLAGGED.sum() > 0
    expected = TABLE.with_columns(bug=np.where(Y ^ FLAGGED, "yes", "no"))
    assert_frame_equal(nc.read_table(f"o.{suffix}").cast(TABLE.schema), expected)
    flagged = pl.read_csv("f.csv")
    assert flagged["bug"].equals(TABLE["bug"][flagged["row"]]) and flagged["relabelled"].all()


def test_relabelled_count_is_the_mode_of_its_class_across_files():
    counts = Y * np.where(np.arange(300) % 5, 1, 9)
    table = TABLE.with_columns(bug=counts)
    table[:100].write_csv("t.csv")
    table[100:].write_parquet("u.parquet")
    run_command("clean t.csv u.parquet --positive >0 --set action=relabel -o o.csv")
    np.testing.assert_array_equal(pl.read_csv("o.csv")["bug"], np.where(FLAGGED, 1 - Y, counts))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_weights_are_written_as_a_column_or_as_arff_row_weights(suffix, tmp_path):
    assert (
        "down_weighted"
        in run_command(f"clean t.csv --action weight -o o.{suffix} --report r.html").stdout
    )
    written = TableFiles([tmp_path / f"o.{suffix}"], ReadOptions())
    weights = written.weights if suffix == "arff" else written.frame["weight"]
    np.testing.assert_allclose(weights, WEIGHTS, atol=1e-6)
    assert_frame_equal(written.frame.drop("weight", strict=False).cast(TABLE.schema), TABLE)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_soft_labels_are_written_as_weighted_rows(suffix, tmp_path):
    result = run_json(f"clean t.csv --action soft -o o.{suffix}")
    written = TableFiles([tmp_path / f"o.{suffix}"], ReadOptions())
    weights = written.weights if suffix == "arff" else written.frame["weight"]
    soft_filter = nc.LabelNoiseFilter("soft", random_state=0)
    features, labels, expected_weights = soft_filter.fit_resample(X, Y)
    assert (result["kept"], result["removed"]) == (300, 0) and len(labels) > 300
    np.testing.assert_array_equal(written.frame["a", "b", "c"], features)
    np.testing.assert_array_equal(written.frame["bug"] == "yes", labels)
    np.testing.assert_allclose(weights, expected_weights, atol=1e-6)


def test_soft_labels_divide_an_arff_row_weight():
    declarations = "@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n"
    weights = 1 + np.arange(300) % 3
    lines = [f"{x},{y},{{{w}}}\n" for x, y, w in zip(X[:, 0], Y, weights, strict=True)]
    Path("t.arff").write_text(declarations + "0.5,?,{7}\n" + "".join(lines))
    run_command("clean t.arff --action soft -o o.arff")
    written = nc.read_table("o.arff", weight_column="w")
    totals = written.group_by("x", maintain_order=True).agg(pl.sum("w"))["w"]
    assert written.height > 301
    np.testing.assert_allclose(totals, [7, *weights], atol=1e-5)


def test_the_weight_column_replaces_no_column_and_adds_no_header():
    TABLE.rename({"a": "weight"}).write_csv("t.csv")
    run_command("clean t.csv --action weight -o o.csv")
    assert pl.read_csv("o.csv").columns == ["weight", "b", "c", "bug", "noise_weight"]
    TABLE.write_csv("t.csv", include_header=False)
    run_command("clean t.csv --no-header --action weight -o o.csv")
    assert pl.read_csv("o.csv", has_header=False).shape == (300, 5)


@pytest.mark.parametrize("option", ["--action weight", "--group a", "--verified t.csv"])
def test_other_filters_reject_the_options_of_label_noise(option):
    assert f"{option.split()[0]} does not apply" in get_error(f"clean t.csv -m ensemble {option}")


def test_threshold_sets_the_flagged_rows():
    expected_count = (FILTER.error_probabilities_ > 0.01).sum()
    result = run_json("clean t.csv --threshold 0.01 --max-class-fraction 1")
    assert result["removed"] == expected_count > FLAGGED.sum()
    assert run_json("clean t.csv --threshold auto")["threshold"] == FILTER.threshold_
    assert "not above the threshold, 1.000" in run_command("clean t.csv --threshold 1").stderr


@pytest.mark.parametrize(
    ("values", "limits"),
    [("YES=0.02", (0.5, 0.02)), ("0 yes=0.02", (0, 0.02)), ("no=.01,yes=0", (0.01, 0))],
)
def test_max_class_fraction_applies_by_label(values, limits):
    options = " ".join(f"--max-class-fraction {value}" for value in values.split())
    classes = run_json(f"clean t.csv {options}")["classes"]
    expected = np.minimum(np.bincount(Y[FLAGGED]), (np.bincount(Y) * limits).astype(int))
    assert [counts["removed"] for counts in classes.values()] == expected.tolist()
    assert 0 < expected.sum() < FLAGGED.sum()


def test_max_class_fraction_takes_a_label_that_contains_an_equals_sign():
    TABLE.with_columns(bug=Y).write_csv("t.csv")
    classes = run_json("clean t.csv --positive >=1 --max-class-fraction bug>=1=0")["classes"]
    assert classes["bug>=1"]["removed"] == 0 < classes["bug<1"]["removed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-class-fraction yess=0.1", "label 'yess'; did you mean 'yes'?"),
        ("--max-class-fraction yes", "needs FRACTION or LABEL=FRACTION, got 'yes'"),
        ("--max-class-fraction 0,5", "needs FRACTION or LABEL=FRACTION, got '0,5'"),
        ("--max-class-fraction yes=2", "--max-class-fraction must be"),
        ("--max-class-fraction 0.1 --max-class-fraction 0.2", "twice"),
        ("--threshold high", "--threshold"),
        ("--threshold 80", "threshold must be"),
        ("--group bug", "--group cannot be the target"),
        ("--group team", "no column 'team'"),
    ],
)
def test_invalid_option_is_named(options, message):
    assert message in get_error(f"clean t.csv {options}")


@pytest.mark.parametrize("action", ["remove", "relabel", "weight", "soft"])
def test_unlabelled_rows_are_copied_and_counted_in_row_indices(action):
    run_command(f"clean t.csv --action {action} -o expected.csv --flagged expected_flagged.csv")
    unlabelled = TABLE[:2].with_columns(bug=None)
    pl.concat([unlabelled, TABLE], how="vertical_relaxed").write_csv("t.csv")
    run_command(f"clean t.csv --action {action} -o o.csv --flagged f.csv --report r.html")
    output, flagged = pl.read_csv("o.csv"), pl.read_csv("f.csv")
    assert output[:2, :4].rows() == unlabelled.rows()
    assert_frame_equal(output[2:], pl.read_csv("expected.csv"))
    assert (flagged["row"] - 2).equals(pl.read_csv("expected_flagged.csv")["row"])
    assert flagged["a"].equals(TABLE["a"][flagged["row"] - 2])
    for line, label in (
        flagged["neighbors"].str.extract_groups(r"(\d+) \((\w+)").struct.unnest().rows()
    ):
        assert TABLE["bug"][int(line) - 4] == label


def test_standard_output_holds_only_the_table():
    result = run_command("clean t.csv -o -")
    assert result.stdout == TABLE.filter(~FLAGGED).write_csv()
    assert "to_review" in result.stderr


def test_overlapping_classes_give_the_reason_the_review_list_and_the_next_command():
    features, labels = nc.datasets.make_defects(300, 3, faulty=0.3, flip=0.1, random_state=0)
    pl.DataFrame(features).with_columns(bug=labels, unused=1).write_csv("my table.csv")
    Path("review.csv").write_text("unrelated")
    options = "--ignore unused --seed 3 -o o.csv --flagged f.csv --json"
    result = run_command(f"clean {options}", "my table.csv")
    summary, flagged = json.loads(result.stdout), pl.read_csv("f.csv")
    assert Path("o.csv").read_bytes() == Path("my table.csv").read_bytes()
    assert "classes overlap" in result.stderr and summary["next_command"] in result.stderr
    expected = nc.LabelNoiseFilter(random_state=3).fit(features, labels).review_mask_
    assert sorted(flagged["row"]) == np.flatnonzero(expected).tolist()
    assert summary["to_review"] == flagged.height > summary["removed"] == 0
    assert set(flagged["status"]) == {"to_review"} and not flagged["removed"].any()
    assert summary["next_command"] == (
        "noisecore review 'my table.csv' --ignore unused --seed 3 -o review-2.csv"
    )
    run_command("", *shlex.split(summary["next_command"])[1:])
    assert pl.read_csv("review-2.csv").height == 100


def test_group_is_no_feature_and_is_passed_to_the_filter():
    releases = np.array(["1.1", "1.10", "1.2"])[np.arange(300) % 3]
    TABLE.with_columns(batch=releases).write_csv("t.csv")
    result = run_json("clean t.csv --group BATCH --flagged f.csv")
    expected = nc.LabelNoiseFilter(random_state=0).fit(X, Y, groups=releases)
    flagged = pl.read_csv("f.csv")
    assert result["features"] == ["a", "b", "c"]
    np.testing.assert_array_equal(flagged["score"], expected.noise_scores_[expected.rank_flagged()])
    assert {name: counts["removed"] for name, counts in result["groups"].items()} == {
        name: expected.noise_mask_[releases == name].sum() for name in set(releases)
    }


def test_uninformative_features_are_reported():
    pl.concat([TABLE.with_columns(bug=pl.lit(bug)) for bug in ("yes", "no")]).write_csv("t.csv")
    assert "no better than chance" in run_command("clean t.csv").stderr
