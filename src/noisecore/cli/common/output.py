"""Results go to stdout, messages to stderr."""

import json
import sys
from collections.abc import Mapping, Sequence
from itertools import repeat
from pathlib import Path

import click
lazy import polars as pl

from noisecore.io.streams import find_output_descriptor

_RESERVED_KEY = f"{__name__}.reserved"
_PENDING_KEY = f"{__name__}.pending"
_HISTORY_KEY = f"{__name__}.history"


def log_message(message: str) -> None:
    """Print at once on a terminal. Otherwise buffer until success, so an error is one line."""
    click.get_current_context().meta.setdefault(_PENDING_KEY, []).append(message)
    get_messages().append(message)
    if sys.stderr.isatty():
        flush_messages()


def log_note(message: str) -> None:
    log_message(f"note: {message}")


def log_warning(message: str) -> None:
    log_message(f"warning: {message}")


def get_messages() -> list[str]:
    """Return all logged messages, flushed or not."""
    return click.get_current_context().meta.setdefault(_HISTORY_KEY, [])


def flush_messages() -> None:
    for message in click.get_current_context().meta.pop(_PENDING_KEY, ()):
        click.echo(_escape_control_characters(message), err=True)


def reserve_stdout(output: Path | None) -> None:
    """Print the results to stderr if ``output`` is standard output, which then holds only it."""
    if output and find_output_descriptor(output) == 1:
        click.get_current_context().meta[_RESERVED_KEY] = True


def print_json(result: Mapping[str, object]) -> None:
    flush_messages()
    _print_result(json.dumps(result, indent=2, allow_nan=False))


def print_line(text: str) -> None:
    print_table([text], [])


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print_columns(header, list(zip(*rows, strict=True)) or [()] * len(header))


def print_columns(header: Sequence[str], value_lists: Sequence[Sequence[object]]) -> None:
    """Print columns with text left-aligned and numbers right-aligned."""
    flush_messages()
    columns = []
    for name, values in zip(header, value_lists, strict=True):
        texts = [name, *map(_format_value, values)]
        justify = str.ljust if not values or isinstance(values[0], str) else str.rjust
        columns.append(map(justify, texts, repeat(max(map(len, texts))), strict=False))
    _print_result("\n".join(map(str.rstrip, map("  ".join, zip(*columns, strict=True)))))


def print_frame(title: str, frame: pl.DataFrame, format_specs: Mapping[str, str] = {}) -> None:
    """Print a titled table. Floats get three decimals, unless ``format_specs`` has their column."""
    columns = []
    for column in frame:
        format_spec = format_specs.get(column.name, ".3f" if column.dtype.is_float() else "")
        texts = ["" if value is None else format(value, format_spec) for value in column]
        width = max(map(len, [column.name, *texts])) if column.dtype.is_numeric() else 0
        columns.append([text.rjust(width) for text in [column.name, *texts]])
    header, *rows = zip(*columns, strict=True)
    print_line(title)
    print_table(header, rows)
    _print_result("")


def _print_result(text: str) -> None:
    click.echo(text, err=_RESERVED_KEY in click.get_current_context().meta)


def _format_value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}"
    return f"{value:,}" if type(value) is int else _escape_control_characters(str(value))


def _escape_control_characters(text: str) -> str:
    """Prevent terminal escape sequences in an input file from taking effect."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
