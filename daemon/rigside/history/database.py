"""The history's file: its tables, and how it is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rigside.errors import InputError

FORMAT = 1
BLOCK = 256
_LOCKED_AFTER_S = 2.0
_EPOCH = datetime.fromtimestamp(0, UTC)
_SCHEMA = [
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, seq INTEGER NOT NULL,
        kind TEXT NOT NULL, rig TEXT, athlete TEXT, at_us INTEGER NOT NULL, json TEXT NOT NULL)""",
    "CREATE INDEX by_seq ON events (run, seq)",
    # An index ends in the id, so each of these holds a kind's events in order.
    "CREATE INDEX by_kind ON events (kind)",
    "CREATE INDEX by_rig_kind ON events (rig, kind)",
    "CREATE INDEX by_athlete_kind ON events (athlete, kind) WHERE athlete IS NOT NULL",
    "CREATE INDEX by_athlete_rig_kind ON events (athlete, rig, kind) WHERE athlete IS NOT NULL",
    # Gives a run its place even if it has no event.
    "CREATE TABLE runs (run TEXT PRIMARY KEY, after_id INTEGER NOT NULL)",
    # The times that each block of ids spans. They turn times into ids, also where the clock was set back.
    "CREATE TABLE blocks (block INTEGER PRIMARY KEY, first_us INTEGER NOT NULL, last_us INTEGER NOT NULL)",
    f"""CREATE TRIGGER note_time AFTER INSERT ON events BEGIN
        INSERT INTO blocks VALUES (new.id / {BLOCK}, new.at_us, new.at_us) ON CONFLICT (block)
        DO UPDATE SET first_us = min(first_us, new.at_us), last_us = max(last_us, new.at_us); END""",
    "CREATE TABLE athletes (id TEXT PRIMARY KEY, json TEXT NOT NULL)",
    "CREATE TABLE forgotten (id TEXT PRIMARY KEY, erased INTEGER NOT NULL DEFAULT 0)",
    """CREATE TRIGGER stay_forgotten BEFORE INSERT ON events
        WHEN new.athlete IN (SELECT id FROM forgotten) BEGIN SELECT RAISE(IGNORE); END""",
    "CREATE TABLE setups (rig TEXT PRIMARY KEY, content BLOB NOT NULL)",
    f"PRAGMA user_version = {FORMAT}",
]


class Unavailable(InputError):
    """The history cannot be read or written just now."""


def path_in(data_dir: str | Path) -> Path:
    return Path(data_dir, "history.sqlite").absolute()


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Unavailable(f"cannot use the history in {path}: {cause}") from None


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def empty_wal(database: sqlite3.Connection) -> bool:
    """It holds earlier states of the pages. This waits little for readers, as no writer can go meanwhile."""
    database.execute("PRAGMA busy_timeout = 50")
    [(busy, _, _)] = database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    database.execute(f"PRAGMA busy_timeout = {_LOCKED_AFTER_S * 1000:.0f}")
    return not busy


def open_to_write(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)  # SQLite gives the files beside it the same mode
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(_connect(path, "rw")))
        blank = _is_blank(database, path)
        database.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
            PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16000000"""
        )
        if blank:
            with transaction(database):
                # Another daemon may have been quicker.
                for statement in _SCHEMA if _is_blank(database, path) else ():
                    database.execute(statement)
        on_failure.pop_all()
    return database


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    with explained(path):
        if path.exists():
            with closing(_connect(path, "ro")) as database:
                if not _is_blank(database, path):
                    database.execute("PRAGMA cache_size = -256")  # kB: each download has a connection
                    yield database
                    return
    raise Unavailable(f"there is no history in {path.parent}; `rigside run` keeps one in its `data_dir`")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?mode={mode}",
        _LOCKED_AFTER_S,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    """Refuses what is neither blank nor of this format."""
    version, tables = database.execute(
        "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    ).fetchone()
    if version > FORMAT:
        raise Unavailable(
            f"the history in {path} has format {version}, and this release reads {FORMAT}; upgrade rigside"
        )
    if version != FORMAT and tables:
        raise Unavailable(f"{path} is a database, but not a history; move it away")
    return not tables
