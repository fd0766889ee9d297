"""The addresses at which the daemon is reached, from this machine and from a tablet."""

import fcntl
import socket
import struct
from contextlib import suppress
from pathlib import Path

import segno

from rigside.addresses import is_loopback
from rigside.errors import InputError

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_GET_FLAGS, _GET_ADDRESS = 0x8913, 0x8915
_POINT_TO_POINT, _RUNNING = 0x10, 0x40


def local_url(host: str, port: int) -> str:
    return _url(_WILDCARDS.get(host, host), port)


def tablet_urls(url: str | None, host: str, port: int) -> list[str]:
    """The likeliest first. `url` is the one in [web], and the rest is where the daemon listens."""
    if url:
        return [url]
    if hosts := _own_addresses() if host in _WILDCARDS else [host]:
        return [_url(each, port) for each in hosts]
    raise InputError("this machine is on no IPv4 network; join the tablet's, or set `url` in [web]")


def link(url: str, token: str) -> str:
    """A browser sends what follows the # to nobody."""
    return f"{url}/#token={token}"


def qr_code(text: str) -> segno.QRCode:
    return segno.make_qr(text, error="m")


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _own_addresses() -> list[str]:
    """Asks Linux, and sends nothing. A hall's network need have no way out, so the route only ranks them."""
    ranks = {}
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as asker:
        routes = [line.split() for line in Path("/proc/net/route").read_text().splitlines()]
        outward = {route[0] for route in routes if route[1] == "00000000"}
        for index, name in socket.if_nameindex():
            request = struct.pack("16s24x", name.encode())
            with suppress(OSError):  # it has no address
                [flags] = struct.unpack_from("16xH", fcntl.ioctl(asker, _GET_FLAGS, request))
                address = socket.inet_ntoa(fcntl.ioctl(asker, _GET_ADDRESS, request)[20:24])
                if flags & _RUNNING and not is_loopback(address):
                    ranks[address] = flags & _POINT_TO_POINT, name not in outward, index  # a VPN comes last
    return sorted(ranks, key=ranks.__getitem__)
