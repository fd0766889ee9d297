"""What other people's firmware sends in place of our packets."""

import json
import struct
from collections.abc import Callable

import numpy as np
from cobs import cobs
from numpy.typing import NDArray

Words = NDArray[np.int16]
Dialect = Callable[[float, Words, float], bytes]
"""Takes a frame's time on the board's clock, its words [sensor, axis], and the counts per g."""

BANNER = b"ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\nLIS3DH found, range 16 g\r\n"


def numbers(time_s: float, words: Words, counts_per_g: float) -> bytes:
    """Milliseconds, then raw counts."""
    return ",".join(map(str, [int(time_s * 1000 + 1e-6) % 2**32, *words.ravel().tolist()])).encode() + b"\r\n"


def labels(time_s: float, words: Words, counts_per_g: float) -> bytes:
    """For a serial plotter: in g, with no time."""
    pairs = (
        f"{axis}{sensor}:{word / counts_per_g:.3f}"
        for sensor, own in enumerate(words.tolist(), 1)
        for axis, word in zip("xyz", own, strict=True)
    )
    return " ".join(pairs).encode() + b"\r\n"


def json_lines(time_s: float, words: Words, counts_per_g: float) -> bytes:
    """In m/s², with microseconds."""
    sensors = [
        dict(zip("xyz", own, strict=True)) for own in (words * (9.80665 / counts_per_g)).round(2).tolist()
    ]
    return json.dumps({"t_us": _micros(time_s), "accel": sensors}, separators=(",", ":")).encode() + b"\n"


def packed(time_s: float, words: Words, counts_per_g: float) -> bytes:
    """Microseconds as u32, then raw counts."""
    return struct.pack("<I", _micros(time_s)) + words.tobytes()


def framed(packet: bytes) -> bytes:
    """One of our own packets, as it goes on a serial line."""
    return bytes(cobs.encode(packet)) + b"\0"


def _micros(time_s: float) -> int:
    return round(time_s * 1e6) % 2**32


DIALECTS: dict[str, Dialect] = {"numbers": numbers, "labels": labels, "json": json_lines, "struct": packed}
