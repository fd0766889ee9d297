"""What TRC and Motive's CSV share: a header down to a row that starts `Frame, Time`, then rows of numbers."""

import csv
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from rigside.errors import InputError
from rigside.files.text import encoding_of
from rigside.files.tidying import check_size
from rigside.names import plain_name
from rigside.wire.markers import Points, Times

START_BYTES = 65_536
_HEADER_WITHIN_LINES = 100
_CELLS_AT_ONCE = 100_000
_FRAME_ROW = re.compile(r"""[\s",;|]{0,99}frame ?#?"? {0,99}([,;\t| ])[ "]{0,99}time""", re.IGNORECASE)
_GAPS = {"", "na", "n/a", "#n/a", "null", "none", "-", "-nan(ind)", "1.#qnan", "-1.#ind"}
Numbers = NDArray[np.float64]
log = logging.getLogger(__name__)


def encoding_of_start(start: bytes) -> str:
    # It may end in the midst of a character.
    whole = start.rstrip(bytes(range(128, 256))) if len(start) >= START_BYTES else start
    return "utf-8" if whole.isascii() and b"\0" not in whole else encoding_of(whole)


@contextmanager
def open_sheet(path: Path, start: bytes) -> Iterator["Sheet"]:
    with path.open(encoding=encoding_of_start(start), errors="replace") as file:
        try:
            yield Sheet(path, file)
        except (csv.Error, UnicodeError) as error:
            raise InputError(f"it cannot be read as a table ({error})") from None


