"""The daemon's history. The loop only queues events; threads do all that touches the disk."""

import asyncio
import logging
import sqlite3
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from rigside.coaching.athletes import Athlete
from rigside.events import Event, Heartbeat
from rigside.history import queries
from rigside.history.database import Unavailable, path_in, reading
from rigside.history.queries import UnknownRun
from rigside.history.selection import Selection
from rigside.history.writer import Writer

__all__ = ["History", "Selection", "Unavailable", "UnknownRun"]

MOST_QUEUED = 50_000
_LARGEST_BATCH = 1000
_WRITE_EVERY_S = 0.25
_BREATH_S = 0.02  # between the steps of a deletion, for other writers to get their turn
_MOST_HOLD_UPS = 30
_WORKERS = 4
_Result = TypeVar("_Result")
log = logging.getLogger(__name__)


class History:
    """While the database fails, events wait in a queue; once that is full, more are dropped and counted.

    The async methods raise `Unavailable` if it fails them.
    """

    def __init__(self, data_dir: str | Path, run: str) -> None:
        self.path = path_in(data_dir)
        self.dropped = 0
        self.trouble: str | None = None
        """Why events cannot be stored just now."""
        self._queue: deque[tuple[Event, bytes]] = deque()
        self._writer = Writer(self.path, run)
        self._workers = ThreadPoolExecutor(_WORKERS, "history-worker")
        self._tried, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="history")
        self._thread.start()

    def add(self, event: Event, payload: bytes) -> None:
        if isinstance(event, Heartbeat):
            return
        if len(self._queue) < MOST_QUEUED:
            self._queue.append((event, payload))
            return
        if not self.dropped:
            log.warning("%d events wait to be stored, so the history will lack the next ones", MOST_QUEUED)
        self.dropped += 1

    def close(self) -> None:
        self._closing.set()
        self._workers.shutdown(cancel_futures=True)
        self._thread.join()
        with suppress(Unavailable):
            self._store_queued()
        self._writer.close()
        self.dropped += len(self._queue)
        self._queue.clear()
        if self.dropped:
            log.error("the history lacks %d events of this run", self.dropped)

    async def select(self, selection: Selection) -> list[bytes]:
        """Oldest first. Raises `UnknownRun`."""
        return [line async for page in self.pages(selection) for line in page.splitlines()]

    async def pages(self, selection: Selection) -> AsyncGenerator[bytes]:
        """The same as JSON Lines, some hundreds at a time."""
        await self.catch_up()
        pages = queries.pages(self.path, selection)
        while page := await self._off_loop(lambda: next(pages, b"")):
            yield page

    async def catch_up(self) -> None:
        """Returns once all that has been added is stored."""
        if self.trouble:
            raise Unavailable(self.trouble)
        await self._off_loop(self._store_queued)

    async def athletes(self) -> dict[str, Athlete]:
        return await self._read(queries.athletes)

    async def rigs(self) -> list[str]:
        return await self._read(queries.rigs)

    async def save_athlete(self, athlete_id: str, athlete: Athlete) -> None:
        await self._off_loop(lambda: self._writer.save_athlete(athlete_id, athlete))

    async def forget(self, athlete_id: str) -> None:
        """Removes the name, keeps out the events still to come, and begins to erase the others."""
        await self._off_loop(lambda: self._writer.forget(athlete_id))

    async def erased(self) -> None:
        """Returns once nothing is left of those who were forgotten."""
        held_up = 0
        while self._writer.erasing:
            held_up += not await self._off_loop(self._writer.erase_some)
            if held_up > _MOST_HOLD_UPS:
                raise Unavailable(
                    f"the athlete is deleted, but another program is reading {self.path}; "
                    "the last traces are wiped once it has finished"
                )
            await asyncio.sleep(_BREATH_S)

    async def setups(self) -> dict[str, bytes]:
        return await self._read(lambda database: dict(database.execute("SELECT rig, content FROM setups")))

    async def save_setup(self, rig: str, content: bytes) -> None:
        await self._off_loop(lambda: self._writer.save_setup(rig, content))

    async def _read(self, query: Callable[[sqlite3.Connection], _Result]) -> _Result:
        """Also while the file cannot be written."""

        def read() -> _Result:
            self._tried.wait()
            with reading(self.path) as database:
                return query(database)

        return await self._off_loop(read)

    async def _off_loop(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._workers, work)

    def _work(self) -> None:
        while not self._closing.is_set():
            with suppress(Unavailable):
                self._store_queued()
                if self._writer.erasing:
                    self._writer.erase_some()
            self._tried.set()  # the file is there now, if it can be made
            self._closing.wait(_WRITE_EVERY_S)

    def _store_queued(self) -> None:
        with self._writer.lock:
            try:
                with self._writer.opened():
                    left = len(self._queue)
                    while count := min(left, _LARGEST_BATCH):
                        self._writer.insert([self._queue[at] for at in range(count)])
                        for _ in range(count):
                            self._queue.popleft()
                        left -= count
            except Unavailable as error:
                if not self.trouble:
                    log.error("%s; judging goes on", error)
                self.trouble = str(error)
                raise
            if self.trouble:
                self.trouble = None
                log.info("keeping the history again; %d events have been dropped in all", self.dropped)
