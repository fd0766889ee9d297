import asyncio
import json
import random
import resource
import socket
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daemons import configure, is_strike, running
from helpers import PATIENCE_S, packets, pulses
from histories import NOON, add, cue, served, store
from motive import until
from rigside import events
from rigside.coaching.athletes import Athlete
from rigside.errors import InputError
from rigside.history import database, queries
from rigside.history import store as store_module
from rigside.history.selection import from_words
from rigside.history.store import History, Selection, Unavailable
from rigside.history.writer import Writer
from rigside.web import history_api


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_LOCKED_AFTER_S", 0.05)
    monkeypatch.setattr(store_module, "_WRITE_EVERY_S", 0.02)
    with closing(History(tmp_path, "a")) as history:
        yield history


def stored(folder, **wish):
    return b"".join(queries.pages(database.path_in(folder), Selection(**wish))).splitlines()


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("history.sqlite*"))


@contextmanager
def another_program(history, statement):
    with closing(sqlite3.connect(history.path, isolation_level=None)) as other:
        other.executescript(statement)
        yield other


async def test_events_are_kept_as_published_and_for_the_owner_alone(history, tmp_path):
    beat = events.Heartbeat(rigs={}, packets=0, rejected=0, rejected_for={}, lost=0, late=0)
    first, _, last = add(history, [cue(1, rig="Åsa's \u2028\0\n"), beat, cue(2)])
    assert await history.select(Selection()) == [first, last]
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("history.sqlite*")] == [0o600] * 3


async def test_athletes_and_setups_outlast_the_daemon(history, tmp_path):
    for athlete_id, name in ("a2", "Bo"), ("a1", "Li"), ("a2", "Bosse"):
        await history.save_athlete(athlete_id, Athlete(name, NOON.date()))
    for content in b"[]", b"{}":
        await history.save_setup("bob", content)
    history.close()
    with closing(History(tmp_path, "b")) as later:
        assert await later.athletes() == {
            "a2": Athlete("Bosse", NOON.date()),
            "a1": Athlete("Li", NOON.date()),
        }
        assert await later.setups() == {"bob": b"{}"}


def test_any_selection_gives_what_a_plain_filter_does(tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "_PAGE", 7)
    pick, published = random.Random(0), []

    def moment():
        return NOON + timedelta(hours=pick.randrange(12) / 2)  # a clock that is set back and forth

    for run in "cab":
        for seq in range(1, 41):
            event = cue(seq, run, rig=pick.choice("xy"), athlete=pick.choice(["p", "q", None]), at=moment())
            health = events.Health(rig=event.rig, run=run, seq=seq, at=event.at, state="ok")
            published += pick.choice([[event], [event], [health], []])
        store(tmp_path, [each for each in published if each.run == run], run)
    for _ in range(400):
        run, (since, until) = pick.choice("abc"), sorted([moment(), moment()])
        after, before, limit = pick.randrange(45), pick.randrange(45), pick.randrange(20)
        kinds, place = pick.sample(["cue", "health", "round"], 2), "cab".index(run)
        filters = [
            ({"kind": kinds}, [each for each in published if each.kind in kinds]),
            ({"rig": "x"}, [each for each in published if each.rig == "x"]),
            ({"athlete": "p"}, [each for each in published if getattr(each, "athlete", None) == "p"]),
            ({"since": since}, [each for each in published if each.at >= since]),
            ({"until": until}, [each for each in published if each.at < until]),
        ]
        places = [(("cab".index(each.run), each.seq), each) for each in published]
        around = [
            ({"run": run}, [each for each in published if each.run == run]),
            ({"run": run, "after": after}, [each for at, each in places if at > (place, after)]),
            ({"run": run, "before": before}, [each for at, each in places if at < (place, before)]),
        ]
        wish, expected = {}, published
        for keys, passing in pick.sample([*filters, pick.choice(around)], pick.randrange(4)):
            wish, expected = wish | keys, [each for each in expected if each in passing]
        expected = [events.encode(each) for each in expected]
        assert stored(tmp_path, **wish) == expected, wish
        assert stored(tmp_path, **wish, limit=limit) == expected[:limit], wish
        assert stored(tmp_path, **wish, limit=limit, latest=True) == expected[::-1][:limit][::-1], wish


def test_times_are_found_at_the_ends_of_blocks(tmp_path):
    payloads = store(tmp_path, [cue(seq) for seq in range(1, 3 * database.BLOCK)])
    for seq in range(database.BLOCK - 2, database.BLOCK + 2):
        since, until = cue(seq).at, cue(seq + database.BLOCK).at
        assert stored(tmp_path, since=since, until=until) == payloads[seq - 1 : seq - 1 + database.BLOCK]


def test_a_run_without_events_has_its_place(tmp_path):
    earlier, _, later = (
        store(tmp_path, [cue(1)]),
        store(tmp_path, [], "b"),
        store(tmp_path, [cue(1, "c")], "c"),
    )
    assert (stored(tmp_path, run="b", before=1), stored(tmp_path, run="b", after=0)) == (earlier, later)


