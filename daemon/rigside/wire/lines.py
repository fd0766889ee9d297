"""Lines of text into rows of named numbers: plain numbers, `label:value` pairs or JSON."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from math import nan
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Names = tuple[str, ...]
Row = tuple[Names, Sequence[float]]

LONGEST_LINE = 16_384
MOST_COLUMNS = 400
WRITTEN_TIMES = DATE, LOCAL_DATE, TIME_OF_DAY = "(date)", "(local date)", "(time of day)"
"""The names of columns that were written as such, and are given in seconds."""

_UNIT = r"(?:\s?(?:m/s(?:\^?2|²)?|m?g|[mµu]?s|§\w*)(?!\w|\s*[:=]))?"
_NUMBER = re.compile(rf"(?<![\w.])([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|NaN|inf)){_UNIT}(?!\w)")
_WORD = re.compile(r"[^\W\d][\w.]*")
_WHEN = re.compile(r"(?:\d{4}-\d\d-\d\d[T ])?(?<![\d:])(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)(?:Z|[-+]\d\d:\d\d)?")
_DECIMAL_COMMAS = re.compile(r"""[\s"]*(?:-?\d+(?:,\d+)?(?:[eE][-+]?\d+)?(?:(?:[;|\s"]|(?<="),)++|$)){3,}""")
# An empty cell, or a word in place of a reading.
_FAILED = re.compile(
    r"(?i)(?<=[,;]) *(?=[,;])|(?<=[,;:=\t]) *(?:ovf|err|error|fail|n/?a|none|null)(?=[,;\t ]|$)"
)
_CHECKSUM = re.compile(r"\*[0-9A-Fa-f]{2}$")
_RUN_ON = re.compile(r"([:=] ?-?[\d.]+)(?=[A-Za-z]\w*[:=])")
_SEPARATORS = re.compile(r"\s*[,;|\t]\s*")
_SENSOR_KEY = re.compile(r"(?i)(sensor|zone|imu)_?(id|name)?|id|name")
_TO_SPACES = bytes.maketrans(b":,>", b"   ")
_as_numbers = msgspec.json.Decoder(list[float]).decode


class Lines:
    """Cuts a stream of bytes at its line ends."""

    def __init__(self) -> None:
        self._rest = b""

    def split(self, data: bytes, ends: bool) -> list[bytes]:
        """`ends` says that no line goes on past this data, as in a datagram."""
        # A board that resets sends zero bytes, and UTF-16 is ASCII with zero bytes between.
        text = self._rest + data.replace(b"\0", b"")
        lines, self._rest = text.splitlines(), b""
        if lines and not ends and text[-1] not in b"\r\n":
            self._rest = lines.pop()[: LONGEST_LINE + 1]
        return [line for line in lines if line.strip(b" \t,;")]

    def finish(self) -> list[bytes]:
        """The last line, if it had no end."""
        return self.split(b"", ends=True)


def parse(line: bytes) -> Row | None:
    """None for a line that holds no numbers, or is damaged."""
    if len(line) > LONGEST_LINE:
        return None
    try:
        row: Row | None = _plain_pairs(line) if b":" in line else _plain_numbers(line)
    except (msgspec.DecodeError, ValueError):
        text = line.decode(errors="replace").strip("\ufeff\ufffd \t").replace("\N{MINUS SIGN}", "-")
        row = _json(text) if "{" in text else _free_form(text)
    return row if row and 0 < len(row[1]) <= MOST_COLUMNS else None


def parse_block(lines: list[bytes]) -> NDArray[np.float64] | None:
    """Many lines at once, if all are plain numbers and equally many."""
    separator = next((each for each in ",;" if each.encode() in lines[0]), None)
    try:
        return np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None


def _plain_numbers(line: bytes) -> Row:
    """The commonest kind of line is a JSON list without its brackets, and that parser is the quickest."""
    values = _as_numbers(b"[%b]" % line)
    return places(len(values)), values


def _plain_pairs(line: bytes) -> Row:
    """The next commonest has one word before each number."""
    if b"{" in line or len(cells := line.translate(_TO_SPACES).split()) % 2:
        raise ValueError("not pairs")
    return _plain_labels(tuple(cells[::2])), _as_numbers(b"[%b]" % b",".join(cells[1::2]))


