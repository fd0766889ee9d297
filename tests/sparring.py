"""A simulated dummy that is hit on demand, on a simulated clock or a real one."""

import socket
import threading
import time
from collections import deque
from contextlib import contextmanager

import numpy as np

from helpers import SHIPPED, of_kind
from rigside.config import DEFAULT_SOURCE
from rigside.core import Core
from rigside.files.batch import TICK_S
from rigside_sim.link import Link
from rigside_sim.target.blows import Blow, on_surface
from rigside_sim.target.chips import Chips, ChipSettings
from rigside_sim.target.dummy import STEPS_PER_S, Dummy, ends_s
from rigside_sim.target.firmware import encode_packet

RIG = "dummy-1"
RATE_HZ = 400
AHEAD_S = 0.1
"""How early a blow must be ordered, besides the time that the link holds packets."""


class Sparring:
    """Times are true seconds from the first frame."""

    def __init__(self, link=None, seed=100, frames_per_packet=4):
        self.link, self.rate_of_time = link or Link(), 1 + (link.drift_ppm if link else 0) / 1e6
        self.boot, self.outage = 1, (0, 0)
        self._dummy, self._chips = Dummy(seed), Chips(seed, 9, ChipSettings())
        self._luck, self._size = np.random.default_rng(seed), frames_per_packet
        self._blows = []

    def hit(self, zone, at_s, force_n=900):
        point = on_surface(*self._dummy.sensors[zone - 1, ::2])
        self._blows.append(Blow(at_s / self.rate_of_time, point, zone, force_n, 0.02, 0, 0, 0.45, 1.3))

    def datagrams(self):
        return self.link.carry(self._packets(), np.random.default_rng(self._luck.integers(2**32)))

    def _packets(self):
        counter, ready = 0, np.empty((0, 9, 3), np.int16)
        while True:
            while len(ready) < self._size:
                acting = [blow for blow in self._blows if ends_s(blow) >= counter / RATE_HZ]
                felt = self._dummy.advance(acting, round(AHEAD_S / 2 * STEPS_PER_S))
                ready = np.concatenate([ready, self._chips.read(felt, self._luck)])
            stream = {"rig": 1, "boot": self.boot, "rate_hz": RATE_HZ, "counts_per_g": 1333}
            packet = encode_packet(ready[: self._size], counter=counter, **stream)
            counter, ready = counter + self._size, ready[self._size :]
            sent_s = (counter - 1) / RATE_HZ
            yield sent_s, b"" if self.outage[0] <= sent_s < self.outage[1] else packet


class Gym:
    """The core with one dummy, ticked as the daemon would tick it."""

    def __init__(self, *link, **how):
        self.events, self.now_s = [], 0.0
        self.core = Core(SHIPPED, "run", self.events.append)
        self.dummy = Sparring(*link, **how)
        self._datagrams, self._waiting = self.dummy.datagrams(), deque()
        self.late_s = lambda sent_s: 0.0
        """How much later than the link has it a packet arrives."""
        self.wait(1.5)

    @property
    def activity(self):
        return self.core.floor.running.get(RIG)

    def of_kind(self, kind):
        return of_kind(kind, self.events)

    def obey(self, kind, *arguments):
        self.core.obey(kind(RIG, *arguments))

    def wait(self, seconds):
        end_s = self.now_s + seconds
        self.until(lambda: self.now_s >= end_s - 1e-6)

    def hold_up(self, seconds):
        """The daemon does nothing for so long, and then finds all the packets waiting."""
        self.now_s = end_s = self.now_s + seconds
        self.late_s = lambda sent_s: max(end_s - sent_s, 0)

    def until(self, condition):
        deadline_s = self.now_s + 400
        while not condition():
            assert self.now_s < deadline_s
            self.now_s = max(min(self.now_s + TICK_S, self.core.floor.due_s), self.now_s + 0.001)
            while not self._waiting or self._waiting[-1][0] <= self.now_s:
                time_s, data = next(self._datagrams)
                self._waiting.append((time_s + self.late_s(time_s), data))
            while self._waiting[0][0] <= self.now_s:
                arrival_s, data = self._waiting.popleft()
                if data:
                    self.core.receive(DEFAULT_SOURCE, arrival_s, data)
            self.core.tick(self.now_s)


@contextmanager
def sparring_at(port, *link, **how):
    """Sends in real time. Gives a function that hits a zone at a time on the monotonic clock, or soon."""
    dummy, stop, origin_s = Sparring(*link, **how), threading.Event(), time.monotonic()

    def send():
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            for time_s, data in dummy.datagrams():
                if stop.wait(max(origin_s + time_s - time.monotonic(), 0)):
                    return
                udp.sendto(data, ("127.0.0.1", port))

    def hit(zone, at_s=None, **blow):
        soon_s = time.monotonic() + AHEAD_S + dummy.link.clump_ms / 1000
        dummy.hit(zone, (at_s or soon_s) - origin_s, **blow)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield hit
    finally:
        stop.set()
        sender.join()
