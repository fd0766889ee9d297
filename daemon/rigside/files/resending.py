"""What a recording's rigs sent, ready to be sent again."""

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from rigside.addresses import is_natnet, is_serial
from rigside.config import Config
from rigside.errors import InputError
from rigside.files.batch import Arrival
from rigside.files.frames import holds_frames
from rigside.files.inputs import find_files, holds_markers, open_input
from rigside.wire.target import MAGIC, Packet
from rigside_sim.link import Datagram
from rigside_sim.target.dialects import framed
from rigside_sim.target.firmware import encode_packet

_COUNTS_PER_G, _LARGEST_DATAGRAM = 1000, 65_507
log = logging.getLogger(__name__)


def recorded(path: Path, url: str, rig: str | None = None) -> Iterator[Datagram]:
    """What this table's source brought. Without one, what the targets sent, or else the first camera."""

    def suits(source: str, config: Config) -> bool:
        if rig:
            return any(
                table.source == source for table in config.tables if rig == table.name or table.names(rig)
            )
        cameras = [table.source for table in config.camera]
        return source not in cameras if config.target else source in cameras[:1]

    found = False
    for time_s, arrival in _on_one_clock(
        path, lambda source, config: not is_natnet(source) and suits(source, config)
    ):
        found = True
        if len(data := _payload(arrival, is_serial(url))) <= _LARGEST_DATAGRAM or is_serial(url):
            yield time_s, data
        else:
            log.warning("passing over a frame of %d bytes, which no datagram holds", len(data))
    if not found:
        whose = f"packets of {rig}" if rig else "target's packets or camera's frames"
        raise InputError(f"{path} holds no {whose}; motion capture plays --to natnet://127.0.0.1")


def served(path: Path) -> Iterator[Datagram]:
    """What the first NatNet server sent, and the requests that it answered."""
    first = None
    for time_s, arrival in _on_one_clock(path, lambda source, config: is_natnet(source)):
        first = first or arrival.source
        if arrival.source == first and isinstance(arrival.data, bytes):
            yield time_s, arrival.data
    if not first:
        raise InputError(f"{path} holds no NatNet stream; a target's packets play --to udp:// or serial://")


def _on_one_clock(path: Path, suits: Callable[..., bool]) -> Iterator[tuple[float, Arrival]]:
    """Each run follows the one before at once, as their clocks have nothing in common."""
    run, shift_s, time_s = None, 0.0, 0.0
    for file in find_files([path]):
        if holds_frames(file):
            if file == path:
                raise InputError(f"{path} holds frames as files; `rigside replay` judges them")
            continue
        if holds_markers(file):
            if file == path:
                raise InputError(f"{path} is a marker file, which plays --to natnet://127.0.0.1")
            continue
        with open_input(file) as (header, batches):
            is_wanted = cache(partial(suits, config=header.config or header.assumed))
            for arrival in (each for batch in batches for each in batch.arrivals if is_wanted(each.source)):
                if header.run != run:
                    run, shift_s = header.run, time_s - arrival.time_s
                    for source in filter(is_wanted, header.greetings):
                        yield from ((time_s, Arrival(source, 0, data)) for data in header.greetings[source])
                time_s = arrival.time_s + shift_s
                yield time_s, arrival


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
