"""A second opinion on faint onsets: a 3-10-2 network on a ratio, its rate and its acceleration.

The ratio is of the bend's energy to the push's. A blow rings, and a brisk shove only pushes.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import Window
from rigside_models import modelfile
from rigside_models.predictors import Predictor

SHIPPED = files("rigside_models") / "pretrained" / "onset.npz"

_TAP_RATE_HZ = 200  # the bend is taken as if at this rate; slower targets are not checked
_ENDS_S, _SPAN_S = np.linspace(0.01, 0.09, 9), 0.02  # energies are means over the span before each end
_PARABOLA = np.linalg.pinv(np.vander(np.linspace(-1, 1, len(_ENDS_S)), 3, increasing=True))
_QUIET_G2, _DOUBTFUL_BELOW_G2 = 1e-4, 0.05
# The push counts only in part, as the sway from an earlier blow swells it.
_PUSH_POWER = 0.3
# Shoves are far rarer in use than among the network's examples.
_FALSE_ABOVE = 0.9


def is_true_event(window: Window) -> bool:
    """Whether an onset that the detector accepted was a blow. It looks at the first 90 ms."""
    trend = doubtful_trend(window)
    return trend is None or bool(network().probabilities(trend)[0] <= _FALSE_ABOVE)


def doubtful_trend(window: Window) -> Samples | None:
    """The ratio's logarithm, rate and acceleration. None for an onset that is plain, or not seen well."""
    samples, present, onset, rate_hz, _ = window
    end = int(onset + _ENDS_S[-1] * rate_hz) + 2
    if rate_hz < _TAP_RATE_HZ or len(samples) < end or not present[:end].all():
        return None
    first, stride = int(onset), round(rate_hz / _TAP_RATE_HZ)
    now, near, far = (samples[first - tap * stride : end - tap * stride] for tap in range(3))
    times_s = (np.arange(first, end) - onset) / rate_hz
    bend = _energies(now - 2 * near + far, times_s, rate_hz) * (rate_hz / stride / _TAP_RATE_HZ) ** 4
    if bend.mean() >= _DOUBTFUL_BELOW_G2:
        return None
    push = _energies(now - samples[first - 1], times_s, rate_hz)
    return np.asarray(_PARABOLA @ np.log((bend + _QUIET_G2) / (push + _QUIET_G2) ** _PUSH_POWER), np.float32)


@cache
def network() -> Predictor:
    return modelfile.loads(SHIPPED.read_bytes())[1]["onset"]


def _energies(values: Samples, times_s: NDArray[np.float64], rate_hz: float) -> NDArray[np.float64]:
    total = np.cumsum(np.square(values).mean(axis=1) * (times_s > 0)) / rate_hz
    before, after = np.interp([_ENDS_S - _SPAN_S, _ENDS_S], times_s, total)
    return np.asarray((after - before) / _SPAN_S)
