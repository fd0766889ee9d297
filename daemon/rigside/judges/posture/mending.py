"""Moves a track to its new sighting: repairs swapped sides, passes over leaps and bridges missing joints."""

import math

import numpy as np
from numba import njit

from rigside.judges.posture.tracks import (
    ANKLE,
    ELBOW,
    HIP,
    JOINTS,
    KNEE,
    SHOULDER,
    TRAIL,
    TRUNK,
    WRIST,
    Sighting,
    Track,
    length,
)
from rigside.skeleton import Joint

BRIDGE_S = 0.3
_LASTING_S = 0.4
_MEMORY_S = 2.5
_VELOCITY_S, _JOINT_VELOCITY_S, _SIZE_S = 0.2, 0.03, 0.15

# In sizes, and sizes a second.
_CLEARLY_BETTER, _CLOSE, _UNFORESEEN = 0.25, 0.22, 0.3
_LEAP, _LEAP_A_SECOND = 0.4, 4.0

_PARTS = np.array([(Joint.LEFT_EYE, SHOULDER), (SHOULDER, HIP), (HIP, JOINTS)])
"""The face, the arms and the legs, as ranges of joints. Each swaps from some pair outwards."""
_FACE = 0
_PARENT = np.arange(JOINTS)
for _left in (ELBOW, WRIST, KNEE, ANKLE):
    _PARENT[_left : _left + 2] -= 2
_PARENT[:SHOULDER] = Joint.NOSE


@njit(cache=True)
def mend(track: Track, body: Sighting, time_s: float) -> bool:
    """Whether limbs were swapped back."""
    step_s = max(time_s - track.seen_s, 1e-6)
    shift, swapped = _shift(track, body), False
    if step_s < BRIDGE_S:
        for part in range(len(_PARTS)):
            swapped |= _unswap(track, body, part, shift, step_s) and part != _FACE
        _drop_leap(track, body, shift, step_s)
    _move(track, body, shift, time_s, step_s)
    sudden = length(shift - track.velocity * step_s) > (_LEAP + _LEAP_A_SECOND * step_s) * track.size
    if not sudden:
        track.velocity += (shift * (1 / step_s) - track.velocity) * _share(step_s, _VELOCITY_S)
    if body.credible:
        track.size += (body.size - track.size) * (1.0 if sudden else _share(step_s, _SIZE_S))
    track.centre = body.centre
    track.seen_s = time_s
    return swapped


@njit(cache=True)
def _share(step_s: float, memory_s: float) -> float:
    return 1 - math.exp(-step_s / memory_s)


@njit(cache=True)
def _shift(track: Track, body: Sighting) -> complex:
    """The body's move, by pairs, which a swap leaves alone. Small moves count most, so a leap does not."""
    total, weights = 0j, 0.0
    for left in range(Joint.LEFT_EYE, JOINTS, 2):
        move, count = 0j, 0
        for joint in range(left, left + 2):
            if body.confidences[joint] > 0 and track.joints_seen_s[joint] == track.seen_s:
                move += body.places[joint] - track.places[joint]
                count += 1
        if count:
            move *= 1 / count
            weight = (1.0 if left in (TRUNK[0], TRUNK[2]) else 0.1) * (1.0 if count == 2 else 0.1)
            weight /= 0.1 + length(move) / track.size
            total += weight * move
            weights += weight
    return total * (1 / weights) if weights else complex(body.centre - track.centre)


@njit(cache=True)
def _miss(track: Track, joint: int, place: complex, shift: complex, step_s: float) -> float:
    """How far a place is from where the joint was heading."""
    if track.confidences[joint] == 0 or track.seen_s - track.joints_seen_s[joint] > BRIDGE_S:
        return _UNFORESEEN
    expected = track.places[joint] + shift + track.joint_velocities[joint] * min(step_s, 0.1)
    return float(length(place - expected) / track.size)


