"""How a rig fares."""

from typing import NamedTuple

from rigside.events import RigState
from rigside.wire.clock import SourceClock

SILENT_AFTER_S = 2.0


class Report(NamedTuple):
    state: RigState
    causes: dict[int | None, str]
    """By sensor, from 1. None is the rig as a whole."""


class Reading(NamedTuple):
    """The latest stretch in which nothing could have gone unjudged, on the source's clock."""

    clock: SourceClock
    since_s: float
    until_s: float
    arrival_s: float
    """Of the last packet, on the host's clock."""
    packet_s: float = 0.0
    """How much time a packet holds."""

    @property
    def delay_s(self) -> float:
        return self.arrival_s - self.clock.host_s(self.until_s)
