import asyncio
import socket
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from helpers import PATIENCE_S, send, start
from histories import add, served, store
from rigside import events
from rigside.client import AsyncSubscriber, Health, Heartbeat, Missed, Subscriber
from rigside.errors import InputError
from rigside.history import backfill, remote
from rigside.history.store import History
from rigside.web.tokens import TokenFile


def health(seq, run="a", rig="bob"):
    return Health(rig=rig, run=run, seq=seq, state="ok")


def heartbeat(seq, run="a"):
    return Heartbeat(run=run, seq=seq, rigs={}, packets=0, rejected=0, rejected_for={}, lost=0, late=0)


@pytest.fixture
def port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        return udp.getsockname()[1]


def publish(port, *messages):
    send(
        [(0, each if isinstance(each, bytes) else events.encode(each)) for each in messages],
        ("127.0.0.1", port),
    )


@pytest.mark.parametrize(
    ("published", "filters", "received"),
    [
        ([health(7), heartbeat(7), health(8)], {}, [health(7), heartbeat(7), health(8)]),
        ([health(1), health(4)], {}, [health(1), Missed("a", 2, 2), health(4)]),
        (
            [health(1), heartbeat(2), health(3)],
            {"kinds": {"health"}},
            [health(1), Missed("a", 2, 1), health(3)],
        ),
        ([health(9), health(3, "b")], {}, [health(9), Missed("b", 1, 2), health(3, "b")]),
        ([health(1), health(2, rig="rob"), health(3)], {"rigs": {"bob"}}, [health(1), health(3)]),
        (
            [health(1), b"\xff", b'{"kind":"new","rig":null,"run":"a","seq":2}', health(3)],
            {},
            [health(1), health(3)],
        ),
    ],
    ids=["late start", "hole", "hole shown by a heartbeat", "restart", "filter", "junk and an unknown kind"],
)
async def test_both_clients_report_what_was_missed_and_nothing_else(port, published, filters, received):
    with Subscriber(f"udp://127.0.0.1:{port}", **filters) as plain:
        publish(port, *published)
        assert [plain.receive(PATIENCE_S) for _ in received] == received
        with pytest.raises(TimeoutError):
            plain.receive(0)
    async with AsyncSubscriber(f"udp://127.0.0.1:{port}", **filters) as waiting, asyncio.timeout(PATIENCE_S):
        asyncio.get_running_loop().call_soon(publish, port, *published)
        assert [await waiting.receive() for _ in received] == received


def test_polling_reaches_a_wanted_event_behind_unwanted_ones(port):
    with Subscriber(f"udp://127.0.0.1:{port}", kinds={"health"}) as subscriber:
        publish(port, heartbeat(0), b"junk", health(1))
        assert (subscriber.receive(0), subscriber.unreadable) == (health(1), 1)


def test_a_wrong_address_is_named():
    with pytest.raises(InputError, match="'localhost:5556' is not an address"):
        Subscriber("localhost:5556")


def test_the_import_is_light():
    script = "import sys, rigside.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"aiohttp", "asyncio", "http.client", "sqlite3"} & set(loaded)


def run_of(run, *seqs):
    return [health(seq, run) for seq in seqs]


@pytest.fixture
def history(tmp_path, monkeypatch):
    """Run "e" has begun. "b" had no event, and the history lacks the third of "d"."""
    for module in backfill, remote:
        monkeypatch.setattr(module, "PAGE", 3)
    monkeypatch.setattr(backfill, "RETRY_S", 0.01)
    for run, seqs in {"a": range(1, 9), "b": [], "c": [1, 2], "d": [1, 2, 4]}.items():
        store(tmp_path, run_of(run, *seqs), run)
    with closing(History(tmp_path, "e")) as history:
        add(history, run_of("e", 1, 2, 3))
        yield history


FROM_C = [*run_of("c", 1, 2), *run_of("d", 1, 2), Missed("d", 3, 1), health(4, "d"), *run_of("e", 1, 2)]


