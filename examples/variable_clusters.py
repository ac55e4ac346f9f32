"""Singh's experiment on Weka's 14 sets, with selection inside the folds.

Prints the mean over the sets of the columns kept, the accuracy and the learner's fit time.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import click
import polars as pl
from sklearn.dummy import DummyClassifier

import noisecore as nc

LEARNERS = {
    "majority class": DummyClassifier,
    "naive Bayes": nc.NaiveBayesClassifier,
    "C4.5": nc.C45Classifier,
    "nearest neighbour": nc.NeighborsClassifier,
}


def assign_folds(y: pl.Series, n_folds: int) -> pl.Series:
    """Return stratified fold indices, also where a class has fewer than ``n_folds`` rows."""
    shuffled = y.to_frame("label").with_row_index().sample(fraction=1, shuffle=True, seed=0)
    return shuffled.sort("label", maintain_order=True)["index"].arg_sort() % n_folds


def run_folds(path: Path, n_folds: int) -> Iterator[dict[str, object]]:
    frame = nc.read_table(path)
    folds = assign_folds(frame[:, -1], n_folds)
    for fold in range(n_folds):
        train, test = frame.filter(folds != fold), frame.filter(folds == fold)
        X, y = train[:, :-1], train[:, -1].to_numpy()
        subsets = {"none": X.columns}
        for method in "kmeans", "farthest_first", "em":
            selector = nc.ClusterSelector(method=method, random_state=0).fit(X, y)
            subsets[method] = selector.get_feature_names_out().tolist()
        for method, names in subsets.items():
            for learner, make_learner in LEARNERS.items():
                start = time.perf_counter()
                model = make_learner().fit(X[names], y)
                seconds = time.perf_counter() - start
                yield {
                    "learner": learner,
                    "selection": method,
                    "columns": len(names),
                    "accuracy": model.score(test[names], test[:, -1].to_numpy()),
                    "fit_ms": 1000 * seconds,
                }


@click.command(help=__doc__)
@click.argument(
    "directory", envvar="NOISECORE_SHARED", type=click.Path(exists=True, path_type=Path)
)
@click.option("--quick", is_flag=True, help="Three sets and two folds.")
def main(directory: Path, quick: bool) -> None:
    paths = sorted((directory / "data/uci/weka").glob("*.arff"))[: 3 if quick else None]
    if not paths:
        raise click.UsageError(f"no ARFF files in {directory / 'data/uci/weka'}")
    results = pl.DataFrame(row for path in paths for row in run_folds(path, 2 if quick else 10))
    summary = results.group_by("learner", "selection", maintain_order=True).mean()
    with pl.Config(tbl_rows=-1, float_precision=3, tbl_formatting="ASCII_MARKDOWN"):
        print(summary.sort("learner", maintain_order=True))


if __name__ == "__main__":
    main()
