"""The lesson of a target: its strikes are counted for the zone that was asked for, and recorded."""

import asyncio
from pathlib import Path
from typing import Any

import msgspec

from rigside.coaching import notebook
from rigside.coaching.installing import table_of
from rigside.coaching.lesson import FEWEST_PER_ZONE, Lesson, PerZone, Shortfall
from rigside.coaching.notebook import Take
from rigside.coaching.teacher import Closing, Status, Teacher, Wish
from rigside.coaching.trainer import Result
from rigside.driver import Driver
from rigside.events import Event, Strike
from rigside.judges.strike.model import DUMMY_ZONES, MOST_ZONES
from rigside.judges.strike.rig import TargetRig

_PER_ZONE = 20


class ZoneWish(Wish):
    zones: list[str] | None = None
    per_zone: PerZone | None = None

    @property
    def names(self) -> list[str] | None:
        return self.zones


class ZoneStatus(Status):
    zones: list[str]
    per_zone: int
    zone: int | None


class ZoneTeacher(Teacher[TargetRig, Lesson]):
    TOPIC, PIECE, FEWEST, WISH, LESSON = "zone", "strike", FEWEST_PER_ZONE, ZoneWish, Lesson

    def __init__(self, driver: Driver, rig: TargetRig, folder: Path, lesson: Lesson) -> None:
        super().__init__(driver, rig, folder, lesson)
        self._take: Take | None = None
        self._unsaved: set[str] = set()

    @classmethod
    def _new_lesson(cls, rig: TargetRig, names: list[str] | None) -> Lesson:
        count = rig.sensors.count
        known = [name or f"zone_{zone}" for zone, name in rig.zone_names.items()]
        by_sensor = [f"zone_{sensor + 1}" for sensor in range(count)]
        zones = names or known or ([*DUMMY_ZONES] if count == len(DUMMY_ZONES) else by_sensor)
        if not 2 <= len(zones) <= MOST_ZONES:
            raise ValueError(f"name the zones of {rig.name}: 2 to {MOST_ZONES} of them")
        return Lesson(zones, _PER_ZONE)

    def _status(self, **common: Any) -> ZoneStatus:
        return ZoneStatus(self.lesson.zones, self.lesson.per_zone, self.lesson.due, **common)

    async def _attend(self) -> None:
        source = table_of(self._driver, self._rig).source
        self._take = await asyncio.to_thread(Take, self.folder, self._rig, source)
        self._rig.tap(self._take.add)
        for sensor, fault in self._rig.sensors.faults().items():
            self._note(f"Sensor {sensor} {fault}.")

    def _look_away(self) -> Closing | None:
        self._rig.tap(None)
        take, self._take = self._take, None
        return take.close if take else None

    def _hear(self, event: Event) -> None:
        super()._hear(event)
        if not (isinstance(event, Strike) and self._take):
            return
        self._stay_awake()
        if not self._take.holds(event.boot, event.time_s):
            self._note("Not counted: it came before the recording had begun.")
        elif not self._rig.sensors.all_usable:  # a mount that was moved on purpose is the reason to teach
            faults = [f"sensor {sensor} {fault}" for sensor, fault in self._rig.sensors.faults().items()]
            self._note(f"Not counted: {next(iter(faults), 'a sensor has just jumped')}.")
        else:
            self._note(self.lesson.hear(event, self._take.name))
            self._unsaved.add(self._take.name)
            self._go_on()

    def _take_back(self) -> str | None:
        if not (undone := self.lesson.undo()):
            return None
        self._unsaved.add(undone.take)
        return self.lesson.zones[undone.zone - 1]

    async def _accept(self, result: Result) -> None:
        if not isinstance(result, Shortfall):
            await super()._accept(result)
            return
        self.lesson.strikes = [each for each in self.lesson.strikes if each not in result.missing]
        self._unsaved |= {each.take for each in result.missing}
        self._note(f"{len(result.missing)} strikes never reached the disk, and are needed again.")
        await self._collect()

    async def _write(self) -> None:
        takes, self._unsaved = self._unsaved, set()
        lesson = msgspec.structs.replace(self.lesson, strikes=self.lesson.strikes.copy())
        try:
            await asyncio.to_thread(notebook.write_zones, self.folder, lesson, takes)
        except OSError:
            self._unsaved |= takes
            raise
