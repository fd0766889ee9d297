"""Which kinds of row make up a frame."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from statistics import median
from typing import TypeVar

from rigside.config import MOST_SENSORS, Column, Target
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


def find_layout(rows: Sequence[Row], table: Target, titles: dict[str, str]) -> Layout:
    """`titles` gives a header's name for each plain column."""
    commonest = Counter(names for names, _ in rows).most_common(1)[0][0]
    if table.sensor_column is None:
        by = _cycling_column(commonest, [values for names, values in rows if names == commonest])
    else:
        by = named(table.sensor_column, commonest, titles, "sensor_column")
    kinds = [by_sensor(row, by)[0] for row in rows] if by else [names for names, _ in rows]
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
    if by and table.sensors:
        regular += _absent_sensors(regular, table.sensors)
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


def _absent_sensors(kinds: list[Names], sensors: int) -> list[Names]:
    """The rows that sensors would send, which the table counts but which have failed from the start."""
    heard = {kind[0].partition("/")[0] for kind in kinds}
    numbers = range(0 if "0" in heard else 1, sensors + 1)
    absent = [number for number in numbers if str(number) not in heard][: max(sensors - len(heard), 0)]
    return [tuple(f"{number}/{name.partition('/')[2]}" for name in kinds[0]) for number in absent]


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
        if not 2 <= len(ids) <= MOST_SENSORS or not 0 <= ids[0] < ids[-1] < 128:
            continue
        runs = [(each, len(list(run))) for each, run in groupby(column)]
        # A resting axis wanders among a few values too, but not in one order and in runs of one length.
        moves = Counter((each, length, following) for (each, length), (following, _) in pairwise(runs))
        usual = sum(count for _, count in moves.most_common(len(ids)))
        if usual > 0.75 * len(runs) > 2 * len(ids) and all(each == int(each) for each in ids):
            return name
    return None


def by_sensor(row: Row, column: str) -> Row:
    names, values = row
    if column not in names or len(names) == 1:
        return row
    at = names.index(column)
    return _of_sensor(names, at, values[at]), [*values[:at], *values[at + 1 :]]


@lru_cache(256)
def _of_sensor(names: Names, at: int, sensor: float) -> Names:
    return tuple(f"{sensor:g}/{name}" for name in (*names[:at], *names[at + 1 :]))
