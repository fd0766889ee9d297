"""Follow a daemon from Python, plainly or with asyncio.

with Subscriber(kinds={"strike"}) as events:
    for event in events:
        match event:
            case Strike(zone_name=zone, peak_g=peak):
                print(zone, peak)
            case Missed(count=count):
                print(count, "events never came")

Given `history`, the daemon's HTTP address, they fetch from there what did not arrive.
"""

import time
from collections import deque
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self

import msgspec
import zmq

from rigside import events
from rigside.addresses import DEFAULT_ZEROMQ
from rigside.errors import InputError
from rigside.events import (
    Answer,
    Bell,
    Contact,
    Cue,
    Drill,
    Event,
    Gait,
    Health,
    Heartbeat,
    Label,
    Posture,
    Repetition,
    Round,
    Stride,
    Strike,
    Vault,
)
from rigside.history.message import UNREADABLE, Message

if TYPE_CHECKING:
    from rigside.history.backfill import Backfill

__all__ = [
    "Answer",
    "AsyncSubscriber",
    "Bell",
    "Contact",
    "Cue",
    "Drill",
    "Event",
    "Gait",
    "Health",
    "Heartbeat",
    "Label",
    "Missed",
    "Posture",
    "Repetition",
    "Round",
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


class _Subscription:
    """Takes every event and filters here, since only the whole sequence shows what is missing."""

    def __init__(
        self,
        url: str = DEFAULT_ZEROMQ,
        *,
        kinds: Collection[str] | None = None,
        rigs: Collection[str] | None = None,
        history: str | None = None,
        token: str | None = None,
        after: tuple[str, int] | None = None,
    ) -> None:
        """`url` is the daemon's ZeroMQ address, or a `udp://` address that it publishes to.

        `history` is its HTTP address, which may need `token`.
        `after` is the run and seq of the last event that an earlier subscriber gave.
        """
        self._kinds, self._rigs = kinds, rigs
        self._last_seq = dict([_position(after)] if after else [])
        """By run, the latest last."""
        self._ready: deque[Event | Missed] = deque()
        self.unreadable = 0
        """Messages that were not events, or were of a kind that this release does not know."""
        self._backfill: Backfill | None = None
        if history is not None:
            from rigside.history import backfill  # slow to import

            self._backfill = backfill.Backfill(history, token, self._last_seq, self._receive, self._take)
        self._socket: Any = _connect(url)

    def close(self) -> None:
        self._socket.close()

    def _has_event(self) -> bool:
        """Go on until an event is wanted, or there is nothing to do but wait."""
        step = self._backfill.step if self._backfill else self._take_one
        while not self._ready and step():
            pass
        return bool(self._ready)

    def _take_one(self) -> bool:
        if message := self._receive():
            self._take(message)
        return bool(message)

    def _receive(self) -> Message | None:
        """The next message that is waiting."""
        while True:
            try:
                if isinstance(self._socket, zmq.Socket):
                    return Message.of(self._socket.recv_multipart(zmq.NOBLOCK)[-1])
                return Message.of(self._socket.recv(_LARGEST_DATAGRAM))
            except (zmq.Again, BlockingIOError):
                return None
            except UNREADABLE:
                self.unreadable += 1

    def _take(self, message: Message) -> None:
        # What came before the subscription was not missed, but the start of a later run was.
        last = self._last_seq.pop(message.run, 0 if self._last_seq else message.before)
        if message.before > last:
            self._ready.append(Missed(message.run, last + 1, message.before - last))
        self._last_seq[message.run] = max(last, message.seq)
        if len(self._last_seq) > _REMEMBERED_RUNS:
            del self._last_seq[next(iter(self._last_seq))]
        if self._wants(message):
            try:
                self._ready.append(events.decode(message.payload))
            except UNREADABLE:
                self.unreadable += 1

    def _wants(self, message: Message) -> bool:
        right_rig = self._rigs is None or message.rig is None or message.rig in self._rigs
        return right_rig and (self._kinds is None or message.kind in self._kinds)


class Subscriber(_Subscription):
    def receive(self, timeout_s: float | None = None) -> Event | Missed:
        """The next event. Raises TimeoutError if none comes in time."""
        deadline_s = None if timeout_s is None else time.monotonic() + timeout_s
        while not self._has_event():
            if deadline_s is not None and time.monotonic() >= deadline_s:
                raise TimeoutError(f"no event in {timeout_s:g} s")
            left_s = deadline_s and max(deadline_s - time.monotonic(), 0)
            if self._backfill and self._backfill.page:
                with suppress(TimeoutError):
                    self._backfill.page.result(left_s)
            else:
                zmq.select([self._socket], [], [], left_s)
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
            if self._backfill and self._backfill.page:
                await asyncio.wrap_future(self._backfill.page)
                continue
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


def _position(after: object) -> tuple[str, int]:
    try:
        position: tuple[str, int] = msgspec.convert(after, tuple[str, Annotated[int, msgspec.Meta(ge=0)]])
    except msgspec.ValidationError:
        raise InputError(f"`after`: {after!r} is not a run and a seq") from None
    return position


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
