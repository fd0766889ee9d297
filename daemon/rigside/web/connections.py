"""Bounds the open connections, so that strangers can neither exhaust the daemon nor keep the coach out."""

import asyncio
import logging
import traceback
from collections import Counter
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError, RawRequestMessage
from aiohttp.typedefs import Handler

MOST_STRANGERS, MOST_ADMITTED = 64, 256
_MOST_HEADERS = 64
_IDLE_S = 75
log = logging.getLogger(__name__)


class Connections:
    """Each is a stranger's until one of its requests has passed the guard."""

    def __init__(self) -> None:
        self._strangers: dict[asyncio.Transport, str] = {}
        self._admitted: set[asyncio.Transport] = set()
        self.dropped = 0

    def add(self, transport: asyncio.Transport) -> None:
        """When there are too many, the address that holds the most loses its oldest."""
        self._strangers[transport] = (transport.get_extra_info("peername") or [""])[0]
        if len(self._strangers) > MOST_STRANGERS:
            held = Counter(self._strangers.values())
            self._drop(max(self._strangers, key=lambda each: held[self._strangers[each]]))

    def remove(self, transport: asyncio.Transport) -> None:
        self._strangers.pop(transport, None)
        self._admitted.discard(transport)

    def admit(self, transport: asyncio.Transport | None) -> None:
        if transport in self._strangers:
            if len(self._admitted) >= MOST_ADMITTED:
                self._count()
                raise web.HTTPServiceUnavailable(text=f"{MOST_ADMITTED} connections are open already")
            del self._strangers[transport]
            self._admitted.add(transport)

    @web.middleware
    async def hang_up_on_strangers(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """After one answer, so that they cannot pile up requests behind it."""
        response = await handler(request)
        if request.transport not in self._admitted:
            response.force_close()
        return response

    def cut_admitted(self) -> None:
        for transport in list(self._admitted):
            transport.abort()

    def _drop(self, transport: asyncio.Transport) -> None:
        self.remove(transport)
        transport.abort()
        self._count()

    def _count(self) -> None:
        self.dropped += 1
        if self.dropped.bit_count() == 1:
            log.warning("too many HTTP connections are open; %d dropped so far", self.dropped)


class BoundedServer(web.Server):
    """Serves what `inner` would, and tells `connections` of each one from its first byte to its last."""

    def __init__(self, inner: web.Server, connections: Connections) -> None:
        def make_request(message: RawRequestMessage, *rest: Any) -> web.BaseRequest:
            # A bad host name in the request's line would end aiohttp's task with a traceback.
            url = message.url.relative() if message.url.absolute else message.url
            return inner.request_factory(message._replace(url=url), *rest)

        super().__init__(
            inner.request_handler,
            request_factory=make_request,
            logger=log,
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=_IDLE_S,
            max_headers=_MOST_HEADERS,
        )
        self._bounded = connections
        self._transports: dict[web.RequestHandler, asyncio.Transport] = {}

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        self._transports[handler] = transport
        self._bounded.add(transport)

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self._bounded.remove(self._transports.pop(handler))


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a malformed request with a traceback and the offending line, which may hold the token."""
    if not record.exc_info:
        return True
    _, error, trace = record.exc_info
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError | ConnectionError) and any(
        frame.f_globals.get("__name__", "").startswith("rigside") for frame, _ in traceback.walk_tb(trace)
    )


log.addFilter(_is_our_fault)
