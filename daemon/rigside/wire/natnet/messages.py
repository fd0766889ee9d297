"""NatNet's envelope, the server's greeting, and the few things that a client says."""

import struct
from ipaddress import IPv4Address
from typing import NamedTuple

from rigside.errors import BadPacket

CONNECT, SERVER_INFO, REQUEST, RESPONSE, ASK_DEFINITIONS, DEFINITIONS = range(6)
FRAME, DISCONNECT, KEEP_ALIVE = 7, 9, 10
HEADER_BYTES = 4

Version = int
"""A hundred times the major number, plus the minor: 2.10 is 210."""

_HEADER = struct.Struct("<HH")
_IDENTITY = struct.Struct("<256s4B4B")
_TRANSPORT = struct.Struct("<QH?4s")


class ServerInfo(NamedTuple):
    application: str
    version: Version
    # Before 3.0 a server does not say how it streams.
    multicast: bool | None = None
    data_port: int | None = None
    group: str | None = None


def dotted(version: Version) -> str:
    return f"{version // 100}.{version % 100}"


def message(kind: int, payload: bytes = b"") -> bytes:
    return _HEADER.pack(kind, len(payload)) + payload


def connect() -> bytes:
    """With no bitstream asked for, the server sends its own."""
    return message(CONNECT, _IDENTITY.pack(b"rigside", 0, 0, 0, 0, 4, 2, 0, 0))


def envelope(data: bytes) -> tuple[int, int]:
    """The kind of message, and where it ends. Some senders add a byte after that."""
    if len(data) >= HEADER_BYTES:
        kind, length = _HEADER.unpack_from(data)
        if (end := HEADER_BYTES + length) <= len(data):
            return kind, end
    raise BadPacket("NatNet message cut short")


def text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")


def server_info(payload: bytes) -> ServerInfo:
    if len(payload) < _IDENTITY.size:
        raise BadPacket("NatNet server info cut short")
    name, major, minor, _, _, *natnet = _IDENTITY.unpack_from(payload)
    info = ServerInfo(f"{text(name)} {major}.{minor}", natnet[0] * 100 + min(natnet[1], 99))
    if len(payload) < _IDENTITY.size + _TRANSPORT.size:
        return info
    _, port, multicast, packed = _TRANSPORT.unpack_from(payload, _IDENTITY.size)
    group = IPv4Address(packed)
    return info._replace(
        multicast=multicast, data_port=port or None, group=str(group) if group.is_multicast else None
    )
