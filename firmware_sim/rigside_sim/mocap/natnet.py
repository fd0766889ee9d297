"""NatNet messages as a server writes them, in bitstreams 2.5 to 4.5."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from ipaddress import IPv4Address
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Version = tuple[int, int]
Vector = Sequence[float]
Vectors = Sequence[Vector] | NDArray[np.floating]
Item = TypeVar("Item")

GROUP = "239.255.42.99"
TICKS_PER_S = 10_000_000
LARGEST_PAYLOAD = 65_503
ORIGIN, UNTURNED = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)
OCCLUDED, MEASURED, MODEL_FILLED, IN_ASSET, UNLABELLED = 0x01, 0x02, 0x04, 0x08, 0x10  # a marker's flags
MODELS_CHANGED, BITSTREAM_CHANGED = 0x02, 0x08  # a frame's flags

_BODY, _MARKER = struct.Struct("<I8fH"), struct.Struct("<I4fHf")


class TooLarge(ValueError):
    """NatNet cannot split a message."""


class Id(IntEnum):
    CONNECT = 0
    SERVER_INFO = 1
    REQUEST = 2
    RESPONSE = 3
    REQUEST_DEFINITIONS = 4
    DEFINITIONS = 5
    REQUEST_FRAME = 6
    FRAME = 7
    DISCONNECT = 9
    KEEP_ALIVE = 10
    ECHO = 12
    ECHO_RESPONSE = 13
    DISCOVERY = 14
    UNRECOGNISED = 100


class MarkerSet(NamedTuple):
    name: str
    positions: Vectors


class Body(NamedTuple):
    """A rigid body or a bone."""

    id: int
    position: Vector = ORIGIN
    orientation: Vector = UNTURNED
    error: float = 0.0002
    tracked: bool = True
    markers: Vectors = ()
    """Sent before 3.0 only."""


class Marker(NamedTuple):
    id: int
    position: Vector
    flags: int = MEASURED | IN_ASSET
    size: float = 0.014
    residual: float = 0.0002


class Skeleton(NamedTuple):
    id: int
    bones: Sequence[Body]


class Asset(NamedTuple):
    id: int
    bodies: Sequence[Body] = ()
    markers: Sequence[Marker] = ()


class Analog(NamedTuple):
    """A force plate's or a device's samples."""

    id: int
    channels: Sequence[Sequence[float]]


class Imu(NamedTuple):
    id: int
    position: Vector = ORIGIN
    orientation: Vector = UNTURNED
    flags: int = 0


class Gpio(NamedTuple):
    id: int
    levels: Sequence[int]


@dataclass
class Frame:
    """Whatever a bitstream has no place for is left out of it."""

    number: int = 0
    time_s: float = 0.0
    sets: Sequence[MarkerSet] = ()
    other_markers: Vectors = ()
    bodies: Sequence[Body] = ()
    skeletons: Sequence[Skeleton] = ()
    assets: Sequence[Asset] = ()
    markers: Sequence[Marker] = ()
    force_plates: Sequence[Analog] = ()
    devices: Sequence[Analog] = ()
    imus: Sequence[Imu] = ()
    gpio: Sequence[Gpio] = ()
    timecode: tuple[int, int] = (0, 0)
    flags: int = 0


def message(kind: int, payload: bytes = b"") -> bytes:
    if len(payload) > LARGEST_PAYLOAD:
        raise TooLarge(f"a NatNet message holds {LARGEST_PAYLOAD} bytes, and this needs {len(payload)}")
    return struct.pack("<HH", kind, len(payload)) + payload


def id_of(datagram: bytes) -> int:
    return int.from_bytes(datagram[:2], "little")


def up_axis_reply(up: str | None) -> bytes:
    return message(Id.UNRECOGNISED) if up is None else message(Id.RESPONSE, whole("xyz".index(up)))


def server_info(
    version: Version, data_port: int = 1511, multicast: bool = False, group: str = GROUP
) -> bytes:
    motive = version[0] - 1, version[1]
    payload = struct.pack("<256s2B2x2B2x", b"Motive", *motive, *version)
    if version >= (3, 0):
        payload += struct.pack("<Q", TICKS_PER_S) + connection(data_port, multicast, group)
    return message(Id.SERVER_INFO, payload)


def connection(data_port: int, multicast: bool, group: str) -> bytes:
    """How server info ends, from 3.0."""
    return struct.pack("<H?4s", data_port, multicast, IPv4Address(group).packed)


def encode_frame(frame: Frame, version: Version) -> bytes:
    def section(items: Sequence[Item], encode: Callable[[Item], bytes], since: Version = (2, 5)) -> bytes:
        return sized(len(items), b"".join(map(encode, items)), version) if version >= since else b""

    body = _body if version >= (3, 0) else lambda each: _body_with_markers(each, version)
    marker_bytes = 26 if version >= (3, 0) else 22 if version >= (2, 6) else 20

    def marker(each: Marker) -> bytes:
        number, (x, y, z), flags, size, residual = each
        return _MARKER.pack(number, x, y, z, size, flags, residual)[:marker_bytes]

    parts = (
        whole(frame.number),
        section(frame.sets, lambda each: text(each.name) + counted(each.positions)),
        sized(len(frame.other_markers), floats(frame.other_markers), version),
        section(frame.bodies, body),
        section(frame.skeletons, lambda each: whole(each.id) + listed(each.bones, body)),
        section(
            frame.assets,
            lambda each: whole(each.id) + listed(each.bodies, body) + listed(each.markers, marker),
            since=(4, 1),
        ),
        section(frame.markers, marker),
        section(frame.force_plates, _analog, since=(2, 9)),
        section(frame.devices, _analog, since=(3, 0)),
        section(frame.imus, _imu, since=(4, 5)),
        section(frame.gpio, _gpio, since=(4, 5)),
        _ending(frame, version),
    )
    return message(Id.FRAME, b"".join(parts))


def ticks(time_s: float) -> int:
    """The machine's clock, which started before Motive did."""
    return round((time_s + 100) * TICKS_PER_S)


