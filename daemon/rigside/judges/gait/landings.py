"""Finds each landing of a foot in the latest seconds of a motion."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rigside.judges.gait.feet import LONGEST_GAP_S, TICK_S, Foot, belt_velocity, follow, level
from rigside.judges.gait.strikes import NEEDED_S, Swing, Timing, time_strike
from rigside.judges.mocap.motion import Motion
from rigside.roles import Role

WINDOW_S = 2.0

_LEGS = (
    [Role.LEFT_HIP, Role.LEFT_KNEE, Role.LEFT_ANKLE],
    [Role.RIGHT_HIP, Role.RIGHT_KNEE, Role.RIGHT_ANKLE],
)
_CARRIED = [Role.LEFT_HIP, Role.RIGHT_HIP, Role.LEFT_BACK, Role.RIGHT_BACK, Role.SACRUM]
_HALTING_S, _HALTED_FROM_M_S = np.array([-0.25, -0.18, -0.11, 0.02, 0.05]), 0.5
_LONGEST_FOOT_M = 0.35
_SWINGING_M_S = 0.3
_SHORTEST_SWING_S = 0.08
_SETTLING_S = 0.25
_STRIDE_S = 1.0
_PLACING_S = 0.04
# Shares of a swing's greatest speed.
_SLOWED = 0.35
_SUPPORTING = 0.42
_SLIGHT = 0.18


class Landing(NamedTuple):
    side: int
    time_s: float
    swing: Swing
    belt: complex
    places: list[complex]
    """Of the heel, the ankle and the toe; NaN if hidden."""
    seen_since_s: float
    """When this foot last came into view."""
    supported: bool
    """The other foot was not seen to be off the ground, as it is in a run or a jump."""
    halted: bool
    """The whole body stopped dead, as it does where a lab's smoothing meets the end of a file."""
    leg_length_m: float | None
    flags: frozenset[str]


class Watcher:
    """Is shown overlapping windows, and tells of each landing once."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._slowed_s = [-math.inf, -math.inf]
        self._seen_since_s = [-math.inf, -math.inf]

    def landings(self, window: Motion, now_s: float) -> list[Landing]:
        """With `now_s` infinite, no more frames are awaited."""
        feet = [follow(window, side) for side in (0, 1)]
        if (belt := belt_velocity(feet)) is None:
            return []
        found = []
        for side, foot in enumerate(feet):
            for begin_s, end_s in _sightings(foot):
                if begin_s > window.times_s[0] + LONGEST_GAP_S:
                    self._seen_since_s[side] = max(self._seen_since_s[side], begin_s)
                after_s = max(begin_s, self._slowed_s[side] + _SETTLING_S)
                for swing in _swings(foot, belt, after_s, end_s):
                    if swing.slowed_s + NEEDED_S <= now_s:
                        self._slowed_s[side] = swing.slowed_s
                        found.append(self._landing(window, feet, side, swing, belt, begin_s))
        return sorted(filter(None, found), key=lambda landing: landing.time_s)

    def _landing(
        self, window: Motion, feet: list[Foot], side: int, swing: Swing, belt: complex, begin_s: float
    ) -> Landing | None:
        foot, other = feet[side], feet[1 - side]
        if not (
            whole := _whole(swing, _top_speed(other, belt, swing.slowed_s - _STRIDE_S, math.inf), begin_s)
        ):
            return None
        if not (strike := time_strike(foot, whole, belt, self._timing)):
            return None
        time_s, has_gap = strike
        other_m_s = max(_top_speed(other, belt, whole.fastest_s, time_s), _speed_at(other, belt, time_s))
        flags = {"gap": has_gap, "unverified": window.unverified.any()}
        return Landing(
            side,
            time_s,
            whole,
            belt,
            _places(foot, time_s),
            self._seen_since_s[side],
            other_m_s < _SUPPORTING * abs(whole.velocity),
            _has_halted(window, time_s),
            _leg_length(window, side, time_s),
            frozenset(flag for flag, holds in flags.items() if holds),
        )


def _top_speed(foot: Foot, belt: complex, from_s: float, until_s: float) -> float:
    """Over the ground. It is that of the second fastest tick, since one may hold a glitch."""
    speeds = np.abs(level(foot.velocities[slice(*foot.ticks_s.searchsorted((from_s, until_s)))]) - belt)
    return float(np.sort(speeds)[-2]) if len(speeds) > 1 else 0.0


def _speed_at(foot: Foot, belt: complex, time_s: float) -> float:
    """0 if it was not seen then."""
    near = slice(*foot.ticks_s.searchsorted((time_s - 2 * TICK_S, time_s + 2 * TICK_S)))
    speeds = np.abs(level(foot.velocities[near]) - belt)
    return float(np.interp(time_s, foot.ticks_s[near], speeds, 0, 0)) if len(speeds) else 0.0


def _whole(swing: Swing, other_m_s: float, seen_from_s: float) -> Swing | None:
    """None if it is too slight beside the other foot's, as when a heel rises or a foot has just struck."""
    share = abs(swing.velocity) / max(abs(swing.velocity), other_m_s)
    if share < _SLIGHT:
        return None
    if swing.lifted_s - seen_from_s >= _SHORTEST_SWING_S:
        return swing if swing.slowed_s - swing.lifted_s >= _SHORTEST_SWING_S else None
    # Only its end was seen, so the other foot says how fast it had been.
    slowing_s = (swing.slowed_s - swing.fastest_s) * max(1 - _SLOWED / share, 0) / (1 - _SLOWED)
    return swing._replace(slowed_s=swing.fastest_s + slowing_s, velocity=swing.velocity / share)


