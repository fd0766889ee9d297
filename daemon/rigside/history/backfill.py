"""For the client: holds back a message that shows a gap, until the history has filled it."""

import logging
from collections import deque
from collections.abc import Callable, Mapping

from rigside.errors import InputError
from rigside.history.message import Message
from rigside.history.remote import PAGE, Failure, Page, RemoteHistory

RETRY_S = 1.0
MOST_TRIES = 10
_MOST_HELD = 10_000
log = logging.getLogger(__name__)


class Backfill:
    def __init__(
        self,
        url: str,
        token: str | None,
        last_seq: Mapping[str, int],
        receive: Callable[[], Message | None],
        take: Callable[[Message], None],
    ) -> None:
        """`take` delivers a message, reports any gap before it and updates `last_seq`."""
        self._url, self._history = url, RemoteHistory(url, token)
        self._last_seq, self._receive, self._take = last_seq, receive, take
        self._held: deque[Message] = deque()
        self._asked = ("", 0)
        self._tries = 0
        self._warned = False
        self.page: Page | None = None
        """What to wait for, in place of the socket."""

    def step(self) -> bool:
        """False if there is nothing to do but wait."""
        if self.page:
            if not self.page.done():
                return False
            answer, self.page = self.page.result(), None
            if isinstance(answer, Failure):
                self._on_failure(answer)
            else:
                self._on_page(answer)
        elif not (self._held or self._hold_one()):
            return False
        elif gap := self._gap_before(self._held[0]):
            self._ask(*gap)
        else:
            self._release()
        return True

    def _gap_before(self, live: Message) -> tuple[str, int] | None:
        """The run and seq after which it begins. An earlier run may always have had more events."""
        if (last := self._last_seq.get(live.run)) is None:
            return next(reversed([*self._last_seq.items()]), None)
        return (live.run, last) if live.before > last else None

    def _on_page(self, page: list[Message]) -> None:
        live, self._tries, self._warned = self._held[0], 0, False
        for stored in page:
            if stored.run == live.run and stored.seq > live.before:
                return self._release()
            # Once the live run has begun, any other is a later one, or another daemon's on the same folder.
            if stored.run == live.run or live.run not in self._last_seq:
                self._take_once(stored)
        if len(page) < PAGE or self._last_seq.get(live.run) == live.before:
            return self._release()
        return self._ask(page[-1].run, page[-1].seq)

    def _on_failure(self, failure: Failure) -> None:
        live = self._held[0]
        if failure.status in {401, 403}:
            raise InputError(f"{self._url} refuses to give its history: {failure.cause}")
        if not self._warned:
            self._warned = True
            log.warning("cannot fetch missed events from %s: %s", self._url, failure.cause)
        if failure.is_unknown_run:
            if self._asked[0] == live.run:
                return self._release()
            return self._ask(live.run, self._last_seq.get(live.run, 0))
        # A daemon that is down is waited for. One that publishes but gives no history is not, for long.
        held = len(self._held)
        while len(self._held) < _MOST_HELD and self._hold_one():
            pass
        self._tries += len(self._held) > held or held == _MOST_HELD
        return self._ask(*self._asked, RETRY_S) if self._tries < MOST_TRIES else self._release()

    def _ask(self, run: str, after: int, wait_s: float = 0) -> None:
        self._asked, self.page = (run, after), self._history.ask(run, after, wait_s)

    def _hold_one(self) -> bool:
        if message := self._receive():
            self._held.append(message)
        return bool(message)

    def _release(self) -> None:
        self._take_once(self._held.popleft())

    def _take_once(self, message: Message) -> None:
        if message.kind == "heartbeat" or message.seq > self._last_seq.get(message.run, 0):
            self._take(message)
