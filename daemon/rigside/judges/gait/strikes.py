"""Times a foot strike: the swinging foot's braking ends, and the ground begins to push it up.

The first holds for a heel, a flat foot or a toe, at any pace. The second is sharper, but a shuffle lacks it.
"""

from functools import cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from rigside.judges.gait.feet import LONGEST_GAP_S, Foot, level
from rigside.judges.mocap.motion import bridged
from rigside.wire.markers import Points, Times

_STEP_S = 0.005
_EARLIEST_S, _LATEST_S = -0.03, 0.13
_REACH_S = 0.07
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
    impact: Annotated[float, Meta(ge=0, le=1)]
    """The weight of upward jerk, in m/s3."""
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
    path = bridged(times_s, foot.path[near], grid_s, LONGEST_GAP_S)
    velocities = (path[1:] - path[:-1]) / _STEP_S
    # The forward speed as a share of the swing's, and the upward one in m/s.
    speeds = np.array([((level(velocities) - belt) / swing.velocity).real, velocities[:, 2]])
    if not _continue_unseen(speeds):
        return None
    braking, impact = (np.convolve(each, _second_derivative(timing.smoothing_s), "valid") for each in speeds)
    if not (greatest := braking.max()) > 0:
        return None
    # A soft maximum: it falls between frames, and noise moves it little.
    scores = _SHARPNESS * braking / greatest + timing.impact * impact
    weights = np.exp(scores - scores.max())
    moments_s = swing.slowed_s + _EARLIEST_S + _STEP_S * (np.arange(len(scores)) + 0.5)
    time_s = float(weights @ moments_s / weights.sum()) + timing.lag_s
    time_s = min(max(time_s, float(times_s[0])), float(times_s[-1]))
    close = (times_s[1:] > time_s - _NOTABLE_GAP_S) & (times_s[:-1] < time_s + _NOTABLE_GAP_S)
    return time_s, bool((close & (times_s[1:] - times_s[:-1] > _NOTABLE_GAP_S)).any())


def _continue_unseen(speeds: Points) -> bool:
    """Fill in both ends of [direction, step]. False if the foot was still swinging when last seen."""
    seen = np.flatnonzero(~np.isnan(speeds[0]))
    if len(seen) < 2 * _EDGE_STEPS:
        return False
    first, last = seen[0], seen[-1] + 1
    if first:
        # Before it was seen, it braked as it does now.
        now, later = speeds[:, first : first + 2 * _EDGE_STEPS].reshape(2, 2, -1).mean(axis=2).T[..., None]
        speeds[:, :first] = now + (now - later) * (np.arange(first, 0, -1) + 1) / _EDGE_STEPS
    if last < speeds.shape[1]:
        speeds[:, last:] = speeds[:, last - _EDGE_STEPS : last].mean(axis=1, keepdims=True)
        return bool(speeds[0, -1] <= _LANDED)
    return True


@cache
def _second_derivative(smoothing_s: float) -> Times:
    """A kernel that smooths with a Gaussian as it differentiates."""
    reach = round(_REACH_S / _STEP_S)
    squares = (np.arange(-reach, reach + 1) * _STEP_S / smoothing_s) ** 2
    bell = np.exp(-squares / 2)
    return np.asarray((squares - squares @ bell / bell.sum()) * bell / bell.sum() / smoothing_s**2)
