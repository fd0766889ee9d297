"""What a lab's cameras make of true positions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rigside_sim.mocap.scene import Scene

_OCCLUSION_S = (0.01, 0.12)
_GLITCH_M = (0.03, 0.4)
_FROM_Z_UP = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])}


@dataclass(frozen=True)
class Cameras:
    noise_mm: float = 1.0
    occlusion: float = 0.02
    """The share of the time for which each marker is hidden, in runs of up to 0.12 s."""
    glitches: float = 0.0005
    """The share of positions that are centimetres or decimetres off, for one frame."""
    heading_deg: float = 0.0
    """How far the action is turned about the vertical."""
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where the action's origin lies in the lab, with z up."""
    up: str = "z"
    """`y` or `z`."""

    def place(self, points: ArrayLike) -> NDArray[np.float64]:
        """True positions [..., axis], with z up, in the lab's own axes."""
        cos, sin = np.cos(np.radians(self.heading_deg)), np.sin(np.radians(self.heading_deg))
        turned = np.asarray(points, float) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return np.asarray((turned + self.origin) @ _FROM_Z_UP[self.up].T)

    def film(
        self, names: Sequence[str], positions: ArrayLike, rate_hz: float, rng: np.random.Generator
    ) -> Scene:
        """`positions` is [frame, marker, axis], with z up; NaN where a marker is out of view."""
        seen = self.place(positions)
        frames, markers, _ = seen.shape
        seen += rng.normal(0, self.noise_mm / 1000, seen.shape)
        glitched = rng.random((frames, markers)) < self.glitches
        jumps = rng.normal(size=(glitched.sum(), 3))
        jumps /= np.linalg.norm(jumps, axis=1, keepdims=True)
        seen[glitched] += jumps * rng.uniform(*_GLITCH_M, (len(jumps), 1))
        begins = rng.random((frames, markers)) < self.occlusion / (np.mean(_OCCLUSION_S) * rate_hz)
        for frame, marker in np.argwhere(begins):
            seen[frame : frame + max(1, round(rng.uniform(*_OCCLUSION_S) * rate_hz)), marker] = np.nan
        return Scene(rate_hz, tuple(names), seen, self.up)
