"""The ARFF tokenizer and header parser, with KEEL's extensions."""

import re
from dataclasses import dataclass, field

import polars as pl

from noisecore.io.arff_dates import translate_date_format

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
# As in Weka, commas and white space are equivalent token separators.
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}'"]|[^\x00- ,{{}}%'"]+""")
_KEYWORD = re.compile(r"\s*@(\w+)")
_NUMERIC = re.compile(r"(?i)(numeric|real|integer)($|\[)")
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{0,2}|[4-7][0-7]?)|(.))")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
_DEFAULT_DATE_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"


@dataclass(frozen=True)
class ArffAttribute:
    name: str
    declaration: str
    dtype: pl.DataType
    categories: tuple[str, ...] = ()
    date_format: str | None = None


@dataclass
class ArffHeader:
    relation: str = ""
    attributes: list[ArffAttribute] = field(default_factory=list)
    output: str | None = None
    """KEEL's class attribute."""
    n_lines: int = 0
    n_bytes: int = 0


def is_arff(utf8: bytes) -> bool:
    return bool(re.match(rb"(?i)(?:\s*+%[^\n]*+)*+\s*+@(?:relation|attribute)\s", utf8))


def tokenize_line(line: str) -> list[str]:
    """Split ``line`` into braces and tokens, which keep their quotes; drop its comment."""
    tokens = _TOKEN.findall(line)
    if tokens and tokens[-1].startswith("%"):
        tokens.pop()
    if "'" in tokens or '"' in tokens:
        raise ValueError("unterminated quote")
    return tokens


def unquote_token(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(_decode_escape, token[1:-1])


def _decode_escape(escape: re.Match[str]) -> str:
    octal_digits, character = escape.groups()
    return chr(int(octal_digits, 8)) if octal_digits else _ESCAPES.get(character, character)


def quote_values(texts: pl.Series) -> pl.Series:
    """Format ``texts`` as ARFF tokens, with ``?`` for missing values."""
    escapes = {"\\": "\\\\", "'": "\\'"} | {text: "\\" + name for name, text in _ESCAPES.items()}
    is_unquoted = texts.str.contains(r"""^[^\s\x00-\x20,{}%'"\\?]+$""") & (texts != "<null>")
    return texts.zip_with(is_unquoted, "'" + texts.str.replace_many(escapes) + "'").fill_null("?")


def read_header(utf8: bytes) -> ArffHeader:
    header = ArffHeader()
    while header.n_bytes < len(utf8):
        end = utf8.index(b"\n", header.n_bytes) + 1
        line = utf8[header.n_bytes : end].decode().strip()
        header.n_bytes, header.n_lines = end, header.n_lines + 1
        try:
            if line and line[0] != "%" and _read_declaration(line, header):
                return header
        except ValueError as error:
            raise ValueError(f"line {header.n_lines}: {error}") from None
    raise ValueError("the ARFF header has no @data line")


def _read_declaration(line: str, header: ArffHeader) -> bool:
    """Add ``line`` to ``header``, and return whether it is the final ``@data`` line."""
    match = _KEYWORD.match(line)
    keyword, remainder = (match[1].lower(), line[match.end() :]) if match else ("", line)
    if keyword == "relation":
        header.relation = line
    elif keyword == "attribute":
        header.attributes.append(_read_attribute(line, tokenize_line(remainder)))
    elif keyword in ("output", "outputs"):
        header.output = next(map(unquote_token, tokenize_line(remainder)), None)
    elif keyword == "data":
        if not header.attributes or tokenize_line(remainder):
            raise ValueError("@data must follow the attributes, on a separate line")
        return True
    elif keyword not in ("input", "inputs"):
        raise ValueError(f"expected @attribute or @data, got {line[:30]!r}")
    return False


def _read_attribute(line: str, tokens: list[str]) -> ArffAttribute:
    if len(tokens) < 2:
        raise ValueError("an attribute requires a name and a type")
    name, type_name = unquote_token(tokens[0]), tokens[1].lower()
    if _NUMERIC.match(type_name):
        return ArffAttribute(name, line, pl.Float64())
    if type_name == "{" and "}" in tokens:
        categories = tuple(dict.fromkeys(map(unquote_token, tokens[2 : tokens.index("}")])))
        return ArffAttribute(name, line, pl.Enum(categories), categories)
    if type_name == "string":
        return ArffAttribute(name, line, pl.String())
    if type_name == "date":
        pattern = (
            unquote_token(tokens[2])
            if len(tokens) > 2 and tokens[2] != "{"
            else _DEFAULT_DATE_FORMAT
        )
        return ArffAttribute(
            name, line, pl.Datetime("us"), date_format=translate_date_format(pattern)
        )
    if type_name == "relational":
        raise ValueError(f"attribute {name!r} is relational, which is not supported")
    raise ValueError(f"attribute {name!r} has no valid type: {' '.join(tokens[1:4])}")
