"""The accuracies that the example scripts print with ``--quick``."""

import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"


def run_example(script, shared):
    """Return the printed table rows, each as a list of fields."""
    main = runpy.run_path(str(EXAMPLES_DIRECTORY / script))["main"]
    result = CliRunner().invoke(main, [str(shared), "--quick"], catch_exceptions=False)
    lines = [line for line in result.output.splitlines() if line.startswith("|")]
    return [[field.strip() for field in line.strip("|").split("|")] for line in lines]


def get_column(rows, first_field, column_index):
    return [float(row[column_index]) for row in rows if row[0] == first_field]


def test_credit_ranking_exceeds_the_majority_baseline_with_fewer_columns(shared):
    rows = run_example("credit_ranking.py", shared)
    # One value per data set: German, Australian.
    assert get_column(rows, "majority class", 2) == pytest.approx([0.7, 0.555], abs=0.001)
    assert get_column(rows, "consensus", 2) == pytest.approx([0.722, 0.849], abs=0.01)
    assert get_column(rows, "consensus", 1) == [8, 8]


def test_variable_clusters_exceed_the_majority_baseline_with_fewer_columns(shared):
    rows = run_example("variable_clusters.py", shared)
    # One value per selection method: none, k-means, farthest first, EM.
    assert get_column(rows, "majority class", 3) == pytest.approx([0.676] * 4, abs=0.001)
    assert get_column(rows, "naive Bayes", 3) == pytest.approx([0.759, 0.74, 0.74, 0.74], abs=0.01)
    assert get_column(rows, "naive Bayes", 2) == pytest.approx([11, 6.2, 6.3, 6.2], abs=0.2)
