"""A person who walks up and down a lab, or on a treadmill."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np

from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.walk_body import Footfall, markers

SIDES = ("left", "right")

_AGES_YEARS, _LEGS_M = (1, 3, 6, 10, 14, 18), (0.33, 0.48, 0.6, 0.73, 0.86, 0.91)
_SWING = 0.78  # of a step's time
_SCATTER = 0.02
_STANDING_S = 1.2
_BEYOND_VIEW_M = 1.5
_MARGIN_S = 3.0


class TrueStride(NamedTuple):
    time_s: float
    side: str
    length_m: float
    duration_s: float


@dataclass(frozen=True)
class Walk:
    """Overground, the walker starts in view, walks out of it, turns, comes back, stops and turns again."""

    seconds: float = 30.0
    seed: int = 0
    age_years: float = 9.0
    leg_length_m: float | None = None
    """Without it, what is usual at that age."""
    treadmill: bool = False
    stride: float = 1.0
    """Its length, as a share of what is usual for that leg."""
    cadence: float = 1.0
    """Likewise."""
    asymmetry: float = 0.0
    """The share by which left steps are longer and slower than the mean, and right ones less so."""
    landing_deg: float = 18.0
    """How far the toes point up as the foot lands. Below 0, they land first."""
    view_m: float = 4.0
    """The length of walkway that the cameras see."""
    full_body: bool = False
    """50 markers, and not the 12 of the lower body."""
    rate_hz: float = 120.0
    cameras: Cameras = field(default_factory=Cameras)
    subject: str = "Walker"

    @property
    def table(self) -> dict[str, Any]:
        """The keys of the rig's table that judge this walk."""
        return {"judge": "gait", "age_years": self.age_years}

    @property
    def leg_m(self) -> float:
        return self.leg_length_m or float(np.interp(self.age_years, _AGES_YEARS, _LEGS_M))

    @property
    def step_m(self) -> float:
        return 0.84 * self.leg_m * self.stride

    @property
    def step_s(self) -> float:
        return 0.594 * math.sqrt(self.leg_m) / self.cadence

    @property
    def belt_m_s(self) -> float:
        return self.step_m / self.step_s if self.treadmill else 0.0

    def scene(self) -> Scene:
        times_s = np.arange(max(round(self.seconds * self.rate_hz), 2)) / self.rate_hz
        body = markers(self._footfalls, times_s, self.leg_m, self.landing_deg, self.full_body)
        positions = np.stack(list(body.values()), axis=1)
        positions[..., 0] -= self.belt_m_s * times_s[:, None]
        if not self.treadmill:
            positions[positions[..., 0] > self.view_m] = np.nan
        names = [f"{self.subject}:{name}" for name in body]
        return self.cameras.film(names, positions, self.rate_hz, np.random.default_rng([self.seed, 1]))

    def labels(self) -> list[dict[str, Any]]:
        """The foot strikes of straight walking that the cameras could see."""
        return [
            {"time_s": round(fall.time_s, 4), "side": SIDES[fall.side]}
            for fall in self._footfalls
            if self._counts(fall)
        ]

    def strides(self) -> list[TrueStride]:
        return sorted(
            TrueStride(first.time_s, name, abs(last.place - first.place), last.time_s - first.time_s)
            for side, name in enumerate(SIDES)
            for first, last in pairwise(fall for fall in self._footfalls if fall.side == side)
            if self._counts(first) and self._counts(last)
        )

    def _counts(self, fall: Footfall) -> bool:
        ankle_m = fall.place.real + 0.06 * self.leg_m * math.cos(fall.heading)
        in_view = self.treadmill or ankle_m < self.view_m
        return fall.straight and in_view and 0 <= fall.time_s < self.seconds

    @cached_property
    def _footfalls(self) -> list[Footfall]:
        until_s = self.seconds + _MARGIN_S + 3 * self.step_s
        return list(takewhile(lambda fall: fall.lifted_s < until_s, self._plan()))

    def _plan(self) -> Iterator[Footfall]:
        rng, sides = np.random.default_rng(self.seed), (step % 2 for step in count())
        # On a treadmill the walk is under way when the cameras start.
        time_s = -4.5 * self.step_s if self.treadmill else 0.1
        middle, heading = complex(self.belt_m_s * time_s), 0.0

        def fall(side: int, vigour: float, straight: bool) -> Footfall:
            aside = (-1j if side else 1j) * 0.08 * self.leg_m * cmath.exp(1j * heading)
            lifted_s = time_s - _SWING * self.step_s
            return Footfall(side, lifted_s, time_s, middle + aside, heading, vigour, straight)

        yield from (fall(side, 0, False)._replace(lifted_s=-100, time_s=-99) for side in (0, 1))
        steps = math.ceil((self.view_m + _BEYOND_VIEW_M) / self.step_m)
        while True:
            for step in count() if self.treadmill else range(steps + 1):
                side = next(sides)
                share = (1 + (-1) ** side * self.asymmetry) * (1 + _SCATTER * rng.normal(size=2).clip(-2, 2))
                time_s += self.step_s * share[0]
                if self.treadmill:
                    # The walker keeps to the middle of the belt.
                    middle = complex(self.belt_m_s * time_s + self.step_m * (share[1] - share[0]) / 2)
                elif step < steps:  # the last step brings the feet together
                    middle += self.step_m * share[1] * cmath.exp(1j * heading)
                closing = step == steps and not self.treadmill
                yield fall(side, min(self.stride, 1) * (0.5 if closing else 1), True)
            time_s += _STANDING_S
            for step in range(4):
                time_s += self.step_s
                heading += math.pi / 2 * (step % 2 == 0)
                yield fall(next(sides), 0.25, False)
            time_s += _STANDING_S / 2
