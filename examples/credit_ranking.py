"""Joseph and Ramesh's experiment on German and Australian credit, with selection inside the folds.

Every ranker and aggregation keeps as many columns as the hybrid's wrapper chose in that fold.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import polars as pl
from sklearn.model_selection import StratifiedKFold

import noisecore as nc

PAPER_SCORES = ["information_gain", "chi_square", "fisher_score"]
AUSTRALIAN_CATEGORIES = ["A1", "A4", "A5", "A6", "A8", "A9", "A11", "A12"]


def read_datasets(directory: Path) -> dict[str, pl.DataFrame]:
    australian = pl.read_csv(
        directory / "data/uci/small/australian.dat",
        separator=" ",
        has_header=False,
        new_columns=[f"A{number}" for number in range(1, 16)],
        infer_schema_length=None,
    )
    return {
        "German": nc.read_table(directory / "data/uci/weka/credit-g.arff"),
        "Australian": australian.cast(dict.fromkeys(AUSTRALIAN_CATEGORIES, pl.String)),
    }


def run_folds(
    frame: pl.DataFrame, n_folds: int, selector: nc.HybridRankSelector
) -> Iterator[dict[str, object]]:
    X, y = frame[:, :-1], frame[:, -1].to_numpy()
    for train, test in StratifiedKFold(n_folds, shuffle=True, random_state=0).split(X, y):
        stages = selector.fit(X[train], y[train]).explain().drop("selected")
        size = selector.support_.sum()
        subsets = {"all columns": X.columns} | {
            stage: stages.sort(stage, maintain_order=True)["feature"][:size].to_list()
            for stage in stages.columns[1:]
        }
        majority = pl.Series(y[train]).mode().min()
        yield {"stage": "majority class", "columns": 0, "accuracy": (y[test] == majority).mean()}
        for stage, names in subsets.items():
            kept = X.select(name for name in X.columns if name in names)
            forest = nc.ForestClassifier(random_state=0).fit(kept[train], y[train])
            accuracy = forest.score(kept[test], y[test])
            yield {"stage": stage, "columns": kept.width, "accuracy": accuracy}


@click.command(help=__doc__)
@click.argument(
    "directory", envvar="NOISECORE_SHARED", type=click.Path(exists=True, path_type=Path)
)
@click.option("--quick", is_flag=True, help="Two folds, two subset sizes and a short Boruta.")
def main(directory: Path, quick: bool) -> None:
    selector = nc.HybridRankSelector(rankers=[*PAPER_SCORES, "boruta"], random_state=0)
    if quick:
        selector.set_params(
            rankers=[*PAPER_SCORES, nc.Boruta(max_iter=3)], cv=2, subset_sizes=[4, 8]
        )
    for name, frame in read_datasets(directory).items():
        results = pl.DataFrame(run_folds(frame, 2 if quick else 10, selector))
        summary = results.group_by("stage", maintain_order=True).agg(
            pl.col("columns", "accuracy").mean(),
            standard_error=pl.col("accuracy").std() / pl.len().sqrt(),
        )
        with pl.Config(tbl_rows=-1, float_precision=3, tbl_formatting="ASCII_MARKDOWN"):
            print(name, summary, sep="\n")


if __name__ == "__main__":
    main()