@njit(cache=True)
def _unswap(track: Track, body: Sighting, part: int, shift: complex, step_s: float) -> bool:
    first, end = _PARTS[part, 0], _PARTS[part, 1]
    start, count = end, 0
    missed = saved = most_saved = 0.0
    for left in range(end - 2, first - 1, -2):
        for side in range(2):
            if body.confidences[left + side] > 0:
                place = body.places[left + side]
                miss = _miss(track, left + side, place, shift, step_s)
                missed += miss
                saved += miss - _miss(track, left + 1 - side, place, shift, step_s)
                count += 1
        if saved > most_saved:
            start, most_saved = left, saved
    # A swap explains the whole part. What only comes nearer is a new pose.
    if most_saved < max(_CLEARLY_BETTER, 0.4 * missed, missed - _CLOSE * count):
        start = end
    track.swapped_s[part] = max(track.swapped_s[part] + (step_s if start < end else -step_s), 0.0)
    lasting = track.swapped_s[part] > _LASTING_S
    if lasting:
        track.swapped_s[part] = 0.0
    for left in range(start, end, 2):
        if lasting:
            _turn_round(track, left)
        else:
            _exchange(body.places, left)
            _exchange(body.confidences, left)
    return bool(start < end and not lasting)


@njit(cache=True)
def _turn_round(track: Track, left: int) -> None:
    """The past changes sides too, or smoothing would draw the two joints together."""
    _exchange(track.places, left)
    _exchange(track.confidences, left)
    _exchange(track.joints_seen_s, left)
    _exchange(track.joint_velocities, left)
    for age in range(TRAIL):
        _exchange(track.trail[age], left)


@njit(cache=True)
def _exchange(values: np.ndarray, left: int) -> None:
    values[left], values[left + 1] = values[left + 1], values[left]


@njit(cache=True)
def _drop_leap(track: Track, body: Sighting, shift: complex, step_s: float) -> None:
    """One joint that leaps alone is taken as missing, but not twice running."""
    leaper, farthest, next_farthest = 0, 0.0, 0.0
    for joint in range(JOINTS):
        if body.confidences[joint] > 0 and track.seen_s - track.joints_seen_s[joint] < BRIDGE_S / 3:
            miss = _miss(track, joint, body.places[joint], shift, step_s)
            next_farthest = max(next_farthest, min(miss, farthest))
            if miss > farthest:
                leaper, farthest = joint, miss
    alone = farthest > max(_LEAP + _LEAP_A_SECOND * step_s, 2.5 * next_farthest)
    if alone and leaper != track.leaper:
        body.confidences[leaper] = 0.0
    track.leaper = leaper if alone else -1


@njit(cache=True)
def _move(track: Track, body: Sighting, shift: complex, time_s: float, step_s: float) -> None:
    """A missing joint moves with the next one inwards, or with the trunk."""
    moves = np.empty(JOINTS, np.complex128)
    for joint in range(JOINTS):
        move = shift if _PARENT[joint] == joint else moves[_PARENT[joint]]
        unseen_s = time_s - track.joints_seen_s[joint]
        velocity = 0j
        if body.confidences[joint] > 0:
            known = track.confidences[joint] > 0 and unseen_s < BRIDGE_S
            if known:
                move = body.places[joint] - track.places[joint]
            if not known or length(move) > _LEAP * track.size:
                for age in range(TRAIL):  # nothing lay between, so there is nothing to smooth
                    track.trail[age, joint] = body.places[joint]
            if known and length(move - shift) < (_LEAP + _LEAP_A_SECOND * step_s) * track.size:
                velocity = track.joint_velocities[joint]
                velocity += ((move - shift) * (1 / max(unseen_s, step_s)) - velocity) * _share(
                    step_s, _JOINT_VELOCITY_S
                )
            track.places[joint] = body.places[joint]
            track.confidences[joint] = body.confidences[joint]
            track.joints_seen_s[joint] = time_s
        else:
            track.places[joint] += move
            if length(move) > (_LEAP + _LEAP_A_SECOND * step_s) * track.size:  # the pose is another
                track.joints_seen_s[joint] = min(track.joints_seen_s[joint], time_s - 2 * BRIDGE_S)
            if unseen_s > _MEMORY_S:
                track.confidences[joint] = 0.0
        track.joint_velocities[joint] = velocity
        moves[joint] = move
