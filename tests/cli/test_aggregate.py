import json

import polars as pl
import pytest
from click.testing import CliRunner

import noisecore as nc
from noisecore.aggregation import METHODS
from noisecore.cli import main

BY_ROW = "voter,a,b,c,d\nx,2,1,3,4\ny,1,2,3,4\nz,4,1,2,3\n"
BY_COLUMN = "item,x,y,z\na,2,1,4\nb,1,2,1\nc,3,3,2\nd,4,4,3\n"
PREFLIB = "# ALTERNATIVE NAME 1: a\n# ALTERNATIVE NAME 2: b\n1: 1,2\n2: 2\n"


@pytest.fixture
def run_aggregate(tmp_path):
    def invoke_command(text, options="", name="lists.csv"):
        (tmp_path / name).write_text(text)
        return CliRunner().invoke(main, ["aggregate", str(tmp_path / name), *options.split()])

    return invoke_command


@pytest.fixture
def aggregate_json(run_aggregate):
    def invoke_command(text, options="", name="lists.csv"):
        result = run_aggregate(text, f"{options} --json", name)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return invoke_command


def get_order(output):
    return "".join(item["name"] for item in output["items"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (BY_ROW, "--kind ranks"),
        (BY_ROW.replace(",", ";").replace("voter", ""), "--kind ranks"),
        ("x,b,a,c,d\ny,a,b,c,d\nz,b,c,d,a\n", "--kind orders --no-header --names column_1"),
        (BY_COLUMN, "--kind ranks"),
        ("a,b,c,d,voter\n2,1,3,4,x\n1,2,3,4,y\n4,1,2,3,z\n", "--kind ranks"),
        (
            "item,x,y,z\na,.7,9,-4\nb,.9,8,-1\nc,.2,7,-2\nd,.1,6,-3\n",
            "--kind scores --lists columns",
        ),
        ("x,y,z\nb,a,b\na,b,c\nc,c,d\nd,d,a\n", "--kind orders --lists columns"),
        ("p,q,r,s,who\nb,a,c,d,x\na,b,c,d,y\nb,c,d,a,z\n", "--kind orders --names who"),
    ],
)
def test_consensus_and_distances_do_not_depend_on_the_layout(aggregate_json, text, options):
    result = aggregate_json(text, options)
    assert [tuple(item.values()) for item in result["items"]] == [
        (1, "b", 8), (2, "a", 5), (3, "c", 4), (4, "d", 1)
    ]  # fmt: skip
    assert [(row["name"], row["distance"]) for row in result["lists"]] == [
        ("z", 2), ("y", 1), ("x", 0)
    ]  # fmt: skip
    assert result["cost"] == 3


def test_text_output_shows_items_lists_and_optimality(run_aggregate):
    result = run_aggregate(BY_ROW, "--kind ranks -m kemeny --top 1")
    assert [line.split()[:2] for line in result.stdout.splitlines() if line][:4] == [
        ["rank", "item"], ["1", "b"], ["list", "weight"], ["z", "1"]
    ]  # fmt: skip
    assert result.stdout.endswith("kemeny: 3 (proved optimal)\n")
    assert "3 lists (the table's rows) of 4 items" in result.stderr


def test_preflib_counts_and_absent_items(run_aggregate, aggregate_json):
    assert "--absent" in run_aggregate(PREFLIB, name="poll.soi").stderr
    assert get_order(aggregate_json(PREFLIB, name="poll.soi")) == "ab"
    last = aggregate_json(PREFLIB, "--absent last", name="poll.soi")
    assert get_order(last) == "ba"
    assert [(row["weight"], row["items"]) for row in last["lists"]] == [(1, 2), (2, 1)]


def test_weights_and_ignored_columns(aggregate_json):
    assert get_order(aggregate_json(BY_ROW, "--kind ranks --weights 1,1,9")) == "bcda"
    assert get_order(aggregate_json("a,b,w\n1,2,1\n2,1,5\n", "--kind ranks --weights w")) == "ba"
    assert get_order(aggregate_json(BY_ROW, "--kind ranks --ignore a,c")) == "bd"
    assert get_order(aggregate_json("id,a,b\n1,9,8\n2,7,6\n", "--kind scores")) == "ab"


