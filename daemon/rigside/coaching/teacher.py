"""Holds a lesson on a live rig: records it, has it trained in another process, and installs the model."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import msgspec

from rigside.coaching import notebook
from rigside.coaching.installing import Installed, Rig, install_model
from rigside.coaching.lesson import Outcome, Shortfall
from rigside.coaching.notebook import AnyLesson
from rigside.coaching.posture_lesson import PostureOutcome
from rigside.coaching.trainer import Result, trained
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent
from rigside.events import Event, Health

AnyRig = TypeVar("AnyRig", bound=Rig)
Closing = Callable[[], None]
"""Waits for the disk."""
Phase = Literal["collecting", "paused", "training", "trained", "installed"]

# With nobody following the prompts, what the rig senses would be given the wrong names.
_CUT_OFF_S, _UNWATCHED_S, _IDLE_S = 3.0, 30.0, 600.0


class Wish(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What is asked of a lesson. Each setting that is given replaces the lesson's own of that name."""

    fresh: bool = False

    @property
    def names(self) -> list[str] | None:
        raise NotImplementedError


class Status(msgspec.Struct, kw_only=True):
    rig: str
    phase: Phase
    counts: list[int]
    folder: str
    revision: int
    notes: list[tuple[int, str]]
    """The latest things that happened, each with the revision that it made."""
    outcome: Outcome | PostureOutcome | None
    objection: str | None
    installed: Installed | None


