"""Maps a source's own clock to the host's, from when its packets arrive."""

from collections import deque
from statistics import median

_REMEMBERED_S = 60


class SourceClock:
    """A network only ever adds delay, so the fit follows the quickest arrival of each second."""

    def __init__(self) -> None:
        self._quickest: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_S)
        self._pace = 1.0
        """Host seconds per source second."""
        self._second_began_s = float("-inf")

    def observe(self, source_s: float, arrival_s: float) -> None:
        if arrival_s >= self._second_began_s + 1:
            self._second_began_s = arrival_s
            self._fit_pace()
            self._quickest.append((source_s, arrival_s))
        elif arrival_s < self._along(self._quickest[-1], source_s):
            self._quickest[-1] = source_s, arrival_s

    def host_s(self, source_s: float) -> float:
        recent = range(-min(len(self._quickest), 4), 0)
        return min([self._along(self._quickest[index], source_s) for index in recent])

    def _along(self, anchor: tuple[float, float], source_s: float) -> float:
        return anchor[1] + self._pace * (source_s - anchor[0])

    def _fit_pace(self) -> None:
        points = list(self._quickest)
        pairs = zip(points, points[len(points) // 2 :], strict=False)
        paces = [(late[1] - early[1]) / (late[0] - early[0]) for early, late in pairs if late[0] > early[0]]
        if paces:
            self._pace = median(paces)
