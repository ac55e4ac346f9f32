"""HTML fragments for notebooks. All text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import islice
from numbers import Integral, Real
from typing import Any

MAX_ROWS = 100


class HtmlResult:
    """Displays a result in a notebook. A subclass implements ``to_html``."""

    def to_html(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.to_html()


def format_paragraphs(*texts: str) -> str:
    return "".join(f"<p>{_escape_text(text)}</p>" for text in texts)


def format_table(
    caption: str, header: Sequence[str], rows: Iterable[Sequence[Any]], row_count: int
) -> str:
    """Return a table of the first ``MAX_ROWS`` of ``row_count`` rows, or "" if there are none."""
    if not row_count:
        return ""
    if row_count > MAX_ROWS:
        caption = f"{caption} (the first {MAX_ROWS} of {row_count:,})"
    header_html = "".join(f"<th>{_escape_text(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(_format_cell, row))}</tr>" for row in islice(rows, MAX_ROWS))
    return (
        f'<table><caption style="text-align:left">{_escape_text(caption)}</caption>'
        f"<thead><tr>{header_html}</tr></thead><tbody>{body}</tbody></table>"
    )


def format_records(caption: str, records: Sequence[Mapping[str, Any]]) -> str:
    header = list(records[0]) if records else []
    rows = (list(record.values()) for record in records)
    return format_table(caption, header, rows, len(records))


def _format_cell(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, bool):
        text = format(value, "," if isinstance(value, Integral) else ".4g")
        return f'<td style="text-align:right">{text}</td>'
    return f'<td style="text-align:left">{"" if value is None else _escape_text(value)}</td>'


def _escape_text(value: object) -> str:
    # Notebooks render the text between two dollar signs in one element as TeX.
    return escape(str(value)).replace("$", "<span>$</span>")
