"""One `[[mocap]]` table at work: it finds the people among the markers, and gives each their judges."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
import numpy as np

from rigside.config import Mocap
from rigside.events import Event, Label, MarkerJudgment
from rigside.judges.mocap.judge import MarkerJudge, Post
from rigside.judges.mocap.kinds import JUDGES
from rigside.judges.mocap.lineup import Lineup
from rigside.judges.mocap.motion import Motion
from rigside.judges.mocap.upright import Upright, shows_up, turning_up
from rigside.judges.model import JudgeModel
from rigside.judges.setup import Setup
from rigside.wire.markers import MarkerFrame

_FEEDS_PER_S = 10  # each costs far more than a frame does, and a judge waits longer than this anyway
_MOST_HELD = 10 * _FEEDS_PER_S
_MOST_WAITING = 500
_MOST_REMEMBERED = 256
_STEEPEST_BAR = 0.25

Models = Mapping[str, tuple[JudgeModel, bool]]
"""For each judge that runs: its model, and whether that is the shipped one."""


class MocapRig:
    def __init__(
        self,
        table: Mocap,
        models: Models,
        *,
        emit: Callable[[Event], None],
        to_utc: Callable[[float], datetime | None],
    ) -> None:
        self.table, self.models, self._emit, self._to_utc = table, models, emit, to_utc
        self.lineup, self.upright = Lineup(table, (), models), Upright()
        self.told_up: str | None = None
        """By the source."""
        self._setup = Setup()
        self._judges: dict[tuple[str | None, str], MarkerJudge[Any]] = {}
        self._judged_up, self._turning = "z", turning_up("z")
        self._waiting: list[MarkerFrame] = []
        self._held: deque[dict[str | None, Motion]] = deque(maxlen=_MOST_HELD)
        self._due_s, self._latest_s = -math.inf, 0.0

    @property
    def up(self) -> str | None:
        return self.table.up or self.told_up or self.upright.up

    def receive(self, frame: MarkerFrame) -> None:
        """Frames go on in blocks that depend on their times alone, so a file is judged as its stream was."""
        if frame.names is not self.lineup.names:
            self._pass_on()
            self.lineup = Lineup(self.table, frame.names, self.models)
            for (subject, kind), judge in self._judges.items():
                if self.lineup.fault or kind not in self.lineup.kinds.get(subject, ()):
                    judge.settle()
            self._brief()
        self._waiting.append(frame)
        self._latest_s = frame.time_s
        if frame.time_s >= self._due_s or len(self._waiting) >= _MOST_WAITING:
            self._due_s = (math.floor(frame.time_s * _FEEDS_PER_S + 0.01) + 0.99) / _FEEDS_PER_S
            self._pass_on()

    @property
    def athletes_subjects(self) -> list[str | None]:
        """The marker sets that could be the athlete. With more than one, none is taken for it."""
        chosen = self._setup.subject
        return [each for each in self.lineup.kinds if chosen is None or chosen == (each or "")]

    def set_up(self, setup: Setup) -> None:
        self._setup = setup
        self._brief()

    def heed(self, label: Label) -> None:
        for judge in self._judges.values():
            judge.heed(label)

    def tell_up(self, up: str | None) -> None:
        if self.told_up:
            self.settle()
            self.forget_axes()
        self.told_up = up

    def forget_axes(self) -> None:
        """The source may have been set up anew."""
        self.upright = Upright()

    def settle(self) -> None:
        """Wait for no more frames: judge what there is."""
        self._pass_on()
        self.upright.decide()
        self._judge_held()
        self._held.clear()
        for judge in self._judges.values():
            judge.settle()
        self._due_s = -math.inf

    def fault(self) -> str | None:
        """Why nothing can be judged."""
        return self.lineup.fault or self.fault_of_axes()

    def fault_of_axes(self) -> str | None:
        stated, told = self.table.up, self.told_up
        shown = self.upright.up if self.upright.is_sure else None
        if leg_m := self.upright.odd_leg_m:
            return (
                f"a hip is {leg_m:.3g} m from its foot; check the file's units or Motive's Scale, and that"
                " the markers are rightly labelled"
            )
        if not self.up and self.lineup.kinds and not any(map(shows_up, self.lineup.people.values())):
            return "feet alone do not show which way is up; set `up`"
        if stated and shown and stated != shown:
            return f'`up` is "{stated}", but the markers show that {shown} is up'
        if stated and told and not shown and stated != told:
            return f'`up` is "{stated}", but Motive says that {told} is up'
        if told and shown and not stated and told != shown:
            return f'Motive says that {told} is up, but the markers show {shown}; if so, set up = "{shown}"'
        if (bar := self.table.bar) and (up := self.up):
            axis = "xyz".index(up[-1])
            if abs(bar[0][axis] - bar[1][axis]) > _STEEPEST_BAR * math.dist(*bar):
                return f"`bar` is not level with {up} up; give its ends in the markers' own axes"
        return None

    def _pass_on(self) -> None:
        frames, self._waiting = self._waiting, []
        if not frames or self.lineup.fault:
            return
        motions = self.lineup.motions(frames)
        if (elapsed_s := frames[-1].time_s - frames[0].time_s) > 0:
            for motion in motions.values():
                self.upright.glance(motion.points[0].tolist(), motion.points[-1].tolist(), elapsed_s)
        self._held.append(motions)
        self._judge_held()

    def _judge_held(self) -> None:
        """Until it is clear which way is up, the frames wait."""
        if self.fault_of_axes():
            self._judges.clear()
            return
        if not (up := self.up):
            return
        if up != self._judged_up:
            self._judges.clear()
            self._judged_up, self._turning = up, turning_up(up)
        while self._held:
            for subject, motion in self._held.popleft().items():
                turned = motion._replace(points=motion.points @ self._turning)
                for kind in self.lineup.kinds.get(subject, ()):
                    (self._judges.get((subject, kind)) or self._appoint(subject, kind)).feed(turned)

    def _appoint(self, subject: str | None, kind: str) -> MarkerJudge[Any]:
        if len(self._judges) >= _MOST_REMEMBERED:
            del self._judges[next(key for key in self._judges if key[0] not in self.lineup.kinds)]
        self._judges[subject, kind] = judge = JUDGES[kind](self._post(subject, kind))
        return judge

    def _brief(self) -> None:
        for (subject, kind), judge in self._judges.items():
            judge.brief(self._post(subject, kind))

    def _post(self, subject: str | None, kind: str) -> Post[Any]:
        setup, table = self._setup, self.table
        if athlete := setup.athlete if self.athletes_subjects == [subject] else None:
            table = msgspec.structs.replace(table, age_years=setup.age_years, leg_length_m=setup.leg_length_m)
        bar = np.array(table.bar) @ self._turning if table.bar else None
        if bar is not None and setup.bar_height_m:
            bar[:, 2] = setup.bar_height_m
        publish = partial(self._publish, subject, athlete)
        return Post(table, subject, *self.models[kind], bar, publish, athlete, setup.bar_shift_m)

    def _publish(self, subject: str | None, athlete: str | None, judgment: MarkerJudgment) -> None:
        judgment.rig, judgment.subject, judgment.decided_s = self.table.name, subject, self._latest_s
        judgment.athlete = athlete
        judgment.occurred_at = self._to_utc(judgment.time_s)
        self._emit(judgment)
