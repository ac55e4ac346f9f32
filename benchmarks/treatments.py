"""Print the outcome of the default treatments of ``noisecore compare`` on later defect data.

    python -m benchmarks.treatments [--jobs N]

jit-kamei is tested in time order. Each JIRA release is trained on its keyword labels, and scored
against the tracker's labels of the next release.
"""

import argparse
import json
import subprocess
import sys
from itertools import groupby, pairwise

import polars as pl

from tests.shared_data import SHARED

# jit-kamei stores the changed lines relative to lt, and lt relative to nf.
KAMEI_OPTIONS = ["--time", "commitdate", "--gap", "90d", "--effort", "la*lt*nf,ld*lt*nf"]
JIRA_OPTIONS = ["-t", "HeuBug", "--true-labels", "RealBug", "--effort", "CountLineCode"]
# The one release whose name does not sort by date.
FIRST_RELEASES = {"wicket-1.3.0-incubating-beta-1"}


def list_runs():
    directory = SHARED / "data/defect"
    for path in sorted(directory.glob("jit-kamei/*.csv")):
        yield "jit-kamei", [path, *KAMEI_OPTIONS]
    paths = sorted(directory.glob("jira/*.csv"))
    for _, releases in groupby(paths, lambda path: path.stem.partition("-")[0]):
        ordered = sorted(releases, key=lambda path: path.stem not in FIRST_RELEASES)
        for train, test in pairwise(ordered):
            yield "jira", [train, "--test", test, *JIRA_OPTIONS]


def run_comparison(arguments, jobs):
    command = [sys.executable, "-m", "noisecore", "compare", *arguments, "--jobs", jobs, "--json"]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print(arguments[0].stem, result["verdict"], sep="\n", end="\n\n", flush=True)
    return result


def format_effect(effects):
    """Format the mean gain, and the number of runs with each significant outcome."""
    counts = {outcome: effects["outcome"].eq(outcome).sum() for outcome in ("gain", "harm")}
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count)
    return f"{effects['gain'].mean():+.3f}" + (f" ({outcomes})" if outcomes else "")


def print_family(family, results):
    effects, baselines = (
        pl.DataFrame([row for result in results for row in result[key]]).with_columns(
            pl.col("measure").str.replace("cost_at_.*", "cost")
        )
        for key in ("effects", "baselines")
    )
    measures = effects["measure"].unique(maintain_order=True).to_list()
    rows = {
        f"{family}, {len(results)} runs": measures,
        "no filter": [f"{effects.filter(measure=m)['untreated'].mean():.3f}" for m in measures],
    }
    for (name,), group in effects.group_by("treatment", maintain_order=True):
        rows[name] = [format_effect(group.filter(measure=measure)) for measure in measures]
    for name in "smallest first", "largest first":
        means = (baselines.filter(baseline=name, measure=m)["score"].mean() for m in measures)
        rows[name] = ["" if mean is None else f"{mean:.3f}" for mean in means]
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(values)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", default="-1")
    jobs = parser.parse_args().jobs
    for family, runs in groupby(list_runs(), lambda run: run[0]):
        print_family(family, [run_comparison(arguments, jobs) for _, arguments in runs])


if __name__ == "__main__":
    main()
