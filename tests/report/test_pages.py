"""``--report`` and ``--flagged``."""

import csv
import json
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import noisecore as nc
from noisecore.cli.common.methods import FILTERS
from tests.cli.separable_data import make_separable_data
from tests.report.pages import (
    FAST_FILTER_OPTIONS,
    FORMULA,
    MARKUP,
    MATH,
    ParsedPage,
    make_table,
    run_command,
)

RANKS = "rater,a,b,c\n<b>ann,1,2,3\n$bob$,2,1,3\ncy,1,3,2\n"
COMMANDS = [
    f"clean t.csv {FAST_FILTER_OPTIONS}",
    "rank t.csv -m boruta --set max_iter=8",
    "select t.csv -o out.csv -m hybrid --top 1 --set rankers=chi_square,relieff",
    "audit t.csv",
    "aggregate ranks.csv --kind ranks",
    "compare t.csv -m neighbor --learners c45,one_r --folds 2 --cost-ratios 2,20",
    "recommend t.csv --ranking ranking.json --budget 1000000",
]


@pytest.fixture(autouse=True)
def input_files(table):
    Path("ranks.csv").write_text(RANKS)
    saved = {"format": 1, "parameters": {}, "method_frequencies": {}}
    Path("ranking.json").write_text(json.dumps(saved | {"ranking": [["1nn", "kdn", 0.15, 1]]}))


def run_with_report(command):
    """Return the command's JSON and its page."""
    return json.loads(run_command(f"{command} --json --report r.html").stdout), ParsedPage("r.html")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_page_is_self_contained_and_escapes_text(command):
    result = run_command(f"{command} --report r.html")
    page = ParsedPage("r.html")
    assert page.images
    assert "Glyph" not in result.stderr
    tags = [tag for tag, _ in page.tags]
    assert tags.count("script") == 1
    assert not {"b", "i", "a", "link", "iframe"} & set(tags)
    for _, attributes in page.tags:
        assert attributes.get("src", "data:").startswith("data:")
        assert not any(name.startswith("on") for name in attributes)
    assert not re.search(r"url\(|@import|https?:", page.text)
    assert f"noisecore {' '.join(command.split()[:2])} " in page.text


def test_the_page_of_clean_agrees_with_the_flagged_file():
    output, page = run_with_report(f"clean t.csv {FAST_FILTER_OPTIONS} --flagged f.csv")
    flagged, (classes, rows) = pl.read_csv("f.csv"), page.tables
    assert {cells[0]: int(cells[2]) for cells in classes[1:]} == {
        label: counts["removed"] for label, counts in output["classes"].items()
    }
    assert [cells[0] for cells in rows[1:]] == [f"line {row + 2}" for row in flagged["row"]]
    assert [cells[1] for cells in rows[1:]] == flagged["file"].to_list()
    assert all(rule in page.text for rule in flagged["rule"].drop_nulls())
    assert "Votes: c45 1, one_r 1." in page.text
    assert "'file' is not used as a feature" in page.text
    assert {f"class {FORMULA}", "class $no$"} <= set(page.images[1])
    assert run_with_report(f"clean t.csv {FAST_FILTER_OPTIONS}")[1].tables == page.tables


@pytest.mark.parametrize("method", FILTERS)
def test_every_filter_has_a_page(method):
    X, y = make_separable_data()
    X[0] = 99
    pl.DataFrame(X).with_columns(bug=y).write_csv("t.csv")
    output, page = run_with_report(f"clean t.csv -m {method}")
    assert len(page.tables[1]) - 1 == output["removed"] > 0


def test_nothing_flagged():
    output, page = run_with_report(
        f"clean t.csv {FAST_FILTER_OPTIONS} --max-class-fraction 0 --flagged f.csv"
    )
    assert output["removed"] == pl.read_csv("f.csv").height == 0
    assert len(page.tables) == 1


def test_page_has_the_review_list_the_rates_and_the_groups(table):
    teams = np.array(["ui", "db", "core"])[np.arange(table.height) % 3]
    table.with_columns(team=teams).write_csv("t.csv")
    output, page = run_with_report("clean t.csv --group team --flagged f.csv")
    listed, (classes, groups, rows) = pl.read_csv("f.csv"), page.tables
    assert output["removed"] == 0 and "Rows to review" in page.text
    assert "to review" in page.images[0] and output["next_command"] in page.text
    assert [cells[-1] for cells in classes[1:]] == [
        "{:.1%} to {:.1%}".format(*c["noise_rate_interval"]) for c in output["classes"].values()
    ]
    assert groups[0][4] == "to review"
    assert {cells[0]: int(cells[4]) for cells in groups[1:]} == Counter(listed["team"])
    assert [tuple(cells[1:3]) for cells in rows[1:]] == listed["file", "team"].rows()


@pytest.mark.parametrize(("name", "option"), [("order_id", ""), ("ticket", "--ignore ticket")])
def test_page_shows_a_numeric_identifier_as_written(table, name, option):
    identifiers = pl.Series(name, [f"{row * 7919 % 1000:07}" for row in range(table.height)])
    table.drop("file").with_columns(identifiers).write_csv("t.csv")
    header, *rows = run_with_report(f"clean t.csv {FAST_FILTER_OPTIONS} {option}")[1].tables[1]
    assert header[1].strip() == name and rows
    assert all(cells[1] == identifiers[int(cells[0].split()[1]) - 2] for cells in rows)


