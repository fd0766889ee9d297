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
from rigside.coaching.lesson import FEWEST_PER_ZONE, Lesson, Outcome, Shortfall
from rigside.coaching.notebook import Take
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent
from rigside.events import Event, Health, Strike
from rigside.judges.strike.rig import TargetRig

Phase = Literal["collecting", "paused", "training", "trained", "installed"]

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
        await self._stop_training()
        if self.lesson.zone is None:
            self._begin_training()
        elif self.phase != "collecting":
            await self._collect()

    async def pause(self, why: str | None = None) -> None:
        if self.phase == "collecting":
            take = self._stop_collecting()
            self._enter("paused", why and f"Paused: {why}.")
            await self._save(take)

    async def undo(self) -> None:
        was_over = self.phase in {"training", "trained"}
        await self._stop_training()
        if self.phase == "installed" or not (undone := self.lesson.undo()):
            raise InputError("there is no strike to take back")
        self._unsaved.add(undone.take)
        if was_over:
            await self.resume()
        self._note(f"Took back the last strike of {self.lesson.zones[undone.zone - 1]}.")
        await self._save()

    def train(self) -> None:
        if min(self.lesson.counts) < FEWEST_PER_ZONE:
            raise InputError(f"each zone needs {FEWEST_PER_ZONE} strikes before training")
        if self.phase in {"collecting", "paused"}:
            self._begin_training()

    async def insist(self) -> None:
        """Install the model in spite of the objection to it."""
        if self.phase != "trained" or not self._outcome:
            raise InputError("there is no trained model to install")
        await self._install(self._outcome, force=True)

    async def close(self) -> None:
        await self._stop_training()
        await self.pause()
        if self.phase == "training":
            self._enter("paused", "Paused: the lesson was closed.")
        await asyncio.gather(*self._tasks)
        for alarm in self._alarms.values():
            alarm.cancel()

    async def _collect(self) -> None:
        source = table_of(self._driver, self._rig).source
        self._take = await asyncio.to_thread(Take, self.folder, self._rig, source)
        self._rig.tap(self._take.add)
        self._driver.followers[self._rig.name] = self._hear
        self._enter("collecting")
        for sensor, fault in self._rig.sensors.faults().items():
            self._note(f"Sensor {sensor} {fault}.")
        self._pause_in(_IDLE_S, "no strike has come for ten minutes")
        await self._save()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Health):
            self._note(f"The rig is {event.state}{f': {event.cause}' if event.cause else ''}.")
        elif isinstance(event, Strike) and self._take:
            self._pause_in(_IDLE_S, "no strike has come for ten minutes")
            if not self._take.holds(event.boot, event.time_s):
                self._note("Not counted: it came before the recording had begun.")
            elif not self._rig.sensors.all_usable:  # a mount that was moved on purpose is the reason to teach
                faults = [f"sensor {sensor} {fault}" for sensor, fault in self._rig.sensors.faults().items()]
                self._note(f"Not counted: {next(iter(faults), 'a sensor has just jumped')}.")
            else:
                self._count(event, self._take)

    def _count(self, strike: Strike, take: Take) -> None:
        self._note(self.lesson.hear(strike, take.name))
        self._unsaved.add(take.name)
        self._soon(self._save())
        if self.lesson.zone is None:
            self.train()

    def _begin_training(self) -> None:
        saving = self._soon(self._save(self._stop_collecting()))
        self._training = asyncio.create_task(self._train(saving))
        self._enter("training")

    async def _train(self, saving: asyncio.Task[None]) -> None:
        await asyncio.shield(saving)
        try:
            result = await _trained(self.folder, self._rig.name)
            await asyncio.shield(self._soon(self._act_on(result)))
        except InputError as error:
            self._enter("paused", f"Training failed: {error}")

    async def _act_on(self, result: Outcome | Shortfall) -> None:
        try:
            if isinstance(result, Outcome):
                self._outcome = result
                await self._install(result, force=False)
            else:
                self.lesson.strikes = [each for each in self.lesson.strikes if each not in result.missing]
                self._unsaved |= {each.take for each in result.missing}
                self._note(f"{len(result.missing)} strikes never reached the disk, and are needed again.")
                await self._collect()
        except NeedsConsent as objection:
            self._objection = str(objection)
            self._enter("trained")
        except (InputError, OSError) as error:
            self._enter("paused", f"Cannot go on: {error}")

    async def _install(self, outcome: Outcome, *, force: bool) -> None:
        content = await asyncio.to_thread(Path(outcome.model).read_bytes)
        self._installed = await install_model(
            self._driver, self._rig, content, force=force, rival_accuracy=outcome.accuracy_before
        )
        self.lesson.finished, self._objection = True, None
        await self._save()
        self._enter("installed")

    async def _stop_training(self) -> None:
        if self._training:
            self._training.cancel()
            await asyncio.wait([self._training, *self._tasks])
        if self.phase in {"training", "trained"}:
            self._outcome = self._objection = None
        self._training = None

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


async def _trained(folder: Path, rig: str) -> Outcome | Shortfall:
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
    result: Outcome | Shortfall = msgspec.json.decode(printed, type=Outcome | Shortfall)
    return result
