"""Reading and writing against polars and SciPy. A target of 0.5 allows twice the peer's time."""

import numpy as np
import polars as pl
import pytest
from scipy.io import arff

import noisecore as nc
from noisecore.io.atomic import write_files
from noisecore.io.options import ReadOptions
from noisecore.io.reading import TableFiles
from noisecore.io.writing import format_table
from tests.shared_data import get_shared_directory


def make_frame(n_rows):
    X, y = nc.datasets.make_defects(n_rows, random_state=0)
    counts = [pl.nth(column).cast(pl.Int64) for column in range(X.shape[1]) if column % 3 < 2]
    label = pl.Series("label", ["clean", "buggy"])[y]
    return pl.DataFrame(X, [f"m{i}" for i in range(X.shape[1])]).with_columns(*counts, label)


@pytest.fixture(scope="module", params=["unquoted", "quoted, with nulls"])
def million_rows(request, tmp_path_factory):
    path, frame = tmp_path_factory.mktemp("csv") / "table.csv", make_frame(1_000_000)
    if request.param == "unquoted":
        frame.write_csv(path)
    else:
        row = pl.int_range(pl.len())
        frame = frame.with_columns(pl.when(row % 20 > 0).then("m2"))
        frame = frame.select(pl.format("src/module/File{}.java", row).alias("file"), pl.all())
        frame.write_csv(path, quote_style="non_numeric")
    return request.param, path


def test_read_csv(compare_speed, million_rows):
    kind, path = million_rows
    compare_speed(
        f"read CSV, 1M {kind}",
        lambda: nc.read_table(path),
        "polars",
        lambda: pl.read_csv(path),
        0.5,
    )


def test_read_and_write_csv(compare_speed, million_rows, tmp_path):
    (kind, path), output = million_rows, tmp_path / "kept.csv"
    kept = np.flatnonzero(np.random.default_rng(0).random(1_000_000) > 0.13)

    def run_noisecore():
        write_files({output: format_table(TableFiles([path], ReadOptions()), output, kept)})

    def run_polars():
        pl.read_csv(path)[kept].write_csv(output)

    compare_speed(f"read and write CSV, 1M {kind}", run_noisecore, "polars", run_polars, 0.5)


def test_read_and_write_parquet(compare_speed, tmp_path):
    path, output = tmp_path / "table.parquet", tmp_path / "kept.parquet"
    make_frame(1_000_000).write_parquet(path)
    kept = np.flatnonzero(np.random.default_rng(0).random(1_000_000) > 0.13)

    def run_noisecore():
        write_files({output: format_table(TableFiles([path], ReadOptions()), output, kept)})

    def run_polars():
        pl.read_parquet(path)[kept].write_parquet(output)

    compare_speed("read and write Parquet, 1M", run_noisecore, "polars", run_polars, 0.5)


@pytest.mark.parametrize(
    "name",
    [
        "defect/nasa-original/JM1.arff",
        "defect/nasa-original/PC5.arff",
        "uci/long/letter.arff",
        "uci/small/mushroom.arff",
        "uci/weka/credit-g.arff",
    ],
)
def test_read_real_arff(compare_speed, name):
    path = get_shared_directory() / "data" / name
    compare_speed(
        f"read {path.name}", lambda: nc.read_table(path), "scipy", lambda: arff.loadarff(path), 10
    )


def test_read_large_arff(compare_speed, tmp_path):
    path, frame = tmp_path / "table.arff", make_frame(200_000)
    header = [f"@attribute {name} numeric" for name in frame.columns[:-1]]
    header = ["@relation defects", *header, "@attribute label {clean,buggy}", "@data", ""]
    path.write_text("\n".join(header) + frame.write_csv(include_header=False))
    compare_speed(
        "read ARFF, 200,000 rows",
        lambda: nc.read_table(path),
        "scipy",
        lambda: arff.loadarff(path),
        10,
    )
