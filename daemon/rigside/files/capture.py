"""Target packets out of pcap and pcapng captures."""

import struct
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import dpkt

from rigside.errors import InputError
from rigside.files.batch import Arrival
from rigside.wire.lines import parse
from rigside.wire.target import MAGIC

_MOST_UNFINISHED = 256
_FEWEST_OF_A_STREAM = 50
_YEAR_9000_S = 2.2e11


def _bare_ip(frame: bytes) -> Any:
    return (dpkt.ip6.IP6 if frame[:1] >= b"\x60" else dpkt.ip.IP)(frame)


# By the link type numbers of tcpdump.org.
_TO_IP: dict[int, Callable[[bytes], Any]] = {
    1: lambda frame: dpkt.ethernet.Ethernet(frame).data,
    113: lambda frame: dpkt.sll.SLL(frame).data,
    276: lambda frame: dpkt.sll2.SLL2(frame).data,
    **dict.fromkeys((0, 108), lambda frame: _bare_ip(frame[4:])),
    **dict.fromkeys((12, 101, 228, 229), _bare_ip),
}


def read_capture(path: Path, file: BinaryIO) -> Iterator[Arrival]:
    """Every datagram to a port, from the first one there that starts like a target packet.

    If none does, those to the port that has the most lines of numbers.
    """
    traffic: Counter[int] = Counter()
    yield from _arrivals(path, file, ports := set[int](), traffic)
    if not ports:
        if not traffic or max(traffic.values()) < _FEWEST_OF_A_STREAM:
            raise InputError(f"{path} holds no target packets, and no stream of readings as text")
        file.seek(0)
        yield from _arrivals(path, file, {traffic.most_common(1)[0][0]}, traffic)


def _arrivals(path: Path, file: BinaryIO, ports: set[int], traffic: Counter[int]) -> Iterator[Arrival]:
    latest_s = 0.0
    for time_s, udp in _datagrams(path, file):
        port, data = int.from_bytes(udp[2:4]), udp[8:]
        traffic[port] += not ports and data.isascii() and parse(data.partition(b"\n")[0]) is not None
        if data.startswith(MAGIC):
            ports.add(port)
        if port in ports:
            latest_s = max(latest_s, time_s)
            yield Arrival(f"udp://0.0.0.0:{port}", latest_s, data)


def _datagrams(path: Path, file: BinaryIO) -> Iterator[tuple[float, bytes]]:
    try:
        reader = dpkt.pcap.UniversalReader(file)
    except (ValueError, dpkt.Error, struct.error):
        raise InputError(f"{path} is not an MCAP recording or a pcap or pcapng capture") from None
    if (to_ip := _TO_IP.get(reader.datalink())) is None:
        raise InputError(f"{path} has link type {reader.datalink()}; capture on Ethernet, loopback or `any`")
    fragments = _Fragments()
    try:
        for time_s, frame in reader:
            if not 0 <= time_s < _YEAR_9000_S:
                raise ValueError("no such time")
            if udp := _udp(to_ip, frame, fragments):
                yield float(time_s), udp
    except dpkt.NeedData:
        return  # the capture was cut in mid-packet
    except (ValueError, dpkt.Error, struct.error, MemoryError):
        raise InputError(f"{path} is damaged near byte {file.tell()}") from None


def _udp(to_ip: Callable[[bytes], Any], frame: bytes, fragments: "_Fragments") -> bytes | None:
    try:
        ip = to_ip(frame)
    except Exception:  # dpkt raises all sorts on traffic that is none of ours
        return None
    if not isinstance(ip, dpkt.ip.IP | dpkt.ip6.IP6) or getattr(ip, "p", None) != dpkt.ip.IP_PROTO_UDP:
        return None
    if isinstance(ip, dpkt.ip.IP) and (ip.mf or ip.offset):
        return fragments.add(ip)
    return bytes(ip.data)


class _Fragments:
    """Joins IPv4 fragments. Ethernet splits any packet of more than 26 nine-sensor frames."""

    def __init__(self) -> None:
        self._unfinished: dict[tuple[bytes, bytes, int], dict[int, tuple[bytes, bool]]] = {}

    def add(self, ip: Any) -> bytes | None:
        key = ip.src, ip.dst, ip.id
        pieces = self._unfinished.setdefault(key, {})
        pieces[ip.offset * 8] = bytes(ip.data), bool(ip.mf)
        if len(self._unfinished) > _MOST_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        whole = b""
        while (piece := pieces.get(len(whole))) and piece[0]:
            whole += piece[0]
            if not piece[1]:
                self._unfinished.pop(key, None)
                return whole
        return None
