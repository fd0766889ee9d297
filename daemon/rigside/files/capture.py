"""Target packets, poses and NatNet out of pcap and pcapng captures."""

import logging
import math
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from ipaddress import IPv4Address
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import dpkt

from rigside.addresses import is_natnet
from rigside.errors import BadPacket, InputError
from rigside.files.batch import Arrival
from rigside.wire.lines import parse
from rigside.wire.natnet import messages
from rigside.wire.openpose import seems_a_frame
from rigside.wire.target import MAGIC

_MOST_UNFINISHED = 256
_FEWEST_OF_A_STREAM = 50
_YEAR_9000_S = 2.2e11
_LEAST_NATNET_BYTES = {messages.SERVER_INFO: 264, messages.DEFINITIONS: 12, messages.FRAME: 40}
_NATNET_REQUEST, _NATNET_FRAME = (messages.message(kind)[:2] for kind in (messages.REQUEST, messages.FRAME))
_Address = tuple[bytes, int]
log = logging.getLogger(__name__)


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


class _Datagram(NamedTuple):
    time_s: float
    sender: _Address
    receiver: _Address
    data: bytes


def read_capture(path: Path, file: BinaryIO) -> Iterator[Arrival]:
    """What NatNet servers sent, and every datagram to a port from the first there that is like a rig's.

    If there is neither, those to the port that has the most lines of numbers.
    """
    traffic: Counter[int] = Counter()
    arrivals = _arrivals(path, file, set(), traffic)
    if not (first := next(arrivals, None)):
        if not traffic or max(traffic.values()) < _FEWEST_OF_A_STREAM:
            raise InputError(
                f"{path} holds no target packets, no NatNet, no poses and no stream of readings as text"
            )
        file.seek(0)
        arrivals = _arrivals(path, file, {traffic.most_common(1)[0][0]}, traffic)
    yield from chain([first] if first else [], arrivals)
    if first and is_natnet(first.source) and max(traffic.values(), default=0) >= _FEWEST_OF_A_STREAM:
        log.warning("%s also holds lines of numbers; to judge them, filter its NatNet out", path)


def _arrivals(path: Path, file: BinaryIO, ports: set[int], traffic: Counter[int]) -> Iterator[Arrival]:
    latest_s, servers = 0.0, _NatNetServers(path)
    for datagram in _datagrams(path, file):
        time_s, _, (_, port), data = datagram
        if data.startswith(MAGIC) or (port not in ports and seems_a_frame(data)):
            ports.add(port)
        if source := f"udp://0.0.0.0:{port}" if port in ports else servers.source_of(datagram):
            latest_s = max(latest_s, time_s)
            yield Arrival(source, latest_s, data)
        else:
            traffic[port] += not ports and data.isascii() and parse(data.partition(b"\n")[0]) is not None


class _NatNetServers:
    def __init__(self, path: Path) -> None:
        self._path, self._known, self._streaming = path, set[_Address](), set[_Address]()

    def source_of(self, datagram: _Datagram) -> str | None:
        """For what a server sent, and the requests that were put to it."""
        _, sender, receiver, data = datagram
        if sender in self._known or (len(sender[0]) == 4 and _is_from_natnet_server(data)):
            self._known.add(sender)
            if data[:2] == _NATNET_FRAME and sender not in self._streaming:
                self._note_stream(sender)
            return f"natnet://{IPv4Address(sender[0]) if any(sender[0]) else '127.0.0.1'}"
        is_request = receiver in self._known and data[:2] == _NATNET_REQUEST
        return f"natnet://{IPv4Address(receiver[0])}" if is_request else None

    def _note_stream(self, sender: _Address) -> None:
        if any(host == sender[0] for host, _ in self._streaming):
            log.warning("%s: one host streams from two ports; if at once, filter one out", self._path)
        self._streaming.add(sender)


def _is_from_natnet_server(data: bytes) -> bool:
    """It has no mark of its own, so this goes by the length that it states."""
    try:
        kind, end = messages.envelope(data)
    except BadPacket:
        return False
    return end - messages.HEADER_BYTES >= _LEAST_NATNET_BYTES.get(kind, math.inf) and len(data) - end <= 1


def _datagrams(path: Path, file: BinaryIO) -> Iterator[_Datagram]:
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
            if (ip := _ip(to_ip, frame)) is not None and (udp := fragments.whole(ip)):
                sender, receiver = (ip.src, int.from_bytes(udp[:2])), (ip.dst, int.from_bytes(udp[2:4]))
                yield _Datagram(float(time_s), sender, receiver, udp[8:])
    except dpkt.NeedData:
        return  # the capture was cut in mid-packet
    except (ValueError, dpkt.Error, struct.error, MemoryError):
        raise InputError(f"{path} is damaged near byte {file.tell()}") from None


def _ip(to_ip: Callable[[bytes], Any], frame: bytes) -> Any:
    """If it carries UDP."""
    try:
        ip = to_ip(frame)
    except Exception:  # dpkt raises all sorts on traffic that is none of ours
        return None
    if not isinstance(ip, dpkt.ip.IP | dpkt.ip6.IP6) or getattr(ip, "p", None) != dpkt.ip.IP_PROTO_UDP:
        return None
    return ip


class _Fragments:
    """Joins IPv4 fragments. Ethernet splits a skeleton's frame, or more than 26 frames of nine sensors."""

    def __init__(self) -> None:
        self._unfinished: dict[tuple[bytes, bytes, int], dict[int, tuple[bytes, bool]]] = {}

    def whole(self, ip: Any) -> bytes | None:
        if not (isinstance(ip, dpkt.ip.IP) and (ip.mf or ip.offset)):
            return bytes(ip.data)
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
