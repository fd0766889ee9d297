"""Reads the history, a page at a time."""

import sqlite3
from collections.abc import Generator
from pathlib import Path

import msgspec

from rigside.coaching.athletes import Athlete
from rigside.errors import InputError
from rigside.history.database import BLOCK, microseconds, reading
from rigside.history.selection import KINDS, Selection

_PAGE = 500
_ENDLESS = 2**62


class UnknownRun(InputError):
    """The history has no place for it, so cannot say what came before or after."""


def athletes(database: sqlite3.Connection) -> dict[str, Athlete]:
    rows = database.execute("SELECT id, json FROM athletes ORDER BY rowid").fetchall()
    return {athlete: msgspec.json.decode(json, type=Athlete) for athlete, json in rows}


def rigs(database: sqlite3.Connection) -> list[str]:
    """It leaps from name to name in the index, where DISTINCT would read all of it."""
    names = """WITH RECURSIVE names (rig) AS (SELECT min(rig) FROM events UNION ALL
        SELECT (SELECT min(rig) FROM events WHERE rig > names.rig) FROM names WHERE rig IS NOT NULL)"""
    return [rig for (rig,) in database.execute(f"{names} SELECT rig FROM names WHERE rig IS NOT NULL")]


def pages(path: Path, selection: Selection) -> Generator[bytes]:
    """JSON Lines of what was stored when it began, oldest first. No transaction stays open between pages."""
    with reading(path) as database:
        values = msgspec.structs.asdict(selection) | _bounds(database, selection)
        ids, left = _ids(selection), _ENDLESS if selection.limit is None else selection.limit
        if selection.latest and selection.limit:
            earliest = f"SELECT ifnull(min(id) - 1, :last_id) FROM ({ids} ORDER BY id DESC LIMIT :limit)"
            (values["after_id"],) = database.execute(earliest, values).fetchone()
        # SQLite joins the lines, so that this thread takes the GIL once a page and not once an event.
        page = f"""SELECT count(*), max(id), CAST(group_concat(json || char(10), '') AS BLOB) FROM (
            SELECT id, json FROM events WHERE id IN ({ids} ORDER BY id LIMIT :page) ORDER BY id)"""
        while left:
            values["page"] = min(left, _PAGE)
            [(count, values["after_id"], lines)] = database.execute(page, values).fetchall()
            if count:
                yield lines
            left = left - count if count == values["page"] else 0


def _ids(selection: Selection) -> str:
    """Each kind is walked in an index of its own and the walks are merged, so a rare match costs no more."""
    keys = [key for key in ("athlete", "rig") if getattr(selection, key) is not None]
    conditions = ["id > :after_id", "id <= :last_id", *(f"{key} = :{key}" for key in keys)]
    if selection.since or selection.until:
        conditions.append("at_us >= :since AND at_us < :until")
    if selection.run is not None and selection.after is None and selection.before is None:
        conditions.append("run = :run")
    where = " AND ".join(conditions)
    if not keys and not selection.kind:
        return f"SELECT id FROM events NOT INDEXED WHERE {where}"
    index = "_".join(["by", *keys, "kind"])
    return " UNION ALL ".join(
        f"SELECT id FROM events INDEXED BY {index} WHERE kind = '{kind}' AND {where}"
        for kind in set(selection.kind or KINDS)
    )


def _bounds(database: sqlite3.Connection, selection: Selection) -> dict[str, int]:
    since = microseconds(selection.since) if selection.since else -_ENDLESS
    until = microseconds(selection.until) if selection.until else _ENDLESS
    after_id, last_id = database.execute(
        f"""SELECT ifnull(min(block) * {BLOCK} - 1, 0),
            ifnull(min((max(block) + 1) * {BLOCK}, (SELECT max(id) FROM events)), 0)
        FROM blocks WHERE last_us >= ? AND first_us < ?""",
        (since, until),
    ).fetchone()
    if selection.run is not None:
        after, before = selection.after, selection.before
        if after is None and before is None:
            after, before = 0, _ENDLESS
        if after is not None:
            after_id = max(after_id, _place(database, selection.run, after))
        if before is not None:
            last_id = min(last_id, _place(database, selection.run, before - 1))
    return {"since": since, "until": until, "after_id": after_id, "last_id": last_id}


def _place(database: sqlite3.Connection, run: str, seq: int) -> int:
    """The id that parts a run's events up to `seq` from the rest, whether or not that one is stored."""
    place: int | None = database.execute(
        """SELECT coalesce(
            (SELECT id - 1 FROM events WHERE run = :run AND seq > :seq ORDER BY seq LIMIT 1),
            (SELECT id FROM events WHERE run = :run ORDER BY seq DESC LIMIT 1),
            (SELECT after_id FROM runs WHERE run = :run))""",
        {"run": run, "seq": seq},
    ).fetchone()[0]
    if place is None:
        raise UnknownRun(f"`run`: the history has no run {run[:64]!r}")
    return place
