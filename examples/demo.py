"""Run the steps of the tutorial: audit, review, clean, select and compare.

Usage: python examples/demo.py [OUTPUT_DIRECTORY]
"""

import contextlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).resolve().parents[1] / "docs/tutorial.md"
# The sections from this one on need the `report` extra.
FIRST_OPTIONAL_SECTION = "## The same in Python"
BLOCK_PATTERN = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND_PATTERN = re.compile(r"^\$ (noisecore .*)$", re.MULTILINE)


def run_examples(markdown):
    """Run the Python blocks of a page in one namespace, and its commands, in order."""
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK_PATTERN.findall(markdown):
        if language == "python":
            exec(code, namespace)
            continue
        for command in COMMAND_PATTERN.findall(re.sub(r"\\\n\s*", "", code)):
            print(f"\n$ {command}", flush=True)
            subprocess.run([sys.executable, "-m", *shlex.split(command, comments=True)], check=True)


if __name__ == "__main__":
    directory = Path(sys.argv[1] if len(sys.argv) > 1 else "demo")
    directory.mkdir(parents=True, exist_ok=True)
    # `review` would not overwrite the answers of an earlier run.
    (directory / "batch.csv").unlink(missing_ok=True)
    with contextlib.chdir(directory):
        run_examples(TUTORIAL.read_text(encoding="utf-8").partition(FIRST_OPTIONAL_SECTION)[0])
