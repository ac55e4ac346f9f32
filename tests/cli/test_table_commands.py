"""clean, rank, select and audit."""

import csv
import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import noisecore as nc
from noisecore.base.selector import Selector
from noisecore.cli import main
from noisecore.cli.common.methods import FILTERS, SELECTORS
from noisecore.filters.base import RowFilter
from tests.cli.commands import get_error, run_command, run_json

X, Y = nc.datasets.make_defects(300, 4, faulty=0.3, flip=0.1, random_state=0)
METRICS = ["loc", "branches", "effort", "calls"]
TABLE = pl.DataFrame(X, METRICS).select(
    pl.Series("file", [f"src/é{i}.c" for i in range(len(Y))]),
    pl.all(),
    pl.Series("team", np.where(X[:, 0] % 2, "ui", "core")),
    pl.Series("n", Y * (1 + np.arange(len(Y)) % 7)),
    pl.Series("bug", np.where(Y, "yes", "no")),
)
FEATURES = [*METRICS, "team"]
COMMANDS = ["rank", "clean -o out.csv", "select -o out.csv", "audit --drop-duplicates -o out.csv"]


@pytest.fixture(autouse=True)
def write_input_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")


def get_scores(line):
    return {feature["name"]: feature["score"] for feature in run_json(line)["features"]}


def write_separable_table():
    """The default filter removes rows only where the classes do not overlap."""
    is_faulty = Y ^ (np.arange(len(Y)) % 20 == 0)
    TABLE.with_columns(
        pl.col("loc", "branches").clip(0, 20) + 100 * pl.Series(is_faulty)
    ).write_csv("t.csv")


def read_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "noisecore", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in result.stdout for name in ("audit", "clean", "rank", "select"))
    assert not any(name in result.stderr for name in ("numpy", "polars", "sklearn"))


def test_every_public_filter_and_selector_is_a_method():
    public = {name: getattr(nc, name) for name in nc.__all__ if name[0].isupper()}
    for base, methods in ((RowFilter, FILTERS), (Selector, SELECTORS)):
        names = {name for name, cls in public.items() if issubclass(cls, base)}
        assert names == {spec.class_name for spec in methods.values()}


@pytest.mark.parametrize("method", SELECTORS)
def test_every_selector_ranks_all_features(method):
    target = "n" if method == "rrelieff" else "bug"
    features = run_json(f"rank t.csv -m {method} -t {target}")["features"]
    assert sorted(feature["name"] for feature in features) == sorted(FEATURES)
    assert [feature["rank"] for feature in features] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("method", FILTERS)
def test_kept_and_flagged_rows_are_exactly_the_input(method):
    if method == "label-noise":
        write_separable_table()
    settings = "--set contamination=0.05" if method == "outlier" else ""
    output = run_json(f"clean t.csv -m {method} {settings} -o kept.csv --flagged flagged.csv")
    rows, kept, flagged = (read_rows(f"{name}.csv") for name in ("t", "kept", "flagged"))
    assert (output["rows"], output["kept"]) == (300, len(kept) - 1)
    assert output["removed"] == len(flagged) - 1 > 0
    assert output["removed"] == sum(counts["removed"] for counts in output["classes"].values())
    assert sorted(kept + [row[: TABLE.width] for row in flagged[1:]]) == sorted(rows)
    reasons = pl.read_csv("flagged.csv")
    assert reasons["score"].is_sorted(descending=True)
    assert reasons["file"].equals(TABLE["file"][reasons["row"]])
    assert reasons["source"].to_list() == [f"t.csv, line {row + 2}" for row in reasons["row"]]


def test_commands_match_the_library():
    selector = nc.ReliefF(n_neighbors=3, n_samples=50, random_state=7).fit(TABLE[FEATURES], Y)
    expected = dict(zip(FEATURES, selector.feature_importances_, strict=True))
    assert get_scores("rank t.csv --neighbors 3 --samples 50 --seed 7 --jobs 1") == expected
    assert get_scores("rank t.csv --set n-neighbors=3 --set n_samples=50 --seed 7") == expected

    row_filter = nc.MultiplePartitioningFilter(
        ["c45", "one_r"], 3, 4, balance=False, max_class_fraction=0.1, random_state=0
    )
    kept, _ = row_filter.fit_resample(TABLE[FEATURES], Y)
    run_command(
        "clean t.csv -m multiple-partitioning --set learners=c45,one_r --set balance=false "
        "--partitions 3 --level 4 --max-class-fraction 0.1 -o out.parquet"
    )
    assert_frame_equal(pl.read_parquet("out.parquet")[FEATURES], kept)


def test_nested_selector_with_numeric_target():
    selector = nc.TuRF(nc.RReliefF(n_neighbors=3)).fit(TABLE[FEATURES], TABLE["n"])
    line = "rank t.csv -t n -m TuRF --set estimator=rrelieff --set estimator__n_neighbors=3"
    assert get_scores(line) == dict(zip(FEATURES, selector.feature_importances_, strict=True))
    assert "standard_error" in run_command("rank t.csv --samples 20").stdout
    assert "p_value" in run_command("rank t.csv -m permutation --set n_permutations=20").stdout


