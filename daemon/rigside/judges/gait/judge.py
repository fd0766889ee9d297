"""Publishes each stride as it closes, and a summary of each pass."""

import math
from collections.abc import Set
from statistics import fmean, median

import numpy as np

from rigside.events import Gait, Stride
from rigside.judges.gait.feet import FEET
from rigside.judges.gait.landings import WINDOW_S, Landing, Watcher
from rigside.judges.gait.model import GaitModel
from rigside.judges.gait.norms import MEASURES, Values
from rigside.judges.gait.strides import Measured, Walk
from rigside.judges.mocap.judge import MarkerJudge, Post
from rigside.judges.mocap.motion import Motion, Trail
from rigside.roles import Role

_LOOK_EVERY_S = 0.2
_LONGEST_STEP_S = 2.0
# The first wait is longer, so that a walkway's whole length makes one report.
_FIRST_REPORT_S, _REPORT_EVERY_S = 20.0, 10.0
_ENOUGH_STRIDES = 4
_LEGS_M = (0.2, 1.4)


class GaitJudge(MarkerJudge[GaitModel]):
    MODEL = GaitModel
    _due_s: float
    _report_after_s: float

    def __init__(self, post: Post[GaitModel]) -> None:
        super().__init__(post)
        self._strides: list[Measured] = []
        self._restart()

    @staticmethod
    def lacks(found: Set[Role]) -> list[Role]:
        return [Role(ankle) for heel, ankle, _ in FEET.tolist() if not {heel, ankle} & found]

    def feed(self, motion: Motion) -> None:
        # Looks go by the frames' own times, so it does not matter how they were batched.
        while len(motion.times_s):
            if (now_s := float(motion.times_s[0])) >= self._due_s:
                self._look(now_s)
                self._due_s = now_s + _LOOK_EVERY_S
            times_s, points, unverified = motion
            due = max(int(times_s.searchsorted(self._due_s)), 1)
            self._trail.add(Motion(times_s[:due], points[:due], unverified[:due]))
            self._last_s = float(times_s[due - 1])
            motion = Motion(times_s[due:], points[due:], unverified[due:])

    def settle(self) -> None:
        self._look(math.inf)
        self._restart()

    def _restart(self) -> None:
        self._trail, self._watcher = Trail(WINDOW_S), Watcher(self.post.model.details.timing)
        self._due_s = self._last_s = self._landed_s = -math.inf
        self._end_pass()

    def _look(self, now_s: float) -> None:
        for landing in self._watcher.landings(self._trail.since(self._last_s - WINDOW_S), now_s):
            self._step(landing)
        if now_s - self._landed_s > _LONGEST_STEP_S:
            self._end_pass()

    def _step(self, landing: Landing) -> None:
        self._landed_s = landing.time_s
        if not self._walk.goes_on_with(landing):
            self._end_pass()
        if not (stride := self._walk.add(landing)):
            return
        self._strides.append(stride)
        self.post.emit(
            Stride(
                time_s=round(stride.opening.time_s, 4),
                flags=sorted(stride.flags),
                model=self.post.model.credit,
                side="right" if landing.side else "left",
                length_m=None if stride.travel is None else round(abs(stride.travel), 4),
                duration_s=round(stride.duration_s, 4),
            )
        )
        if landing.time_s - self._strides[0].closing.time_s >= self._report_after_s:
            self._report("ongoing")
            self._report_after_s = _REPORT_EVERY_S

    def _end_pass(self) -> None:
        if self._strides:
            self._report()
        self._walk, self._report_after_s = Walk(), _FIRST_REPORT_S

    def _report(self, *flags: str) -> None:
        strides, self._strides = self._strides, []
        lengths_m = [abs(stride.travel) for stride in strides if stride.travel is not None]
        length_m = fmean(lengths_m) if lengths_m else None
        duration_s = fmean(stride.duration_s for stride in strides)
        belts_m_s = [abs(stride.closing.belt) for stride in strides]
        event = Gait(
            time_s=round(min(stride.opening.time_s for stride in strides), 4),
            flags=[*flags, *sorted({flag for stride in strides for flag in stride.flags})],
            model=self.post.model.credit,
            strides=len(strides),
            stride_length_m=length_m and round(length_m, 4),
            cadence_steps_min=round(120 / duration_s, 2),
            speed_m_s=length_m and round(length_m / duration_s, 3),
            belt_speed_m_s=round(fmean(belts_m_s), 3) if median(belts_m_s) else None,
            leg_length_m=self.post.table.leg_length_m or _leg_length(strides),
            normalised=None,
            z_scores=None,
            verdict=None,
        )
        if len(strides) < _ENOUGH_STRIDES:
            event.flags.append("few_strides")
        self._assess(event)
        self.post.emit(event)

    def _assess(self, event: Gait) -> None:
        model, age_years = self.post.model, self.post.table.age_years
        if age_years is None:
            event.flags.append("no_age")
        elif obstacle := model.details.norms.obstacle(age_years, event.leg_length_m):
            event.flags.append(obstacle)
        elif event.stride_length_m:
            values = np.array([event.stride_length_m, event.cadence_steps_min])
            normalised, z_scores, event.verdict = model.assess(
                values, age_years, event.leg_length_m, event.strides
            )
            event.normalised, event.z_scores = _named(normalised, 3), _named(z_scores, 2)


def _leg_length(strides: list[Measured]) -> float | None:
    """The mean of the two legs."""
    sides: tuple[list[float], list[float]] = [], []
    for landing in (landing for stride in strides for landing in (stride.opening, stride.closing)):
        if landing.leg_length_m and _LEGS_M[0] <= landing.leg_length_m <= _LEGS_M[1]:
            sides[landing.side].append(landing.leg_length_m)
    return round(fmean(median(side) for side in sides if side), 3) if any(sides) else None


def _named(values: Values, digits: int) -> dict[str, float | None]:
    return dict(zip(MEASURES, values.round(digits).tolist(), strict=True))
