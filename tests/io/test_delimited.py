import csv
import gzip
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import noisecore as nc

STANDARD_CSV = "file,loc,ratio,bug\nCafé.c,1200,0.5,yes\nb.c,30,-1.25,no\nc.c,7,,no\n"
EXPECTED_TABLE = pl.DataFrame(
    {
        "file": ["Café.c", "b.c", "c.c"],
        "loc": [1200, 30, 7],
        "ratio": [0.5, -1.25, None],
        "bug": ["yes", "no", "no"],
    }
)
DECIMAL_COMMA_CSV = STANDARD_CSV.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25")
LONG_CSV = "a,b,c\n" + "1,2,x\n" * 500

CSV_VARIANTS = {
    "standard": STANDARD_CSV,
    "semicolons": STANDARD_CSV.replace(",", ";"),
    "tabs": STANDARD_CSV.replace(",", "\t"),
    "bars": STANDARD_CSV.replace(",", "|"),
    "spaces": STANDARD_CSV.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": DECIMAL_COMMA_CSV,
    "thousands points": DECIMAL_COMMA_CSV.replace("1200", "1.200"),
    "thousands spaces": DECIMAL_COMMA_CSV.replace("1200", "1\u00a0200"),
    "thousands commas": STANDARD_CSV.replace("1200", '"1,200"'),
    "accounting negative": STANDARD_CSV.replace("-1.25", "(1.25)"),
    "typographic minus": STANDARD_CSV.replace("-", "\u2212"),
    "title": "Defects, by file\n\nExported:,today\n" + STANDARD_CSV,
    "padded title": "Defects,,,\n,,,\n" + STANDARD_CSV,
    "sep line": "sep=;\n" + STANDARD_CSV.replace(",", ";"),
    "empty rows": STANDARD_CSV.replace("yes\n", "yes\n\n,,,\n  \n") + "\n\n",
    "repeated header": STANDARD_CSV.replace("yes\n", "yes\nfile,loc,ratio,bug\n"),
    "padding": STANDARD_CSV.replace(",", " , "),
    "space before a quote": STANDARD_CSV.replace(",no", ', "no"'),
    "one trailing separator": STANDARD_CSV.replace("yes", "yes,"),
    "crlf": STANDARD_CSV.replace("\n", "\r\n"),
    "cr": STANDARD_CSV.replace("\n", "\r"),
    "no last line end": STANDARD_CSV.strip(),
    "separate accents": STANDARD_CSV.replace("é", "e\u0301"),
    **{
        f"missing as {token}": STANDARD_CSV.replace(",,", f",{token},")
        for token in ["?", "NA", "n/a", "NaN", "NULL", "None", "-", "#DIV/0!", '""']
    },
}


@pytest.fixture
def read_content(tmp_path):
    def save_and_read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return nc.read_table(path, **options)

    return save_and_read


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_all_csv_variants_parse_identically(read_content, variant):
    assert_frame_equal(
        read_content(CSV_VARIANTS[variant]), EXPECTED_TABLE, check_dtypes=False, check_exact=True
    )


@pytest.mark.filterwarnings("ignore:.*read as Windows-1252")
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_gzip(read_content, codec):
    assert_frame_equal(read_content(STANDARD_CSV.encode(codec)), EXPECTED_TABLE)
    assert_frame_equal(read_content(gzip.compress(STANDARD_CSV.encode(codec))), EXPECTED_TABLE)


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("1.5,2,x", (1.5, 2, "x")),
        ("NA,2,x", (None, 2, "x")),
        ("1 ,2, x", (1, 2, "x")),
        ('1,2,5" disk', (1, 2, '5" disk')),
        ('1,2, "y"', (1, 2, "y")),
        ('1,2,"two\n\nlines"', (1, 2, "two\n\nlines")),
        ("a,b,c\n\n3,4,y", (3, 4, "y")),
        (f"{10**25},2,x", (1e25, 2, "x")),
    ],
)
def test_parses_irregular_line_after_the_sampled_rows(read_content, line, row):
    table = read_content(f"{LONG_CSV}{line}\n")
    assert (table.height, table.row(-1)) == (501, row)


@pytest.mark.parametrize("missing_token", ["", "?", "NA"])
def test_detects_type_mismatch_among_frequent_missing_values(read_content, missing_token):
    content = "a,b,c\n" + f"1,{missing_token},x\n3,4,y\n" * 250
    assert read_content(content)["b"].to_list() == [None, 4] * 250
    for field, value in ("0.5", 0.5), ("n/a", None), ("-", None):
        assert read_content(f"{content}1,{field},x\n")["b"].to_list() == [None, 4] * 250 + [value]
    with pytest.raises(ValueError, match=r"line 502.*'oops' is not a number"):
        read_content(f"{content}1,oops,x\n")


@pytest.mark.parametrize("name", ["kind", "*"])
@pytest.mark.parametrize(("field", "value"), [("z", "z"), ("x ", "x"), ("NA", None), ("é", "é")])
def test_normalizes_single_irregular_string(read_content, name, field, value):
    frame = read_content(f"{name},b,c\n" + "x,1,u\ny,2,v\n" * 250 + f"{field},3,u\n")
    assert frame.get_column(name).to_list() == ["x", "y"] * 250 + [value]


