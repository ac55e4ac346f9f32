"""Match the answers of review sheets to the rows and classes of a dataset."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cache
from pathlib import Path

import polars as pl

from noisecore.io.labels import find_name, normalize_name
from noisecore.loading.dataset import Dataset
from noisecore.loading.review_sheet import ANSWER_COLUMN, Answer, read_review_sheet
from noisecore.loading.row_keys import RowKeys

_BOOLEAN_NUMBERS = {"false": "0", "true": "1"}


@dataclass(frozen=True)
class VerifiedLabels:
    labels: dict[int, Hashable]
    """The class name by position in the dataset."""
    unmatched_answers: list[Answer]
    empty_sheets: list[Path]


def load_verified_labels(dataset: Dataset, paths: Sequence[Path]) -> VerifiedLabels:
    """Read the sheets. An unknown label or a contradiction raises a ValueError."""
    get_keys = cache(lambda columns: RowKeys(dataset, columns))
    find_code = cache(lambda text: find_class_code(dataset, text))
    all_columns, classes = tuple(dataset.files.columns), dataset.labels.classes
    result = VerifiedLabels({}, [], [])
    first_answers: dict[int, Answer] = {}
    for path in paths:
        sheet = read_review_sheet(path)
        if not sheet.answers:
            result.empty_sheets.append(path)
        # The table may have gained columns since the sheet was written.
        sheet_columns = tuple(
            name for name in all_columns if name == dataset.target or sheet.has_table_column(name)
        )
        for answer in sheet.answers:
            try:
                code = find_code(answer.text)
            except ValueError as error:
                raise ValueError(f"{answer.description}, {ANSWER_COLUMN}: {error}") from None
            for columns in (all_columns, sheet_columns):
                if (position := get_keys(columns).find_position(answer.key, code)) is not None:
                    break
            else:
                result.unmatched_answers.append(answer)
                continue
            first_answer = first_answers.setdefault(position, answer)
            if result.labels.setdefault(position, classes[code]) != classes[code]:
                raise ValueError(
                    f"{first_answer.description} says {first_answer.text!r} and "
                    f"{answer.description} says {answer.text!r} about the same row; "
                    f"correct or clear one {ANSWER_COLUMN}"
                )
    return result


def find_class_code(dataset: Dataset, text: str) -> int:
    """Return the class that ``text`` names, as a person types it or a spreadsheet saves it."""
    class_names = dataset.labels.classes.tolist()
    codes_by_text = [(name, code) for code, name in enumerate(class_names)]
    if (code := _match_label(text, codes_by_text)) is not None:
        return code
    # With ``positive``, an answer may also be true, false or a value of the target column.
    if (positive_code := dataset.target_column.positive_code) is not None:
        if normalize_name(text) in _BOOLEAN_NUMBERS:
            return positive_code if normalize_name(text) == "true" else 1 - positive_code
        values = dataset.files.frame[dataset.target][dataset.row_indices].cast(pl.String)
        pairs = pl.DataFrame({"value": values, "code": dataset.labels.codes}).unique().rows()
        if (code := _match_label(text, pairs)) is not None:
            return code
    return class_names.index(find_name(text, class_names, "label"))


def _match_label(text: str, codes_by_text: Iterable[tuple[str, int]]) -> int | None:
    """Compare ever more leniently, and return the first match if it is unambiguous."""
    normalizers: list[Callable[[str], object]] = [str, _normalize_label, _parse_number]
    for normalize in normalizers:
        if (key := normalize(text)) is not None:
            codes = {code for name, code in codes_by_text if normalize(name) == key}
            if codes:
                return codes.pop() if len(codes) == 1 else None
    return None


def _normalize_label(text: str) -> str:
    return normalize_name(text.removeprefix("'"))


def _parse_number(text: str) -> Decimal | None:
    name = _normalize_label(text)
    try:
        number = Decimal(_BOOLEAN_NUMBERS.get(name, name).replace(",", "."))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
