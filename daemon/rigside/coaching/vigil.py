"""How far a rig has been heard, when it was not, and when its deeds were by the host's clock."""

from collections import deque
from math import inf
from typing import NamedTuple

from rigside.judges.report import Reading

Span = tuple[float, float]

JUDGED_WITHIN_S = 0.15
"""Of the rig's own time: a blow's window."""
OVERDUE_S = 1.5
"""Wi-Fi gets a packet through promptly more often than this."""
_LANDMARK_LASTS = 10  # times the error that is allowed, so a fit that slides by a tenth is noticed
_MOST_LOOKS = 50  # less time than a source's clock keeps its quickest packet
_MOST_OUTAGES = 1000


class _Landmark(NamedTuple):
    """A recent prompt reading, and the fit as it then was."""

    reading: Reading
    host_s: float
    pace: float

    def foresee(self, later: Reading) -> float:
        return self.host_s + self.pace * (later.until_s - self.reading.until_s)


class Vigil:
    """A late packet may have been held up, or its board's clock may have stood still. So a time counts as
    heard only once a prompt packet has come after it, and the fit of the clocks has not had to move.
    """

    def __init__(self, allowed_s: float) -> None:
        """By so much a time may be wrong."""
        self.heard_s, self._allowed_s = -inf, allowed_s
        self._outages: deque[Span] = deque()
        self._looks: deque[tuple[Reading, float]] = deque(maxlen=_MOST_LOOKS)
        self._landmark: _Landmark | None = None

    def look(self, reading: Reading | None, now_s: float) -> None:
        if reading is None:
            return
        if self._looks and self._looks[-1][0].clock is not reading.clock:
            self._looks.clear()
        self._looks.append((reading, now_s))
        if reading.delay_s <= (allowed_s := max(self._allowed_s, reading.packet_s)):
            self._confirm(reading, allowed_s)

    def hidden_delay_s(self) -> float:
        """The likeliest delay of the quickest packet, which the fit takes to have none.

        On a link that delivers in batches, the last packet of each has waited for anything up to its own
        length. Whatever part of that range the arrivals do not show may as well lie before them as after.
        """
        held = sum(now_s - each.arrival_s > 1.5 * each.packet_s for each, now_s in self._looks)
        if held <= len(self._looks) / 4:
            return 0.0
        packet_s, delays_s = self._looks[-1][0].packet_s, [each.delay_s for each, _ in self._looks]
        return min(max(packet_s - max(delays_s) - min(delays_s), 0), packet_s) / 2

    def is_hearing(self, now_s: float) -> bool:
        return now_s - self.heard_s < OVERDUE_S

    def outages(self, from_s: float, to_s: float) -> list[Span]:
        """In order and apart. What has not been heard yet is one of them."""
        found: list[Span] = []
        for began_s, ended_s in sorted([*self._outages, (self.heard_s, inf)]):
            began_s, ended_s = max(began_s, from_s), min(ended_s, to_s)
            if found and began_s <= found[-1][1]:
                found[-1] = found[-1][0], max(ended_s, found[-1][1])
            elif began_s < ended_s:
                found.append((began_s, ended_s))
        return found

    def mark(self, from_s: float, to_s: float) -> None:
        # On a link as bad as that, the rest is one outage.
        if len(self._outages) >= _MOST_OUTAGES or (self._outages and from_s <= self._outages[-1][1]):
            began_s, ended_s = self._outages.pop()
            from_s, to_s = min(began_s, from_s), max(ended_s, to_s)
        self._outages.append((from_s, to_s))

    def forget(self, before_s: float) -> None:
        while self._outages and self._outages[0][1] < before_s:
            self._outages.popleft()

    def _confirm(self, reading: Reading, allowed_s: float) -> None:
        clock, before = reading.clock, self._landmark
        until_s = clock.host_s(reading.until_s)
        if not before or (before.reading.clock, before.reading.since_s) != (clock, reading.since_s):
            self.mark(self.heard_s, clock.host_s(reading.since_s))
            self._landmark = None
        if before and before.reading.clock is clock and abs(before.foresee(reading) - until_s) > allowed_s:
            self.mark(before.host_s, until_s)
            self._landmark = None
        if not self._landmark or until_s - self._landmark.host_s > _LANDMARK_LASTS * allowed_s:
            self._landmark = _Landmark(reading, until_s, clock.pace)
        self.heard_s = until_s
