"""review, and --verified in review and clean."""

import codecs
import csv
import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import noisecore as nc
from tests.cli.commands import get_error, run_command, run_json

X, Y = nc.datasets.make_defects(200, 3, faulty=0.3, flip=0.1, duplicates=0, random_state=0)
TABLE = pl.DataFrame(X, ["a", "b", "c"]).select(
    pl.Series("id", [f"{row:04}" for row in range(len(Y))]),
    pl.all(),
    bug=pl.Series(np.where(Y, "yes", "no")),
)
OPPOSITE = {"yes": "no", "no": "yes"}


@pytest.fixture(autouse=True)
def write_input_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")


def read_sheet(path):
    if path.endswith(".xlsx"):
        return pl.read_excel(path, infer_schema_length=0, drop_empty_cols=False)
    return pl.read_csv(path, infer_schema=False, separator="\t" if path.endswith("tsv") else ",")


def write_answers(path="s.csv"):
    """Write a sheet that corrects 10 rows and confirms 10. Return it."""
    run_command(f"review t.csv --batch-size 30 -o {path}")
    sheet = read_sheet(path)
    answers = [*sheet["label"][:10].replace(OPPOSITE), *sheet["label"][10:20], *[None] * 10]
    sheet = sheet.with_columns(verified_label=pl.Series(answers))
    sheet.write_csv(path)
    return sheet


@pytest.mark.parametrize(
    ("suffix", "strategy"), [("csv", "calibrate"), ("tsv", "greedy"), ("xlsx", "calibrate")]
)
def test_sheet_has_the_filters_batch(suffix, strategy):
    result = run_json(f"review t.csv --batch-size 12 --strategy {strategy} -o s.{suffix}")
    sheet, row_filter = read_sheet(f"s.{suffix}"), nc.LabelNoiseFilter(random_state=0).fit(X, Y)
    batch = row_filter.select_review_batch(12, strategy)
    assert sheet.columns[:4] == ["id", "label", "suggested_label", "verified_label"]
    assert sheet["id", "label"].rows() == TABLE[batch]["id", "bug"].rows()
    assert sheet["source"].to_list() == [f"t.csv, line {row + 2}" for row in batch]
    assert not any(sheet["verified_label"]) and set(sheet["noisecore_format"]) == {"1"}
    intervals = [counts["noise_rate_interval"] for counts in result["classes"].values()]
    assert intervals == row_filter.noise_rate_intervals_.tolist()
    assert result["next_command"] == f"noisecore clean t.csv --verified s.{suffix} -o cleaned.csv"


def test_answers_reach_the_filter_and_leave_the_next_batch():
    answered = write_answers()[:20]
    answered[:12].write_csv("first.csv")
    answered[8:].write_excel("second.xlsx")
    options = "t.csv --verified first.csv --verified second.xlsx"
    result = run_json(f"review {options} --batch-size 999 -o next.csv")
    verified = {int(i): int(label == "yes") for i, label in answered["id", "verified_label"].rows()}
    expected = nc.LabelNoiseFilter(random_state=0).fit(X, Y, verified_labels=verified)
    assert (result["verified"], result["corrected"]) == (20, 10)
    assert [c["noise_rate"] for c in result["classes"].values()] == expected.noise_rates_.tolist()
    assert set(read_sheet("next.csv")["id"]) == set(TABLE["id"]) - set(answered["id"])
    low, high = expected.noise_rate_intervals_[1]
    assert f"{low:.1%} to {high:.1%}" in run_command(f"clean {options}").stdout


@pytest.mark.parametrize("action", ["remove", "relabel", "weight", "soft"])
def test_verified_rows_are_written_once_with_their_verified_label(action):
    answered = write_answers()[:20]
    options = f"--verified s.csv --threshold 0.2 --action {action}"
    assert run_json(f"clean t.csv {options} -o o.csv")["flagged"] > 0
    written = answered["id", "verified_label"].join(read_sheet("o.csv"), "id")
    assert written.height == 20 and written["bug"].equals(written["verified_label"])
    assert set(written.get_column("weight", default=["1.0"])) == {"1.0"}


@pytest.mark.parametrize(
    "command",
    [
        "review t.csv -o",
        "clean t.csv -o",
        "clean t.csv -m neighbor --flagged",
        "select t.csv -o",
        "audit t.csv --drop-duplicates -o",
    ],
)
def test_sheet_with_answers_is_never_overwritten(command):
    sheet = write_answers()
    sheet.write_excel("s.xlsx")
    Path("wide.tsv").write_bytes(sheet.write_csv(separator="\t").encode("utf-16"))
    Path("s.csv.gz").write_bytes(gzip.compress(Path("s.csv").read_bytes()))
    Path("link.csv").symlink_to("s.csv")
    Path("broken.csv").write_text(sheet.write_csv() + "1,2\n")
    for name in ("s.csv", "s.xlsx", "wide.tsv", "s.csv.gz", "link.csv", "broken.csv"):
        content = Path(name).read_bytes()
        assert f"{name} is a review sheet" in get_error(f"{command} {name}")
        assert Path(name).read_bytes() == content


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx", "s.html"])
def test_sheet_without_answers_is_replaced_with_the_same_rows(name):
    run_command(f"review t.csv --batch-size 5 -o {name}")
    size = Path(name).stat().st_size
    run_command(f"review t.csv --batch-size 9 -o {name}")
    assert Path(name).stat().st_size > size


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("verified_label", "yse", "verified_label: no label 'yse'; did you mean 'yes'?"),
        ("noisecore_key", None, "noisecore_key is '', which is not a row key"),
        ("noisecore_format", "2", "reads format 1; upgrade noisecore"),
    ],
)
def test_invalid_cell_is_located(column, value, message):
    sheet = write_answers()
    sheet[3, column] = value
    sheet.write_csv("s.csv")
    error = get_error("clean t.csv --verified s.csv -o o.csv")
    assert "s.csv, line 5" in error and message in error and not Path("o.csv").exists()


