"""The crossbar: where it stood for a flight, how the body passed it, and whether it stayed."""

from typing import NamedTuple, Self

import numpy as np

from rigside.judges.mocap.motion import Motion
from rigside.judges.vault.flight import Flight
from rigside.judges.vault.tracks import is_seen, running_median
from rigside.roles import Role
from rigside.wire.markers import Points

ENDS = Role.BAR_LEFT, Role.BAR_RIGHT

_SIGHTS, _RECENT_S, _STILL_M = 15, 2.0, 0.05
_SHORTEST_M, _STEEPEST, _HALF_USUAL_M = 0.3, 0.1, 2.25
_LEAST_OVER_HIPS_M = 0.3
_AHEAD_M, _PAST_TOP_M, _ASIDE_M, _SQUARE_COSINE = 0.3, 4.0, 0.3, 0.7
_FALLEN_M, _IN_PLACE_M = 0.2, 0.06
# Until so long after take-off nobody can have reached it, and so long after the apex all have left it.
_UNTOUCHED_S, _PASSED_S = 0.3, 0.8


class Bar(NamedTuple):
    point: Points
    """Of the bar, where the flight meets it."""
    forward: Points
    """Level, and square to the bar."""

    @classmethod
    def facing(cls, ends: Points, flight: Flight, shift_m: float = 0.0) -> Self | None:
        """None unless it stands across this flight's way. `shift_m` moves it on that way."""
        along, middle = ends[1] - ends[0], ends.mean(axis=0)
        if (length_m := float(np.linalg.norm(along[:2]))) < _SHORTEST_M:
            return None
        along = along / length_m
        forward = np.array([along[1], -along[0], 0])
        forward *= np.sign(forward @ flight.axes[0])
        middle = middle + shift_m * forward
        aside_m = (flight.tracks.hips[flight.top] - middle)[:2] @ along[:2]
        is_met = (
            forward @ flight.axes[0] > _SQUARE_COSINE
            and (middle - flight.origin) @ forward > _AHEAD_M
            and (middle - flight.tracks.hips[flight.top]) @ forward < _PAST_TOP_M
            and abs(aside_m) < max(length_m / 2, _HALF_USUAL_M) + _ASIDE_M
        )
        return cls(middle + aside_m * along, forward) if is_met else None

    def seen_from(self, points: Points) -> Points:
        """[..., (past, over)]"""
        return np.asarray((points - self.point) @ np.column_stack([self.forward, [0, 0, 1]]))

    def clearance_m(self, track: Points) -> float:
        """Where the track crosses the bar's plane: minus infinity if it never does, NaN if that is hidden."""
        past, over = self.seen_from(track).T
        crossings = np.flatnonzero((past[:-1] < 0) & (past[1:] >= 0))
        if not len(crossings):
            return -np.inf if past[-1] < 0 and np.nanmax(past) < 0 else np.nan
        shares = past[crossings] / (past[crossings] - past[crossings + 1])
        return float((over[crossings] + shares * (over[crossings + 1] - over[crossings])).max())

    def room_m(self, track: Points) -> float:
        """How near the track comes to the bar; negative if it does not go over."""
        sign = np.sign(self.clearance_m(track))
        return float(sign * np.fmin.reduce(np.linalg.norm(self.seen_from(track), axis=1)))


def marked_ends(motion: Motion, flight: Flight) -> Points | None:
    """As seen at take-off; if they were hidden then, as next seen, or else as last seen."""
    untouched_s = flight.takeoff.time_s + _UNTOUCHED_S
    latest, first = slice(-_SIGHTS, None), slice(_SIGHTS)
    for from_s, until_s, which in (
        (untouched_s - _RECENT_S, untouched_s, latest),
        (untouched_s, np.inf, first),
        (-np.inf, untouched_s, latest),
    ):
        sights = [_sights(motion, end, from_s, until_s)[which] for end in ENDS]
        if all(len(each) > 2 and np.ptp(running_median(each)[:, 2]) < _STILL_M for each in sights):
            ends = np.array([np.median(each, axis=0) for each in sights])
            is_level = abs(ends[0, 2] - ends[1, 2]) < _STEEPEST * np.linalg.norm(ends[0] - ends[1])
            if is_level and ends[:, 2].min() > flight.origin[2] + _LEAST_OVER_HIPS_M:
                return ends
    return None


def has_fallen(motion: Motion, ends: Points, flight: Flight) -> bool | None:
    """None while the markers show neither that nor the bar in its place after the athlete has passed."""
    is_in_place, passed_s = False, flight.tracks.times_s[flight.top] + _PASSED_S
    for end, rest in zip(ENDS, ends, strict=True):
        during, after = (_sights(motion, end, from_s, np.inf) for from_s in (flight.takeoff.time_s, passed_s))
        if len(during) > 2 and np.median(during[-5:, 2]) < rest[2] - _FALLEN_M:
            return True
        is_in_place |= len(after) > 2 and abs(np.median(after[-5:, 2]) - rest[2]) < _IN_PLACE_M
    return False if is_in_place else None


def _sights(motion: Motion, end: Role, from_s: float, until_s: float) -> Points:
    track = motion.points[slice(*motion.times_s.searchsorted([from_s, until_s])), end]
    return np.asarray(track[is_seen(track)])
