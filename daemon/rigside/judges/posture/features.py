"""A pose as the bones that every layout has, free of position and scale, and what a network sees of them."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.skeleton import Bodies, Joint
from rigside_models.predictors import Floats

Poses = NDArray[np.complex64]
"""[pose, bone]: x + iy from a bone's inner or left end to its other, in about trunks. NaN if it is unseen."""

# Each right bone follows its left.
UPPER_ARMS, FOREARMS, THIGHS, SHINS = np.arange(8).reshape(4, 2)
TRUNK, SHOULDERS, HIPS = 8, 9, 10
LIMB_BONES, LONG_BONES, BONES = 8, 9, 11
FEATURES, ANGLES = 5 * BONES + 1, 14
BUILD = slice(2 * BONES, 5 * BONES)
"""The features that keep the bones' lengths."""
LONGEST = 3.0

ENDS = np.array(
    [
        *((joint, joint + 2) for joint in range(Joint.LEFT_SHOULDER, Joint.LEFT_WRIST)),
        *((joint, joint + 2) for joint in range(Joint.LEFT_HIP, Joint.LEFT_ANKLE)),
        (Joint.LEFT_SHOULDER, Joint.LEFT_HIP),
        (Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER),
        (Joint.LEFT_HIP, Joint.RIGHT_HIP),
        (Joint.RIGHT_SHOULDER, Joint.RIGHT_HIP),
    ],
    np.int64,
)
"""Each bone's joints, and then the right flank's. The trunk is the mean of both flanks."""
USUAL_LENGTHS = np.array([0.55, 0.55, 0.5, 0.5, 0.72, 0.72, 0.72, 0.72, 1.0, 0.6, 0.4], np.float32)
_OTHER_SIDE = np.array([1, 0, 3, 2, 5, 4, 7, 6, TRUNK, SHOULDERS, HIPS])
_FEWEST_LIMB_BONES = 3
_SEEN = 1e-9  # keeps an exactly upright bone from passing for an unseen one
_STUB = 0.15  # a bone as short as this points at the camera, and its direction is mostly noise


@njit(cache=True)
def poses_of(bodies: Bodies) -> Poses:
    """A pose is all NaN unless it has a flank, a thigh and two more bones of its limbs."""
    poses = np.empty((len(bodies), BONES), np.complex64)
    bones = np.empty(len(ENDS), np.complex128)
    for person in range(len(bodies)):
        for bone in range(len(ENDS)):
            start, end = bodies[person, ENDS[bone, 0]], bodies[person, ENDS[bone, 1]]
            is_seen = start[2] > 0 and end[2] > 0
            bones[bone] = complex(end[0], end[1]) - complex(start[0], start[1]) if is_seen else np.nan
        if np.isnan(bones[TRUNK]):
            bones[TRUNK] = bones[-1]
        elif not np.isnan(bones[-1]):
            bones[TRUNK] = (bones[TRUNK] + bones[-1]) * 0.5
        length = usual = 0.0
        limb_bones = 0
        for bone in range(LONG_BONES):
            if not np.isnan(bones[bone]):
                length, usual = length + abs(bones[bone]), usual + USUAL_LENGTHS[bone]
                limb_bones += bone < LIMB_BONES
        has_thigh = not (np.isnan(bones[THIGHS[0]]) and np.isnan(bones[THIGHS[1]]))
        is_enough = has_thigh and limb_bones >= _FEWEST_LIMB_BONES and abs(bones[TRUNK]) > 0
        for bone in range(BONES):
            poses[person, bone] = bones[bone] * (usual / length if is_enough else np.nan)
    return poses


def from_behind(poses: Poses) -> Poses:
    return -poses.conj()


def mirrored(poses: Poses) -> Poses:
    """The same, done with the other side of the body."""
    other = from_behind(poses).take(_OTHER_SIDE, axis=1)
    other[:, LONG_BONES:] *= -1
    return other


def completed(poses: Poses) -> Poses:
    """An unseen bone is taken to be hidden behind its twin, or else to lie along the trunk."""
    whole = np.where(np.isnan(poses), poses[:, _OTHER_SIDE], poses)
    along = poses[:, [TRUNK]] * np.where(np.arange(BONES) < LONG_BONES, USUAL_LENGTHS, 0)
    return np.where(np.isnan(whole), along, whole).astype(np.complex64, order="C")


def views(poses: Poses) -> list[Poses]:
    """As they are and from behind, and then the mirror images of both."""
    return [poses, from_behind(poses), mirrored(poses), mirrored(from_behind(poses))]


@njit(cache=True)
def features(poses: Poses) -> Floats:
    """The bones' directions, x, y and lengths, with zeros for one that is unseen, and the way it faces.

    A body seen from behind is turned round first.
    """
    found = np.zeros((len(poses), FEATURES), np.float32)
    for pose in range(len(poses)):
        facing = found[pose, -1] = -1.0 if poses[pose, SHOULDERS].real > 0 else 1.0
        for bone in range(BONES):
            x, y = facing * poses[pose, bone].real, np.float64(poses[pose, bone].imag)
            if not np.isnan(x):
                length = np.sqrt(x * x + y * y + _STUB**2)
                found[pose, 2 * bone], found[pose, 2 * bone + 1] = x / length + _SEEN, y / length + _SEEN
                for part, value in enumerate((x, y, length)):
                    found[pose, (2 + part) * BONES + bone] = min(max(value, -LONGEST), LONGEST)
    return found


def directions(poses: Poses) -> Floats:
    """Of the limbs and the trunk, as the camera sees them."""
    found = features(poses)
    found[:, :-1:2] *= found[:, -1:]
    return np.ascontiguousarray(found[:, : 2 * LONG_BONES])


_UPRIGHT = BONES
_BETWEEN = np.array(
    [
        *zip(UPPER_ARMS, FOREARMS, strict=True),
        *zip(THIGHS, SHINS, strict=True),
        *((TRUNK, bone) for bone in (*UPPER_ARMS, *THIGHS)),
        *((_UPRIGHT, bone) for bone in (*FOREARMS, *SHINS, TRUNK)),
        THIGHS,
    ]
).T


def angles(poses: Poses) -> Floats:
    """The paper's 14 inputs, in radians."""
    whole = np.column_stack([completed(poses), np.full(len(poses), 1j)])
    between = np.angle(whole[:, _BETWEEN[0]] * whole[:, _BETWEEN[1]].conj())
    return np.ascontiguousarray(np.abs(between) + _SEEN, np.float32)


@njit(cache=True, fastmath=True)
def mismatch(values: Floats, templates: Floats) -> float:
    """The least mean squared error between the first values and a column. A zero is unseen, and left out."""
    errors, seen = np.zeros(templates.shape[1], np.float32), 0
    for index in range(len(templates)):
        value, row = values[index], templates[index]
        if value != 0:
            seen += 1
            for column in range(len(errors)):
                errors[column] += (row[column] - value) * (row[column] - value)
    least = errors[0]
    for error in errors:
        least = min(least, error)
    return float(least / max(seen, 1))
