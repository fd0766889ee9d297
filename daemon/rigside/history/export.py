"""The history as a file: JSON Lines as published, or a table for a spreadsheet."""

import codecs
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import inspect

from rigside.coaching.athletes import Athlete
from rigside.errors import InputError
from rigside.history.selection import KINDS
from rigside.judges.gait.norms import MEASURES
from rigside.judges.vault.features import FEATURES, MARGINS

_FIRST_COLUMNS = ("local_time", "kind", "rig", "athlete_name", "athlete")
_KEYS = {"features": FEATURES, "margins": MARGINS, "normalised": MEASURES, "z_scores": MEASURES}
# Where the list separator is a semicolon, Excel begins a cell after one even between quotes.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s\0"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


class JsonLines:
    content_type = "application/x-ndjson"
    header = b""

    def pieces(self, page: bytes, athletes: Mapping[str, Athlete]) -> Iterator[bytes]:
        yield page


class Csv:
    """UTF-8 with the mark by which Excel knows it. The columns depend on the kinds alone."""

    content_type = "text/csv; charset=utf-8"

    def __init__(self, kinds: Collection[str]) -> None:
        names = [name for kind in KINDS if kind in kinds or not kinds for name in _columns(kind)]
        self._places = {name: at for at, name in enumerate(dict.fromkeys([*_FIRST_COLUMNS, *names]))}
        self.header = codecs.BOM_UTF8 + f"{','.join(self._places)}\r\n".encode()

    def pieces(self, page: bytes, athletes: Mapping[str, Athlete]) -> Iterator[bytes]:
        """One row at a time, so that the daemon can judge in between."""
        for line in page.splitlines():
            event, cells = msgspec.json.decode(line), [""] * len(self._places)
            if athlete := athletes.get(event.get("athlete")):
                event["athlete_name"] = athlete.name
            self._fill(cells, event)
            # A spreadsheet takes this for a date, and `at` for text.
            cells[0] = str(datetime.fromisoformat(event["at"]).astimezone())[:19]
            yield f"{','.join(cells)}\r\n".encode()

    def _fill(self, cells: list[str], values: dict[str, Any], prefix: str = "") -> None:
        for key, value in values.items():
            if write := _WRITERS.get(type(value)):
                if place := self._places.get(prefix + key):
                    cells[place] = write(value)
            elif value:
                self._fill(cells, value, f"{prefix}{key}_")


def layout(name: str, kinds: Collection[str]) -> Csv | JsonLines:
    if name not in {"csv", "jsonl"}:
        raise InputError(f"`format`: {name[:64]!r} is neither csv nor jsonl")
    return Csv(kinds) if name == "csv" else JsonLines()


@lru_cache
def _columns(kind: str) -> list[str]:
    event = inspect.type_info(KINDS[kind])
    assert isinstance(event, inspect.StructType)
    return [column for field in event.fields for column in _flattened(field.name, field.type)]


def _flattened(name: str, shape: inspect.Type) -> list[str]:
    match shape:
        case inspect.UnionType(types=(known, inspect.NoneType())):
            return _flattened(name, known)
        case inspect.StructType(fields=fields):
            return [f"{name}_{field.name}" for field in fields]
        case inspect.DictType(key_type=inspect.LiteralType(values=keys)):
            return [f"{name}_{key}" for key in keys]
        case inspect.DictType():
            return [f"{name}_{key}" for key in _KEYS[name]]
    return [name]


@lru_cache(1024)
def _text(text: str) -> str:
    return '"' + _FORMULA.sub(r"\1'", text).replace('"', '""') + '"'


def _list(items: list[Any]) -> str:
    if all(isinstance(item, str) for item in items):
        return _text(" | ".join(items)) if items else ""
    return _text(msgspec.json.encode(items).decode())


_WRITERS: dict[type, Callable[[Any], str]] = {
    str: _text,
    int: repr,
    float: repr,
    bool: lambda truth: "TRUE" if truth else "FALSE",
    list: _list,
}
