"""The daemon, simulated rigs and a subscriber in one process, joined only by sockets."""

import asyncio
import math
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from typing import Any

import click
import msgspec
import numpy as np

from rigside.addresses import host_and_port
from rigside.cli.printing import line
from rigside.client import AsyncSubscriber, Event, Heartbeat, Missed, Strike
from rigside.config import Camera, Config, Mocap, Publish, Target, Web
from rigside.service import serve, until_signalled
from rigside_sim import sender
from rigside_sim.link import Datagram
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.server import Server
from rigside_sim.mocap.vault import Vaulting
from rigside_sim.mocap.walk import Walk
from rigside_sim.pose.practice import Practice
from rigside_sim.target import firmware
from rigside_sim.target.blows import LEAD_IN_S, Workout

_ATTEMPT_S = 6
_LONGEST_SCENE_S = 120
_CLIENT_WITHIN_S = 5
_LAST_WORD_WITHIN_S = 2


async def show(seconds: float) -> None:
    dummy = firmware.Target(seconds + LEAD_IN_S, workout=Workout(combinations=0.3, shoves=0.1))
    times = math.ceil(seconds / _LONGEST_SCENE_S)
    scene_s = max(seconds / times, _ATTEMPT_S)
    vaulting, walk = Vaulting(int(scene_s // _ATTEMPT_S), session=1, drills=0), Walk(scene_s)
    runway, walkway = _until_both_end(vaulting.scene(), walk.scene())
    scenes = {"runway": (runway, vaulting.table), "walkway": (walkway, walk.table)}
    practice = Practice(max(len(runway.positions) / runway.rate_hz * times, seconds))
    received: list[Event] = []
    with ExitStack() as stack:
        # Any free ports, so that it can run beside a real daemon.
        servers = {name: stack.enter_context(Server(port=0, data_port=0)) for name in scenes}
        config = Config(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="rigside-demo-")),
            Publish("tcp://127.0.0.1:*"),
            web=Web("127.0.0.1:0"),
            target=(Target("dummy", "udp://127.0.0.1:0"),),
            camera=(Camera("mat", "udp://localhost:0"),),
            mocap=tuple(_table(name, servers[name], keys) for name, (_, keys) in scenes.items()),
        )
        async with serve(config) as addresses, AsyncSubscriber(addresses.zeromq) as events:
            await events.receive()  # a first heartbeat proves the subscription
            click.echo(f"The coach's page: {addresses.web} (`--seconds 600` leaves time to try it)")
            stop = threading.Event()
            rigs = [
                asyncio.to_thread(_send, dummy.datagrams(), addresses.sources[0], stop),
                asyncio.to_thread(_send, practice.datagrams(), addresses.sources[-1], stop),
                *(
                    asyncio.to_thread(_stream, servers[name], scene, times)
                    for name, (scene, _) in scenes.items()
                ),
            ]
            playing: asyncio.Future[Any] = asyncio.gather(*rigs)
            watching: list[asyncio.Future[Any]] = [
                asyncio.create_task(_print(events, received)),
                asyncio.create_task(until_signalled()),
            ]
            done, _ = await asyncio.wait([playing, *watching], return_when=asyncio.FIRST_COMPLETED)
            has_ended = playing.done()
            stop.set()
            for server in servers.values():
                server.stop()
            await playing
            for task in watching:
                task.cancel()
            await asyncio.gather(*watching, return_exceptions=True)
            done.pop().result()
    if has_ended:
        click.echo(_summary(list(dummy.truth()), received))


def _until_both_end(*scenes: Scene) -> Iterator[Scene]:
    """Each with an empty room after it, for long enough that the last judgment is made."""
    end_s = max(len(scene.positions) / scene.rate_hz for scene in scenes) + _LAST_WORD_WITHIN_S
    for scene in scenes:
        empty = round(end_s * scene.rate_hz) - len(scene.positions)
        yield replace(
            scene, positions=np.pad(scene.positions, [(0, empty), (0, 0), (0, 0)], constant_values=np.nan)
        )


def _table(name: str, server: Server, keys: dict[str, Any]) -> Mocap:
    return msgspec.convert({"name": name, "source": server.url} | keys, Mocap)


def _send(datagrams: Iterable[Datagram], url: str, stop: threading.Event) -> None:
    sender.send(takewhile(lambda _: not stop.is_set(), datagrams), *host_and_port(url, "udp"))


def _stream(server: Server, scene: Scene, times: int) -> None:
    for _ in range(times):
        if not server.stream(scene, wait_s=_CLIENT_WITHIN_S):
            return


async def _print(events: AsyncSubscriber, received: list[Event]) -> None:
    async for event in events:
        if not isinstance(event, Heartbeat | Missed):
            click.echo(line(event))
            received.append(event)


def _summary(thrown: list[firmware.Truth], received: list[Event]) -> str:
    strikes = [each for each in received if isinstance(each, Strike)]
    right = sum(
        any(abs(each.time_s - truth.time_s) < 0.05 and each.zone == truth.zone for each in strikes)
        for truth in thrown
    )
    kinds = Counter(each.kind for each in received)
    return (
        f"Of {len(thrown)} simulated blows, {len(strikes)} were received, {right} in the right zone."
        f" Vaults: {kinds['vault']}. Strides: {kinds['stride']}."
        f" Postures: {kinds['posture']}. Repetitions: {kinds['repetition']}."
    )
