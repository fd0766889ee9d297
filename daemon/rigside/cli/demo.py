"""The daemon, a simulated dummy and a subscriber in one process, joined only by sockets."""

import asyncio
import tempfile
import threading
from itertools import takewhile

import click

from rigside.cli.printing import line
from rigside.client import AsyncSubscriber, Heartbeat, Missed, Strike
from rigside.config import Config, Publish, Target, Web, host_and_port
from rigside.service import serve, until_signalled
from rigside_sim import sender
from rigside_sim.target import firmware
from rigside_sim.target.blows import LEAD_IN_S, Workout


async def show(seconds: float) -> None:
    dummy = firmware.Target(seconds + LEAD_IN_S, workout=Workout(combinations=0.3, shoves=0.1))
    strikes: list[Strike] = []
    with tempfile.TemporaryDirectory(prefix="rigside-demo-") as folder:
        # Any free ports, so that it can run beside a real daemon.
        config = Config(
            folder,
            Publish("tcp://127.0.0.1:*"),
            web=Web("127.0.0.1:0"),
            target=(Target("dummy", "udp://127.0.0.1:0"),),
        )
        async with serve(config) as addresses, AsyncSubscriber(addresses.zeromq) as events:
            await events.receive()  # a first heartbeat proves the subscription
            stop = threading.Event()
            datagrams = takewhile(lambda _: not stop.is_set(), dummy.datagrams())
            sending = asyncio.create_task(
                asyncio.to_thread(sender.send, datagrams, *host_and_port(addresses.sources[0], "udp"))
            )
            tasks = [
                sending,
                asyncio.create_task(_print(events, strikes)),
                asyncio.create_task(until_signalled()),
            ]
            done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            stop.set()
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)
            await done.pop()
    if sending not in pending:
        click.echo(_summary(list(dummy.truth()), strikes))


async def _print(events: AsyncSubscriber, strikes: list[Strike]) -> None:
    async for event in events:
        if not isinstance(event, Heartbeat | Missed):
            click.echo(line(event))
        if isinstance(event, Strike):
            strikes.append(event)


def _summary(thrown: list[firmware.Truth], strikes: list[Strike]) -> str:
    right = sum(
        any(abs(each.time_s - truth.time_s) < 0.05 and each.zone == truth.zone for each in strikes)
        for truth in thrown
    )
    return f"Of {len(thrown)} simulated blows, {len(strikes)} were received, {right} in the right zone."
