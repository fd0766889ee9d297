"""The paper's Bezier curve, whose control points are a joint's recent places."""

import numpy as np
from numba import njit

from rigside.judges.posture.mending import BRIDGE_S
from rigside.judges.posture.tracks import JOINTS, TRAIL, Track
from rigside.skeleton import Bodies

_SPAN_S = 0.11
_LAG_S = 0.025


@njit(cache=True)
def smooth(track: Track, body: Bodies) -> None:
    """Adds the track's places to its trail, and writes the curve's point of a moment ago to `body`."""
    degree = 0
    while degree < TRAIL - 1 and track.seen_s - track.trail_s[degree] < _SPAN_S:
        degree += 1
    for age in range(degree, -1, -1):
        track.trail_s[age] = track.trail_s[age - 1] if age else track.seen_s
        for joint in range(JOINTS):
            track.trail[age, joint] = track.trail[age - 1, joint] if age else track.places[joint]
    if degree < TRAIL - 1:
        track.trail_s[degree + 1] = -np.inf
    back = _LAG_S / max(track.seen_s - track.trail_s[degree], 2 * _LAG_S)
    newest_weight = (1 - back) ** float(degree)
    for joint in range(JOINTS):
        place, weight = 0j, newest_weight
        for age in range(degree + 1):
            place += weight * track.trail[age, joint]
            weight *= (degree - age) / (age + 1) * back / (1 - back)  # the next Bernstein polynomial
        confidence = track.confidences[joint] * (1 - (track.seen_s - track.joints_seen_s[joint]) / BRIDGE_S)
        shown = confidence > 1e-6
        body[joint, 0] = place.real if shown else 0.0
        body[joint, 1] = place.imag if shown else 0.0
        body[joint, 2] = confidence if shown else 0.0
