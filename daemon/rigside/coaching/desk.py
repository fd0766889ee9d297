"""What a coach does besides rounds and drills: keeps the athletes, sets the rigs up and labels vaults."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
from msgspec import UNSET, Meta, UnsetType

from rigside import events
from rigside.coaching.athletes import Athlete, new_athlete_id
from rigside.coaching.commands import NewLabel, NewSetup
from rigside.config import Mocap, RigTable, Standards
from rigside.driver import Driver
from rigside.errors import InputError, NotFound
from rigside.events import Event, Label, Personal, Vault
from rigside.files.retention import keep_labelled
from rigside.history.store import History, Selection, Unavailable
from rigside.judges.setup import BarHeight, Setup

MOST_ATHLETES = 10_000
_OLDEST_YEARS = 120
# Otherwise tomorrow's training would go down to whoever was last today.
_GONE_AFTER_S = 3600.0
_LOOK_EVERY_S, _SAVE_ACTIVITY_EVERY_S = 0.5, 60.0
_NOBODY: dict[str, Any] = dict.fromkeys(("athlete", "age_years", "leg_length_m", "person", "subject"))
_NO_BAR = dict.fromkeys(("bar_height_m", "standards_m", "measured_standards_m"))
_Stored = TypeVar("_Stored", bound=Event)
log = logging.getLogger(__name__)


class SetupWish(msgspec.Struct, forbid_unknown_fields=True):
    """What is left out stays as it is."""

    athlete: str | UnsetType | None = UNSET
    person: Annotated[int, Meta(ge=1, le=2**31)] | UnsetType | None = UNSET
    subject: Annotated[str, Meta(max_length=256)] | UnsetType | None = UNSET
    bar_height_m: BarHeight | UnsetType | None = UNSET
    standards_m: Standards | UnsetType | None = UNSET
    measured_standards_m: Standards | UnsetType | None = UNSET


class _Kept(msgspec.Struct):
    setup: Setup
    active_s: float
    """Unix time of the athlete's last event."""
    bar: Any
    """The table's. If that has changed since, the setup's bar is out of date."""
    format: Literal[1] = 1