def _sightings(foot: Foot) -> Iterator[tuple[float, float]]:
    """When each unbroken view of the foot begins and ends."""
    times_s, begin = foot.times_s, 0
    if len(times_s):
        for end in [*(times_s[1:] - times_s[:-1] > LONGEST_GAP_S).nonzero()[0].tolist(), len(times_s) - 1]:
            yield float(times_s[begin]), float(times_s[end])
            begin = end + 1


def _swings(foot: Foot, belt: complex, after_s: float, until_s: float) -> Iterator[Swing]:
    ticks = slice(*foot.ticks_s.searchsorted((after_s, until_s)))
    lifted_s = fastest_s = before_s = rested_s = -math.inf
    fastest, before = 0j, 0.0
    for time_s, (x, y, _) in zip(foot.ticks_s[ticks].tolist(), foot.velocities[ticks].tolist(), strict=True):
        speed = abs(velocity := complex(x, y) - belt)
        if time_s > rested_s and speed > max(abs(fastest), _SWINGING_M_S):
            lifted_s = lifted_s if fastest else time_s
            fastest, fastest_s = velocity, time_s
        elif speed < (slow := _SLOWED * abs(fastest)):
            slowed_s = time_s - (time_s - before_s) * (slow - speed) / (before - speed)
            if slowed_s - lifted_s >= _SHORTEST_SWING_S or lifted_s - after_s < _SHORTEST_SWING_S:
                yield Swing(lifted_s, fastest_s, slowed_s, fastest)
                rested_s = slowed_s + _SETTLING_S
            fastest = 0j
        before, before_s = speed, time_s


def _places(foot: Foot, time_s: float) -> list[complex]:
    near = slice(*foot.times_s.searchsorted((time_s - _PLACING_S, time_s + _PLACING_S)))
    offsets = level(foot.markers[near] - foot.path[near, None])
    seen = ~np.isnan(offsets)
    here = complex(np.interp(time_s, foot.times_s, level(foot.path)))
    totals, counts = np.where(seen, offsets, 0).sum(axis=0).tolist(), seen.sum(axis=0).tolist()
    places = [
        here + total / count if count else math.nan for total, count in zip(totals, counts, strict=True)
    ]
    return [math.nan if _is_astray(place, places) else place for place in places]


def _is_astray(place: complex, places: list[complex]) -> bool:
    """Far from the foot's other markers, as when it has swapped labels with the other foot's."""
    distances_m = [distance for other in places if (distance := abs(other - place)) > 0]
    return min(distances_m, default=0) > _LONGEST_FOOT_M


def _has_halted(window: Motion, time_s: float) -> bool:
    """By all that is seen of the pelvis."""
    at_s = time_s + _HALTING_S
    at_s[-2:] -= max(at_s[-1] - window.times_s[-1], 0)
    frames = window.times_s.searchsorted(at_s - 1e-9)
    if not (spans_s := np.diff(window.times_s[frames])).all():
        return False
    speeds = np.abs(np.diff(level(window.points[frames][:, _CARRIED]), axis=0)) / spans_s[:, None]
    speeds = speeds[:, ~np.isnan(speeds).any(axis=0)]
    before = speeds[:2].min(axis=0)
    return bool(before.size and ((before > _HALTED_FROM_M_S) & (speeds[-1] < _SLOWED * before)).all())


def _leg_length(window: Motion, side: int, time_s: float) -> float | None:
    """From the hip to the ankle by way of the knee. The leg is all but straight now, if there is no knee."""
    near = slice(*window.times_s.searchsorted((time_s - _PLACING_S, time_s + _PLACING_S)))
    leg = window.points[near, _LEGS[side]]
    for joints in leg, leg[:, ::2]:
        lengths = np.sqrt(((joints[:, 1:] - joints[:, :-1]) ** 2).sum(axis=2)).sum(axis=1)
        if seen := sorted(length for length in lengths.tolist() if length > 0):
            return float(seen[len(seen) // 2])
    return None
