"""Counts one person's squats, push-ups and sit-ups, and times each."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from rigside.events import Exercise
from rigside.judges.posture.dips import JOINTS, LINES, LONGEST_S, NEARLY, Series, mean_pose, note
from rigside.judges.posture.exercises import FORMS, Trip
from rigside.skeleton import Bodies

_STEP_S = 1 / 40  # frames that come sooner add nothing
_KEPT = round(LONGEST_S / _STEP_S)
_ROOM = _KEPT + 200
_BRIEFEST_S = 0.12
_LONGEST_UNSEEN_S = 1.5


class Counted(NamedTuple):
    exercise: Exercise
    count: int  # type: ignore[assignment]  # hides tuple.count
    began_s: float
    depth: float | None
    """1 for level thighs, level upper arms or an upright trunk."""
    depth_deg: float | None
    """The bend of the knee or the elbow, or the rise of the trunk, where the view shows it."""
    tempo_s: float
    lowering_s: float
    rising_s: float


class Tally:
    def __init__(self) -> None:
        self._times_s = np.empty(_ROOM)
        self._points = np.empty((_ROOM, JOINTS), np.complex128)
        self._spans = np.empty((_ROOM, len(LINES)))
        self._searched_s = np.full(len(LINES), -np.inf)
        self._frames = 0
        self._due_s = -math.inf
        self._counts: Counter[Exercise] = Counter()

    def feed(self, time_s: float, body: Bodies) -> Counted | None:
        """The repetition that this frame completes, if any."""
        if time_s < self._due_s:
            return None
        if self._frames == _ROOM:
            for history in (self._times_s, self._points, self._spans):
                history[:_KEPT] = history[-_KEPT:]
            self._frames = _KEPT
        now = self._frames
        self._times_s[now], self._frames, self._due_s = time_s, now + 1, time_s + _STEP_S
        span, first = note(body, now, self._times_s, self._points, self._spans, self._searched_s)
        if span < 0:
            return None
        counted = self._judge(span, first + np.flatnonzero(np.isfinite(self._spans[first : now + 1, span])))
        if counted:
            self._searched_s[:] = time_s  # one motion counts once
        return counted

    def _judge(self, span: int, frames: np.ndarray) -> Counted | None:
        form, times_s, points = FORMS[span], self._times_s[frames], self._points[frames]
        shares = self._spans[frames, span] / self._spans[frames[-1], span]
        deepest = int(shares.argmin())
        most, least = shares[:deepest].max(), shares[deepest]
        way = (most - shares) / (most - least)
        # Noise stretches the extremes, so each end is the mean of the frames near it.
        resting, turning = way[:deepest] <= NEARLY / 2, way >= 1 - NEARLY / 2
        left = float(shares[turning].mean() / shares[:deepest][resting].mean())
        set_off, arrived, turned, back = _passings(times_s, way, deepest)
        if (
            left > LINES[span]
            or back - set_off < _BRIEFEST_S
            or np.count_nonzero(way > 0.3) < 2
            or turned - arrived > form.longest_hold_s
            or np.diff(times_s).max() > _LONGEST_UNSEEN_S
        ):
            return None
        rest, turn = (
            mean_pose(points[:deepest], way, 0.0, NEARLY / 2),
            mean_pose(points, way, 1 - NEARLY / 2, 1.0),
        )
        depth = form.depth(Trip(points[times_s >= set_off], rest, turn, left, turned - arrived))
        if depth is None:
            return None

        # A stroke is timed by its middle: its slow ends are lost in noise, and the last is yet to come.
        out_s, back_s = (arrived - set_off) / form.transit, (back - turned) / form.transit
        lead = (1 - form.transit) * 0.6
        tempo_s = back - set_off + lead * (out_s + back_s)
        fit = min(1.0, tempo_s / (out_s + back_s))
        lowering_s, rising_s = (back_s, out_s) if form.exercise == "sit_up" else (out_s, back_s)
        self._counts[form.exercise] += 1
        return Counted(
            form.exercise,
            self._counts[form.exercise],
            round(max(set_off - lead * out_s, float(self._times_s[0])), 3),
            round(depth.share, 2),
            None if depth.degrees is None else round(depth.degrees, 0),
            round(tempo_s, 2),
            round(fit * lowering_s, 2),
            round(fit * rising_s, 2),
        )


def _passings(times_s: Series, way: Series, deepest: int) -> tuple[float, float, float, float]:
    """When the body left its rest, came near the turn, left that, and came near its rest."""

    def passing(before: int, level: float) -> float:
        (start_s, end_s), (start, end) = (
            times_s[before : before + 2].tolist(),
            way[before : before + 2].tolist(),
        )
        return float(start_s + (end_s - start_s) * (level - start) / (end - start))

    near_turn = np.flatnonzero(way > 1 - NEARLY)
    near_rest = np.flatnonzero(way <= NEARLY)
    before, after = near_rest[near_rest < deepest], near_rest[near_rest > deepest]
    near_turn = near_turn[(near_turn > before[-1]) & (near_turn < (after[0] if len(after) else len(way) - 1))]
    return (
        passing(before[-1], NEARLY),
        passing(near_turn[0] - 1, 1 - NEARLY),
        passing(near_turn[-1], 1 - NEARLY),
        passing(after[0] - 1, NEARLY) if len(after) else float(times_s[-1]),
    )
