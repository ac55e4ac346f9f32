"""Read, decompress and decode a file, and index its lines."""

import codecs
import gzip
import io
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy import chardet

from noisecore.io.limits import check_file_size
from noisecore.io.streams import STANDARD_STREAM

# With more code pages to choose from, chardet misses Windows-1252.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SCAN_BLOCK_BYTES = 2**18
_GZIP_BLOCK_BYTES, _MIN_EXTRAPOLATED_BYTES, _MAX_UNMEASURED_BYTES = 2**22, 2**25, 3 * 2**26
_EXTRAPOLATION_MARGIN = 1.1


@dataclass(frozen=True)
class TextEncoding:
    """The codec, byte-order mark and newline of a file, which the output preserves."""

    codec: str = "utf-8"
    has_bom: bool = False
    newline: str = "\n"

    def encode(self, utf8: bytes) -> bytes:
        if self.newline == "\r":
            utf8 = utf8.replace(b"\n", b"\r")
        if self.has_bom:
            utf8 = codecs.BOM_UTF8 + utf8
        return utf8 if self.codec == "utf-8" else utf8.decode().encode(self.codec)

    @property
    def note(self) -> str | None:
        """Names any detected encoding but UTF-8."""
        if self.codec == "cp1252":
            return (
                "the text is not UTF-8, and is read as Windows-1252 (cp1252); if it looks garbled, "
                "pass its --encoding (encoding=), such as gbk or cp1251"
            )
        return None if self.codec == "utf-8" else f"the encoding is {self.codec.upper()}"

    @property
    def line_end(self) -> str:
        """The line terminator in the input of ``encode``."""
        return "\r\n" if self.newline == "\r\n" else "\n"


class DecodedText:
    """A file's text as UTF-8. Line indices are 0-based here, and 1-based in messages."""

    def __init__(self, utf8: bytes, encoding: TextEncoding) -> None:
        self.utf8, self.encoding = utf8, encoding

    def release(self, read_content: Callable[[], bytes]) -> None:
        """Free the text. It is decoded from ``read_content()`` when it is next used."""
        self._read_content = read_content
        for name in ("utf8", "lines"):
            vars(self).pop(name, None)

    @cached_property
    def utf8(self) -> bytes:
        return decode_text(self._read_content(), self.encoding.codec).utf8

    @cached_property
    def lines(self) -> pl.Series:
        """The lines without their terminators."""
        return pl.read_lines(escape_zlib_prefix(self.utf8)).to_series().tail(self.n_lines)

    @cached_property
    def n_lines(self) -> int:
        return int(sum(np.count_nonzero(is_end) for _, is_end in self._find_line_ends()))

    @cached_property
    def _line_offsets(self) -> NDArray[np.intp]:
        ends = [np.flatnonzero(is_end) + offset + 1 for offset, is_end in self._find_line_ends()]
        return np.concatenate([[0], *ends])

    def _find_line_ends(self) -> Iterator[tuple[int, NDArray[np.bool_]]]:
        data = np.frombuffer(self.utf8, np.uint8)
        for offset in range(0, len(data), _SCAN_BLOCK_BYTES):
            yield offset, data[offset : offset + _SCAN_BLOCK_BYTES] == ord("\n")

    def get_line(self, line: int) -> str:
        """Return the line at index ``line``, with its terminator."""
        return self.utf8[self._line_offsets[line] : self._line_offsets[line + 1]].decode()

    def contains_any(self, words: Iterable[bytes], first_line: int) -> bool:
        """Whether one of ``words`` occurs from the line at index ``first_line``."""
        start = sum(map(len, islice(io.BytesIO(self.utf8), first_line)))
        # The search for a single byte is ten times faster, and usually fails among numbers.
        return any(
            all(self.utf8.find(part, start) >= 0 for part in (word[:1], word)) for word in words
        )

    def get_line_ranges(self, first: NDArray[np.intp], stop: NDArray[np.intp]) -> list[memoryview]:
        """Return views of the line ranges ``first[i]:stop[i]``, with adjacent ones merged."""
        if not len(first):
            return []
        breaks = np.flatnonzero(first[1:] != stop[:-1])
        starts = self._line_offsets[first[np.append(0, breaks + 1)]].tolist()
        stops = self._line_offsets[stop[np.append(breaks, -1)]].tolist()
        view = memoryview(self.utf8)
        return [view[begin:end] for begin, end in zip(starts, stops, strict=True)]


