"""The daemon and `inspect` on ptys, and on real sockets."""

import json
import os
import select
import socket
import tomllib
import tty
from contextlib import contextmanager
from dataclasses import replace

import pytest

from daemons import configure, is_strike, running
from helpers import PATIENCE_S, of_kind, replayed, rigside, start, strikes
from rigside import events
from rigside_sim import sender
from rigside_sim.target.dialects import BANNER, framed
from rigside_sim.target.firmware import Target

SESSION = Target(4, seed=100, frames_per_packet=4)
TIMES_S = [pytest.approx(each.time_s, abs=0.003) for each in strikes(SESSION.datagrams())]


@contextmanager
def plugged_in(device):
    """The board's end of a pty, which goes by that name for as long as it is plugged in."""
    board, port = os.openpty()
    tty.setraw(port)
    device.symlink_to(os.ttyname(port))
    try:
        with os.fdopen(board, "wb") as line:
            yield line
    finally:
        device.unlink()
        os.close(port)


def await_start(line):
    """The daemon asks once it has opened the port. Opening would discard what was written before."""
    assert select.select([line], [], [], PATIENCE_S)[0]
    assert os.read(line.fileno(), 1) == b"s"


def stream(line, pieces):
    line.writelines(pieces)
    line.flush()


@pytest.mark.parametrize(
    ("dialect", "keys"),
    [(None, "id = 1"), ("numbers", 'time_unit = "ms"'), ("struct", 'struct = "<I27h"\ntime_unit = "us"')],
)
def test_a_board_may_be_missing_chatter_and_be_unplugged(dialect, keys, tmp_path):
    device = tmp_path / "ttyACM0"
    with running(configure(tmp_path, f"serial://{device}?baud=921600&start=s", keys)) as daemon:
        live = daemon.until(lambda event: event.kind == "health")
        assert "not plugged in" in live[-1].cause
        for session in 0, 1:
            sent = [
                data for _, data in replace(SESSION, dialect=dialect, reboots_s=(-0.5,) * session).datagrams()
            ]
            with plugged_in(device) as line:
                await_start(line)
                stream(line, [b"\xff\x00\xfe", BANNER, *(sent if dialect else map(framed, sent))])
                heard = [event for _ in TIMES_S for event in daemon.until(is_strike)]
            assert [each.time_s for each in of_kind("strike", heard)] == TIMES_S
            live += heard + daemon.until(
                lambda event: "not plugged in" in (getattr(event, "cause", "") or "")
            )
        daemon.stop()
    assert len({each.boot for each in of_kind("strike", live)}) == 2
    published = [events.encode(each) for each in live if each.kind != "heartbeat"]
    assert [events.encode(each) for each in replayed(tmp_path / "data")][: len(published)] == published


def test_inspect_measures_a_serial_stream_and_prints_its_table(tmp_path):
    device = tmp_path / "ttyUSB0"
    url = f"serial://{device}?baud=921600&start=s"
    with plugged_in(device) as line, start("inspect", url, "--seconds", 1.5) as inspecting:
        await_start(line)
        sender.on_time(
            replace(SESSION, seconds=1.4, dialect="numbers").datagrams(), lambda data: stream(line, [data]), 1
        )
        report, _ = inspecting.communicate(timeout=PATIENCE_S)
    assert tomllib.loads(report)["target"] == [
        {
            "name": "dummy",
            "source": url,
            "format": "text",
            "sensors": 9,
            "time_unit": "ms",
            "counts_per_g": 1333,
        }
    ]


def test_inspect_gives_each_rig_on_a_port_its_table():
    with start("inspect", "udp://127.0.0.1:0", "--seconds", 1, "--json") as inspecting:
        url = inspecting.stderr.readline().split()[3]
        rigside(
            "sim",
            "target",
            "--to",
            url,
            "--rigs",
            2,
            "--seconds",
            3,
            "--speed",
            20,
            "--batch",
            20,
            "--fault",
            "dead:3",
        )
        found = json.loads(inspecting.communicate(timeout=PATIENCE_S)[0])
    assert [each["table"]["id"] for each in found] == [1, 2]
    assert [bool(sensor["fault"]) for sensor in found[0]["sensors"]] == [
        sensor == 3 for sensor in range(1, 10)
    ]


def test_inspect_names_a_port_that_it_cannot_have(tmp_path):
    assert "not plugged in" in rigside("inspect", f"serial://{tmp_path}/none", fails=True).stderr
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        assert "in use" in rigside("inspect", f"udp://127.0.0.1:{taken.getsockname()[1]}", fails=True).stderr
