"""For the client: asks a daemon for the events that follow one, from a thread, so that no caller waits."""

import http.client
import threading
from concurrent.futures import Future
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import msgspec

from rigside.errors import InputError
from rigside.history.message import UNREADABLE, Message

PAGE = 1000
_PATIENCE_S = 10
_LARGEST_ANSWER = 32_000_000
_CONNECTIONS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Failure(NamedTuple):
    cause: str
    status: int | None = None

    @property
    def is_unknown_run(self) -> bool:
        return self.status == 404 and self.cause.startswith("`run`")


Page = Future[list[Message] | Failure]


class _Refusal(msgspec.Struct):
    error: str


class RemoteHistory:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            self._kind = _CONNECTIONS[parts.scheme]
            self._port = parts.port or self._kind.default_port
            if not parts.hostname or parts.path.strip("/") or " " in url:
                raise ValueError(url)
            self._host = parts.hostname.encode("idna").decode()
        except (KeyError, ValueError):
            raise InputError(f"{url!r} is not an address such as http://127.0.0.1:8750") from None
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token has characters that no token has")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, run: str, after: int, wait_s: float = 0) -> Page:
        page = Page()
        page.set_running_or_notify_cancel()  # from now on, a waiter that is cancelled cannot cancel it
        thread = threading.Timer(wait_s, lambda: page.set_result(self._get(run, after)))
        thread.daemon = True
        thread.start()
        return page

    def _get(self, run: str, after: int) -> list[Message] | Failure:
        target = "/api/events?" + urlencode({"run": run, "after": after, "limit": PAGE})
        try:
            with closing(self._kind(self._host, self._port, timeout=_PATIENCE_S)) as link:
                link.request("GET", target, headers=self._headers)
                with link.getresponse() as response:
                    body = response.read(_LARGEST_ANSWER)
            if response.status == 200:
                return [Message.of(bytes(event)) for event in _split(body)]
            return Failure(msgspec.json.decode(body, type=_Refusal).error, response.status)
        except (OSError, http.client.HTTPException, *UNREADABLE) as error:
            return Failure(str(error))