def whole(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def floats(numbers: Vector | Vectors) -> bytes:
    return np.asarray(numbers, "<f4").tobytes()


def text(words: str) -> bytes:
    return words.encode(errors="surrogateescape") + b"\0"


def counted(numbers: Vector | Vectors) -> bytes:
    return whole(len(numbers)) + floats(numbers)


def listed(items: Sequence[Item], encode: Callable[[Item], bytes]) -> bytes:
    return whole(len(items)) + b"".join(map(encode, items))


def sized(lead: int, content: bytes, version: Version) -> bytes:
    """A section after its count, or a definition after its type."""
    return (whole(lead, len(content)) if version >= (4, 1) else whole(lead)) + content


def _body(body: Body) -> bytes:
    return _BODY.pack(body.id, *body.position, *body.orientation, body.error, body.tracked)


def _body_with_markers(body: Body, version: Version) -> bytes:
    plain, count = _body(body), len(body.markers)
    markers = (
        counted(body.markers) + whole(*range(1, count + 1)) + floats([0.014] * count) if count else whole(0)
    )
    return plain[:32] + markers + plain[32 : 38 if version >= (2, 6) else 36]


def _analog(analog: Analog) -> bytes:
    return whole(analog.id) + listed(analog.channels, counted)


def _imu(imu: Imu) -> bytes:
    return struct.pack("<i7fH", imu.id, *imu.position, *imu.orientation, imu.flags)


def _gpio(gpio: Gpio) -> bytes:
    return struct.pack(f"<iB{len(gpio.levels)}H", gpio.id, len(gpio.levels), *gpio.levels)


def _ending(frame: Frame, version: Version) -> bytes:
    # Up to 2.9 the field called latency holds the time.
    latency_s = 0.004 if version >= (2, 10) else frame.time_s
    ending = (struct.pack("<f", latency_s) if version < (3, 0) else b"") + struct.pack("<II", *frame.timecode)
    if version >= (2, 6):
        ending += struct.pack("<d" if version >= (2, 7) else "<f", frame.time_s)
    if version >= (3, 0):
        exposed = ticks(frame.time_s)
        ending += struct.pack("<3q", exposed, exposed + 30_000, exposed + 45_000)
    if version >= (4, 1):
        ending += bytes(8)  # no precision clock
    if version >= (2, 6):
        ending += struct.pack("<H", frame.flags)
    return ending + whole(0)
