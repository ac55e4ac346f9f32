"""A damaged CSV or ARFF file is read and written back consistently, or gets a one-line error."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisecore.io.options import ReadOptions
from noisecore.io.reading import TableFiles
from noisecore.io.writing import format_table

CSV_FILES = [
    'name,x,n,y\n"a, b",0.5,1,p\n"two\nlines",NA,2,"NA"\nc,1e3,,q\nd,2,4,p\n',
    "Title\r\n\r\nname;x;y\r\na;1.200,5;p\r\n# note\r\nb;(3);q\r\nc;-;q\r\n",
    "# by a tool\na\tb\ty\nc\tc\td\n\t\tclass\n1\t2\tp\n3\t4\tq\n",
    '"a" "b"\n"r1" 1 TRUE\n"r2"  3 FALSE\n',
    "x,text,y\n1,'a, b',p\n2,'it\\'s',q\n",
]
ARFF_FILES = [
    "@relation r\n@attribute x real\n@attribute y {a,'b c'}\n@data\n1,a\n?,'b c'\n{0 2},{3}\n",
    "@relation r\n@attribute s string\n@attribute d date 'yy-MM-dd hh:mm z'\n@data\n"
    "'it\\'s\\101', '20-01-02 03:04 PST' % why\n{}\n",
]
FRAGMENTS = st.sampled_from(
    [*",;|\t \"'\\#%?{}@\r\n\0\x1a^$*.-01aé\ufeff", "NA", '""', "inf", "9" * 30, "Total", "sep="]
)
OPTIONS = st.builds(
    ReadOptions,
    decimal=st.sampled_from([None, None, ".", ","]),
    header=st.sampled_from([None, None, True, False]),
    na_values=st.sampled_from([(), (), "", "1,p"]),
    skip_rows=st.sampled_from([None, None, 1, "2-3"]),
    quote_char=st.sampled_from([None, None, "'", ""]),
    comment=st.sampled_from([None, None, "#", ""]),
)


@st.composite
def draw_damaged_file(draw, texts):
    content = draw(st.sampled_from(texts)).encode()
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        fragment = draw(FRAGMENTS.map(str.encode) | st.binary(max_size=2))
        content = content[:start] + fragment + content[start + draw(st.integers(0, 4)) :]
    return content


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "table.txt"


def check_file(path, content, options):
    path.write_bytes(content)
    try:
        files = TableFiles([path], options)
    except ValueError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
        return
    rows = np.arange(files.frame.height)
    assert len(set(files.get_locations(rows))) == len(rows) > 0
    assert files.get_raw_values(rows).shape == files.frame.shape
    for suffix in ".txt", ".tsv", ".arff", ".parquet":
        assert format_table(files, path.with_suffix(suffix), rows, files.columns)


@given(draw_damaged_file(CSV_FILES), OPTIONS)
def test_damaged_csv(path, content, options):
    check_file(path, content, options)


@given(draw_damaged_file(ARFF_FILES))
def test_damaged_arff(path, content):
    check_file(path, content, ReadOptions())
