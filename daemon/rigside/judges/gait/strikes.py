"""Times a foot strike: the moment at which the swinging foot's braking ends.

That holds for a heel, a flat foot or a toe, at any pace, and whether or not the ground moves.
"""

from functools import cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from rigside.judges.gait.feet import LONGEST_GAP_S, Foot, level
from rigside.judges.mocap.motion import bridged
from rigside.wire.markers import Times

_STEP_S = 0.005
_EARLIEST_S, _LATEST_S = -0.03, 0.13
_REACH_S = 0.06
_OFFSETS_S = np.arange(_EARLIEST_S - _REACH_S, _LATEST_S + _REACH_S + _STEP_S / 2, _STEP_S)
_SHARPNESS = 6
_EDGE_STEPS = 3
_LANDED = 0.19
_NOTABLE_GAP_S = 0.045

NEEDED_S = _LATEST_S + _REACH_S
"""How long after a foot has slowed its strike can be timed."""


class Timing(msgspec.Struct, frozen=True):
    """All that is fitted to labelled foot strikes."""

    smoothing_s: Annotated[float, Meta(ge=0.005, le=0.02)]
    lag_s: Annotated[float, Meta(ge=-0.05, le=0.05)]


class Swing(NamedTuple):
    lifted_s: float
    fastest_s: float
    slowed_s: float
    velocity: complex
    """At its fastest, over the ground."""


def time_strike(foot: Foot, swing: Swing, belt: complex, timing: Timing) -> tuple[float, bool] | None:
    """The time, and whether frames near it are missing. None if the foot was lost before it landed."""
    grid_s = swing.slowed_s + _OFFSETS_S
    near = slice(*foot.times_s.searchsorted((grid_s[0] - LONGEST_GAP_S, grid_s[-1] + LONGEST_GAP_S)))
    times_s = foot.times_s[near]
    path = level(bridged(times_s, foot.path[near], grid_s, LONGEST_GAP_S))
    speeds = (((path[1:] - path[:-1]) / _STEP_S - belt) / swing.velocity).real
    seen = np.flatnonzero(~np.isnan(speeds))
    if len(seen) < 2 * _EDGE_STEPS:
        return None
    first, last = seen[0], seen[-1] + 1
    if last < len(speeds):
        speeds[last:] = speeds[last - _EDGE_STEPS : last].mean()
        if speeds[-1] > _LANDED:
            return None
    if first:
        # Before it was seen, it braked as it does now.
        now, later = speeds[first : first + 2 * _EDGE_STEPS].reshape(2, -1).mean(axis=1)
        speeds[:first] = now + (now - later) * (np.arange(first, 0, -1) + 1) / _EDGE_STEPS
    jerks = np.convolve(speeds, _second_derivative(timing.smoothing_s), "valid")
    if not (greatest := jerks.max()) > 0:
        return None
    # A soft maximum: it falls between frames, and noise moves it little.
    weights = np.exp(_SHARPNESS * jerks / greatest)
    moments_s = swing.slowed_s + _EARLIEST_S + _STEP_S * (np.arange(len(jerks)) + 0.5)
    time_s = float(weights @ moments_s / weights.sum()) + timing.lag_s
    time_s = min(max(time_s, float(times_s[0])), float(times_s[-1]))
    close = (times_s[1:] > time_s - _NOTABLE_GAP_S) & (times_s[:-1] < time_s + _NOTABLE_GAP_S)
    return time_s, bool((close & (times_s[1:] - times_s[:-1] > _NOTABLE_GAP_S)).any())


@cache
def _second_derivative(smoothing_s: float) -> Times:
    """That of a Gaussian, up to a factor."""
    reach = round(_REACH_S / _STEP_S)
    squares = (np.arange(-reach, reach + 1) * _STEP_S / smoothing_s) ** 2
    bell = np.exp(-squares / 2)
    return np.asarray((squares - squares @ bell / bell.sum()) * bell)