def read_bytes(path: Path) -> bytes:
    """Read a file or standard input, and decompress it if it is gzipped."""
    if path == STANDARD_STREAM:
        data = sys.stdin.buffer.read()
    else:
        check_file_size(path.stat().st_size)
        data = path.read_bytes()
    check_file_size(len(data))
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        return _decompress(data)
    except (EOFError, OSError, zlib.error) as error:
        raise ValueError(f"the gzip file is corrupt: {error}") from None


def get_file_version(path: Path) -> tuple[int, int] | None:
    """Return the size and modification time of a regular file, or None for a stream."""
    if path == STANDARD_STREAM or not path.is_file():
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def reread_bytes(path: Path, version: tuple[int, int]) -> bytes:
    """Like ``read_bytes``, for a file that must still have the ``get_file_version`` ``version``."""
    data = read_bytes(path)
    if get_file_version(path) != version:
        raise ValueError(f"{path} has changed since it was first read")
    return data


def _decompress(data: bytes) -> bytes:
    """gzip records its size only modulo 4 GiB, so a large file is measured before it is held."""
    compressed, decompressed, total_bytes = io.BytesIO(data), io.BytesIO(), 0
    with gzip.open(compressed) as gzip_file:
        while block := gzip_file.read(_GZIP_BLOCK_BYTES):
            total_bytes += len(block)
            check_file_size(total_bytes, "the decompressed file is")
            if total_bytes >= _MIN_EXTRAPOLATED_BYTES:
                estimate = total_bytes * len(data) / compressed.seek(0, io.SEEK_CUR)
                subject = "at the compression ratio of its start, the decompressed file is"
                check_file_size(estimate / _EXTRAPOLATION_MARGIN, subject)
            if total_bytes <= _MAX_UNMEASURED_BYTES:
                decompressed.write(block)
        if total_bytes > _MAX_UNMEASURED_BYTES:
            gzip_file.seek(decompressed.seek(0, io.SEEK_CUR))
            shutil.copyfileobj(gzip_file, decompressed, _GZIP_BLOCK_BYTES)
    return decompressed.getvalue()


def decode_text(data: bytes, encoding: str | None = None) -> DecodedText:
    """Decode ``data`` as ``encoding``, or else as UTF-8, UTF-16 or Windows-1252."""
    # chardet would take longer than parsing, and may call ASCII Windows-1252.
    is_utf8 = _is_utf8(data)
    if not (encoding or is_utf8):
        encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)[
            "encoding"
        ]
    codec = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
    # With an explicit byte order, the byte-order mark is decoded, and the output can repeat it.
    if codec in ("utf-16", "utf-32"):
        codec += "-be" if data.startswith("\ufeff".encode(f"{codec}-be")) else "-le"
    try:
        utf8 = data if codec == "utf-8" and is_utf8 else data.decode(codec).encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ValueError(
            f"line {line} is not valid {codec}; pass the file's --encoding (encoding=), such as "
            "gbk or cp1251"
        ) from None
    has_bom, utf8 = utf8.startswith(codecs.BOM_UTF8), utf8.removeprefix(codecs.BOM_UTF8)
    end = utf8.find(b"\n")
    newline = "\r\n" if end > 0 and utf8[end - 1] == ord("\r") else "\n"
    if end < 0 and b"\r" in utf8:
        utf8, newline = utf8.replace(b"\r", b"\n"), "\r"
    text_encoding = TextEncoding(codec, has_bom, newline)
    terminator = b"" if utf8.endswith(b"\n") else text_encoding.line_end.encode()
    return DecodedText(utf8 + terminator, text_encoding)


def _is_utf8(data: bytes) -> bool:
    blocks = iter(partial(io.BytesIO(data).read, _SCAN_BLOCK_BYTES), b"")
    try:
        return data.isascii() or all(codecs.iterdecode(blocks, "utf-8"))
    except UnicodeDecodeError:
        return False


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode_text(read_bytes(path), encoding).utf8.decode()


def join_lines(header: str, lines: pl.Series) -> bytes:
    buffer = io.BytesIO()
    lines.alias(header).to_frame().write_csv(buffer, quote_style="never")
    return buffer.getvalue()


def escape_zlib_prefix(utf8: bytes) -> bytes:
    """Prepend an empty line to text that polars would detect as zlib data, such as ``x^2``."""
    return b"\n" + utf8 if utf8.startswith((b"x\x01", b"x^", b"x\xda")) else utf8
