"""Run the 730 workflows on 50 UCI data sets, print a summary, and save the ranking.

    python -m benchmarks.workflow_study results.csv src/noisecore/workflows/ranking.json

An interrupted run resumes from the results file.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import sem

import noisecore as nc
from noisecore.workflows.ranking import PerformanceMatrix
from tests.shared_data import SHARED

MAX_ROWS = 1000
PAPER_METHODS = ["rf_oex", "tdwp", "ds"]


def load_datasets():
    with (SHARED / "data/MANIFEST.tsv").open(encoding="utf-8") as manifest:
        entries = list(csv.DictReader(manifest, delimiter="\t"))
    datasets = {}
    for entry in entries:
        if entry["path"].startswith(("uci/weka/", "uci/small/")):
            path = SHARED / "data" / entry["path"]
            frame = nc.read_table(path, header=False if path.suffix == ".dat" else None)
            label = entry["label_column"]
            label = label if label in frame.columns else frame.columns[-1]
            identifiers = entry["identifier_or_leak_columns"].removeprefix("id: ").split(",")
            features = frame.drop(label, *filter(None, identifiers))
            datasets[path.stem] = features, frame[label]
    return datasets


def format_points(values):
    return f"{100 * np.mean(values):.2f} +/- {100 * sem(values):.2f}"


def compute_held_out_gains(results):
    """Select on four folds, with and without elimination, and compare on the fifth."""
    gains = []
    for fold in results["fold"].unique():
        held_out = PerformanceMatrix.from_results(results.filter(pl.col("fold") == fold))
        training = PerformanceMatrix.from_results(results.filter(pl.col("fold") != fold))
        rows = [training.datasets.index(name) for name in held_out.datasets]
        accuracies = training.accuracy[rows]
        baseline = np.where(training.methods == "none", accuracies, -np.inf)
        best_indices = np.column_stack([accuracies.argmax(axis=1), baseline.argmax(axis=1)])
        selected_accuracies = np.take_along_axis(held_out.accuracy, best_indices, axis=1)
        gains += zip(
            held_out.datasets, selected_accuracies[:, 0] - selected_accuracies[:, 1], strict=True
        )
    by_dataset = pl.DataFrame(gains, schema=["dataset", "gain"], orient="row").group_by("dataset")
    return by_dataset.mean()["gain"].to_numpy()


def print_summary(results):
    """Print percentage points of accuracy: the mean over the data sets, and its standard error."""
    portfolios = {
        "no elimination": {"methods": [], "reduce": False},
        "all workflows": {"reduce": False},
        "competitive": {"min_frequency": 0},
        "reduced": {},
        "the paper's methods": {"methods": PAPER_METHODS, "min_frequency": 0},
    }
    evaluations = {k: nc.WorkflowRecommender(**v).evaluate(results) for k, v in portfolios.items()}
    baseline = evaluations["no elimination"]
    for name, result in evaluations.items():
        print(
            f"{name}: {result.portfolio_sizes.mean():.0f} workflows, "
            f"mean interval loss {format_points(result.mean_interval_losses)} "
            f"(gain {format_points(baseline.mean_interval_losses - result.mean_interval_losses)}), "
            f"final loss {format_points(result.final_losses)} "
            f"(gain {format_points(baseline.final_losses - result.final_losses)})"
        )
    print("gain on a held-out fold:", format_points(compute_held_out_gains(results)))

    performance, fitted = (
        PerformanceMatrix.from_results(results),
        nc.WorkflowRecommender().fit(results),
    )
    baseline_indices = [
        performance.workflows.index(w._replace(method="none", share=0))
        for w in performance.workflows
    ]
    changes = performance.accuracy - performance.accuracy[:, baseline_indices]
    for method, frequency in fitted.method_frequencies_.items():
        change = format_points(changes[:, performance.methods == method].mean(axis=1))
        print(f"{method}: {frequency:.1%} of the competitive workflows, mean change {change}")
    print("failed:", results["error"].count(), "of", len(results))
    return fitted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("ranking", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    table = nc.run_workflows(
        load_datasets(), arguments.results, max_rows=MAX_ROWS, n_jobs=arguments.jobs, verbose=True
    )
    print_summary(table).save(arguments.ranking)
