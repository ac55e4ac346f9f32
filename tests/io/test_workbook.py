import io
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import noisecore as nc
from noisecore.io.options import ReadOptions
from noisecore.io.reading import TableFiles
from noisecore.io.writing import format_table

ROWS = [["x", "y"], [1.125, "a"], [2.5, "b"], [3, "a"]]
NUMBER_FORMATS = {time: "hh:mm:ss", timedelta: "[h]:mm:ss", date: "yyyy-mm-dd", datetime: "d/m h"}


@pytest.fixture
def save(tmp_path):
    def save_sheets(*sheets, edit=lambda workbook: None):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path) as workbook:
            for rows in sheets:
                sheet = workbook.add_worksheet()
                for row, cells in enumerate(rows):
                    for column, cell in enumerate(cells):
                        pattern = NUMBER_FORMATS.get(type(cell), "General")
                        sheet.write(row, column, cell, workbook.add_format({"num_format": pattern}))
            edit(workbook)
        return path

    return save_sheets


def replace_in_archive(path, old, new):
    with (
        zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source,
        zipfile.ZipFile(path, "w") as out,
    ):
        for name in source.namelist():
            out.writestr(name, source.read(name).replace(old, new))


def rewrite_cells(path):
    files = TableFiles([path], ReadOptions())
    content = format_table(files, path.with_suffix(".xlsx"), np.arange(files.frame.height))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet = workbook.get_sheet_by_index(0, load_merged_cells=False)
    return sheet.to_python(preserve_errors=True, empty_as_none=True)


def test_text_cell_does_not_change_numeric_cells(save):
    path = save([["x", "y"], [1.125, "a"], ["0,5", "b"], [2, "a"]])
    assert nc.read_table(path)["x"].to_list() == [1.125, 0.5, 2]
    assert rewrite_cells(path)[1:] == [[1.125, "a"], ["0,5", "b"], [2, "a"]]
    with pytest.raises(ValueError, match=r"row 3, column 'x': '0,5' is not a number"):
        nc.read_table(path, decimal=".")


def test_cells_keep_their_types(save):
    rows = [
        ["time", "duration", "day", "mixed", "text"],
        [time(1, 2, 3), timedelta(hours=50), date(2020, 1, 2), True, "007"],
        [time(4, 5), "NA", datetime(2020, 1, 2, 3, 4), 0.5, "1.10"],
    ]
    path = save(rows)
    assert nc.read_table(path).dtypes[:3] == [pl.Time, pl.Duration, pl.Datetime]
    assert rewrite_cells(path) == rows


def test_decimals_become_numbers_if_that_is_exact(tmp_path):
    path, exact = tmp_path / "table.parquet", Decimal("12345678901234567890.01")
    pl.DataFrame({"price": [Decimal("0.10"), exact]}).write_parquet(path)
    assert rewrite_cells(path) == [["price"], [0.1], [str(exact)]]


def test_error_cell_is_missing_named_and_kept(save):
    path = save(ROWS, edit=lambda book: book.worksheets()[0].write("A3", "=f()", None, "#NAME?"))
    files = TableFiles([path], ReadOptions())
    assert files.frame["x"].to_list() == [1.125, None, 3]
    assert "A3, #NAME?" in files.notes[0]
    assert rewrite_cells(path)[2][0].value == "#NAME?"


def test_hidden_sheet_is_read_only_by_name(save):
    def hide_first(workbook):
        workbook.worksheets()[1].activate()
        workbook.worksheets()[0].hide()

    path = save([["p", "q"], *ROWS[1:] * 20], ROWS, edit=hide_first)
    assert nc.read_table(path).columns == ["x", "y"]
    assert nc.read_table(path, sheet="Sheet1").columns == ["p", "q"]


def test_long_sheet_name_is_shortened_on_output(save):
    replace_in_archive(path := save(ROWS), b'name="Sheet1"', b'name="' + b"n" * 40 + b'"')
    assert rewrite_cells(path) == ROWS


def test_rejects_a_wrong_checksum(save):
    replace_in_archive(path := save(ROWS), b"", b"")
    path.write_bytes(path.read_bytes().replace(b"1.125", b"9.125"))
    with pytest.raises(ValueError, match="CRC"):
        nc.read_table(path)


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1048576", "XFD1000"])
def test_stray_cell_is_named(save, cell):
    path = save(ROWS, ROWS, edit=lambda workbook: workbook.worksheets()[1].write(cell, 1))
    with pytest.raises(ValueError, match=f"sheet 'Sheet2' reaches to {cell}"):
        nc.read_table(path)
    assert nc.read_table(path, sheet="Sheet1").height == 3


def test_formatted_empty_cell_is_not_stray(save):
    def format_last_cell(workbook):
        workbook.worksheets()[0].write_blank("XFD1048576", None, workbook.add_format({"bold": 1}))

    assert nc.read_table(save(ROWS, edit=format_last_cell)).height == 3


def test_shared_strings_count_once_per_cell(save, monkeypatch):
    monkeypatch.setattr("noisecore.io.limits.MAX_FILE_BYTES", 2**27)
    long_text = "a" * 30_000
    path = save(ROWS, edit=lambda book: book.worksheets()[0].write_column("B2", [long_text] * 5000))
    with pytest.raises(ValueError, match=r"text of sheet 'Sheet1'.*above the limit"):
        nc.read_table(path)
