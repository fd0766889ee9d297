"""A centre of mass on a bending pole. x runs along the runway from the back of the box, and z is up."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

GRAVITY = 9.81
STEP_S = 0.004
_BOX_DEPTH_M = 0.2
_BUCKLES_AT = 0.01
_LANDING_M = 1.05
_STIFFNESS = (0.8, 3.0)


class Path(NamedTuple):
    times_s: Doubles
    """From take-off to landing."""
    centres: Doubles
    """[time, (x, z)]"""

    @property
    def apex(self) -> int:
        return int(self.centres[:, 1].argmax())


@dataclass(frozen=True)
class Launch:
    speed_m_s: float
    angle_deg: float
    height_m: float
    """Of the centre of mass."""
    grip_m: float = 0.0
    """From the tip to the top hand; 0 with no pole."""
    stiffness: float = 1.3
    """The load that buckles the pole, in body weights."""
    rebound: float = 0.93
    """The share of that load which it gives back."""
    reach_m: float = 1.0
    """How far the centre hangs below the top hand at take-off."""
    pull_m: float = 0.0
    """How far the athlete draws it up, by swinging and pulling."""
    swing_s: float = 1.0

    def path(self) -> Path:
        """A buckled pole pushes along its chord with an all but constant force."""
        x = -math.sqrt(max(self.grip_m**2 - (self.height_m + self.reach_m + _BOX_DEPTH_M) ** 2, 0))
        z, angle = self.height_m, math.radians(self.angle_deg)
        forward, upward = self.speed_m_s * math.cos(angle), self.speed_m_s * math.sin(angle)
        centres, last_bend, held = [(x, z)], 0.0, self.grip_m > 0
        while upward > 0 or z > min(_LANDING_M, self.height_m):
            time_s = len(centres) * STEP_S
            if held:
                share = min(time_s / self.swing_s, 1.0)
                swung = share * share * (3 - 2 * share)
                hand_x = x + 0.15 * self.pull_m * math.sin(math.pi * swung)
                hand_z = z + _BOX_DEPTH_M + self.reach_m - self.pull_m * swung
                chord = math.hypot(hand_x, hand_z)
                bend = max(1 - chord / self.grip_m, 0.0)
                load = self.stiffness * GRAVITY * (1 + bend / 2) * min(bend / _BUCKLES_AT, 1.0)
                kick = load * (self.rebound if bend < last_bend else 1.0) * STEP_S / chord
                forward, upward = forward + kick * hand_x, upward + kick * hand_z
                held, last_bend = time_s < 2 and (bend > 0 or share < 1), bend
            upward -= GRAVITY * STEP_S
            x, z = x + forward * STEP_S, z + upward * STEP_S
            centres.append((x, z))
        return Path(np.arange(len(centres), dtype=np.float64) * STEP_S, np.array(centres))

    def aimed(self, apex_x_m: float) -> Self:
        """On the pole that puts the apex there. It stands for all that an athlete corrects by feel."""
        soft, stiff = _STIFFNESS
        for _ in range(11):
            launch = replace(self, stiffness=(soft + stiff) / 2)
            path = launch.path()
            too_deep = path.centres[path.apex, 0] > apex_x_m or path.centres[:, 0].max() > apex_x_m + 5
            soft, stiff = (launch.stiffness, stiff) if too_deep else (soft, launch.stiffness)
        return launch
