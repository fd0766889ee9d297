"""A pinhole camera on the x axis, which looks back at the people."""

import math
from dataclasses import dataclass

import numpy as np

from rigside_sim.pose.body import POINTS, Floats, of_both_sides

_SHORT_SIDE_DEG = 45.0
_AIM_M = 1.05
_NEAREST_M = 0.2
_EARS, _SHOULDERS = of_both_sides("Ear"), of_both_sides("Shoulder")
_FACE = [POINTS.index("Nose"), *of_both_sides("Eye", "Ear")]
_SHADED = {"Shoulder": 0.1, "Elbow": 0.6, "Wrist": 0.5, "Hip": 0.05, "Knee": 0.15, "Ankle": 0.15}
"""How often each is lost when the body is squarely in its way."""


@dataclass(frozen=True)
class Camera:
    distance_m: float | None = None
    """From the front row. Without it, 4 m, or as far as it takes to see everybody."""
    height_m: float = 1.2
    picture: tuple[int, int] = (1280, 720)

    @property
    def _focal_px(self) -> float:
        return min(self.picture) / 2 / math.tan(math.radians(_SHORT_SIDE_DEG / 2))

    def width_m(self, distance_m: float) -> float:
        """Of what it sees at that distance."""
        return distance_m * self.picture[0] / self._focal_px

    def pixels(self, points: Floats, distance_m: float) -> Floats:
        """x and y of each point, or NaN outside the picture."""
        tilt = math.atan2(self.height_m - _AIM_M, distance_m)
        cos, sin = math.cos(tilt), math.sin(tilt)
        right_down_ahead = np.array([[0, 1, 0], [sin, 0, -cos], [-cos, 0, -sin]])
        seen = (points - (distance_m, 0, self.height_m)) @ right_down_ahead.T
        depth = np.where(seen[..., 2:] > _NEAREST_M, seen[..., 2:], np.nan)
        last = np.subtract(self.picture, 1)
        pixels = last / 2 + self._focal_px * seen[..., :2] / depth
        return np.where(((pixels >= 0) & (pixels <= last)).all(axis=-1, keepdims=True), pixels, np.nan)

    def shade(self, points: Floats, distance_m: float) -> Floats:
        """From 0 to 1, how well the person's own body hides each point."""
        to_camera = _unit((distance_m, 0, self.height_m) - points)
        shade = np.zeros(points.shape[:-1])
        outwards = _unit(points[..., _FACE, :] - points[..., _EARS, :].mean(axis=-2, keepdims=True))
        shade[..., _FACE] = np.clip(-0.6 - 3 * (outwards * to_camera[..., _FACE, :]).sum(axis=-1), 0, 1)
        rightwards = _unit(np.diff(points[..., _SHOULDERS, :], axis=-2))
        limbs = of_both_sides(*_SHADED)
        behind = (rightwards * to_camera[..., limbs, :]).sum(axis=-1) * np.repeat([1, -1], len(_SHADED))
        shade[..., limbs] = np.clip(4 * (behind - 0.75), 0, 1) * (2 * list(_SHADED.values()))
        return shade


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit
