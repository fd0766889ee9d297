"""Tells which way is up, and whether the units are right, from how people stand and move."""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from rigside.roles import Role
from rigside.wire.markers import Points

_SHORTEST_LEG_M, _LONGEST_LEG_M = 0.12, 1.6
_UPRIGHT_COSINE = 0.85
_MOVING_M_S, _RISING_M_S = 0.3, 1.2
_NEAR_FLOOR_M, _HIP_HEIGHTS_M = 0.45, (0.3, 1.4)
_ENOUGH, _MOST_REMEMBERED, _MAJORITY = 20, 3000, 0.6
_ODD_GLANCES = 5
_LEGS = [
    (Role[top.format(side)], Role[f"{side}_{foot}"])
    for top in ("{}_HIP", "{}_BACK", "SACRUM", "{}_KNEE")
    for foot in ("ANKLE", "HEEL")
    for side in ("LEFT", "RIGHT")
]
Point = list[float]


def shows_up(roles: Collection[Role]) -> bool:
    return any(top in roles and foot in roles for top, foot in _LEGS)


def turning_up(up: str) -> Points:
    """Points times this matrix have z up. It is a rotation: swapping two axes would mirror the scene."""
    axes = np.eye(3)
    third = axes["xyz".index(up[-1])] * (-1 if up.startswith("-") else 1)
    first = axes[1 if up.endswith("x") else 0]
    return np.column_stack([first, np.cross(third, first), third])


class Upright:
    """A leg points up if it is moving, and more surely if it stands on the lab's zero as well.

    Someone who lies down seldom does both, and a vaulter in the air mostly moves along the leg too fast.
    """

    def __init__(self) -> None:
        self._votes: Counter[str] = Counter()
        self._at_hip_height: Counter[str] = Counter()
        self._glances = self._odd = 0
        self.up: str | None = None
        self.odd_leg_m: float | None = None
        """From hip to foot, while that is no person's size."""

    @property
    def is_sure(self) -> bool:
        return self._votes.total() >= _ENOUGH

    def glance(self, before: list[Point], after: list[Point], elapsed_s: float) -> None:
        """At one person's markers by role, in two frames."""
        for hip, foot in _LEGS:
            places = before[hip], before[foot], after[hip], after[foot]
            if not math.isnan(sum(place[0] for place in places)):
                if self._is_life_size(math.dist(after[hip], after[foot])):
                    self._vote(*places, elapsed_s)
                return

    def decide(self) -> None:
        """On what there is, however little."""
        if self._votes:
            up, votes = self._votes.most_common(1)[0]
            self.up = up if votes > _MAJORITY * self._votes.total() else self.up

    def _is_life_size(self, leg_m: float) -> bool:
        is_odd = not _SHORTEST_LEG_M < leg_m < _LONGEST_LEG_M
        self._odd = min(self._odd + 1, _ODD_GLANCES) if is_odd else max(self._odd - 1, 0)
        if self._odd in {0, _ODD_GLANCES}:
            self.odd_leg_m = (self.odd_leg_m or leg_m) if self._odd else None
        return not is_odd

    def _vote(self, old_hip: Point, old_foot: Point, hip: Point, foot: Point, elapsed_s: float) -> None:
        self._glances += 1
        for axis, at in enumerate(hip):
            self._at_hip_height[_direction(axis, at)] += _HIP_HEIGHTS_M[0] < abs(at) < _HIP_HEIGHTS_M[1]
        leg = [high - low for high, low in zip(hip, foot, strict=True)]
        axis = max(range(3), key=lambda axis: abs(leg[axis]))
        if (
            abs(leg[axis]) < _UPRIGHT_COSINE * math.hypot(*leg)
            or abs(hip[axis] - old_hip[axis]) > _RISING_M_S * elapsed_s
            or max(math.dist(hip, old_hip), math.dist(foot, old_foot)) < _MOVING_M_S * elapsed_s
        ):
            return
        up = _direction(axis, leg[axis])
        # A level leg may pass the zero of its axis too, but the hips will not have stayed over that.
        is_on_floor = abs(foot[axis]) < _NEAR_FLOOR_M and 2 * self._at_hip_height[up] > self._glances
        self._votes[up] += 10 if is_on_floor else 1
        if self._votes.total() > _MOST_REMEMBERED:
            self._votes = Counter({up: votes // 2 for up, votes in self._votes.items()})
        if self.is_sure:
            self.decide()


def _direction(axis: int, along: float) -> str:
    return "-" * (along < 0) + "xyz"[axis]
