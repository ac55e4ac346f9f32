"""Evaluate every filter, outlier score and cleanlab on data with known label errors."""

import warnings
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.detection import tasks
from benchmarks.detection.measures import measure_detection, measure_review, measure_soft_labels
from benchmarks.detection.methods import METHODS, STRONGEST_PEER
from noisecore.datasets.noise import NOISE_KINDS

SUITES = {
    "real": tasks.load_real_noise,
    "szz-held-out": tasks.load_held_out_szz,
    **{kind: partial(tasks.load_uci, kind) for kind in NOISE_KINDS},
    "none": partial(tasks.load_uci, rate=0),
    "clean": tasks.load_clean,
}


@click.group(help=__doc__)
def main():
    warnings.filterwarnings("ignore", module="sklearn|cleanlab")
    pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        fmt_str_lengths=60,
        float_precision=3,
    )


suite_argument = click.argument("suite", type=click.Choice(list(SUITES)))
seed_option = click.option("--seed", default=0, help="The methods' seed; not the injected noise's.")
cache_option = click.option("--cache", type=Path, help="A directory for cleanlab's results.")


@main.command()
@suite_argument
@click.option("--method", "patterns", multiple=True, default=["*"], help="Such as 'cleanlab*'.")
@click.option("--family", default="*", help="Such as 'jira', or 'held out' for the UCI sets.")
@seed_option
@cache_option
def detect(suite, patterns, family, seed, cache):
    """Average precision of the scores; F1 and precision of the flags; fraction flagged."""
    names = [name for name in METHODS if any(fnmatch(name, pattern) for pattern in patterns)]
    selected = [task for task in SUITES[suite]() if fnmatch(task.family, family)]
    for name in names:
        click.echo(name)
        results = (_run_method(name, suite, task, seed, cache) for task in selected)
        pairs = zip(selected, results, strict=True)
        _print_means((task, measure_detection(task.error_mask, *result)) for task, result in pairs)


@main.command()
@suite_argument
@seed_option
@cache_option
def review(suite, seed, cache):
    """What 100 verified labels add, against cleanlab on its strongest model."""
    _print_means(
        (task, measure_review(task, *_run_method(STRONGEST_PEER, suite, task, seed, cache), seed))
        for task in SUITES[suite]()
    )


@main.command()
@suite_argument
@seed_option
def soft(suite, seed):
    """A boosted model's AUC on the true labels: uncleaned, tuned, and on soft labels."""
    _print_means((task, measure_soft_labels(task, seed)) for task in SUITES[suite]())


def _print_means(results):
    """Print the mean of each family, and the mean of those."""
    rows = pl.DataFrame([{"family": task.family} | result for task, result in results if result])
    means = rows.group_by("family", maintain_order=True).mean()
    click.echo(pl.concat([means, means.mean().with_columns(family=pl.lit("mean"))]))


def _run_method(name, suite, task, seed, cache):
    if not (cache and name.startswith("cleanlab")):
        return METHODS[name](task, seed)
    file = cache / f"{suite}-{task.family}-{task.name}-{name}-{seed}.npz"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(file, *METHODS[name](task, seed))
    with np.load(file) as cached:
        return tuple(cached.values())


if __name__ == "__main__":
    main()
