"""The simulator as a NatNet server, heard by the independent `natnet` client and by a bare socket."""

import select
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import natnet as independent
import numpy as np
import pytest
from natnet.packet_buffer import PacketBuffer

from namespaces import in_namespace
from rigside_sim.mocap import definitions as defs
from rigside_sim.mocap import natnet
from rigside_sim.mocap.natnet import Id, message, text
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.server import Server
from rigside_sim.mocap.tracking import Tracking

VERSIONS = (2, 10), (3, 0), (4, 1), (4, 2)
PATIENCE_S = 20


def scene(frames=24, subject="Ann"):
    """Two of the person's markers and one of the bar's are hidden in frame 5."""
    names = *(f"{subject}:M{number}" for number in range(8)), "Bar:Left", "Bar:Right"
    positions = np.random.default_rng(0).uniform(0.5, 2, (frames, len(names), 3))
    positions[5, [2, 3, 9]] = np.nan
    return Scene(240, names, positions, "y")


def decoded(data, version):
    kind = independent.DataFrame if natnet.id_of(data) == Id.FRAME else independent.DataDescriptions
    return kind.read_from_buffer(PacketBuffer(data[4:]), independent.Version(*version))


@contextmanager
def running(work, **settings):
    with Server(port=0, data_port=0, **settings) as server, ThreadPoolExecutor(1) as pool:
        job = pool.submit(work, server)
        try:
            yield server
        finally:
            server.stop()
            job.result()


def for_long(server):
    server.stream(scene(240 * PATIENCE_S), wait_s=PATIENCE_S)


@contextmanager
def connected(server, greeting=b""):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE_S)

        def ask(kind, payload, answer):
            udp.sendto(message(kind, payload), (server.host, server.port))
            return answer and receive(udp, answer)

        ask(Id.CONNECT, greeting, Id.SERVER_INFO)
        yield udp, ask


def receive(udp, kind):
    while natnet.id_of(data := udp.recv(65_536)) != kind:
        pass
    return data


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        select.select([], [], [], 0.005)


def heard_by_independent_client(version, multicast):
    shown, frames, described = scene(), [], []
    with running(
        lambda server: (server.stream(shown, wait_s=PATIENCE_S), server.idle(PATIENCE_S)),
        version=version,
        multicast=multicast,
    ) as server:
        client = independent.NatNetClient(
            "127.0.0.1", "127.0.0.1", server.group, server.port, server.data_port, multicast
        )
        client.on_data_frame_received_event.handlers.append(frames.append)
        client.on_data_description_received_event.handlers.append(described.append)
        with client:
            client.request_modeldef()
            until(lambda: client.update_sync() or len(frames) == len(shown.positions))
            assert client.protocol_version.truncate(2) == independent.Version(*version)
    sets = described[0].marker_sets
    assert tuple(f"{each.name}:{name}" for each in sets[:2] for name in each.marker_names) == shown.names
    assert len(described[0].skeletons[0].rigid_body_descriptions) == 21
    assert [frame.prefix.frame_number for frame in frames] == list(range(24))
    got = np.array(
        [[at for each in frame.marker_sets[:2] for at in each.marker_pos_list] for frame in frames]
    )
    seen = np.isfinite(shown.positions)
    assert np.allclose(got[seen], shown.positions[seen])
    if version >= (3, 0):  # the client misreads the time of older ones
        assert [frame.suffix.timestamp for frame in frames] == [index / 240 for index in range(24)]
    return len(frames)


def heard_in_every_way():
    return [
        heard_by_independent_client(version, multicast) for version in VERSIONS for multicast in (False, True)
    ]


def test_an_independent_client_receives_each_version_by_unicast_and_multicast():
    assert in_namespace(heard_in_every_way) == [24] * 8


@pytest.mark.parametrize("version", VERSIONS)
def test_every_section_and_definition_reads_back_independently(version):
    body, marker = natnet.Body(7, (1, 2, 3), markers=[(1, 1, 1)] * 3), natnet.Marker(0x70001, (4, 5, 6))
    plate, device = natnet.Analog(1, [[1, 2], []]), natnet.Analog(2, [[3]])
    frame = natnet.Frame(
        9,
        1.5,
        [natnet.MarkerSet("a", [(7, 8, 9)])],
        [(1, 0, 1)],
        [body] * 2,
        [natnet.Skeleton(3, [body] * 2)],
        [natnet.Asset(4, [body], [marker])],
        [marker] * 2,
        [plate] * 2,
        [device] * 2,
    )
    got = decoded(natnet.encode_frame(frame, version), version)
    assert [each.pos for each in (*got.rigid_bodies, *got.skeletons[0].rigid_bodies)] == [(1, 2, 3)] * 4
    assert [each.pos for each in got.labeled_markers] == [(4, 5, 6)] * 2
    assert (len(got.force_plates), len(got.devices or ())) == (2, 2 * (version >= (3, 0)))
    assert len(got.assets or ()) == (version >= (4, 1))

    # No force plate: the client reads three of its four corners.
    bone = defs.BodyDef("b", 1, [("m", (1, 2, 3))])
    models = [
        defs.CameraDef("c"),
        defs.DeviceDef(2),
        defs.AssetDef("t", 4, [bone], [("m", 1)]),
        defs.SkeletonDef("s", 3, [bone] * 2),
        bone,
        defs.SetDef("last", ["x", "y"]),
    ]
    got = decoded(defs.encode_definitions(models, version), version)
    assert (got.rigid_bodies[0].name, tuple(got.marker_sets[0].marker_names)) == ("b", ("x", "y"))
    assert len(got.devices) == len(got.cameras) == (version >= (3, 0))


