"""Teaching a rig its zones: a state machine over strikes, which owns no clock or file."""

from collections import Counter
from typing import Annotated, ClassVar

import msgspec
from msgspec import Meta

from rigside.events import Strike
from rigside.judges.strike.model import MOST_ZONES, is_zone_name
from rigside.names import plain_name

FORMAT = 1
FEWEST_PER_ZONE = 3
PerZone = Annotated[int, Meta(ge=FEWEST_PER_ZONE, le=1000)]


class Taught(msgspec.Struct, frozen=True):
    take: str
    """The recording that holds it."""
    boot: int
    time_s: float
    zone: int
    judged_right: bool
    """By the model that was in use."""


class Outcome(msgspec.Struct, tag=True):
    """What training gave."""

    model: str
    report: str
    strikes: int
    accuracy: float
    """On strikes that it was not fitted to."""
    accuracy_before: float
    """Of the model in use, on the same strikes."""
    wiring: str | None


class Shortfall(msgspec.Struct, tag=True):
    """Why there was no training: too many strikes are not in the recordings."""

    missing: list[Taught]


class Lesson(msgspec.Struct):
    FILE: ClassVar = "lesson.json"

    zones: Annotated[list[str], Meta(min_length=2, max_length=MOST_ZONES)]
    per_zone: PerZone
    strikes: list[Taught] = []
    finished: bool = False
    format: Annotated[int, Meta(ge=FORMAT, le=FORMAT)] = FORMAT

    def __post_init__(self) -> None:
        if odd := [name for name in self.zones if not is_zone_name(name)]:
            raise ValueError(
                f"the zone {odd[0]!r} must start with a letter or digit, and have 64 characters at most"
            )
        if len({plain_name(name) for name in self.zones}) < len(self.zones):
            raise ValueError("each zone needs a name of its own")

    @property
    def names(self) -> list[str]:
        return self.zones

    @property
    def counts(self) -> list[int]:
        counts = Counter(strike.zone for strike in self.strikes)
        return [counts[zone] for zone in range(1, len(self.zones) + 1)]

    @property
    def due(self) -> int | None:
        """The zone to hit now, from 1. None when every zone has its strikes."""
        return next((zone for zone, count in enumerate(self.counts, 1) if count < self.per_zone), None)

    def hear(self, strike: Strike, take: str) -> str:
        """Count a strike for the zone that was asked for, and say what became of it."""
        zone = self.due
        assert zone
        if "gap" in strike.flags:
            return "Not counted: frames were lost in it."
        name = self.zones[zone - 1]
        right = plain_name(strike.zone_name) == plain_name(name) if strike.zone_name else strike.zone == zone
        self.strikes.append(Taught(take, strike.boot, strike.time_s, zone, right))
        at_least = "at least " if "clipped" in strike.flags else ""
        return f"{name} {self.counts[zone - 1]} of {self.per_zone}: {at_least}{strike.peak_g:.1f} g"

    def undo(self) -> Taught | None:
        return self.strikes.pop() if self.strikes else None
