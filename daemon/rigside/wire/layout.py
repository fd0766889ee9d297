"""Which rows are readings, and how the rows of one moment join into a frame."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from statistics import median
from typing import TypeVar

from rigside.config import MOST_SENSORS, Column
from rigside.errors import Unsettled
from rigside.names import naturally
from rigside.wire.lines import Names, Row

# A kind of row that comes this often, beside the commonest, is part of each frame.
_REGULAR_SHARE = 0.4
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Layout:
    parts: tuple[Names, ...]
    """The columns of each kind of row in a frame, in the order in which they come."""
    sensor_column: str | None = None
    """Where each sensor has rows of its own, the column that says which."""
    burst: int = 1
    """How many rows of one kind come together."""

    @property
    def columns(self) -> Names:
        return tuple(dict.fromkeys(name for part in self.parts for name in part))


def find_layout(rows: Sequence[Row], sensor_column: Column | None, titles: dict[str, str]) -> Layout:
    """`titles` gives a header's name for each plain column."""
    commonest = Counter(names for names, _ in rows).most_common(1)[0][0]
    if sensor_column is None:
        by = _cycling_column(commonest, [values for names, values in rows if names == commonest])
    else:
        by = named(sensor_column, commonest, titles, "sensor_column")
    kinds = [_by_sensor(row, by)[0] for row in rows] if by else [names for names, _ in rows]
    counts = Counter(kinds)
    regular = _regular(counts)[: 4 * MOST_SENSORS]
    # A row that was cut, or that has something added, is no kind of its own.
    regular = [
        kind
        for kind in regular
        if not any(counts[other] > counts[kind] and _one_holds(kind, other) for other in regular)
    ]
    kept = set(regular)
    order = [kind for kind in kinds if kind in kept]
    burst = median(len(list(run)) for _, run in groupby(order)) if len(regular) > 1 else 1
    return Layout(_in_turn(regular, by is not None), by, round(burst))


def named(column: Column, columns: Names, titles: dict[str, str], key: str) -> str:
    """The column that a setting means."""
    if isinstance(column, int) and column <= len(columns):
        return columns[column - 1]
    for name in columns:
        if str(column).casefold() in {name.casefold(), titles.get(name, name).casefold()}:
            return name
    listed = ", ".join(titles.get(name, name) for name in columns[:40])
    raise Unsettled(f"`{key}` names {column!r}, and the columns are {listed}", key)


def _regular(counts: Counter[Kind]) -> list[Kind]:
    least = _REGULAR_SHARE * max(counts.values())
    return [kind for kind, count in counts.items() if count >= least]


def _one_holds(one: Names, other: Names) -> bool:
    return set(one) < set(other) or set(other) < set(one)


def _in_turn(kinds: list[Names], numbered: bool) -> tuple[Names, ...]:
    """Listening may begin in mid-frame, so the frame is taken to begin with the name that sorts first."""

    def first_name(kind: Names) -> str:
        return naturally(kind[0].casefold())

    if numbered:
        return tuple(sorted(kinds, key=first_name))
    first = kinds.index(min(kinds, key=first_name))
    return (*kinds[first:], *kinds[:first])


def _cycling_column(names: Names, table: list[Sequence[float]]) -> str | None:
    """A column that goes round a few whole numbers, each with readings of its own."""
    if not 4 <= len(names) <= 12:
        return None
    for name, column in zip(names, zip(*table, strict=True), strict=True):
        ids = sorted(_regular(Counter(column)))
        if not 2 <= len(ids) <= MOST_SENSORS or ids[0] not in (0, 1) or ids[-1] - ids[0] >= MOST_SENSORS:
            continue
        turns = [each for each, _ in groupby(column)]
        runs = Counter(len(list(run)) for _, run in groupby(column))
        # A resting axis flickers between two values too, but not in runs of one length.
        steady = runs.most_common(1)[0][1] > 0.75 * len(turns) > 2 * len(ids)
        if steady and all(each == int(each) for each in ids):
            return name
    return None


def _by_sensor(row: Row, column: str) -> Row:
    names, values = row
    if column not in names or len(names) == 1:
        return row
    at = names.index(column)
    return _of_sensor(names, at, values[at]), [*values[:at], *values[at + 1 :]]


@lru_cache(256)
def _of_sensor(names: Names, at: int, sensor: float) -> Names:
    return tuple(f"{sensor:g}/{name}" for name in (*names[:at], *names[at + 1 :]))


class Assembler:
    """Joins rows into frames of the wanted columns. A sensor that falls silent keeps its last values."""

    def __init__(self, layout: Layout, wanted: Names, emit: Callable[[Sequence[float]], None]) -> None:
        self._layout, self._emit = layout, emit
        owner = {name: part for part in reversed(layout.parts) for name in part}
        self._needs = {part: [name for name in wanted if owner[name] == part] for part in layout.parts}
        self._used = [part for part, names in self._needs.items() if names]
        joined = [name for part in self._used for name in self._needs[part]]
        self._in_order = _picker([joined.index(name) for name in wanted])
        self._waiting: dict[Names, deque[Sequence[float]]] = {part: deque() for part in self._used}
        self._latest: dict[Names, Sequence[float]] = {}
        self._route = lru_cache(256)(self._find_route)
        self._whole_rows = len(self._used) == 1

    def add(self, row: Row) -> bool:
        """False for a row that is none of the layout's."""
        names, values = _by_sensor(row, self._layout.sensor_column) if self._layout.sensor_column else row
        if (route := self._route(names)) is None:
            return False
        part, pick = route
        if part not in self._waiting:
            return True
        if self._whole_rows:
            self._emit(pick(values))
            return True
        begins_frame = self._layout.burst == 1 and part == self._used[0]
        if len(self._waiting[part]) >= 2 * self._layout.burst - 1 or (
            begins_frame and any(self._waiting.values())
        ):
            self._join()
        self._waiting[part].append(pick(values))
        if all(self._waiting.values()):
            self._join()
        return True

    def _find_route(self, names: Names) -> tuple[Names, Callable[[Sequence[float]], Sequence[float]]] | None:
        for part, needs in self._needs.items():
            # A plain number is known only by its place, so only a labelled row may have more.
            if names == part or (not part[-1][-1].isdigit() and set(part) < set(names)):
                return part, _picker([names.index(name) for name in needs])
        return None

    def _join(self) -> None:
        self._latest |= {part: waiting.popleft() for part, waiting in self._waiting.items() if waiting}
        if len(self._latest) == len(self._used):
            self._emit(self._in_order([value for part in self._used for value in self._latest[part]]))


def _picker(indices: list[int]) -> Callable[[Sequence[float]], Sequence[float]]:
    first = indices[0] if indices else 0
    if indices == list(range(first, first + len(indices))):
        return itemgetter(slice(first, first + len(indices)))
    return itemgetter(*indices)
