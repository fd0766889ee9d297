"""Follows each foot with whichever of its markers can be seen, and the ground under them."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.judges.mocap.motion import Motion
from rigside.roles import Role
from rigside.wire.markers import Points, Times

FEET = np.array(
    [[Role.LEFT_HEEL, Role.LEFT_ANKLE, Role.LEFT_TOE], [Role.RIGHT_HEEL, Role.RIGHT_ANKLE, Role.RIGHT_TOE]]
)
"""[side, marker], with the marker that best measures a stride first."""
LONGEST_GAP_S = 0.25
"""A longer gap could hide a whole step."""
TICK_S = 0.029

_GLITCH_M = 0.012
_HARDEST_M_S2 = 150.0
_FASTEST_M_S = 25.0
_SLOWEST_BELT_M_S = 0.08
_STEADY_M_S = 0.4
_BELT_S, _LEAST_BELT_S = 1.6, 0.9
_FEWEST_TICKS = 20


class Foot(NamedTuple):
    """One foot, over the frames in which it was seen."""

    times_s: Times
    markers: Points
    """[frame, marker, axis], without glitches."""
    path: Points
    """[frame, axis]: the mean travel of its markers, which does not jump when one of them is hidden."""
    ticks_s: Times
    """A few hundredths of a second apart, which is enough to tell a swing from a stance."""
    velocities: Points
    """[tick, axis]"""


def follow(motion: Motion, side: int) -> Foot:
    return Foot(*_follow(motion.times_s, motion.points, FEET[side]))


def belt_velocity(feet: list[Foot]) -> complex | None:
    """The ground's horizontal velocity: that of the feet at their steadiest. None if that does not show."""
    seen = [foot for foot in feet if len(foot.ticks_s)]
    since_s = max((foot.ticks_s[-1] for foot in seen), default=0) - _BELT_S
    if not any(foot.ticks_s[0] < since_s + _BELT_S - _LEAST_BELT_S for foot in seen):
        return None
    velocities = np.concatenate([foot.velocities[foot.ticks_s.searchsorted(since_s) :] for foot in seen])
    if len(velocities) < _FEWEST_TICKS:
        return None
    # Over three ticks, or noise would hide the slow rise of a heel.
    velocities = (velocities[2:] + velocities[1:-1] + velocities[:-2]) / 3
    unrest = np.abs(velocities[2:] - velocities[:-2]).sum(axis=1) + 2 * np.abs(velocities[1:-1, 2])
    steady = np.sort(velocities[1:-1][unrest.argsort()[: len(unrest) // 4]], axis=0)
    middle = level(steady[len(steady) // 4 : -(len(steady) // 4)]).tolist()
    if abs(middle[-1] - middle[0]) > _STEADY_M_S:
        return None
    belt = complex(sum(middle) / len(middle))
    return belt if abs(belt) >= _SLOWEST_BELT_M_S else 0j


def level(points: Points) -> NDArray[np.complex128]:
    """The horizontal part, as x + iy."""
    return points[..., 0] + 1j * points[..., 1]


@njit(cache=True)
def _is_glitch(times_s: Times, track: Points, frame: int, before: int) -> bool:
    """Whether it lies off the line between its neighbours by more than a foot could."""
    after = frame + 1
    if before < 0 or after == len(times_s):
        return False
    early_s, late_s = times_s[frame] - times_s[before], times_s[after] - times_s[frame]
    square = 0.0
    for axis in range(3):
        line = (track[before, axis] * late_s + track[after, axis] * early_s) / (early_s + late_s)
        square += (track[frame, axis] - line) ** 2
    return bool(square > (_GLITCH_M + _HARDEST_M_S2 * early_s * late_s / 2) ** 2)


@njit(cache=True, error_model="numpy")
def _follow(
    times_s: Times, points: Points, roles: NDArray[np.int64]
) -> tuple[Times, Points, Points, Times, Points]:
    frames = len(times_s)
    seen_s, markers, path = np.empty(frames), np.full((frames, len(roles), 3), np.nan), np.zeros((frames, 3))
    ticks_s, velocities = np.empty(frames), np.empty((frames, 3))
    last_seen, travel = np.full(len(roles), -1), np.zeros(3)
    count = ticks = ticked = 0
    for frame in range(frames):
        seen = moved = 0
        travel[:] = 0
        for marker, role in enumerate(roles):
            track = points[:, role]
            if np.isnan(track[frame, 0]) or _is_glitch(times_s, track, frame, last_seen[marker]):
                continue
            seen += 1
            last_seen[marker] = frame
            square = 0.0
            for axis in range(3):
                markers[count, marker, axis] = track[frame, axis]
                square += (track[frame, axis] - markers[count - 1, marker, axis]) ** 2
            if count and square < (_FASTEST_M_S * (times_s[frame] - seen_s[count - 1])) ** 2:
                moved += 1
                for axis in range(3):
                    travel[axis] += track[frame, axis] - markers[count - 1, marker, axis]
        lost = count == 0 or times_s[frame] - seen_s[count - 1] > LONGEST_GAP_S
        if not (moved or (seen and lost)):
            markers[count] = np.nan
            continue
        seen_s[count] = times_s[frame]
        for axis in range(3):
            path[count, axis] = path[count - 1, axis] + travel[axis] / max(moved, 1)
        ticked = count if lost else ticked
        span_s = seen_s[count] - seen_s[ticked]
        if span_s > TICK_S:
            ticks_s[ticks] = seen_s[count] - span_s / 2
            for axis in range(3):
                velocities[ticks, axis] = (path[count, axis] - path[ticked, axis]) / span_s
            ticks, ticked = ticks + 1, count
        count += 1
    return seen_s[:count], markers[:count], path[:count], ticks_s[:ticks], velocities[:ticks]
