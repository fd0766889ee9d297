"""What each request does. `docs/api.md` lists them."""

import asyncio
from collections import defaultdict
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from rigside.coaching.installing import Rig, home_of, install_calibration, install_model
from rigside.coaching.posture_teacher import PostureTeacher
from rigside.coaching.teacher import Teacher
from rigside.coaching.zone_teacher import ZoneTeacher
from rigside.core import Core
from rigside.driver import Driver
from rigside.errors import InputError, NotFound, plainly
from rigside.judges.mocap.rig import MocapRig
from rigside.judges.posture.rig import CameraRig
from rigside.judges.strike import calibration
from rigside.judges.strike.rig import TargetRig

_LONGEST_WAIT_S = 10.0
_LARGEST_JSON = 100_000
_Body = TypeVar("_Body")


class _Query(msgspec.Struct, forbid_unknown_fields=True):
    after: int = -1
    force: bool = False
    polling: bool = False


def reply(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


class Api:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._teachers: dict[str, Teacher[Any, Any]] = {}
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
        review, rigs = self._driver.core.review, {rig.name: rig for rig in self._rigs()}
        heard = {name: "ok" for name, rig in rigs.items() if isinstance(rig, TargetRig) or rig.frames}
        return reply(
            {
                name: {
                    "state": state,
                    "causes": review.causes(name),
                    **_equipment(rigs.get(name)),
                }
                for name, state in (dict.fromkeys(rigs, "silent") | heard | review.states).items()
            }
        )

    async def _get_reading(self, request: web.Request) -> web.Response:
        rig = self._target(request)
        if self._driver.core.review.states.get(rig.name) == "silent":
            raise InputError(f"{rig.name} is silent")
        return reply(rig.sensors.reading()._asdict())

    async def _put_calibration(self, request: web.Request) -> web.Response:
        rig, fitted = self._target(request), calibration.loads(await _small_body(request), "the request")
        async with self._turns[rig.name]:
            return reply(await install_calibration(self._driver, rig, fitted))

    async def _put_model(self, request: web.Request) -> web.Response:
        rig, content = self._rig(request), await request.read()
        async with self._turns[rig.name]:
            return reply(await install_model(self._driver, rig, content, force=_query(request).force))

    async def _put_lesson(self, request: web.Request) -> web.Response:
        rig = self._rig(request)
        kind = _teacher_for(rig)
        try:
            wish = msgspec.json.decode(await _small_body(request) or b"{}", type=kind.WISH)
        except msgspec.ValidationError as error:
            raise InputError(f"{rig.name} is taught {kind.TOPIC}s: {plainly(error)}") from None
        home_of("model", self._driver, rig)  # fails now, rather than at the lesson's end
        async with self._turns[rig.name]:
            teacher = await kind.open(self._driver, rig, wish, self._teachers.get(rig.name))
            self._teachers[rig.name] = teacher
            await teacher.resume()
        return reply(await teacher.status())

    async def _get_lesson(self, request: web.Request) -> web.Response:
        rig = self._rig(request)
        if rig.name not in self._teachers and (
            left := await _teacher_for(rig).left_unfinished(self._driver, rig)
        ):
            self._teachers.setdefault(rig.name, left)
        teacher, query = self._teacher(request), _query(request)
        if query.polling:
            teacher.expect_follower()
        status = await teacher.status(query.after, _LONGEST_WAIT_S)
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

    def _rigs(self) -> list[Rig]:
        return [*self._driver.core.rigs, *self._driver.core.cameras.values()]

    def _target(self, request: web.Request) -> TargetRig:
        if isinstance(rig := self._rig(request), CameraRig):
            raise InputError(f"{rig.name} is a camera, and only a target has sensors")
        return rig

    def _rig(self, request: web.Request) -> Rig:
        core = self._driver.core
        if isinstance(rig := core.named[name := named(core, request.match_info["rig"])], MocapRig):
            raise NotFound(f"{name} is motion capture, and only targets and cameras are taught or calibrated")
        return rig

    def _teacher(self, request: web.Request) -> Teacher[Any, Any]:
        if teacher := self._teachers.get(name := self._rig(request).name):
            return teacher
        raise NotFound(f"{name} has no lesson open")


def named(core: Core, name: str) -> str:
    """The rig of that name, or of that table if it has no other."""
    tables = [table for table in core.loadout.config.target if table.name == name]
    rigs = [name] if name in core.named else [rig for rig in core.named for each in tables if each.names(rig)]
    if len(rigs) == 1:
        return rigs[0]
    if tables and not rigs:
        raise NotFound(": ".join([f"{name} has not been heard", *core.review.causes(name)]))
    raise NotFound(f"no one rig is called {name}; those heard are: {', '.join(rigs or core.named) or 'none'}")


async def body_as(kind: type[_Body], request: web.Request) -> _Body:
    try:
        return msgspec.json.decode(await _small_body(request) or b"{}", type=kind)
    except msgspec.ValidationError as error:
        raise InputError(plainly(error)) from None


def _teacher_for(rig: Rig) -> type[Teacher[Any, Any]]:
    return PostureTeacher if isinstance(rig, CameraRig) else ZoneTeacher


def _equipment(rig: Rig | None) -> dict[str, object]:
    if isinstance(rig, CameraRig):
        return {"sensors": None, "model": rig.model.credit, "postures": rig.model.postures}
    model = rig.kit.model if rig else None
    return {"sensors": rig.sensors.count if rig else None, "model": model.credit if model else None}


def _query(request: web.Request) -> _Query:
    return msgspec.convert(dict(request.query), _Query, strict=False)


async def _small_body(request: web.Request) -> bytes:
    return await request.clone(client_max_size=_LARGEST_JSON).read()