@pytest.mark.parametrize(
    ("published", "options", "received"),
    [
        (run_of("a", 2, 8), {}, run_of("a", *range(2, 9))),
        (run_of("a", 1, 3, 2, 3, 4), {}, run_of("a", 1, 2, 3, 4)),
        ([health(1), heartbeat(3)], {}, [*run_of("a", 1, 2, 3), heartbeat(3)]),
        ([health(6), health(2, "e")], {}, run_of("a", 6, 7, 8) + FROM_C),
        ([heartbeat(0, "b"), health(2, "e")], {"kinds": {"health"}}, FROM_C),
        ([health(7), health(11)], {}, [health(7), health(8), Missed("a", 9, 2), health(11)]),
        ([health(2, "e")], {"after": ("a", 7)}, [health(8), *FROM_C]),
        ([health(2, "e")], {"after": ["a", 20]}, FROM_C),
        (run_of("e", 1, 2, 3), {"after": ("e", 2)}, run_of("e", 3)),
        ([health(2, "e")], {"after": ("unknown", 7)}, run_of("e", 1, 2)),
        (run_of("z", 1, 3), {}, [health(1, "z"), Missed("z", 2, 1), health(3, "z")]),
    ],
    ids=[
        *("hole", "late and twice", "hole shown by a heartbeat", "restarts", "run without events"),
        *("tail lost in a kill", "resumed", "resumed past a lost tail", "resumed ahead", "new history"),
        "another daemon's history",
    ],
)
async def test_both_clients_fill_what_they_missed(port, history, published, options, received):
    async with served(history) as url, asyncio.timeout(PATIENCE_S):
        with Subscriber(f"udp://127.0.0.1:{port}", history=url, **options) as plain:
            publish(port, *published)
            assert [await asyncio.to_thread(plain.receive, PATIENCE_S) for _ in received] == received
            with pytest.raises(TimeoutError):
                plain.receive(0)
        async with AsyncSubscriber(f"udp://127.0.0.1:{port}", history=url, **options) as waiting:
            publish(port, *published)
            assert [await impatiently(waiting) for _ in received] == received


async def impatiently(subscriber):
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(0.001):
                return await subscriber.receive()


@pytest.fixture
def web_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def test_a_daemon_that_is_down_is_waited_for(port, web_port, history, monkeypatch):
    monkeypatch.setattr(backfill, "MOST_TRIES", 2)
    with Subscriber(f"udp://127.0.0.1:{port}", history=f"127.0.0.1:{web_port}", after=("a", 1)) as plain:
        publish(port, *run_of("a", 3, 4))
        with pytest.raises(TimeoutError):
            plain.receive(0.2)
        async with served(history, listen=f"127.0.0.1:{web_port}"):
            assert [await asyncio.to_thread(plain.receive, PATIENCE_S) for _ in "123"] == run_of("a", 2, 3, 4)


def test_live_events_go_on_when_the_history_stays_away(port, web_port, monkeypatch, caplog):
    monkeypatch.setattr(backfill, "RETRY_S", 0.001)
    with Subscriber(f"udp://127.0.0.1:{port}", history=f"127.0.0.1:{web_port}", after=("a", 1)) as plain:
        received = []
        for seq in range(3, 5000):
            publish(port, health(seq))
            with suppress(TimeoutError):
                received.append(plain.receive(0.005))
                break
        received += [plain.receive(PATIENCE_S) for _ in range(3, seq + 1)]
    assert received == [Missed("a", 2, 1), *run_of("a", *range(3, seq + 1))]
    assert caplog.text.count("cannot fetch missed events") == 1


def test_a_timeout_holds_while_the_history_does_not_answer(port):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        with Subscriber(f"udp://127.0.0.1:{port}", history=address, after=("a", 1)) as plain:
            publish(port, health(3))
            with pytest.raises(TimeoutError):
                plain.receive(0.05)
            with mute.accept()[0] as link:
                assert b"run=a&after=1" in link.recv(1000)
                link.sendall(b"HTTP/1.0 200 OK\r\n\r\n[" + events.encode(health(2)) + b"]")
            assert plain.receive(PATIENCE_S) == health(2)


async def test_the_token_is_sent_and_a_refusal_is_raised(port, web_port, history, tmp_path, monkeypatch):
    async with served(history, listen=f"127.0.0.1:{web_port}", url="https://hall.example") as url:
        async with AsyncSubscriber(f"udp://127.0.0.1:{port}", history=url, after=("a", 1)) as stranger:
            publish(port, health(3))
            with pytest.raises(InputError, match="refuses to give its history"):
                await stranger.receive()
        monkeypatch.setenv("RIGSIDE_TOKEN", TokenFile(tmp_path).read())
        with start(
            "subscribe", f"udp://127.0.0.1:{port}", "--json", "--history", url, "--after", "a", 1
        ) as command:
            try:
                first = asyncio.create_task(asyncio.to_thread(command.stdout.readline))
                while not (await asyncio.wait([first], timeout=0.05))[0]:
                    publish(port, heartbeat(3))
                assert events.decode(first.result()) == health(2)
            finally:
                command.kill()


@pytest.mark.parametrize(
    "options",
    [
        {"history": "tcp://127.0.0.1:5556"},
        {"history": "127.0.0.1:x"},
        {"history": "127.0.0.1:1", "token": "a\nb"},
        {"after": (1, "a")},
    ],
)
def test_wrong_options_are_named(port, options):
    with pytest.raises(InputError, match=r"is not a|token"):
        Subscriber(f"udp://127.0.0.1:{port}", **options)
