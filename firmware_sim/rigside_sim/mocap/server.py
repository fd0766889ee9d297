"""A NatNet server that stands in for Motive."""

import select
import socket
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_address
from typing import Self

from rigside_sim.link import Datagram
from rigside_sim.mocap import natnet
from rigside_sim.mocap.definitions import encode_definitions
from rigside_sim.mocap.natnet import Id, Version, message, text, whole
from rigside_sim.mocap.opening import Opening, is_server_info
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.tracking import Tracking

Address = tuple[str, int]
OLDEST: Version = 2, 5
_UNRECOGNISED = message(Id.UNRECOGNISED)
_STOPS_WITHIN_S = 0.05
_MOST_CLIENTS, _MOST_REQUESTS, _COMMANDS_PER_FRAME = 64, 10_000, 16


@dataclass
class _Client:
    version: Version
    heard_at: float
    flags: int = 0
    """For its next frame."""


class Server:
    """It answers only while `stream`, `resend` or `idle` runs. Port 0 takes any that is free."""

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 1510,
        data_port: int = 1511,
        *,
        version: Version = (4, 1),
        multicast: bool = False,
        group: str = natnet.GROUP,
        labelled: bool = True,
        timeout_s: float = 10.0,
    ) -> None:
        self.host, self.port, self.data_port = host, port, data_port
        self.version, self.multicast, self.group = version, multicast, group
        self.requests: list[str] = []
        """The text of the first ten thousand."""
        self.heard: Counter[int] = Counter()
        """How many messages came, by id."""
        self.clients: dict[Address, _Client] = {}
        self._labelled, self._timeout_s = labelled, timeout_s
        self._stopped = threading.Event()
        self._definitions: Callable[[Version], bytes] = partial(encode_definitions, ())
        self._replies = {"UnitsToMillimeters": message(Id.RESPONSE, natnet.floats([1000]))}
        self._recorded_info: bytes | None = None
        self._names: tuple[str, ...] | None = None
        self._next_s = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as sockets:
            self._commands = sockets.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            self._data = sockets.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            self._commands.bind((self.host, self.port))
            self._commands.setblocking(False)
            self.host, self.port = self._commands.getsockname()
            # A client on this machine listens on the same port.
            self._data.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._data.bind((self.host, self.data_port))
            self.data_port = self._data.getsockname()[1]
            if self.multicast:
                hops = 0 if ip_address(self.host).is_loopback else 2
                self._data.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, hops)
                self._data.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(self.host))
            self._sockets = sockets.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._sockets.close()

    @property
    def url(self) -> str:
        return f"natnet://{self.host}:{self.port}?data_port={self.data_port}&group={self.group}"

    def stop(self) -> None:
        """From any thread, and for good."""
        self._stopped.set()

    def stream(
        self, scene: Scene, speed: float = 1.0, wait_s: float = 0.0, times_s: Iterable[float] | None = None
    ) -> int:
        """Wait up to `wait_s` for a client, send the frames on time, and return how many went.

        Without `times_s` the first scene starts at 0, and each other where the one before it ended.
        """
        tracking = Tracking(scene, self._labelled)
        flags = 0 if self._names in {None, scene.names} else natnet.MODELS_CHANGED
        self._names, self._definitions = scene.names, partial(encode_definitions, tracking.definitions)
        self._definitions(self.version)  # too large a scene fails here, not in the midst of a reply
        self._replies["UpAxis"] = natnet.up_axis_reply(scene.up)
        self._replies["FrameRate"] = message(Id.RESPONSE, natnet.floats([scene.rate_hz]))
        if times_s is None:
            times_s = [self._next_s + index / scene.rate_hz for index in range(len(scene.positions))]
        self._await_client(wait_s)
        sent = 0
        for time_s, index in self._paced(((each, index) for index, each in enumerate(times_s)), speed):
            for address, client in self._listeners().items():
                frame = tracking.frame(index, time_s, client.version, flags | client.flags)
                self._data.sendto(natnet.encode_frame(frame, client.version), address)
                client.flags = 0
            sent, flags, self._next_s = sent + 1, 0, time_s + 1 / scene.rate_hz
        return sent

    def resend(
        self, opening: Opening, datagrams: Iterable[Datagram], speed: float = 1.0, wait_s: float = 0.0
    ) -> int:
        """As `stream`, with a real server's messages. The addresses in them are replaced by its own."""
        self._adopt(opening.info or self._info())
        self._adopt(opening.definitions)
        self._replies = opening.replies
        self._await_client(wait_s)
        sent = 0
        for _, data in self._paced(datagrams, speed):
            if natnet.id_of(data) == Id.FRAME:
                sent += 1
                for address in self._listeners():
                    self._data.sendto(data, address)
            elif news := self._adopt(data):
                # Whoever asked on seeing a frame's flag did so too soon.
                for address in self.clients:
                    self._commands.sendto(news, address)
        return sent

    def idle(self, seconds: float) -> None:
        """Answer, but send no frames, as Motive does when streaming is off."""
        until = time.monotonic() + seconds
        while not self._stopped.is_set():
            left_s = min(max(until - time.monotonic(), 0), _STOPS_WITHIN_S)
            if select.select([self._commands], [], [], left_s)[0]:
                self._answer_some()
            if time.monotonic() >= until:
                return

    def _adopt(self, data: bytes) -> bytes | None:
        """Answer with this recorded message from now on. If that changes the answer, return the new one."""
        if is_server_info(data) and data != self._recorded_info:
            self._recorded_info, self.version = data, (data[264], data[265])
            return self._info()
        if natnet.id_of(data) == Id.DEFINITIONS and data != self._definitions(self.version):
            self._definitions = lambda _: data
            return data
        return None

    def _await_client(self, seconds: float) -> None:
        """One that has asked for the definitions gets a moment to finish its handshake."""
        until, asked = time.monotonic() + seconds, self.heard[Id.REQUEST_DEFINITIONS]
        if not seconds or self.clients:
            return
        while time.monotonic() < until and not self._stopped.is_set():
            self.idle(0.01)
            if self.heard[Id.REQUEST_DEFINITIONS] > asked:
                until = min(until, time.monotonic() + 0.1)
            elif self.clients:
                until = min(until, time.monotonic() + 1)

    def _paced(
        self, items: Iterable[tuple[float, natnet.Item]], speed: float
    ) -> Iterator[tuple[float, natnet.Item]]:
        origin = None
        for time_s, item in items:
            origin = time.monotonic() - time_s / speed if origin is None else origin
            self.idle(origin + time_s / speed - time.monotonic())
            if self._stopped.is_set():
                return
            yield time_s, item

    def _listeners(self) -> dict[Address, _Client]:
        now = time.monotonic()
        if self.multicast:
            return {(self.group, self.data_port): _Client(self.version, now)}
        self.clients = {
            at: each for at, each in self.clients.items() if now - each.heard_at < self._timeout_s
        }
        return self.clients

    def _answer_some(self) -> None:
        with suppress(OSError):  # none is left, or its sender cannot be reached
            for _ in range(_COMMANDS_PER_FRAME):
                data, address = self._commands.recvfrom(65_536)
                if len(data) >= 4 and (reply := self._reply(natnet.id_of(data), data[4:], address)):
                    self._commands.sendto(reply, address)

    def _reply(self, kind: int, payload: bytes, address: Address) -> bytes | None:
        self.heard[kind] += 1
        client = self.clients.get(address) or _Client(self.version, 0)
        client.heard_at = time.monotonic()
        match kind:
            case Id.CONNECT:
                client.version = self._granted(tuple(payload[265:267])) or self.version
                self.clients[address] = client
                if len(self.clients) > _MOST_CLIENTS:
                    del self.clients[min(self.clients, key=lambda each: self.clients[each].heard_at)]
                return self._info()
            case Id.DISCOVERY:
                return self._info()
            case Id.REQUEST_DEFINITIONS:
                return self._definitions(client.version)
            case Id.REQUEST:
                return self._respond(payload.partition(b"\0")[0].decode(errors="replace"), client)
            case Id.ECHO if self.version >= (3, 0):
                ticks = natnet.ticks(self._next_s)
                return message(Id.ECHO_RESPONSE, struct.pack("<8sq", payload, ticks))
            case Id.DISCONNECT:
                self.clients.pop(address, None)
                return None
            case Id.KEEP_ALIVE:
                return None
        return _UNRECOGNISED

    def _info(self) -> bytes:
        if self._recorded_info is None:
            return natnet.server_info(self.version, self.data_port, self.multicast, self.group)
        connection = natnet.connection(self.data_port, self.multicast, self.group)
        identity = self._recorded_info[4:276]
        return message(Id.SERVER_INFO, identity + connection if len(identity) == 272 else identity[:264])

    def _respond(self, request: str, client: _Client) -> bytes:
        if len(self.requests) < _MOST_REQUESTS:
            self.requests.append(request[:256])
        name, _, argument = request.partition(",")
        if name != "Bitstream" or self.version < (4, 0):
            return self._replies.get(request, _UNRECOGNISED)
        if not argument:
            return message(Id.RESPONSE, text("Bitstream,{}.{}.0.0".format(*client.version)))
        wanted = self._granted(tuple(int(part) for part in argument[:16].split(".")[:2] if part.isdecimal()))
        if wanted:
            client.version, client.flags = wanted, natnet.BITSTREAM_CHANGED
        return message(Id.RESPONSE, whole(0 if wanted else 1))

    def _granted(self, wanted: tuple[int, ...]) -> Version | None:
        """A unicast client may choose an older bitstream, from 4.0. A recording has but one."""
        may_choose = self.version >= (4, 0) and not self.multicast and self._recorded_info is None
        return wanted if may_choose and len(wanted) == 2 and OLDEST <= wanted <= self.version else None