@pytest.mark.parametrize(
    ("base", "option"),
    [
        ("-m mc4", "--teleport 0.5"),
        ("-m borda", "--tie-penalty 1"),
        ("-m kemeny", "--ties"),
        ("-m borda", "--no-ties"),
        ("-m kemeny", "--time-limit 0"),
        ("-m random_dictator", "--seed 3"),
    ],
)
def test_method_options_take_effect(aggregate_json, base, option):
    cycle = "a,b,c,d,e\n1,2,3,4,4\n3,1,2,4,4\n2,3,1,4,4\n"
    base = f"--kind ranks {base}"
    assert (
        aggregate_json(cycle, base)
        == aggregate_json(cycle, f"{base} --jobs 1")
        != aggregate_json(cycle, f"{base} {option}")
    )


def test_item_names_keep_their_raw_text(aggregate_json):
    result = aggregate_json(
        "x,y\n007,007\n7,7\nNA,\n", "--kind orders --lists columns --absent last"
    )
    assert [item["name"] for item in result["items"]] == ["007", "7"]


def test_help_lists_every_method():
    text = CliRunner().invoke(main, ["aggregate", "--help"]).stdout
    assert [method for method in METHODS if method not in text] == []


@pytest.mark.parametrize(
    ("text", "options", "name", "message"),
    [
        (BY_ROW, "", "a.csv", "--kind ranks"),
        (BY_ROW, "--kind ranks -m best", "a.csv", "method must be one of"),
        (BY_ROW, "--kind ranks --ignore e", "a.csv", "no column 'e'"),
        (BY_ROW, "--kind ranks --weights w", "a.csv", "neither a column nor numbers"),
        (BY_ROW, "--kind ranks --weights 1,2", "a.csv", "each of the 3 lists"),
        (BY_COLUMN, "--kind ranks --lists columns --weights x", "a.csv", "one number per list"),
        ("a,b\n1,2\n2nd,1\n1,2\n", "--kind ranks", "a.csv", "line 3, column 'a'"),
        ("who,a\nx,1\n", "--kind ranks --ignore a", "a.csv", "has no ranks"),
        ("a,b\nb,a\n", "--kind orders", "a.csv", "--no-header"),
        ("a,b\n1,skip\n1,skip\n2,1\n", "--kind ranks", "a.csv", "--na-values"),
        ("a,b,c\n1,2,0\n0,1,2\n", "--kind ranks", "a.csv", "'c': rank 0 is ambiguous"),
        ("a,b,c\n1,2,-9\n3,1,2\n", "--kind ranks", "a.csv", "--na-values=-9"),
        ("s1,s2\na,b\nc,c\n", "--kind orders", "a.csv", "--lists columns"),
        ("s1,s2\na,b\nb,c\nc,a\nd,e\ne,f\n", "--kind orders", "a.csv", "--lists columns"),
        ("id,r\n1,a b\n2,b a\n", "--kind orders --absent last", "a.csv", "--item-separator"),
        ("id,r\n1,a=b>c\n2,c>b>a\n", "--kind orders", "a.csv", "--item-separator"),
        ("p,q,r\nx,y,a|b\ny,x,b|a\n", "--kind orders", "a.csv", "'r' holds whole rankings"),
        (BY_ROW, "--kind ranks --item-count 3", "a.csv", "item_count"),
        (BY_ROW + ",1,2,3,4\n", "--kind ranks", "a.csv", "line 5 has no name in column 'voter'"),
        ("x,y\na,b\nb,b\n", "--kind orders --lists columns", "a.csv", "list 'y' contains 'b' 2"),
        (PREFLIB, "--kind scores", "a.soi", "applies only to tables"),
    ],
)
def test_invalid_input_prints_one_error_line(run_aggregate, text, options, name, message):
    result = run_aggregate(text, options, name)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_small_score_is_not_rounded_to_zero(run_aggregate):
    assert "2.79397E-8" in run_aggregate("a,b\n1,2\n", "--kind ranks -m rra --weights 30").stdout


