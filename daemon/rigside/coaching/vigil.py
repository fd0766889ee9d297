"""How far a rig has been heard, and when it was not."""

from collections import deque
from math import inf

from rigside.judges.report import Stretch

Span = tuple[float, float]

JUDGED_WITHIN_S = 0.15
"""Of the rig's own time: a blow's window."""
OVERDUE_S = 1.0
"""Wi-Fi holds packets back for less than this."""
_MOST_OUTAGES = 1000


class Vigil:
    """All times are the host's."""

    def __init__(self) -> None:
        self.heard_s = -inf
        self._key: object = None
        self._outages: deque[Span] = deque()

    def look(self, stretch: Stretch | None) -> None:
        if stretch is None:
            return
        if stretch.key != self._key:
            self._mark(self.heard_s, stretch.since_s)
        elif stretch.until_s - self.heard_s > OVERDUE_S:
            self._mark(self.heard_s, stretch.until_s)
        self._key, self.heard_s = stretch.key, stretch.until_s

    def is_hearing(self, now_s: float) -> bool:
        return now_s - self.heard_s < OVERDUE_S

    def outages(self, from_s: float, to_s: float) -> list[Span]:
        """In order and apart. What has not been heard yet is one of them."""
        found: list[Span] = []
        for began_s, ended_s in *self._outages, (self.heard_s, inf):
            began_s, ended_s = max(began_s, from_s), min(ended_s, to_s)
            if found and began_s <= found[-1][1]:
                found[-1] = found[-1][0], max(ended_s, found[-1][1])
            elif began_s < ended_s:
                found.append((began_s, ended_s))
        return found

    def forget(self, before_s: float) -> None:
        while self._outages and self._outages[0][1] < before_s:
            self._outages.popleft()

    def _mark(self, from_s: float, to_s: float) -> None:
        # On a link as bad as that, the rest is one outage.
        if len(self._outages) >= _MOST_OUTAGES:
            from_s = self._outages.pop()[0]
        self._outages.append((from_s, to_s))
