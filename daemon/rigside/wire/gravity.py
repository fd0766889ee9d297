"""The scale of readings, from what gravity reads."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_UNITS = [1.0, 9.80665]
# What chips and their libraries give, from the LIS3DH's unshifted words down to shifted ones.
_COUNTS = [16384, 16000, 8192, 8000, 4096, 4000, 2048, 1333, 1024, 1000, 512, 500, 256, 250, 128, 83.3]
_STILL_SPREAD = 0.1


def stretches(frames: NDArray[np.floating], length: int) -> tuple[Floats, Floats]:
    """The mean [stretch, sensor, axis] and spread [stretch, sensor] of each whole stretch of frames."""
    cut = frames[: len(frames) // length * length].reshape(-1, length, *frames.shape[1:]).astype(float)
    return cut.mean(axis=1), np.sqrt(cut.var(axis=1).sum(axis=-1))


def levels(frames: NDArray[np.floating]) -> tuple[Floats, bool]:
    """The length of gravity at each sensor of [frame, sensor, axis], and whether most were ever still."""
    means, spreads = stretches(frames, max(min(len(frames) // 4, 100), 1))
    lengths = np.linalg.norm(means, axis=-1)
    still = spreads <= _STILL_SPREAD * lengths
    moving = np.median(np.linalg.norm(frames, axis=-1), axis=0)
    found = [
        np.median(length[calm]) if calm.any() else otherwise
        for length, calm, otherwise in zip(lengths.T, still.T, moving, strict=True)
    ]
    return np.array(found), bool(still.any(axis=0).mean() >= 0.5)


def typical(found: Floats) -> float:
    """The upper median, so that of two sensors a dead one does not count."""
    return float(np.sort(found)[len(found) // 2])


def usual_scale(level: float) -> float | None:
    """The one that is near, if any is: a chip's offset alone moves gravity by several percent."""
    for scales, tolerance in (_UNITS, 0.2), (_COUNTS, 0.08):
        nearest = min(scales, key=lambda scale: abs(level / scale - 1))
        if abs(level / nearest - 1) < tolerance:
            return nearest
    return None
