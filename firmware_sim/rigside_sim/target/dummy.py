"""The dummy's body: a linear sum of damped modes, and a soft skin under each sensor."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.signal import lfilter

from rigside_sim.target.blows import LAYOUT, NECK_HEIGHT, Blow, Floats, on_surface

STEPS_PER_S = 4000
GRAVITY = 9.80665
RIGHT, INWARD, UP = np.eye(3)
_STILL = np.zeros(3)
_LONGEST_LAG_S = 0.1

Shape = Callable[[Floats], Floats]
"""Maps points to how far, and which way, each moves for one unit of a mode."""


class Oscillator:
    """A damped spring with one kilogram on it, stepped by the bilinear transform."""

    def __init__(self, hz: float, damping: float, channels: tuple[int, ...] = ()) -> None:
        k, w = 2 * STEPS_PER_S, 2 * np.pi * hz
        self._poles = [
            k * k + 2 * damping * w * k + w * w,
            2 * (w * w - k * k),
            k * k - 2 * damping * w * k + w * w,
        ]
        self._memory = np.zeros((2, *channels, 2))

    def acceleration(self, force: Floats) -> Floats:
        return self._filter(0, (2 * STEPS_PER_S) ** 2 * np.array([1, -2, 1]), force)

    def position(self, force: Floats) -> Floats:
        return self._filter(1, np.array([1, 2, 1]), force)

    def _filter(self, output: int, zeros: Floats, force: Floats) -> Floats:
        # The offset keeps a long rest out of denormal numbers, which are a hundred times slower.
        response, self._memory[output] = lfilter(zeros, self._poles, force + 1e-20, zi=self._memory[output])
        return np.asarray(response)


@dataclass(frozen=True)
class Mode:
    shape: Shape
    inertia: float
    spring: Oscillator
    tilts_about: Floats | None = None
    """The axis of a mode that leans the sensors it carries, and so turns gravity in their eyes."""


class Skin:
    """The padding. The further a blow has to go through it, the weaker, later and longer it arrives."""

    def __init__(self, sensors: Floats, rng: np.random.Generator) -> None:
        self._sensors = sensors
        hz, damping = spread(rng, 20, 150), rng.uniform(0.15, 0.6)
        self._hz = hz * rng.lognormal(0, rng.uniform(0.03, 0.2), len(sensors))
        self._springs = [Oscillator(each, damping * rng.uniform(0.75, 1.3), (3,)) for each in self._hz]
        # In some dummies the sensor rides a loose panel behind the spring, and follows the force itself.
        self._panels = Oscillator(spread(rng, 6, 14), 0.7, (len(sensors), 3)) if rng.random() < 0.3 else None
        # A stiff skin gives way less, so less of it has to move for the same share of the response.
        kg = spread(rng, 4, 14) / (1 if self._panels else max(1, hz / 45))
        self._coupling = rng.lognormal(0, spread(rng, 0.06, 0.35), len(sensors)) / kg
        self._reach_m = spread(rng, 0.07, 0.18)
        self._fade_power = rng.uniform(1, 2)
        self._wave_m_s = spread(rng, 10, 80)
        self._stretch_per_m = max(rng.uniform(-1, 1), 0)
        self._shear = rng.uniform(0.4, 1)
        self._bulge = max(rng.uniform(-0.5, 0.5), 0)
        self._across_neck = rng.uniform(0.4, 1)

    def passes_on(self, blow: Blow, times: Floats) -> Floats:
        away = self._sensors - blow.point
        distance = np.linalg.norm(away, axis=1, keepdims=True)
        share = self._coupling[:, None] * np.exp(-((distance / self._reach_m) ** self._fade_power))
        share[_on_head(self._sensors) != _on_head(blow.point)] *= self._across_neck
        since = (times - blow.time_s - distance / self._wave_m_s) / (1 + self._stretch_per_m * distance)
        push = blow.direction * (self._shear, 1, self._shear) + self._bulge * away / (distance + 0.03)
        return np.asarray((share * push)[:, :, None] * blow.force_at(blow.time_s + since)[:, None, :])

    def acceleration(self, forces: Floats) -> Floats:
        springs = zip(self._springs, forces, strict=True)
        if self._panels is None:
            return np.array([spring.acceleration(force) for spring, force in springs])
        squeezed = np.array([spring.position(force) for spring, force in springs])
        return self._panels.acceleration(squeezed * (2 * np.pi * self._hz[:, None, None]) ** 2)


class Dummy:
    """Each seed builds another dummy. The ranges are wide, so that no model can learn one body by heart."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 0])
        self.sensors = np.array([on_surface(*spot) for spot in LAYOUT + rng.normal(0, 0.005, LAYOUT.shape)])
        self._modes = [*_body_modes(rng), *_neck_modes(rng), *_shell_modes(rng)]
        self._motions = np.array([mode.shape(self.sensors) for mode in self._modes])

        self._skin = Skin(self.sensors, rng)
        self._step = 0

    def advance(self, blows: Iterable[Blow], steps: int) -> Floats:
        """What the sensors feel over the next steps, in g and the striker's axes: [sensor, axis, step]."""
        times = (self._step + np.arange(steps)) / STEPS_PER_S
        self._step += steps
        on_modes = np.zeros((len(self._modes), steps))
        on_skins = np.zeros((len(self.sensors), 3, steps))
        for blow in blows:
            span = slice(*np.searchsorted(times, [blow.time_s, ends_s(blow)]))
            shares = [mode.shape(blow.point) @ blow.direction / mode.inertia for mode in self._modes]
            on_modes[:, span] += np.outer(shares, blow.force_at(times[span]))
            on_skins[..., span] += self._skin.passes_on(blow, times[span])

        driven = list(zip(self._modes, on_modes, strict=True))
        felt = np.tensordot(
            self._motions, [mode.spring.acceleration(force) for mode, force in driven], (0, 0)
        )
        felt += self._skin.acceleration(on_skins)
        felt /= GRAVITY
        felt[:, 2] += 1
        for (mode, force), motion in zip(driven, self._motions, strict=True):
            if mode.tilts_about is not None:
                lean = np.outer(np.cross(UP, mode.tilts_about), np.sin(mode.spring.position(force)))
                felt[motion.any(axis=1)] += lean
        return np.asarray(felt)


