"""Listens for datagrams. It never sends, so a closed port elsewhere cannot disturb it."""

import asyncio
import errno
import socket

from rigside.addresses import host_and_port
from rigside.errors import InputError
from rigside.net import udp_socket
from rigside.sources import Inlet, Receive

# The default holds 256 packets, a hundredth of a second of 64 rigs. net.core.rmem_max caps this.
_BUFFER_BYTES = 8_000_000


def roomy(udp: socket.socket) -> socket.socket:
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
    return udp


def bind(url: str) -> socket.socket:
    try:
        udp, address = udp_socket(*host_and_port(url, "udp"))
        try:
            roomy(udp).bind(address)
        except OSError:
            udp.close()
            raise
    except OSError as error:
        hint = "; is another rigside running?" if error.errno == errno.EADDRINUSE else ""
        raise InputError(f"cannot listen on {url}: {error.strerror}{hint}") from None
    return udp


async def listen(source: str, bound: socket.socket, receive: Receive) -> asyncio.DatagramTransport:
    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_datagram_endpoint(lambda: _Listener(source, receive), sock=bound)
    return transport


class _Listener(Inlet, asyncio.DatagramProtocol):
    pass
