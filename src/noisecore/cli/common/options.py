"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from noisecore.cli.common.output import reserve_stdout
from noisecore.cli.common.scheduler import add_scheduler_option

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _OutputPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        reserve_stdout(Path(value))
        return super().convert(value, param, ctx)


INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
OUTPUT_FILE = _OutputPath(dir_okay=False, readable=False, allow_dash=True, path_type=Path)


def combine_decorators(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _make_columns_option(name: str, help: str) -> Decorator:
    return click.option(name, multiple=True, metavar="COLUMNS", help=help)


run_options = combine_decorators(
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        show_default=True,
        help="The random seed. A seed gives the same result for any number of threads.",
    ),
    click.option("--jobs", type=int, help="Threads to use.  [default: all cores]"),
    add_scheduler_option,
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
)
"""Adds the parameters ``seed``, ``jobs`` and ``as_json``."""

format_options = combine_decorators(
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: detected]"
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row names the columns.  [default: detected]",
    ),
    click.option(
        "--sheet",
        metavar="NAME",
        help="The sheet of a workbook.  [default: the first visible one that is not much smaller "
        "than the largest]",
    ),
)
"""Adds the parameters ``decimal``, ``header`` and ``sheet``. Commands use ``read_options``."""

read_options = combine_decorators(
    format_options,
    click.option(
        "--encoding",
        metavar="NAME",
        help="The text encoding, such as gbk or cp1251.  [default: UTF-8, UTF-16 or Windows-1252]",
    ),
    click.option(
        "--na-values",
        multiple=True,
        metavar="VALUES",
        callback=lambda _context, _option, texts: (
            tuple(",".join(texts).split(",")) if texts else ()
        ),
        help="Further comma-separated values that mean missing, such as -999. With '', NA and ? "
        "are values in text columns.",
    ),
    click.option(
        "--skip-rows",
        metavar="N|LINES",
        help="Skip the first N lines, or the lines with these numbers, such as 2-3.",
    ),
    click.option(
        "--quote-char",
        metavar="CHAR",
        help="The quote character; '' turns quoting off.  [default: \"]",
    ),
    click.option(
        "--comment",
        metavar="PREFIX",
        help="Skip every line with this prefix; '' skips none.  [default: the # lines that do not "
        "fit the table]",
    ),
)
"""Adds one parameter per field of ``ReadOptions``, with the same name."""

table_options = combine_decorators(
    click.argument(
        "files",
        nargs=-1,
        required=True,
        type=click.Path(exists=True, allow_dash=True, path_type=Path),
    ),
    click.option(
        "-t",
        "--target",
        metavar="COLUMN",
        help="The label column.  [default: the one named like a label, or the last]",
    ),
    click.option(
        "--positive",
        metavar="TEST",
        help="Binarize the target: the rows that satisfy a comparison such as '>0', '<=2' or "
        "'!=0', or have this label, against the rest.",
    ),
    _make_columns_option(
        "--ignore",
        "Columns that are not features, but are copied to the output. COLUMNS is a comma-separated "
        "list of names in any case, or of patterns such as 'HALSTEAD_*'.",
    ),
    _make_columns_option(
        "--keep", "Use these as features even if they look like identifiers, dates or leaks."
    ),
    _make_columns_option(
        "--categorical",
        "Numeric columns to treat as categorical. On the target, every value is a class.",
    ),
    read_options,
)
"""Adds ``files`` and the keyword arguments of ``load_dataset``."""
