"""Verify a workbook's zip archive, and measure its sheets before calamine allocates them.

calamine holds a sheet as a dense grid with a copy of each shared string per cell, and may stop
reading a member before its checksum.
"""

import io
import re
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from noisecore.io.limits import check_file_size, check_table_size

_BLOCK_BYTES = 2**22
_BYTES_PER_CELL = 64
# calamine, Python and polars each hold the text.
_TEXT_COPIES = 3
_MAX_SPARSE_CELLS, _MAX_UNMEASURED_TEXT_BYTES = 2**22, 2**27
_MIN_XML_BYTES_PER_CELL = 20
_ROW_END, _STRING_END = re.compile(rb"row>"), re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
# The greedy prefix selects the last cell with content in a row.
_LAST_CELL = re.compile(rb"""(?s).*\sr=["']([A-Z]{1,7})([0-9]{1,10})["'][^<>]*(?<!/)>\s*<[^/]""")
_SHARED_STRING_CELL = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,10})<""")
_HINT = "save the table as CSV or Parquet, or choose another sheet with --sheet"


def find_oversized_sheets(data: bytes) -> dict[str, ValueError]:
    """Return the error for each sheet that is too large; raise it for a damaged archive."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            return _inspect_archive(archive)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ElementTree.ParseError) as error:
        raise ValueError(f"the file is not a readable workbook: {error}") from None


def format_cell_name(row: int, column: int) -> str:
    """Return the name, such as ``C5``, of the cell at the 0-based indices."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _inspect_archive(archive: ZipFile) -> dict[str, ValueError]:
    members = archive.infolist()
    check_file_size(sum(member.file_size for member in members), "the decompressed workbook is")
    sheet_names, string_lengths = _read_sheet_names(archive), _measure_shared_strings(archive)
    errors = {}
    for member in members:
        blocks = _read_blocks(archive, member)
        if name := sheet_names.get(PurePosixPath(member.filename).name):
            try:
                _check_sheet(name, blocks, member.file_size, string_lengths)
            except ValueError as error:
                errors[name] = error
        else:
            # zipfile compares the checksum at the end of a member.
            sum(map(len, blocks))
    return errors


def _read_blocks(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    """Yield a member in blocks that end with a row, unless one row exceeds a block."""
    with archive.open(member) as file:
        remainder = b""
        while block := file.read(_BLOCK_BYTES):
            rows, row_end, remainder = (remainder + block).rpartition(b"row>")
            yield rows + row_end
            if len(remainder) > _BLOCK_BYTES:
                yield remainder
                remainder = b""
        yield remainder


def _read_member(archive: ZipFile, suffix: str) -> bytes:
    """Return the member whose name ends with ``suffix``, or nothing if there is none."""
    for member in archive.infolist():
        if member.filename.lower().endswith(suffix):
            check_table_size(_TEXT_COPIES * member.file_size, member.filename, _HINT)
            return archive.read(member)
    return b""


def _read_sheet_names(archive: ZipFile) -> dict[str, str]:
    """Map the file name of each sheet's member to the sheet's name."""
    workbook, relations = (
        ElementTree.fromstring(_read_member(archive, suffix) or b"<none/>")
        for suffix in ("workbook.xml", "workbook.xml.rels")
    )
    targets = {item.get("Id"): PurePosixPath(item.get("Target", "")).name for item in relations}
    return {
        targets.get(value, ""): sheet.get("name", "")
        for sheet in workbook.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _measure_shared_strings(archive: ZipFile) -> NDArray[np.intp]:
    """Return an upper bound of the length of each shared string."""
    ends = _STRING_END.finditer(_read_member(archive, "sharedstrings.xml"))
    return np.diff([0, *(match.end() for match in ends)]).astype(np.intp)


def _check_sheet(
    name: str, blocks: Iterator[bytes], xml_size: int, string_lengths: NDArray[np.intp]
) -> None:
    max_text_bytes = int(string_lengths[1:].max(initial=0)) * xml_size // _MIN_XML_BYTES_PER_CELL
    measures_text = max_text_bytes > _MAX_UNMEASURED_TEXT_BYTES or string_lengths[:1].sum() > 1000
    lowest = rightmost = (b"A", b"1")
    text_bytes = 0
    for block in blocks:
        matches = filter(None, map(_LAST_CELL.match, _ROW_END.split(block)))
        cells = [(match[1], match[2]) for match in matches]
        lowest = max([lowest, *cells], key=lambda cell: int(cell[1]))
        rightmost = max([rightmost, *cells], key=lambda cell: (len(cell[0]), cell[0]))
        if measures_text:
            indices = np.fromiter(map(int, _SHARED_STRING_CELL.findall(block)), np.intp)
            text_bytes += int(string_lengths.take(indices, mode="clip").sum())
    width = sum(26**power * (code - 64) for power, code in enumerate(rightmost[0][::-1]))
    cell_count = width * int(lowest[1])
    corners = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (rightmost, lowest)))
    if cell_count > max(_MAX_SPARSE_CELLS, xml_size):
        raise ValueError(
            f"sheet {name!r} reaches to {corners}, so it has {cell_count:,} cells, nearly all "
            f"empty, above the limit of {_MAX_SPARSE_CELLS:,}; clear the stray cell, or choose "
            "another sheet with --sheet"
        )
    byte_count = _BYTES_PER_CELL * cell_count + _TEXT_COPIES * text_bytes
    check_table_size(byte_count, f"the cells and the text of sheet {name!r}", _HINT)
