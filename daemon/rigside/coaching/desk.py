"""What a coach does besides rounds and drills: keeps the athletes, sets the rigs up and labels vaults."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import msgspec
from msgspec import UNSET, UnsetType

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
_LOOK_EVERY_S = 30.0
_NOBODY: dict[str, Any] = dict.fromkeys(("athlete", "age_years", "leg_length_m", "person", "subject"))
_NO_BAR = dict.fromkeys(("bar_height_m", "standards_m", "measured_standards_m"))
_Stored = TypeVar("_Stored", bound=Event)
log = logging.getLogger(__name__)


class SetupWish(msgspec.Struct, forbid_unknown_fields=True):
    """What is left out stays as it is."""

    athlete: str | UnsetType | None = UNSET
    person: int | UnsetType | None = UNSET
    subject: str | UnsetType | None = UNSET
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
        self._kept: dict[str, bytes] = {}
        self._active_s: dict[str, float] = {}
        self._stirred: set[str] = set()
        self._turn = asyncio.Lock()
        self._looking: asyncio.Task[None] | None = None
        self.revision = 0
        """Rises when the athletes change."""

    @classmethod
    async def open(cls, driver: Driver, history: History) -> Self:
        desk = cls(driver, history)
        with suppress(Unavailable):  # the history says so itself
            desk._kept = await history.setups()
        driver.outputs.append(desk._hear)
        return desk

    def start(self) -> None:
        """Once the driver records, so that a replay has what is restored."""
        for rig, content in self._kept.items():
            with suppress(NotFound, msgspec.DecodeError):
                kept = msgspec.json.decode(content, type=_Kept)
                idle_s = max(time.time() - kept.active_s, 0)
                self._active_s[rig] = time.monotonic() - idle_s
                stale = _NOBODY if idle_s > _GONE_AFTER_S else {"person": None}
                self._apply(rig, kept.setup, stale if kept.bar == self._bar(rig) else stale | _NO_BAR)
        self._looking = asyncio.create_task(self._keep_looking())

    async def close(self) -> None:
        if self._looking:
            self._looking.cancel()
            await self.look(time.monotonic())

    async def look(self, now_s: float) -> None:
        """See who is still there."""
        async with self._turn:
            stirred, self._stirred = self._stirred, set()
            self._active_s |= dict.fromkeys(stirred, now_s)
            for rig, setup in list(self._setups.items()):
                if setup.athlete and now_s - self._active_s[rig] > _GONE_AFTER_S:
                    self._apply(rig, setup, _NOBODY)
                    stirred.add(rig)
            for rig in stirred & self._setups.keys():
                await self._keep(rig)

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
            await self._change_rigs_of(athlete_id, _particulars(athlete_id, athlete))
        return athlete_id

    async def forget(self, athlete_id: str) -> None:
        async with self._turn:
            await self._athlete(athlete_id)
            await self._change_rigs_of(athlete_id, _NOBODY)
            await self._history.forget(athlete_id)
            self.revision += 1

    async def set_up(self, rig: str, wish: SetupWish) -> Setup:
        table, changes = self._table(rig), msgspec.to_builtins(wish)
        async with self._turn:
            setup = self._setups.get(rig, Setup())
            if wish.athlete is None:
                changes |= _NOBODY
            elif wish.athlete is not UNSET and wish.athlete != setup.athlete:
                changes = _NOBODY | changes | _particulars(wish.athlete, await self._athlete(wish.athlete))
            if changes.keys() & _NO_BAR:
                changes = _with_standards(table, setup, changes)
            self._active_s[rig] = time.monotonic()
            self._apply(rig, setup, changes)
            await self._keep(rig)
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
            self._stirred.add(event.rig)

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            await self.look(time.monotonic())

    async def _athlete(self, athlete_id: str) -> Athlete:
        if athlete := (await self._history.athletes()).get(athlete_id):
            return athlete
        raise NotFound("there is no such athlete")

    async def _change_rigs_of(self, athlete_id: str, changes: dict[str, Any]) -> None:
        self.revision += 1
        for rig, setup in list(self._setups.items()):
            if setup.athlete == athlete_id:
                self._apply(rig, setup, changes)
                await self._keep(rig)

    def _apply(self, rig: str, setup: Setup, changes: dict[str, Any]) -> None:
        setup = msgspec.structs.replace(setup, **changes)
        if setup != self._setups.get(rig, Setup()) or setup.person:
            self._driver.obey(NewSetup(rig, setup))

    async def _keep(self, rig: str) -> None:
        active_s = time.time() - (time.monotonic() - self._active_s[rig])
        kept = _Kept(self._setups.get(rig, Setup()), active_s, self._bar(rig))
        try:
            await self._history.save_setup(rig, msgspec.json.encode(kept))
        except Unavailable as error:
            log.warning("the setup of %s will not outlast a restart: %s", rig, error)

    def _table(self, rig: str) -> RigTable:
        if table := next((table for table in self._config.tables if table.names(rig)), None):
            return table
        raise NotFound(f"no rig is called {rig[:80]}")

    def _bar(self, rig: str) -> Any:
        table = self._table(rig)
        return [*map(list, table.bar), table.standards_m] if isinstance(table, Mocap) and table.bar else None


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
