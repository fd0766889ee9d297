"""The installed command in a process of its own, over real sockets."""

import json
import re
import signal
import socket

import pytest
import zmq

from daemons import configure, is_strike, running
from helpers import PATIENCE_S, of_kind, packets, pulses, replayed, rigside, start
from rigside import events
from rigside.files.inputs import find_files

ONE_STRIKE = packets(pulses([0.5], seconds=1), batch=4)


@pytest.fixture
def daemon(tmp_path):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE_S)
        with running(configure(tmp_path, udp_port=udp.getsockname()[1])) as daemon:
            daemon.udp = udp
            yield daemon


def test_a_strike_goes_out_over_zeromq_and_udp_alike(daemon):
    with zmq.Context() as context, context.socket(zmq.SUB) as raw:
        raw.rcvtimeo = PATIENCE_S * 1000
        raw.subscribe(b"strike/dummy-1/")
        raw.subscribe(b"heartbeat/")
        raw.connect(daemon.zeromq)
        assert raw.recv_multipart()[0] == b"heartbeat//"
        daemon.send([(0, b""), (0, b"junk" * 5000), *ONE_STRIKE])
        payload = next(
            payload for topic, payload in iter(raw.recv_multipart, None) if topic != b"heartbeat//"
        )
    assert payload == next(each for each in iter(lambda: daemon.udp.recv(65535), None) if b'"strike"' in each)
    assert json.loads(payload).keys() == {
        *(
            "schema",
            "kind",
            "rig",
            "run",
            "seq",
            "at",
            "time_s",
            "decided_s",
            "occurred_at",
            "flags",
            "model",
            "boot",
        ),
        *(
            "zone",
            "zone_name",
            "confidence",
            "probabilities",
            "peak_g",
            "delta_v_m_s",
            "force_n",
            "direction_deg",
            "athlete",
        ),
    }
    assert "beyond 0.02 GB" in daemon.log


def test_replay_gives_exactly_what_was_published_across_files(daemon, tmp_path):
    faults = ["--loss", 0.03, "--swaps", 0.05, "--duplicates", 0.05, "--corruption", 0.05, "--reboot", 9]
    rigside(
        "sim",
        "target",
        "--to",
        f"udp://127.0.0.1:{daemon.port}",
        "--rigs",
        12,
        "--seconds",
        20,
        "--speed",
        8,
        *faults,
    )
    daemon.send(packets(pulses([0.5], seconds=0.55), rig=99, batch=4))
    live = daemon.until(lambda event: event.rig == "dummy-99" and is_strike(event))
    daemon.process.terminate()
    assert daemon.process.wait(PATIENCE_S) == 0

    published = [events.encode(each) for each in live if each.kind != "heartbeat"]
    assert len(published) > 400
    assert [events.encode(each) for each in replayed(tmp_path / "data")][: len(published)] == published
    _, second, *_ = find_files([tmp_path / "data"])
    alone = {(each.rig, each.boot, each.time_s) for each in of_kind("strike", replayed(second))}
    assert len(alone & {(each.rig, each.boot, each.time_s) for each in of_kind("strike", live)}) > 0.8 * len(
        alone
    )


def test_a_killed_daemons_recording_replays(daemon, tmp_path):
    daemon.send(ONE_STRIKE)
    strike = daemon.until(is_strike)[-1]
    daemon.until(lambda event: (event.at - strike.at).total_seconds() > 1.5)
    daemon.process.kill()
    daemon.process.wait()
    assert of_kind("strike", replayed(tmp_path / "data")) == [strike]


def test_stopping_judges_the_strike_in_progress(daemon, tmp_path):
    daemon.send(ONE_STRIKE[:56])
    daemon.until(lambda event: event.kind == "contact")
    daemon.process.send_signal(signal.SIGINT)
    strike = daemon.until(is_strike)[-1]
    assert "cut_short" in strike.flags
    assert daemon.process.wait(PATIENCE_S) == 0
    assert of_kind("strike", replayed(tmp_path / "data")) == [strike]


def test_a_source_that_hears_nothing_says_where_it_listens_and_what_to_change(daemon):
    silent = daemon.until(lambda event: event.kind == "health")[-1]
    assert (silent.rig, silent.state) == ("dummy", "silent")
    assert re.search(r'udp://127.0.0.1:\d+.*source = "udp://0.0.0.0:', silent.cause)
    assert silent.cause in daemon.process.stderr.readline()


def test_subscribe_prints_json_lines(daemon):
    with start("subscribe", daemon.zeromq, "--json") as subscribing:
        try:
            lines = map(json.loads, subscribing.stdout)
            assert next(lines)["schema"] == 1
            daemon.send(ONE_STRIKE)
            assert next(each for each in lines if each["kind"] == "strike")["rig"] == "dummy-1"
        finally:
            subscribing.kill()


def test_a_port_in_use_stops_a_second_daemon_with_one_message(daemon, tmp_path):
    with start("run", "--config", configure(tmp_path, f"udp://127.0.0.1:{daemon.port}")) as second:
        _, log = second.communicate(timeout=PATIENCE_S)
    assert second.returncode == 1
    [message] = log.splitlines()
    assert f"udp://127.0.0.1:{daemon.port}: Address already in use; is another rigside running?" in message


def test_the_demo_prints_the_strikes_it_receives():
    with start("demo", "--seconds", 2) as demo:
        printed, _ = demo.communicate(timeout=PATIENCE_S)
    thrown, received = re.search(r"Of (\d+) simulated blows, (\d+) were received", printed).groups()
    assert demo.returncode == 0
    assert int(thrown) == int(received) == len(re.findall("^strike ", printed, re.MULTILINE)) > 0
