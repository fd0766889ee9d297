"""Notices a sensor whose mount has come loose, from how it answers strikes now and how it did earlier.

A response depends far more on the blow than on the mount. So each sensor is compared with itself in the
earlier strikes that the other sensors felt most alike, and a network judges the shift that is left.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.judges.strike.detector import WINDOW_S, Samples
from rigside.judges.strike.features import Window
from rigside_models import modelfile
from rigside_models.haar import LEVELS, haar_peaks
from rigside_models.predictors import Predictor

Flags = NDArray[np.bool_]

SHIPPED = files("rigside_models") / "pretrained" / "mounts.npz"
COMPLAINTS = ("it rings", "it is muffled", "it rattles")
"""The network's classes, after the first, which is a sound mount."""
FEWEST_SENSORS = 5
FEWEST_EARLIER, MOST_EARLIER = 16, 200
LATEST = 16
BANDS = LEVELS + 1

_STEPS = 64
# The start of a response tells where the blow fell, and its tail how the sensor is held.
_TAIL_WEIGHTS = ((np.arange(_STEPS) + 0.5) / _STEPS) ** 1.5
_FAINTEST_G, _FELT_G = 0.004, 0.025
_BATCH = 4
_LIKENESS_POWER, _LEAST_SCATTER = 8, np.float32(0.005)
# Doubt is in the units of a shift. Its terms were fitted on simulated dummies, together with the network.
_LEAST_DOUBT, _USUAL_DOUBT = 0.04, 0.1
_MISFIT_DOUBT, _DRIFT_DOUBT, _FORCE_DOUBT = 0.1, 0.5, 0.06
# Chances that a mount is sound.
_SUSPECT_BELOW, _LOOSE_BELOW = 0.5, 0.02


def responses(window: Window) -> Samples:
    """[sensor, band]: the log of the greatest Haar coefficient of each level, finest first."""
    return _summarise(_jerks(window))


