"""From a frame's number to its time on the source's clock, and from that to the host's."""

from collections import deque
from statistics import median

from rigside.wire.sequence import frames_apart

_REMEMBERED_S, _ANCHORED_S = 60, 4
_REMEMBERED_PACKETS = 64


class SourceClock:
    """A network only ever adds delay, so the fit follows the quickest arrival of each second."""

    def __init__(self) -> None:
        self._quickest: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_S)
        self.pace = 1.0
        """Host seconds per source second."""
        self._anchor = 0.0, 0.0
        self._second_began_s = float("-inf")

    def observe(self, source_s: float, arrival_s: float) -> None:
        point = source_s, arrival_s
        if arrival_s >= self._second_began_s + 1:
            self._second_began_s = arrival_s
            self._fit_pace()
            self._quickest.append(point)
            # An older anchor says little: the source's clock may have stood still since.
            recent = [each for each in self._quickest if each[1] > arrival_s - _ANCHORED_S]
            self._anchor = min(recent, key=lambda anchor: self._along(anchor, source_s))
        elif arrival_s < self._along(self._quickest[-1], source_s):
            self._quickest[-1] = point
            if arrival_s < self.host_s(source_s):
                self._anchor = point

    def host_s(self, source_s: float) -> float:
        return self._along(self._anchor, source_s)

    def _along(self, anchor: tuple[float, float], source_s: float) -> float:
        return anchor[1] + self.pace * (source_s - anchor[0])

    def _fit_pace(self) -> None:
        points = list(self._quickest)
        # Short pairs, so that most lie to one side of any jump.
        pairs = zip(points, points[1 + len(points) // 8 :], strict=False)
        paces = [(late[1] - early[1]) / (late[0] - early[0]) for early, late in pairs if late[0] > early[0]]
        if paces:
            self.pace = median(paces)


class FrameTimes:
    """A frame's time on its source's clock: its number over the rate, unless packets bring their own."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._noted: deque[tuple[int, list[float]]] = deque(maxlen=_REMEMBERED_PACKETS)

    def note(self, counter: int, times_s: list[float]) -> None:
        self._noted.appendleft((counter, times_s))

    def of(self, frame: float) -> float:
        """Only the latest frames are remembered. Earlier ones are counted back from those."""
        if not self._noted:
            return frame / self._rate_hz
        for counter, times_s in self._noted:  # noqa: B007
            if (offset := frames_apart(frame, counter)) >= 0:
                break
        index = min(max(int(offset), 0), len(times_s) - 1)
        return times_s[index] + (offset - index) / self._rate_hz
