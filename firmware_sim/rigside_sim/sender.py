"""Puts datagrams on the network, or bytes on a serial line, each at its time."""

import heapq
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter

import serial

from rigside_sim.link import Datagram


def together(rigs: Iterable[Iterable[Datagram]]) -> Iterator[Datagram]:
    return heapq.merge(*rigs, key=itemgetter(0))


def send(datagrams: Iterable[Datagram], host: str, port: int, speed: float = 1.0) -> int:
    """Send until the datagrams run out, and return how many there were."""
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as udp:
        return on_time(datagrams, lambda payload: udp.sendto(payload, address), speed)


def write(pieces: Iterable[Datagram], device: str, baud: int, speed: float = 1.0) -> int:
    with serial.Serial(device, baud) as line:
        return on_time(pieces, line.write, speed)


def on_time(datagrams: Iterable[Datagram], put: Callable[[bytes], object], speed: float) -> int:
    sent = 0
    for sent, (time_s, payload) in enumerate(datagrams, 1):
        if sent == 1:
            origin = time.monotonic() - time_s / speed
        if (wait := origin + time_s / speed - time.monotonic()) > 0:
            time.sleep(wait)
        put(payload)
    return sent
