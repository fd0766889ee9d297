"""Reads a table as a person or a spreadsheet saved it."""

import csv
import gzip
import io
import math
import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rigside.errors import InputError
from rigside.files.text import encoding_of
from rigside.names import plain_name

_LARGEST_BYTES = 50_000_000
_GZIP = b"\x1f\x8b"
_HEADER_WITHIN_ROWS = 50
_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}
_COMMENT = re.compile(r"#(?![A-Z0/]+[!?]$|N/A$|#+$)")  # but not a spreadsheet's #VALUE!
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    decimal_marks: dict[str, set[str]]
    """For each column, the marks that its own numbers prove to be decimal."""

    @property
    def is_simulated(self) -> bool:
        return plain_name(self.text("origin") or "") == "simulation"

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
        """A lone comma or point marks decimals, unless the column's other numbers cast doubt on that."""
        if (cell := self.text(column)) is None:
            return None
        digits = re.sub(r"(?<=\d)[ '](?=\d{3})", "", cell).replace("\N{MINUS SIGN}", "-")
        if "," in digits and "." in digits:
            digits = digits.replace(min(",.", key=digits.rindex), "")
        elif (grouped := _GROUPED.fullmatch(digits)) and self.decimal_marks[column] - {grouped[1]}:
            raise self.error(f"{column} is {cell!r}, where {grouped[1]!r} could mark decimals or thousands")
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
    content = _content(path)
    text = unicodedata.normalize("NFKC", content.decode(encoding_of(content), errors="replace"))
    lines = io.StringIO(text, newline=None).readlines()
    for separator in ",;\t| ":
        for number, line in enumerate(lines[:_HEADER_WITHIN_ROWS], 1):
            header = [
                plain_name(cell)
                for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            ]
            if set(required) <= set(header):
                return _rows(path, header, _split(path, lines, number, separator))
    raise InputError(f"{path}: found no header row with the columns {' and '.join(required)}; save it as CSV")


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        try:
            unpacked = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            content = unpacked.read(_LARGEST_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{path}: it is damaged or cut short, and cannot be unpacked") from None
    if len(content) > _LARGEST_BYTES:
        raise InputError(f"{path}: a table may be {_LARGEST_BYTES // 10**6} MB at most")
    return content


def _split(path: Path, lines: list[str], after: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strictly, or a quote left open would swallow the rows below it.
    reader = csv.reader(lines[after:], delimiter=separator, skipinitialspace=True, strict=True)
    number = after + 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield number, stripped
            number = after + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: check its quotes ({error})") from None


def _rows(path: Path, header: list[str], lines: Iterator[tuple[int, list[str]]]) -> list[Row]:
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: there are two columns named {repeated[0]}")
    marks: dict[str, set[str]] = {name: set() for name in header}
    rows = []
    for number, cells in lines:
        if _COMMENT.match(cells[0]) or [plain_name(cell) for cell in cells] == header:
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