def test_flagged_file_references_lines_and_escapes_formulas(table):
    table = pl.concat([table, table.with_columns(pl.col("bug").reverse())])
    table.write_csv("=t.csv")
    run_command(f"clean =t.csv {FAST_FILTER_OPTIONS} --flagged f.csv")
    with open("f.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert any(row["conflicting_twins"] for row in rows)
    for row in rows:
        references = "; ".join(filter(None, [row["neighbors"], row["conflicting_twins"]]))
        for name in references.split("; "):
            line_number, label = re.fullmatch(r"line (\d+) \((.*)\)", name).groups()
            assert table["bug"][int(line_number) - 2] == label
        assert f"({row['label'].lstrip(chr(39))})" not in row["conflicting_twins"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "arff"])
def test_reasons_from_several_files_in_other_formats(table, suffix):
    Path("in").mkdir()
    table = table.rename({"行数\x01": "size"})
    table[:150].write_excel("in/a.xlsx")
    table[150:].write_excel("in/b.xlsx")
    run_command(
        f"clean in/a.xlsx in/b.xlsx {FAST_FILTER_OPTIONS} --flagged f.{suffix} --report r.html"
    )
    neighbors = nc.read_table(f"f.{suffix}")["neighbors"].cast(pl.String)
    assert neighbors.str.contains(r"^([ab]\.xlsx, row \d+ \(\S+\)(; |$)){5}$").all()


def test_the_pages_of_rank_and_select():
    output, page = run_with_report("rank t.csv -m relieff")
    assert page.tables[0][1:] == [
        [str(record["rank"]), record["name"], f"{record['score']:.6f}"]
        for record in output["features"]
    ]
    assert {MATH, "行数 "} <= set(page.images[0])
    assert "selected" not in page.images[0]
    output, page = run_with_report(COMMANDS[2])
    assert [cells[1] for cells in page.tables[0] if cells[3] == "yes"] == output["selected"]
    assert "consensus" in page.images[1]
    assert "shadow threshold" in run_with_report(COMMANDS[1])[1].images[1]


def test_the_page_of_audit(table):
    table[5, "loc"] = None
    table.write_csv("t.csv")
    _, page = run_with_report("audit t.csv --drop-inconsistent -o out.csv")
    assert {"line 2", "line 3"} <= {cells[2] for cells in page.tables[0]}
    assert {"loc", "1"} <= set(page.images[1])
    assert MARKUP in page.text


def test_the_page_of_aggregate():
    output, page = run_with_report(COMMANDS[4])
    assert [cells[1] for cells in page.tables[0][1:]] == [item["name"] for item in output["items"]]
    assert {"<b>ann", "$bob$", "33", "67"} <= set(page.images[0])


def test_the_page_of_compare():
    output, page = run_with_report(COMMANDS[5])
    assert all(line in page.text for line in output["verdict"].splitlines())
    displayed = [(table[2][0], table[2][1], table[2][5]) for table in page.tables[:3]]
    assert displayed == [
        (record["treatment"], f"{record['score']:.3f}", record["outcome"])
        for record in output["effects"]
    ]
    (image_text,) = page.images
    assert {"AUC", "cost at ratio 20", "neighbor"} <= set(image_text)


def test_the_page_of_compare_without_a_positive_class(table):
    table.with_columns(bug=pl.format("size {}", pl.col("loc").rank("ordinal") // 101)).write_csv(
        "t.csv"
    )
    _, page = run_with_report("compare t.csv -m neighbor --learners c45 --folds 2 --ignore loc")
    assert "error rate" in page.images[0]


def test_the_page_of_recommend():
    output, page = run_with_report(COMMANDS[6])
    assert [cells[2] for cells in page.tables[1][1:]] == [
        f"{record['validation_score']:.4f}" for record in output["tried"]
    ]
    assert f"{output['gain']:+.4f}" in page.text
    assert {"kdn 15% + 1nn", "1nn", "elimination", "no elimination"} <= set(page.images[0])


def test_page_size_is_bounded():
    make_table(20_000).write_csv("long.csv")
    output, page = run_with_report("clean long.csv -m neighbor")
    assert f"These are 200 of {output['removed']:,}," in page.text
    assert Counter(cells[3] for cells in page.tables[1][1:]) == {FORMULA: 100, "$no$": 100}
    assert Path("r.html").stat().st_size < 600_000
    pl.DataFrame({f"item{i}": [i, -i] for i in range(2000)}).write_csv("wide.csv")
    _, page = run_with_report("aggregate wide.csv --kind scores --lists rows")
    assert "The first 500 of 2,000 rows" in page.text
    assert len(page.tables[0]) == 501


def test_page_is_deterministic():
    pages = [
        run_command("rank t.csv --report r.html") and Path("r.html").read_bytes() for _ in range(2)
    ]
    assert pages[0] == pages[1]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_report_option_is_validated_before_reading_input(command, monkeypatch):
    Path("t.csv").write_text("")
    Path("ranks.csv").write_text("")
    Path("link.html").symlink_to(command.split()[1])
    assert "must end in .html" in run_command(f"{command} --report data.csv", 2).stderr
    assert "there is no directory" in run_command(f"{command} --report no/r.html", 2).stderr
    assert "never overwritten" in run_command(f"{command} --report link.html", 2).stderr
    for package in ("matplotlib", "jinja2"):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, package, None)
            assert "noisecore[report]" in run_command(f"{command} --report r.html", 2).stderr
