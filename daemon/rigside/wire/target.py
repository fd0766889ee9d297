"""The punch target's packet, version 1, as `docs/firmware.md` lays it out."""

import struct
from zlib import crc32

import msgspec

from rigside.errors import BadPacket

MAGIC = b"RS"
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 10, 8000
_HEADER = struct.Struct("<2sBBHHIHH")
# The CRC-32 of any bytes followed by their own little-endian CRC-32.
_INTACT = 0x2144DF1C


class Packet(msgspec.Struct, gc=False):
    rig: int
    stream: tuple[int, int, int, int]
    """Boot id, sensors, rate and counts per g. Frames follow on only while all four stay the same."""
    counter: int
    frames: int
    words: bytes
    """Little-endian i16, [frame, sensor, axis]."""


def decode(data: bytes) -> Packet:
    if len(data) < 20:
        raise BadPacket("too short")
    magic, version, sensors, rig, boot, counter, rate_hz, counts_per_g = _HEADER.unpack_from(data)
    if magic != MAGIC:
        raise BadPacket("not a target packet")
    if version != 1:
        raise BadPacket("unknown version")
    if crc32(data) != _INTACT:
        raise BadPacket("wrong CRC")
    if not 1 <= sensors <= 32:
        raise BadPacket("sensors not 1 to 32")
    words = data[16:-4]
    frames, spare = divmod(len(words), 6 * sensors)
    if spare or not frames:
        raise BadPacket("not whole frames")
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise BadPacket(f"rate not {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz")
    if not counts_per_g:
        raise BadPacket("zero counts per g")
    return Packet(rig, (boot, sensors, rate_hz, counts_per_g), counter, frames, words)