class Desk:
    def __init__(self, driver: Driver, history: History) -> None:
        self._driver, self._history = driver, history
        self._config, self._setups = driver.core.loadout.config, driver.core.floor.setups
        self._restorable: dict[str, _Kept] = {}
        self._active_s: dict[str, float] = {}
        self._saved: dict[str, tuple[Setup, float]] = {}
        self._turn, self._saving = asyncio.Lock(), asyncio.Lock()
        self._looking: asyncio.Task[None] | None = None
        self.revision = 0
        """Rises when the athletes change."""

    @classmethod
    async def open(cls, driver: Driver, history: History) -> Self:
        desk = cls(driver, history)
        try:
            desk._restorable = await desk._kept()
        except Unavailable as error:
            log.warning("no athlete or bar is set as it was: %s", error)
        driver.outputs.append(desk._hear)
        return desk

    def start(self) -> None:
        """Once the driver records, so that a replay has what is restored."""
        for rig, kept in self._restorable.items():
            with suppress(NotFound):
                idle_s = max(time.time() - kept.active_s, 0)
                stale = _NOBODY if idle_s > _GONE_AFTER_S else {"person": None}
                self._apply(rig, kept.setup, stale if kept.bar == self._bar(rig) else stale | _NO_BAR)
                self._active_s[rig] = now_s() - idle_s
        self._looking = asyncio.create_task(self._keep_looking())

    async def close(self) -> None:
        if self._looking:
            self._looking.cancel()
            await self._save()

    def see_off(self, at_s: float) -> None:
        for rig, setup in list(self._setups.items()):
            if setup.athlete and at_s - self._active_s[rig] > _GONE_AFTER_S:
                self._apply(rig, setup, _NOBODY)

    async def save_athlete(self, athlete_id: str | None, athlete: Athlete) -> str:
        """With no id, a new one."""
        athlete = msgspec.structs.replace(athlete, name=" ".join(athlete.name.split()))
        if athlete.born and not 0 < (_age_years(athlete) or 0) <= _OLDEST_YEARS:
            raise InputError(f"nobody who trains today was born on {athlete.born}")
        async with self._turn:
            others = await self._history.athletes()
            if athlete_id and not others.pop(athlete_id, None):
                raise NotFound("there is no such athlete")
            if any(other.name.casefold() == athlete.name.casefold() for other in others.values()):
                raise InputError("another athlete has that name; add an initial")
            if len(others) >= MOST_ATHLETES:
                raise InputError(f"there may be {MOST_ATHLETES} athletes at most")
            athlete_id = athlete_id or new_athlete_id()
            await self._history.save_athlete(athlete_id, athlete)
            self._change_rigs_of(athlete_id, _particulars(athlete_id, athlete))
            self.revision += 1
        return athlete_id

    async def forget(self, athlete_id: str) -> None:
        async with self._turn:
            await self._athlete(athlete_id)
            self._change_rigs_of(athlete_id, _NOBODY)
            await self._save()
            # Also for rigs that have not been set up in this run.
            for rig, kept in (await self._kept()).items():
                if kept.setup.athlete == athlete_id:
                    kept.setup = msgspec.structs.replace(kept.setup, **_NOBODY)
                    await self._history.save_setup(rig, msgspec.json.encode(kept))
            await self._history.forget(athlete_id)
        try:
            await self._history.erased()
        finally:
            self.revision += 1

    async def set_up(self, rig: str, wish: SetupWish) -> Setup:
        table, changes = self._table(rig), msgspec.to_builtins(wish)
        async with self._turn:
            if wish.athlete is None:
                changes |= _NOBODY
            elif wish.athlete is not UNSET and wish.athlete != self._driver.core.floor.athlete_on(rig):
                changes = _NOBODY | changes | _particulars(wish.athlete, await self._athlete(wish.athlete))
            setup = self._setups.get(rig, Setup())
            if changes.keys() & _NO_BAR:
                changes = _with_standards(table, setup, changes)
            self._active_s[rig] = now_s()
            self._apply(rig, setup, changes)
        return self._setups.get(rig, Setup())

    async def label(self, run: str, seq: int, cleared: bool | None) -> None:
        vault = await stored(self._history, Vault, run, seq)
        moments = (run, vault.at.timestamp()), (self._driver.core.run, time.time())
        label = Label(
            rig=vault.rig,
            athlete=vault.athlete,
            vault_run=run,
            vault_seq=seq,
            time_s=vault.time_s,
            cleared=cleared,
        )
        self._driver.obey(NewLabel(vault.rig, label))
        if cleared is not None:
            await asyncio.to_thread(keep_labelled, Path(self._config.data_dir, "recordings"), moments)

    def _hear(self, event: Event, _: bytes) -> None:
        if isinstance(event, Personal) and event.athlete:
            self._active_s[event.rig] = now_s()

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            self.see_off(now_s())
            await self._save()

    async def _athlete(self, athlete_id: str) -> Athlete:
        if athlete := (await self._history.athletes()).get(athlete_id):
            return athlete
        raise NotFound("there is no such athlete")

    def _change_rigs_of(self, athlete_id: str, changes: dict[str, Any]) -> None:
        for rig, setup in list(self._setups.items()):
            if setup.athlete == athlete_id:
                self._apply(rig, setup, changes)

    def _apply(self, rig: str, setup: Setup, changes: dict[str, Any]) -> None:
        setup = msgspec.structs.replace(setup, **changes)
        if setup != self._setups.get(rig, Setup()) or setup.person:
            self._driver.obey(NewSetup(rig, setup))

    async def _kept(self) -> dict[str, _Kept]:
        stored = await self._history.setups()
        return {rig: msgspec.json.decode(content, type=_Kept) for rig, content in stored.items()}

    async def _save(self) -> None:
        """What cannot be saved now is tried again. The history says why itself."""
        with suppress(Unavailable):
            async with self._saving:
                for rig, setup in list(self._setups.items()):
                    active_s = self._active_s[rig]
                    if (state := (setup, active_s // _SAVE_ACTIVITY_EVERY_S)) != self._saved.get(rig):
                        kept = _Kept(setup, time.time() - (now_s() - active_s), self._bar(rig))
                        await self._history.save_setup(rig, msgspec.json.encode(kept))
                        self._saved[rig] = state

    def _table(self, rig: str) -> RigTable:
        if table := self._config.table_of(rig):
            return table
        raise NotFound(f"no rig is called {rig[:80]}")

    def _bar(self, rig: str) -> Any:
        table = self._table(rig)
        return [*map(list, table.bar), table.standards_m] if isinstance(table, Mocap) and table.bar else None


def now_s() -> float:
    """On a clock that is never set, but goes on while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


async def stored(history: History, kind: type[_Stored], run: str, seq: int) -> _Stored:
    for line in await history.select(Selection(run=run, after=max(seq - 1, 0), limit=1)):
        if isinstance(event := events.decode(line), kind) and (event.run, event.seq) == (run, seq):
            return event
    raise NotFound(f"the history has no such {kind.__struct_config__.tag}")


def _age_years(athlete: Athlete) -> float | None:
    return athlete.age_years(datetime.now().astimezone().date())


def _particulars(athlete_id: str, athlete: Athlete) -> dict[str, Any]:
    return {"athlete": athlete_id, "age_years": _age_years(athlete), "leg_length_m": athlete.leg_length_m}


def _with_standards(table: RigTable, setup: Setup, changes: dict[str, Any]) -> dict[str, Any]:
    if not (isinstance(table, Mocap) and table.bar):
        raise InputError(f"{table.name} has no `bar` in its table, so nobody knows where it stands")
    measured_m = table.standards_m if setup.measured_standards_m is None else setup.measured_standards_m
    changes = {"standards_m": setup.standards_m, "measured_standards_m": measured_m} | changes
    if changes["standards_m"] is not None and changes["measured_standards_m"] is None:
        raise InputError("give `measured_standards_m` too: where the standards stood when `bar` was measured")
    return changes
