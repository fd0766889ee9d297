"""The numbers taken from a strike's window, by the same code in training and in service."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from rigside.judges.strike.detector import GAUSSIAN, Samples

Present = NDArray[np.bool_]

_STANDARD_GRAVITY = 9.80665
_BASELINE_S = 0.008
_IMPULSE_S = 0.050
# Seconds after the onset.
_CONTACT_SPANS = np.array([0.005, 0.010, 0.016, 0.024])
_STRIKE_SPANS = np.array([0.005, 0.010, 0.016, 0.025, 0.040, 0.080])
# The waveform is taken at the same times from the onset, whatever the rate: from one step before it to 85 ms.
_STEP_S, _STEPS = 0.0025, 36
_VELOCITY_STEPS = np.array([3, 5, 7, 9, 13, 19, 27, 35])
_PULSE_STEPS = 21
_MOST_PAIRED_CHANNELS = 27


class Window(NamedTuple):
    samples: Samples
    """In g, [frame, sensor and axis]. A frame that never came repeats the one before."""
    present: Present
    onset: float
    """In frames from the first."""
    rate_hz: float
    gravity: Samples

    def of_sensors(self, sensors: ArrayLike) -> "Window":
        """With these sensors, from 0, in this order."""
        channels = (3 * np.asarray(sensors)[:, None] + np.arange(3)).ravel()
        return self._replace(samples=self.samples.take(channels, axis=1), gravity=self.gravity[channels])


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


@njit(cache=True, fastmath=True)
def _waveform(samples: Samples, onset: float, rate_hz: float) -> Samples:
    """The push in g, [step, channel]. It interpolates between slow frames and averages over fast ones."""
    baseline, reach = _baseline(samples, onset, rate_hz), max(_STEP_S * rate_hz, 1.0)
    pushes = np.zeros((_STEPS, len(baseline)), np.float32)
    for step in range(_STEPS):
        middle = onset + (step - 1) * _STEP_S * rate_hz
        for frame in range(max(int(middle - reach), 0), min(int(middle + reach) + 1, len(samples))):
            weight = np.float32(max(1 - abs(frame - middle) / reach, 0) / reach)
            for channel in range(len(baseline)):
                pushes[step, channel] += weight * (samples[frame, channel] - baseline[channel])
    return pushes


@njit(cache=True, fastmath=True)
def _size(values: Samples) -> np.float32:
    return np.float32(np.sqrt((values * values).sum()) + 1e-6)


@njit(cache=True, fastmath=True)
def _velocities(pushes: Samples) -> Samples:
    """Which way each sensor has been set moving at a few moments, whatever the force."""
    moving = pushes.copy()
    for step in range(1, len(moving)):
        for channel in range(moving.shape[1]):
            moving[step, channel] += moving[step - 1, channel]
    chosen = moving[_VELOCITY_STEPS]
    return np.asarray(chosen / _size(chosen)).ravel()


@njit(cache=True, fastmath=True)
def _likeness(columns: Samples) -> Samples:
    """How each pair of columns varies together, with the faint patterns raised towards the strong ones.

    Each round doubles the covariance's small eigenvalues and leaves those near 1. The sum of the rounds is
    much like the matrix's logarithm, and far cheaper.
    """
    unit = columns / _size(columns)
    raised = unit.T @ unit
    total = raised.copy()
    for _ in range(7):
        squared = raised @ raised
        for at in range(raised.size):
            raised.flat[at] += raised.flat[at] - squared.flat[at]
            total.flat[at] += raised.flat[at]
    return np.array([total[row, column] for row in range(len(total)) for column in range(row + 1)])


@njit(cache=True, fastmath=True)
def _pattern(pushes: Samples) -> Samples:
    """Which channels move together. That depends on where a blow lands, and little on how long it lasts."""
    # Pairs grow by the square, so the sensors past the ninth are added onto the first nine.
    jerks = np.zeros((len(pushes) - 1, min(pushes.shape[1], _MOST_PAIRED_CHANNELS)), np.float32)
    for step in range(len(jerks)):
        for channel in range(pushes.shape[1]):
            jerks[step, channel % _MOST_PAIRED_CHANNELS] += pushes[step + 1, channel] - pushes[step, channel]
    return _likeness(jerks)


def _pushes(window: Window) -> Samples:
    return _waveform(window.samples, window.onset, window.rate_hz)


def _force(window: Window) -> Samples:
    """The log of the motion's size, and then what bears on the force behind it: place, way and duration."""
    pushes = _pushes(window)
    pulse = _likeness(pushes[1:_PULSE_STEPS].T.copy())
    return np.concatenate(
        [
            np.log([_size(pushes)], dtype=np.float32),
            _energies(*window, _STRIKE_SPANS),
            _velocities(pushes),
            pulse,
        ]
    )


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
    "pattern": lambda window: _pattern(_pushes(window)),
    "velocity": lambda window: _velocities(_pushes(window)),
    "force": _force,
    "paper": _paper,
}
NEEDS_OWN_MOUNT = {"pattern", "velocity", "force"}
NEEDS_WHOLE_WINDOW = {"paper"}
# What `rigside features` exports for each method, and so what a pickled classifier reads.
TABLES = {"blend": ("strike-energy", "pattern", "velocity"), "paper": ("paper",)}


def table_row(table: str, window: Window) -> Samples:
    return np.concatenate([FEATURES[name](window) for name in TABLES[table]])


def still_window(sensors: int) -> Window:
    """To try a model on."""
    channels = 3 * sensors
    return Window(
        np.zeros((64, channels), np.float32), np.ones(64, bool), 12.0, 400.0, np.ones(channels, np.float32)
    )