RANKS = ["a,b,c,d", "2,1,3,4", "1,2,3,4", "4,1,2,3"]
ORDERS = ["Rank 1,Rank 2,Rank 3,Rank 4", "b,a,c,d", "a,b,c,d", "b,c,d,a"]
SCORES = ["a,b,c,d", ".7,.9,.2,.1", "9,8,7,6", "-4,-1,-2,-3"]
METADATA = {
    "counter": ["Teilnehmer", "1", "2", "3"],
    "voter": ["Voter", "3", "1", "2"],
    "id": ["RespondentID", "9001", "9007", "9004"],
    "email": ["Email", "x@e.org", "y@e.org", "z@e.org"],
    "time": ["Submitted", "2024-05-01 10:00", "2024-05-01 10:00", "2024-05-02 09:30"],
    "epoch": ["timestamp", "1714557600", "1714557600", "1714642200"],
    "remarks": ["Remarks", "", "late", ""],
    "no remarks": ["Comments", "", "", ""],
    "precinct": ["Precinct", "North", "North", "South"],
}


@pytest.mark.parametrize("kind", ["ranks", "orders", "scores"])
@pytest.mark.parametrize("name", METADATA)
def test_identifiers_dates_and_remarks_are_not_data(aggregate_json, kind, name):
    rows, column = {"ranks": RANKS, "orders": ORDERS, "scores": SCORES}[kind], METADATA[name]
    if (kind, name) == ("scores", "counter"):
        # Three ascending integers under an arbitrary name may be scores.
        column = ["No.", *column[1:]]
    pairs = zip(column, rows, strict=True)
    text = "".join(",".join(pair[::-1] if "remarks" in name else pair) + "\n" for pair in pairs)
    result = aggregate_json(text, f"--kind {kind}")
    assert [(item["name"], item["score"]) for item in result["items"]] == [
        ("b", 8), ("a", 5), ("c", 4), ("d", 1)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Date,No,Notes\n1,2,3\n2,3,1\n1,3,2\n", "--kind ranks", "DateNotesNo"),
        ("item,x,y,z\na,1,1,2\nb,2,2,1\nc,3,3,3\n", "--kind ranks", "abc"),
        ("a,b,c\n1,2,4\n2,1,3\n1,3,4\n1,2,3\n3,1,2\n1,2,4\n", "--kind ranks", "abc"),
        ("item,x,y\na,1,1\nb,2,2\nc,2,3\nd,4,4\n", "--kind ranks", "abcd"),
        ("Voter,a,b\n1,1,2\n2,1,2\n2,2,1\n", "--kind ranks", "ab"),
        ("Rank10,Rank2,first choice\nc,b,a\nc,b,a\n", "--kind orders", "abc"),
        ("a,b,c\n1,2,0\n1,0,2\n1,2,0\n", "--kind ranks --absent last --na-values 0", "abc"),
        ("a,b\n1,skip\n1,skip\n2,1\n", "--kind ranks --absent last --na-values skip", "ab"),
        ('p,q\n"NA",a\n"NA",a\na,NA\n', "--kind orders", "NAa"),
        ("a,b,c,Age\n1,2,3,31\n2,1,3,45\n1,2,3,45\n", "--kind ranks", "abc"),
        ("a,b,CarID\n1,2,3\n1,2,3\n", "--kind ranks --keep CarID", "abCarID"),
        ("a,b,c\n1,2,0\n1,0,0\n2,1,3\n", "--kind ranks --absent last", "abc"),
        ("a,b,c\n1,0,2\n2,0,1\n1,0,2\n", "--kind ranks --zero-based", "bac"),
        ("p,q,r\na,b,NA\na,,\nb,a,N/A\n", "--kind orders", "ab"),
        ("p,q,r\na,b,none\na,none,none\n", "--kind orders --na-values none", "ab"),
        ("p,q,r\na,b,undervote\na,Undervote,undervote\n", "--kind orders", "ab"),
        ("p,q\n1,2.0\n2,1.0\n1,\n", "--kind orders --absent last", "12"),
        ("ID,Ranking\n1,a;b;c;\n2,a;c;b;\n3,b;a;c;\n", "--kind orders", "abc"),
        ('ID,Ranking\n1,"a, b, c"\n2,"a, c, b"\n3,"b, a, c"\n', "--kind orders", "abc"),
        ("id,Ranking\n1,a>b>c\n2,a > c > b\n3,b > a > c\n", "--kind orders", "abc"),
        ("id,r\n1,a/b\n2,a/b\n", "--kind orders --item-separator /", "ab"),
        ("id,vote\n1,a\n2,b\n3,a\n", "--kind orders --absent last", "ab"),
        ("p,q\nFig,a b\nFIG,a\u00a0b\nFig,a b\n", "--kind orders", "Figa b"),
        ("p,q\nFig,FIG\nFig,FIG\n", "--kind orders", "FigFIG"),
        ("Fig,FIG,b\n1,,2\n,1,2\n", "--kind ranks", "Figb"),
        ("Rank,s1,s2\n1,a,a\n2,b,c\n3,c,b\n4,d,d\n", "--kind orders --lists columns", "abcd"),
    ],
)
def test_items_are_read_as_the_file_means_them(run_aggregate, text, options, expected):
    result = run_aggregate(text, f"{options} --json")
    assert result.exit_code == 0, result.stderr
    assert get_order(json.loads(result.stdout)) == expected


