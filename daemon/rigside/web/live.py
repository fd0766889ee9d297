"""The page's live feed. Each viewer hears how every rig fares, and all about the one that it shows."""

import asyncio
import logging
import time
from functools import partial

import msgspec
from aiohttp import WSMsgType, web

from rigside.coaching.commands import Shown
from rigside.coaching.desk import Desk
from rigside.coaching.drills import Drilling
from rigside.driver import Driver
from rigside.events import Event, Heartbeat, Strike
from rigside.history.store import History
from rigside.judges.posture.people import Tracked
from rigside.judges.strike.rig import TargetRig
from rigside.judges.strike.scope import Scope
from rigside.web.board import Board
from rigside.web.viewer import Viewer

MOST_VIEWERS = 32
_QUIET_S = 10.0  # a page answers each heartbeat
_LARGEST_MESSAGE, _BETWEEN_MESSAGES_S = 4096, 0.005
_BETWEEN_SKELETONS_S = 0.025
_HEAD_START_S = 0.001
log = logging.getLogger(__name__)


class _Watch(msgspec.Struct, tag="watch"):
    rig: str | None


class _Ping(msgspec.Struct, tag="ping"):
    sent: float


_decode = msgspec.json.Decoder(_Watch | _Ping | Shown).decode


class Live:
    def __init__(self, driver: Driver, desk: Desk, history: History) -> None:
        self._driver, self._core, self._desk, self._board = driver, driver.core, desk, Board(driver.core)
        self._history = history
        self._viewers: set[Viewer] = set()
        self._watchers: dict[str, list[Viewer]] = {}
        self._views: dict[str, bytes] = {}
        """As last sent."""
        self._news: list[tuple[Event, bytes]] = []
        self._stale: set[str] = set()
        self._scopes: dict[str, Scope] = {}
        self._growing: set[str] = set()
        self._drawn_s: dict[str, float] = {}
        self._dropped = 0
        self._loop = asyncio.get_running_loop()
        driver.outputs.append(self._hear)
        driver.after_strike, driver.after_tick = self._after_strike, self._after_tick
        for camera in self._core.cameras.values():
            camera.onlooker = partial(self._see, camera.name)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/live", self._serve)]

    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._viewers) >= MOST_VIEWERS or not request.transport:
            raise web.HTTPServiceUnavailable(text=f"{MOST_VIEWERS} pages are open already; close one")
        socket = web.WebSocketResponse(compress=False, max_msg_size=_LARGEST_MESSAGE)
        viewer = Viewer(socket, request.transport)
        await socket.prepare(request)
        sending = asyncio.create_task(viewer.keep_sending())
        self._welcome(viewer)
        try:
            while (message := await socket.receive(_QUIET_S)).type is WSMsgType.TEXT:
                self._take(viewer, _decode(message.data))
                await asyncio.sleep(_BETWEEN_MESSAGES_S)
        except TimeoutError:
            viewer.has_stalled = True
        except (msgspec.DecodeError, RecursionError):
            log.info("dropped a viewer that sent something else than the page does")
        finally:
            sending.cancel()
            viewer.drop()
            self._viewers.discard(viewer)
            self._group_watchers()
        if viewer.has_stalled:
            self._dropped += 1
            log.info("dropped a viewer that had stalled; %d so far", self._dropped)
        return socket

    def _welcome(self, viewer: Viewer) -> None:
        names = self._board.names
        self._views.clear()  # with nobody to tell, they were not kept up
        self._viewers.add(viewer)
        self._refresh(*names)
        viewer.send(self._beat(names))

    def _take(self, viewer: Viewer, message: _Watch | _Ping | Shown) -> None:
        if isinstance(message, _Ping):
            viewer.send(_message("pong", sent=message.sent, now_s=time.monotonic()))
        elif isinstance(message, _Watch):
            viewer.rig = message.rig
            self._group_watchers()
            if message.rig in self._scopes:
                viewer.send(self._waveform(message.rig))
        else:
            drill = self._core.floor.running.get(message.rig)
            if isinstance(drill, Drilling) and drill.awaits(message):
                self._driver.obey(message)

    def _group_watchers(self) -> None:
        self._watchers = {}
        for viewer in self._viewers:
            if viewer.rig:
                self._watchers.setdefault(viewer.rig, []).append(viewer)

    def _hear(self, event: Event, payload: bytes) -> None:
        """Work done at once would hold up the event on its way out, so it waits a moment, or for the tick."""
        self._news.append((event, payload))
        if event.rig in self._watchers:
            self._loop.call_later(_HEAD_START_S, self._pass_on)

    def _pass_on(self) -> None:
        news, self._news = self._news, []
        for event, payload in news:
            if event.rig:
                self._board.hear(event)
                self._stale.add(event.rig)
            if event.rig in self._watchers:
                self._tell(event.rig, b'{"type":"event","event":%s}' % payload)
        self._refresh(*self._stale.intersection(self._watchers))
        if self._viewers and any(isinstance(event, Heartbeat) for event, _ in news):
            self._refresh(*(names := self._board.names))
            self._broadcast(self._beat(names))

    def _after_strike(self, strike: Strike) -> None:
        if isinstance(rig := self._core.named[strike.rig], TargetRig):
            self._scopes[strike.rig] = rig.scope()
        if strike.rig in self._watchers:  # any other's waveform ends with its window
            self._growing.add(strike.rig)
            self._loop.call_later(_HEAD_START_S, self._draw, strike.rig)

    def _after_tick(self) -> None:
        self._pass_on()
        for name in list(self._growing):
            self._scopes[name].extend()
            if self._scopes[name].is_complete:
                self._growing.remove(name)
                self._draw(name)
        stale, self._stale = self._stale, set()
        if self._viewers:
            self._refresh(*stale | (self._watchers.keys() & self._views))

    def _beat(self, names: list[str]) -> bytes:
        stored = {"athletes": self._desk.revision, "history_fault": self._history.trouble}
        return _message("beat", run=self._core.run, rigs=names, unix_s=time.time(), **stored)

    def _refresh(self, *names: str) -> None:
        for name in names:
            if (view := _message("rig", name=name, view=self._board.view(name))) != self._views.get(name):
                self._views[name] = view
                self._broadcast(view)

    def _draw(self, name: str) -> None:
        if name in self._watchers:
            self._tell(name, self._waveform(name))

    def _waveform(self, name: str) -> bytes:
        return _message("waveform", rig=name, waveform=self._scopes[name].waveform())

    def _see(self, name: str, tracked: Tracked) -> None:
        if name in self._watchers and (now_s := time.monotonic()) >= self._drawn_s.get(name, 0):
            self._drawn_s[name] = now_s + _BETWEEN_SKELETONS_S
            bodies = dict(zip(tracked.ids, tracked.bodies.astype(float).round(3).tolist(), strict=True))
            self._tell(name, _message("skeletons", rig=name, bodies=bodies))

    def _tell(self, name: str, message: bytes) -> None:
        for viewer in self._watchers[name]:
            viewer.send(message)

    def _broadcast(self, message: bytes) -> None:
        for viewer in self._viewers:
            viewer.send(message)


def _message(kind: str, **fields: object) -> bytes:
    return msgspec.json.encode({"type": kind, **fields})
