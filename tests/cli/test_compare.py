"""compare and study."""

import shlex

import numpy as np
import polars as pl
import pytest

import noisecore as nc
from tests.cli.commands import get_error, run_command, run_json
from tests.shared_data import load_paper_jm1

X, Y = nc.datasets.make_defects(300, 3, faulty=0.3, flip=0.1, random_state=0)
TABLE = pl.DataFrame(X, ["loc", "NUM_OPERATORS", "calls"]).with_columns(
    bug=pl.Series(np.where(Y, "yes", "no"))
)
DEFAULT_NAMES = ("no filter", "label-noise-soft", "multiple-partitioning-23", "auto")
FAST_OPTIONS = "-m classification --set n_folds=2 --learners c45,one-r"


@pytest.fixture(autouse=True)
def write_input_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")


def compare_in_python(learners=("c45", "one_r"), **options):
    filters = options.pop("filters", {"classification": nc.ClassificationFilter(n_folds=2)})
    options = {"random_state": 0} | options
    result = nc.compare_filters(X, TABLE["bug"], filters, learners, **options).to_dict()
    # The command recommends a shell command instead of Python code.
    return {key: value for key, value in result.items() if key not in ("command", "verdict")}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--folds 2 --seed 3 --alpha 0.01", {"cv": 2, "random_state": 3, "alpha": 0.01}),
        ("--test-size 0.4 --positive NO", {"test_size": 0.4, "pos_label": "no"}),
        (
            "--folds 2 --cost-ratios 2.5,8 --decision cheapest",
            {"cv": 2, "cost_ratios": [2.5, 8], "decision": "cheapest"},
        ),
    ],
)
def test_command_matches_compare_filters(flags, options):
    assert (
        run_json(f"compare t.csv {FAST_OPTIONS} {flags}").items()
        >= compare_in_python(**options).items()
    )


def test_methods_levels_and_learners():
    flags = "-m ensemble:5,0.6 -m iterative-partitioning:1 --learners naive-bayes,forest"
    output = run_json(f"compare t.csv {flags} --set n_folds=2 --test-size 0.5 --decision likeliest")
    assert list(dict.fromkeys(row["filter"] for row in output["costs"])) == [
        "no filter",
        "ensemble-5",
        "ensemble-0.6",
        "iterative-partitioning-1",
    ]
    assert {row["learner"] for row in output["costs"]} == {"naive_bayes", "forest"}


def test_test_file_and_group_options():
    TABLE[:200].write_csv("old.csv")
    TABLE[200:].write_csv("new.csv")
    expected = compare_in_python(cv=[(range(200), range(200, 300))])
    assert run_json(f"compare old.csv --test new.csv {FAST_OPTIONS}").items() >= expected.items()
    teams = (np.arange(300) % 4).astype(str)
    TABLE.with_columns(team=teams).write_csv("teams.csv")
    output = run_json(f"compare teams.csv -t bug --group team --folds 2 {FAST_OPTIONS}")
    assert output.items() >= compare_in_python(cv=2, groups=teams).items()


def test_binarized_count_is_the_positive_class():
    TABLE.with_columns(bug=Y * (1 + np.arange(300) % 5)).write_csv("t.csv")
    assert run_json(f"compare t.csv {FAST_OPTIONS} --folds 2 --positive >0")["pos_label"] == "bug>0"


def test_default_output_shows_baselines_and_ends_with_the_conclusion():
    result = run_command("compare t.csv --test-size 0.5 --details")
    for expected_text in (*DEFAULT_NAMES, "boosting", "logistic", "always yes", "AUC", "ANOVA"):
        assert expected_text in result.stdout
    assert result.stdout.splitlines()[-1].endswith("train on the table as it is.")
    assert "'yes' is the positive class" in result.stderr


def test_time_effort_and_true_labels_skip_unlabelled_rows_and_are_no_features():
    days, truth = np.random.default_rng(0).permutation(300), Y ^ (np.arange(300) % 7 == 0)
    table = TABLE.with_columns(day=days, truth=truth.astype(bool), truth_count=truth * 1)
    pl.concat(
        [table[:1].with_columns(bug=None, day=None), table], how="vertical_relaxed"
    ).write_csv("t.csv")
    flags = "--time day --gap 9 --effort loc*calls,NUM_* --true-labels truth --scoring f1,roc_auc"
    expected = compare_in_python(
        time=days,
        gap=9,
        effort=X[:, 0] * X[:, 2] + X[:, 1],
        true_labels=np.where(truth, "yes", "no"),
        scoring=["f1", "roc_auc"],
        cv=2,
    )
    output = run_json(f"compare t.csv -t bug --folds 2 {FAST_OPTIONS} {flags}")
    assert output.items() >= expected.items()


def test_leave_one_file_out():
    TABLE[:100].write_csv("a.csv")
    TABLE[100:].write_csv("b.csv")
    output = run_json(f"compare a.csv b.csv --leave-one-out {FAST_OPTIONS}")
    assert [split["test_rows"] for split in output["splits"]] == [100, 200]


