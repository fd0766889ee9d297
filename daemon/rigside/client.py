"""Follow a daemon from Python, plainly or with asyncio.

with Subscriber(kinds={"strike"}) as events:
    for event in events:
        match event:
            case Strike(zone_name=zone, peak_g=peak):
                print(zone, peak)
            case Missed(count=count):
                print(count, "events never came")
"""

import time
from collections import deque
from collections.abc import AsyncIterator, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import zmq

from rigside import events
from rigside.config import DEFAULT_ZEROMQ
from rigside.errors import InputError
from rigside.events import Contact, Event, Gait, Health, Heartbeat, Posture, Repetition, Stride, Strike, Vault

__all__ = [
    "AsyncSubscriber",
    "Contact",
    "Event",
    "Gait",
    "Health",
    "Heartbeat",
    "Missed",
    "Posture",
    "Repetition",
    "Stride",
    "Strike",
    "Subscriber",
    "Vault",
]

_LARGEST_DATAGRAM = 65_535
_REMEMBERED_RUNS = 100


@dataclass(frozen=True)
class Missed:
    """Events of any kind and rig that were published but did not arrive."""

    run: str
    first_seq: int
    count: int


class _Envelope(msgspec.Struct):
    kind: str
    rig: str | None
    run: str
    seq: int


_open_envelope = msgspec.json.Decoder(_Envelope).decode


class _Subscription:
    """Takes every event and filters here, since only the whole sequence shows what is missing."""

    def __init__(
        self,
        url: str = DEFAULT_ZEROMQ,
        *,
        kinds: Collection[str] | None = None,
        rigs: Collection[str] | None = None,
    ) -> None:
        """`url` is the daemon's ZeroMQ address, or a `udp://` address that it publishes to."""
        self._kinds, self._rigs = kinds, rigs
        self._last_seq: dict[str, int] = {}
        self._ready: deque[Event | Missed] = deque()
        self.unreadable = 0
        """Messages that were not events, or were of a kind that this release does not know."""
        self._socket: Any = _connect(url)

    def close(self) -> None:
        self._socket.close()

    def _has_event(self) -> bool:
        """Read waiting messages until one is wanted, or there are none."""
        while not self._ready and self._read_one():
            pass
        return bool(self._ready)

    def _read_one(self) -> bool:
        """Take in a message if one is waiting."""
        try:
            if isinstance(self._socket, zmq.Socket):
                payload = self._socket.recv_multipart(zmq.NOBLOCK)[-1]
            else:
                payload = self._socket.recv(_LARGEST_DATAGRAM)
        except (zmq.Again, BlockingIOError):
            return False
        try:
            envelope = _open_envelope(payload)
            self._follow(envelope)
            if self._wants(envelope):
                self._ready.append(events.decode(payload))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            self.unreadable += 1
        return True

    def _follow(self, envelope: _Envelope) -> None:
        before = envelope.seq - (envelope.kind != "heartbeat")
        # What came before the subscription was not missed, but the start of a later run was.
        last = self._last_seq.pop(envelope.run, 0 if self._last_seq else before)
        if before > last:
            self._ready.append(Missed(envelope.run, last + 1, before - last))
        self._last_seq[envelope.run] = max(last, envelope.seq)
        if len(self._last_seq) > _REMEMBERED_RUNS:
            del self._last_seq[next(iter(self._last_seq))]

    def _wants(self, envelope: _Envelope) -> bool:
        right_rig = self._rigs is None or envelope.rig is None or envelope.rig in self._rigs
        return right_rig and (self._kinds is None or envelope.kind in self._kinds)


class Subscriber(_Subscription):
    def receive(self, timeout_s: float | None = None) -> Event | Missed:
        """The next event. Raises TimeoutError if none comes in time."""
        deadline_s = None if timeout_s is None else time.monotonic() + timeout_s
        while not self._has_event():
            if deadline_s is not None and time.monotonic() >= deadline_s:
                raise TimeoutError(f"no event in {timeout_s:g} s")
            zmq.select([self._socket], [], [], deadline_s and max(deadline_s - time.monotonic(), 0))
        return self._ready.popleft()

    def __iter__(self) -> Iterator[Event | Missed]:
        while True:
            yield self.receive()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSubscriber(_Subscription):
    async def receive(self) -> Event | Missed:
        """The next event. Cancelling it, as `asyncio.timeout` does, loses nothing."""
        import asyncio  # slow to import, and plain subscribers have no use for it

        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        # ZeroMQ's descriptor signals only news since a read that found nothing.
        while not self._has_event():
            readable.clear()
            loop.add_reader(descriptor := self._socket.fileno(), readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(descriptor)
        return self._ready.popleft()

    async def __aiter__(self) -> AsyncIterator[Event | Missed]:
        while True:
            yield await self.receive()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _connect(url: str) -> Any:
    if url.startswith("udp://"):
        from rigside.sources.udp import bind

        udp = bind(url)
        udp.setblocking(False)
        return udp
    subscriber: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    subscriber.linger, subscriber.ipv6 = 0, "[" in url
    # Notices a daemon whose machine lost power, which TCP alone never would.
    subscriber.tcp_keepalive, subscriber.tcp_keepalive_idle, subscriber.tcp_keepalive_intvl = 1, 5, 1
    subscriber.subscribe(b"")
    try:
        subscriber.connect(url)
    except zmq.ZMQError:
        subscriber.close()
        raise InputError(
            f"{url!r} is not an address such as {DEFAULT_ZEROMQ} or udp://127.0.0.1:5557"
        ) from None
    return subscriber
