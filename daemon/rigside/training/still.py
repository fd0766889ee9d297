"""Picks the still poses out of a rig's readings, and fits each sensor to its own."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rigside.errors import InputError
from rigside.judges.strike.calibration import Calibration, SensorFit
from rigside.judges.strike.detector import Samples
from rigside.training.poses import PoseFit, fit_poses
from rigside.wire.gravity import stretches

Floats = NDArray[np.float64]

STRETCH_S = 0.25
# Rounding alone makes a spread of 0.04 g at ±16 g.
_STILL_SPREAD_G, _STILL_DRIFT_G, _STILL_STRETCHES = 0.06, 0.04, 3
_NEW_POSE_G = 0.25
_MOST_POSES = 5000


class StillPoses:
    """Each sensor's own, since they may be turned one at a time."""

    def __init__(self, sensors: int) -> None:
        self.poses: list[list[Floats]] = [[] for _ in range(sensors)]
        self._held: list[list[Floats]] = [[] for _ in range(sensors)]

    @classmethod
    def of_frames(cls, readings: Samples, rate_hz: float | None) -> "StillPoses":
        """Without a rate, each row is a pose."""
        found = cls(readings.shape[1])
        if rate_hz is None:
            thinned = readings[:: -(-len(readings) // _MOST_POSES)].astype(float)
            found.poses = [list(own) for own in thinned.swapaxes(0, 1)]
        else:
            for mean, spread in zip(*stretches(readings, max(round(STRETCH_S * rate_hz), 3)), strict=True):
                found.add(mean, spread)
        return found

    def add(self, mean_g: ArrayLike, spread_g: ArrayLike) -> bool:
        """Take the next stretch, and say whether it gave any sensor a new pose."""
        new = False
        for poses, held, mean, spread in zip(
            self.poses, self._held, np.array(mean_g), np.array(spread_g), strict=True
        ):
            if spread > _STILL_SPREAD_G or (held and np.linalg.norm(mean - held[0]) > _STILL_DRIFT_G):
                held.clear()
            if spread <= _STILL_SPREAD_G and len(held) <= _STILL_STRETCHES:
                held.append(mean)
                if len(held) == _STILL_STRETCHES and all(
                    np.linalg.norm(mean - pose) > _NEW_POSE_G for pose in poses
                ):
                    poses.append(np.mean(held, axis=0))
                    new = True
        return new

    def fit(self, wanted: list[int], counts_per_g: float) -> tuple[Calibration, dict[int, PoseFit]]:
        """`wanted` are sensors, from 1. The others are left out of the calibration."""
        fits, sensors = {}, list[SensorFit | None]([None] * len(self.poses))
        for sensor in wanted:
            try:
                fits[sensor] = fit = fit_poses(np.reshape(self.poses[sensor - 1], (-1, 3)))
                sensors[sensor - 1] = SensorFit(
                    *(tuple(each.round(5).tolist()) for each in (fit.offset_g, fit.gain))
                )
            except (InputError, ValueError) as error:
                raise InputError(f"sensor {sensor}: {error}") from None
        return Calibration(counts_per_g=counts_per_g, sensors=tuple(sensors)), fits