@lru_cache(1024)
def _plain_labels(cells: tuple[bytes, ...]) -> Names:
    if not all(re.fullmatch(rb"[A-Za-z]\w*", cell) and not _NUMBER.match(cell.decode()) for cell in cells):
        raise ValueError("not plain labels")
    return _distinct(map(bytes.decode, cells))


def header(line: bytes, width: int) -> Names | None:
    """The names of so many columns, if this line could give them. Columns of remarks may follow."""
    text = line.decode(errors="replace").strip("\ufeff\ufffd#/ \t,;")
    if len(cells := _SEPARATORS.split(text)) == 1:
        cells = text.split()
    if len(cells) >= width and all(map(_WORD.search, cells)):
        return tuple(cell.strip("\"' ") for cell in cells[:width])
    return None


@lru_cache(MOST_COLUMNS)
def places(count: int) -> Names:
    return tuple(str(place) for place in range(1, count + 1))


def _free_form(text: str) -> Row | None:
    if when := _WHEN.search(text):
        rest = _free_form_numbers(f"{text[: when.start()]} {text[when.end() :]}".lstrip(' "],;[\t'))
        name, seconds = _seconds(when)
        return rest and ((name, *rest[0]), [seconds, *rest[1]])
    return _free_form_numbers(text)


def _free_form_numbers(text: str) -> Row | None:
    if "," in text and _DECIMAL_COMMAS.fullmatch(text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    text = _FAILED.sub("nan", _RUN_ON.sub(r"\1 ", _CHECKSUM.sub("", text)).strip(",; "))
    parts = _NUMBER.split(text)
    if not 1 < len(parts) <= 2 * MOST_COLUMNS + 1:
        return None
    return _labels(tuple(parts[:-1:2])), list(map(float, parts[1::2]))


@lru_cache(1024)
def _labels(befores: tuple[str, ...]) -> Names:
    """Name each number by the words before it. In `head x y z` the first word goes for all three."""
    names: list[str] = []
    stem: list[str] = []
    label, count = "", 0
    for before in befores:
        if words := _WORD.findall(before):
            stem = words[:-1] or stem
            label, count = " ".join([*stem, words[-1]]), 0
        count += 1
        names.append(label if label and count == 1 else f"{label} {count}".lstrip())
    return _distinct(names)


def _distinct(names: Iterable[str]) -> Names:
    seen: dict[str, int] = {}
    distinct = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return tuple(distinct)


def _seconds(when: re.Match[str]) -> tuple[str, float]:
    if when.start() == when.start(1):
        return TIME_OF_DAY, 3600 * int(when[1]) + 60 * int(when[2]) + float(when[3].replace(",", "."))
    try:
        date = datetime.fromisoformat(when[0])
    except ValueError:
        return DATE, nan
    return DATE if date.tzinfo else LOCAL_DATE, date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def _json(text: str) -> Row | None:
    fields: dict[str, float] = {}
    try:
        whole = msgspec.json.decode(re.sub(r"\bnan\b|\bNaN\b", "null", text[text.index("{") :].rstrip(",")))
        # Where each sensor has lines of its own, its name tells them apart.
        tags = [each for key, each in whole.items() if isinstance(each, str) and _SENSOR_KEY.fullmatch(key)]
        _flatten(whole, "".join(f"{tag} " for tag in tags), fields)
    except (msgspec.DecodeError, RecursionError, OverflowError):
        return None
    return tuple(fields), list(fields.values())


def _flatten(node: Any, path: str, fields: dict[str, float]) -> None:
    for key, value in node.items() if isinstance(node, dict) else enumerate(node, 1):
        if type(value) in (int, float):
            fields[f"{path}{key}"] = float(value)
        elif value is None:
            fields[f"{path}{key}"] = nan
        elif isinstance(value, dict | list):
            _flatten(value, f"{path}{key}.", fields)
        elif isinstance(value, str) and _NUMBER.fullmatch(value):
            fields[f"{path}{key}"] = float(_NUMBER.split(value)[1])
        elif isinstance(value, str) and (when := _WHEN.fullmatch(value)):
            name, fields[name] = _seconds(when)
