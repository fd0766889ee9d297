"""What is kept of each person between frames.

A place is x + iy. Lengths are judged in sizes: a size is the length of the person's trunk, seen square on.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.skeleton import Joint

JOINTS = len(Joint)
SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE = range(Joint.LEFT_SHOULDER, JOINTS, 2)
"""The left ones."""
OPPOSITE = np.array([0, *(joint + 1 if joint % 2 else joint - 1 for joint in range(1, JOINTS))])
TRUNK = np.array([SHOULDER, SHOULDER + 1, HIP, HIP + 1])
TRAIL = 16

_POSE = [
    ("places", "c16", JOINTS),
    ("confidences", "f8", JOINTS),  # 0 where there is no place
    ("size", "f8"),
    ("centre", "c16"),
]
SIGHTING = np.dtype([*_POSE, ("credible", "?"), ("taken", "?")], align=True)
"""A body in one frame. Only a credible one can be a newcomer."""
TRACK = np.dtype(
    [
        *_POSE,
        ("id", "i8"),  # 0 until confirmed
        ("frames", "i8"),
        ("credit_s", "f8"),
        ("seen_s", "f8"),
        ("on_the_floor_until_s", "f8"),
        ("velocity", "c16"),
        ("joints_seen_s", "f8", JOINTS),
        ("joint_velocities", "c16", JOINTS),
        ("leaper", "i8"),  # the joint that leapt in the last frame, or -1
        ("swapped_s", "f8", 3),  # face, arms, legs
        ("trail", "c16", (TRAIL, JOINTS)),  # the newest first
        ("trail_s", "f8", TRAIL),
    ],
    align=True,
)

Records = NDArray[np.void]
Sighting = Any
Track = Any
Pose = Any
"""A record of either kind."""


@njit(cache=True)
def length(step: complex) -> float:
    """Several times as fast as `abs`."""
    return math.sqrt(step.real * step.real + step.imag * step.imag)


@njit(cache=True)
def middle(pose: Pose, left: int) -> complex:
    """Between a left joint and its right, or the one that there is. NaN without either."""
    total, count = 0j, 0
    for joint in range(left, left + 2):
        if pose.confidences[joint] > 0:
            total += pose.places[joint]
            count += 1
    return total * (1 / count if count else math.nan)
