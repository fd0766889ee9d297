"""Makes one sighting of each person in a frame: joins fragments, and doubts ghosts."""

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
    TRUNK,
    WRIST,
    Pose,
    Records,
    Sighting,
    length,
)
from rigside.skeleton import Bodies, Joint

_LIMBS = [(SHOULDER, HIP, 1.0), (HIP, KNEE, 0.78), (KNEE, ANKLE, 0.76)]
_LIMBS += [(SHOULDER, ELBOW, 0.56), (ELBOW, WRIST, 0.5)]
_BONES = [(near + side, far + side, usual) for near, far, usual in _LIMBS for side in (0, 1)]
_BONES += [(SHOULDER, SHOULDER + 1, 0.65)]
BONES = len(_BONES)
"""The links that tell a size. The others only have to be short enough."""
_LINKS = [*_BONES, (HIP, HIP + 1, 0.45)]
_LINKS += [(Joint.NOSE, joint, usual) for joint, usual in enumerate((0.15, 0.15, 0.3, 0.3, 0.65, 0.65), 1)]
_ENDS = np.array([link[:2] for link in _LINKS])
_USUAL = np.array([link[2] for link in _LINKS])

_HEIGHT = 3.2
_FEWEST_JOINTS, _FEWEST_SURE_JOINTS, _WHOLE = 3, 6, 9
_SURE = 0.25
_LONGEST_LINK, _LONGEST_JOIN = 2.2, 1.5
"""Times the usual. A slanted view shortens any bone, so there is no shortest."""
_SHORTEST_TRUNK = 0.4
_SAME_PLACE = 0.2
_FARTHEST = 1e9


@njit(cache=True)
def sight(bodies: Bodies, area: tuple[float, ...], smallest: float, sightings: Records) -> int:
    """Fills the first of `sightings`, and says how many."""
    count = 0
    for person in range(min(len(bodies), len(sightings))):
        new = sightings[count]
        for joint in range(JOINTS):
            place = complex(bodies[person, joint, 0], bodies[person, joint, 1])
            new.places[joint] = place
            new.confidences[joint] = bodies[person, joint, 2] if length(place) < _FARTHEST else 0.0
        new.taken = False
        _measure(new)
        for earlier in range(count):
            if are_one(sightings[earlier], new) and not _are_whole(sightings[earlier], new):
                _join(sightings[earlier], new)
                break
        else:
            count += 1
    left, top, right, bottom = area
    kept = 0
    for index in range(count):
        each = sightings[index]
        inside = left <= each.centre.real <= right and top <= each.centre.imag <= bottom
        if inside and each.size * _HEIGHT > max(smallest, 1 / _FARTHEST):
            sightings[kept] = each
            kept += 1
    return kept


@njit(cache=True)
def stretch(one: Pose, other: Pose, link: int) -> float:
    """A link from one pose to the other, over its usual length: the size that it suggests. Else 0."""
    near, far = _ENDS[link, 0], _ENDS[link, 1]
    if one.confidences[near] > 0 and other.confidences[far] > 0:
        return float(length(one.places[near] - other.places[far]) / _USUAL[link])
    return 0.0


@njit(cache=True)
def _measure(body: Sighting) -> None:
    seen = sure = 0
    total, weights = 0j, 1e-12
    for joint in range(JOINTS):
        if body.confidences[joint] > 0:
            seen += 1
            sure += body.confidences[joint] >= _SURE
            weight = 1.0 if joint in (TRUNK[0], TRUNK[1], TRUNK[2], TRUNK[3]) else 1e-3
            total += weight * body.places[joint]
            weights += weight
    body.centre = total * (1 / weights)
    body.size = _size(body) if seen >= _FEWEST_JOINTS else 0.0
    has_shoulder = body.confidences[SHOULDER] + body.confidences[SHOULDER + 1] > 0
    body.credible = has_shoulder and sure >= _FEWEST_SURE_JOINTS
    for link in range(len(_USUAL)):
        if stretch(body, body, link) > _LONGEST_LINK * body.size:
            body.credible = False
    # The trunk and the shoulders are at right angles, so no view shortens both.
    trunk = max(stretch(body, body, 0), stretch(body, body, 1))
    shoulders = stretch(body, body, BONES - 1)
    if min(trunk, shoulders) > 0 and max(trunk, shoulders) < _SHORTEST_TRUNK * body.size:
        body.credible = False


@njit(cache=True)
def _size(body: Sighting) -> float:
    """The upper quartile of what the bones suggest: many may be foreshortened, and a few wrong."""
    first = second = third = 0.0
    bones = 0
    for bone in range(BONES):
        size = stretch(body, body, bone)
        bones += size > 0
        third = max(third, min(second, size))
        second = max(second, min(first, size))
        first = max(first, size)
    return third if bones >= 8 else second if bones >= 4 else first


@njit(cache=True)
def are_one(one: Sighting, other: Sighting) -> bool:
    """The joints that both have coincide, or they share none and bones of a likely length connect them."""
    size = max(one.size, other.size)
    if length(one.centre - other.centre) > _HEIGHT * size:
        return False
    shared, apart = 0, 0.0
    for joint in range(JOINTS):
        if one.confidences[joint] > 0 and other.confidences[joint] > 0:
            shared += 1
            apart += length(one.places[joint] - other.places[joint])
    if shared:
        return bool(apart < _SAME_PLACE * size * shared)
    longest = -math.inf
    for link in range(len(_USUAL)):
        longest = max(longest, max(stretch(one, other, link), stretch(other, one, link)))
    return bool(0 < longest < _LONGEST_JOIN * size)


@njit(cache=True)
def _are_whole(one: Sighting, other: Sighting) -> bool:
    """Two whole bodies in one place may be two people in line. Only the tracks can tell."""
    shared = 0
    for joint in range(SHOULDER, JOINTS):
        shared += one.confidences[joint] > 0 and other.confidences[joint] > 0
    return shared >= _WHOLE


@njit(cache=True)
def _join(whole: Sighting, part: Sighting) -> None:
    """Where both have a joint, the one that is surer on the whole gives it."""
    lead = 0.0
    for joint in range(JOINTS):
        lead += part.confidences[joint] - whole.confidences[joint]
    for joint in range(JOINTS):
        if part.confidences[joint] > 0 and (lead > 0 or whole.confidences[joint] == 0):
            whole.places[joint] = part.places[joint]
            whole.confidences[joint] = part.confidences[joint]
    _measure(whole)