def ends_s(blow: Blow) -> float:
    """When the last of a blow has reached the furthest sensor."""
    return blow.time_s + 2 * blow.duration_s + _LONGEST_LAG_S


def _body_modes(rng: np.random.Generator) -> list[Mode]:
    base = -UP * rng.uniform(0.5, 1.1)
    inertia = spread(rng, 14, 45) * (0.35 - base[2]) ** 2
    sway_hz, damping = spread(rng, 0.6, 3), rng.uniform(0.06, 0.3)
    sways = [
        Mode(partial(_turn, axis, base), inertia, Oscillator(sway_hz * rng.uniform(0.9, 1.1), damping), axis)
        for axis in (RIGHT, INWARD)
    ]
    twist = Oscillator(spread(rng, 2, 8), rng.uniform(0.1, 0.3))
    bounce = Oscillator(spread(rng, 12, 30), rng.uniform(0.2, 0.4))
    return [
        *sways,
        Mode(partial(_turn, UP, _STILL), spread(rng, 0.4, 1.5), twist),
        Mode(lambda points: UP * np.ones_like(points), spread(rng, 30, 80), bounce),
    ]


def _neck_modes(rng: np.random.Generator) -> list[Mode]:
    hz, damping, head_kg = spread(rng, 5, 16), rng.uniform(0.15, 0.4), spread(rng, 4, 12)
    pivot = UP * (NECK_HEIGHT - rng.uniform(0, 0.15))

    def neck(axis: Floats, radius: float, tilts_about: Floats | None) -> Mode:
        def shape(points: Floats) -> Floats:
            return _turn(axis, pivot, points) * _on_head(points)[..., None]

        return Mode(shape, head_kg * radius**2, Oscillator(hz * rng.uniform(0.8, 1.25), damping), tilts_about)

    lever = 0.66 - pivot[2]
    return [neck(RIGHT, lever, RIGHT), neck(INWARD, lever, INWARD), neck(UP, 0.13, None)]


def _shell_modes(rng: np.random.Generator) -> list[Mode]:
    kg, damping = spread(rng, 15, 80), spread(rng, 0.04, 0.14)

    def ring() -> Mode:
        hz = spread(rng, 30, 190)
        waves, phase = rng.normal(0, 4 + hz / 30, 3), rng.uniform(0, 2 * np.pi)
        along = INWARD + rng.normal(0, 0.35, 3)

        def shape(points: Floats) -> Floats:
            return np.asarray(np.multiply.outer(np.cos(points @ waves + phase), along))

        return Mode(shape, kg * rng.uniform(0.7, 1.4), Oscillator(hz, damping * rng.uniform(0.8, 1.25)))

    return [ring() for _ in range(rng.integers(1, 7))]


def _turn(axis: Floats, pivot: Floats, points: Floats) -> Floats:
    x, y, z = axis
    return np.asarray((points - pivot) @ np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]]))


def _on_head(points: Floats) -> Floats:
    return np.asarray(points[..., 2] > NECK_HEIGHT, dtype=float)


def spread(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
