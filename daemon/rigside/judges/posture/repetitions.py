"""Counts one person's squats, push-ups and sit-ups, and times each."""

import math
from collections import Counter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rigside.events import Exercise
from rigside.judges.posture.dips import (
    JOINTS,
    LINES,
    LONGEST_S,
    MEMORY,
    NEARLY,
    Series,
    mean_pose,
    note,
    rests,
)
from rigside.judges.posture.exercises import FORMS, Depth, Form, Trip
from rigside.skeleton import Bodies

_STEP_S = 1 / 40  # frames that come sooner add nothing
_KEPT = round(LONGEST_S / _STEP_S)
_ROOM = _KEPT + 200
_BRIEFEST_TRANSIT_S = 0.05  # any quicker is the estimator's glitch
_NEAR_REST = 0.6  # of a stroke's two slow ends, the share that the one at rest takes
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


class _Passings(NamedTuple):
    """When the body left its rest, came near the turn, left that, and came near its rest."""

    set_off_s: float
    arrived_s: float
    turned_s: float
    back_s: float

    @classmethod
    def of(cls, times_s: Series, way: Series, deepest: int) -> Self:
        """`way` goes from 0 at rest to 1 at the turn, and back."""

        def passing(frame: int, level: float) -> float:
            share = (level - way[frame]) / (way[frame + 1] - way[frame])
            return float(times_s[frame] + share * (times_s[frame + 1] - times_s[frame]))

        home = max(NEARLY, float(way[-1]))
        left = int(np.flatnonzero(way[:deepest] <= NEARLY)[-1])
        back = deepest + int(np.argmax(way[deepest:] <= home))
        near_turn = left + np.flatnonzero(way[left:back] > 1 - NEARLY)
        return cls(
            passing(left, NEARLY),
            passing(near_turn[0] - 1, 1 - NEARLY),
            passing(near_turn[-1], 1 - NEARLY),
            passing(back - 1, home),
        )

    @property
    def held_s(self) -> float:
        return self.turned_s - self.arrived_s


class Tally:
    def __init__(self) -> None:
        self._times_s = np.empty(_ROOM)
        self._points = np.empty((_ROOM, JOINTS), np.complex128)
        self._spans = np.empty((_ROOM, len(LINES)))
        self._memory = np.zeros((len(LINES), MEMORY))
        self._frames = 0
        self._due_s = self._counted_s = -math.inf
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
        span, first = note(body, now, self._times_s, self._points, self._spans, self._memory, self._counted_s)
        if span < 0:
            return None
        counted = self._judge(span, first + np.flatnonzero(np.isfinite(self._spans[first : now + 1, span])))
        if counted:
            self._counted_s = time_s  # one motion counts once
        return counted

    def _judge(self, span: int, frames: NDArray[np.intp]) -> Counted | None:
        form, times_s, points = FORMS[span], self._times_s[frames], self._points[frames]
        shares = self._spans[frames, span] / self._spans[frames[-1], span]
        deepest = int(shares.argmin())
        most = shares[:deepest].max()
        way = (most - shares) / (most - shares[deepest])
        # Noise stretches the extremes, so each end is the mean of the frames near it.
        resting, turning = np.flatnonzero(way[:deepest] <= NEARLY / 2), np.flatnonzero(way >= 1 - NEARLY / 2)
        left = float(shares[turning].sum() / len(turning) / (shares[resting].sum() / len(resting)))
        if left > LINES[span] or not rests(rest := mean_pose(points, resting), span):
            return None
        passed = _Passings.of(times_s, way, deepest)
        if (
            min(passed.arrived_s - passed.set_off_s, passed.back_s - passed.turned_s) < _BRIEFEST_TRANSIT_S
            or np.count_nonzero(way > 0.3) < 2
            or passed.held_s > form.longest_hold_s
            or np.diff(times_s).max() > _LONGEST_UNSEEN_S
        ):
            return None
        trip = Trip(
            points[times_s >= passed.set_off_s], rest, mean_pose(points, turning), left, passed.held_s
        )
        depth = form.depth(trip) if trip.comes_back() else None
        return self._count(form, depth, passed) if depth else None

    def _count(self, form: Form, depth: Depth, passed: _Passings) -> Counted:
        # A stroke is timed by its middle: its slow ends are lost in noise, and the last is yet to come.
        out_s = (passed.arrived_s - passed.set_off_s) / form.transit
        home_s = (passed.back_s - passed.turned_s) / form.transit
        near_rest = (1 - form.transit) * _NEAR_REST
        tempo_s = passed.back_s - passed.set_off_s + near_rest * (out_s + home_s)
        fit = min(1.0, tempo_s / (out_s + home_s))
        lowering_s, rising_s = (home_s, out_s) if form.exercise == "sit_up" else (out_s, home_s)
        self._counts[form.exercise] += 1
        return Counted(
            form.exercise,
            self._counts[form.exercise],
            round(max(passed.set_off_s - near_rest * out_s, float(self._times_s[0])), 3),
            round(depth.share, 2),
            None if depth.degrees is None else round(depth.degrees, 0),
            round(tempo_s, 2),
            round(fit * lowering_s, 2),
            round(fit * rising_s, 2),
        )
