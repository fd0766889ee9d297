"""One page's WebSocket. Whatever the page does or fails to do, the daemon only appends to a queue."""

import asyncio
from collections import deque
from contextlib import suppress

from aiohttp import WSMsgType, web

MOST_QUEUED_BYTES = 2_000_000


class Viewer:
    def __init__(self, socket: web.WebSocketResponse, transport: asyncio.Transport) -> None:
        self.rig: str | None = None
        """The one that it shows."""
        self.has_stalled = False
        self._socket, self._transport = socket, transport
        self._queue: deque[bytes] = deque()
        self._queued_bytes = 0
        self._news = asyncio.Event()

    def send(self, message: bytes) -> None:
        self._queued_bytes += len(message)
        if self._queued_bytes > MOST_QUEUED_BYTES:
            self.has_stalled = True
            self.drop()
        else:
            self._queue.append(message)
            self._news.set()

    def drop(self) -> None:
        """A polite close would wait behind all that it has not read."""
        self._transport.abort()

    async def keep_sending(self) -> None:
        with suppress(ConnectionError):
            while await self._news.wait():
                self._news.clear()
                while self._queue:
                    self._queued_bytes -= len(message := self._queue.popleft())
                    await self._socket.send_frame(message, WSMsgType.TEXT)
