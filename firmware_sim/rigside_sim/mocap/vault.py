"""One athlete's session of pole vaulting, and the truth about each attempt."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.vault_athlete import DRILLS, Athlete, Bar, Result
from rigside_sim.mocap.vault_body import Poses, markers_at
from rigside_sim.mocap.vault_pole import GRAVITY, STEP_S, Doubles

_MARKERS = ("LASI", "RASI", "LKNE", "LANK", "RKNE", "RANK")
_BAR_MARKERS = ("Bar:BarLeft", "Bar:BarRight")
_HALF_BAR_M = 2.2
_PIT_M = 0.8
_LYING_S, _AWAY_S = 0.5, 1.3


class Truth(NamedTuple):
    """Of the hips' midpoint. Heights are in the lab's coordinates."""

    time_s: float
    """When the foot leaves the ground."""
    failure: str | None
    takeoff_speed_m_s: float
    takeoff_angle_deg: float
    peak_height_m: float
    clearance_m: float | None
    bar_height_m: float


class _Turn(NamedTuple):
    """One visit to the runway, with its times from the session's start."""

    zero_s: float
    poses: Poses
    bar: Bar
    result: Result | None

    @property
    def end_s(self) -> float:
        return float(self.zero_s + self.poses.times_s[-1] + _LYING_S + _AWAY_S)


@dataclass(frozen=True)
class Vaulting:
    """`seed` picks the athlete, and `session` the attempts. The athlete is out of view between turns."""

    attempts: int = 10
    seed: int = 0
    session: int = 0
    level: float | None = None
    """From 0 for a beginner to 1 for the elite. Without it, the seed's own, of club level or more."""
    rate_hz: float = 240
    cameras: Cameras = Cameras(occlusion=0.01)  # noqa: RUF009 (frozen)
    drills: float = 0.25
    """The chance of a turn that is no attempt, after each attempt."""
    bar_markers: bool = True
    """With them the bar is moved between attempts; without, it stays where `table` says."""
    bar_height_m: float | None = None
    """Above the runway. Without it, a height that suits the athlete."""
    both_legs: bool = False

    @cached_property
    def athlete(self) -> Athlete:
        return Athlete.draw(self.seed, self.level)

    @property
    def drills_done(self) -> int:
        return len(self._turns) - self.attempts

    @property
    def table(self) -> dict[str, Any]:
        """The keys that a rig's table needs."""
        if self.bar_markers:
            return {"judge": "vault"}
        return {"judge": "vault", "bar": self.cameras.place(_ends(self._turns[0].bar)).round(4).tolist()}

    def scene(self) -> Scene:
        times_s = np.arange(int(self._turns[-1].end_s * self.rate_hz)) / self.rate_hz
        names = [f"{self.athlete.name}:{name}" for name in _MARKERS[: 6 if self.both_legs else 4]]
        body, bar = np.full((len(times_s), len(names), 3), np.nan), np.full((len(times_s), 2, 3), np.nan)
        for turn in self._turns:
            first_s, last_s = turn.zero_s + turn.poses.times_s[[0, -1]]
            seen = slice(*times_s.searchsorted([first_s, last_s + _LYING_S]))
            body[seen] = markers_at(turn.poses, times_s[seen] - turn.zero_s)[:, : len(names)]
            whole = slice(*times_s.searchsorted([first_s, turn.end_s]))
            bar[whole] = _bar_markers(turn, times_s[whole] - turn.zero_s)
        if self.bar_markers:
            names, body = [*names, *_BAR_MARKERS], np.concatenate([body, bar], axis=1)
        return self.cameras.film(names, body, self.rate_hz, self._luck(2))

    def truth(self) -> list[Truth]:
        truths, floor_m = [], self.cameras.origin[2]
        for zero_s, poses, bar, result in self._turns:
            if result:
                hips = poses.hips.mean(axis=1)
                start, after = hips[poses.times_s >= 0][:2]
                speed = float(np.linalg.norm(after - start) / STEP_S)
                angle = float(np.degrees(np.arcsin((after - start)[2] / STEP_S / speed)))
                peak_m, bar_m = float(hips[:, 2].max() + floor_m), bar.height_m + floor_m
                truths.append(Truth(zero_s, result.failure, speed, angle, peak_m, result.clearance_m, bar_m))
        return truths

    def labels(self) -> list[dict[str, Any]]:
        return [
            {
                "time_s": f"{each.time_s:.4f}",
                "cleared": "no" if each.failure else "yes",
                "athlete": self.athlete.name,
                "failure": each.failure or "",
                "origin": "simulation",
            }
            for each in self.truth()
        ]

    @cached_property
    def _turns(self) -> list[_Turn]:
        rng, athlete = self._luck(1), self.athlete
        turns: list[_Turn] = []

        def take(poses: Poses, result: Result | None) -> None:
            turns.append(
                _Turn((turns[-1].end_s if turns else 0) - float(poses.times_s[0]), poses, bar, result)
            )

        for attempt in range(self.attempts):
            if attempt == 0 or (self.bar_markers and attempt % 3 == 0):
                bar = athlete.usual_bar(rng)
                bar = bar._replace(height_m=self.bar_height_m or bar.height_m)
            poses = athlete.vault(rng)
            take(poses, athlete.result(poses, bar, rng))
            if rng.random() < self.drills:
                take(athlete.drill(str(rng.choice(DRILLS)), rng), None)
        return turns

    def _luck(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, self.session])


def _ends(bar: Bar) -> Doubles:
    return np.array([[bar.x_m, side * _HALF_BAR_M, bar.height_m] for side in (1, -1)])


def _bar_markers(turn: _Turn, times_s: Doubles) -> Doubles:
    """A bar that is hit bounces on its pegs, and then stays or falls, one end first."""
    ends = np.tile(_ends(turn.bar), (len(times_s), 1, 1))
    if turn.result and turn.result.touched_s is not None:
        since_s = (times_s - turn.result.touched_s).clip(0)[:, None]
        ends[..., 2] += 0.04 * np.abs(np.sin(14 * since_s)) * np.exp(-3 * since_s)
        if turn.result.failure:
            falling_s = (since_s - [0.1, 0.2]).clip(0, np.sqrt(2 * (turn.bar.height_m - _PIT_M) / GRAVITY))
            ends[..., 0] += 0.6 * falling_s
            ends[..., 2] -= GRAVITY / 2 * falling_s**2
    return ends
