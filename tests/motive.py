"""Small NatNet streams, and a client that hears them."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

import numpy as np

from helpers import PATIENCE_S
from rigside.addresses import natnet_server
from rigside.config import DEFAULT_NATNET
from rigside.sources.listening import listen
from rigside.wire.natnet.intake import NatNetIntake
from rigside_sim.mocap import natnet
from rigside_sim.mocap.definitions import encode_definitions
from rigside_sim.mocap.scene import Scene

LEGS = tuple(f"Anna:{name}" for name in ("LASI", "RASI", "LKNE", "LANK"))


def drifting(names=LEGS, frames=24, up="z"):
    """Markers that are each somewhere else in every frame, at places that 32 bits hold exactly."""
    steps = np.arange(frames)[:, None, None] / 64 + np.arange(1, 3 * len(names) + 1).reshape(-1, 3) / 8
    return Scene(120, tuple(names), steps, up)


class Listener:
    def __init__(self, url=DEFAULT_NATNET):
        self.url, self.frames, self.troubles = url, [], []
        self.intake = NatNetIntake(natnet_server(url), lambda frame, *_: self.frames.append(frame))

    def hear(self, *datagrams, at_s=0.0):
        for data in datagrams:
            self.intake.receive(at_s, data)
        return self

    def greet(self, definitions, version=(4, 1), at_s=0.0):
        return self.hear(natnet.server_info(version), encode_definitions(definitions, version), at_s=at_s)

    @property
    def latest(self):
        """Name to position, or to None."""
        self.intake.finish()
        frame = self.frames[-1]
        points = zip(frame.names, frame.positions.tolist(), strict=True)
        return {name: None if np.isnan(point[0]) else point for name, point in points}

    @asynccontextmanager
    async def connected(self):
        def receive(_, now_s, data):
            self.intake.receive(now_s, data)
            self.intake.tick(now_s)

        async with listen(self.url, receive, self.troubles.append, self.intake.session):
            yield self


async def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s
        await asyncio.sleep(0.005)


@contextmanager
def serving(server, *scenes, speed=4.0):
    """Streams the scenes to the first client that comes, and then only answers."""

    def work():
        for scene in scenes:
            server.stream(scene, speed, wait_s=PATIENCE_S)
        server.idle(PATIENCE_S)

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            yield server
        finally:
            server.stop()
            working.result()