@pytest.mark.parametrize(
    ("version", "size"),
    [
        ((2, 5), 44),
        ((2, 6), 50),
        ((2, 8), 54),
        ((2, 9), 58),
        ((3, 1), 82),
        ((4, 0), 82),
        ((4, 2), 126),
        ((4, 5), 142),
    ],
)
def test_an_empty_frame_has_the_size_of_its_bitstream(version, size):
    assert len(natnet.encode_frame(natnet.Frame(), version)) == size


def test_a_hidden_marker_keeps_a_position_and_is_absent_or_flagged():
    frame = Tracking(scene()).frame(5, 0, (4, 1))
    assert np.allclose(frame.sets[0].positions[2:4], scene().positions[4, 2:4])
    person = [each for each in frame.markers if each.id >> 16 == 1]
    assert sorted(each.flags & 7 for each in person) == [natnet.MEASURED] * 6 + [5]
    assert not frame.bodies[0].tracked
    bare = Tracking(scene(), labelled=False).frame(5, 0, (4, 1))
    assert not bare.markers
    assert not bare.sets[0].positions[2:4].any()


@pytest.mark.parametrize("length", [0, 5, 264, 269, 271, 273])
def test_it_answers_a_client_however_it_connects(length):
    with running(for_long) as server, connected(server, bytes(length)) as (_, ask):
        assert ask(Id.REQUEST, text("FrameRate"), Id.RESPONSE)[4:] == struct.pack("<f", 240)
        assert ask(Id.REQUEST, text("UpAxis"), Id.RESPONSE)[4:] == struct.pack("<i", 1)
        assert ask(Id.REQUEST, text("UnitsToMillimeters"), Id.RESPONSE)[4:] == struct.pack("<f", 1000)
        assert ask(Id.ECHO, b"12345678", Id.ECHO_RESPONSE)[4:12] == b"12345678"
        ask(Id.REQUEST, text("StartRecording"), Id.UNRECOGNISED)
        assert server.requests == ["FrameRate", "UpAxis", "UnitsToMillimeters", "StartRecording"]
        ask(Id.DISCONNECT, b"", None)
        until(lambda: not server.clients)


def test_a_client_may_choose_an_older_bitstream():
    with running(for_long) as server, connected(server, bytes(265) + bytes([4, 0, 0, 0])) as (udp, ask):
        assert ask(Id.REQUEST, text("Bitstream"), Id.RESPONSE)[4:] == b"Bitstream,4.0.0.0\0"
        ask(Id.REQUEST_DEFINITIONS, b"", Id.DEFINITIONS)
        assert ask(Id.REQUEST, text("Bitstream,9.x"), Id.RESPONSE)[4:] != bytes(4)
        assert ask(Id.REQUEST, text("Bitstream,3.0"), Id.RESPONSE)[4:] == bytes(4)
        data = receive(udp, Id.FRAME)
        assert data[-6] == natnet.BITSTREAM_CHANGED
        assert len(decoded(data, (3, 0)).skeletons[0].rigid_bodies) == 21


def test_a_client_that_falls_silent_is_dropped():
    with running(for_long, timeout_s=0.05) as server, connected(server) as (_, ask):
        ask(Id.REQUEST_DEFINITIONS, b"", Id.DEFINITIONS)
        until(lambda: not server.clients)


def test_a_scene_with_other_names_is_flagged_and_its_clock_goes_on():
    def two_scenes(server):
        server.stream(scene(6), wait_s=PATIENCE_S)
        server.stream(scene(6, "Bob"))
        server.idle(PATIENCE_S)

    with running(two_scenes) as server, connected(server) as (udp, ask):
        assert b"Ann" in ask(Id.REQUEST_DEFINITIONS, b"", Id.DEFINITIONS)
        frames = [receive(udp, Id.FRAME) for _ in range(12)]
        assert b"Bob" in ask(Id.REQUEST_DEFINITIONS, b"", Id.DEFINITIONS)
    assert [data[-6] for data in frames] == [0] * 6 + [natnet.MODELS_CHANGED] + [0] * 5
    assert [decoded(data, (4, 1)).suffix.timestamp for data in frames] == pytest.approx(np.arange(12) / 240)
