"""Times NatNet: a real frame to named positions beside the other clients, and the daemon on a live skeleton.

`new-natnet-client` is at its fastest from 6.0, which needs Python 3.12.
"""

import json
import math
import sys
import time
from collections import deque
from importlib.metadata import version as installed
from pathlib import Path
from statistics import median

import natnet
import optirx
from natnet.packet_buffer import PacketBuffer
from natnetsdk.NatNetClient import NatNetClient
from new_natnet_client.Unpackers import DataUnpackerV3_0, DataUnpackerV4_1

from harness import running
from rigside.config import DEFAULT_NATNET, natnet_server
from rigside.wire.natnet.intake import NatNetIntake
from rigside_sim.mocap.definitions import BodyDef, SetDef, SkeletonDef, encode_definitions
from rigside_sim.mocap.natnet import server_info
from rigside_sim.mocap.server import Server
from rigside_sim.mocap.tracking import conversation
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


def microseconds(decode):
    def batch():
        began = time.thread_time()
        for _ in range(150):
            decode()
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
        times = {name: microseconds(decode) for name, decode in decoders(version, greeting, data).items()}
        ours = times.pop("rigside")
        others = ", ".join(f"{name} {each:.0f}" for name, each in times.items())
        share = ours / min(times.values())
        print(f"{version} {len(data):5} B: {ours:.1f}, {share:.2f} of the fastest ({others})")


def live(judge):
    scene = Walk(LIVE_S, treadmill=True, full_body=True, rate_hz=240).scene()
    with Server(port=0, data_port=0) as server:
        table = f'mocap = [{{ name = "lab", source = "{server.url}", {judge}age_years = 9 }}]'
        with running("rigside", table) as daemon:
            server.stream(Walk(2, full_body=True, rate_hz=240).scene(), wait_s=5)
            before_s = daemon.cpu_s()
            server.stream(scene)
            share, megabytes = (daemon.cpu_s() - before_s) / LIVE_S, daemon.process.memory_info().rss / 1e6
            events = []
            while daemon.subscriber.poll(0):
                events.append(json.loads(daemon.subscriber.recv_multipart()[1]))
    strides, beat = sum(each["kind"] == "stride" for each in events), [e for e in events if "lost" in e][-1]
    print(
        f"240 Hz, 50 markers, {judge or 'both judges, '}recording: {share:.2%} of a core, {megabytes:.0f} MB,"
        f" {strides} strides, {beat['lost']} frames lost"
    )


if __name__ == "__main__":
    if REAL.exists():
        decoding(REAL / "natnet")
    for judge in 'judge = "vault", ', 'judge = "gait", ', "":
        live(judge)
