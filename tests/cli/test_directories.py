"""clean and rank on a directory of Parquet files, and --scheduler."""

import json
import socket
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import noisecore as nc
from tests.cli.commands import get_error, run_command, run_json

dask = pytest.importorskip("dask")

X, Y = nc.datasets.make_defects(900, 3, faulty=0.3, flip=0.1, random_state=0)
TABLE = pl.DataFrame(X, ["loc", "branches", "score"]).sort(pl.Series(Y), maintain_order=True)
TABLE = TABLE.with_columns(
    serial=pl.int_range(900) + 2**60,
    when=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(900)),
    team=pl.Series(["ui", "core", "core"] * 299 + ["apps"] * 3),
    bug=pl.Series(np.where(np.sort(Y), "yes", "no")),
).with_row_index("id")
CLEAN_COMMAND = "clean in --ignore serial --set learners=c45,one_r --set n_folds=2"


def write_input_directory(table):
    for index, file_rows in enumerate([table[:400], table[:0], table[400:]]):
        file_rows.write_parquet(f"in/{index}.parquet", row_group_size=200)


@pytest.fixture(autouse=True)
def write_input_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("noisecore.distributed.parquet._VALUES_PER_FRAGMENT", 3300)
    Path("in").mkdir()
    write_input_directory(TABLE)


def read_directory(directory):
    return pl.read_parquet(f"{directory}/**/*.parquet")


def test_clean_splits_rows_between_two_directories_and_changes_no_value():
    output = run_json(CLEAN_COMMAND + " -o out --flagged flagged")
    kept, removed = read_directory("out"), read_directory("flagged")
    assert_frame_equal(kept, TABLE.filter(~pl.col("id").is_in(removed["id"].implode())))
    assert_frame_equal(removed[TABLE.columns], TABLE[removed["id"]])
    assert (output["rows"], output["kept"], output["removed"]) == (900, len(kept), len(removed))
    assert 0 < output["classes"]["yes"]["removed"] == (removed["bug"] == "yes").sum()
    assert output["method"] == "multiple-partitioning"
    assert output["features"] == ["loc", "branches", "score", "team"]
    assert set(output["left_out"]) == {"id", "when"}
    assert (removed["label"] == removed["bug"]).all()
    assert removed["noise_score"].min() >= 0.92
    assert removed["source"][-1] == f"in/2.parquet, row {removed['id'][-1] - 399}"
    assert len(list(Path("out").glob("2.*-of-*.parquet"))) > 1


def test_rank_of_a_directory_matches_rank_of_its_files():
    variant_label = pl.when(pl.col("id") == 899).then(pl.lit("YES ")).otherwise("bug").alias("bug")
    write_input_directory(TABLE.with_columns(variant_label))
    options = "--ignore serial --categorical branches --samples 200"
    directory_output, file_output = (
        run_json(f"rank in {options}"),
        run_json(f"rank in/0.parquet in/2.parquet {options}"),
    )
    assert directory_output["left_out"] == file_output["left_out"]
    assert directory_output["features"] == [
        pytest.approx(feature, abs=1e-9) for feature in file_output["features"]
    ]


def test_hive_partitioned_label_stays_in_the_directory_names():
    TABLE.with_columns(bug=(pl.col("bug") == "yes") * (1 + pl.col("id") % 2)).drop(
        "serial"
    ).to_pandas().to_parquet("hive", partition_cols=["bug"])
    Path("hive/notes.txt").write_text("about")
    line = "clean hive -o out --positive >0 -m iterative-partitioning --set max_iter=2 --json"
    result = run_command(line)
    assert "notes.txt is not a Parquet file" in result.stderr
    output, kept = (
        json.loads(result.stdout),
        pl.read_parquet("out/**/*.parquet", hive_partitioning=True),
    )
    assert output["classes"]["bug>0"]["kept"] == (kept["bug"] > 0).sum() < Y.sum()


