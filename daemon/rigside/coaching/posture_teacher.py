"""The lesson of a camera: its athlete holds each posture a few times."""

import asyncio
import math
from pathlib import Path
from typing import Any

import msgspec

from rigside.coaching import notebook
from rigside.coaching.posing import Obstacle, Posing, Stage
from rigside.coaching.posture_lesson import (
    FEWEST_HOLDS,
    CountdownSeconds,
    HoldSeconds,
    PerPosture,
    PostureLesson,
)
from rigside.coaching.teacher import Status, Teacher, Wish
from rigside.driver import Driver
from rigside.judges.posture.model import posture_name
from rigside.judges.posture.people import Tracked
from rigside.judges.posture.rig import CameraRig


class PostureWish(Wish):
    postures: list[str] | None = None
    per_posture: PerPosture | None = None
    hold_s: HoldSeconds | None = None
    countdown_s: CountdownSeconds | None = None
    only: bool | None = None

    @property
    def names(self) -> list[str] | None:
        return [posture_name(name) for name in self.postures] if self.postures else None


class PostureStatus(Status):
    postures: list[str]
    per_posture: int
    posture: int | None
    only: bool
    stage: Stage | None = None
    left_s: int | None = None
    waiting_for: Obstacle | None = None
    person: int | None = None


class PostureTeacher(Teacher[CameraRig, PostureLesson]):
    TOPIC, PIECE, FEWEST, WISH, LESSON = "posture", "hold", FEWEST_HOLDS, PostureWish, PostureLesson

    def __init__(self, driver: Driver, rig: CameraRig, folder: Path, lesson: PostureLesson) -> None:
        super().__init__(driver, rig, folder, lesson)
        self._posing = Posing(lesson)

    @classmethod
    def _new_lesson(cls, rig: CameraRig, names: list[str] | None) -> PostureLesson:
        return PostureLesson(names or [])

    @property
    def _may_forget(self) -> bool:
        return self.lesson.only

    def _status(self, **common: Any) -> PostureStatus:
        lesson, cue = self.lesson, self._cue() if self.phase == "collecting" else {}
        return PostureStatus(lesson.postures, lesson.per_posture, lesson.due, lesson.only, **cue, **common)

    def _cue(self) -> dict[str, Any]:
        posing = self._posing
        return {
            "stage": posing.stage,
            "left_s": math.ceil(posing.left_s),
            "waiting_for": posing.obstacle,
            "person": posing.athlete.id,
        }

    async def _attend(self) -> None:
        self._rig.tap = self._see
        report = self._driver.core.review.reports.get(self._rig.name)
        if report and report.state != "ok":
            self._note_health(report.state, ", ".join(report.causes.values()))
        elif not self._rig.frames:
            self._note("No frame has come yet.")

    def _look_away(self) -> None:
        self._rig.tap = None

    def _see(self, time_s: float, tracked: Tracked) -> None:
        cue, holds = self._cue(), len(self.lesson.holds)
        if setup := self._driver.core.floor.setups.get(self._rig.name):
            self._posing.athlete.chosen = setup.person
        said = self._posing.see(time_s, tracked)
        if said or self._cue() != cue:
            self._note(said)
        if len(self.lesson.holds) > holds:
            self._go_on()

    def _take_back(self) -> str | None:
        if not self.lesson.holds:
            return None
        undone = self.lesson.holds.pop()
        self._posing.count_down()
        return undone.posture

    async def _write(self) -> None:
        lesson = msgspec.structs.replace(self.lesson, holds=self.lesson.holds.copy())
        await asyncio.to_thread(notebook.write_postures, self.folder, lesson, self._rig.model.content)
