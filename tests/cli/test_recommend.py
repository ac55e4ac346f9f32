import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import noisecore as nc
from noisecore.cli import main


@pytest.fixture
def run_recommend(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    labels = np.where((X[:, 0] > 0.5) ^ (rng.random(1000) < 0.15), "faulty", "clean")
    pl.DataFrame(X).with_columns(state=labels).write_csv(tmp_path / "table.csv")
    metadata = {"format": 1, "parameters": {}, "method_frequencies": {}}
    (tmp_path / "ranking.json").write_text(
        json.dumps(metadata | {"ranking": [["1nn", "kdn", 0.15, 1]]})
    )

    def invoke_command(options):
        options = options.replace(
            "CUSTOM_RANKING", f"--budget 1e6 --ranking {tmp_path / 'ranking.json'}"
        )
        arguments = ["recommend", str(tmp_path / "table.csv"), "-t", "state", *options.split()]
        return CliRunner().invoke(main, arguments)

    return invoke_command


def test_reports_the_best_workflow_with_and_without_elimination(run_recommend):
    text, output = (
        run_recommend("CUSTOM_RANKING").stdout,
        json.loads(run_recommend("CUSTOM_RANKING --json").stdout),
    )
    assert "among 2 of 2 workflows: kdn 15% + 1nn" in text and "elimination helps" in text
    assert output["best"] == output["with_elimination"] and output["best"]["method"] == "kdn"
    assert f"{output['without_elimination']['test_score']:.4f}" in text
    assert output["rows"] == 1000 and output["test_rows"] == pytest.approx(250, abs=2)


@pytest.mark.parametrize("option", ["--seed 1", "--metric balanced-accuracy", "--ignore column_1"])
def test_options_have_an_effect(run_recommend, option):
    baseline, changed = (
        json.loads(run_recommend(f"CUSTOM_RANKING --json {extra}").stdout) for extra in ("", option)
    )
    assert baseline["tried"] != changed["tried"]


def test_follows_the_built_in_ranking_within_the_budget(run_recommend):
    result = run_recommend("--budget 1e-9")
    first = nc.WorkflowRecommender.load().ranking_[0]
    assert f"workflows: {first.classifier}." in result.stdout
    assert "No workflow with elimination finished" in result.stdout
    assert "the time limit was reached" in result.stderr


@pytest.mark.parametrize("options", ["--budget 0", "--budget nan", f"--ranking {__file__}", "-t x"])
def test_invalid_input_prints_one_error_line(run_recommend, options):
    result = run_recommend(options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
