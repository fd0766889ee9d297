"""Joins the rows of one moment into a frame."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import nan
from operator import itemgetter

from rigside.wire.layout import Layout, by_sensor
from rigside.wire.lines import Names, Row

Values = Sequence[float]
Pick = Callable[[Values], Values]

_BY_PLACE = re.compile(r"(^|[ ./])\d+$")


class Assembler:
    """A sensor whose rows stop keeps its last values. One that a row leaves out reads as no number."""

    def __init__(
        self, layout: Layout, clock: str | None, wanted: Names, emit: Callable[[Values], None]
    ) -> None:
        """A frame is the clock's value, if there is one, and then those wanted."""
        self._layout, self._emit, self._clocked = layout, emit, clock is not None
        owner = {name: part for part in reversed(layout.parts) for name in part}
        self._needs = {part: [name for name in wanted if owner[name] == part] for part in layout.parts}
        # Where each sensor's rows bring the time, any will do, so that it does not stop with one of them.
        self._clocks = {
            part: name for part in layout.parts for name in part if clock and _stem(name) == _stem(clock)
        }
        self._used = [part for part in layout.parts if self._needs[part] or clock in part]
        joined = [name for part in self._used for name in self._needs[part]]
        self._in_order = _picker([joined.index(name) for name in wanted])
        self._waiting = {part: deque[Values]() for part in self._used}
        self._latest: dict[Names, Values] = {part: [nan] * len(self._needs[part]) for part in self._used}
        self._route = lru_cache(256)(self._find_route)
        self._begun = False

    def add(self, row: Row) -> bool:
        """False for a row that is none of the layout's."""
        names, values = by_sensor(row, self._layout.sensor_column) if self._layout.sensor_column else row
        if (route := self._route(names)) is None:
            return False
        part, pick = route
        if part not in self._waiting:
            return True
        if len(self._used) == 1:
            self._emit(pick(values))
            return True
        begins_frame = self._layout.burst == 1 and part == self._used[0] and any(self._waiting.values())
        if begins_frame or len(self._waiting[part]) >= 2 * self._layout.burst - 1:
            self._join()
        self._waiting[part].append(pick(values))
        if all(self._waiting.values()):
            self._join()
        return True

    def _find_route(self, names: Names) -> tuple[Names, Pick] | None:
        for part, needs in self._needs.items():
            wanted = [self._clocks[part], *needs] if part in self._clocks else needs
            absent = [name for name in wanted if name not in names]
            # A plain number is known only by its place, so only labelled ones may come or go.
            sensors_absent = len(absent) % 3 == 0 and len(absent) < len(needs) and set(absent) <= set(needs)
            remarked = names[: len(part)] == part and not _BY_PLACE.search(names[-1])
            if names == part or remarked or (sensors_absent and not _BY_PLACE.search(part[-1])):
                pick = _picker([names.index(name) if name in names else len(names) for name in wanted])
                return part, partial(_pick_or_nan, pick) if absent else pick
        return None

    def _join(self) -> None:
        whole, stamps = all(self._waiting.values()), list[float]()
        for part, waiting in self._waiting.items():
            if waiting:
                values = waiting.popleft()
                timed = part in self._clocks
                stamps += values[:timed]
                self._latest[part] = values[timed:]
        # Listening may have begun in mid-frame.
        if (whole or self._begun) and (stamps or not self._clocked):
            self._emit(
                [*stamps[:1], *self._in_order([each for part in self._used for each in self._latest[part]])]
            )
        self._begun = True


def _pick_or_nan(pick: Pick, values: Values) -> Values:
    return pick([*values, nan])


def _stem(name: str) -> str:
    """Less the sensor's number or name."""
    return name if name.rpartition(" ")[2].isdigit() else re.split("[/ ]", name)[-1]


def _picker(indices: list[int]) -> Pick:
    first = indices[0] if indices else 0
    if indices == list(range(first, first + len(indices))):
        return itemgetter(slice(first, first + len(indices)))
    return itemgetter(*indices)
