"""A vaulter's body, running and in the air. x is along the runway, y to the left, and z up.

A limb's angle is in degrees from straight down, positive forwards.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline, PchipInterpolator

from rigside_sim.mocap.vault_pole import STEP_S, Doubles, Path

_ANKLE_M = 0.08
_TRAILING_DEG = 22
_CENTRE_OVER_HIPS_M = 0.12
_HALF_HIPS_M = 0.12
_DRIVEN_KNEE_DEG = 65, 90
"""The free leg's thigh and knee, just after take-off."""
_SIDES = np.array([1.0, -1.0])[:, None]


class Poses(NamedTuple):
    times_s: Doubles
    """The foot leaves the ground at 0."""
    hips: Doubles
    """[time, side, axis], left first, like the knees and ankles."""
    knees: Doubles
    ankles: Doubles
    shoulders: Doubles
    """[time, axis]"""

    def then(self, later: "Poses") -> "Poses":
        return Poses(*(np.concatenate([own[:-1], more]) for own, more in zip(self, later, strict=True)))


class Shape(NamedTuple):
    """One moment of a flight, in degrees."""

    time_s: float
    thigh: float
    knee: float
    """How far it is bent."""
    trunk: float
    """From the hips to the shoulders: 180 is upright, and 360 upside down."""
    turn: float = 0.0
    """About the trunk."""


@dataclass(frozen=True)
class Body:
    leg_m: float
    left_footed: bool
    step_s: float
    contact_s: float
    peel_s: float
    """How gradually the ankle begins to rise from the ground."""

    @property
    def takeoff_height_m(self) -> float:
        """Of the centre of mass."""
        return float(_ANKLE_M + self.leg_m * np.cos(np.radians(_TRAILING_DEG)) + _CENTRE_OVER_HIPS_M)

    def run(self, seconds: float, velocity: Doubles, x_m: float = 0.0) -> Poses:
        """The steps that end with the hips at `x_m`, taking off at this (forward, upward) velocity."""
        times_s = np.arange(-round(seconds / STEP_S), 1, dtype=np.float64) * STEP_S
        planted = (1 + times_s / self.contact_s).clip(0, 1)
        bob = 0.45 * np.cos(2 * np.pi * times_s / self.step_s)
        forward = velocity[0] + 0.6 * min(velocity[1], velocity[0] / 2) * (1 - planted)
        speeds = np.column_stack([forward, 0 * bob, bob + (velocity[1] - 0.45) * planted**1.3])
        middle = cumulative_trapezoid(speeds, times_s, axis=0, initial=0)
        middle += [x_m, 0, self.takeoff_height_m - _CENTRE_OVER_HIPS_M] - middle[-1]
        hips = middle[:, None] + _SIDES * [0, _HALF_HIPS_M, 0]
        behind_m = min(self.leg_m * np.sin(np.radians(_TRAILING_DEG)), forward[0] * self.contact_s / 2)
        stride_s, ankles = 2 * self.step_s, hips.copy()
        for side, lag_s in enumerate([0, self.step_s][:: 1 if self.left_footed else -1]):
            strides, since_s = np.divmod(times_s + lag_s + 1e-9, stride_s)
            swung = (since_s / (stride_s - self.contact_s)).clip(0, 1)
            lift_s = (strides + swung * swung * (3 - 2 * swung)) * stride_s - lag_s
            ankles[:, side, 0] = middle[0, 0] + forward[0] * (lift_s - times_s[0]) - behind_m
            ankles[:, side, 2] = _ANKLE_M + (0.06 + 0.045 * forward[0]) * np.sin(np.pi * swung) ** 1.5
        reach = ankles - hips
        bow = np.sqrt((self.leg_m**2 / np.square(reach).sum(axis=2) - 1).clip(0))[..., None] / 2
        knees = hips + reach / 2 + bow * reach[..., ::-1] * [-1, 0, 1]
        return Poses(times_s, hips, knees, ankles, middle + self._trunk_m * np.array([0, 0, 1]))

    def leap(self, path: Path, shapes: list[Shape], run_s: float, drift_m_s: float = 0.0) -> Poses:
        """A run, and then the centre of mass along the path, while the body goes through the shapes."""
        run = self.run(run_s, (path.centres[1] - path.centres[0]) / STEP_S, path.centres[0, 0])
        times_s = path.times_s
        # Each leg begins as the run left it, and the two come together.
        thighs, shanks = _angle(run.knees[-1] - run.hips[-1]), _angle(run.ankles[-1] - run.knees[-1])
        starts = zip(thighs, thighs - shanks, strict=True)
        keys = np.array([[Shape(0, thigh, knee, 180), *shapes] for thigh, knee in starts]).swapaxes(0, 1)
        keys[1, 1 if self.left_footed else 0, 1:3] = _DRIVEN_KNEE_DEG
        # Repeating the first shape makes the limbs start from rest, so the hips take off without a jolt.
        angles = PchipInterpolator([-1, *keys[:, 0, 0]], [keys[0], *keys])(times_s.clip(max=keys[-1, 0, 0]))
        _, thigh, knee, trunk, turn = np.moveaxis(angles, 2, 0)
        facing, turned = np.cos(np.radians(turn)), np.sin(np.radians(turn))
        to_knees = self.leg_m / 2 * _towards(thigh)
        to_ankles = to_knees + self.leg_m / 2 * _towards(thigh - knee * facing)
        to_shoulders = self._trunk_m * _towards(trunk[:, 0])
        across = facing[..., None] * [0, 1, 0] + turned[..., None] * _towards(trunk + 90)
        # Only the centre of mass follows the path: the hips rise over it in a pike.
        to_centre = 0.42 * to_shoulders + (0.18 * to_knees + 0.07 * to_ankles).mean(axis=1)
        middle = np.insert(path.centres, 1, drift_m_s * times_s, axis=1) - to_centre
        middle += run.hips[-1].mean(axis=0) - middle[0]
        hips = middle[:, None] + _HALF_HIPS_M * _SIDES * across
        knees = hips + to_knees
        ankles = hips + to_ankles
        ankles += (run.ankles[-1] - ankles[0]) * np.exp(-times_s / 0.2)[:, None, None]
        foot = ankles[:, 0 if self.left_footed else 1, 2]
        foot -= (foot - _ANKLE_M) * np.exp(-times_s / self.peel_s)
        return run.then(Poses(times_s, hips, knees, ankles, middle + to_shoulders))

    @property
    def _trunk_m(self) -> float:
        return 0.52 * self.leg_m


def markers_at(poses: Poses, times_s: Doubles) -> Doubles:
    """[time, marker, axis]: the hips, the left knee and ankle, and the right ones. The last pose is held."""
    legs = np.stack([poses.knees, poses.ankles], axis=2).reshape(-1, 4, 3)
    curve = CubicSpline(poses.times_s, np.concatenate([poses.hips, legs], axis=1))
    return np.asarray(curve(times_s.clip(poses.times_s[0], poses.times_s[-1])))


def _towards(degrees: Doubles) -> Doubles:
    return np.stack([np.sin(np.radians(degrees)), 0 * degrees, -np.cos(np.radians(degrees))], axis=-1)


def _angle(limbs: Doubles) -> Doubles:
    return np.asarray(np.degrees(np.arctan2(limbs[..., 0], -limbs[..., 2])))
