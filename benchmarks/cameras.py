"""What a camera costs: a frame beside scikit-learn, the daemon by each door, and the wait for an event."""

import json
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from harness import free_port, running
from rigside import forwarder
from rigside.config import DEFAULT_CAMERA, Camera
from rigside.events import Posture, encode
from rigside.judges.posture.model import PostureModel, posture_name
from rigside.judges.posture.rig import CameraRig
from rigside.overrides import Overrides
from rigside.replay import Replay
from rigside_sim.pose.practice import Practice

REAL = Path(__file__).resolve().parents[2] / "shared" / "real"
LIVE_S, RATE_HZ, ROUNDS = 15, 30, 7
MODEL = PostureModel.shipped()


def camera(emit):
    return CameraRig(Camera("mat", DEFAULT_CAMERA, rate_hz=RATE_HZ), (MODEL, True), emit, lambda _: None)


def sequence(name):
    with tarfile.open(REAL / "openpose" / f"{name}.tar.gz") as archive:
        files = sorted(filter(tarfile.TarInfo.isfile, archive), key=lambda each: each.name)
        return [archive.extractfile(each).read() for each in files]


def posture_table():
    cells = np.loadtxt(REAL / "postures" / "pck_body25.csv.gz", str, delimiter=",", skiprows=1)
    return cells[:, 4:].astype(float), np.array([posture_name(label) for label in cells[:, 3]])


def one_frame(rows, labels):
    peers = LogisticRegression(max_iter=500).fit(rows[::5], labels[::5]), SVC().fit(rows[::5], labels[::5])

    def ours(frames):
        rig = camera(lambda _, event: encode(event))
        for index, data in enumerate(frames):
            rig.receive(index / RATE_HZ, data)

    def theirs(peer):
        return lambda frames: [
            peer.predict(np.array([each["pose_keypoints_2d"] for each in json.loads(data)["people"]]))
            for data in frames
        ]

    print("µs a frame: rigside; json.loads and one predict of a logistic regression, and of an SVC")
    for name in "workout_march_body25", "walk_body25", "multi_person_body25":
        frames, works = sequence(name), [ours, *map(theirs, peers)]
        seconds = [[timed(work, frames) for work in works] for _ in range(ROUNDS)]
        print(f"  {name}:", *(f"{each:.0f}" for each in np.median(seconds, axis=0) / len(frames) * 1e6))


def timed(work, *arguments):
    began_s = time.process_time()
    work(*arguments)
    return time.process_time() - began_s


def change_to_event(rows, labels):
    """A second of one real posture cut to a second of another, both with their feet at one place."""
    rng, delays_ms = np.random.default_rng(0), []

    def second_of(name):
        own = rows[labels == name]
        joints = own[rng.integers(len(own) - RATE_HZ) :][:RATE_HZ].reshape(RATE_HZ, -1, 3).copy()
        floor = np.where(joints[..., 2] > 0, joints[..., 1], -1).max(axis=1, keepdims=True)
        joints[..., 0], joints[..., 1] = 640 + 400 * joints[..., 0], 650 + 400 * (joints[..., 1] - floor)
        return [json.dumps({"people": [{"pose_keypoints_2d": each.ravel().tolist()}]}) for each in joints]

    for first, then in permutations(MODEL.postures, 2):
        events = []
        rig = camera(lambda _, event, events=events: events.append(event))
        for data in second_of(first) + second_of(then):
            rig.receive(None, data.encode())
        named = [each.decided_s for each in events if isinstance(each, Posture) and each.posture == then]
        delays_ms.append(1000 * (named[0] - 1) if named else np.inf)
    print(
        f"Change to event, {len(delays_ms)} cuts: median {np.median(delays_ms):.0f} ms,"
        f" {np.mean(np.round(delays_ms) <= 200):.0%} within 200 ms, {np.isinf(delays_ms).sum()} never"
    )


def live(door, frames, old_files=0):
    port = free_port(socket.SOCK_DGRAM)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for index in range(old_files):
            (folder / f"old_{index:012}_keypoints.json").touch()
        source = f"folder:{folder}" if door == "folder" else f"udp://127.0.0.1:{port}"
        table = f'camera = [{{ name = "mat", source = "{source}", rate_hz = {RATE_HZ} }}]'
        if door == "forwarder":
            command = [
                sys.executable,
                forwarder.__file__,
                folder,
                f"127.0.0.1:{port}",
                "--rate",
                str(RATE_HZ),
            ]
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill)
        daemon = stack.enter_context(running("rigside", table))
        udp = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        before_s, origin_s, sent_s, delays_ms = daemon.cpu_s(), time.perf_counter(), [], []
        for index, data in enumerate(frames):
            sent_s.append(time.perf_counter())
            if door == "udp":
                udp.sendto(data, ("127.0.0.1", port))
            else:
                (folder / f"{index:012}_keypoints.json").write_bytes(data)
            while (left_s := origin_s + (index + 1) / RATE_HZ - time.perf_counter()) > 0:
                if daemon.subscriber.poll(1 + 1000 * left_s):
                    event, now_s = json.loads(daemon.subscriber.recv_multipart()[1]), time.perf_counter()
                    if "decided_s" in event:
                        delays_ms.append(1000 * (now_s - sent_s[round(event["decided_s"] * RATE_HZ)]))
        share = (daemon.cpu_s() - before_s) / (time.perf_counter() - origin_s)
        return f"{share:.1%} of a core, {np.median(delays_ms):.1f} ms from the deciding frame"


def replayed(frames):
    with tempfile.TemporaryDirectory() as folder:
        for index, data in enumerate(frames):
            Path(folder, f"{index:012}_keypoints.json").write_bytes(data)
        seconds = timed(Replay(Overrides(), id).play, [Path(folder)])
    print(f"Replay of {len(frames)} files: {len(frames) / seconds:.0f} a second")


def simulated(people, seconds=LIVE_S):
    return [data for _, data in Practice(seconds, seed=77, people=people).datagrams(times=False)]


if __name__ == "__main__":
    crowds = {"1 simulated": simulated(1), "10 simulated": simulated(10)}
    if REAL.exists():
        table = posture_table()
        one_frame(*table)
        change_to_event(*table)
        crowds["10 real"] = sequence("multi_person_body25")
    replayed(simulated(1, 1000))
    for name, frames in crowds.items():
        for door in "udp", "folder", "forwarder":
            print(f"{name}, {door}: {live(door, frames)}")
    for door in "folder", "forwarder":
        print(f"1 simulated, {door}, 100,000 old files: {live(door, crowds['1 simulated'], 100_000)}")
