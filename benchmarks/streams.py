"""Times NatNet: a real frame to named positions beside the other clients, and the daemon on a live skeleton.

`new-natnet-client` is at its fastest from 6.0, which needs Python 3.12.
"""

import json
import math
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version as installed
from pathlib import Path
from statistics import median

import natnet
import numpy as np
import optirx
from natnet.packet_buffer import PacketBuffer
from natnetsdk.NatNetClient import NatNetClient
from new_natnet_client.Unpackers import DataUnpackerV3_0, DataUnpackerV4_1

from harness import running
from rigside.addresses import natnet_server
from rigside.cli.staging import record
from rigside.config import DEFAULT_NATNET, Config, Mocap
from rigside.events import Judgment, decode
from rigside.overrides import Overrides
from rigside.replay import Replay
from rigside.wire.natnet.intake import NatNetIntake
from rigside_sim.mocap.definitions import BodyDef, SetDef, SkeletonDef, encode_definitions
from rigside_sim.mocap.natnet import server_info
from rigside_sim.mocap.server import Server
from rigside_sim.mocap.tracking import conversation
from rigside_sim.mocap.vault import Vaulting
from rigside_sim.mocap.walk import Walk

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import REAL

FRAMES = [
    "python-optirx/frame-motive-1.9.0-001",
    "python_natnet/mocapframe_packet_v2",
    "python_natnet/mocapframe_packet_v3",
    "optitrack-rs/frame_1body",
    "swarmcontrol/frame_v4_2",
]
LIVE_S = 30
WALKWAY = Config(target=(), mocap=(Mocap("lab", DEFAULT_NATNET),))


def real_frame(path):
    """With definitions that name all it holds, since most of the captures come with none."""
    facts = json.loads(path.with_suffix(".expected.json").read_text())
    version, frame = tuple(map(int, facts["natnet_version"].split("."))), facts["expected"]
    sizes = {each["name"]: len(each["positions"]) for each in frame["marker_sets"]} or {"Body": 5}
    names = iter(sizes)
    definitions = [SetDef(name, [f"M{number}" for number in range(size)]) for name, size in sizes.items()]
    definitions += [BodyDef(next(names), each["id"]) for each in frame["rigid_bodies"]]
    definitions += [SkeletonDef(next(names), each["id"], []) for each in frame["skeletons"]]
    return version, [server_info(version), encode_definitions(definitions, version), path.read_bytes()]


def decoders(version, greeting, data):
    named = deque(maxlen=1)
    intake = NatNetIntake(natnet_server(DEFAULT_NATNET), lambda frame, *_: named.append(frame))
    for each in *greeting, data:
        intake.receive(0.0, each)
    assert named[0].names
    assert not intake.session.is_undefined
    vendor, theirs = NatNetClient(), natnet.Version(*version)
    found = {
        "rigside": lambda: intake.receive(0.0, data),
        "natnet": lambda: natnet.DataFrame.read_from_buffer(PacketBuffer(data[4:]), theirs),
        "natnetsdk": lambda: vendor._NatNetClient__unpack_mocap_data(data[4:], len(data) - 4, *version),
    }
    if version < (3, 0):
        return found | {"optirx": lambda: optirx.unpack(data, (*version, 0, 0))}
    unpacker = DataUnpackerV4_1 if version >= (4, 1) else DataUnpackerV3_0
    return found | {"new-natnet-client": lambda: unpacker.unpack_mocap_data(data[4:])}


def microseconds(decoder):
    def batch():
        began = time.thread_time()
        for _ in range(150):
            decoder()
        return (time.thread_time() - began) / 150 * 1e6

    try:
        return median(batch() for _ in range(9))
    except TypeError:  # new-natnet-client 4 cannot read a skeleton
        return math.inf


def decoding(folder):
    print(f"Python {sys.version.split()[0]}, new-natnet-client {installed('new-natnet-client')}; µs a frame")
    skeleton = [data for _, data in conversation(Walk(0.1, full_body=True).scene())][:5]
    for version, (*greeting, data) in [
        *(real_frame(folder / f"{name}.bin") for name in FRAMES),
        ((4, 1), skeleton),
    ]:
        times = {name: microseconds(each) for name, each in decoders(version, greeting, data).items()}
        ours = times.pop("rigside")
        others = ", ".join(f"{name} {each:.0f}" for name, each in times.items())
        share = ours / min(times.values())
        print(f"{version} {len(data):5} B: {ours:.1f}, {share:.2f} of the fastest ({others})")


def live(judge, scene):
    with Server(port=0, data_port=0) as server, ThreadPoolExecutor(1) as pool:
        with running("rigside", f'mocap = [{{ name = "lab", source = "{server.url}", {judge} }}]') as daemon:
            server.stream(replace(scene, positions=scene.positions[:480] * math.nan), wait_s=5)
            before_s, streaming, events = daemon.cpu_s(), pool.submit(server.stream, scene), []
            while not streaming.done():
                if daemon.subscriber.poll(100):
                    events.append((daemon.subscriber.recv_multipart()[1], time.time()))
            share = (daemon.cpu_s() - before_s) * scene.rate_hz / len(scene.positions)
            megabytes = daemon.process.memory_info().rss / 1e6
        decoded = [(decode(data), received_s) for data, received_s in events]
    # An event's `at` is when the frame that decided it arrived.
    delays_ms = [1000 * (at_s - each.at.timestamp()) for each, at_s in decoded if isinstance(each, Judgment)]
    lost = [each.lost for each, _ in decoded if each.kind == "heartbeat"][-1]
    print(
        f"{len(scene.names)} markers at 240 Hz, {judge}: {share:.2%} of a core, {megabytes:.0f} MB,"
        f" {lost} lost; {len(delays_ms)} judgments, {median(delays_ms):.1f} ms from the deciding frame"
    )


def replayed(scene):
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder, "a.mcap"), DEFAULT_NATNET, conversation(scene), WALKWAY)
        began_s = time.process_time()
        Replay(Overrides(), id).play([Path(folder)])
    pace = len(scene.positions) / scene.rate_hz / (time.process_time() - began_s)
    print(f"Replay: {pace:.0f} times real speed")


def with_skeleton(vaulting):
    """Its markers, and others beside them up to 50."""
    scene, subject = vaulting.scene(), vaulting.athlete.name
    more = [f"{subject}:M{number}" for number in range(50 - len(scene.names))]
    others = scene.positions[:, :1] + np.linspace(0.05, 0.9, len(more))[:, None]
    return replace(scene, names=(*more, *scene.names), positions=np.hstack([others, scene.positions]))


if __name__ == "__main__":
    if REAL.exists():
        decoding(REAL / "natnet")
    walking = Walk(LIVE_S, treadmill=True, full_body=True, rate_hz=240).scene()
    live('judge = "gait"', walking)
    live('judge = "vault"', with_skeleton(Vaulting(LIVE_S // 6, drills=0)))
    live("age_years = 9", walking)  # both judges
    replayed(walking)
