import csv
from datetime import date

import polars as pl
import pytest
import xlsxwriter

import noisecore as nc

EXPECTED_ERRORS = {
    "formats/relational-weights.arff": "relational",
    "uci/long/magic.dat": "no header",
    "uci/small/australian.dat": "no header",
}


def test_reads_every_table_in_the_manifest(shared):
    with (shared / "data/MANIFEST.tsv").open(encoding="utf-8") as manifest:
        entries = list(csv.DictReader(manifest, delimiter="\t"))
    tables = [
        entry
        for entry in entries
        if not entry["path"].startswith("ranks/") and ".mat" not in entry["path"]
    ]
    assert len(tables) > 100
    for entry in tables:
        path, options = shared / "data" / entry["path"], {}
        if reason := EXPECTED_ERRORS.get(entry["path"]):
            with pytest.raises(ValueError, match=reason):
                nc.read_table(path)
            if reason != "no header":
                continue
            options = {"header": False}
        shape = int(entry["rows"]), int(entry["columns"])
        assert nc.read_table(path, **options).shape == shape, path


def test_concatenates_multiple_files(tmp_path):
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "c.parquet")]
    paths[0].write_text("x,team,y\n1,,a\n")
    paths[1].write_text("Y;X;team;\nb;2,5;ui;\n")
    pl.DataFrame({"x": [3], "team": ["db"], "y": ["a"]}).write_parquet(paths[2])
    assert nc.read_table(paths).rows() == [(1, None, "a"), (2.5, "ui", "b"), (3, "db", "a")]
    paths[1].write_text("x,size,y\n1,2,a\n")
    with pytest.raises(ValueError, match="different columns: 'size', 'team'"):
        nc.read_table(paths)


def test_nominals_of_several_files_are_joined_in_order(tmp_path):
    for name, values in {"a": "z,y", "b": "x,z"}.items():
        (tmp_path / name).write_text(f"@relation r\n@attribute c {{{values}}}\n@data\nz\n")
    assert nc.read_table([tmp_path / "a", tmp_path / "b"])["c"].dtype == pl.Enum(["z", "y", "x"])


def test_reads_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        workbook.add_worksheet("notes").write_column(0, 0, ["note", "first"])
        sheet = workbook.add_worksheet("data")
        sheet.write(1, 1, "Defects")
        sheet.write_row(3, 1, ["day", "n", "tiny", "text", "bug"])
        for row in (4, 6, 7, 8):
            small_value = "?" if row == 8 else 1.25e-12
            sheet.write_row(row, 1, [date(2020, 1, row), row, small_value, "1,5", row < 7])
    table = nc.read_table(path)
    assert table.dtypes == [pl.Date, pl.Int64, pl.Float64, pl.Float64, pl.Boolean]
    assert table[[0, 3]].rows() == [
        (date(2020, 1, 4), 4, 1.25e-12, 1.5, True),
        (date(2020, 1, 8), 8, None, 1.5, False),
    ]
    assert nc.read_table(path, sheet="notes").rows() == [("first",)]
    with pytest.raises(ValueError, match="no sheet 'x'; expected one of 'notes', 'data'"):
        nc.read_table(path, sheet="x")