@pytest.mark.parametrize(
    ("method", "output_name", "feature_count"),
    [
        ("ensemble:3", "cleaned.csv", 3),
        ("label-noise:soft", "cleaned.csv", 3),
        ("relieff:1", "selected.csv", 1),
        ("label-noise:soft+auto:1", "selected.csv", 1),
        ("classification+relieff:1", "selected.csv", 1),
    ],
)
def test_the_last_line_is_a_command_that_applies_the_best_treatment(
    method, output_name, feature_count, monkeypatch
):
    monkeypatch.setattr(
        "noisecore.evaluation.compare.select_best_treatment",
        lambda effects: effects["treatment"][0],
    )
    TABLE.with_columns(**{"the day": np.arange(300) // 9}).write_csv("t.csv")
    arguments = f"compare t.csv -t bug -m {method} --learners c45 --test-size 0.3 --time"
    last_line = run_command(arguments, "the day").stdout.splitlines()[-1]
    for command in last_line.split(" && "):
        output = run_json(*shlex.split(command)[1:])
        assert len(output["features"]) == 3
    table = pl.read_csv(output_name)
    assert len(set(table.columns) & set(TABLE.columns[:3])) == feature_count
    assert (table.height == 300) == (method == "relieff:1")


def test_verified_sheet_gives_verified_labels():
    run_command("review t.csv -o sheet.csv")
    sheet = pl.read_csv("sheet.csv", infer_schema=False)
    sheet.with_columns(verified_label=pl.lit("yes")).write_csv("sheet.csv")
    output = run_json(
        f"compare t.csv --verified sheet.csv --folds 2 --cost-ratios 1 {FAST_OPTIONS}"
    )
    positive_count = Y.sum() + (sheet["label"] == "no").sum()
    assert positive_count > Y.sum()
    assert output["summary"][-2]["cost"] == pytest.approx(positive_count / 300)


def test_time_ordered_effort_aware_report_on_real_changes(shared):
    flags = (
        "--time commitdate --gap 90d --effort la*lt*nf,ld*lt*nf -m relieff:3 --learners logistic"
    )
    output = run_json(f"compare {flags}", shared / "data/defect/jit-kamei/columba.csv")
    for split in output["splits"]:
        gap = np.datetime64(split["test_start"]) - np.datetime64(split["train_end"])
        assert gap > np.timedelta64(90, "D")
    smallest, largest = (row["score"] for row in output["baselines"][:2])
    assert len(output["splits"]) == 5 and smallest > 0.5 > 0.1 > largest


def test_three_classes_are_compared_by_error_rate():
    TABLE.with_columns(bug=pl.Series(np.array(list("abc"))[Y + (X[:, 0] > 20)])).write_csv("t.csv")
    text = run_command(f"compare t.csv {FAST_OPTIONS} --folds 2").stdout
    assert text.startswith("Error rate") and "always c" in text and "ANOVA" not in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare t.csv -m ensembel", "did you mean 'ensemble'"),
        ("compare t.csv -m ensemble:x", "needs comma-separated numbers"),
        ("compare t.csv -m ensemble -m ensemble", "twice"),
        ("compare t.csv --set level=3", "needs a --method"),
        ("compare t.csv --learners forrest", "did you mean 'forest'"),
        ("compare t.csv --cost-ratios 0", "cost ratio"),
        ("compare t.csv --folds 2 --test-size 0.5", "pass only one of"),
        ("compare t.csv --test t.csv", "fewer than two classes"),
        ("compare t.csv --group bug", "cannot be the target"),
        ("compare t.csv -m relieff+ensemble", "FILTER+SELECTOR"),
        ("compare t.csv -m ensemble --set levl=3", "did you mean 'level'"),
        ("compare t.csv -m label-noise:sotf", "action"),
        ("compare t.csv --learners sklearn.svm.SVR", "class of a classifier"),
        ("compare t.csv --effort bug", "cannot be the target"),
        ("compare t.csv --true-labels loc", "line 2, column 'loc': --true-labels needs one of"),
        ("compare t.csv --gap 3d", "requires time"),
        ("compare t.csv --time loc --gap soon", "such as 12h"),
        ("compare t.csv --leave-one-out", "several files"),
        ("study t.csv --ignore NUM_OPERATORS", "NASA"),
    ],
)
def test_invalid_input_prints_one_error_line(line, message):
    assert message in get_error(line)


def test_the_study_prepares_its_table_and_prints_nine_tables():
    distinct = TABLE.unique(TABLE.columns[:3], keep="none", maintain_order=True)
    distinct = distinct.filter(pl.col("NUM_OPERATORS") != 0)
    conflict = distinct[:1].with_columns(bug=pl.col("bug").replace({"yes": "no", "no": "yes"}))
    unmeasured = distinct[1:3].with_columns(NUM_OPERATORS=pl.Series([0.0, None]))
    table = pl.concat([distinct, conflict, unmeasured])
    table.insert_column(0, pl.Series("HALSTEAD_EFFORT", np.arange(len(table)) % 9)).write_csv(
        "t.csv"
    )
    text = run_command("study t.csv --seeds 2").stdout
    assert text.startswith(f"{len(distinct) - 1} modules") and "3 metrics, mean of 2" in text
    assert all(f"Table {number}. " in text for number in range(1, 10))


def test_the_study_on_jm1_agrees_with_the_paper(shared):
    output = run_json("study --seeds 1", shared / "data/defect/nasa-original/JM1.arff")
    _, y = load_paper_jm1()
    assert (output["modules"], output["faulty"], len(output["metrics"])) == (len(y), y.sum(), 13)
    tables = {name: pl.DataFrame(rows) for name, rows in output["tables"].items()}
    costs = tables["3"].filter(cost_ratio=20)["cost"]
    assert costs[0] == pytest.approx(1.66, abs=0.18)
    assert tables["constants"].filter(filter="always Y")["cost"].round(2).to_list() == [0.81] * 4
    assert len(tables["1"]) == 19 and tables["1"]["total"][0] == pytest.approx(584, rel=0.2)
    mpf = tables["6"].filter(filter="mpf", cost_ratio=20)["estimate"].item()
    assert mpf == pytest.approx(costs[0] - costs[1:5].mean())
    assert tables["5"].filter(source="error")["df"].to_list() == [12, 12, 18, 15]
    assert tables["4"].filter(source="filters")["p_value"].max() < 1e-4
    assert output["outcomes"] == ["no gain"]
