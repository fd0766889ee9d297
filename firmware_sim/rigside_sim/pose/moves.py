"""A person's motion without end, as one move after another."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, cycle
from typing import NamedTuple

import numpy as np

from rigside_sim.pose.body import Floats, Limbs, Pose, of_both_sides, points
from rigside_sim.pose.figure import Figure
from rigside_sim.pose.routine import EXERCISES, FULL_DEPTH, GAITS, POSTURES, Hold, Set

_CHANGE_S, _FLOOR_POSE_S, _TURN_S = 0.8, 0.45, 0.5
_SWAYING = Limbs(toes_out=0, arm=1, arm_out=1, forearm=1.5, forearm_out=1.5)
_SWAY_DEG = Pose(_SWAYING, _SWAYING, lean=0.5, nod=3, look=4).at()


class TruePosture(NamedTuple):
    """From when it is reached until it is left."""

    person: int
    from_s: float
    until_s: float
    name: str


class TrueRepetition(NamedTuple):
    person: int
    exercise: str
    began_s: float
    ended_s: float
    depth: float
    full: bool
    turned_s: float
    """When it was deepest."""


class Move(NamedTuple):
    began_s: float
    ended_s: float
    path: Floats
    """Rows of `Pose.at`, evenly spaced."""
    eased: bool
    truth: TruePosture | TrueRepetition | None

    def rows(self, times_s: Floats) -> Floats:
        done = (times_s - self.began_s) / (self.ended_s - self.began_s)
        along = (len(self.path) - 1) * ((1 - np.cos(np.pi * done)) / 2 if self.eased else done)
        before = np.minimum(along.astype(int), len(self.path) - 2)
        rows: Floats = self.path[before] + (along - before)[:, None] * np.diff(self.path, axis=0)[before]
        return rows


class Person:
    """Good for one pass through time."""

    def __init__(self, number: int, seed: int, x: float, y: float) -> None:
        self._number, self._place = number, (x, y)
        self._side = 1 if seed % 2 else -1  # all turn the same way, so that walkers do not meet
        self._rng = np.random.default_rng([seed, number])
        self._figure = Figure(self._rng)
        self._sway_hz, self._sway_phase = self._rng.uniform((0.1, 0), (0.5, 1), (len(_SWAY_DEG), 2)).T
        self._step_s = self._figure.habit("pace", 0.48, 0.6)
        self._now_s = 0.0
        self._row: Floats | None = None
        self._on: str | None = None

    def exercising(self, routine: Sequence[Hold | Set], azimuth: float | None) -> Iterator[Move]:
        askew = self._figure.habit("askew", -10, 10)
        for step in cycle(routine):
            shape = EXERCISES[step.exercise] if isinstance(step, Set) else (POSTURES | GAITS)[step.name]
            heading = askew + self._side * shape.azimuth if azimuth is None else -azimuth
            if isinstance(step, Set):
                yield from self._repeat(step, heading)
            else:
                yield from self._hold(step, heading)

    def passing(self, width_m: float, nearer_m: float) -> Iterator[Move]:
        """Across the picture, and back again nearer to the camera."""
        (x, y), build = self._place, self._figure.build
        shortest_step_m = 0.55 * (build.thigh + build.shank)
        for lap in count():
            side = -1 if lap % 2 else 1
            start = x + nearer_m * (lap % 2), y - side * width_m / 2, side * 90.0
            yield self._move(self._rng.uniform(1, 2), [self._figure.stand().at(*start)] * 2)
            yield self._walk(math.ceil(width_m / shortest_step_m), *start)

    def seen(self, moves: Iterator[Move], spells: Iterable[Floats]) -> Iterator[Floats]:
        """[frame, point, axis] for each array of rising times."""
        move = next(moves)
        for times_s in spells:
            rows = _SWAY_DEG * np.sin(2 * np.pi * (times_s[:, None] * self._sway_hz + self._sway_phase))
            while True:
                during = slice(*np.searchsorted(times_s, (move.began_s, move.ended_s)))
                rows[during] += move.rows(times_s[during])
                if move.ended_s > times_s[-1]:
                    break
                move = next(moves)
            yield points(rows, self._figure.build)

    def _move(
        self,
        seconds: float,
        path: Sequence[Floats],
        truth: TruePosture | TrueRepetition | None = None,
        eased: bool = True,
    ) -> Move:
        began_s, self._now_s, self._row = self._now_s, self._now_s + seconds, path[-1]
        return Move(began_s, self._now_s, np.array(path), eased, truth)

    def _change(self, row: Floats, on: str | None) -> Iterator[Move]:
        last, was_on, self._on = self._row, self._on, on
        if last is None or np.array_equal(last, row):
            return
        up, down = (self._figure.way_down(each) if on != was_on else [] for each in (was_on, on))
        between = [pose.at(*last[-3:]) for pose in up[::-1]] + [pose.at(*row[-3:]) for pose in down]
        seconds = (_CHANGE_S + _FLOOR_POSE_S * len(between)) * self._rng.uniform(0.85, 1.15)
        yield self._move(seconds, [last, *between, row])

    def _hold(self, step: Hold, heading: float) -> Iterator[Move]:
        posture = (POSTURES | GAITS)[step.name]
        row = posture.pose(self._figure).at(*self._place, heading)
        yield from self._change(row, posture.on)
        if step.name == "walk":
            yield from self._walk_about(step.seconds, heading)
        elif step.name == "march":
            lifted = self._figure.knee_lifted()
            for index in range(math.ceil(step.seconds / self._step_s)):
                top = (lifted.mirrored() if index % 2 else lifted).at(*row[-3:])
                yield self._move(self._step_s / 2, [row, top])
                yield self._move(self._step_s / 2, [top, row])
        else:
            truth = TruePosture(self._number, self._now_s, self._now_s + step.seconds, step.name)
            yield self._move(step.seconds, [row, row], truth)

    def _repeat(self, step: Set, heading: float) -> Iterator[Move]:
        exercise, habit, rng = EXERCISES[step.exercise], self._figure.habit, self._rng
        rest = exercise.pose(self._figure, 0).at(*self._place, heading)
        yield from self._change(rest, exercise.on)
        yield self._move(0.2, [rest, rest])
        for _ in range(step.times):
            depth = step.depth or (0.42 if step.half else 1) * habit("depth", 0.9, 1.05) * rng.normal(
                1, 0.025
            )
            tempo_s = step.tempo_s or (0.7 if step.half else 1) * habit("tempo", 1.6, 2.2) * rng.normal(
                1, 0.05
            )
            out_s = tempo_s * habit("lowering", 0.45, 0.6)
            path = [exercise.pose(self._figure, each).at(*rest[-3:]) for each in np.linspace(0, depth, 6)]
            now_s, full = self._now_s, depth >= FULL_DEPTH
            truth = TrueRepetition(
                self._number, step.exercise, now_s, now_s + tempo_s, depth, full, now_s + out_s
            )
            yield self._move(out_s, path, truth)
            yield self._move(tempo_s - out_s, path[::-1])
            yield self._move(tempo_s * rng.uniform(0.02, 0.15), [rest, rest])

    def _walk_about(self, seconds: float, heading: float) -> Iterator[Move]:
        """Whole laps of a few steps out and back, which end where they began."""
        steps = 1 if seconds < 3.5 else 2
        lap_s = 2 * ((steps + 1 / 3) * self._step_s + _TURN_S)
        stand, place = self._figure.stand(), self._place
        for _ in range(max(1, round(seconds / lap_s))):
            for facing, then in ((heading, heading + 180), (heading + 180, heading)):
                yield (walk := self._walk(steps, *place, facing))
                place = walk.path[-1, -3], walk.path[-1, -2]
                yield self._move(_TURN_S, [walk.path[-1], stand.at(*place, then)])

    def _walk(self, steps: int, x: float, y: float, heading: float) -> Move:
        """From standing to standing. The body goes as far as keeps the foot that bears it still."""
        stand, left = self._figure.stand(), self._figure.step()
        stride = cycle([*left, *(pose.mirrored() for pose in left)])
        poses = [stand, *[next(stride) for _ in range(3 * steps + 2)][2:], stand]
        ankles = points(np.array([pose.at() for pose in poses]), self._figure.build)[
            :, of_both_sides("Ankle")
        ]
        each = np.arange(len(poses) - 1)
        gone = np.append(0, -np.cumsum(np.diff(ankles[..., 0], axis=0)[each, (each + 1) // 3 % 2]))
        cos, sin = math.cos(math.radians(heading)), math.sin(math.radians(heading))
        path = [pose.at(x + far * cos, y + far * sin, heading) for pose, far in zip(poses, gone, strict=True)]
        return self._move(len(each) * self._step_s / 3, path, eased=False)
