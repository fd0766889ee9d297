"""A vaulter's markers, rid of glitches and put on an even clock."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rigside.judges.mocap.motion import Motion, bridged
from rigside.roles import Role
from rigside.wire.markers import Points, Times

STEP_S = 0.005
NEEDED = Role.LEFT_HIP, Role.RIGHT_HIP, Role.LEFT_KNEE, Role.LEFT_ANKLE

_HIP_GAP_S, _LEG_GAP_S = 0.3, 0.2
_GLITCH_S, _GHOST_S = 0.08, 0.25
_LEAST_JUMP_M, _JUMP_NOISES, _FASTEST_LIMB_M_S2 = 0.02, 5, 60
_MISSED_FRAME = 1.6

Mask = NDArray[np.bool_]


class Tracks(NamedTuple):
    """Positions are [step, axis], and NaN in a gap that is too long to bridge."""

    times_s: Times
    hips: Points
    """Their midpoint."""
    left_hip: Points
    knee: Points
    ankle: Points
    measured: Mask
    """[step, marker of `NEEDED`]: not bridged."""
    cleaned: Motion

    @classmethod
    def of(cls, motion: Motion) -> Self:
        frames_s, points = motion.times_s, motion.points.copy()
        frame_s = float(np.median(np.diff(frames_s)))
        for role in *NEEDED, Role.RIGHT_ANKLE:
            points[_glitches(frames_s, points[:, role], frame_s), role] = np.nan
        times_s = np.arange(frames_s[0], frames_s[-1], STEP_S)
        left, right, knee, ankle = (
            bridged(frames_s, points[:, role], times_s, _HIP_GAP_S if role in NEEDED[:2] else _LEG_GAP_S)
            for role in NEEDED
        )
        gaps_s = [_gaps_s(frames_s[is_seen(points[:, role])], times_s) for role in NEEDED]
        measured = np.column_stack(gaps_s) < _MISSED_FRAME * frame_s
        # The line between the hips changes slowly, so one of them shows the other better than a bridge does.
        has_left, has_right = measured[:, :2].T & [is_seen(left), is_seen(right)]
        if (both := has_left & has_right).any():
            across = np.transpose(
                [np.interp(times_s, times_s[both], each) for each in (left - right)[both].T]
            )
            left = np.where((~has_left & has_right | ~is_seen(left))[:, None], right + across, left)
            right = np.where((~has_right & has_left | ~is_seen(right))[:, None], left - across, right)
        return cls(times_s, (left + right) / 2, left, knee, ankle, measured, motion._replace(points=points))

    def step(self, time_s: float) -> int:
        return int(np.clip(round((time_s - self.times_s[0]) / STEP_S), 0, len(self.times_s) - 1))

    def velocity(self, time_s: float, before_s: float = 0.07, after_s: float = 0.07) -> Points:
        """Of the hips. NaN unless most of that while was seen."""
        steps = slice(self.step(time_s - before_s), self.step(time_s + after_s) + 1)
        seen = is_seen(self.hips[steps])
        if seen.sum() * STEP_S < 0.75 * (before_s + after_s):
            return np.full(3, np.nan)
        return np.asarray(
            np.polyfit(self.times_s[steps][seen] - time_s, self.hips[steps][seen], 2)[1], np.float64
        )


def is_seen(track: Points) -> Mask:
    return np.asarray(~np.isnan(track[:, 0]))


def running_median(values: Points) -> Points:
    """Over five of [sample, axis]."""
    padded = np.pad(values, ((2, 2), (0, 0)), "reflect")
    return np.sort(sliding_window_view(padded, 5, axis=0))[..., 2]


def _gaps_s(sights_s: Times, at_s: Times) -> Times:
    """From the sight before each of these times to the one after."""
    sights_s = np.concatenate([[-np.inf], sights_s, [np.inf]])
    after = sights_s.searchsorted(at_s, "right")
    return np.asarray(sights_s[after] - sights_s[after - 1])


def _glitches(times_s: Times, track: Points, frame_s: float) -> NDArray[np.intp]:
    """The frames of each short stretch that the marker jumped into or out of."""
    frames = np.flatnonzero(is_seen(track))
    if len(frames) < 6:
        return frames[:0]
    times_s = times_s[frames]
    spans_s = np.diff(times_s)
    velocities = np.diff(track[frames], axis=0) / spans_s[:, None]
    jumps = (velocities - running_median(velocities)) * spans_s[:, None]
    jumps_m = np.linalg.norm(jumps, axis=1)
    jumped = jumps_m > _LEAST_JUMP_M + _JUMP_NOISES * np.median(jumps_m) + _FASTEST_LIMB_M_S2 * spans_s**2
    cuts = np.flatnonzero(jumped | (spans_s > 2.5 * frame_s))
    firsts, lasts = np.append(0, cuts + 1), np.append(cuts, len(frames) - 1)
    edges = np.pad(jumps[cuts] * jumped[cuts, None], ((1, 1), (0, 0)))
    into, out = edges[:-1], edges[1:]
    # A limb that is flung goes on the way it went, where a glitch comes back.
    back, lengths_s = (into * out).sum(axis=1), times_s[lasts] - times_s[firsts]
    wrong = (into - out).any(axis=1) & (back <= 0) & (lengths_s < _GLITCH_S)
    # A longer one must be left the way it was entered, and be shorter than what lies on either side.
    beside_s = np.pad(lengths_s, 1)
    wrong |= (back < 0) & (lengths_s < np.minimum(beside_s[:-2], beside_s[2:]).clip(max=_GHOST_S))
    return np.asarray(frames[wrong.repeat(lasts - firsts + 1)])
