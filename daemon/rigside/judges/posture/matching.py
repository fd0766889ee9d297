"""How well each sighting would continue each track."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.judges.posture.sightings import BONES, stretch
from rigside.judges.posture.tracks import (
    ANKLE,
    JOINTS,
    OPPOSITE,
    SHOULDER,
    Pose,
    Records,
    Sighting,
    Track,
    length,
    middle,
)

# In sizes, and sizes a second.
_REACH, _REACH_A_SECOND = 0.45, 3.0
_FARTHEST_JOINT = 1.5
_OUT_OF_SIGHT = 4.0
_STOPPING = 0.1
_SAME_SPOT, _SAME_LEVEL = 0.45, 0.3

_SLOWEST_STEP_S = 0.35
_RISE_S = 0.15
"""Nobody keeps rising or falling for longer, though they may keep walking."""
_DRIFT = 0.25
"""How far off a prediction may be, as a share of the way predicted."""
_GROWTH, _GROWTH_A_SECOND = 0.17, 0.5
_LOW, _FLAT, _STANDING = 1.6, 1.3, 2.0
_ALIKE, _UNKNOWN_ASPECT = 1.22, 2.0
# Who was here a moment ago has the first claim, then who was lost, then who is not yet confirmed.
_LOST, _UNCONFIRMED, _NEW_POSE = 0.75, 0.65, 0.3
_CROWD = 3


@njit(cache=True)
def fits(tracks: Records, sightings: Records, time_s: float, before_s: float) -> NDArray[np.float64]:
    """[track, sighting]: up to 1, and 0 where it must be somebody else."""
    table = np.empty((len(tracks), len(sightings)))
    pan = _pan(tracks, sightings, time_s, before_s)
    step_s = min(time_s - before_s, _SLOWEST_STEP_S)
    most_growth = _GROWTH + _GROWTH_A_SECOND * step_s
    for row in range(len(tracks)):
        track: Track = tracks[row]
        claim = _UNCONFIRMED if not track.id else _LOST if track.seen_s < before_s else 1.0
        travel = _travel(track, time_s)
        drift = min(_DRIFT * length(travel) / track.size, 1.0)
        reach = _REACH + _REACH_A_SECOND * step_s + drift
        for column in range(len(sightings)):
            body: Sighting = sightings[column]
            table[row, column] = 0.0
            if length(body.centre - track.centre) > _OUT_OF_SIGHT * track.size + length(travel):
                continue
            apart = min(_apart(track, body, travel + pan), _apart(track, body, 0j) + _STOPPING + drift)
            growth = _growth(track, body)
            # Joints that stay put outweigh bones that seem to change.
            if apart + growth < reach and (growth < most_growth or apart < _REACH / 2):
                table[row, column] = claim * math.exp(-(apart + growth) / reach)
            elif track.id and body.credible and _in_place_of(track, body, time_s):
                pace = abs(track.velocity.real) / track.size  # a passer-by is less likely to have stayed
                table[row, column] = claim * _NEW_POSE * math.exp(-0.1 * apart) / (1 + pace)
    return table


@njit(cache=True)
def _travel(track: Track, time_s: float) -> complex:
    unseen_s = time_s - track.seen_s
    return complex(track.velocity.real * unseen_s, track.velocity.imag * min(unseen_s, _RISE_S))


@njit(cache=True)
def _apart(track: Track, body: Sighting, shift: complex) -> float:
    """The mean distance of the joints, whichever side they are said to be on. The face counts as one."""
    total = weights = 0.0
    for joint in range(JOINTS):
        nearest = math.inf
        for known in (joint, OPPOSITE[joint]):
            if body.confidences[joint] > 0 and track.confidences[known] > 0:
                nearest = min(nearest, length(body.places[joint] - track.places[known] - shift))
        if nearest < math.inf:
            weight = 0.2 if joint < SHOULDER else 1.0
            total += weight * min(nearest / track.size, _FARTHEST_JOINT)
            weights += weight
    return total / weights if weights else math.inf


@njit(cache=True)
def _growth(track: Track, body: Sighting) -> float:
    """By what share the bones have grown or shrunk together."""
    total = weights = 0.0
    for bone in range(BONES):
        was, now = stretch(track, track, bone), stretch(body, body, bone)
        if was > 0 and now > 0:
            weight = min(was, now)
            total += weight * min(max(2 * (now - was) / (now + was), -0.6), 0.6)
            weights += weight
    return abs(total) / weights if weights else 0.0


@njit(cache=True)
def _in_place_of(track: Track, body: Sighting, time_s: float) -> bool:
    """Whether this is a whole new pose on the same spot, as after frames that were missed."""
    (was_low, was_high), (low, high) = _box(track), _box(body)
    moved = (low + high - was_low - was_high) * (0.5 / track.size)
    was, now = was_high - was_low, high - low
    if time_s < track.on_the_floor_until_s and now.imag > _STANDING * body.size:
        return False
    lain_or_risen = _lies(was, track.size) != _lies(now, body.size)
    # In coordinates of up to 1 each axis may have a scale of its own, so lying down changes the size.
    alike = _ratio(track.size, body.size) < (_UNKNOWN_ASPECT if lain_or_risen and track.size < 1 else _ALIKE)
    # Some sources scale every pose to one box.
    as_long = _ratio(max(was.real, was.imag), max(now.real, now.imag)) < _ALIKE
    same_feet = length(middle(track, ANKLE) - middle(body, ANKLE)) < _SAME_SPOT * track.size
    same_level = min(abs(high.imag - was_high.imag) / track.size, abs(moved.imag)) < _SAME_LEVEL
    near = same_level and abs(moved.real) < (1.0 if lain_or_risen else _SAME_SPOT)
    return bool((alike or as_long) and (same_feet or near))


@njit(cache=True)
def _lies(extent: complex, size: float) -> bool:
    return extent.imag < max(_LOW * size, extent.real / _FLAT)


@njit(cache=True)
def _ratio(one: float, other: float) -> float:
    return max(one, other) / max(min(one, other), 1e-30)


@njit(cache=True)
def _box(pose: Pose) -> tuple[complex, complex]:
    left = top = math.inf
    right = bottom = -math.inf
    for joint in range(JOINTS):
        if pose.confidences[joint] > 0:
            place = pose.places[joint]
            left, right = min(left, place.real), max(right, place.real)
            top, bottom = min(top, place.imag), max(bottom, place.imag)
    return complex(left, top), complex(right, bottom)


@njit(cache=True)
def _pan(tracks: Records, sightings: Records, time_s: float, before_s: float) -> complex:
    """How far a whole crowd is from where it was expected, which is the camera's doing."""
    if min(len(tracks), len(sightings)) < _CROWD:
        return 0j
    best, least = 0j, 0.7 * _astray(tracks, sightings, time_s, before_s, 0j)
    for row in range(_CROWD):
        track: Track = tracks[row]
        expected = middle(track, SHOULDER) + _travel(track, time_s)
        for column in range(len(sightings)):
            pan = middle(sightings[column], SHOULDER) - expected
            if least > 1 and length(pan) < 2 * track.size:
                astray = _astray(tracks, sightings, time_s, before_s, pan) + 0.5 * length(pan) / track.size
                if astray < least:
                    best, least = pan, astray
    return best


@njit(cache=True)
def _astray(tracks: Records, sightings: Records, time_s: float, before_s: float, pan: complex) -> float:
    """About how many of the last frame's people would have nobody at their shoulders."""
    total = 0.0
    for row in range(len(tracks)):
        track: Track = tracks[row]
        if track.seen_s == before_s:
            expected = middle(track, SHOULDER) + _travel(track, time_s) + pan
            nearest = spot = _SAME_SPOT * track.size
            for column in range(len(sightings)):
                apart = length(middle(sightings[column], SHOULDER) - expected)
                if apart < nearest:
                    nearest = apart
            total += nearest / spot
    return total
