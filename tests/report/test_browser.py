"""The pages in headless Chromium, opened from a file."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pytest

from tests.report.pages import FAST_FILTER_OPTIONS, FORMULA, MARKUP, run_command

# The report's content security policy blocks other scripts, so a parent page drives it.
DRIVER_PAGE = """<!DOCTYPE html><iframe src="r.html" width="1000" height="800"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, table = page.querySelector(".detailed");
  const getLines = () => [...table.tBodies].filter((body) => body.offsetHeight)
    .map((body) => +body.rows[0].cells[0].textContent.slice(5));
  const state = {
    title: page.title,
    image_widths: [...page.images].map((image) => image.naturalWidth),
    identifier: table.tBodies[0].rows[0].cells[1].innerText,
    lines: getLines(),
  };
  const inner = table.querySelector("details table");
  state.closed = inner.checkVisibility();
  table.querySelector("summary").click();
  state.opened = inner.checkVisibility();
  state.overflow = [page.documentElement, table.parentElement]
    .map((element) => element.scrollWidth - element.clientWidth);
  for (const order of ["ascending", "descending"]) {
    table.querySelector("th button").click();
    state[order] = getLines();
  }
  const input = page.querySelector("input");
  input.value = `SCRIPT>${state.lines[0] - 2}.c`;
  input.dispatchEvent(new Event("input"));
  state.matches = getLines();
  document.querySelector("pre").textContent = encodeURIComponent(JSON.stringify(state));
}</script>"""

REVIEW_DRIVER_PAGE = """<!DOCTYPE html><iframe src="s.html" width="1000" height="800"></iframe>
<pre></pre><script>onload = async () => {
  const find = (selector) => frames[0].document.querySelector(selector);
  const press = (key, options) => frames[0].document.activeElement
    .dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, ...options }));
  const state = { identifier: find("#identifiers").textContent };
  ["1", "2", "C", "ArrowDown", "s", "1", "ArrowUp", "Backspace"].forEach((key) => press(key));
  press("c", { ctrlKey: true });
  press("c", { repeat: true });
  await new Promise((resolve) => {
    document.querySelector("iframe").onload = resolve;
    frames[0].location.reload();
  });
  state.status = find("#status").value;
  state.position = find("#source").textContent;
  state.markup_count = frames[0].document.querySelectorAll("img, i, b:not(nav b)").length;
  state.overflow = find("html").scrollWidth - find("html").clientWidth;
  find("#rows li:last-child button").click();
  press("/");
  find("input").value = "Q,";
  press("Enter");
  frames[0].Blob = function (parts) { state.csv = parts.join(""); return new Blob(parts); };
  frames[0].HTMLAnchorElement.prototype.click = function () { state.name = this.download; };
  press("d");
  document.querySelector("pre").textContent = encodeURIComponent(JSON.stringify(state));
}</script>"""


@pytest.fixture
def chromium(tmp_path):
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "Chromium is not installed"
        )
    return [
        program,
        "--headless",
        "--no-sandbox",  # Chromium's sandbox does not start as root, or in most containers.
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        "--enable-logging=stderr",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]


def run_driver(chromium, driver_page):
    """Return the state that ``driver_page`` records."""
    driver_path = Path("driver.html").resolve()
    driver_path.write_text(driver_page)
    command = [*chromium, "--virtual-time-budget=10000", "--dump-dom", driver_path.as_uri()]
    process = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    # Script errors and policy violations are logged to the console.
    assert "CONSOLE" not in process.stderr
    return json.loads(unquote(re.search("<pre>(.*?)</pre>", process.stdout)[1]))


def test_page_renders_sorts_searches_and_escapes_cells(chromium):
    run_command(f"clean t.csv {FAST_FILTER_OPTIONS} --report r.html")
    state = run_driver(chromium, DRIVER_PAGE)
    assert state["title"] == "Flagged rows: t.csv"
    assert len(state["image_widths"]) == 2 and min(state["image_widths"]) > 500
    assert MARKUP in state["identifier"]
    assert (state["closed"], state["opened"], state["overflow"]) == (False, True, [0, 0])
    assert (
        state["lines"] != state["ascending"] == sorted(state["lines"]) == state["descending"][::-1]
    )
    assert state["matches"] == state["lines"][:1]


def test_review_page_keeps_marks_across_a_reload_and_downloads_the_sheet(chromium, table):
    # The last class has no digit key.
    rare_labels = [*"abcdefg", 'q,"$&']
    table.with_columns(table["bug"].scatter(range(2, 10), rare_labels)).write_csv("t.csv")
    for name in ("s.html", "expected.csv"):
        run_command(f"review t.csv --batch-size 8 -o {name}")
    state, expected = run_driver(chromium, REVIEW_DRIVER_PAGE), pl.read_csv("expected.csv")
    assert state["identifier"] == expected["file"][0]
    assert (state["markup_count"], state["overflow"]) == (0, 0)
    assert state["status"] == "4 of 8 marked" and state["position"].startswith("4 of 8")

    Path(state["name"]).write_text(state["csv"], encoding="utf-8")
    downloaded = pl.read_csv("s.csv")
    assert downloaded.drop("verified_label").equals(expected.drop("verified_label"))
    answers = ["$no$", f"'{FORMULA}", expected["label"][2], None, expected["suggested_label"][4]]
    assert downloaded["verified_label"].to_list() == [*answers, None, None, rare_labels[-1]]
    assert json.loads(run_command("clean t.csv --verified s.csv --json").stdout)["verified"] == 5
