"""A flight from take-off to landing, and whether it was a pole vault."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rigside.judges.vault.takeoff import TakeOff
from rigside.judges.vault.tracks import STEP_S, Tracks, is_seen
from rigside.wire.markers import Points
from rigside_models.levenberg import solve

LONGEST_FALL_S = 1.1
HIGHER_THAN_A_JUMP_M = 1.3

_GRAVITY = 9.81
_FALL_STEPS = round(LONGEST_FALL_S / STEP_S)
_APEX_STEPS, _APEX_WITHIN_S, _TERMS = 70, 0.45, 5
_CLOSE_S = 0.16
_SLOWEST_RUN_M_S, _LEAST_RISE_M, _LEAST_LIFT_M = 2.0, 0.6, 0.2
_INVERTED_M = 0.4
_HIGHER_THAN_A_HANG_M = 2.9


class Apex(NamedTuple):
    time_s: float
    position: Points
    velocity: Points


@dataclass(frozen=True)
class Flight:
    tracks: Tracks
    takeoff: TakeOff
    top: int
    """The step with the highest hips."""

    @cached_property
    def start(self) -> int:
        return min(self.tracks.step(self.takeoff.time_s), self.top)

    @cached_property
    def origin(self) -> Points:
        """The hips at take-off, or as soon after as they were seen."""
        hips = self.tracks.hips[self.start :]
        return np.asarray(hips[is_seen(hips).argmax()])

    @cached_property
    def run_m_s(self) -> Points:
        """The level velocity of the last steps."""
        steps = slice(*(self.tracks.step(self.takeoff.time_s + by_s) for by_s in (-0.5, 0.2)))
        seen = is_seen(self.tracks.hips[steps])
        if seen.sum() < 10:
            return np.zeros(3)
        return np.asarray(
            np.polyfit(STEP_S * np.flatnonzero(seen), self.tracks.hips[steps][seen], 1)[0] * [1, 1, 0]
        )

    @cached_property
    def axes(self) -> Points:
        """Rows that point along the runway, to the athlete's left, and up."""
        x, y, _ = self.run_m_s / np.linalg.norm(self.run_m_s)
        return np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]])

    @cached_property
    def launch_m_s(self) -> Points:
        """From what follows the take-off by a little, as the leg's push ends about there."""
        time_s, shown_by = self.takeoff
        return self.tracks.velocity(time_s, -0.01, 0.11) if shown_by else np.full(3, np.nan)

    @cached_property
    def apex(self) -> Apex | None:
        """A quartic, since the hips leave the parabola as the body pikes. None if the top was not seen."""
        tracks = self.tracks
        since_s = tracks.times_s - tracks.times_s[self.top]
        near = (np.abs(since_s) < _APEX_WITHIN_S) & is_seen(tracks.hips)
        if not near[self.top - 1 : self.top + 2].all():
            return None
        measured = near & tracks.measured[:, :2].all(axis=1)
        sides = (measured & (since_s < 0)).sum(), (measured & (since_s > 0)).sum()
        # Steps at which only one hip was seen serve, unless both were seen close to the top.
        is_close = (measured & (np.abs(since_s) < _CLOSE_S)).any()
        steps = np.flatnonzero(measured if min(sides) > 10 and is_close else near)
        steps = steps[np.abs(since_s[steps]).argsort(kind="stable")[:_APEX_STEPS]]
        if len(steps) < _APEX_STEPS / 3:
            return None
        powers, hips = np.vander(since_s[steps], _TERMS), tracks.hips[steps]
        slopes = np.kron(powers, np.eye(3)).reshape(len(steps), 3, -1)
        curve = solve(
            lambda curve: powers @ curve.reshape(_TERMS, 3) - hips,
            np.linalg.lstsq(powers, hips)[0].ravel(),
            lambda _: slopes,
            reweight=True,
            noise=0.003,
            tolerance=1e-4,
        ).parameters.reshape(_TERMS, 3)
        fine_s = np.arange(since_s[steps].min(), since_s[steps].max(), 0.001)
        positions = np.vander(fine_s, _TERMS) @ curve
        if not 0 < (peak := int(positions[:, 2].argmax())) < len(fine_s) - 1:
            return None
        velocity = (positions[peak + 1] - positions[peak - 1]) / 0.002
        return Apex(float(tracks.times_s[self.top] + fine_s[peak]), positions[peak], velocity)

    @cached_property
    def followed(self) -> int:
        """The step after the last of the fall that was seen without a break."""
        falling = self.tracks.hips[self.top : self.top + _FALL_STEPS]
        return self.top + int(np.append(is_seen(falling), False).argmin())

    @cached_property
    def path(self) -> Points:
        """The hips from `start` until they are down. Past a seen apex, what was not seen is free fall."""
        path = self.tracks.hips[self.start : self.followed]
        if self.apex:
            last = path[-20:][is_seen(path[-20:])]
            since_s = STEP_S * np.arange(1 - len(last), self.top - self.followed + _FALL_STEPS + 1)
            drops = np.outer(since_s**2, [0, 0, _GRAVITY / 2])
            line = np.polyfit(since_s[: len(last)], last + drops[: len(last)], 1)
            path = np.concatenate([path, (np.vander(since_s, 2) @ line - drops)[len(last) :]])
        top = self.top - self.start
        return path[: top + int(np.append(path[top:, 2] < self.origin[2], True).argmax()) + 1]

    @property
    def rise_m(self) -> float:
        return float(self.tracks.hips[self.top, 2] - self.origin[2])

    def is_off_a_pole(self) -> bool:
        """From a run, and higher than the leg alone threw the athlete."""
        thrown_m = np.nan_to_num(self.launch_m_s[2]) ** 2 / (2 * _GRAVITY)
        is_high = self.rise_m > np.clip(thrown_m + _LEAST_LIFT_M, _LEAST_RISE_M, HIGHER_THAN_A_JUMP_M)
        return bool(is_high and np.linalg.norm(self.run_m_s) > _SLOWEST_RUN_M_S)

    def is_swung_up(self) -> bool:
        """In a drill the legs hang. One who comes back to the runway must have been upside down."""
        tracks, climb = self.tracks, slice(self.start, self.top + 1)
        legs_m = np.fmax(
            tracks.ankle[climb, 2], 2 * tracks.knee[climb, 2] - tracks.hips[climb, 2] - _INVERTED_M
        )
        over_hips_m = np.fmax.reduce(legs_m - tracks.hips[climb, 2])
        comes_back = self.apex is not None and self.apex.velocity @ self.axes[0] < 0
        if self.rise_m > _HIGHER_THAN_A_HANG_M or over_hips_m > (_INVERTED_M if comes_back else 0):
            return True
        were_hidden = np.isnan(legs_m).mean() > 0.5
        return bool(were_hidden and not comes_back and self.rise_m > HIGHER_THAN_A_JUMP_M)