class Teacher(ABC, Generic[AnyRig, AnyLesson]):
    """All that does not depend on what is taught."""

    TOPIC: ClassVar[str]
    PIECE: ClassVar[str]
    """What it collects, at least `FEWEST` times for each zone or posture."""
    FEWEST: ClassVar[int]
    WISH: ClassVar[type[Wish]]
    LESSON: type[AnyLesson]

    def __init__(self, driver: Driver, rig: AnyRig, folder: Path, lesson: AnyLesson) -> None:
        self._driver, self._rig, self.folder, self.lesson = driver, rig, folder, lesson
        self.phase: Phase = "paused"
        self._outcome: Outcome | PostureOutcome | None = None
        self._objection: str | None = None
        self._installed: Installed | None = None
        self._notes: deque[tuple[int, str]] = deque(maxlen=100)
        self._revision, self._news = 0, asyncio.Event()
        self._disk = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._training: asyncio.Task[None] | None = None
        self._alarms: dict[float, asyncio.TimerHandle] = {}

    @classmethod
    async def open(cls, driver: Driver, rig: AnyRig, wish: Wish, last: "Teacher[Any, Any] | None") -> Self:
        """For the rig's unfinished lesson, if it has one with these names, and otherwise for a new one."""
        config = driver.core.loadout.config
        try:
            # A wish that cannot be met leaves the last lesson running.
            new = cls._new_lesson(rig, wish.names) if wish.names or wish.fresh else None
            if last:
                await last.close()
            found = None if wish.fresh else await cls._unfinished(driver, rig, wish.names)
            folder, lesson = found or (
                notebook.new_folder(config, rig.name),
                new or cls._new_lesson(rig, None),
            )
        except ValueError as error:
            raise InputError(str(error)) from None
        for key, value in msgspec.structs.asdict(wish).items():
            if value is not None and key not in {"fresh", f"{cls.TOPIC}s"}:
                setattr(lesson, key, value)
        return cls(driver, rig, folder, lesson)

    @classmethod
    async def left_unfinished(cls, driver: Driver, rig: AnyRig) -> Self | None:
        """By an earlier run. It is paused."""
        found = await cls._unfinished(driver, rig, None)
        return cls(driver, rig, *found) if found else None

    @classmethod
    async def _unfinished(
        cls, driver: Driver, rig: AnyRig, names: list[str] | None
    ) -> tuple[Path, AnyLesson] | None:
        search = driver.core.loadout.config, rig.name, cls.LESSON, names
        return await asyncio.to_thread(lambda: notebook.unfinished(*search))

    async def status(self, after: int = -1, wait_s: float = 0) -> Status:
        """Waits, for so long at most, until there is a revision after this one."""
        self._pause_in(_UNWATCHED_S, "nobody was following the lesson")
        if self._revision <= after:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), wait_s)
        return self._status(
            rig=self._rig.name,
            phase=self.phase,
            counts=self.lesson.counts,
            folder=str(self.folder),
            revision=self._revision,
            notes=[note for note in self._notes if note[0] > after],
            outcome=self._outcome,
            objection=self._objection,
            installed=self._installed,
        )

    def expect_follower(self) -> None:
        """For one who asks often: a silence means that the prompts are no longer being read."""
        self._pause_in(_CUT_OFF_S, "whoever followed the lesson was cut off")

    async def resume(self) -> None:
        await self._stop_training()
        if self.lesson.due is None:
            self._begin_training()
        elif self.phase != "collecting":
            await self._collect()

    async def pause(self, why: str | None = None) -> None:
        if self.phase == "collecting":
            closing = self._stop_collecting()
            self._enter("paused", why and f"Paused: {why}.")
            await self._save(closing)

    async def undo(self) -> None:
        was_over = self.phase in {"training", "trained"}
        await self._stop_training()
        if self.phase == "installed" or not (name := self._take_back()):
            raise InputError(f"there is no {self.PIECE} to take back")
        if was_over:
            await self.resume()
        self._note(f"Took back the last {self.PIECE} of {name}.")
        await self._save()

    def train(self) -> None:
        if min(self.lesson.counts) < self.FEWEST:
            raise InputError(f"each {self.TOPIC} needs {self.FEWEST} {self.PIECE}s before training")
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

    @classmethod
    @abstractmethod
    def _new_lesson(cls, rig: AnyRig, names: list[str] | None) -> AnyLesson:
        """Raises ValueError for names that will not do."""

    @abstractmethod
    def _status(self, **common: Any) -> Status: ...

    @abstractmethod
    async def _attend(self) -> None:
        """Begin to take what the rig senses."""

    @abstractmethod
    def _look_away(self) -> Closing | None: ...

    @abstractmethod
    def _take_back(self) -> str | None:
        """Drop the last piece, and name what it was of."""

    @abstractmethod
    async def _write(self) -> None: ...

    @property
    def _may_forget(self) -> bool:
        return False

    async def _collect(self) -> None:
        await self._attend()
        self._driver.followers[self._rig.name] = self._hear
        self._enter("collecting")
        self._stay_awake()
        await self._save()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Health):
            self._note_health(event.state, event.cause)

    def _note_health(self, state: str, cause: str | None) -> None:
        self._note(f"The rig is {state}{f': {cause}' if cause else ''}.")

    def _stay_awake(self) -> None:
        self._pause_in(_IDLE_S, f"no {self.PIECE} has come for ten minutes")

    def _go_on(self) -> None:
        """After the lesson was given a piece."""
        self._stay_awake()
        self._soon(self._save())
        if self.lesson.due is None:
            self.train()

    def _begin_training(self) -> None:
        saving = self._soon(self._save(self._stop_collecting()))
        self._training = asyncio.create_task(self._train(saving))
        self._enter("training")

    async def _train(self, saving: asyncio.Task[None]) -> None:
        await asyncio.shield(saving)
        try:
            result = await trained(self.TOPIC, self.folder, self._rig.name)
            await asyncio.shield(self._soon(self._act_on(result)))
        except InputError as error:
            self._enter("paused", f"Training failed: {error}")

    async def _act_on(self, result: Result) -> None:
        try:
            await self._accept(result)
        except NeedsConsent as objection:
            self._objection = str(objection)
            self._enter("trained")
        except (InputError, OSError) as error:
            self._enter("paused", f"Cannot go on: {error}")

    async def _accept(self, result: Result) -> None:
        assert not isinstance(result, Shortfall)
        self._outcome = result
        await self._install(result, force=False)

    async def _install(self, outcome: Outcome | PostureOutcome, *, force: bool) -> None:
        content = await asyncio.to_thread(Path(outcome.model).read_bytes)
        self._installed = await install_model(
            self._driver,
            self._rig,
            content,
            force=force,
            rival_accuracy=outcome.accuracy_before,
            may_forget=self._may_forget,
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

    def _stop_collecting(self) -> Closing | None:
        self._driver.followers.pop(self._rig.name, None)
        return self._look_away()

    async def _save(self, closing: Closing | None = None) -> None:
        async with self._disk:
            try:
                if closing:
                    await asyncio.to_thread(closing)
                await self._write()
            except OSError as error:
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
