"""The selectors as ``noisecore select`` runs them."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from noisecore.cli import main


@pytest.mark.parametrize(
    "options",
    [
        *(f"{name} --top 2" for name in ("information-gain", "gain-ratio", "chi-square")),
        *(f"{name} --top 2" for name in ("fisher-score", "mrmr", "jmi", "cmim")),
        "fcbf",
        "cfs",
        "boruta --set max_iter=15",
        "hybrid --set rankers=gain_ratio,fisher_score --set cv=2 --set subset_sizes=1,2",
        "cluster --set method=em --set n_clusters=1",
        "bootstrap --set ranker=chi_square --set n_resamples=5",
    ],
)
def test_select_writes_the_relevant_columns(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 400))
    columns = {"a": a, "size": b, "kind": np.where(c > 0, "new", "old"), "d": d}
    pl.DataFrame({**columns, "bug": np.where(b + np.sign(c) > 0, "yes", "no")}).write_csv("t.csv")
    command = f"select t.csv --target bug -o out.csv --json --method {options}"
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 0, result.output
    assert sorted(json.loads(result.stdout)["selected"]) == ["kind", "size"]
    assert pl.read_csv("out.csv").columns == ["size", "kind", "bug"]


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Write t.csv, whose last row has no label, and return a function that runs a command."""
    monkeypatch.chdir(tmp_path)
    size, noise, jitter, error = np.random.default_rng(0).normal(size=(4, 400))
    columns = {"size": np.exp(3 * size), "copy": size + jitter, "noise": noise}
    labels = [*np.where(size + 0.3 * error > 0, "yes", "no").tolist()[:-1], None]
    pl.DataFrame({**columns, "team": np.arange(400) % 9, "bug": labels}).write_csv("t.csv")

    def run(command, exit_code=0):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == exit_code, result.output
        return result

    return run


def test_default_rank_reports_validation_and_reasons(run_command):
    result = json.loads(run_command("rank t.csv --group team --json --report r.html").stdout)
    assert {f["name"]: (f["decision"], f["redundant_with"]) for f in result["features"]} == {
        "size": ("selected", None),
        "copy": ("redundant", "size"),
        "noise": ("uninformative", None),
    }
    assert result["features"][0]["frequency"] == 1
    assert [point["size"] for point in result["validation"]["curve"]] == [1, 2, 3]
    assert "<td>redundant</td>" in Path("r.html").read_text(encoding="utf-8")
    assert "redundant with size" in run_command("rank t.csv").stdout


def test_select_to_stdout_keeps_unlabelled_rows_and_fixed_features(run_command):
    stdout = run_command("select t.csv --group team --set fixed_features=noise -o -").stdout
    output = pl.read_csv(stdout.encode())
    assert output.equals(pl.read_csv("t.csv").drop("copy"))


def test_unpredictable_target_gets_a_warning(run_command):
    assert "better than chance" in run_command("rank t.csv --ignore size,copy").stderr
    assert "better than chance" not in run_command("rank t.csv").stderr


@pytest.mark.parametrize(
    "option", ["--neighbors 5", "--samples 99", "--scaling quantile", "--set n_neighbors=5"]
)
def test_relief_option_without_method_means_relieff(run_command, option):
    assert json.loads(run_command(f"rank t.csv --json {option}").stdout)["method"] == "relieff"


def test_quantile_scaling_reveals_a_heavy_tailed_column(run_command):
    for scaling, expected in [("range", "copy"), ("quantile", "size")]:
        result = json.loads(run_command(f"rank t.csv --json --scaling {scaling}").stdout)
        assert result["features"][0]["name"] == expected


@pytest.mark.parametrize("options", ["-m jmi --group team", "-m auto --neighbors 5"])
def test_option_of_another_method_is_rejected(run_command, options):
    assert "does not apply to --method" in run_command(f"rank t.csv {options}", 2).stderr
