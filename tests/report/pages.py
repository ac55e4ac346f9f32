"""Run a command and parse its HTML report."""

import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
from click.testing import CliRunner

import noisecore as nc
from noisecore.cli import main

MARKUP = "<img src=x onerror=document.title=1></script>"
FORMULA, MATH = "=1+1<b>", r"$\nosuch{$ <i>&amp;"
FAST_FILTER_OPTIONS = "-m ensemble --set learners=c45,one_r --set n_folds=2"


def make_table(n_rows=300):
    """Return a table whose column names, labels and values contain markup and formulas."""
    X, y = nc.datasets.make_defects(n_rows, 3, faulty=0.3, flip=0.1, random_state=0)
    X[1], y[:2] = X[0], [0, 1]
    return pl.DataFrame(X, ["loc", MATH, "行数\x01"]).select(
        pl.Series("file", [f"src/{MARKUP}{row}.c" for row in range(n_rows)]),
        pl.all(),
        pl.Series("bug", np.where(y, FORMULA, "$no$")),
    )


def run_command(command_line, exit_code=0):
    result = CliRunner().invoke(main, command_line.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.stderr
    return result


class ParsedPage(HTMLParser):
    """The tags, the text, the rows of the outer tables, and the text of each image."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.tables, self.images = [], "", [], []
        self._depth, self._in_cell = 0, False
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        self._depth += tag == "table"
        self._in_cell = self._depth == 1 and tag in ("td", "th") and "colspan" not in attributes
        if tag == "img":
            svg = base64.b64decode(attributes["src"].removeprefix("data:image/svg+xml;base64,"))
            self.images.append([e.text for e in ElementTree.fromstring(svg).iterfind(".//{*}text")])
        elif self._depth == 1 and tag == "table":
            self.tables.append([])
        elif self._depth == 1 and tag in ("thead", "tbody"):
            self.tables[-1].append([])
        elif self._in_cell:
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag):
        self._depth -= tag == "table"
        self._in_cell = False

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.tables[-1][-1][-1] += data
