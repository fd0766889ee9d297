"""A jointed body on the floor. Angles are in degrees, lengths in metres, and z is up."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MIDDLE = "Nose", "HeadTop", "UpperNeck", "Neck", "Chest", "MidHip"
_PAIRED = "Eye", "Ear", "Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle", "BigToe", "SmallToe", "Heel"
POINTS = (*_MIDDLE, *(side + name for side in "LR" for name in _PAIRED))
ABOVE_FLOOR_M = {"Hip": 0.1, "Shoulder": 0.09, "Knee": 0.05, "Wrist": 0.04, "BigToe": 0.02, "Heel": 0.02}
"""How high each point is when the flesh around it rests on the floor."""


def of_both_sides(*names: str) -> list[int]:
    return [POINTS.index(side + name) for side in "LR" for name in names]


class Build(NamedTuple):
    height: float
    trunk: float
    thigh: float
    shank: float
    arm: float
    forearm: float
    half_shoulders: float
    half_hips: float

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        height = rng.uniform(1.55, 1.92)
        shares = np.array([0.295, 0.24, 0.238, 0.172, 0.15, 0.1, 0.06]) * rng.uniform(0.94, 1.06, 7)
        return cls(height, *(height * shares).tolist())


class Limbs(NamedTuple):
    """One side. A bone hangs down at 0 and points ahead at 90; `_out` lifts it sideways from there.

    Legs are measured from the vertical, and arms from the trunk.
    """

    thigh: float = 0.0
    thigh_out: float = 0.0
    shank: float = 0.0
    shank_out: float = 0.0
    toes_down: float = 0.0
    toes_out: float = 10.0
    arm: float = 0.0
    arm_out: float = 0.0
    forearm: float = 0.0
    forearm_out: float = 0.0


class Pose(NamedTuple):
    left: Limbs
    right: Limbs
    lean: float = 0.0
    """Forwards."""
    nod: float = 0.0
    look: float = 0.0
    """To the left."""
    feet_ahead: float = 0.0
    """Of the person's place, in metres."""

    def mirrored(self) -> Self:
        return self._replace(left=self.right, right=self.left, look=-self.look)

    def at(self, x: float = 0.0, y: float = 0.0, heading: float = 0.0) -> Floats:
        """All its numbers in one row, so that poses can be blended. Heading 0 faces x, and 90 faces y."""
        return np.array([*self.left, *self.right, *self[2:], x, y, heading])


def points(rows: Floats, build: Build) -> Floats:
    """[row, point, axis], with the lowest point on the floor and the feet about their place."""
    left, right, (lean, nod, look, feet_ahead, x, y, heading) = np.split(rows.T, [10, 20])
    trunk = _pitched(lean)
    head = _pitched(lean + nod) @ _turned(look) * build.height
    neck = trunk[..., 2] * build.trunk
    at = {"MidHip": 0 * neck, "Chest": neck / 2, "Neck": neck, "UpperNeck": neck + head @ (0, 0, 0.04)}
    at |= {"Nose": neck + head @ (0.065, 0, 0.1), "HeadTop": neck + head @ (0.01, 0, 0.175)}
    for letter, side, limbs in (("L", 1, Limbs(*left)), ("R", -1, Limbs(*right))):
        shoulder = neck + np.array([0, side * build.half_shoulders, 0])
        elbow = shoulder + build.arm * _bone(limbs.arm - lean, side * limbs.arm_out)
        wrist = elbow + build.forearm * _bone(limbs.forearm - lean, side * limbs.forearm_out)
        hip = at["MidHip"] + (0, side * build.half_hips, 0)
        knee = hip + build.thigh * _bone(limbs.thigh, side * limbs.thigh_out)
        ankle = knee + build.shank * _bone(limbs.shank, side * limbs.shank_out)
        foot = _turned(side * limbs.toes_out) @ _pitched(limbs.toes_down) * build.height
        face = [neck + head @ each for each in ((0.052, side * 0.019, 0.118), (0.005, side * 0.044, 0.108))]
        sole = [(0.095, side * -0.01, -0.03), (0.08, side * 0.025, -0.03), (-0.025, 0, -0.03)]
        found = *face, shoulder, elbow, wrist, hip, knee, ankle, *(ankle + foot @ each for each in sole)
        at |= {letter + name: point for name, point in zip(_PAIRED, found, strict=True)}
    body = np.stack([at[name] for name in POINTS], axis=1)
    lowest = body[:, of_both_sides(*ABOVE_FLOOR_M), 2] - 2 * list(ABOVE_FLOOR_M.values())
    origin = (at["LAnkle"] + at["RAnkle"]) / 2
    origin[:, 0] -= feet_ahead
    origin[:, 2] = lowest.min(axis=1)
    place = np.stack([x, y, 0 * x], axis=-1)
    placed: Floats = (body - origin[:, None]) @ _turned(-heading) + place[:, None]
    return placed


def _bone(ahead: Floats | float, out: Floats | float) -> Floats:
    swing, lift = np.radians(ahead), np.radians(out)
    return np.stack([np.cos(lift) * np.sin(swing), np.sin(lift), -np.cos(lift) * np.cos(swing)], axis=-1)


def _pitched(degrees: Floats | float) -> Floats:
    return _rotation(degrees, 2, 0)


def _turned(degrees: Floats | float) -> Floats:
    return _rotation(degrees, 0, 1)


def _rotation(degrees: Floats | float, axis: int, towards: int) -> Floats:
    angle = np.radians(degrees)
    matrix = np.tile(np.eye(3), (np.size(angle), 1, 1))
    matrix[:, axis, axis] = matrix[:, towards, towards] = np.cos(angle)
    matrix[:, towards, axis], matrix[:, axis, towards] = np.sin(angle), -np.sin(angle)
    return matrix
