"""People go through a routine before a camera: the frames, and what truly happened."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rigside_sim.link import Datagram
from rigside_sim.pose import openpose
from rigside_sim.pose.body import Floats
from rigside_sim.pose.camera import Camera
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.moves import Move, Person, TruePosture, TrueRepetition
from rigside_sim.pose.routine import DEFAULT, parse

_FRAMES_AT_ONCE = 128
_APART_M, _ROWS_APART_M = 2.2, 2.0
_MOST_IN_ONE_ROW = 4


class Frame(NamedTuple):
    time_s: float
    points: Floats
    """[row, joint, 3] as written: in the layout's order, and on the keypoint scale."""
    identities: NDArray[np.int64]
    """Who each row is, from 0. The bystander comes last, and a ghost or a split-off limb is -1."""


@dataclass(frozen=True)
class Practice:
    seconds: float = 30.0
    seed: int = 0
    people: int = 1
    routine: str = DEFAULT
    """It repeats until the time is up. Several, with `;` between, are dealt out to the people."""
    layout: str = "body25"
    rate_hz: float = 30.0
    azimuth: float | None = None
    """0 sees people from the front and 90 from their left. Without it, they turn to show each step."""
    faults: Faults = field(default_factory=Faults)
    camera: Camera = field(default_factory=Camera)
    scale: int = 0
    """OpenPose's `--keypoint_scale`."""

    def __post_init__(self) -> None:
        for routine in self.routine.split(";"):
            parse(routine)
        if self.layout not in openpose.LAYOUTS or self.scale not in openpose.SCALES:
            raise ValueError(f"the layouts are {', '.join(openpose.LAYOUTS)}, and the scales 0, 3 and 4")

    @property
    def frame_count(self) -> int:
        return math.ceil(round(self.seconds * self.rate_hz, 6))

    @cached_property
    def postures(self) -> list[TruePosture]:
        return [each for each in self.truth() if isinstance(each, TruePosture)]

    @cached_property
    def repetitions(self) -> list[TrueRepetition]:
        return [each for each in self.truth() if isinstance(each, TrueRepetition)]

    def truth(self) -> Iterator[TruePosture | TrueRepetition]:
        """The postures that are held and the repetitions that are finished, as they begin."""
        everybody = (moves for _, moves in self._cast()[: self.people])
        for move in heapq.merge(*everybody, key=lambda move: move.began_s):
            if move.began_s >= self.seconds:
                return
            if isinstance(move.truth, TruePosture):
                yield move.truth._replace(until_s=min(move.ended_s, self.seconds))
            elif move.truth and move.truth.ended_s <= self.seconds:
                yield move.truth

    def bodies(self) -> Iterator[Floats]:
        """The true points in metres, without end, as pieces of [frame, person, point, axis]."""

        def spells() -> Iterator[Floats]:
            for first in count(0, _FRAMES_AT_ONCE):
                yield (first + np.arange(_FRAMES_AT_ONCE)) / self.rate_hz

        for each in zip(*(person.seen(moves, spells()) for person, moves in self._cast()), strict=True):
            yield np.stack(each, axis=1)

    def frames(self) -> Iterator[Frame]:
        return islice(self._endless_frames(), self.frame_count)

    def datagrams(self, times: bool = True) -> Iterator[Datagram]:
        for time_s, points, _ in self.frames():
            yield time_s, openpose.encode(points, time_s if times else None)

    def _endless_frames(self) -> Iterator[Frame]:
        rng, nans = np.random.default_rng(self.seed).spawn(2)
        camera, places, index = self.camera, openpose.PLACES[self.layout], count()
        for bodies in self.bodies():
            seen = camera.pixels(bodies, self._distance_m), camera.shade(bodies, self._distance_m)
            for rows, who in self.faults.estimates(*seen, self.rate_hz, rng):
                rows = rows[:, places]
                found = ~np.isnan(rows[..., 0])
                listed = found.sum(axis=1) >= 3  # OpenPose's least for a person
                points = np.where(found[..., None], rows, 0)[listed]
                if points.size and nans.random() < self.faults.nans:
                    points.flat[nans.integers(points.size)] = np.nan
                points = openpose.scaled(points, self.scale, camera.picture)
                yield Frame(next(index) / self.rate_hz, points, who[listed])

    @property
    def _rows(self) -> int:
        return 1 if self.people <= _MOST_IN_ONE_ROW else 2

    @cached_property
    def _distance_m(self) -> float:
        needed_m = _APART_M * ((self.people - 1) / self._rows + 2)
        return self.camera.distance_m or max(4.0, needed_m / self.camera.width_m(1))

    def _place(self, number: int) -> tuple[float, float]:
        """From the picture's left. A second row is seen through the gaps of the first."""
        behind_m = _ROWS_APART_M * (number % self._rows)
        across_m = (number - (self.people - 1) / 2) * _APART_M / self._rows
        return -behind_m, across_m * (1 + behind_m / self._distance_m)

    def _cast(self) -> list[tuple[Person, Iterator[Move]]]:
        routines = self.routine.split(";")
        people = [Person(number, self.seed, *self._place(number)) for number in range(self.people)]
        cast = [
            (person, person.exercising(parse(routines[number % len(routines)]), self.azimuth))
            for number, person in enumerate(people)
        ]
        if self.faults.bystander:
            behind_m = 1.3 + _ROWS_APART_M * (self._rows - 1)
            bystander = Person(self.people, self.seed, -behind_m, 0)
            width_m = self.camera.width_m(self._distance_m + behind_m) + 1.5
            cast.append((bystander, bystander.passing(width_m, behind_m + 0.8)))
        return cast