def test_ranking_and_flags_do_not_depend_on_the_file_format():
    text = Path("t.csv").read_text(encoding="utf-8")
    header, *lines = text.splitlines(keepends=True)
    declarations = "".join(f"@attribute {name} real [0, 9]\n" for name in METRICS)
    keel = (
        f"@relation t\n@attribute file string\n{declarations}@attribute team {{ui, db, core}}\n"
        "@attribute n integer\n@attribute bug {yes, no}\n@outputs bug\n@data\n"
    )
    variants = {
        "european.csv": TABLE.write_csv(separator=";", decimal_comma=True).encode("cp1252"),
        "wide.tsv": TABLE.write_csv(separator="\t").encode("utf-16"),
        "padded.csv": ("Title\n\n" + text.replace(",", " , ").replace("yes", "YES", 9)).encode(),
        "compressed.csv.gz": gzip.compress(text.encode()),
        "keel.dat": (keel + "".join(lines).replace(",", ", ")).encode(),
        "1.csv": "".join([header, *lines[:100], "\n", header, *lines[100:200]]).encode(),
        "2.csv": "".join([header, *lines[200:]]).encode(),
    }
    for name, content in variants.items():
        Path(name).write_bytes(content)
    TABLE.write_parquet("t.parquet")
    TABLE.write_excel("t.xlsx")

    def get_scores_and_flagged_rows(files):
        run_command(f"clean {files} --flagged flagged.parquet")
        return get_scores(f"rank {files}"), pl.read_parquet("flagged.parquet")["row"].to_list()

    expected = get_scores_and_flagged_rows("t.csv")
    for files in [*list(variants)[:-2], "1.csv 2.csv", "t.parquet", "t.xlsx"]:
        assert get_scores_and_flagged_rows(files) == expected, files


def test_excluded_columns_are_reported_and_overridable():
    result = run_command("rank t.csv")
    assert "'file' is not used" in result.stderr and "'n' is not used" in result.stderr
    assert next(iter(get_scores("rank t.csv --keep n"))) == "n"
    assert set(get_scores("rank t.csv --ignore LOC,team --ignore *s")) == {"effort"}
    assert get_scores("rank t.csv --categorical loc") != get_scores("rank t.csv")
    assert list(get_scores("rank t.csv --top 2")) == list(get_scores("rank t.csv"))[:2]


def test_positive_binarizes_the_target():
    assert get_scores("rank t.csv -t n --positive >0") == get_scores("rank t.csv")
    assert run_json("audit t.csv -t n --positive >=2")["classes"]["n>=2"] == (TABLE["n"] >= 2).sum()
    TABLE.with_columns(kind=pl.format("k{}", "n")).write_csv("kinds.csv")
    assert list(run_json("audit kinds.csv -t kind --positive K1")["classes"]) == ["not k1", "k1"]


def test_count_target_requires_positive_or_categorical():
    TABLE.rename({"n": "bugs"}).write_csv("t.csv")
    assert "--positive '>0'" in get_error("rank t.csv -m relieff -t bugs")
    assert len(run_json("audit t.csv -t bugs --categorical bugs")["classes"]) == 8


def test_format_options():
    Path("no_header.csv").write_text("1,234;a\n5;b\n7;b\n")
    assert "--no-header" in get_error("audit no_header.csv")
    assert "may be 1234 or 1.234" in get_error("audit no_header.csv --no-header")
    assert run_json("audit no_header.csv --no-header --decimal ,")["rows"] == 3
    TABLE.write_excel("t.xlsx")
    assert "no sheet 'x'" in get_error("audit t.xlsx --sheet x")


def test_reading_options():
    content = "title\n// note\nx,名,y\n1,'a,b',p\n-9,c,q\n3,c,q\n4,c,-9\n"
    Path("t.csv").write_bytes(content.encode("gbk"))
    options = "--encoding gbk --skip-rows 1 --comment // --quote-char ' --na-values -9,-99"
    output = run_json(f"audit t.csv {options}")
    assert (output["rows"], output["unlabelled"], output["missing"]) == (3, 1, {"x": 1})


def test_dash_is_standard_input_and_output():
    arguments = ["audit", "-", "--drop-duplicates", "-o", "-", "--json"]
    result = CliRunner().invoke(main, arguments, input="x,y\n1,a\n2,b\n1,a\n")
    assert result.stdout == "x,y\n1,a\n2,b\n" and '"removed": 1' in result.stderr


def test_row_weights_are_passed_to_the_filter():
    arff_header = "@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n"
    weights = np.where(X[:, 0] > np.median(X[:, 0]), 1, 20 * Y + 0.1)
    rows = [f"{x},{y},{{{w}}}\n" for x, y, w in zip(X[:, 2], Y, weights, strict=True)]
    Path("w.arff").write_text(arff_header + "".join(rows))
    run_command("clean w.arff -m classification -o out.arff")
    kept = nc.ClassificationFilter(random_state=0).fit(X[:, [2]], Y, weights).sample_indices_
    unweighted = nc.ClassificationFilter(random_state=0).fit(X[:, [2]], Y).sample_indices_
    assert not np.array_equal(kept, unweighted)
    assert Path("out.arff").read_text() == arff_header + "".join(rows[i] for i in kept)


