"""Every change to the history. Its methods wait for the disk, and any thread may call them."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from rigside.coaching.athletes import Athlete
from rigside.errors import InputError
from rigside.events import Event
from rigside.history.database import empty_wal, explained, microseconds, open_to_write, transaction

_ERASED_AT_ONCE = 500


class Writer:
    def __init__(self, path: Path, run: str) -> None:
        self._path, self._run = path, run
        self._database: sqlite3.Connection | None = None
        self.lock = threading.RLock()
        self.erasing = False
        """Whether something may be left of a forgotten athlete."""

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """After a failure it opens the file anew, which may by then have been mended or moved away."""
        with self.lock, explained(self._path):
            if not self._path.exists():
                self.close()
            try:
                yield self._database or self._open()
            except sqlite3.Error:
                self.close()
                raise

    def close(self) -> None:
        with self.lock:
            if self._database:
                self._database.close()
            self._database = None

    def insert(self, published: Sequence[tuple[Event, bytes]]) -> None:
        rows = (
            (
                each.run,
                each.seq,
                each.kind,
                each.rig,
                getattr(each, "athlete", None),
                microseconds(each.at),
                json,
            )
            for each, json in published
        )
        with self.opened() as database, transaction(database):
            database.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT))", rows)

    def save_setup(self, rig: str, content: bytes) -> None:
        with self.opened() as database:
            database.execute("REPLACE INTO setups VALUES (?, ?)", (rig, content))

    def save_athlete(self, athlete_id: str, athlete: Athlete) -> None:
        with self.opened() as database, transaction(database):
            if database.execute("SELECT 1 FROM forgotten WHERE id = ?", (athlete_id,)).fetchall():
                raise InputError(f"the athlete {athlete_id} has been deleted")
            database.execute(
                "INSERT INTO athletes VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET json = excluded.json",
                (athlete_id, msgspec.json.encode(athlete).decode()),
            )

    def forget(self, athlete_id: str) -> None:
        """Removes the name, and leaves the events to `erase_some`, in this run or after a kill the next."""
        with self.opened() as database, transaction(database):
            database.execute("REPLACE INTO forgotten (id) VALUES (?)", (athlete_id,))
            # A row that moved between pages leaves a copy, which only emptying the whole table wipes.
            others = database.execute("SELECT * FROM athletes WHERE id != ? ORDER BY rowid", (athlete_id,))
            kept = others.fetchall()
            database.execute("DELETE FROM athletes")
            database.executemany("INSERT INTO athletes VALUES (?, ?)", kept)
            self.erasing = True

    def erase_some(self) -> bool:
        """One short step, so that new events are stored in between. False if a reader is in the way."""
        with self.opened() as database:
            pending = database.execute("SELECT id FROM forgotten WHERE NOT erased LIMIT 1").fetchall()
            self.erasing = bool(pending)
            for athlete in pending:
                some = f"SELECT id FROM events WHERE athlete = ? LIMIT {_ERASED_AT_ONCE}"
                if not database.execute(f"DELETE FROM events WHERE id IN ({some})", athlete).rowcount:
                    if not empty_wal(database):
                        return False
                    database.execute("UPDATE forgotten SET erased = 1 WHERE id = ?", athlete)
        return True

    def _open(self) -> sqlite3.Connection:
        self._database = database = open_to_write(self._path)
        database.execute("INSERT OR IGNORE INTO runs SELECT ?, ifnull(max(id), 0) FROM events", (self._run,))
        self.erasing = bool(database.execute("SELECT 1 FROM forgotten WHERE NOT erased").fetchall())
        return database
