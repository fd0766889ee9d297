"""One person's markers over time, as a judge is given them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rigside.roles import Role
from rigside.wire.markers import Points, Times

_SAME_TIME_S = 1e-4
_SLOPE_S = 0.021


class Motion(NamedTuple):
    times_s: Times
    """Rising, at any rate. Frames that were lost are left out."""
    points: Points
    """[frame, role, axis], right-handed with z up. The origin is the lab's, and need not be on the floor."""
    unverified: NDArray[np.bool_]


class Trail:
    """The latest seconds of a motion. Adding costs little, however many are kept."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._stored = Motion(np.empty(0), np.empty((0, len(Role), 3)), np.empty(0, np.bool_))
        self._count = 0

    def add(self, motion: Motion) -> None:
        added = len(motion.times_s)
        if self._count + added > len(self._stored.times_s):
            kept = self.since(motion.times_s[0] - self._seconds)
            self._count = len(kept.times_s)
            room = self._count + 2 * added
            self._stored = Motion._make(
                np.concatenate([part, np.empty((room, *part.shape[1:]), part.dtype)]) for part in kept
            )
        for stored, part in zip(self._stored, motion, strict=True):
            stored[self._count : self._count + added] = part
        self._count += added

    def since(self, time_s: float) -> Motion:
        """Views, which later frames leave as they are."""
        times_s, points, unverified = self._stored
        frames = slice(times_s[: self._count].searchsorted(time_s), self._count)
        return Motion(times_s[frames], points[frames], unverified[frames])


def bridged(times_s: Times, track: Points, at_s: Times, longest_gap_s: float) -> Points:
    """One marker's [frame, axis] at other times. NaN in a longer gap, and beyond its first and last sight."""
    seen = ~np.isnan(track[:, 0])
    times_s, track = times_s[seen], track[seen]
    if len(times_s) < 2:
        return np.full((len(at_s), 3), np.nan)
    before = (times_s.searchsorted(at_s) - 1).clip(0, len(times_s) - 2)
    span_s = (times_s[before + 1] - times_s[before])[:, None]
    share = (at_s - times_s[before])[:, None] / span_s
    # A cubic, since a limb does not cross a gap in a straight line.
    slopes = _slopes(times_s, track)
    rise = track[before + 1] - track[before]
    bends = (1 - share) * (slopes[before] * span_s - rise) - share * (slopes[before + 1] * span_s - rise)
    points = track[before] + share * rise + share * (1 - share) * bends
    on_a_frame = np.minimum(np.abs(share), np.abs(1 - share)) * span_s < _SAME_TIME_S
    return np.where(on_a_frame | ((share > 0) & (share < 1) & (span_s <= longest_gap_s)), points, np.nan)


def _slopes(times_s: Times, track: Points) -> Points:
    """Over some hundredths of a second, or noise would throw a bridge far off; never across a gap."""
    first = np.minimum(times_s.searchsorted(times_s - _SLOPE_S), np.arange(len(times_s)))
    last = times_s.searchsorted(times_s + _SLOPE_S, "right") - 1
    alone = first == last
    first, last = (first - alone).clip(0), (last + alone).clip(max=len(times_s) - 1)
    return np.asarray((track[last] - track[first]) / (times_s[last] - times_s[first])[:, None])
