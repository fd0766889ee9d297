import asyncio
import socket

import pytest

from helpers import PATIENCE_S, send
from rigside import events
from rigside.client import AsyncSubscriber, Health, Heartbeat, Missed, Subscriber
from rigside.errors import InputError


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
