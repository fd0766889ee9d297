"""What a vaulter does on the runway, and what comes of it at the bar."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rigside_sim.mocap.vault_body import Body, Poses, Shape
from rigside_sim.mocap.vault_pole import Doubles, Launch

DRILLS = ("run_through", "pole_run", "hang", "bend", "jump", "walk")
UNSEEN_FAILURES = ("arm", "pole")
"""Those that no marker on the hips or legs can show."""

_NAMES = ("Ada", "Bo", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jun", "Kai", "Lena")
_RUN_S = 1.6
_BRUSHED_M = 0.02


class Bar(NamedTuple):
    x_m: float
    height_m: float


class Result(NamedTuple):
    failure: str | None
    """`short`, `on_the_way_up`, `too_low`, `legs`, `arm` or `pole`."""
    touched_s: float | None
    """When the bar was hit. With no failure it was only brushed, and stays."""
    clearance_m: float | None
    """Of the hips' midpoint, where it crosses the bar's plane."""


@dataclass(frozen=True)
class Athlete:
    name: str
    body: Body
    launch: Launch
    depth_m: float
    """How far past the box the apex is meant to be."""
    tuck_knee_deg: float
    pike_deg: float
    girth: float
    """How far the body reaches beyond its markers: 1 if they are at its sides, less if they face the bar."""
    scatter: float
    """How much attempts differ; 1 is usual."""

    @classmethod
    def draw(cls, seed: int, level: float | None = None) -> Self:
        """`level` goes from 0, a beginner who clears about 2.5 m, to 1, who clears about 6 m."""
        between = np.random.default_rng([seed, 0]).uniform
        drawn = between(0.2, 1)
        level = drawn if level is None else level
        leg_m = between(0.8, 0.92) + 0.1 * level
        step_s = between(0.27, 0.3) - 0.06 * level
        body = Body(leg_m, between() < 0.75, step_s, between(0.1, 0.13), 10 ** between(-2.7, -1.2))
        grip_m = 2.6 + 2.45 * level + between(-0.12, 0.12)
        launch = Launch(
            speed_m_s=4.1 + 4.8 * level + between(-0.15, 0.15),
            angle_deg=between(19, 25) - 4 * level,
            height_m=body.takeoff_height_m,
            grip_m=grip_m,
            rebound=between(0.9, 0.98),
            reach_m=1.02 * leg_m,
            pull_m=between(0.5, 0.85) + 0.15 * level,
            swing_s=between(0.43, 0.52) * grip_m**0.5,
        )
        style = between(0.25, 0.5) + 0.3 * level, between(30, 125), between(25, 65), between(0.4, 1.15)
        return cls(_NAMES[seed % len(_NAMES)], body, launch, *style, between(0.8, 1.5) - 0.3 * level)

    def usual_bar(self, rng: np.random.Generator) -> Bar:
        hips = replace(self, scatter=0.0).vault(rng).hips.mean(axis=1)
        x_m, _, peak_m = hips[hips[:, 2].argmax()].tolist()
        return Bar(round(x_m, 2), round((peak_m - 0.11 * self.girth - rng.uniform(0.11, 0.29)) * 20) / 20)

    def vault(self, rng: np.random.Generator) -> Poses:
        # Now and then one thing goes badly wrong.
        off = self.scatter * rng.normal(size=10).clip(-2.5, 2.5) * np.where(rng.random(10) < 0.05, 3, 1)
        usual = self.launch
        launch = replace(
            usual,
            speed_m_s=usual.speed_m_s * (1 + 0.014 * off[0]),
            angle_deg=usual.angle_deg + 0.7 * off[1],
            pull_m=usual.pull_m + 0.02 * off[2],
            swing_s=usual.swing_s * (1 + 0.015 * off[3]),
        )
        path = launch.aimed(self.depth_m + 0.04 * off[0] + 0.065 * off[4]).path()
        apex_s = max(path.times_s[path.apex], 0.6)
        over_s, pike = apex_s + np.clip(0.015 * off[5], -0.05, 0.1), self.pike_deg + 6 * off[6]
        shapes = [
            Shape(0.17 * apex_s, 5, 15, 185),
            Shape((0.43 + 0.01 * off[7]) * apex_s, 150, max(self.tuck_knee_deg + 6 * off[8], 5), 265),
            Shape(0.74 * apex_s, 172 - 5 * abs(off[6]), 8, 345, 60),
            Shape(over_s, 140 - pike, 15, 285, 180),
            Shape(over_s + 0.2, 90 - pike, 25, 215, 180),
            Shape(over_s + 0.9, 10, 20, 130, 180),
        ]
        return self.body.leap(path, shapes, _RUN_S, 0.07 * off[9])

    def drill(self, kind: str, rng: np.random.Generator) -> Poses:
        """One of `DRILLS`: none is an attempt."""
        usual, between = self.launch, rng.uniform
        if kind == "walk":
            return replace(self.body, step_s=0.55, contact_s=0.66).run(3, np.array([-1.3, 0.45]), -6)
        if kind == "run_through":
            return self.body.run(2, np.array([usual.speed_m_s, 0.45]), -0.5)
        if kind == "jump":
            launch = Launch(between(2.5, 3.8), between(60, 88), usual.height_m)
        elif kind == "pole_run":
            launch = Launch(usual.speed_m_s, between(15, 25), usual.height_m)
        else:
            # Hanging rides the pole into the pit; a bend drill is too slow for that, and comes back.
            pace, grip = (between(0.8, 0.9), 0.75) if kind == "hang" else (between(0.65, 0.8), 0.95)
            grip_m = max(grip * usual.grip_m, 2.5)
            launch = replace(usual, speed_m_s=pace * usual.speed_m_s, grip_m=grip_m, pull_m=0, stiffness=1.7)
        shapes = [Shape(0.4, between(0, 70), between(20, 80), 190), Shape(1.2, 15, 20, 180)]
        return self.body.leap(launch.path(), shapes, _RUN_S)

    def result(self, poses: Poses, bar: Bar, rng: np.random.Generator) -> Result:
        """The bar falls if any part of the body reaches it."""
        hips = poses.hips.mean(axis=1)[:, None]
        parts = {
            "legs": [(poses.hips, poses.knees, 0.075), (poses.knees, poses.ankles, 0.055)],
            "trunk": [(hips, hips + 0.7 * (poses.shoulders[:, None] - hips), 0.11)],
        }
        gaps = {
            name: np.min([_distance(a, b, bar) - self.girth * radius for a, b, radius in limbs], axis=0)
            for name, limbs in parts.items()
        }
        gap, (x, z) = np.minimum(*gaps.values()), hips[:, 0, ::2].T
        past = int((x >= bar.x_m).argmax())
        crossing = slice(past - 1, past + 1)
        clearance_m = float(np.interp(bar.x_m, x[crossing], z[crossing]) - bar.height_m) if past else None
        hit = int((gap < 0).argmax())
        if hit or (clearance_m or 0) <= 0:
            if z.max() < bar.height_m + 0.12:
                failure = "too_low"
            elif x[z.argmax()] > bar.x_m + 0.12:
                failure = "on_the_way_up"
            else:
                failure = "legs" if hit and gaps["trunk"].min() > 0 else "short"
            return Result(failure, float(poses.times_s[hit]) if hit else None, clearance_m)
        if rng.random() < 0.015:
            return Result("pole", float(poses.times_s[z.argmax()]) + rng.uniform(0.2, 0.9), clearance_m)
        if rng.random() < 0.1 * np.exp(-gaps["trunk"].min() / 0.1):
            return Result("arm", float(poses.times_s[past]) + 0.25, clearance_m)
        brushed_s = float(poses.times_s[gap.argmin()]) if gap.min() < _BRUSHED_M else None
        return Result(None, brushed_s, clearance_m)


def _distance(starts: Doubles, ends: Doubles, bar: Bar) -> Doubles:
    """At each time, from the bar to the nearer of these segments [time, side, axis]."""
    to_bar, along = np.array(bar) - starts[..., ::2], (ends - starts)[..., ::2]
    share = ((to_bar * along).sum(axis=2) / np.square(along).sum(axis=2)).clip(0, 1)
    return np.asarray(np.linalg.norm(to_bar - share[..., None] * along, axis=2).min(axis=1))