async def test_nothing_is_left_of_a_forgotten_athlete(history, tmp_path):
    pick = random.Random(1)
    # Enough renaming that rows move from page to page.
    for turn in range(400):
        number = pick.randrange(120)
        name = f"Wanda{turn}" if number % 10 == 0 else "other"
        await history.save_athlete(f"a{number}", Athlete(name.ljust(pick.randrange(80), "x")))
    kept = add(history, [cue(seq, athlete=f"a{seq % 2}") for seq in range(1, 1500)])[::2]
    assert b"Wanda" in on_disk(tmp_path)
    for number in range(0, 120, 10):
        await history.forget(f"a{number}")
    await history.erased()
    add(history, [cue(1500, athlete="a0")])
    assert await history.select(Selection()) == kept
    assert b"Wanda" not in on_disk(tmp_path)
    assert len(await history.athletes()) > 100
    with pytest.raises(InputError, match="a0 has been deleted"):
        await history.save_athlete("a0", Athlete("Wanda"))


async def test_a_deletion_that_a_reader_holds_up_says_so_and_ends_later(history, tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "_MOST_HOLD_UPS", 1)
    await history.save_athlete("a1", Athlete("Wanda"))
    with another_program(history, "BEGIN; SELECT * FROM athletes"):
        await history.forget("a1")
        with pytest.raises(Unavailable, match="deleted, but another program is reading"):
            await history.erased()
        assert await history.athletes() == {}
    await until(lambda: b"Wanda" not in on_disk(tmp_path))


async def test_the_next_run_ends_a_deletion_that_was_cut_short(tmp_path):
    kept = store(tmp_path, [cue(1), cue(2, athlete="a1")])[:1]
    with closing(Writer(database.path_in(tmp_path), "a")) as writer:
        writer.forget("a1")
    with closing(History(tmp_path, "b")):
        await until(lambda: stored(tmp_path) == kept)


@contextmanager
def full_disk(history):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (history.path.with_suffix(".sqlite-wal").stat().st_size, before[1])
    )
    try:
        with another_program(history, "BEGIN; SELECT * FROM events"):  # or the WAL would start afresh
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("fault", [lambda history: another_program(history, "BEGIN IMMEDIATE"), full_disk])
async def test_events_wait_out_a_fault_and_the_overflow_is_counted(history, fault, monkeypatch, caplog):
    monkeypatch.setattr(store_module, "MOST_QUEUED", 3)
    await history.catch_up()
    with fault(history):
        payloads = add(history, [cue(seq) for seq in range(1, 6)])
        for _ in range(2):
            with pytest.raises(Unavailable, match=r"history.sqlite: (database is locked|disk I/O error)"):
                await history.select(Selection())
    await until(lambda: not history.trouble)
    assert (await history.select(Selection()), history.dropped) == (payloads[:3], 2)
    assert caplog.text.count("judging goes on") == 1


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (None, "file is not a database"),
        ("PRAGMA user_version = 2", "has format 2, and this release reads 1"),
        ("CREATE TABLE accounts (a)", "not a history"),
    ],
)
async def test_a_file_that_cannot_be_used_is_left_alone_until_it_is_moved(tmp_path, statement, message):
    path = database.path_in(tmp_path)
    if statement:
        with closing(sqlite3.connect(path)) as other:
            other.execute(statement)
    else:
        path.write_bytes(b"damaged" * 1000)
    before = path.read_bytes()
    with closing(History(tmp_path, "a")) as history:
        payloads = add(history, [cue(1)])
        for read in history.select(Selection()), history.athletes():
            with pytest.raises(Unavailable, match=message):
                await read
        assert path.rename("aside").read_bytes() == before
        await until(lambda: not history.trouble)
        assert await history.select(Selection()) == payloads


async def test_two_daemons_share_a_folder(tmp_path):
    async def work(run):
        with closing(History(tmp_path, run)) as history:
            for seq in range(1, 31):
                add(history, [cue(seq, run)])
                await history.catch_up()

    store(tmp_path, [])
    await asyncio.gather(work("a"), work("b"))
    for run in "ab":
        assert stored(tmp_path, run=run) == [events.encode(cue(seq, run)) for seq in range(1, 31)]


