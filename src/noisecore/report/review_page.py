"""The page on which a person marks the rows to review, and downloads the sheet."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any

import polars as pl

from noisecore.loading.dataset import Dataset
from noisecore.loading.review_sheet import ANSWER_COLUMN, KEY_COLUMN, RESERVED_COLUMNS
from noisecore.report.page import RowDetail
from noisecore.report.reasons import build_row_detail
from noisecore.report.review_sheet import format_delimited_text


def format_review_page(
    sheet: pl.DataFrame,
    reasons: pl.DataFrame,
    dataset: Dataset,
    identifier_columns: list[str],
    download_name: str,
    next_command: str,
) -> bytes:
    """Return the page. Its script builds the document from the embedded JSON, as text nodes."""
    class_names = dataset.labels.classes.tolist()
    value_names = [name for name in sheet.columns if name not in RESERVED_COLUMNS]
    rows = [
        {
            "key": cells[KEY_COLUMN],
            "identifiers": [cells[name] for name in value_names[: len(identifier_columns)]],
            "values": [cells[name] for name in value_names],
            "source": cells["source"],
            "label": cells["label"],
            "suggestedLabel": cells["suggested_label"],
            "errorProbability": f"{reason['error_probability']:.0%}",
        }
        | _serialize_detail(build_row_detail(reason, dataset, identifier_columns))
        for cells, reason in zip(sheet.to_dicts(), reasons.to_dicts(), strict=True)
    ]
    # The script replaces each placeholder with a field, so it needs no CSV writer of its own.
    placeholders = pl.format("<answer {}>", KEY_COLUMN).alias(ANSWER_COLUMN)
    data = {
        "title": f"Review of {dataset.target}: {dataset.files.paths[0].name}",
        "classes": class_names,
        "classFields": list(map(_format_field, class_names)),
        "valueNames": value_names,
        "rows": rows,
        "csv": format_delimited_text(sheet.with_columns(placeholders)),
        "downloadName": download_name,
        "nextCommand": next_command,
    }
    template, page_css, review_css, script = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("review.html", "page.css", "review.css", "review.js")
    )
    html = Template(template).substitute(
        css=page_css + review_css,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # No value can then close the script element.
        data=json.dumps(data).replace("<", r"\u003c"),
    )
    return html.encode()


def _serialize_detail(detail: RowDetail) -> dict[str, Any]:
    table = detail.table
    rows = [[table.format_cell(*cell) for cell in enumerate(row)] for row in table.rows]
    return {"rule": detail.annotation, "caption": detail.caption, "table": [table.header, *rows]}


def _format_field(text: str) -> str:
    return format_delimited_text(pl.DataFrame({"field": [text]})).removeprefix("field\n")[:-1]
