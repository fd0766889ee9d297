"""Finds, frame by frame, that a span of the body has shrunk and come back, as it does in a repetition.

A span is measured along one axis and compared only with itself, so neither scale nor aspect matters.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.skeleton import Bodies, Joint

Points = NDArray[np.complex128]
"""[joint] or [frame, joint]: x + iy, and NaN where missing. Every comparison with NaN is false."""
Series = NDArray[np.float64]

SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE = range(0, 12, 2)
"""Each is the left one, and the right follows it."""
JOINTS = 12
LEG, THIGH, ARM, TRUNK = range(4)
"""The spans: the hips' height over the ankles and over the knees, the shoulders' over the wrists,
and the trunk's reach along the floor."""
LINES = (0.64, 0.42, 0.65, 0.64)
"""The share of each span that a repetition leaves at most: thighs within 25 degrees of level,
upper arms within 20, and the trunk raised by 50."""
NEARLY = 0.15
"""Within this share of the way from either end, the body counts as being there."""
LONGEST_S = 20.0
_FIRST_JOINT = int(Joint.LEFT_SHOULDER)
_MISSING = complex(np.nan, np.nan)


@njit(cache=True)
def between(start: Points, upper: int, end: Points, lower: int) -> complex:
    """From one joint to another, as the mean of the sides that show both."""
    left, right = end[lower] - start[upper], end[lower + 1] - start[upper + 1]
    return complex(right if left != left else left if right != right else (left + right) / 2)


@njit(cache=True)
def mean_pose(points: Points, shares: Series, low: float, high: float) -> Points:
    """Of the frames whose share lies between the two."""
    pose = np.empty(JOINTS, np.complex128)
    for joint in range(JOINTS):
        total, seen = 0j, 0
        for frame in range(len(points)):
            if low <= shares[frame] <= high and points[frame, joint] == points[frame, joint]:
                total, seen = total + points[frame, joint], seen + 1
        pose[joint] = total / seen if seen else _MISSING
    return pose


@njit(cache=True)
def note(
    body: Bodies, now: int, times_s: Series, points: Points, spans: Series, searched_s: Series
) -> tuple[int, int]:
    """Store frame `now`. Return the span whose dip it ends and the dip's first frame, or -1 twice."""
    pose = points[now]
    for joint in range(JOINTS):
        x, y, confidence = (
            body[_FIRST_JOINT + joint, 0],
            body[_FIRST_JOINT + joint, 1],
            body[_FIRST_JOINT + joint, 2],
        )
        pose[joint] = complex(x, y) if confidence > 0 else _MISSING
    trunk, arm = between(pose, SHOULDER, pose, HIP), between(pose, SHOULDER, pose, WRIST)
    thigh, leg = between(pose, HIP, pose, KNEE), between(pose, HIP, pose, ANKLE)
    spans[now, LEG], spans[now, THIGH] = leg.imag, thigh.imag
    spans[now, ARM], spans[now, TRUNK] = arm.imag, trunk.real

    upright = trunk.imag > 0.6 * abs(trunk.real)
    at_rest = (
        upright and leg.imag > max(abs(leg.real), 0.7 * trunk.imag),
        upright and thigh.imag > max(abs(thigh.real), 0.4 * trunk.imag),
        # Arms that hang end level with the hips. Arms that prop the body end well below them.
        arm.imag > 0.3 * abs(trunk) and trunk.imag < 0.8 * arm.imag,
        abs(trunk.real) > 0.5 * abs(trunk.imag),
    )
    for span in range(len(LINES)):
        if at_rest[span]:
            first = _dip(times_s, spans[:, span], now, searched_s[span], LINES[span])
            if first >= 0:
                searched_s[span] = times_s[now]
                return span, first
    return -1, -1


@njit(cache=True)
def _dip(times_s: Series, span: Series, now: int, searched_s: float, line: float) -> int:
    """Look back through a dip to the rest before it, which the span must have all but regained.

    Only that rest is the measure, since the person may have stood nearer or further before.
    """
    earliest_s = max(searched_s, times_s[now] - LONGEST_S)
    least, least_s, most = line, np.inf, 0.0
    first, per_span = -1, 1 / span[now]
    for frame in range(now - 1, -1, -1):
        if times_s[frame] < earliest_s:
            break
        share = span[frame] * per_span
        if first < 0 and share < least:
            least, least_s = share, times_s[frame]
        elif least < line and share > 1 - NEARLY:
            if first < 0:
                earliest_s = max(earliest_s, times_s[frame] - min(max(least_s - times_s[frame], 0.5), 3.0))
            first, most = frame, max(most, share)
        elif first >= 0 and share < line:
            break
    return first if most - 1 <= NEARLY * (most - least) else -1
