"""The sockets of a NatNet client. What to say is up to the session."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import closing
from time import monotonic
from typing import Any

from rigside.sources import Inlet, Receive
from rigside.sources.udp import roomy
from rigside.wire.natnet import messages
from rigside.wire.natnet.session import Session

_LOOK_S, _RETRY_S = 0.25, 1.0
_RESOLVE_AFTER_S = 30.0
_STRANGER_FOR_S = 3.0
_ANY = "0.0.0.0"  # also the sender of multicast that never left this machine


async def follow(
    source: str, receive: Receive, report: Callable[[str | None], None], session: Session
) -> None:
    """Until cancelled. `report` is told what keeps the server from being heard here, or None."""
    while True:
        try:
            await _Client(Inlet(source, receive), session).converse(report)
        except OSError as error:
            report(f"cannot reach {session.server.host}: {error.strerror}")
            await asyncio.sleep(_RETRY_S)


class _Client(asyncio.DatagramProtocol):
    def __init__(self, inlet: Inlet, session: Session) -> None:
        self._inlet, self._session = inlet, session
        self._server: Any = None
        self._commands: asyncio.DatagramTransport
        self._data: asyncio.DatagramTransport | None = None
        self._group: tuple[str, int] | None = None
        self._regrouped: asyncio.Future[None] = asyncio.Future()
        self._stranger = "", -_STRANGER_FOR_S

    async def converse(self, report: Callable[[str | None], None]) -> None:
        """Returns after a long silence, since by then the name or the route may lead elsewhere."""
        server, session, began_s = self._session.server, self._session, monotonic()
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(
            server.host, server.port, family=socket.AF_INET, type=socket.SOCK_DGRAM
        )
        self._server = found[0][4]
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect(self._server)  # sends nothing, but picks the interface that faces the server
            (interface, _), self._server = probe.getsockname(), probe.getpeername()
        # Not connected, since unicast frames come to it from another port than replies do.
        self._commands = await self._open(lambda udp: udp.bind((interface, 0)))
        try:
            while monotonic() - max(began_s, session.frame_s, session.answered_s) < _RESOLVE_AFTER_S:
                self._speak()
                report(await self._join(interface) or self._heard_stranger())
                await asyncio.wait([self._regrouped], timeout=_LOOK_S)
        finally:
            self._leave()
            with closing(self._commands):
                self._commands.sendto(messages.message(messages.DISCONNECT), self._server)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        if addr[0] != self._server[0] and addr[0] != _ANY:
            # Servers may share a group. One of the others is remembered, so that the report holds still.
            if addr[0] == self._stranger[0] or monotonic() - self._stranger[1] > _STRANGER_FOR_S:
                self._stranger = addr[0], monotonic()
            return
        self._inlet.datagram_received(data)
        if self._session.has_news:
            self._speak()
            if self._session.group != self._group and not self._regrouped.done():
                self._regrouped.set_result(None)

    def _speak(self) -> None:
        for request in self._session.requests(monotonic()):
            self._commands.sendto(request, self._server)
            if request[0] == messages.REQUEST:
                self._inlet.datagram_received(request)  # on record, to tell what its response answers

    async def _join(self, interface: str) -> str | None:
        """Returns why it could not."""
        group, self._regrouped = self._session.group, asyncio.Future()
        if group != self._group:
            self._leave()
            try:
                if group:
                    self._data, self._group = (
                        await self._open(lambda udp: _join(udp, group, interface)),
                        group,
                    )
            except OSError as error:
                return f"cannot join the multicast group on {interface}: {error.strerror}"
        return None

    def _leave(self) -> None:
        if self._data:
            self._data.close()
        self._data = self._group = None

    async def _open(self, bind: Callable[[socket.socket], None]) -> asyncio.DatagramTransport:
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            bind(roomy(udp))
            transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
                lambda: self, sock=udp.dup()
            )
        return transport

    def _heard_stranger(self) -> str | None:
        host, heard_s = self._stranger
        if monotonic() - heard_s < _STRANGER_FOR_S < monotonic() - self._session.frame_s:
            return f"no frames come from {self._server[0]}, but some do from {host}; check `source`"
        return None


def _join(udp: socket.socket, group: tuple[str, int], interface: str) -> None:
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # Bound to the interface's own address it would get no multicast, and to the wildcard, anyone's unicast.
    udp.bind(group)
    membership = socket.inet_aton(group[0]) + socket.inet_aton(interface)
    udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
