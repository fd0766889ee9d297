"""What each request does. `docs/api.md` lists them."""

import asyncio
from collections import defaultdict

import msgspec
from aiohttp import web

from rigside.coaching import notebook
from rigside.coaching.installing import home_of, install_calibration, install_model
from rigside.coaching.lesson import Lesson, PerZone
from rigside.coaching.teacher import Teacher
from rigside.driver import Driver
from rigside.errors import InputError
from rigside.judges.strike import calibration
from rigside.judges.strike.model import DUMMY_ZONES, MOST_ZONES
from rigside.judges.strike.rig import TargetRig

_PER_ZONE = 20
_LONGEST_WAIT_S = 10.0
_LARGEST_JSON = 100_000


class _Wish(msgspec.Struct, forbid_unknown_fields=True):
    zones: list[str] | None = None
    per_zone: PerZone | None = None
    fresh: bool = False


class _Query(msgspec.Struct, forbid_unknown_fields=True):
    after: int = -1
    force: bool = False


def reply(body: object, status: int = 200) -> web.Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return web.Response(
        body=msgspec.json.encode(body), status=status, content_type="application/json", headers=headers
    )


class Api:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._teachers: dict[str, Teacher] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def routes(self) -> list[web.RouteDef]:
        rig = "/api/rigs/{rig:[^/]+}"
        return [
            web.get("/api/rigs", self._list_rigs),
            web.get(f"{rig}/reading", self._get_reading),
            web.put(f"{rig}/calibration", self._put_calibration),
            web.put(f"{rig}/model", self._put_model),
            web.put(f"{rig}/lesson", self._put_lesson),
            web.get(f"{rig}/lesson", self._get_lesson),
            web.post(rig + "/lesson/{step:undo|pause|train|install}", self._steer_lesson),
        ]

    async def close(self) -> None:
        for teacher in self._teachers.values():
            await teacher.close()

    async def _list_rigs(self, request: web.Request) -> web.Response:
        review, heard = self._driver.core.review, {rig.name: rig for rig in self._driver.core.rigs}
        states = dict.fromkeys(heard, "ok") | review.states
        return reply(
            {
                name: {
                    "state": state,
                    "causes": list(review.reports[name].causes.values()) if name in review.reports else [],
                    "sensors": heard[name].sensors.count if name in heard else None,
                    "model": model.credit if name in heard and (model := heard[name].kit.model) else None,
                }
                for name, state in states.items()
            }
        )

    async def _get_reading(self, request: web.Request) -> web.Response:
        rig = self._rig(request)
        if self._driver.core.review.states.get(rig.name) == "silent":
            raise InputError(f"{rig.name} is silent")
        return reply(rig.sensors.reading()._asdict())

    async def _put_calibration(self, request: web.Request) -> web.Response:
        rig, fitted = self._rig(request), calibration.loads(await _small_body(request), "the request")
        async with self._turns[rig.name]:
            return reply(await install_calibration(self._driver, rig, fitted))

    async def _put_model(self, request: web.Request) -> web.Response:
        rig, content = self._rig(request), await request.read()
        async with self._turns[rig.name]:
            return reply(await install_model(self._driver, rig, content, force=_query(request).force))

    async def _put_lesson(self, request: web.Request) -> web.Response:
        rig, wish = self._rig(request), msgspec.json.decode(await _small_body(request) or b"{}", type=_Wish)
        home_of("model", self._driver, rig)  # fails now, rather than after the last strike
        async with self._turns[rig.name]:
            teacher = await self._teacher_for(rig, wish)
            await teacher.resume()
        return reply(await teacher.status())

    async def _get_lesson(self, request: web.Request) -> web.Response:
        teacher = self._teacher(request)
        status = await teacher.status(_query(request).after, _LONGEST_WAIT_S)
        if not request.transport or request.transport.is_closing():
            await teacher.pause("whoever followed the lesson has gone")
        return reply(status)

    async def _steer_lesson(self, request: web.Request) -> web.Response:
        async with self._turns[self._rig(request).name]:
            teacher = self._teacher(request)
            match request.match_info["step"]:
                case "undo":
                    await teacher.undo()
                case "pause":
                    await teacher.pause()
                case "train":
                    teacher.train()
                case "install":
                    await teacher.insist()
        return reply(await teacher.status())

    async def _teacher_for(self, rig: TargetRig, wish: _Wish) -> Teacher:
        """For the rig's unfinished lesson, if it has one with these zones, and otherwise for a new one."""
        config = self._driver.core.loadout.config
        new = _new_lesson(rig, wish) if wish.zones or wish.fresh else None
        if teacher := self._teachers.pop(rig.name, None):
            await teacher.close()
        found = (
            None if wish.fresh else await asyncio.to_thread(notebook.unfinished, config, rig.name, wish.zones)
        )
        folder, lesson = found or (notebook.new_folder(config, rig.name), new or _new_lesson(rig, wish))
        lesson.per_zone = wish.per_zone or lesson.per_zone
        self._teachers[rig.name] = teacher = Teacher(self._driver, rig, folder, lesson)
        return teacher

    def _rig(self, request: web.Request) -> TargetRig:
        """By its name, or by its table's if that has no other rig."""
        name, core = request.match_info["rig"], self._driver.core
        tables = [table for table in core.loadout.config.target if table.name == name]
        rigs = [rig for rig in core.rigs if rig.name == name] or [
            rig for rig in core.rigs for table in tables if table.names(rig.name)
        ]
        if len(rigs) == 1:
            return rigs[0]
        if tables and not rigs:
            report = core.review.reports.get(name)
            raise web.HTTPNotFound(
                text=": ".join([f"{name} has not been heard", *(report.causes.values() if report else ())])
            )
        heard = ", ".join(rig.name for rig in rigs or core.rigs) or "none"
        raise web.HTTPNotFound(text=f"no one rig is called {name}; those heard are: {heard}")

    def _teacher(self, request: web.Request) -> Teacher:
        if teacher := self._teachers.get(name := self._rig(request).name):
            return teacher
        raise web.HTTPNotFound(text=f"{name} has no lesson open")


def _new_lesson(rig: TargetRig, wish: _Wish) -> Lesson:
    model = rig.kit.model if rig.kit.model and rig.kit.model.details.sensors == rig.sensors.count else None
    known = model and [model.details.zone_names[zone - 1] or f"zone_{zone}" for zone in model.details.zones]
    by_sensor = [f"zone_{sensor + 1}" for sensor in range(rig.sensors.count)]
    zones = wish.zones or known or ([*DUMMY_ZONES] if len(by_sensor) == len(DUMMY_ZONES) else by_sensor)
    if not 2 <= len(zones) <= MOST_ZONES:
        raise InputError(f"name the zones of {rig.name}: 2 to {MOST_ZONES} of them")
    try:
        return Lesson(zones, wish.per_zone or _PER_ZONE)
    except ValueError as error:
        raise InputError(str(error)) from None


def _query(request: web.Request) -> _Query:
    return msgspec.convert(dict(request.query), _Query, strict=False)


async def _small_body(request: web.Request) -> bytes:
    return await request.clone(client_max_size=_LARGEST_JSON).read()