def test_rejects_column_name_that_polars_treats_as_regex(read_content):
    with pytest.raises(ValueError, match="a name cannot start with"):
        read_content("^k.*$,b\nx,1\ny,2\n")


@pytest.mark.parametrize("last_line", ["3,4", "3,", '3, "4"'])
def test_reads_header_with_zlib_prefix(read_content, last_line):
    frame = read_content(f"x^2,b\n1,2\n{last_line}\n")
    assert frame.equals(read_content(f"square,b\n1,2\n{last_line}\n").rename({"square": "x^2"}))
    assert frame["x^2"].to_list() == [1, 3]


def test_normalizes_column_names(read_content):
    assert read_content(",a ,a,a_2,\n0,1,2,3,\n").columns == [
        "column_1",
        "a",
        "a_3",
        "a_2",
        "column_5",
    ]
    assert read_content('"a" "b"\n"r1" 1 2\n"r2" 3 4\n').row(1) == ("r2", 3, 4)
    assert read_content("0,1,2,y\n5,6,7,a\n8,9,1,b\n").columns == ["0", "1", "2", "y"]


def test_numeric_missing_tokens_are_categories_in_text_columns(read_content):
    assert read_content("x,y\nnone,-\nsome,+\n?,+\n").rows() == [
        ("none", "-"),
        ("some", "+"),
        (None, "+"),
    ]
    assert read_content("doors,y\n" + "2,a\n3,b\n4,a\n5more,b\n" * 9)["doors"].dtype == pl.String


def test_parses_booleans(read_content):
    assert read_content("x,y\n1, TRUE\n2,false\n3,\n")["y"].to_list() == [True, False, None]


def test_header_option(read_content):
    with pytest.raises(ValueError, match="no header"):
        read_content("1,2,a\n3,4,b\n")
    with pytest.raises(ValueError, match="no header"):
        read_content("p,x,s\np,x,y\ne,b,s\n")
    assert read_content("1,2,a\n3,4,b\n", header=False)["column_3"].to_list() == ["a", "b"]
    assert read_content("2020,2021\n3,4\n", header=True).columns == ["2020", "2021"]


@pytest.mark.parametrize(
    ("field", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_ambiguous_number_requires_decimal_option(read_content, field, point, comma):
    content = f"x;y\n{field};a\n5;b\n"
    with pytest.raises(ValueError, match=f"line 2, column 'x': '{field}' may be"):
        read_content(content)
    assert read_content(content, decimal=".")["x"][0] == point
    assert read_content(content, decimal=",")["x"][0] == comma


def test_rejects_text_in_numeric_column_unless_as_text(read_content):
    with pytest.raises(ValueError, match="line 502, column 'b': 'about 3' is not a number"):
        read_content(LONG_CSV + "007,about 3,x\n")
    assert read_content(LONG_CSV + "007,about 3,x\n", as_text=["a", "b"]).row(-1) == (
        "007",
        "about 3",
        "x",
    )


def test_merges_labels_that_differ_in_case(read_content):
    content = "gene,bug,x\nAa,Yes,1\naa,yes ,2\nAA,Yes,3\nAa,no,4\n"
    with pytest.warns(UserWarning, match="read label 'yes' as 'Yes'"):
        table = read_content(content)
    assert table["bug"].to_list() == ["Yes", "Yes", "Yes", "no"]
    assert table["gene"].to_list() == ["Aa", "aa", "AA", "Aa"]
    assert read_content(content, target="gene")["gene"].to_list() == ["Aa"] * 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n\n,\n", "no rows"),
        (LONG_CSV + "1,2\n", "line 502 .* has 2 field"),
        (LONG_CSV + "1,2,x,4\n", "line 502 .* has 4 field"),
        ("a,b,c\n1,2,x\n1,2,x,4\n1,2,x\n", "line 3 .* has 4 field"),
        (LONG_CSV + '1,2,"open\n1,2,x\n', "line 502 has a quote"),
        (STANDARD_CSV + "Total,1237,,\n", "line 5 is a row of totals"),
        (b"\0\0\0\1\2", "binary"),
        (gzip.compress(LONG_CSV.encode())[:-9], "gzip file is corrupt"),
        (b"PAR1\0\0", "table.csv"),
        (b"PK\x03\x04", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_invalid_file_error_reports_the_cause(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


def test_size_limit_applies_after_decompression(read_content, monkeypatch):
    monkeypatch.setattr("noisecore.io.limits.MAX_FILE_BYTES", 1000)
    for content in (LONG_CSV, gzip.compress(LONG_CSV.encode())):
        with pytest.raises(ValueError, match="larger than the limit"):
            read_content(content)


@given(
    rows=st.lists(st.tuples(st.integers(-999, 999), st.text(',;"\n\t xé')), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t"),
)
def test_agrees_with_the_csv_module(tmp_path_factory, rows, separator):
    rows = [(number, f"x{text}x") for number, text in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("number", "text"), *rows])
    path = tmp_path_factory.getbasetemp() / "property.csv"
    path.write_bytes(text.getvalue().encode())
    assert nc.read_table(path, target="number").rows() == rows