async def test_the_api_lists_events_and_names_what_is_wrong(history):
    payloads = add(history, [cue(seq) for seq in range(1, 1201)])
    async with served(history) as url, aiohttp.ClientSession(url) as session:
        for query, expected in {
            "": payloads,
            "kind=round,cue&kind=cue&rig=bob&limit=2&latest=true": payloads[-2:],
            "run=a&after=7&limit=1": payloads[7:8],
            "since=2026-03-14T13:00:02%2B01:00&until=2026-03-14T12:00:04.000Z": payloads[1:3],
            "rig=bob'--": [],
        }.items():
            response = await session.get(f"/api/events?{query}")
            assert await response.read() == b"[" + b",".join(expected) + b"]"
        for query, status, named in [
            ("run=z&after=1", 404, "`run`"),
            ("after=1", 400, "`after`"),
            ("limit=-1", 400, "`limit`"),
            (f"limit={2**64}", 400, "`limit`"),
            ("kind=strikes", 400, "`kind`"),
            ("rig=a&rig=b", 400, "`rig`"),
            ("since=soon", 400, "`since`"),
            ("colour=red", 400, "`colour`"),
        ]:
            response = await session.get(f"/api/events?{query}")
            assert response.status == status
            assert named in (await response.json())["error"]
        with another_program(history, "BEGIN IMMEDIATE"):
            add(history, [cue(1201)])
            response = await session.get("/api/events")
            assert (response.status, "locked" in await response.text()) == (503, True)


@contextmanager
def download(url, version):
    with socket.socket() as link:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        link.connect(("127.0.0.1", int(url.rpartition(":")[2].strip("/"))))
        link.sendall(f"GET /api/events HTTP/{version}\r\nHost: 127.0.0.1\r\n\r\n".encode())
        link.settimeout(PATIENCE_S)
        yield link


def read_to_the_end(link):
    while link.recv(1_000_000):
        pass


@pytest.fixture
def bulky(history):
    """More than the kernel buffers."""
    add(history, [cue(seq, zone_names=["z" * 4000]) for seq in range(1, 3001)])
    return history


async def test_a_stalled_download_holds_up_nothing_and_is_dropped(bulky, monkeypatch):
    monkeypatch.setattr(history_api, "STALLED_S", 0.5)
    async with served(bulky) as url:
        with download(url, "1.1") as link:
            assert b"200 OK" in await asyncio.to_thread(link.recv, 100)
            await bulky.forget("a1")
            await bulky.erased()  # which needs every transaction to have ended
            await until(lambda: link.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


@pytest.mark.parametrize("version", ["1.0", "1.1"])
async def test_a_failure_in_mid_stream_breaks_the_connection(bulky, version, caplog):
    async with served(bulky) as url:
        with download(url, version) as link:
            assert b"200 OK" in await asyncio.to_thread(link.recv, 100)
            with (
                another_program(bulky, "ALTER TABLE events RENAME TO gone"),
                pytest.raises(ConnectionResetError),
            ):
                await asyncio.to_thread(read_to_the_end, link)
    assert "cut short" in caplog.text


@pytest.fixture
def berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("berlin")
@pytest.mark.parametrize(
    ("key", "typed", "utc"),
    [
        ("since", "2026-03-14", "2026-03-13 23:00"),
        ("until", "2026-03-14", "2026-03-14 23:00"),
        ("until", "2026/3/29", "2026-03-29 22:00"),
        ("until", " 2026-07-01 9:30", "2026-07-01 07:30"),
        ("since", "2026-07-01 09:30:15 UTC", "2026-07-01 09:30:15"),
        ("since", "2026-07-01T09:30-04:00", "2026-07-01 13:30"),
    ],
)
def test_times_are_local_and_a_last_day_counts_whole(key, typed, utc):
    assert getattr(from_words([(key, typed)]), key) == datetime.fromisoformat(f"{utc}Z")


@pytest.mark.parametrize(("typed", "hours"), [("90min", 1.5), ("2h", 2), ("7 days ago", 168), ("now", 0)])
def test_times_may_be_counted_back(typed, hours):
    ago = datetime.now(UTC) - from_words([("since", typed)]).since
    assert ago / timedelta(hours=1) == pytest.approx(hours, abs=0.1)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(Selection.__struct_fields__),
            st.text() | st.from_regex(r"\A(\d{4}-\d\d?-\d\d?|today)?([T ]\d\d?:\d\d)?Z?\Z|\A\d+[dw]?\Z"),
        ),
        max_size=2,
    )
)
def test_any_query_is_a_selection_or_names_its_fault(pairs):
    message = None
    try:
        from_words(pairs)
    except InputError as error:
        message = str(error)
    assert message is None or any(f"`{key}" in message for key, _ in pairs)


def test_a_daemon_stores_by_itself_and_loses_nothing_as_it_stops(tmp_path):
    with running(configure(tmp_path)) as daemon:
        stream = packets(pulses([1.0, 2.0], seconds=2.1), batch=20)
        daemon.send(stream[:30])
        strike = daemon.until(is_strike)[-1]
        asyncio.run(until(lambda: stored(tmp_path / "data", kind=["strike"]) == [events.encode(strike)]))
        assert daemon.request("GET", "/api/events?kind=strike") == (200, [json.loads(events.encode(strike))])
        daemon.send(stream[30:])
        daemon.until(lambda event: event.kind == "contact")
        daemon.stop()
    last = events.decode(stored(tmp_path / "data", kind=["strike"])[1])
    assert "cut_short" in last.flags
