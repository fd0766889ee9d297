"""What a recording's rigs sent, ready to be sent again."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rigside.config import is_serial
from rigside.errors import InputError
from rigside.files.batch import Arrival
from rigside.files.inputs import find_files, open_input
from rigside.wire.target import MAGIC, Packet
from rigside_sim.link import Datagram
from rigside_sim.target.dialects import framed
from rigside_sim.target.firmware import encode_packet

_COUNTS_PER_G = 1000


def recorded(path: Path, url: str) -> Iterator[Datagram]:
    """Each run follows the one before at once, as their clocks have nothing in common."""
    run, shift_s, time_s = None, 0.0, 0.0
    for file in find_files([path]):
        with open_input(file) as (header, batches):
            for arrival in (arrival for batch in batches for arrival in batch.arrivals):
                if header.run != run:
                    run, shift_s = header.run, time_s - arrival.time_s
                time_s = arrival.time_s + shift_s
                yield time_s, _payload(arrival, is_serial(url))


def _payload(arrival: Arrival, to_serial: bool) -> bytes:
    if isinstance(arrival.data, Packet):
        data = _encoded(arrival.data)
    elif not is_serial(arrival.source):
        data = arrival.data
    elif to_serial:
        return arrival.data
    else:
        raise InputError("it was recorded from a serial line, so it must go to one: --to serial:///dev/...")
    return framed(data) if to_serial and data.startswith(MAGIC) else data


def _encoded(packet: Packet) -> bytes:
    """A lesson's frames, which were stored decoded."""
    boot, _, rate_hz, counts_per_g = packet.stream
    words = packet.readings
    if packet.word_bytes > 2:
        words, counts_per_g = (
            np.nan_to_num(words * (_COUNTS_PER_G / counts_per_g)).clip(-32768, 32767).round(),
            _COUNTS_PER_G,
        )
    stream = {"boot": boot % 2**16, "rate_hz": rate_hz, "counts_per_g": round(counts_per_g)}
    return encode_packet(words.astype("<i2"), rig=1, counter=packet.counter, **stream)