def test_failed_run_preserves_the_previous_output(monkeypatch):
    run_command(CLEAN_COMMAND + " -o out")
    before = read_directory("out")

    def write_until_disk_full(table, path, **options):
        if path.name.startswith("2"):
            raise OSError("disk full")
        path.touch()

    with monkeypatch.context() as patch:
        patch.setattr("noisecore.distributed.fragment_writing.write_table", write_until_disk_full)
        assert "disk full" in get_error(CLEAN_COMMAND + " -o out --flagged flagged --level 5")
    assert_frame_equal(read_directory("out"), before)
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out"]
    run_command(CLEAN_COMMAND + " -o out --level 5")
    assert len(read_directory("out")) < len(before)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clean in -o in", "lies inside in"),
        ("clean in -o in/out", "lies inside in"),
        ("clean in -o .", "lies inside in"),
        ("clean in -o a --flagged a", "lies inside a"),
        ("clean in -o out.csv", "a directory of Parquet files"),
        ("clean in -m outlier", "needs the table in memory"),
        ("clean in --group team", "--group needs the table in memory"),
        ("rank in --group team", "--group needs the table in memory"),
        ("review in -o page.html", "needs the table in memory"),
        ("rank in -m surf", "needs the table in memory"),
        ("rank in --report r.html", "needs the table in memory"),
        ("rank in in/0.parquet", "one directory"),
        ("rank in -t bugs", "did you mean 'bug'"),
        ("audit in", "the commands clean"),
        ("clean in/0.parquet -o in", "not a regular file"),
        ("rank in/0.parquet --scheduler 8786", "needs HOST:PORT"),
    ],
)
def test_invalid_arguments_print_one_error_line(line, message):
    assert message in get_error(line)


def test_invalid_value_is_located(monkeypatch):
    monkeypatch.setattr("noisecore.loading.directory._SAMPLE_ROWS", 100)
    row = pl.col("id")
    write_input_directory(
        TABLE.with_columns(
            pl.when(row != 850).then("loc").otherwise(np.inf), pl.when(row != 849).then("bug")
        )
    )
    assert "in/2.parquet, row 451, column 'loc' contains inf" in get_error("rank in")


def test_unlabelled_rows_are_kept_and_change_no_score():
    is_unlabelled = pl.col("id") % 50 == 7
    write_input_directory(TABLE.filter(~is_unlabelled))
    expected = run_json("rank in --ignore serial --samples 900")["features"]
    labels = pl.when(~is_unlabelled).then("bug").when(pl.col("id") < 500).then(pl.lit("-9"))
    table = TABLE.with_columns(labels)
    write_input_directory(table)
    ranking = run_json("rank in --ignore serial --samples 900 --na-values -9")
    assert ranking["features"] == [pytest.approx(feature, abs=1e-9) for feature in expected]
    output = run_json(CLEAN_COMMAND + " -o out --flagged flagged --na-values -9")
    kept, removed = read_directory("out"), read_directory("flagged")
    assert (output["rows"], output["unlabelled"]) == (882, 18)
    assert len(removed) and (removed["label"] == removed["bug"]).all()
    assert_frame_equal(kept, table.filter(~pl.col("id").is_in(removed["id"].implode())))


def test_pandas_index_and_rare_types_are_carried():
    frame = TABLE.drop("id", "serial", "when").to_pandas()
    frame = frame.set_axis(pd.Index(1000.5 + np.sort(Y) + np.arange(900) / 900, name="key"))
    table = pa.Table.from_pandas(frame)
    table = table.add_column(0, "view", pa.array(["a", "b"] * 450, pa.string_view()))
    table = table.add_column(0, "until", pa.array([datetime(9999, 12, 31)] * 900))
    Path("typed").mkdir()
    pq.write_table(table, "typed/0.parquet", use_deprecated_int96_timestamps=True)
    output = run_json("clean typed -m classification -o out")
    assert set(output["left_out"]) == {"key", "until"} and output["removed"]
    kept = pq.ParquetFile("out/0.parquet", coerce_int96_timestamp_unit="us").read()
    assert kept.schema.equals(table.schema, check_metadata=True)
    kept_keys = set(kept["key"].to_pylist())
    assert kept.to_pylist() == [row for row in table.to_pylist() if row["key"] in kept_keys]


def test_audit_keeps_unlabelled_rows_and_locates_the_others():
    Path("t.csv").write_text("x,y\n1,\n1,a\n1,b\n2,a\n3,b\n")
    result = run_command("audit t.csv --drop-inconsistent -o out.csv --report out.html")
    assert Path("out.csv").read_text() == "x,y\n1,\n2,a\n3,b\n"
    assert "the first is t.csv, line 3" in result.stdout
    assert "line 4" in Path("out.html").read_text()


def test_a_scheduler_changes_no_result(dask_client):
    def count_executed_tasks():
        return sum(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    for line in (CLEAN_COMMAND + " -o {}", "rank in", "rank in/0.parquet in/2.parquet"):
        before = count_executed_tasks()
        cluster_output = run_json(
            f"{line.format('cluster')} --scheduler {dask_client.scheduler.address}"
        )
        assert count_executed_tasks() > before
        assert cluster_output == run_json(line.format("local"))
    assert_frame_equal(read_directory("cluster"), read_directory("local"))


def test_connection_timeout_error_names_the_scheduler():
    with (
        socket.socket() as unresponsive_socket,
        dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}),
    ):
        unresponsive_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unresponsive_socket.getsockname()[1]}"
        error = get_error(f"rank in --scheduler {address}")
    assert address in error
