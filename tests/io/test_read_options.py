"""Encodings, comments, further header rows, quoting and missing values in delimited text."""

import gzip
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import noisecore as nc
from noisecore.io.options import ReadOptions
from noisecore.io.reading import TableFiles
from noisecore.io.writing import format_table

ROWS = [(i * 7 % 31, i % 11, "NY"[i % 5 < 2]) for i in range(60)]
BODY = "".join(f"{a},{b},{label}\n" for a, b, label in ROWS)
TABLE = "a,b,class\n" + BODY


@pytest.fixture
def save(tmp_path):
    def save_content(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save_content


@pytest.mark.parametrize("character", ["≥", "€", "\u2212", "Δ", "é", "行"])
def test_utf8_with_one_non_ascii_character(save, character):
    with warnings.catch_warnings(action="error"):
        assert nc.read_table(save(character + TABLE)).columns[0] == f"{character}a"


@pytest.mark.parametrize(("codec", "name"), [("gbk", "行数"), ("cp1251", "строки")])
def test_legacy_code_page_requires_encoding(save, codec, name):
    path = save((name + TABLE).encode(codec))
    with pytest.warns(UserWarning, match="Windows-1252.*encoding"):
        nc.read_table(path)
    assert "--encoding" in nc.load_dataset(path).notes[0]
    dataset = nc.load_dataset(path, encoding=codec, target="class")
    assert (dataset.X.columns[0], dataset.notes) == (f"{name}a", [])
    assert format_table(dataset.files, path, dataset.row_indices) == path.read_bytes()
    with pytest.raises(ValueError, match=r"line 1 is not valid utf-8.*--encoding"):
        nc.read_table(path, encoding="utf-8")


@pytest.mark.parametrize(
    "content",
    [
        "# tool 2.0, strict mode, 4 threads\n" + TABLE,
        '# it is "open\n#\n#a;b\n' * 30 + TABLE,
        "#tool,strict,fast\n" + TABLE,
        TABLE + "# end of export\n",
        TABLE + "# end, of, export\n#one,two,three,four\n",
        TABLE.replace("\n7,1,Y\n", '\n7,1,Y\n# 5" disk\n'),
        "# by NumPy\n# " + TABLE,
        "# " + TABLE.replace(",", " "),
    ],
    ids=range(8),
)
def test_skips_comment_lines(save, content):
    table = nc.read_table(save(content))
    assert (table.columns, table.rows()) == (["a", "b", "class"], ROWS)


@pytest.mark.parametrize("header", ["id,x,y", "#,x,y", "#id,x,y"])
def test_number_sign_may_start_a_name_or_a_value(save, header):
    table = nc.read_table(save(f"{header}\n#f00,1,a\n#0f0,2,b\n#00f,3,a\n"))
    assert (table.columns, table[:, 1].to_list()) == (header.split(","), [1, 2, 3])


def test_line_in_a_quoted_field_is_no_comment(save):
    path = save('x,text\n1,"a\n# b"\n2,c\n')
    for comment in None, "#":
        assert nc.read_table(path, comment=comment)["text"].to_list() == ["a\n# b", "c"]


def test_comment_and_skip_rows_options(save):
    assert nc.read_table(save(f"//x,y,z\n{TABLE}//1,2,N\n"), comment="//").rows() == ROWS
    assert nc.read_table(save(f'x,"y,z\n1,2,3\n{TABLE}'), skip_rows=2).rows() == ROWS
    path = save(f"a,b,class\nmetres,kg,\nAge,Tenure,Member\n{BODY}")
    with pytest.raises(ValueError, match="--skip-rows 2-3"):
        nc.read_table(path)
    assert nc.read_table(path, skip_rows="2-3").rows() == ROWS
    assert nc.read_table(path, skip_rows="2,3,63-99").rows() == ROWS[:-1]


@pytest.mark.parametrize(
    "rows",
    [
        "c,c,d\n,,class\n",
        "continuous,continuous,N Y\n,,\n",
        'Age,Tenure,Member\n"{""ImportId"":""Q1""}","{""ImportId"":""Q2""}","{""ImportId"":1}"\n',
    ],
)
def test_skips_the_header_rows_of_orange_and_qualtrics(save, rows):
    path = save(f"a,b,class\n{rows}{BODY}")
    files = TableFiles([path], ReadOptions())
    assert files.frame.rows() == ROWS and "lines 2 to" in files.notes[0]
    assert format_table(files, path, np.arange(60)) == path.read_bytes()


def test_orange_flags_select_the_target_and_features(save):
    dataset = nc.load_dataset(save("a,b,c\nc,d,d\n,class,meta\n" + BODY), categorical="b")
    assert (dataset.target, dataset.X.columns) == ("b", ["a"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_two_header_rows_of_pandas_name_skip_rows(tmp_path, suffix):
    columns = pd.MultiIndex.from_product([["size", "churn"], ["mean", "max"]])
    frame = pd.DataFrame(np.arange(80).reshape(20, 4) / 4, columns=columns)
    frame["label", ""] = ["a", "b"] * 10
    path = tmp_path / f"table.{suffix}"
    frame.to_csv(path) if suffix == "csv" else frame.to_excel(path, engine="xlsxwriter")
    with pytest.raises(ValueError, match=r"--skip-rows (\S+)") as error:
        nc.read_table(path)
    skip_rows = str(error.value).split("--skip-rows ")[1].split()[0]
    np.testing.assert_array_equal(nc.read_table(path, skip_rows=skip_rows)[:, 1:5], frame[columns])


def test_single_quotes_require_quote_char(save):
    path = save("x,text,y\n1,'a, b',N\n2,'it\\'s, c',Y\n3,'d, e',N\n")
    with pytest.raises(ValueError, match=r"line 2 .*--quote-char"):
        nc.read_table(path)
    assert nc.read_table(path, quote_char="'")["text"].to_list() == ["a, b", "it's, c", "d, e"]
    assert nc.read_table(save("x,y,z\n'80s,'90s,1\nit's,dogs',2\n"))["z"].to_list() == [1, 2]
    assert nc.read_table(save('x,y\n1,"open\n2,b\n'), quote_char="")["y"][0] == '"open'


def test_row_names_with_an_empty_last_field(save):
    table = nc.read_table(save('"a"\t"b"\n"s1"\t1.5\t2.5\n"s2"\t3.5\t\n'))
    assert table.rows() == [("s1", 1.5, 2.5), ("s2", 3.5, None)]


def test_quoted_missing_token_is_a_value_in_a_text_column(save):
    path = save('x,n,region\n1,"NA","NA"\n2,5,NA\n3,6,"EU"\n4,7, "NA"\n')
    files = TableFiles([path], ReadOptions())
    expected = [(None, "NA"), (5, None), (6, "EU"), (7, "NA")]
    assert files.frame["n", "region"].rows() == expected
    assert nc.read_table(path, na_values="NA")["region"].to_list() == [None, None, "EU", None]
    assert nc.read_table(path, na_values="")["region"].to_list() == ["NA", "NA", "EU", "NA"]
    assert nc.read_table(save(format_table(files, path, np.arange(4), ["n", "region"]))).rows() == (
        expected
    )
    assert "the quoted 'NA' is a value" in files.notes[0]
    all_quoted = '"x","kind","y"\n"1","NA","?"\n"2","a","NA"\n"3","a","b"\n'
    assert nc.read_table(save(all_quoted)).rows()[:2] == [(1, None, None), (2, "a", "NA")]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_na_values_apply_to_every_format_and_are_written_back(tmp_path, suffix):
    frame = pl.DataFrame({"x": [-9.0, 1.5, 2.0], "n": [1, -9, 3], "y": ["a", "-9", "n.d."]})
    path = tmp_path / f"table.{suffix}"
    name = suffix.replace("xlsx", "excel")
    getattr(frame, f"write_{name}")(path)
    files = TableFiles([path], ReadOptions(na_values=[-9, "n.d."]))
    assert files.frame.rows() == [(None, 1, "a"), (1.5, None, None), (2, 3, None)]
    (tmp_path / "out").write_bytes(format_table(files, path, np.arange(3)))
    assert nc.read_table(tmp_path / "out").rows() == frame.rows()


def test_missing_word_in_a_numeric_column(save):
    path = save(TABLE + "n.d.,1,N\n")
    with pytest.raises(ValueError, match="--na-values"):
        nc.read_table(path)
    assert nc.read_table(path, na_values="n.d.,-9").rows() == [*ROWS, (None, 1, "N")]


def test_decimal_option_is_obeyed(save):
    path = save('x,y\n1.125,a\n"0,5",b\n2,a\n')
    with pytest.raises(ValueError, match=r"line 3, column 'x': '0,5' is not a number"):
        nc.read_table(path, decimal=".")
    with pytest.raises(ValueError, match=r"'1\.125' may be"):
        nc.read_table(save('x,y\n1.125,0.5\n"0,5",1.5\n2,2.5\n'))


def test_reads_a_very_long_field(save):
    assert nc.read_table(save(f'x,y\n1,"{"a," * 100_000}"\n2,b\n'))["y"][0] == "a," * 100_000


def test_wide_table_is_typed_by_all_rows(save):
    values = np.random.default_rng(0).integers(10**8, 10**9, (8, 2500)).astype(object)
    values[7, ::2], values[6, 1] = 0.5, None
    content = pd.DataFrame(values).add_prefix("x").to_csv(index=False)
    np.testing.assert_array_equal(nc.read_table(save(content)), values.astype(float))


def test_gzip_size_is_estimated_before_the_file_is_held(save, monkeypatch):
    for name, size in {"GZIP_BLOCK": 2**12, "MIN_EXTRAPOLATED": 2**13}.items():
        monkeypatch.setattr(f"noisecore.io.text._{name}_BYTES", size)
    monkeypatch.setattr("noisecore.io.text._MAX_UNMEASURED_BYTES", 2**14)
    frame = pl.DataFrame({"x": np.random.default_rng(0).integers(10**6, size=400_000)})
    path = save(gzip.compress(frame.write_csv().encode(), compresslevel=1))
    assert nc.read_table(path).equals(frame)
    monkeypatch.setattr("noisecore.io.limits.MAX_FILE_BYTES", 2**21)
    with pytest.raises(ValueError, match=r"compression ratio.*limit"):
        nc.read_table(path)


@pytest.mark.parametrize(
    "option",
    [
        {"encoding": "hex"},
        {"encoding": "unknown"},
        {"skip_rows": -1},
        {"skip_rows": "3-2"},
        {"skip_rows": [1]},
        {"quote_char": "ab"},
        {"comment": 1},
        {"na_values": {"x": 1}},
    ],
)
def test_invalid_option_is_named(save, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        nc.read_table(save(TABLE), **option)


def test_column_of_only_quoted_tokens_is_text(save):
    frame = nc.read_table(save('region,empty,x\n"NA",NA,1\n,NA,2\n"NA",NA,3\n'))
    assert frame["region"].to_list() == ["NA", None, "NA"]
    assert (frame["empty"].dtype, frame["empty"].count()) == (pl.Float64, 0)


@pytest.mark.parametrize("first_value", ["\uff11\uff12", "12"])
def test_full_width_digits_are_numbers(save, first_value):
    frame = nc.read_table(save(f"a,b,c\n{first_value},\uff10.\uff15,x\n\uff13,2,y\n"))
    assert frame.rows() == [(12, 0.5, "x"), (3, 2, "y")]