def test_notes_name_each_reinterpretation(run_aggregate):
    notes = run_aggregate("id,p,q\n1,Fig,b\n2,FIG,NA\n3,b,Fig\n4,,\n", "--kind orders").stderr
    assert "no item is ranked by 1 list(s), such as '4'" in notes
    for expected in "'FIG' as 'Fig'", "'NA' as an unused rank", "column 'id' is not data":
        assert expected in notes


def test_padding_in_a_typed_file_is_absent(tmp_path):
    pl.DataFrame({"p": ["a", "b", "a"], "q": ["b", "", "NA"]}).write_parquet(tmp_path / "a.parquet")
    arguments = ["aggregate", str(tmp_path / "a.parquet"), "--kind", "orders", "--json"]
    assert get_order(json.loads(CliRunner().invoke(main, arguments).stdout)) == "ab"


@pytest.mark.parametrize(("text", "options"), [(PREFLIB, []), ("a,b\n1,2\n", ["--kind", "ranks"])])
def test_standard_input(text, options):
    result = CliRunner().invoke(main, ["aggregate", "-", "--json", *options], input=text)
    assert get_order(json.loads(result.stdout)) == "ab"


def test_item_count_equals_naming_every_item(aggregate_json):
    options = "--kind orders --lists columns -m rra --item-count 6000"
    result = aggregate_json("s1,s2\nG1,G2\nG2,G1\nG3,G7\n", options)
    orders, items = [["G1", "G2", "G3"], ["G2", "G1", "G7"]], [f"G{i}" for i in range(6000)]
    expected = nc.aggregate_ranks(orders=orders, items=items, method="rra").scores
    assert [item["score"] for item in result["items"]] == expected[[1, 2, 3, 7]].tolist()


def test_tied_kemeny_orders_are_reported(run_aggregate, aggregate_json):
    cycle, options = "a,b,c\n1,2,3\n3,1,2\n2,3,1\n", "--kind ranks -m kemeny"
    assert "other orders are equally good" in run_aggregate(cycle, options).stdout
    assert aggregate_json(cycle, options)["is_unique"] is False
    assert aggregate_json(BY_ROW, options)["is_unique"] is True
