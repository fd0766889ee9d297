"""What the detector knows of one power-on's sensors, and how a strike is judged without the failed ones."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rigside.judges.strike import diagnosis
from rigside.judges.strike.calibration import Calibration, SensorFit
from rigside.judges.strike.detector import Records, Samples
from rigside.judges.strike.features import Window

_WORD = 32768
AT_RAIL, BEYOND_RAIL = 0.975, 1.005
"""Shares of the end of a chip's range."""
_READING_S = 0.25
_NO_GRAVITY_G = 0.05
_CAUSES = {
    diagnosis.DEAD: "is dead: it reads no acceleration; check its wiring and power",
    diagnosis.FROZEN: "is frozen: an axis or more stands still; check its wiring, and restart it",
    diagnosis.NOISY: "reads only noise; check its wiring and power",
    diagnosis.GLITCHING: "is glitching: single readings jump; check its wiring, or slow its bus",
    diagnosis.SCALED: "is wrongly scaled: gravity reads {level:.2g} g; give it the same range as the rest",
    diagnosis.LOOSE: "has come loose: {how}, unlike before; fasten it again",
}


class Reading(NamedTuple):
    """The latest quarter of a second, without the calibration."""

    mean_g: list[list[float]]
    spread_g: list[float]
    counts_per_g: float
    frame: int
    """Frames so far, by which a stale reading can be told."""


class Sensors:
    def __init__(self, states: Records, ring: Samples, counts_per_g: float) -> None:
        self._state, self._ring, self._stated_counts_per_g = states[0], ring, counts_per_g
        self.count = ring.shape[1] // 3
        self._troubled = states["troubled"]
        self._rescaled, self._rails = 1.0, rails(counts_per_g)
        self._loose: dict[int, str] = {}
        self.calibration: Calibration | None = None

    @property
    def troubled(self) -> bool:
        return bool(self._troubled[0])

    @property
    def counts_per_g(self) -> float:
        """As stated, unless gravity has shown that to be wrong."""
        return self._stated_counts_per_g / float(self._state["rescaled"])

    @property
    def range_g(self) -> float:
        """Where the readings end, as far as they have shown it."""
        return self._rails[0] / self.counts_per_g

    def calibrate(self, calibration: Calibration) -> None:
        self.calibration = calibration
        if len(calibration.sensors) == self.count:
            fits = [fit or SensorFit() for fit in calibration.at_scale(self.counts_per_g)]
            rescaled = self._state["rescaled"]
            self._channels("offset")[:] = np.ravel([fit.offset_g for fit in fits]) / rescaled
            self._channels("gain")[:] = np.ravel([fit.gain for fit in fits]) * rescaled

    def mark_loose(self, loose: dict[int, str]) -> None:
        """How each is, by sensor from 1."""
        self._loose |= loose
        self._state["loose"][: self.count] = [sensor + 1 in loose for sensor in range(self.count)]

    @property
    def all_usable(self) -> bool:
        """Whether none is worse than glitching or loose."""
        if not self.troubled:
            return True
        faults = set(self._state["fault"].tolist())
        return (
            faults <= {diagnosis.SOUND, diagnosis.GLITCHING, diagnosis.LOOSE}
            and not self._state["doubted"].any()
        )

    def faults(self) -> dict[int, str]:
        """By sensor, from 1."""
        if not self.troubled:
            return {}
        return {
            sensor: self._cause(sensor, fault)
            for sensor, fault in enumerate(self._state["fault"][: self.count].tolist(), 1)
            if fault
        }

    def scale_fault(self) -> str | None:
        if 0.8 < self._state["rescaled"] < 1.25:
            return None
        return (
            f"gravity shows about {float(f'{self.counts_per_g:.2g}'):g} counts per g, not"
            f" {self._stated_counts_per_g:g}; readings are corrected by it, but set the right scale"
        )

    def without_failed(self, window: Window, *, even_usable: bool) -> Window:
        """A failed sensor is given the motion of a middling sound one, which favours no zone."""
        failed = self._failed(even_usable)
        if failed.all() or not failed.any():
            return window
        samples = window.samples.reshape(len(window.samples), -1, 3)
        sound = np.flatnonzero(~failed)
        motion = samples[:, sound].var(axis=0).sum(axis=1)
        middling = sound[motion.argsort()[len(sound) // 2]]
        return window.of_sensors(np.where(failed, middling, np.arange(self.count)))

    def gravity(self) -> Samples:
        """Zero for a failed sensor."""
        return np.asarray(self._ring[-1] * ~self._failed(False).repeat(3))

    def is_at_rail(self, window: Window, reading_g: float) -> bool:
        """`reading_g` is the greatest single reading in the window."""
        if self._rescaled != self._state["rescaled"]:
            self._rescaled, self._rails = float(self._state["rescaled"]), rails(self.counts_per_g)
        if self.calibration:
            reading_g = float(
                np.abs(self._raw(window.samples)[:, ~self._failed(True).repeat(3)]).max(initial=0)
            )
        reading = reading_g * self.counts_per_g
        # A reading that was mended or moved may lie beyond the end, and rules nothing out.
        while reading > BEYOND_RAIL * self._rails[0] and not self._state["doubted"].any():
            del self._rails[0]
        return reading >= AT_RAIL * self._rails[0]

    def reading(self) -> Reading:
        end = int(self._state["frame"])
        rows = np.arange(end - max(round(_READING_S * self._state["rate"]), 3), end) & len(self._ring) - 2
        raw = self._raw(self._ring[rows]).reshape(len(rows), -1, 3)
        spread = np.sqrt(raw.var(axis=0).sum(axis=1))
        return Reading(raw.mean(axis=0).tolist(), spread.tolist(), self.counts_per_g, end)

    def _cause(self, sensor: int, fault: int) -> str:
        level_g = self._state["level"][sensor - 1]
        fault = diagnosis.DEAD if fault == diagnosis.SCALED and level_g < _NO_GRAVITY_G else fault
        return _CAUSES[fault].format(level=level_g, how=self._loose.get(sensor))

    def _raw(self, samples: Samples) -> Samples:
        return np.asarray(
            (samples / self._channels("gain") + self._channels("offset")) * self._state["rescaled"]
        )

    def _channels(self, field: str) -> Samples:
        channels: Samples = self._state[field][: 3 * self.count]
        return channels

    def _failed(self, even_usable: bool) -> NDArray[np.bool_]:
        muted, faults = (self._state[field][: self.count] for field in ("muted", "fault"))
        return np.asarray(muted.astype(bool) & (even_usable | (faults < diagnosis.USABLE_FROM)))


def rails(counts_per_g: float) -> list[float]:
    """Where the readings may end, lowest first. A reading beyond one rules it out."""
    if counts_per_g < 15:
        # Firmware that sends g or m/s². The LIS3DH's word is full at 24.6 g.
        return [*(counts_per_g * rail_g for rail_g in (2.04, 4.08, 8.16, 16.32, 24.5)), inf]
    if 1100 < counts_per_g < 20_000:
        # Whole 16-bit words. At ±16 g a word holds 24.6 g, but the chip promises nothing past 16.
        return [*sorted({min(16 * counts_per_g, _WORD), _WORD}), inf]
    return [*(2**bits for bits in range(7, 25) if 2**bits >= 1.9 * counts_per_g), inf]
