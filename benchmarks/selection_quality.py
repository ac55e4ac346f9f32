"""Measure the default selection on real tables: python benchmarks/selection_quality.py [DATA].

Each selector sees 60% of a table's rows. scikit-learn's boosted model is trained on the columns
that it picks, and scored by AUC on the other 40%. The families marked * had no part in the design.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import noisecore as nc

MAX_ROWS, MIN_ROWS, MIN_COLUMNS, MIN_CLASS_ROWS = 4000, 500, 10, 20
DESIGN_UCI_TABLES = {"mushroom", "pendigits", "segment", "spambase"}
# Maps a family to its file pattern and the options of load_dataset.
FAMILIES = {
    "jira": ("defect/jira/*.csv", {"target": "RealBug", "ignore": "HeuBug,*BugCount"}),
    "jit-szz": ("defect/jit-szz/*.csv", {"target": "buggy_RA", "ignore": "buggy_*"}),
    "promise-ck*": ("defect/promise-ck/*.csv", {"target": "bug", "positive": ">0"}),
    "jit-kamei*": ("defect/jit-kamei/*.csv", {"target": "bug"}),
    "uci*": ("uci/*/*.arff", {}),
}


def load_tables(data_directory: Path, family: str) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
    pattern, options = FAMILIES[family]
    paths = {path.stem: path for path in sorted(data_directory.glob(pattern))}
    for name, path in paths.items():
        if name in DESIGN_UCI_TABLES or len(path.read_bytes().splitlines()) < MIN_ROWS:
            continue
        dataset = nc.load_dataset(path, **options)
        rows = np.random.default_rng(0).permutation(len(dataset.y))[:MAX_ROWS]
        X, y = dataset.X[rows], dataset.labels.codes[rows]
        X = X[:, [column.drop_nulls().n_unique() > 1 for column in X]]
        if len(y) >= MIN_ROWS and X.width >= MIN_COLUMNS and np.bincount(y).min() >= MIN_CLASS_ROWS:
            yield X, y


def evaluate_table(X: pl.DataFrame, y: np.ndarray, seed: int) -> dict[str, float]:
    train_X, test_X, train_y, test_y = train_test_split(
        X, y, test_size=0.4, stratify=y, random_state=seed
    )

    def compute_auc(columns: np.ndarray) -> float:
        indices = sorted(columns.tolist())
        model = HistGradientBoostingClassifier(max_iter=40, max_depth=4, early_stopping=False)
        probabilities = model.fit(train_X[:, indices], train_y).predict_proba(test_X[:, indices])
        return roc_auc_score(np.eye(y.max() + 1)[test_y], probabilities)

    auto = nc.AutoSelector(random_state=seed).fit(train_X, train_y)
    rankings = {
        "auto": auto.ranking_,
        "jmi": nc.InformationSelector(3, method="jmi").fit(train_X, train_y).ranking_,
        "relieff": nc.ReliefF().fit(train_X, train_y).ranking_,
        "random": np.random.default_rng([seed, len(y), y.sum()]).permutation(X.width) + 1,
    }
    return {
        **{name: compute_auc(np.flatnonzero(ranks <= 3)) for name, ranks in rankings.items()},
        "auc_lost": compute_auc(np.arange(X.width)) - compute_auc(auto.get_support(indices=True)),
        "kept": auto.support_.mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default_directory = Path(os.environ.get("NOISECORE_SHARED", "../shared")) / "data"
    parser.add_argument("data_directory", nargs="?", type=Path, default=default_directory)
    parser.add_argument("--family", action="append", choices=FAMILIES)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    records = pl.DataFrame(
        {"family": family} | evaluate_table(X, y, arguments.seed)
        for family in arguments.family or FAMILIES
        for X, y in load_tables(arguments.data_directory, family)
    )
    means = records.group_by("family", maintain_order=True).agg(pl.len(), pl.all().mean())
    with pl.Config(float_precision=3, tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True):
        print(means)


if __name__ == "__main__":
    main()
