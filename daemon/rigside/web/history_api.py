"""The requests that read the history. `docs/history.md` describes them."""

import asyncio
import logging
import socket
import struct
import time
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing, suppress
from datetime import UTC, datetime

from aiohttp import web

from rigside.history.export import Csv, JsonLines, layout
from rigside.history.selection import from_words
from rigside.history.store import History, Unavailable
from rigside.web.api import reply

STALLED_S = 60.0
MOST_EXPORTS = 4
_LONGEST_TURN_S = 0.0001
log = logging.getLogger(__name__)


class HistoryApi:
    def __init__(self, history: History) -> None:
        self._history = history
        self._exports = asyncio.Semaphore(MOST_EXPORTS)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/events", self._get_events, allow_head=False),
            web.get("/api/export", self._get_export, allow_head=False),
            web.get("/api/events/rigs", self._get_rigs),
        ]

    async def _get_rigs(self, request: web.Request) -> web.Response:
        return reply(await self._history.rigs())

    async def _get_events(self, request: web.Request) -> web.StreamResponse:
        pages = self._history.pages(from_words(request.query.items()))
        return await _stream(request, _as_list(pages), {"Content-Type": "application/json"})

    async def _get_export(self, request: web.Request) -> web.StreamResponse:
        name = request.query.get("format", "csv")
        selection = from_words(pair for pair in request.query.items() if pair[0] != "format")
        table = layout(name, selection.kind)
        if self._exports.locked():
            raise web.HTTPServiceUnavailable(text=f"{MOST_EXPORTS} exports are under way already")
        file_name = f"rigside-{datetime.now(UTC).astimezone():%Y-%m-%d-%H%M}.{name}"
        headers = {
            "Content-Type": table.content_type,
            "Content-Disposition": f'attachment; filename="{file_name}"',
        }
        async with self._exports:
            return await _stream(request, self._as_file(table, self._history.pages(selection)), headers)

    async def _as_file(self, table: Csv | JsonLines, pages: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
        """In short turns on the loop: a busy thread would hold the GIL, and so a judgment, for 5 ms."""
        athletes, pieces = await self._history.athletes(), [table.header]
        async for page in pages:
            began_s = time.perf_counter()
            for piece in table.pieces(page, athletes):
                pieces.append(piece)
                if time.perf_counter() - began_s > _LONGEST_TURN_S:
                    await asyncio.sleep(0)
                    began_s = time.perf_counter()
            yield b"".join(pieces)
            pieces = []
        yield b"".join(pieces)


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
        chunk = await anext(chunks, b"")  # first, so that an early failure gets a status of its own
        response = web.StreamResponse(headers=headers)
        with ExitStack() as unless_whole, suppress(TimeoutError, ConnectionError):
            unless_whole.callback(_break_off, request)
            await response.prepare(request)
            try:
                while chunk:
                    await asyncio.wait_for(response.write(chunk), STALLED_S)
                    chunk = await anext(chunks, b"")
            except Unavailable as error:
                log.error("a download was cut short: %s", error)
            else:
                await asyncio.wait_for(response.write_eof(), STALLED_S)
                unless_whole.pop_all()
        return response


def _break_off(request: web.Request) -> None:
    """With a reset, since to a proxy that speaks HTTP/1.0 a plain close is the end of a whole answer."""
    if (transport := request.transport) and not transport.is_closing():
        link = transport.get_extra_info("socket")
        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        transport.abort()
