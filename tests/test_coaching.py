"""Athletes, setups, labels and the live feed, through the daemon's API."""

import asyncio
import json
from contextlib import closing, suppress
from socket import create_connection

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from guarded import guarded
from halls import NINE_YEARS_AGO, hall
from helpers import PATIENCE_S, SHIPPED, replayed, rigside
from rigside.coaching.athletes import Athlete
from rigside.coaching.desk import Desk, SetupWish, now_s
from rigside.config import Publish
from rigside.driver import Driver
from rigside.events import encode
from rigside.history.store import History
from rigside.judges.setup import Setup
from rigside.outputs.publisher import Publisher
from rigside.web import live
from rigside.web.viewer import MOST_QUEUED_BYTES, Viewer
from sparring import sparring_at

NAME = "=Zoë <b>Ω</b>"
ONE_ROUND = {"rounds": 1, "work_s": 1, "countdown_s": 0}


def test_an_hour_of_coaching_replays_exactly_outlasts_a_restart_and_can_be_forgotten(tmp_path):
    data = tmp_path / "data"
    with hall(tmp_path) as gym, sparring_at(gym.daemon.port) as hit:
        gym.daemon.until(lambda event: "dummy-1" in getattr(event, "rigs", ()))
        athlete = gym.add_athlete(NAME, "dummy", "runway", "walkway", born=NINE_YEARS_AGO)
        gym.ask("PATCH", "rigs/runway/setup", {"bar_height_m": 3.1})
        vault, _ = gym.vault()
        assert (vault.athlete, vault.bar_height_m) == (athlete, 3.1)
        gym.ask("PUT", f"vaults/{vault.run}/{vault.seq}/label", {"cleared": False})
        assert gym.walk().verdict == "typical"
        gym.ask("POST", "rigs/dummy/rounds", ONE_ROUND)
        hit(1)
        earlier = gym.next("round")
        gym.ask("POST", "rigs/dummy/drill", {"combinations": [[1]], "countdown_s": 0, "longest_wait_s": 1})
        gym.next("cue")
        gym.daemon.stop()
    published = rigside("export", "--config", "rigside.toml", "--format", "jsonl").stdout.splitlines()
    assert json.loads(published[-1])["flags"] == ["stopped"]
    assert [encode(each).decode() for each in replayed(data / "recordings")] == published
    assert len(list(data.glob("recordings/*.keep.txt"))) == 1

    with hall(tmp_path) as gym, sparring_at(gym.daemon.port) as hit:
        assert gym.ask("PATCH", "rigs/runway/setup") == {
            "athlete": athlete,
            "age_years": 9,
            "bar_height_m": 3.1,
        }
        gym.daemon.until(lambda event: "dummy-1" in getattr(event, "rigs", ()))
        gym.ask("POST", "rigs/dummy/rounds", ONE_ROUND)
        hit(1, force_n=450)
        later = gym.next("round")
        assert {"dummy-1", "runway", "walkway"} <= set(gym.ask("GET", "events/rigs"))
        comparison = gym.ask("GET", f"rounds/{later.run}/{later.seq}/comparison")
        assert comparison["earlier"]["run"] == earlier.run
        assert comparison["strength_change"] == pytest.approx(-0.5, abs=0.1)
        gym.ask("POST", "rigs/dummy/rounds", ONE_ROUND | {"work_s": 60})
        gym.daemon.until(lambda event: getattr(event, "phase", None) == "work")
        gym.ask("DELETE", f"athletes/{athlete}")
        assert gym.ask("GET", "athletes") == {}
        assert athlete not in json.dumps(gym.ask("GET", "events"))
        hit(1)
        assert gym.next("strike").athlete is None
        gym.daemon.stop()
    assert not any("Zoë".encode() in path.read_bytes() for path in data.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    with hall(tmp_path_factory.mktemp("hall")) as gym:
        gym.add_athlete("Taken")
        yield gym


@pytest.mark.parametrize(
    ("request_", "body", "refusal"),
    [
        ("POST athletes", {"name": " taken "}, "400 another athlete has that name"),
        ("POST athletes", {"name": "two\nlines"}, "400 `name`"),
        ("POST athletes", {"name": "A", "born": "2999-01-01"}, "400 nobody who trains today"),
        ("PUT athletes/a0", {"name": "A"}, "404 there is no such athlete"),
        ("DELETE athletes/a0", None, "404 there is no such athlete"),
        ("PATCH rigs/mat/setup", {"athlete": "a0"}, "404 there is no such athlete"),
        ("PATCH rigs/mat/setup", {"person": 2**64}, "400 "),
        ("PATCH rigs/dummy/setup", {}, "404 dummy has not been heard"),
        ("PATCH rigs/walkway/setup", {"bar_height_m": 4}, "400 walkway has no `bar`"),
        ("PATCH rigs/runway/setup", {"bar_height_m": 420}, "400 Expected `float` <= 7"),
        ("PATCH rigs/runway/setup", {"standards_m": 0.6}, "400 give `measured_standards_m`"),
        ("POST rigs/runway/rounds", {}, "400 rounds are for targets and cameras"),
        ("POST rigs/mat/drill", {"combinations": [[1]]}, "400 rounds are for"),
        ("POST rigs/mat/rounds", {"minutes": 3}, "400 unknown key `minutes`"),
        ("POST rigs/mat/stop", None, "400 nothing is running"),
        ("PUT vaults/abc/1/label", {"cleared": True}, "404"),
    ],
)
def test_a_wrong_request_is_told_why(gym, request_, body, refusal):
    assert gym.refusal(*request_.split(), body).startswith(refusal)


async def test_an_athlete_who_does_nothing_for_an_hour_is_taken_off_the_rig_and_can_be_forgotten(tmp_path):
    with (
        closing(Publisher(Publish("tcp://127.0.0.1:*"))) as publisher,
        closing(History(tmp_path, "a")) as history,
    ):
        driver = Driver(SHIPPED, "a", publisher)
        driver.start(None)
        desk = await Desk.open(driver, history)
        athlete = await desk.save_athlete(None, Athlete("A"))
        await desk.set_up("dummy-1", SetupWish(athlete))
        for after_s, setup in (3500, Setup(athlete)), (3700, Setup()):
            desk.see_off(now_s() + after_s)
            assert driver.core.floor.setups["dummy-1"] == setup
        await history.save_setup(
            "sold",
            b'{"setup": {"athlete": "%s", "age_years": 9}, "active_s": 0, "bar": null}' % athlete.encode(),
        )
        await desk.forget(athlete)
        assert b"age_years" not in (await history.setups())["sold"]
        driver.stop()


def opening(host, port):
    return (
        f"GET /api/live HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n"
    ).encode()


def test_a_viewer_that_says_nothing_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "_QUIET_S", 0.2)
    with guarded(tmp_path) as daemon, daemon.connect(opening(daemon.host, daemon.port)) as link:
        assert b'"type":"beat"' in link.makefile("rb").read()


