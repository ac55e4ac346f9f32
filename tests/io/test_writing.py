import csv
import errno
import gzip
import io
import os
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import noisecore as nc
from noisecore.io.atomic import check_outputs, write_files
from noisecore.io.reading import TableFiles
from noisecore.io.source import ReadOptions
from noisecore.io.writing import format_table

CSV_HEAD = "Title\r\ncode; x ;note;y\r\n"
CSV_ROWS = ['007;1,50;"é\nb";Yes\r\n', "008; NA ;=1+1;yes \r\n", '9;-0,1;"a;""b""";no\r\n']
ARFF_HEAD = """% kept
@relation r
@attribute x real
@attribute d date yyyy
@attribute y {a,'b c'}
@data
"""
ARFF_ROWS = ["1.50, 2020, 'b c' % why\n", "{0 2},{3}\n", "?,?,a\n"]


@pytest.fixture
def rewrite_table(tmp_path):
    def write_output(contents, suffix, output, rows, *args, **kwargs):
        paths = [tmp_path / f"in{i}{suffix}" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        files, path = TableFiles(paths, ReadOptions()), tmp_path / output
        write_files({path: format_table(files, path, np.array(rows, np.intp), *args, **kwargs)})
        return path

    return write_output


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 2], [1], []])
def test_kept_csv_rows_keep_their_bytes(rewrite_table, codec, rows):
    path = rewrite_table([(CSV_HEAD + "".join(CSV_ROWS)).encode(codec)], ".csv", "out.csv", rows)
    assert path.read_bytes() == (CSV_HEAD + "".join(CSV_ROWS[i] for i in rows)).encode(codec)


def test_kept_arff_rows_of_several_files_keep_their_bytes(rewrite_table):
    path = rewrite_table([ARFF_HEAD + "".join(ARFF_ROWS)] * 2, ".arff", "out.arff.gz", [0, 4, 5])
    assert gzip.decompress(path.read_bytes()).decode() == ARFF_HEAD + "".join(ARFF_ROWS)


def test_output_uses_the_layout_of_the_first_file(rewrite_table):
    path = rewrite_table(["x;y\n1,5;a\n", "y,x\nb,2.5\n"], ".csv", "out.csv", [0, 1])
    assert path.read_text() == "x;y\n1,5;a\n2,5;b\n"


def test_column_subset_keeps_raw_text(rewrite_table):
    path = rewrite_table([CSV_HEAD + "".join(CSV_ROWS)], ".csv", "out.csv", [0, 1], ["code", "x"])
    assert path.read_bytes() == b"code;x \r\n007;1,50\r\n008; NA \r\n"
    path = rewrite_table(
        [ARFF_HEAD + "".join(ARFF_ROWS)], ".arff", "out.arff", [0, 1, 2], ["x", "y"]
    )
    assert path.read_text().endswith("{a,'b c'}\n\n@data\n1.50,'b c',{1.0}\n2,a,{3.0}\n?,a,{1.0}\n")


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx", ".arff", ".tsv"])
def test_another_format_keeps_the_values(rewrite_table, suffix):
    content = f"code,x,note,y\n007,{0.1 + 0.2},it's 5%,a\n{10**17 + 1},,=1+1,b\n"
    path = rewrite_table([content], ".csv", "out" + suffix, [0, 1])
    expected = [("007", 0.1 + 0.2, "it's 5%", "a"), (str(10**17 + 1), None, "=1+1", "b")]
    assert nc.read_table(path, as_text=["code"]).rows() == expected


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_typed_formats_keep_their_types(rewrite_table, suffix):
    frame = pl.DataFrame({"code": ["01", "1.10"], "n": [1, None], "flag": [True, False]})
    frame = frame.with_columns(day=pl.date(2020, 1, 2))
    buffer = io.BytesIO()
    frame.write_parquet(buffer) if suffix == ".parquet" else frame.write_excel(buffer)
    path = rewrite_table([buffer.getvalue()], suffix, "out" + suffix, [0, 1])
    assert_frame_equal(nc.read_table(path, as_text="code"), frame)


def test_annotated_output_escapes_formulas(rewrite_table):
    content = "=h,x,y\n=1+1,-2,+\n@SUM(A1),-1e3,-\n -2+3,+4,+\n"
    annotations = pl.DataFrame({"y": ["+cmd", "a", "b"]})
    path = rewrite_table([content], ".csv", "out.csv", [2, 0, 1], annotations=annotations)
    assert list(csv.reader(io.StringIO(path.read_text()))) == [
        ["'=h", "x", "y", "noise_y"],
        ["' -2+3", "+4", "+", "'+cmd"],
        ["'=1+1", "-2", "+", "a"],
        ["'@SUM(A1)", "-1e3", "-", "b"],
    ]
    with zipfile.ZipFile(rewrite_table([content], ".csv", "out.xlsx", [0, 1, 2])) as workbook:
        assert b"<f>" not in workbook.read("xl/worksheets/sheet1.xml")
        assert b"<t>=1+1</t>" in workbook.read("xl/sharedStrings.xml")


def test_rejects_invalid_output_paths(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("x")
    (tmp_path / "link.csv").symlink_to(source)
    os.mkfifo(tmp_path / "pipe")
    for names, message in [
        (["link.csv"], "never overwritten"),
        (["pipe"], "not a regular file"),
        (["no/out.csv"], "no directory"),
        (["out.csv", "out.csv"], "two outputs"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_outputs([tmp_path / name for name in names], [source])


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_failure_in_second_file_leaves_both_unchanged(tmp_path, monkeypatch, failure):
    paths = [tmp_path / "a", tmp_path / "b"]
    write_files(dict.fromkeys(paths, b"old"))
    synced = []

    def fsync(descriptor):
        if synced:
            raise failure
        synced.append(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(failure)):
        write_files(dict.fromkeys(paths, b"new"))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(paths, b"old")


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "a").touch(0o600)
    write_files({tmp_path / "a": b"new"})
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_arff_has_the_infinity_and_the_dates_of_weka(rewrite_table):
    frame = pl.DataFrame({"x": [np.inf, -np.inf]}).with_columns(at=pl.datetime(2020, 1, 2, 3))
    frame.write_parquet(buffer := io.BytesIO())
    path = rewrite_table([buffer.getvalue()], ".parquet", "out.arff", [0, 1])
    assert "\nInfinity," in path.read_text() and "\n-Infinity," in path.read_text()
    assert_frame_equal(nc.read_table(path), frame)


def test_descriptor_path_appends(tmp_path):
    log = tmp_path / "log.txt"
    log.write_text("old\n")
    with log.open("a") as file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        check_outputs([tmp_path / "link"], [])
        write_files({tmp_path / "link": b"new\n"})
        with pytest.raises(ValueError, match="never overwritten"):
            check_outputs([tmp_path / "link"], [log])
    assert log.read_text() == "old\nnew\n"
