"""The numbers taken from a strike's window, by the same code in training and in service."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.judges.strike.detector import GAUSSIAN, Samples

Present = NDArray[np.bool_]

_STANDARD_GRAVITY = 9.80665
_BASELINE_S = 0.008
_IMPULSE_S = 0.050
# Seconds after the onset.
_CONTACT_SPANS = np.array([0.005, 0.010, 0.016, 0.024])
_STRIKE_SPANS = np.array([0.005, 0.010, 0.016, 0.025, 0.040, 0.080])


class Window(NamedTuple):
    samples: Samples
    """In g, [frame, sensor and axis]. A frame that never came repeats the one before."""
    present: Present
    onset: float
    """In frames from the first."""
    rate_hz: float
    gravity: Samples


@njit(cache=True)
def _baseline(samples: Samples, onset: float, rate_hz: float) -> Samples:
    last = max(int(onset) - 1, 0)
    first = max(last + 1 - max(int(_BASELINE_S * rate_hz), 1), 0)
    baseline = np.zeros(samples.shape[1], np.float32)
    for frame in range(first, last + 1):
        for channel in range(len(baseline)):
            baseline[channel] += samples[frame, channel] / (last + 1 - first)
    return baseline


@njit(cache=True)
def _upward(gravity: Samples) -> Samples:
    up = np.zeros(len(gravity), np.float32)
    for sensor in range(0, len(gravity), 3):
        length = np.sqrt(gravity[sensor] ** 2 + gravity[sensor + 1] ** 2 + gravity[sensor + 2] ** 2)
        for channel in range(sensor, sensor + 3):
            up[channel] = gravity[channel] / max(length, 0.1)
    return up


@njit(cache=True)
def measure(samples: Samples, onset: float, rate_hz: float) -> tuple[float, float, float]:
    """The greatest acceleration in g, change of velocity in m/s and single reading in g, at any sensor."""
    baseline = _baseline(samples, onset, rate_hz)
    velocity = np.zeros(len(baseline))
    peak = speed = reading = 0.0
    for frame in range(int(onset), len(samples)):
        for sensor in range(0, len(baseline), 3):
            pushed = moving = 0.0
            for channel in range(sensor, sensor + 3):
                push = samples[frame, channel] - baseline[channel]
                velocity[channel] += push * _STANDARD_GRAVITY / rate_hz
                pushed += push**2
                moving += velocity[channel] ** 2
                reading = max(reading, abs(samples[frame, channel]))
            peak = max(peak, pushed)
            if frame <= onset + _IMPULSE_S * rate_hz:
                speed = max(speed, moving)
    return np.sqrt(peak), np.sqrt(speed), reading


@njit(cache=True, fastmath=True)
def _energies(
    samples: Samples,
    present: Present,
    onset: float,
    rate_hz: float,
    gravity: Samples,
    spans: NDArray[np.float64],
) -> Samples:
    """Each sensor's share of the motion, span by span. No mounting angle changes these."""
    sensors, stride = len(gravity) // 3, max(1, round(rate_hz / 400))
    baseline, up = _baseline(samples, onset, rate_hz), _upward(gravity)
    # Energy in the push, its difference, its second difference and its upward part; and the upward impulse.
    sums = np.zeros((len(spans), 5, sensors), np.float32)
    seen = np.zeros(len(spans), np.float32)
    for frame in range(max(int(onset), 2 * stride), len(samples)):
        # Weighing the frame that straddles a span's end makes the sums smooth in the onset.
        past = (frame - onset - 1) / rate_hz
        if past >= spans[-1]:
            break
        if not present[frame]:
            continue
        sloped = present[frame - stride]
        bent = sloped and present[frame - 2 * stride]
        for sensor in range(sensors):
            pushed = slope = bend = lift = 0.0
            for channel in range(3 * sensor, 3 * sensor + 3):
                now, near = samples[frame, channel], samples[frame - stride, channel]
                pushed += (now - baseline[channel]) ** 2
                slope += sloped * (now - near) ** 2
                bend += bent * (now - 2 * near + samples[frame - 2 * stride, channel]) ** 2
                lift += (now - baseline[channel]) * up[channel]
            for span in range(len(spans)):
                weight = min(max((spans[span] - past) * rate_hz, 0.0), 1.0) / (spans[span] * rate_hz)
                seen[span] += weight / sensors
                for kind, value in enumerate((pushed, slope, bend, lift * lift, lift)):
                    sums[span, kind, sensor] += weight * value

    features = np.empty(len(spans) * (5 * sensors + 4) + 1, np.float32)
    features[-1] = np.log(rate_hz / stride / 400)
    for span in range(len(spans)):
        at = span * (5 * sensors + 4)
        for kind in range(3):
            mean = 0.0
            for sensor in range(sensors):
                features[at + kind * sensors + sensor] = level = np.log(sums[span, kind, sensor] + 1e-3)
                mean += level / sensors
            for sensor in range(sensors):
                features[at + kind * sensors + sensor] -= mean
            features[at + 5 * sensors + kind] = mean
        for sensor in range(sensors):
            pushed = sums[span, 0, sensor] + 1e-2
            features[at + 3 * sensors + sensor] = np.sqrt(sums[span, 3, sensor] / pushed)
            features[at + 4 * sensors + sensor] = sums[span, 4, sensor] / np.sqrt(pushed)
        features[at + 5 * sensors + 3] = seen[span]
    return features


def _paper(window: Window) -> Samples:
    """Per sensor, the smoothed horizontal difference and its length, at that sensor's own first peak."""
    samples, present, onset, _, gravity = window
    steps = np.diff(samples, axis=0) * (present[1:] & present[:-1])[:, None]
    taps = np.lib.stride_tricks.sliding_window_view(np.pad(steps, ((2, 2), (0, 0))), 5, axis=0)
    smooth = (taps @ GAUSSIAN).reshape(len(steps), -1, 3)
    up = _upward(gravity).reshape(-1, 3)
    level = smooth - (smooth * up).sum(axis=2, keepdims=True) * up
    length = np.linalg.norm(level, axis=2, keepdims=True)
    values = np.concatenate([level, length], axis=2)[max(int(onset) - 1, 0) :]

    # A sensor enters its strike state at a tenth of the loudest one's peak, and peaks where its length turns.
    lengths = values[..., 3]
    struck = np.maximum.accumulate(lengths > 0.1 * lengths.max(), axis=0)
    turned = struck & (np.diff(lengths, axis=0, append=lengths[-1:]) < 0)
    frames = np.where(turned.any(axis=0), turned.argmax(axis=0), lengths.argmax(axis=0))
    return np.asarray(values[frames, np.arange(len(frames))].ravel(), np.float32)


# Model files name these, so what one of them computes must never change. Add another instead.
FEATURES: dict[str, Callable[[Window], Samples]] = {
    "contact-energy": lambda window: _energies(*window, _CONTACT_SPANS),
    "strike-energy": lambda window: _energies(*window, _STRIKE_SPANS),
    "paper": _paper,
}
NEEDS_WHOLE_WINDOW = {"paper"}