async def test_a_viewer_that_reads_nothing_is_dropped_before_its_queue_outgrows_the_limit():
    dropped = asyncio.Future()

    async def flood(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        viewer, sent = Viewer(socket, transport := request.transport), 0
        sending = asyncio.create_task(viewer.keep_sending())
        while not viewer.has_stalled:
            await asyncio.sleep(0)
            viewer.send(b" " * 100_000)
            sent += 100_000
        dropped.set_result((sent, transport.is_closing()))
        sending.cancel()
        return socket

    async with RawTestServer(flood) as server:
        with create_connection((server.host, server.port)) as link:
            link.sendall(opening(server.host, server.port))
            sent, is_cut = await asyncio.wait_for(dropped, PATIENCE_S)
    assert MOST_QUEUED_BYTES < sent < 10 * MOST_QUEUED_BYTES  # the kernel holds some too
    assert is_cut


async def test_viewers_are_limited_and_junk_from_one_ends_only_its_own_connection(gym):
    async with aiohttp.ClientSession() as session:
        viewers = []
        with suppress(aiohttp.WSServerHandshakeError):
            while len(viewers) <= live.MOST_VIEWERS:
                viewers.append(await session.ws_connect(f"{gym.daemon.url}/api/live"))
        assert live.MOST_VIEWERS - 1 <= len(viewers) <= live.MOST_VIEWERS
        for viewer, junk in zip(viewers, ["{", '{"type": "watch"}', "[" * 3000, "x" * 9000], strict=False):
            await viewer.send_str(junk)
            async for _ in viewer:
                pass
        await viewers[-1].send_json({"type": "shown", "rig": "mat", "drill": 1, "cue": 1, "shown_s": 1e308})
        await viewers[-1].send_json({"type": "ping", "sent": 7})
        while (await viewers[-1].receive_json(timeout=PATIENCE_S)).get("sent") != 7:
            pass
