"""``--report``."""

from importlib.util import find_spec
from pathlib import Path

import click

from noisecore.cli.common.command_line import format_command_line
from noisecore.cli.common.options import OUTPUT_FILE
from noisecore.cli.common.output import get_messages
lazy from noisecore.report.page import Page


def _check_report_path(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path | None:
    if path is None:
        return None
    # In "--report a.csv b.csv", with the report name omitted, a.csv would be overwritten.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes HTML, so its name must end in .html, got {path}")
    if not all(map(find_spec, ("matplotlib", "jinja2"))):
        raise ValueError("--report needs an extra: pip install 'noisecore[report]'")
    return path


report_option = click.option(
    "--report",
    type=OUTPUT_FILE,
    callback=_check_report_path,
    metavar="FILE.html",
    help="Write a self-contained HTML page with tables and plots.",
)


def format_report(path: Path, page: Page) -> dict[Path, bytes]:
    """Return the content for ``path``: ``page``, the logged messages and the command line."""
    context = click.get_current_context()
    inputs = context.params.get("files") or [context.params["file"]]
    return {
        path: page.render([file.name for file in inputs], get_messages(), format_command_line())
    }
