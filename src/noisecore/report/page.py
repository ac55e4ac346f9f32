"""A self-contained HTML page whose size is independent of the size of the input table."""

import base64
import hashlib
import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import islice
from typing import Any

lazy import jinja2
lazy from matplotlib import style
lazy from matplotlib.figure import Figure

from noisecore import __version__
from noisecore.plot.canvas import FIGURE_OPTIONS, RESIZABLE_FIGURE_LABEL

_MAX_TABLE_ROWS = 500
_MAX_NOTES = 50
_MAX_CELL_LENGTH = 120
_MAX_TEXT_LENGTH = 2_000
# SVG text lets the browser select fonts for any script; a fixed salt makes the ids deterministic.
_SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "noisecore"}


@dataclass(frozen=True)
class ReportTable:
    """An HTML table. A cell is a string, a number, a Boolean or ``None``."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    formats: Mapping[str, str] = field(default_factory=dict)
    """The format specification for numbers, by column name."""

    @property
    def is_numeric(self) -> list[bool]:
        return [
            any(type(row[column]) in (int, float) for row in self.rows)
            for column in range(len(self.header))
        ]

    def format_cell(self, column: int, cell: Any) -> str:
        if type(cell) in (int, float):
            default_format = "," if type(cell) is int else ".6g"
            return format(cell, self.formats.get(self.header[column], default_format))
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        return "" if cell is None else _truncate_middle(cell, _MAX_CELL_LENGTH)


@dataclass(frozen=True)
class RowDetail:
    """The content below a table row: an annotation and a collapsible table."""

    annotation: str
    caption: str
    table: ReportTable


class Page:
    """Collects blocks from top to bottom. The template escapes all their text."""

    def __init__(self, title: str, summary_fields: Mapping[str, Any]) -> None:
        self.title = title
        self.summary_fields = {
            name: ReportTable([name], []).format_cell(0, value)
            for name, value in summary_fields.items()
        }
        self.blocks: list[dict[str, Any]] = []
        self.answer: Sequence[str] = ()
        self.answer_command: str | None = None

    def set_answer(self, sentences: Sequence[str], command: str | None) -> None:
        """Show ``sentences`` directly below the title, and move the notes to the end."""
        self.answer, self.answer_command = sentences, command

    def add_section(self, heading: str, text: str = "") -> None:
        self.blocks.append({"heading": heading})
        if text:
            self.add_text(text)

    def add_text(self, text: str) -> None:
        self.blocks.append({"text": text})

    def add_definitions(self, definitions: Iterable[tuple[str, str]]) -> None:
        self.blocks.append({"definitions": list(definitions)})

    def add_table(self, table: ReportTable, details: Sequence[RowDetail] = ()) -> None:
        if len(table.rows) > _MAX_TABLE_ROWS:
            self.add_text(f"The first {_MAX_TABLE_ROWS:,} of {len(table.rows):,} rows:")
        truncated_table = ReportTable(table.header, table.rows[:_MAX_TABLE_ROWS], table.formats)
        self.blocks.append({"table": truncated_table, "details": details})

    def add_records(self, records: Sequence[Mapping[str, Any]], **formats: str) -> None:
        if records:
            self.add_table(
                ReportTable(list(records[0]), [list(r.values()) for r in records], formats)
            )

    def add_plot(
        self, description: str, draw: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> None:
        """Add the plot ``draw(*args, **kwargs, ax=...)`` as an image, which cannot run scripts."""
        svg = io.BytesIO()
        with style.context(["default", _SVG_STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            figure = Figure(**FIGURE_OPTIONS, label=RESIZABLE_FIGURE_LABEL)
            draw(*args, **kwargs, ax=figure.subplots())
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        self.blocks.append({"image": _encode_base64(svg.getvalue()), "description": description})

    def render(self, inputs: Sequence[str], notes: Sequence[str], command: str) -> bytes:
        template, css, script = (
            files(__package__).joinpath(f"page.{extension}").read_text(encoding="utf-8")
            for extension in ("html", "css", "js")
        )
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["truncate_middle"] = _truncate_middle
        truncation_notes = [f"and {len(notes) - _MAX_NOTES:,} more"] * (len(notes) > _MAX_NOTES)
        html = environment.from_string(template).render(
            page=self,
            inputs=inputs,
            notes=[*islice(notes, _MAX_NOTES), *truncation_notes],
            command=command,
            version=__version__,
            css=css,
            script=script,
            script_hash=_encode_base64(hashlib.sha256(script.encode()).digest()),
        )
        # A file name may contain surrogate escapes.
        return html.encode(errors="replace")


def _truncate_middle(value: Any, max_length: int = _MAX_TEXT_LENGTH) -> str:
    text = str(value)
    return (
        text if len(text) <= max_length else f"{text[: max_length // 2]}…{text[-max_length // 2 :]}"
    )


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
