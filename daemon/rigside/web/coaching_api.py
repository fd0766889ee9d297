"""The requests about athletes, setups, labels, rounds and drills. `docs/api.md` lists them."""

import secrets
from itertools import count

import msgspec
from aiohttp import web

from rigside import events
from rigside.coaching import scoring
from rigside.coaching.athletes import Athlete
from rigside.coaching.commands import DrillPlan, RoundsPlan, Start, Steer, Step
from rigside.coaching.desk import Desk, SetupWish, stored
from rigside.driver import Driver
from rigside.errors import InputError
from rigside.events import Round
from rigside.history.store import History, Selection
from rigside.judges.mocap.rig import MocapRig
from rigside.judges.strike.rig import TargetRig
from rigside.web.api import body_as, named, reply
from rigside.web.board import activity_view

_EARLIER_ROUNDS = 200  # two of the longest bouts


class _Labelling(msgspec.Struct, forbid_unknown_fields=True):
    cleared: bool | None


class CoachingApi:
    def __init__(self, driver: Driver, desk: Desk, history: History) -> None:
        self._driver, self._desk, self._history = driver, desk, history
        self._numbers = count(1)

    def routes(self) -> list[web.RouteDef]:
        rig, event = "/api/rigs/{rig:[^/]+}", r"{run:\w{1,64}}/{seq:[0-9]{1,15}}"
        return [
            web.get("/api/athletes", self._list_athletes),
            web.post("/api/athletes", self._save_athlete),
            web.put("/api/athletes/{id}", self._save_athlete),
            web.delete("/api/athletes/{id}", self._delete_athlete),
            web.patch(f"{rig}/setup", self._set_up),
            web.post(rig + "/{activity:rounds|drill}", self._start),
            web.post(rig + "/{step:pause|resume|stop}", self._steer),
            web.put(f"/api/vaults/{event}/label", self._label),
            web.get(f"/api/rounds/{event}/comparison", self._compare),
        ]

    async def _list_athletes(self, request: web.Request) -> web.Response:
        return reply(await self._history.athletes())

    async def _save_athlete(self, request: web.Request) -> web.Response:
        athlete = await body_as(Athlete, request)
        return reply({"id": await self._desk.save_athlete(request.match_info.get("id"), athlete)})

    async def _delete_athlete(self, request: web.Request) -> web.Response:
        await self._desk.forget(request.match_info["id"])
        return reply({})

    async def _set_up(self, request: web.Request) -> web.Response:
        wish = await body_as(SetupWish, request)
        return reply(await self._desk.set_up(self._name(request), wish))

    async def _start(self, request: web.Request) -> web.Response:
        is_drill = request.match_info["activity"] == "drill"
        plan = await (body_as(DrillPlan, request) if is_drill else body_as(RoundsPlan, request))
        rig = self._driver.core.named[name := self._name(request)]
        if isinstance(rig, MocapRig) or (is_drill and not isinstance(rig, TargetRig)):
            raise InputError("rounds are for targets and cameras, and drills for targets")
        if isinstance(plan, DrillPlan) and isinstance(rig, TargetRig):
            asked = {zone for combination in plan.combinations for zone in combination}
            if unknown := asked - rig.zone_names.keys():
                raise InputError(f"the model of {name} knows no zone {min(unknown)}; teach it first")
        if name in self._driver.core.floor.running:
            raise InputError(f"stop what is running on {name} first")
        self._driver.obey(Start(name, plan, secrets.randbits(32), next(self._numbers)))
        return self._activity(name)

    async def _steer(self, request: web.Request) -> web.Response:
        if (name := self._name(request)) not in self._driver.core.floor.running:
            raise InputError(f"nothing is running on {name}")
        self._driver.obey(Steer(name, msgspec.convert(request.match_info["step"], Step)))
        return self._activity(name)

    async def _label(self, request: web.Request) -> web.Response:
        await self._desk.label(*_event_of(request), (await body_as(_Labelling, request)).cleared)
        return reply({})

    async def _compare(self, request: web.Request) -> web.Response:
        """Null for nobody's round, as the one before may have been anybody's."""
        later = await stored(self._history, Round, *_event_of(request))
        if not later.athlete:
            return reply(None)
        selection = Selection(
            kind=["round"],
            rig=later.rig,
            athlete=later.athlete,
            run=later.run,
            before=later.seq,
            limit=_EARLIER_ROUNDS,
            latest=True,
        )
        rounds = map(events.decode, await self._history.select(selection))
        earlier = scoring.last_time(later, [each for each in rounds if isinstance(each, Round)])
        return reply(earlier and scoring.compare(later, earlier))

    def _name(self, request: web.Request) -> str:
        return named(self._driver.core, request.match_info["rig"])

    def _activity(self, name: str) -> web.Response:
        return reply(activity_view(self._driver.core.floor.running.get(name)))


def _event_of(request: web.Request) -> tuple[str, int]:
    return request.match_info["run"], int(request.match_info["seq"])
