"""Tells which way is up, and whether the units are right, from how people stand and move."""

import math
from collections import Counter

import numpy as np

from rigside.roles import Role
from rigside.wire.markers import Points

_SHORTEST_LEG_M, _LONGEST_LEG_M = 0.2, 1.6
_UPRIGHT_COSINE = 0.85
_MOVING_M_S, _RISING_M_S = 0.3, 1.2
_NEAR_FLOOR_M = 0.35
_ENOUGH, _MOST_REMEMBERED, _MAJORITY = 20, 20_000, 0.6
_ODD_GLANCES = 10
_LEGS = (
    (Role.LEFT_HIP, Role.LEFT_ANKLE),
    (Role.RIGHT_HIP, Role.RIGHT_ANKLE),
    (Role.LEFT_HIP, Role.LEFT_HEEL),
    (Role.LEFT_BACK, Role.LEFT_ANKLE),
    (Role.SACRUM, Role.LEFT_ANKLE),
)


def turning_up(up: str) -> Points:
    """Points times this matrix have z up. It is a rotation: swapping two axes would mirror the scene."""
    axes = np.eye(3)
    third = axes["xyz".index(up[-1])] * (-1 if up.startswith("-") else 1)
    first = axes[1 if up.endswith("x") else 0]
    return np.column_stack([first, np.cross(third, first), third])


class Upright:
    """A leg points up if it is moving, and more surely if its foot is near the lab's zero as well.

    Someone who lies down seldom does both, and a vaulter in the air moves along the leg too fast to count.
    """

    def __init__(self) -> None:
        self._votes: Counter[str] = Counter()
        self._odd = 0
        self.up: str | None = None
        self.odd_leg_m: float | None = None
        """From hip to foot, while that is no person's size."""

    def glance(self, before: list[list[float]], after: list[list[float]], elapsed_s: float) -> None:
        """At one person's [role, axis], in two frames."""
        for hip, foot in _LEGS:
            places = before[hip], before[foot], after[hip], after[foot]
            if not math.isnan(sum(place[0] for place in places)):
                self._weigh(*places, elapsed_s)
                return

    def decide(self) -> None:
        """On what there is, however little."""
        if self._votes:
            up, votes = self._votes.most_common(1)[0]
            self.up = up if votes > _MAJORITY * self._votes.total() else self.up

    def _weigh(
        self,
        old_hip: list[float],
        old_foot: list[float],
        hip: list[float],
        foot: list[float],
        elapsed_s: float,
    ) -> None:
        length_m = math.dist(hip, foot)
        is_odd = not _SHORTEST_LEG_M < length_m < _LONGEST_LEG_M
        self._odd = min(self._odd + 1, _ODD_GLANCES) if is_odd else max(self._odd - 1, 0)
        if self._odd in {0, _ODD_GLANCES}:
            self.odd_leg_m = (self.odd_leg_m or length_m) if self._odd else None
        leg = [high - low for high, low in zip(hip, foot, strict=True)]
        axis = max(range(3), key=lambda axis: abs(leg[axis]))
        if is_odd or abs(leg[axis]) < _UPRIGHT_COSINE * length_m:
            return
        if abs(hip[axis] - old_hip[axis]) > _RISING_M_S * elapsed_s:
            return
        is_moving = max(math.dist(hip, old_hip), math.dist(foot, old_foot)) > _MOVING_M_S * elapsed_s
        if is_moving:
            up = "-" * (leg[axis] < 0) + "xyz"[axis]
            self._votes[up] += 10 if abs(foot[axis]) < _NEAR_FLOOR_M else 1
            if (total := self._votes.total()) > _MOST_REMEMBERED:
                self._votes = Counter({up: votes // 2 for up, votes in self._votes.items()})
            if total > _ENOUGH:
                self.decide()
