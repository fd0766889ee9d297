"""What an athlete does to the dummy.

Axes are the striker's: x to the right, y into the dummy, z up from the abdomen's sensor. Metres.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Right and up of each sensor on the default dummy.
LAYOUT = (
    np.array([(0, 70), (-7, 55), (7, 55), (-11, 35), (11, 35), (0, 20), (-15, 10), (15, 10), (0, 0)]) / 100
)
NECK_HEIGHT = 0.46
BOTTOM, TOP = -0.06, 0.76
HEAD_HALF_WIDTH, TORSO_HALF_WIDTH, HALF_DEPTH = 0.10, 0.19, 0.11
LEAD_IN_S = 1.0


@dataclass(frozen=True)
class Blow:
    time_s: float
    point: Floats
    zone: int | None
    """The nearest sensor, from 1; None for a shove."""
    force_n: float
    duration_s: float
    direction_deg: float
    elevation_deg: float
    peak_at: float
    """The share of the duration that passes before the force peaks."""
    roundness: float
    """1 is a half sine; 2 starts softly, as through a thick glove."""

    @property
    def direction(self) -> Floats:
        across, up = np.radians([self.direction_deg, self.elevation_deg])
        return np.array([np.sin(across) * np.cos(up), np.cos(across) * np.cos(up), np.sin(up)])

    def force_at(self, times_s: Floats) -> Floats:
        corners = self.time_s + self.duration_s * np.array([0, self.peak_at, 1])
        phase = np.interp(times_s, corners, [0, np.pi / 2, 0])
        return np.asarray(self.force_n * np.sin(phase) ** self.roundness)


@dataclass(frozen=True)
class Workout:
    combinations: float = 0.0
    """The share of actions that are two to four strikes, 150 to 300 ms apart."""
    shoves: float = 0.0
    """The share of actions that are slow pushes."""
    pause_s: float = 1.0
    """The mean rest between actions."""
    scatter_cm: float | None = 4.0
    """The standard deviation of the aim. With None, strikes cover each zone evenly, up to its borders."""
    zones: tuple[int, ...] = ()
    """The only zones aimed at, from 1, as in a drill. Empty means all."""

    def __post_init__(self) -> None:
        check_sensors(self.zones)

    def blows(self, sensors: Floats, rng: np.random.Generator) -> Iterator[Blow]:
        """Endless blows, in order of time, that aim at each zone equally often."""
        zones = self.zones or range(1, len(sensors) + 1)
        aims = (int(zone) - 1 for _ in count() for zone in rng.permutation(zones))
        time_s = LEAD_IN_S + rng.uniform(0, 0.1)
        while True:
            action = rng.random()
            if action < self.shoves:
                shove = _shove(time_s, self._landing(sensors, next(aims), rng), rng)
                yield shove
                time_s += shove.duration_s
            else:
                for index in range(rng.integers(2, 5) if action < self.shoves + self.combinations else 1):
                    time_s += rng.uniform(0.15, 0.3) if index else 0
                    point = self._landing(sensors, next(aims), rng)
                    yield _strike(time_s, point, _nearest(sensors, point) + 1, rng)
            time_s += self.pause_s * rng.uniform(0.6, 1.4)

    def _landing(self, sensors: Floats, aim: int, rng: np.random.Generator) -> Floats:
        while True:
            if self.scatter_cm is None:
                right, up = rng.uniform((-TORSO_HALF_WIDTH, BOTTOM), (TORSO_HALF_WIDTH, TOP))
            else:
                right, up = rng.normal(sensors[aim, ::2], self.scatter_cm / 100)
            if abs(right) <= _half_width(up) and BOTTOM <= up <= TOP:
                point = on_surface(right, up)
                if self.scatter_cm is not None or _nearest(sensors, point) == aim:
                    return point


def check_sensors(numbers: Iterable[int]) -> None:
    for number in numbers:
        if number not in range(1, len(LAYOUT) + 1):
            raise ValueError(f"there is no sensor {number!r}; the dummy has 1 to {len(LAYOUT)}")


def on_surface(right: float, up: float) -> Floats:
    """The point on the dummy's rounded front."""
    return np.array([right, -HALF_DEPTH * (1 - 0.6 * (right / _half_width(up)) ** 2), up])


def _half_width(up: float) -> float:
    return HEAD_HALF_WIDTH if up > NECK_HEIGHT else TORSO_HALF_WIDTH


def _nearest(sensors: Floats, point: Floats) -> int:
    return int(((sensors - point)[:, ::2] ** 2).sum(axis=1).argmin())


def _strike(time_s: float, point: Floats, zone: int, rng: np.random.Generator) -> Blow:
    uppercut = rng.random() < 0.1
    return Blow(
        time_s,
        point,
        zone,
        force_n=300 * (4000 / 300) ** rng.random(),
        duration_s=rng.uniform(0.010, 0.035),
        direction_deg=rng.triangular(-80, 0, 80),
        elevation_deg=rng.uniform(25, 65) if uppercut else rng.triangular(-25, 0, 25),
        peak_at=rng.uniform(0.35, 0.5),
        roundness=rng.uniform(1, 2),
    )


def _shove(time_s: float, point: Floats, rng: np.random.Generator) -> Blow:
    return Blow(
        time_s,
        point,
        zone=None,
        force_n=rng.uniform(80, 500),
        duration_s=rng.uniform(0.2, 0.8),
        direction_deg=rng.uniform(-60, 60),
        elevation_deg=rng.uniform(-10, 10),
        peak_at=rng.uniform(0.35, 0.6),
        roundness=rng.uniform(1, 2),
    )
