"""Scenes, marker files and NatNet recordings, staged by the commands."""

import logging
import queue
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from logging.handlers import QueueHandler
from pathlib import Path

import click
import numpy as np
import pytest

from helpers import packets, pulses, real, rigside
from namespaces import in_namespace
from rigside.addresses import natnet_server
from rigside.cli import sim, staging
from rigside.config import DEFAULT_SOURCE
from rigside.errors import InputError
from rigside.files.batch import Arrival, Header, with_ticks
from rigside.files.inputs import open_input
from rigside.files.recording import write_recording
from rigside.files.resending import recorded, served
from rigside.files.takes import read_take
from rigside_sim.mocap.natnet import Id, id_of, text
from rigside_sim.mocap.tracking import conversation
from test_natnet_server import PATIENCE_S, connected, decoded, receive, scene

ANY_PORTS = "--to", "natnet://127.0.0.1:0?data_port=0", "--wait", PATIENCE_S


@click.command()
@staging.options
def act(**how):
    staging.perform(scene(), {"judge": "gait", "age_years": 7}, [{"time_s": 0.05, "side": "left"}], how)


def run(command, *arguments):
    command.main(list(map(str, arguments)), standalone_mode=False)


@contextmanager
def serving(command, *arguments):
    """Gives the address that the command logs."""
    handler = QueueHandler(lines := queue.Queue())
    staging.log.addHandler(handler)
    staging.log.setLevel(logging.INFO)
    try:
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(run, command, *arguments, *ANY_PORTS)
            yield natnet_server(lines.get(timeout=PATIENCE_S).getMessage().split()[-1])
            job.result()
    finally:
        staging.log.removeHandler(handler)
        staging.log.setLevel(logging.NOTSET)


def heard(server, frames, up_answer=Id.RESPONSE):
    with connected(server) as (udp, ask):
        up = ask(Id.REQUEST, text("UpAxis"), up_answer)
        return [
            up,
            ask(Id.REQUEST_DEFINITIONS, b"", Id.DEFINITIONS),
            *(receive(udp, Id.FRAME) for _ in range(frames)),
        ]


def test_a_recording_holds_what_a_client_hears_live_and_plays_the_same():
    run(act, "--out", "a.mcap", "--natnet", "3.0")
    with open_input(Path("a.mcap")) as (header, batches):
        messages = [arrival.data for batch in batches for arrival in batch.arrivals]
    assert (header.simulated, header.config.target, header.config.mocap[0].age_years) == (True, (), 7)
    assert [id_of(data) for data in messages[:4]] == [Id.SERVER_INFO, Id.REQUEST, Id.RESPONSE, Id.DEFINITIONS]
    assert Path("a.labels.csv").read_text() == "time_s,side\n0.05,left\n"
    for command in ((act, "--natnet", "3.0"), (sim.play, "a.mcap")):
        with serving(*command) as server:
            assert heard(server, 24) == messages[2:]


def test_a_scene_written_as_trc_reads_back_and_streams_with_no_up_axis():
    run(act, "--out", "a.trc")
    np.testing.assert_allclose(read_take(Path("a.trc")).positions, scene().positions, atol=1e-6)
    with serving(sim.play, "a.trc") as server:
        last = decoded(heard(server, 24, Id.UNRECOGNISED)[-1], (4, 1))
    assert last.suffix.timestamp == pytest.approx(23 / 240)
    np.testing.assert_allclose(last.marker_sets[-1].marker_pos_list, scene().positions[-1], atol=1e-6)


def test_markers_without_a_subject_share_a_set_and_keep_the_files_times():
    Path("a.trc").write_text("DataRate Units\n100 m\nFrame# Time A Bob:B C\n7 3.5 1 1 1 2 2 2 3 3 3\n")
    with serving(sim.play, "a.trc", "--up", "z") as server:
        up, definitions, frame = heard(server, 1)
    sets = [(each.name, *each.marker_names) for each in decoded(definitions, (4, 1)).marker_sets[:2]]
    assert sets == [("Markers", "A", "C"), ("Bob", "B")]
    assert (up[4], decoded(frame, (4, 1)).suffix.timestamp) == (2, 3.5)


def play_capture(path):
    with serving(sim.play, path, "--speed", 10) as server, connected(server) as (udp, ask):
        info = ask(Id.CONNECT, b"", Id.SERVER_INFO)
        assert struct.unpack("<H?4s", info[-7:]) == (server.data_port, False, socket.inet_aton(server.group))
        ask(Id.REQUEST_DEFINITIONS, b"", Id.DEFINITIONS)
        frames = [data for _, data in served(Path(path)) if id_of(data) == Id.FRAME]
        assert [receive(udp, Id.FRAME) for _ in frames] == frames
    # The namespace has loopback alone, so whatever was sent elsewhere found no route.
    names, counts = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return len(frames), int(counts[names.index("OutNoRoutes")])


def test_a_labs_capture_plays_only_at_the_address_given():
    frames, sent_elsewhere = in_namespace(play_capture, str(real("natnet/python_natnet/traffic.pcapng")))
    assert (frames > 0, sent_elsewhere) == (True, 0)


def test_a_mixed_recording_sends_only_what_suits_the_scheme():
    blows, stream = packets(pulses([], seconds=0.1)), list(conversation(scene()))
    arrivals = [Arrival(DEFAULT_SOURCE, *each) for each in blows]
    arrivals += [Arrival("natnet://127.0.0.1", *each) for each in stream]
    write_recording(Path("a.mcap"), Header("run"), with_ticks(sorted(arrivals, key=lambda each: each.time_s)))
    assert list(recorded(Path("a.mcap"), DEFAULT_SOURCE)) == blows
    assert list(served(Path("a.mcap"))) == stream


def test_what_cannot_be_staged_is_refused_with_the_cause():
    run(act, "--out", "a.mcap")
    run(act, "--out", "b.trc")
    with socket.socket(type=socket.SOCK_DGRAM) as ours:
        ours.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{ours.getsockname()[1]}"
        for name in ("a.mcap", "b.trc"):
            assert (
                "--to natnet://" in rigside("sim", "play", name, "--to", f"udp://{place}", fails=True).output
            )
        with pytest.raises(InputError, match="in use"):
            run(act, "--to", f"natnet://{place}?data_port=0")
    for name, cause in (("a.trc", "exists already"), ("c.txt", "must end in")):
        with pytest.raises(InputError, match=cause):
            run(act, "--out", name)
