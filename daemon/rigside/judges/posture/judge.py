"""From the bodies in each frame to events."""

from collections.abc import Callable, Set
from datetime import datetime
from typing import Any

from rigside.config import Camera
from rigside.events import Event, ModelCredit, Posture, Repetition
from rigside.judges.posture.model import NO_GUESS, UNKNOWN, PostureModel
from rigside.judges.posture.people import People, Tracked
from rigside.judges.posture.repetitions import Counted, Tally
from rigside.judges.posture.spotlight import Spotlight
from rigside.judges.posture.steady import UNKNOWN_NAME, Change, SteadyPosture
from rigside.skeleton import Bodies
from rigside.wire.pose_times import PoseTimes

_UNSURE_BELOW = 0.8
_COUNTER = ModelCredit("repetition rules", None)


class PoseJudge:
    def __init__(
        self,
        table: Camera,
        model: tuple[PostureModel, bool],
        times: PoseTimes,
        emit: Callable[[Event], None],
        to_utc: Callable[[float], datetime | None],
    ) -> None:
        """`to_utc` takes a time of the scene."""
        self._rig, self._times, self._emit, self._to_utc = table.name, times, emit, to_utc
        self._people = People(table)
        self._present: dict[int, tuple[SteadyPosture, Tally]] = {}
        self.spotlight = Spotlight()
        self.is_squeezed = False
        """Whether the axes may have been scaled apart, so that no angle can be trusted."""
        self.equip(*model)

    def equip(self, model: PostureModel, is_shipped: bool) -> None:
        self.model, self._model_flags = model, ["untaught"] * is_shipped
        self._names = {UNKNOWN: UNKNOWN_NAME, NO_GUESS: None} | dict(enumerate(model.postures))

    @property
    def present(self) -> Set[int]:
        return self._present.keys()

    def feed(self, bodies: Bodies) -> Tracked:
        time_s = self._times.scene_s
        tracked = self._people.follow(time_s, bodies)
        self._see_off(tracked.gone)
        if self.spotlight.athlete:
            self.spotlight.follow(tracked.ids, {*self._present, *tracked.ids})
        for person, body, guess, confidence in zip(
            tracked.ids, tracked.bodies, *self._guess(tracked.bodies), strict=True
        ):
            if person not in self._present:
                self._present[person] = SteadyPosture(), Tally()
            steady, tally = self._present[person]
            if change := steady.hear(time_s, self._names[guess], confidence, person in tracked.swapped):
                self._announce(person, change)
            if counted := tally.feed(time_s, body):
                if counted.exercise != "squat":
                    self._people.note_floor_work(person)
                self._count(person, counted)
        return tracked

    def judge_still(self, bodies: Bodies, file: str) -> None:
        """A picture by itself, whose people cannot be followed, and are numbered as it lists them."""
        for person, (guess, confidence) in enumerate(zip(*self._guess(bodies), strict=True), 1):
            if guess != NO_GUESS:
                self._announce(
                    person, Change(self._names[guess], self._times.scene_s, confidence), "still", file
                )

    def forget(self) -> None:
        self._see_off(self._people.forget())

    def _guess(self, bodies: Bodies) -> tuple[list[int], list[float]]:
        guesses, confidences = self.model.judge(bodies)
        return guesses.tolist(), confidences.tolist()

    def _see_off(self, gone: list[int]) -> None:
        for person in gone:
            if (state := self._present.pop(person, None)) and state[0].posture:
                self._announce(person, Change(None, self._times.scene_s, 0.0), "gone")

    def _announce(
        self, person: int, change: Change, reason: str | None = None, file: str | None = None
    ) -> None:
        """With no guess there is still an event, or the last posture would seem to hold."""
        is_named = change.posture not in {None, UNKNOWN_NAME}
        reason = reason or (None if change.posture else "too_few_joints")
        flags = [*filter(None, [reason]), *["unsure"] * (is_named and change.confidence < _UNSURE_BELOW)]
        self._emit(
            Posture(
                **self._common(person, change.since_s, flags + self._model_flags),
                model=self.model.credit,
                posture=change.posture or UNKNOWN_NAME,
                confidence=round(change.confidence, 3) if is_named else None,
                file=file,
            )
        )

    def _count(self, person: int, counted: Counted) -> None:
        common = self._common(person, counted.began_s, [])
        is_timed = "untimed" not in common["flags"]
        self._emit(
            Repetition(
                **common,
                model=_COUNTER,
                exercise=counted.exercise,
                count=counted.count,
                depth=counted.depth,
                depth_deg=None if self.is_squeezed else counted.depth_deg,
                tempo_s=counted.tempo_s if is_timed else None,
                lowering_s=counted.lowering_s if is_timed else None,
                rising_s=counted.rising_s if is_timed else None,
            )
        )

    def _common(self, person: int, began_s: float, flags: list[str]) -> dict[str, Any]:
        times = self._times
        doubts = {"untimed": began_s <= times.assumed_until_s, "no_aspect": self.is_squeezed}
        return {
            "rig": self._rig,
            "athlete": self.spotlight.athlete_for(person),
            "person": person,
            "time_s": round(times.stated(began_s), 4) + 0.0,
            "decided_s": round(times.time_s, 4),
            "occurred_at": self._to_utc(began_s),
            "flags": flags + [flag for flag, holds in doubts.items() if holds],
        }
