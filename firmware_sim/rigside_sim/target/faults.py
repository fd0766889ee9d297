"""What goes wrong with one sensor: its mount spoils the motion, or its chip spoils the words."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from rigside_sim.target.blows import Floats, check_sensors
from rigside_sim.target.chips import as_words
from rigside_sim.target.dummy import STEPS_PER_S, UP, Oscillator, spread

KINDS = ("dead", "frozen", "glitching", "scaled", "loose")
LOOSE_WAYS = ("ringing", "muffled", "rattling")
_WRONG_SCALES = (0.33, 0.5, 0.65, 1.5, 2, 3, 12)
_GRAVITY_G = UP[:, None]
_PARTICULARS = 7  # the dummy, the chips and the board draw from streams 0 to 6


@dataclass(frozen=True)
class Fault:
    kind: str
    sensor: int
    """From 1, by its place on the dummy, whatever the wiring."""
    from_s: float = 0.0
    until_s: float = inf

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"there is no fault {self.kind!r}; the kinds are {', '.join(KINDS)}")
        check_sensors([self.sensor])

    def lasts(self, times_s: Floats) -> NDArray[np.bool_]:
        return (self.from_s <= times_s) & (times_s < self.until_s)

    def rng(self, seed: int) -> np.random.Generator:
        """Draws the fault's particulars, which are the same in every session on one dummy."""
        return np.random.default_rng([seed, _PARTICULARS, self.sensor, KINDS.index(self.kind)])


class LooseMount:
    """No loose mount has been measured, so the ranges are wide."""

    def __init__(self, fault: Fault, seed: int) -> None:
        rng = fault.rng(seed)
        self._fault = fault
        self.way = str(rng.choice(LOOSE_WAYS))
        muffled = self.way == "muffled"
        hz = spread(rng, 6, 40) if muffled else spread(rng, 10, 90)
        damping = rng.uniform(0.6, 1.5) if muffled else spread(rng, 0.02, 0.2)
        self._hz = hz * rng.uniform(0.85, 1.15, 3)
        self._springs = [Oscillator(each, damping) for each in self._hz]
        self._sprung_share = min(rng.uniform(0.4, 1.6), 1)
        self._coupling = min(rng.uniform(0.3, 1.3), 1) if muffled else 1
        self._knocks_per_s, self._knock_size = spread(rng, 40, 400), spread(rng, 0.5, 2)
        self._settling = np.exp(-1 / (spread(rng, 0.015, 0.1) * STEPS_PER_S))
        self._shaking = np.zeros(1)
        self._housing = Oscillator(spread(rng, 100, 600), rng.uniform(0.1, 0.4), (3,))
        self._tilt = Rotation.from_rotvec(rng.normal(0, rng.uniform(0, 4), 3), degrees=True).as_matrix()
        self._step = 0

    def spoil(self, felt: Floats, luck: np.random.Generator) -> None:
        """Changes the next stretch [sensor, axis, step] in place."""
        steps = self._step + np.arange(felt.shape[-1])
        self._step += len(steps)
        sound = felt[self._fault.sensor - 1]
        body = sound - _GRAVITY_G
        moved = body + self._rattle(body, luck) if self.way == "rattling" else self._sprung(body)
        np.copyto(sound, self._tilt @ (moved + _GRAVITY_G), where=self._fault.lasts(steps / STEPS_PER_S))

    def _sprung(self, body: Floats) -> Floats:
        stretched = np.array(
            [spring.position(axis) for spring, axis in zip(self._springs, body, strict=True)]
        )
        followed = stretched * (2 * np.pi * self._hz[:, None]) ** 2
        return np.asarray(self._coupling * (body + self._sprung_share * (followed - body)))

    def _rattle(self, body: Floats, luck: np.random.Generator) -> Floats:
        """Knocks at random moments, as hard as the body has lately been shaken."""
        shaking, self._shaking = lfilter(
            [1 - self._settling], [1, -self._settling], (body**2).sum(axis=0), zi=self._shaking
        )
        chance = self._knocks_per_s / STEPS_PER_S
        knocks = luck.normal(0, self._knock_size, body.shape) * (luck.random(len(shaking)) < chance)
        return self._housing.acceleration(knocks * np.sqrt(shaking / chance / 3))


class FaultyChip:
    def __init__(self, fault: Fault, seed: int, rate_hz: int, word_step: int) -> None:
        rng = fault.rng(seed)
        self._fault, self._rate_hz, self._word_step = fault, rate_hz, word_step
        self._dead_word = rng.choice([0, -1])
        self._scale = rng.choice(_WRONG_SCALES)
        self._glitches_per_s = rng.uniform(2, 6)
        self._held: NDArray[np.int16] | None = None
        self._frame = 0

    def spoil(self, frames: NDArray[np.int16], luck: np.random.Generator) -> None:
        """Changes the next frames [frame, sensor, axis] in place."""
        faulty = self._fault.lasts((self._frame + np.arange(len(frames))) / self._rate_hz)
        self._frame += len(frames)
        if faulty.any():
            words = frames[:, self._fault.sensor - 1]
            words[faulty] = self._misread(words[faulty], luck)

    def _misread(self, words: NDArray[np.int16], luck: np.random.Generator) -> NDArray[np.int16]:
        match self._fault.kind:
            case "dead":
                return np.full_like(words, self._dead_word)
            case "frozen":
                self._held = words[0] if self._held is None else self._held
                return self._held
            case "scaled":
                return as_words(words.astype(np.float64) * self._scale, self._word_step)
            case _:
                doubles, glitches = luck.random((2, len(words), 1))
                wrong = np.where(doubles < 0.5, words * 2.0, luck.uniform(-(2**15), 2**15, words.shape))
                read = np.where(glitches < self._glitches_per_s / self._rate_hz, wrong, words)
                return as_words(read, self._word_step)
