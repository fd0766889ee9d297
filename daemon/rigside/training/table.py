"""Reads a table as a person or a spreadsheet saved it."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from rigside.errors import InputError

_LARGEST_BYTES = 50_000_000
_HEADER_WITHIN_ROWS = 50
_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")


def plain_name(text: str) -> str:
    """`Time (s)` and `time_s` are one name, and so are `Jaw left` and `jaw_left`."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    decimal_marks: dict[str, set[str]]
    """For each column, the marks that its own numbers prove to be decimal."""

    def text(self, column: str) -> str | None:
        cell = self.cells.get(column, "")
        return None if cell.casefold() in _BLANKS else cell

    def whole_number(self, column: str) -> int | None:
        if (cell := self.text(column)) and _GROUPED.fullmatch(cell):
            return int(re.sub("[.,]", "", cell))
        if (number := self.number(column)) is not None and not number.is_integer():
            raise self.error(f"{column} is {cell!r}, which is not a whole number")
        return None if number is None else int(number)

    def number(self, column: str) -> float | None:
        """A lone comma or point marks decimals, unless the column's other numbers use the other for that."""
        if (cell := self.text(column)) is None:
            return None
        digits = re.sub(r"[\s']", "", cell).replace("\N{MINUS SIGN}", "-")
        marks = self.decimal_marks[column]
        if "," in digits and "." in digits:
            digits = digits.replace(min(",.", key=digits.rindex), "")
        elif (grouped := _GROUPED.fullmatch(digits)) and marks - {grouped[1]}:
            if grouped[1] in marks:
                raise self.error(
                    f"{column} is {cell!r}, where {grouped[1]!r} could mark decimals or thousands"
                )
            digits = digits.replace(grouped[1], "")
        try:
            if math.isfinite(number := float(digits.replace(",", "."))):
                return number
        except ValueError:
            pass
        raise self.error(f"{column} is {cell!r}, which is not a number")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")


def read_table(path: Path, required: tuple[str, ...]) -> list[Row]:
    """The rows below the first line that names every required column."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise InputError(f"{path}: a table may be {_LARGEST_BYTES // 10**6} MB at most")
    text = str(from_bytes(path.read_bytes()).best() or "")
    for separator in ",;\t| ":
        lines = _lines(path, text, separator)
        for _, (_, cells) in zip(range(_HEADER_WITHIN_ROWS), lines, strict=False):
            if set(required) <= set(header := [plain_name(cell) for cell in cells]):
                return _rows(path, header, list(lines))
    raise InputError(f"{path}: found no header row with the columns {' and '.join(required)}; save it as CSV")


def _lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _rows(path: Path, header: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: there are two columns named {repeated[0]}")
    marks: dict[str, set[str]] = {name: set() for name in header}
    rows = []
    for number, cells in lines:
        if cells[0].startswith("#") or [plain_name(cell) for cell in cells] == header:
            continue
        row = Row(f"{path}, line {number}", dict(zip(header, cells, strict=False)), marks)
        if any(cells[len(header) :]):
            raise row.error(
                f"it has {len(cells)} cells and the header {len(header)}; is a decimal comma unquoted?"
            )
        for name, cell in row.cells.items():
            if (decimal := re.fullmatch(r".*\d([.,])\d+", cell)) and not _GROUPED.fullmatch(cell):
                marks[name].add(decimal[1])
        rows.append(row)
    return rows