def widely_felt(strikes: Samples) -> Samples:
    """Those of [strike, sensor, band] that moved most sensors, as a blow on a separate pad does not."""
    moved = strikes[..., BANDS // 2 :].max(axis=2) > np.log(_FELT_G)
    return np.asarray(strikes[2 * moved.sum(axis=1) > strikes.shape[1]])


def evidence(earlier: Samples, latest: Samples, trusted: Flags) -> Samples:
    """The network's inputs, [sensor, band]: how far each sensor has shifted, against the doubt about it."""
    shifts, doubts = _compare(earlier, latest, trusted)
    # Doubt keeps a sensor from being named, but must not clear one that has been.
    doubts = np.where(trusted, doubts, np.minimum(doubts, _USUAL_DOUBT))
    return np.asarray(np.arcsinh(shifts / doubts[:, None]), np.float32)


class MountWatch:
    def __init__(self, sensors: int, earlier: Samples | None = None) -> None:
        """`earlier` holds `responses` from when the rig was sound. Otherwise its first strikes serve."""
        self.loose: dict[int, str] = {}
        """What is wrong, by sensor from 1."""
        self._sensors = sensors
        self._batch: list[Samples] = []
        self._earlier = self._latest = np.empty((0, sensors, BANDS), np.float32)
        self._soundness = [1.0] * sensors
        if earlier is not None:
            if earlier.shape[1:] != (sensors, BANDS):
                raise ValueError(f"expected responses [strike, {sensors}, {BANDS}], not {earlier.shape}")
            felt = widely_felt(earlier.astype(np.float32))
            self._earlier = felt[np.linspace(0, len(felt) - 1, min(len(felt), MOST_EARLIER), dtype=int)]

    def observe(self, window: Window) -> None:
        if self._sensors < FEWEST_SENSORS:
            return
        # Several strikes at once cost little more than one.
        self._batch.append(_jerks(window))
        if len(self._batch) == _BATCH:
            self._take(widely_felt(_summarise(np.stack(self._batch, axis=2))))
            self._batch.clear()

    def _take(self, batch: Samples) -> None:
        """Strikes join the earlier ones only once they have been among the latest, and looked sound."""
        strikes = np.concatenate([self._latest, batch])
        passed, self._latest = strikes[:-LATEST], strikes[-LATEST:]
        if min(self._soundness) >= _SUSPECT_BELOW:
            # A full memory turns over slowly, so that a mount which works loose by degrees still shows.
            kept = passed if len(self._earlier) < MOST_EARLIER else passed[:1]
            self._earlier = np.concatenate([self._earlier, kept])[-MOST_EARLIER:]
        if len(batch) and len(self._earlier) >= FEWEST_EARLIER and len(self._latest) == LATEST:
            self._judge()

    def _judge(self) -> None:
        trusted = np.array([sensor + 1 not in self.loose for sensor in range(self._sensors)])
        for sensor, inputs in enumerate(evidence(self._earlier, self._latest, trusted)):
            sound, *faults = _network().probabilities(inputs).tolist()
            twice_loose = max(sound, self._soundness[sensor]) < _LOOSE_BELOW
            self._soundness[sensor] = sound
            if sound >= _SUSPECT_BELOW:
                self.loose.pop(sensor + 1, None)
            elif twice_loose and self._sensors - len(self.loose) >= FEWEST_SENSORS:
                self.loose.setdefault(sensor + 1, COMPLAINTS[faults.index(max(faults))])


def warm_up() -> None:
    """Load the network and the compiled code, so that no strike waits for them."""
    still = np.zeros((_STEPS, 3 * FEWEST_SENSORS), np.float32)
    strikes = np.array([responses(Window(still, np.ones(_STEPS, bool), 0.0, 400.0, still[0]))])
    _network().probabilities(evidence(strikes, strikes, np.ones(FEWEST_SENSORS, bool))[0])


@cache
def _network() -> Predictor:
    return modelfile.loads(SHIPPED.read_bytes())[1]["mount"]


def _jerks(window: Window) -> Samples:
    return _resampled_jerks(window.samples, window.onset, window.rate_hz)


def _summarise(jerks: Samples) -> Samples:
    """[step, axis, ..., sensor] to [..., sensor, band]. That order in memory is the quickest."""
    return np.asarray(np.log(haar_peaks(np.moveaxis(jerks, (0, 1), (-2, -1))) + _FAINTEST_G), np.float32, "C")


@njit(cache=True, fastmath=True)
def _resampled_jerks(samples: Samples, onset: float, rate_hz: float) -> Samples:
    """[step, axis, sensor]: the weighted change in g over each of the same steps, whatever the rate."""
    step_frames = WINDOW_S * rate_hz / _STEPS
    width = max(step_frames, 1.0)
    means = np.zeros((_STEPS + 1, samples.shape[1]), np.float32)
    for step in range(_STEPS + 1):
        start = onset + 0.5 + step * step_frames - width / 2
        for frame in range(int(start), int(start + width) + 1):
            share = np.float32((min(frame + 1, start + width) - max(frame, start)) / width)
            row = min(max(frame, 0), len(samples) - 1)
            for channel in range(samples.shape[1]):
                means[step, channel] += share * samples[row, channel]
    jerks = np.empty((_STEPS, 3, samples.shape[1] // 3), np.float32)
    for step in range(_STEPS):
        for sensor in range(jerks.shape[2]):
            for axis in range(3):
                change = means[step + 1, 3 * sensor + axis] - means[step, 3 * sensor + axis]
                jerks[step, axis, sensor] = _TAIL_WEIGHTS[step] * change
    return jerks


@njit(cache=True, fastmath=True)
def _compare(earlier: Samples, latest: Samples, trusted: Flags) -> tuple[Samples, Samples]:
    """The shift that three in four of the latest strikes share, [sensor, band], and each sensor's doubt."""
    then, now = _patterns(earlier, trusted), _patterns(latest, trusted)
    residuals, misfits = _against_the_most_alike(then, now, trusted)
    shifts, drifts = np.empty((len(now), BANDS), np.float32), np.empty((1, len(now), BANDS), np.float32)
    for sensor in range(len(now)):
        for band in range(BANDS):
            ranked = np.sort(residuals[sensor, band])
            shifts[sensor, band] = min(max(0, ranked[len(ranked) // 4]), ranked[-1 - len(ranked) // 4])
            drifts[0, sensor, band] = ranked.mean()
    drift = _scatter_of_others(_patterns(drifts, trusted), np.zeros_like(shifts), trusted)[:, 0]
    # Strikes that are all alike share their errors, and when the others drift too it is the use that changed.
    variety = np.minimum(_variety(then, trusted), _variety(now, trusted)) + _LEAST_SCATTER
    doubts = _MISFIT_DOUBT * ((misfits + _LEAST_SCATTER) / variety) ** 2 + _DRIFT_DOUBT * drift / variety
    # Noise and clipping do not scale with the force.
    doubts += _LEAST_DOUBT + _FORCE_DOUBT * (latest.mean() - earlier.mean()) ** 2
    return shifts, doubts.astype(np.float32)


@njit(cache=True, fastmath=True)
def _patterns(strikes: Samples, trusted: Flags) -> Samples:
    """[sensor, band, strike], less the trusted sensors' mean, which takes out a blow's force and speed."""
    count, sensors, _ = strikes.shape
    patterns, share = np.empty((sensors, BANDS, count), np.float32), np.float32(1 / trusted.sum())
    for strike in range(count):
        for band in range(BANDS):
            common = np.float32(0)
            for sensor in range(sensors):
                common += share * trusted[sensor] * strikes[strike, sensor, band]
            for sensor in range(sensors):
                patterns[sensor, band, strike] = strikes[strike, sensor, band] - common
    return patterns


@njit(cache=True, fastmath=True)
def _scatter_of_others(patterns: Samples, centre: Samples, trusted: Flags) -> Samples:
    """[sensor, strike]: the variance of a pattern less `centre` over the trusted sensors but that one."""
    sensors, _, count = patterns.shape
    squares, total = np.zeros((sensors, count), np.float32), np.zeros(count, np.float32)
    for sensor in range(sensors):
        if not trusted[sensor]:
            continue
        for band in range(BANDS):
            middle = centre[sensor, band]
            for strike in range(count):
                squares[sensor, strike] += (patterns[sensor, band, strike] - middle) ** 2
        for strike in range(count):
            total[strike] += squares[sensor, strike]
    # Leaving a sensor out also moves the mean, so more goes than its own square.
    peers = trusted.sum() - 1
    own, scale = np.float32((peers + 1) / peers), np.float32(1 / (BANDS * (peers - 1)))
    for sensor in range(sensors):
        for strike in range(count):
            squares[sensor, strike] = scale * (total[strike] - own * squares[sensor, strike])
    return squares


@njit(cache=True, fastmath=True, error_model="numpy")
def _against_the_most_alike(then: Samples, now: Samples, trusted: Flags) -> tuple[Samples, Samples]:
    """The residuals [sensor, band, strike], and each sensor's mean distance to the strikes that matched."""
    residuals, misfits = np.empty_like(now), np.zeros(len(now), np.float32)
    weights = np.empty(then.shape[2], np.float32)
    for strike in range(now.shape[2]):
        distances = _scatter_of_others(then, now[:, :, strike].copy(), trusted)
        for sensor in range(len(now)):
            total = misfit = np.float32(0)
            for match in range(len(weights)):
                likeness = np.float32(1) / (distances[sensor, match] + _LEAST_SCATTER)
                weights[match] = likeness**_LIKENESS_POWER
                total += weights[match]
                misfit += weights[match] * distances[sensor, match]
            misfits[sensor] += misfit / total / now.shape[2]
            for band in range(BANDS):
                expected = np.float32(0)
                for match in range(len(weights)):
                    expected += weights[match] * then[sensor, band, match]
                residuals[sensor, band, strike] = now[sensor, band, strike] - expected / total
    return residuals, misfits


@njit(cache=True, fastmath=True)
def _variety(patterns: Samples, trusted: Flags) -> Samples:
    """How much the strikes differ among themselves, as the other sensors felt them."""
    centre = _row_means(patterns.reshape(-1, patterns.shape[2])).reshape(-1, BANDS)
    return _row_means(_scatter_of_others(patterns, centre, trusted))


@njit(cache=True, fastmath=True)
def _row_means(rows: Samples) -> Samples:
    """Compiled, this is several times quicker than a sum along an axis."""
    means = np.zeros(len(rows), np.float32)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            means[row] += rows[row, column]
    return means / np.float32(rows.shape[1])
