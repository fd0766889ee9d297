"""The requests that read the history. `docs/history.md` describes them."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing

from aiohttp import web

from rigside.history.selection import from_words
from rigside.history.store import History, Unavailable, UnknownRun

STALLED_S = 60.0
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
log = logging.getLogger(__name__)


class HistoryApi:
    def __init__(self, history: History) -> None:
        self._history = history

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/events", self._get_events, allow_head=False)]

    async def _get_events(self, request: web.Request) -> web.StreamResponse:
        pages = self._history.pages(from_words(request.query.items()))
        return await _stream(request, _as_list(pages), {"Content-Type": "application/json"})


async def _as_list(pages: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
    opening = b"["
    async for page in pages:
        yield opening + page[:-1].replace(b"\n", b",")
        opening = b","
    yield b"[]" if opening == b"[" else b"]"


async def _stream(
    request: web.Request, chunks: AsyncGenerator[bytes], headers: dict[str, str]
) -> web.StreamResponse:
    async with aclosing(chunks):
        try:
            chunk = await anext(chunks, b"")
        except UnknownRun as error:
            raise web.HTTPNotFound(text=str(error)) from None
        except Unavailable as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from None
        response = web.StreamResponse(headers=_HEADERS | headers)
        try:
            await response.prepare(request)
            while chunk:
                async with asyncio.timeout(STALLED_S):
                    await response.write(chunk)
                chunk = await anext(chunks, b"")
        except (Unavailable, TimeoutError, ConnectionError) as error:
            if isinstance(error, Unavailable):
                log.error("a download was cut short: %s", error)
            # Without its closing chunk, no client takes the answer for a whole one.
            if request.transport:
                request.transport.abort()
        return response
