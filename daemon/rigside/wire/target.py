"""The punch target's packet, version 1, as `docs/firmware.md` lays it out."""

import struct
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from rigside.config import HIGHEST_RATE_HZ, LOWEST_RATE_HZ, MOST_SENSORS
from rigside.errors import BadPacket

MAGIC = b"RS"
_HEADER = struct.Struct("<2sBBHHIHH")
# The CRC-32 of any bytes followed by their own little-endian CRC-32.
_INTACT = 0x2144DF1C


Stream = tuple[int, int, int, float]
"""Boot id, sensors, rate and counts per g. Frames follow on only while all four stay the same."""


class Packet(msgspec.Struct, array_like=True, gc=False):
    """Frames in a row. Text and structs are made into these too."""

    rig: int | None
    stream: Stream
    counter: int
    frames: int
    words: bytes
    """Little-endian i16 or f32, [frame, sensor, axis]."""
    times_s: list[float] | None = None
    """Of each frame, where that is not its number over the rate."""

    @property
    def word_bytes(self) -> int:
        return len(self.words) // (3 * self.stream[1] * self.frames)

    @property
    def readings(self) -> NDArray[Any]:
        """In counts."""
        return np.frombuffer(self.words, "<i2" if self.word_bytes == 2 else "<f4").reshape(self.frames, -1, 3)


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
    if not 1 <= sensors <= MOST_SENSORS:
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
