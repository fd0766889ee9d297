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
LINES = (0.76, 0.42, 0.76, 0.64)
"""The share of each span that a repetition leaves at most: knees and elbows bent nearly to a right angle,
thighs within 25 degrees of level, and the trunk raised by 50."""
NEARLY = 0.15
"""Within this share of the way from either end, the body counts as being there."""
LONGEST_S = 20.0
MEMORY = 3
_TRIED_S, _TRIED_SIZE, _LEFT_EXCESS = range(MEMORY)
"""When and at what size a span last ended a dip, and by how much its left side exceeds the mean."""
_SETTLED_S, _STALE_S = 0.15, 2.0
_UPPER, _LOWER = (HIP, HIP, SHOULDER, SHOULDER), (ANKLE, KNEE, WRIST, HIP)
_FIRST_JOINT = int(Joint.LEFT_SHOULDER)
_MISSING = complex(np.nan, np.nan)


@njit(cache=True)
def between(start: Points, upper: int, end: Points, lower: int) -> complex:
    """From one joint to another, as the mean of the sides that show both."""
    left, right = end[lower] - start[upper], end[lower + 1] - start[upper + 1]
    return complex(right if left != left else left if right != right else (left + right) / 2)


@njit(cache=True)
def mean_pose(points: Points, frames: NDArray[np.intp]) -> Points:
    pose = np.empty(JOINTS, np.complex128)
    for joint in range(JOINTS):
        total, seen = 0j, 0
        for frame in frames:
            if points[frame, joint] == points[frame, joint]:
                total, seen = total + points[frame, joint], seen + 1
        pose[joint] = total / seen if seen else _MISSING
    return pose


@njit(cache=True)
def rests(pose: Points, span: int) -> bool:
    """Whether a repetition could begin or end in this pose: standing, propped on the arms, or lying."""
    trunk = between(pose, SHOULDER, pose, HIP)
    if span == TRUNK:
        return abs(trunk.real) > 0.5 * abs(trunk.imag)
    # Hanging arms end level with the hips, and propping arms well below them.
    arm = between(pose, SHOULDER, pose, WRIST).imag
    if span == ARM:
        return arm > 0.3 * abs(trunk) and trunk.imag < 0.8 * arm
    limb = between(pose, HIP, pose, _LOWER[span])
    thigh = limb.imag / 2 if span == LEG else limb.imag
    upright = trunk.imag > 0.6 * abs(trunk.real) and limb.imag > abs(limb.real)
    return upright and 0.4 * trunk.imag < thigh < 1.4 * trunk.imag and not trunk.imag < 0.6 * arm


@njit(cache=True)
def note(
    body: Bodies, now: int, times_s: Series, points: Points, spans: Series, memory: Series, since_s: float
) -> tuple[int, int]:
    """Store frame `now`. Return the span whose dip it ends and the dip's first frame, or -1 twice.

    `memory` is [span, MEMORY], and starts as zeros.
    """
    pose = points[now]
    for joint in range(JOINTS):
        row = _FIRST_JOINT + joint
        pose[joint] = complex(body[row, 0], body[row, 1]) if body[row, 2] > 0 else _MISSING
    for span in range(len(LINES)):
        spans[now, span] = _measure(pose, span, memory[span])
    for span in range(len(LINES)):
        if rests(pose, span) and spans[now, span] != 0:
            first, deepest_s = _dip(times_s, spans[:, span], now, since_s, LINES[span])
            size, kept = abs(spans[now, span]), memory[span]
            # What was refused may have been only a part of a larger dip.
            if first >= 0 and (deepest_s > kept[_TRIED_S] or size > (1 + NEARLY) * kept[_TRIED_SIZE]):
                kept[_TRIED_S], kept[_TRIED_SIZE] = times_s[now], size
                return span, first
    return -1, -1


@njit(cache=True)
def _measure(pose: Points, span: int, kept: Series) -> float:
    """The mean of both sides. The far one looks smaller, so losing it must not look like motion."""
    upper, lower = _UPPER[span], _LOWER[span]
    one, other = pose[lower] - pose[upper], pose[lower + 1] - pose[upper + 1]
    left, right = (one.real, other.real) if span == TRUNK else (one.imag, other.imag)
    if left == left and right == right:
        kept[_LEFT_EXCESS] += 0.2 * ((left - right) / 2 - kept[_LEFT_EXCESS])
        return float(left + right) / 2
    kept[_LEFT_EXCESS] *= 0.995
    return float(left - kept[_LEFT_EXCESS] if left == left else right + kept[_LEFT_EXCESS])


@njit(cache=True)
def _dip(times_s: Series, span: Series, now: int, since_s: float, line: float) -> tuple[int, float]:
    """Look back through a dip to the rest before it, which the span must have all but regained.

    Only that rest is the measure, since the person may have stood nearer or further before.
    """
    earliest_s = max(since_s, times_s[now] - LONGEST_S)
    least, least_s, most = line, np.inf, 0.0
    first, per_span, leeway = -1, 1 / span[now], NEARLY
    for frame in range(now - 1, -1, -1):
        if times_s[frame] < earliest_s:
            break
        share, ago_s = span[frame] * per_span, times_s[now] - times_s[frame]
        if first < 0 and share < least:
            least, least_s = share, times_s[frame]
        elif least == line:
            if share >= 1 and ago_s > _SETTLED_S:
                leeway = 2 * NEARLY  # the span has stopped short, and will come no closer
            if share > 1 - NEARLY and ago_s > _STALE_S:
                break
        elif share > 1 - NEARLY:
            if first < 0:  # the slower the stroke, the further back its start
                earliest_s = max(earliest_s, times_s[frame] - min(max(least_s - times_s[frame], 0.5), 3.0))
            first, most = frame, max(most, share)
        elif first >= 0 and share < line:
            break
    return first if most - 1 <= leeway * (most - least) else -1, least_s