class Sheet:
    def __init__(self, path: Path, file: TextIO) -> None:
        lines = []
        for line in islice(file, _HEADER_WITHIN_LINES):
            lines.append(line.lstrip("\ufeff"))
            if found := _FRAME_ROW.match(lines[-1]):
                break
        else:
            raise InputError("it has no row that starts with Frame and Time; export it with its header")
        self._path, self._separator = path, found[1]
        self._lines: Iterator[tuple[int, str]] = enumerate(file, len(lines) + 1)
        rows = [self._header_cells(line) for line in lines]
        self._margin = next((place for place, cell in enumerate(rows[-1]) if cell), 0)
        *self.above, self.heads = (row[self._margin :] for row in rows if any(row))

    def stated(self, *keys: str, below: bool = False) -> str:
        """The header's cell after the first of these keys that it has, or below it."""
        for key in keys:
            for row, under in zip(self.above, [*self.above[1:], []], strict=False):
                if key in (names := [plain_name(cell) for cell in row[:100]]):
                    return "".join((under if below else row[1:])[names.index(key) :][:1])
        return ""

    def read(self, width: int, columns: Sequence[int], rates: Iterable[str]) -> tuple[float, Times, Points]:
        """The rate, the times and the positions, whose x is in each of `columns`. A row has `width` cells."""
        self._find_first_row()
        width += self._margin
        used = [self._margin + each for each in (0, 1, *(x + axis for x in columns for axis in range(3)))]
        blocks, rows = [], 0
        while lines := list(islice(self._lines, _CELLS_AT_ONCE // width + 1)):
            if lines := self._with_content(lines, width):
                check_size(rows := rows + len(lines), len(columns))
                blocks.append(self._numbers(lines, width, used))
        if not blocks:
            raise InputError("it holds no frames")
        frames, times_s = np.concatenate([block[:, :2] for block in blocks]).T
        positions = np.concatenate([block[:, 2:] for block in blocks]).reshape(rows, len(columns), 3)
        with np.errstate(all="ignore"):
            return *_clock(frames, times_s, _rates(rates)), positions

    def _header_cells(self, line: str) -> list[str]:
        if self._separator == " ":
            return line.split()
        cells = next(csv.reader([line], delimiter=self._separator, skipinitialspace=True), [])
        return [cell.replace("\0", "").strip() for cell in cells]

    def _find_first_row(self) -> None:
        """Past TRC's row of X1, Y1, Z1. Some writers part the numbers otherwise than the names."""
        for number, line in self._lines:
            if re.match(r"[\W_]*+[^x]", line, re.IGNORECASE):
                if self._separator not in line.strip(" ") or (self._separator == " " and "\t" in line):
                    self._separator = "\t" if "\t" in line else " "
                self._lines = chain([(number, line)], self._lines)
                return

    def _with_content(self, lines: list[tuple[int, str]], width: int) -> list[tuple[int, str]]:
        number, last = lines[-1]
        if not last.endswith("\n") and last.strip() and len(self._cells(last, width)) < width:
            log.warning("%s: line %d is cut short, and is left out", self._path, number)
            lines = lines[:-1]
        return [each for each in lines if each[1].lstrip(' \t\n,;|"\x1a')]

    def _numbers(self, lines: list[tuple[int, str]], width: int, used: list[int]) -> Numbers:
        """By the quickest way that works: as the lines are, with their gaps filled, or cell by cell."""
        load = partial(np.loadtxt, delimiter=self._separator, comments=None, ndmin=2)
        with suppress(ValueError):
            if len(used) == width and (block := load(line for _, line in lines)).shape[1] == width:
                return block
        with suppress(ValueError):
            return load((self._plain(line, width) for _, line in lines), usecols=used)
        return np.array([self._row(number, line, width, used) for number, line in lines])

    def _plain(self, line: str, width: int) -> str:
        """The line as NumPy takes it, or ValueError if it needs a closer look."""
        mark = self._separator
        if mark == " ":
            line = " ".join(line.split())
        line = line.rstrip(mark + "\n")
        missing = width - 1 - line.count(mark)
        if missing < 0 or (missing and mark == " ") or '"' in line:
            raise ValueError
        if mark != ",":
            line = line.replace(",", ".")
        if (empty := mark * 2) in line:
            line = line.replace(empty, f"{mark}nan{mark}").replace(empty, f"{mark}nan{mark}")
        return line + f"{mark}nan" * missing

    def _cells(self, line: str, width: int) -> list[str]:
        if self._separator != " ":
            return self._header_cells(line)
        return cells if len(cells := line.split()) >= width else line.rstrip("\n").split(" ")

    def _row(self, number: int, line: str, width: int, used: list[int]) -> list[float]:
        cells = self._cells(line, width)
        if any(cells[width:]) or (self._separator == " " and 2 < len(cells) < width):
            filled = sum(map(bool, cells))
            raise InputError(
                f"line {number} has {filled} values, which do not fit the header's {width} columns"
            )
        cells += [""] * (width - len(cells))
        try:
            return [_number(cells[place]) for place in used]
        except ValueError as error:
            raise InputError(f"line {number}: {error}") from None


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        if cell.casefold() in _GAPS:
            return math.nan
        raise ValueError(f"{cell[:40]!r} is not a number") from None


def _rates(cells: Iterable[str]) -> list[float]:
    rates = []
    for cell in cells:
        with suppress(ValueError):
            rates.append(_number(cell))
    return [rate for rate in rates if 0.01 < rate < 1e6]


def _clock(frames: Numbers, times_s: Times, rates_hz: list[float]) -> tuple[float, Times]:
    """The rate and the times: frame number over rate if the file's own times are only that, rounded."""
    rising = (np.diff(times_s, prepend=-1e12) > 0) & (times_s < 1e12)
    usable = rising.all()
    absent = len(times_s) > 1 and not np.nan_to_num(times_s).any()
    steps = np.diff(frames)
    for rate_hz in rates_hz if (steps >= 1).all() and abs(frames).max() < 1e12 else ():
        counted_s = (frames - frames[0]) / rate_hz
        slack_s = min(_rounding_s(times_s), 0.75 / rate_hz if usable else math.inf)
        if absent or np.ptp(times_s - counted_s) <= slack_s:
            first_s = 0 if absent else times_s[0]
            on_grid_s = np.round(first_s * rate_hz) / rate_hz
            counted_s += on_grid_s if abs(on_grid_s - first_s) <= slack_s / 2 else first_s
            return rate_hz / float(steps.min() if len(steps) else 1), counted_s
    if not usable:
        row = int(rising.argmin())
        raise InputError(f"its times must rise, but frame {frames[row]:g} is at {times_s[row]:g} s")
    if len(times_s) < 2:
        raise InputError("it has one frame and no rate")
    gaps_s = np.diff(times_s)
    measured_hz = 1 / float(gaps_s[gaps_s < 1.5 * np.median(gaps_s)].mean())
    return next(
        (rate for rate in rates_hz if abs(rate / measured_hz - 1) < 0.01), measured_hz
    ), times_s.copy()


def _rounding_s(times_s: Times) -> float:
    """A little over the last decimal that the times use."""
    return next(
        (1.01 * 10.0**-places for places in (2, 3) if (times_s.round(places) == times_s).all()), 1.01e-4
    )
