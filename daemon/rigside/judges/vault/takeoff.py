"""Finds the take-off that led to a climb."""

from typing import Literal, NamedTuple

import numpy as np

from rigside.judges.vault.tracks import STEP_S, Tracks, is_seen
from rigside.roles import Role
from rigside.wire.markers import Points, Times

LONGEST_CLIMB_S = 2.5

_RUNNING_M, _RUNNING_RISE_M_S = 0.3, 0.4
_GROUNDED_M, _LIFTED_M = 0.015, 0.08
_UNSEEN_FOOT_S = 0.035
_WORTH_A_TERM_M = 0.003
_FEWEST_STEPS = 40
# The hips climb at least this far so soon after a take-off, but not after the step before it.
_CLIMB_M, _CLIMB_S = 0.09, 0.15
_TOE_PUSH_S, _GAINED_M_S = (0.03, 0.09), 0.5


class TakeOff(NamedTuple):
    time_s: float
    shown_by: Literal["ankle", "hips"] | None
    """With neither, it was hidden and the time is rough."""


def find(tracks: Tracks, top: int) -> TakeOff:
    """The ankle's last low point, or the end of a push that follows it. With no foot seen, the hips tell."""
    dip = _last_dip(tracks, top)
    dip_s = float(tracks.times_s[dip])
    ankles = Role.LEFT_ANKLE, Role.RIGHT_ANKLE
    lifts_s = [lift_s for role in ankles if (lift_s := _last_lift_s(tracks, role, dip_s)) is not None]
    for lift_s in sorted(lifts_s, reverse=True):
        lift, later = tracks.step(lift_s), tracks.step(lift_s + _CLIMB_S)
        if tracks.hips[later, 2] - tracks.hips[lift, 2] > _CLIMB_M:
            return TakeOff(lift_s + _push_s(tracks, lift_s), "ankle")
    end_s = _end_of_push_s(tracks, dip_s - 0.03, dip_s + 0.3) if dip else None
    return TakeOff(dip_s, None) if end_s is None else TakeOff(end_s, "hips")


def _push_s(tracks: Tracks, lift_s: float) -> float:
    """The heel lifts the ankle before the toes leave, which shows if the hips go on gaining upward speed."""
    if (end_s := _end_of_push_s(tracks, lift_s - 0.04, lift_s + 0.25)) is None:
        return 0.0
    gained_m_s = tracks.velocity(end_s, 0, 0.1)[2] - tracks.velocity(lift_s, 0.02, 0.02)[2]
    is_pushed = _TOE_PUSH_S[0] < end_s - lift_s < _TOE_PUSH_S[1] and gained_m_s > _GAINED_M_S
    return end_s - lift_s if is_pushed else 0.0


def _last_dip(tracks: Tracks, top: int) -> int:
    """When the hips were last seen at running height and not yet climbing; failing that, their lowest."""
    first = tracks.step(tracks.times_s[top] - LONGEST_CLIMB_S)
    heights, half = tracks.hips[first : top + 1, 2], 3
    lowest = int(np.nanargmin(heights))
    rises = (heights[2 * half :] - heights[: -2 * half]) / (2 * half * STEP_S)
    dips = np.flatnonzero((heights[half:-half] < heights[lowest] + _RUNNING_M) & (rises < _RUNNING_RISE_M_S))
    return first + (int(dips[-1]) + half if len(dips) else lowest)


def _last_lift_s(tracks: Tracks, ankle: Role, dip_s: float) -> float | None:
    frames_s, points, _ = tracks.cleaned
    near = (np.abs(frames_s - dip_s) < 0.4) & is_seen(points[:, ankle])
    if near.sum() < 6:
        return None
    times_s, heights = frames_s[near], points[near, ankle, 2]
    last = np.flatnonzero(heights < heights.min() + _LIFTED_M)[-1]
    recent = np.flatnonzero((times_s > times_s[last] - 0.2) & (times_s <= times_s[last]))
    grounded = recent[heights[recent] < heights[recent].min() + _GROUNDED_M]
    first = int(times_s.searchsorted(max(times_s[grounded[0]], times_s[grounded[-1]] - 0.1)))
    lifting = slice(max(min(first, grounded[-1] - 1), 0), max(last + 2, grounded[-1] + 3))
    if len(times_s[lifting]) < 4 or last + 1 == len(times_s):
        return None
    lifted_s = times_s[grounded[-1] + 1]
    lift_s = _corner_s(times_s[lifting], heights[lifting], lifted_s)
    span_s = lift_s - _UNSEEN_FOOT_S, max(lift_s + _UNSEEN_FOOT_S, lifted_s)
    sights_s = np.concatenate([span_s[:1], times_s[slice(*times_s.searchsorted(span_s))], span_s[1:]])
    return lift_s if np.diff(sights_s).max() < _UNSEEN_FOOT_S else None


def _corner_s(times_s: Times, heights: Points, latest_s: float) -> float:
    """Where the rise begins, be it sharply or gently, and from a flat or from a trough.

    A threshold would be late by however gently the ankle rises.
    """
    corners_s = np.arange(times_s[0], latest_s, 0.001)
    since_s = times_s - corners_s[:, None]
    before, after = np.maximum(-since_s, 0) * 10, np.maximum(since_s, 0) * 10
    shapes = (before**2, after, after**2), (before**2, after), (before**2, after**2)
    misfits = []
    for shape in shapes:
        weights, misfit = _fits(np.stack([np.ones_like(since_s), *shape], axis=2), heights)
        misfit += len(shape) * _WORTH_A_TERM_M**2
        misfits.append(np.where((weights[:, 1] > -0.005) & (weights[:, 2] > 0), misfit, np.inf))
    return float(corners_s[np.min(misfits, axis=0).argmin()])


def _end_of_push_s(tracks: Tracks, from_s: float, until_s: float) -> float | None:
    """Where the hips pass from the leg's curve to the pole's. None unless they were seen all that while."""
    steps = slice(tracks.step(from_s), tracks.step(until_s))
    times_s, heights = tracks.times_s[steps], tracks.hips[steps, 2]
    if len(times_s) < _FEWEST_STEPS or np.isnan(heights).any():
        return None
    corners_s = times_s[4:-16]
    since_s = (times_s - corners_s[:, None]) * 10
    after = np.maximum(since_s, 0)
    _, misfits = _fits(np.stack([since_s**0, since_s, since_s**2, after, after**2], axis=2), heights)
    return float(corners_s[misfits.argmin()])


def _fits(terms: Points, values: Points) -> tuple[Points, Points]:
    """Least squares for each of [fit, sample, term]: the weights, and the sum of squares that is left."""
    turned = terms.swapaxes(1, 2)
    weights = np.linalg.solve(turned @ terms + 1e-9 * np.eye(terms.shape[2]), turned @ values[:, None])
    return np.asarray(weights[..., 0]), np.square((terms @ weights)[..., 0] - values).sum(axis=1)
