"""Joins landings into strides, and says where one pass ends and another begins."""

import cmath
import math
from typing import NamedTuple

from rigside.judges.gait.landings import Landing

_LONGEST_STANDING_S = 0.9
_SHORTEST_S = 0.45
_SHORTEST_M = 0.05
_FASTEST_M_S = 3.2
_FIDGET = 0.3
"""A swing that is slower than this share of the next only shifted the foot."""
_WHOLE = 0.9
"""A foot that halted with all the rest had landed only if its stride is this share of the one before."""
_TURN = math.radians(40)
_SIDEWAYS = math.radians(70)


class Measured(NamedTuple):
    opening: Landing
    closing: Landing
    travel: complex | None
    """Over the ground or the belt, from one strike to the next."""
    flags: frozenset[str]

    @property
    def duration_s(self) -> float:
        return self.closing.time_s - self.opening.time_s


class Walk:
    """Steps that follow one another in one direction."""

    def __init__(self) -> None:
        self._latest: list[Landing] = []
        self._length_m = math.inf

    def goes_on_with(self, landing: Landing) -> bool:
        """False after a stop, at a turn, and for what is no walking step."""
        if not self._latest:
            return True
        before = self._latest[-1]
        other_in_view = len(self._latest) == 1 or before.side != landing.side
        stood = other_in_view and landing.swing.lifted_s - before.time_s > _LONGEST_STANDING_S
        turned = any(_apart(each.swing.velocity, landing.swing.velocity) > _TURN for each in self._latest)
        return _is_step(landing) and not stood and not turned

    def add(self, landing: Landing) -> Measured | None:
        """The stride that this landing closes, if it closes one."""
        if not _is_step(landing):
            return None
        own = [each for each in self._latest if each.side == landing.side]
        self._latest = [*self._latest[-1:], landing]
        if not own or own[-1].time_s < landing.seen_since_s:
            return None
        if abs(own[-1].swing.velocity) < _FIDGET * abs(landing.swing.velocity):
            return None
        stride = _measure(own[-1], landing)
        length_m = _SHORTEST_M if stride.travel is None else abs(stride.travel)
        walked = (
            stride.duration_s >= _SHORTEST_S and _SHORTEST_M <= length_m <= _FASTEST_M_S * stride.duration_s
        )
        if not walked or (landing.halted and length_m < _WHOLE * self._length_m):
            return None
        self._length_m = length_m
        return stride


def _is_step(landing: Landing) -> bool:
    """Forwards, and with the other foot on the ground."""
    heel, ankle, toe = landing.places
    facing = toe - (ankle if cmath.isnan(heel) else heel)
    return landing.supported and not _apart(facing, landing.swing.velocity) > _SIDEWAYS


def _apart(one: complex, other: complex) -> float:
    return abs(cmath.phase(one * other.conjugate()))


def _measure(opening: Landing, closing: Landing) -> Measured:
    belt_travel = closing.belt * (closing.time_s - opening.time_s)
    travels = [end - start - belt_travel for start, end in zip(opening.places, closing.places, strict=True)]
    flags = opening.flags | closing.flags | ({"no_heel"} if cmath.isnan(travels[0]) else set())
    return Measured(opening, closing, next((each for each in travels if not cmath.isnan(each)), None), flags)
