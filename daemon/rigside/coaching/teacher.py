"""Holds a lesson on a live rig: records it, has it trained in another process, and installs the model."""

import asyncio
import copy
import logging
import os
import sys
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from rigside.coaching import notebook
from rigside.coaching.installing import Installed, install_model, table_of
from rigside.coaching.lesson import FEWEST_PER_ZONE, Lesson, Outcome
from rigside.coaching.notebook import Take
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent
from rigside.events import Event, Health, Strike
from rigside.judges.strike.rig import TargetRig

Phase = Literal["collecting", "paused", "training", "trained", "installed"]

_LEAST_ACCURACY = 0.6
# With nobody following the prompts, strikes would be given the wrong zones.
_UNWATCHED_S, _IDLE_S = 30.0, 600.0
log = logging.getLogger(__name__)


class Status(msgspec.Struct):
    rig: str
    phase: Phase
    zones: list[str]
    counts: list[int]
    per_zone: int
    zone: int | None
    folder: str
    revision: int
    notes: list[tuple[int, str]]
    """The latest things that happened, each with the revision that it made."""
    outcome: Outcome | None
    objection: str | None
    installed: Installed | None


class Teacher:
    def __init__(self, driver: Driver, rig: TargetRig, folder: Path, lesson: Lesson) -> None:
        self._driver, self._rig, self.folder, self.lesson = driver, rig, folder, lesson
        self.phase: Phase = "paused"
        self._take: Take | None = None
        self._outcome: Outcome | None = None
        self._objection: str | None = None
        self._installed: Installed | None = None
        self._notes: deque[tuple[int, str]] = deque(maxlen=100)
        self._revision, self._news = 0, asyncio.Event()
        self._unsaved: set[str] = set()
        self._disk = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._training: asyncio.Task[None] | None = None
        self._alarms: dict[float, asyncio.TimerHandle] = {}

    async def status(self, after: int = -1, wait_s: float = 0) -> Status:
        """Waits, for so long at most, until there is a revision after this one."""
        self._pause_in(_UNWATCHED_S, "nobody was following the lesson")
        if self._revision <= after:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), wait_s)
        lesson = self.lesson
        return Status(
            *(self._rig.name, self.phase, lesson.zones, lesson.counts, lesson.per_zone, lesson.zone),
            *(str(self.folder), self._revision, [note for note in self._notes if note[0] > after]),
            *(self._outcome, self._objection, self._installed),
        )

    async def resume(self) -> None:
        if self.phase == "collecting":
            return None
        await self._stop_training()
        if self.lesson.zone is None:
            return self.train()
        self._take = await asyncio.to_thread(
            Take, self.folder, self._rig, table_of(self._driver, self._rig).source
        )
        self._rig.tap(self._take.add)
        self._driver.followers[self._rig.name] = self._hear
        self._enter("collecting")
        self._pause_in(_IDLE_S, "no strike has come for ten minutes")
        return await self._save()

    async def pause(self, why: str | None = None) -> None:
        if self.phase == "collecting":
            take = self._stop_collecting()
            self._enter("paused", why and f"Paused: {why}.")
            await self._save(take)

    async def undo(self) -> None:
        if self.phase == "installed" or not (undone := self.lesson.undo()):
            raise InputError("there is no strike to take back")
        self._unsaved.add(undone.take)
        self._note(f"Took back the last strike of {self.lesson.zones[undone.zone - 1]}.")
        await (self._save() if self.phase in {"collecting", "paused"} else self.resume())

    def train(self) -> None:
        if min(self.lesson.counts) < FEWEST_PER_ZONE:
            raise InputError(f"each zone needs {FEWEST_PER_ZONE} strikes before training")
        if self.phase in {"collecting", "paused"}:
            self._training = asyncio.create_task(self._train(self._stop_collecting()))
            self._enter("training")

    async def install(self, *, force: bool) -> None:
        if (self.phase != "trained" and not (self.phase == "training" and not force)) or not self._outcome:
            raise InputError("there is no trained model to install")
        content = await asyncio.to_thread(Path(self._outcome.model).read_bytes)
        self._installed = await install_model(self._driver, self._rig, content, force=force)
        self.lesson.finished, self._objection = True, None
        await self._save()
        self._enter("installed")

    async def close(self) -> None:
        await self._stop_training()
        await self.pause()
        await asyncio.gather(*self._tasks)
        for alarm in self._alarms.values():
            alarm.cancel()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Health):
            self._note(f"The rig is {event.state}{f': {event.cause}' if event.cause else ''}.")
        elif isinstance(event, Strike) and self._take:
            if not self._take.holds(event.boot, event.time_s):
                return self._note("Not counted: it came before the recording had begun.")
            self._note(self.lesson.hear(event, self._take.name))
            self._unsaved.add(self._take.name)
            self._pause_in(_IDLE_S, "no strike has come for ten minutes")
            self._soon(self._save())
            if self.lesson.zone is None:
                self.train()
        return None

    async def _train(self, take: Take | None) -> None:
        await asyncio.shield(self._soon(self._save(take)))
        try:
            self._outcome = outcome = await _trained(self.folder, self._rig.name)
            if outcome.accuracy < max(outcome.accuracy_before, _LEAST_ACCURACY):
                worse = outcome.accuracy < outcome.accuracy_before
                raise NeedsConsent("it is worse than the model in use" if worse else "it is wrong too often")
            await asyncio.shield(self._soon(self.install(force=False)))
        except NeedsConsent as objection:
            self._objection = str(objection)
            self._enter("trained")
        except (InputError, OSError) as error:
            self._enter("paused", f"Training failed: {error}")

    async def _stop_training(self) -> None:
        if self._training:
            self._training.cancel()
            await asyncio.wait([self._training])
        self._training = self._outcome = self._objection = None

    def _stop_collecting(self) -> Take | None:
        self._rig.tap(None)
        self._driver.followers.pop(self._rig.name, None)
        take, self._take = self._take, None
        return take

    async def _save(self, ended: Take | None = None) -> None:
        async with self._disk:
            takes, self._unsaved = self._unsaved, set()
            lesson = copy.copy(self.lesson)
            lesson.strikes = lesson.strikes.copy()
            try:
                if ended:
                    await asyncio.to_thread(ended.close)
                await asyncio.to_thread(notebook.write, self.folder, lesson, takes)
            except OSError as error:
                self._unsaved |= takes
                self._note(f"Cannot save the lesson in {self.folder}: {error.strerror}.")

    def _pause_in(self, seconds: float, why: str) -> None:
        if alarm := self._alarms.get(seconds):
            alarm.cancel()
        self._alarms[seconds] = asyncio.get_running_loop().call_later(
            seconds, lambda: self._soon(self.pause(why))
        )

    def _soon(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _enter(self, phase: Phase, note: str | None = None) -> None:
        self.phase = phase
        self._note(note)

    def _note(self, text: str | None) -> None:
        self._revision += 1
        if text:
            self._notes.append((self._revision, text))
        self._news.set()
        self._news = asyncio.Event()


async def _trained(folder: Path, rig: str) -> Outcome:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "rigside.training.homework", folder, rig),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    try:
        printed, complaints = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        lines = complaints.decode(errors="replace").splitlines() or [
            f"it ended with status {child.returncode}"
        ]
        log.warning("training for %s failed: %s", rig, "\n".join(lines))
        raise InputError(lines[-1])
    return msgspec.json.decode(printed, type=Outcome)