def test_rank_orders_all_features_with_a_greedy_method():
    ranking = nc.InformationSelector(1.0, method="jmi").fit(TABLE[FEATURES], Y).ranking_
    assert list(get_scores("rank t.csv -m jmi")) == [FEATURES[i] for i in ranking.argsort()]


def test_select_copies_non_feature_columns():
    best = list(get_scores("rank t.csv --ignore team"))[:2]
    assert run_json("select t.csv --top 2 --ignore team -o out.csv")["selected"] == best
    assert_frame_equal(pl.read_csv("out.csv"), TABLE.drop(set(METRICS) - set(best)))
    assert len(run_json("select t.csv --top 0.8 -o out.csv")["selected"]) == 4


def test_audit_drops_rows():
    Path("t.csv").write_text("x,y\n1,a\n1,b\n2,a\n2,a\n3,b\n")
    assert (
        "2 (40.0%) in 1 group(s); the first is t.csv, line 2" in run_command("audit t.csv").stdout
    )
    run_command("audit t.csv --drop-inconsistent -o out.csv")
    assert Path("out.csv").read_text() == "x,y\n2,a\n2,a\n3,b\n"
    assert run_json("audit t.csv --drop-inconsistent --drop-duplicates -o out.csv")["kept"] == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_extreme_value_is_reported_with_its_location(command):
    TABLE.with_columns(TABLE["loc"].clone().scatter(5, 1e12)).write_csv("t.csv")
    assert "t.csv, line 7, column 'loc': 1e+12 dominates" in run_command(f"{command} t.csv").output


def test_progress_is_shown_only_on_request():
    assert "ReliefF" in run_command("rank t.csv -m relieff --progress").stderr
    assert "ReliefF" not in run_command("rank t.csv -m relieff").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rank t.csv -t bugg", "no column 'bugg'; did you mean 'bug'?"),
        ("rank t.csv --ignore efort", "did you mean 'effort'?"),
        ("rank t.csv --ignore loc --keep loc", "both ignore (--ignore) and keep (--keep)"),
        ("rank t.csv -m relieff -t effort", "is continuous"),
        ("rank t.csv -t file", "too many for class labels"),
        ("rank t.csv -t n --positive >99", "no row"),
        ("rank t.csv --positive yess", "did you mean 'yes'?"),
        ("rank t.csv --ignore *", "no feature column remains"),
        ("rank t.csv -m relieff --set n_neighbours=3", "did you mean 'n_neighbors'?"),
        ("rank t.csv --set n_neighbors=few", "n_neighbors must be an integer"),
        ("rank t.csv --set random_state=1", "--seed"),
        ("rank t.csv --neighbors 2 --set n_neighbors=3", "twice"),
        ("rank t.csv -m releif", "did you mean 'relieff'?"),
        ("rank t.csv -m rrelieff", "a numeric target is required"),
        ("rank absent.csv", "does not exist"),
        ("clean t.csv -o t.csv", "never overwritten"),
        ("clean t.csv -m classification --level 3", "--level does not apply"),
        ("clean t.csv --level many", "neither a count"),
        ("audit t.csv -o out.csv", "--drop-inconsistent"),
    ],
)
def test_invalid_option_prints_one_error_line(line, message):
    assert message in get_error(line)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("1,1,inf,1,ui,0,no", "line 302, column 'effort' contains infinity"),
        ("1,1,lots,1,ui,0,no", "line 302, column 'effort': 'lots' is not a number"),
    ],
)
def test_invalid_value_is_located_and_leaves_outputs_unchanged(command, fields, message):
    Path("t.csv").write_text(TABLE.write_csv() + f"x.c,{fields}\n", encoding="utf-8")
    Path("out.csv").write_text("old")
    assert message in get_error(f"{command} t.csv")
    assert Path("out.csv").read_text() == "old"


def test_clean_on_jira_data(shared):
    path = shared / "data/defect/jira/groovy-1_5_7.csv"
    output = run_json("clean --target HeuBug --ignore RealBug,RealBugCount", path)
    assert list(output["left_out"]) == ["File", "HeuBugCount"]
    assert len(output["features"]) == 65 and list(output["classes"]) == ["FALSE", "TRUE"]


def test_clean_and_rank_on_jm1_and_jit_szz(shared):
    jm1 = shared / "data/defect/nasa-original/JM1.arff"
    kept = run_json("clean -m classification -o out.arff", jm1)["kept"]
    assert nc.read_table("out.arff").height == kept < 10_878
    assert len(run_json("rank", jm1)["features"]) == 21
    output = run_json("rank -t buggy_RA --samples 500", *(shared / "data/defect/jit-szz").iterdir())
    assert (output["rows"], len(output["features"])) == (126_526, 14)
