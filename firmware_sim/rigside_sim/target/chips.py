"""Nine LIS3DH accelerometers, glued in at any angle and read by one board."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from rigside_sim.target.blows import Floats
from rigside_sim.target.dummy import STEPS_PER_S

COUNTS_PER_G = {2: 16000.0, 4: 8000.0, 8: 4000.0, 16: 4000 / 3}
# The step of the left-justified 16-bit word, and the rate over the bandwidth.
MODES = {"low-power": (256, 2), "normal": (64, 2), "high-resolution": (16, 9)}
_NOISE_G_PER_ROOT_HZ = 220e-6
_OLDEST_STEPS = STEPS_PER_S // 50


@dataclass(frozen=True)
class ChipSettings:
    rate_hz: int = 400
    range_g: int = 16
    mode: str = "normal"

    def __post_init__(self) -> None:
        if self.mode == "low-power" and self.rate_hz == 1344:
            raise ValueError("the LIS3DH has no 1344 Hz rate in low-power mode")


def as_words(counts: Floats, step: int) -> NDArray[np.int16]:
    return np.asarray((np.rint(counts / step) * step).clip(-32768, 32768 - step), dtype="<i2")


class Chips:
    def __init__(self, seed: int, count: int, settings: ChipSettings) -> None:
        rng = np.random.default_rng([seed, 1])
        self._settings = settings
        self._step, bandwidth_divisor = MODES[settings.mode]
        bandwidth_hz = settings.rate_hz / bandwidth_divisor
        self._lag = np.exp(-2 * np.pi * bandwidth_hz / STEPS_PER_S)
        self._noise_g = _NOISE_G_PER_ROOT_HZ * np.sqrt(bandwidth_hz) * rng.uniform(1, 2)
        mounts = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
        self._reading = mounts * rng.normal(1, 0.02, (count, 3, 1))
        self._offset_g = rng.normal(0, 0.04, (count, 3))
        # Most boards poll chips that run on their own clocks. The rest align the chips' FIFOs.
        self._polled = rng.random() < 0.6
        self._chip_hz = settings.rate_hz * rng.normal(1, 0.01, count)
        self._phase = rng.random(count)
        self._read_early_s = np.linspace(min(0.002, 0.8 / settings.rate_hz), 0, count)
        self._recent = np.zeros((count, 3, _OLDEST_STEPS))
        self._recent[:, 2] = 1
        self._steps = self._frames = 0

    def read(self, felt: Floats, rng: np.random.Generator) -> NDArray[np.int16]:
        """The frames [frame, sensor, axis] that fall within the next stretch of the dummy's motion."""
        filtered, _ = lfilter([1 - self._lag], [1, -self._lag], felt, zi=self._lag * self._recent[..., -1:])
        signal = np.concatenate([self._recent, filtered], axis=-1)
        self._recent = signal[..., -_OLDEST_STEPS:]
        first_step = self._steps - _OLDEST_STEPS
        self._steps += felt.shape[-1]

        due = (self._steps - 1) * self._settings.rate_hz // STEPS_PER_S + 1
        steps = np.rint(self._sample_times(np.arange(self._frames, due)) * STEPS_PER_S).astype(int)
        self._frames = due
        sampled = signal[np.arange(len(signal)), :, steps - first_step]
        g = np.einsum("sij,fsj->fsi", self._reading, sampled) + self._offset_g
        g += rng.normal(0, self._noise_g, g.shape)
        return as_words(g * COUNTS_PER_G[self._settings.range_g], self._step)

    def _sample_times(self, frames: NDArray[np.int64]) -> Floats:
        polls = frames[:, None] / self._settings.rate_hz
        if not self._polled:
            return np.repeat(polls, len(self._phase), axis=1)
        latest = np.floor((polls - self._read_early_s) * self._chip_hz - self._phase)
        return np.asarray((latest + self._phase) / self._chip_hz)