def test_contradiction_names_both_answers():
    sheet = write_answers()
    sheet[[4]].with_columns(verified_label="label").write_csv("other.csv")
    error = get_error("review t.csv --verified s.csv --verified other.csv")
    assert f"s.csv, line 6 ({sheet['id'][4]};" in error and "other.csv, line 2" in error


def test_deleted_row_is_named():
    deleted_id = write_answers()["id"][2]
    TABLE.filter(pl.col("id") != deleted_id).write_csv("t.csv")
    description = f"s.csv, line 4 ({deleted_id}; t.csv, line {int(deleted_id) + 2})"
    assert description in get_error("clean t.csv --verified s.csv")
    result = run_command("clean t.csv --verified s.csv --skip-unmatched --json")
    assert description in result.stderr and '"verified": 19' in result.stdout


def test_other_files_are_rejected():
    assert "has no column 'verified_label'" in get_error("clean t.csv --verified t.csv")
    assert "must end in .csv" in get_error("review t.csv -o s.parquet")
    run_command("review t.csv --batch-size 2 -o s.html")
    assert "pass the CSV file that it downloads" in get_error("clean t.csv --verified s.html")


def test_standard_output_holds_only_the_sheet_and_skips_unlabelled_rows():
    TABLE.with_columns(TABLE["bug"].clone().scatter(range(0, 200, 2), None)).write_csv("t.csv")
    result = run_command("review t.csv --batch-size 999 -o -")
    sheet = pl.read_csv(result.stdout.encode(), infer_schema=False)
    assert sorted(sheet["id", "label"].rows()) == TABLE[1::2]["id", "bug"].rows()
    sheet.with_columns(verified_label=pl.col("label").replace(OPPOSITE)).write_csv("s.csv")
    run_command("clean t.csv --verified s.csv -o o.csv")
    assert read_sheet("o.csv")["bug"].equals(read_sheet("t.csv")["bug"].replace(OPPOSITE))
    assert "every row is verified" in run_command("review t.csv --verified s.csv -o n.csv").stderr


def test_text_stays_text_and_reserved_names_get_a_prefix():
    table = TABLE.with_columns(id="=é" + pl.col("id"), bug="@" + pl.col("bug"))
    table.rename({"a": "verified_label", "b": "=b"}).write_csv("t.csv")
    run_command("review t.csv --batch-size 5 -o s.xlsx")
    assert b"<f>" not in zipfile.ZipFile("s.xlsx").read("xl/worksheets/sheet1.xml")
    run_command("review t.csv --batch-size 5 -o s.csv")
    assert Path("s.csv").read_bytes().startswith(codecs.BOM_UTF8)
    rows = list(csv.reader(io.StringIO(Path("s.csv").read_text("utf-8-sig"))))
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row)
    assert "input_verified_label" in rows[0]
    read_sheet("s.csv").with_columns(verified_label="label").write_csv("s.csv")
    nc.read_table("t.csv").with_columns(added=1).write_csv("t.csv")
    result = run_json("review t.csv --verified s.csv")
    assert (result["verified"], result["corrected"]) == (5, 0)


def test_review_loop_improves_the_labels_of_a_jira_release(shared):
    path = shared / "data/defect/jira/derby-10.2.1.6.csv"
    table, options = pl.read_csv(path), "-t HeuBug --ignore RealBug,RealBugCount"
    initial = run_json(f"clean {options}", path)
    assert initial["removed"] == 0
    for name in ("first.csv", "second.csv"):
        run_command(f"review {options} --batch-size 50 -o {name}", path)
        pl.read_csv(name).with_columns(verified_label="RealBug").write_csv(name)
        options += f" --verified {name}"
    result = run_json(f"clean {options} --action relabel -o cleaned.csv", path)
    assert result["verified"] == 100

    is_wrong = table["HeuBug"] != table["RealBug"]
    for label, counts in result["classes"].items():
        low, high = counts["noise_rate_interval"]
        rate = is_wrong.filter(table["HeuBug"] == (label == "TRUE")).mean()
        print(label, initial["classes"][label]["noise_rate_interval"], [low, high], rate)
        assert low <= rate <= high < low + 0.3
    remaining_count = (pl.read_csv("cleaned.csv")["HeuBug"] != table["RealBug"]).sum()
    print("wrong labels:", is_wrong.sum(), "before,", remaining_count, "after")
    assert remaining_count < is_wrong.sum() - 2 * result["corrected"] < is_wrong.sum()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_sheet_keeps_values_that_resemble_comments_quotes_or_missing_values(suffix):
    prefixes = pl.Series(np.resize(["#", "a", "'", "b"], TABLE.height))
    table = TABLE.with_columns(id=prefixes + TABLE["id"], bug=TABLE["bug"].replace("no", "NA"))
    table.write_parquet("t.parquet")
    run_command(f"review t.parquet --batch-size 200 -o s.{suffix}")
    sheet = read_sheet(f"s.{suffix}").with_columns(verified_label=pl.lit("NA"))
    (sheet.write_csv if suffix == "csv" else sheet.write_excel)(f"s.{suffix}")
    result = run_json(f"review t.parquet --verified s.{suffix}")
    assert (result["verified"], result["corrected"]) == (200, Y.sum())
