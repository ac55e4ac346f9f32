"""The examples in the README and the docs run as printed, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

from examples.demo import BLOCK_PATTERN, run_examples

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]
}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in sorted(PAGES.items())}


def test_the_tutorial_has_the_outcome_that_it_describes(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    run_examples(TEXTS["tutorial.md"])
    output = capfd.readouterr().out
    before, after = map(int, re.findall(r"(\d+) labels are (?:still )?wrong", output))
    assert after < before - 15
    assert "label-noise-soft improves AUC" in output and "Harm: auto worsens AUC" in output


@pytest.mark.parametrize(
    "name", [name for name in TEXTS if BLOCK_PATTERN.search(TEXTS[name]) and name != "tutorial.md"]
)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(TEXTS[name])


@pytest.mark.parametrize("name", TEXTS)
def test_links_have_a_target(name):
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", TEXTS[name]):
        path = PAGES[name].parent / file if file else PAGES[name]
        assert path.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
