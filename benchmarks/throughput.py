"""The whole daemon's CPU and memory, beside ezmsg and a bare receiver; and the speed of `replay`."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import on_time, running
from rigside_sim.target.blows import Workout
from rigside_sim.target.firmware import Target

SECONDS = 15
RIGSIDE = Path(sys.executable).with_name("rigside")


def traffic(rigs, together, seconds=SECONDS):
    """Packets come together, as from one access point, or evenly spread, so that each wakes the receiver."""
    datagrams = []
    for rig in range(rigs):
        phase_s = 0 if together else rig / rigs / 400
        target = Target(seconds, 200 + rig, rig=rig, workout=Workout(combinations=0.2))
        datagrams += [(time_s + phase_s, data) for time_s, data in target.datagrams()]
    return sorted(datagrams)


def load(name, datagrams, teaching=False):
    with running(name) as peer, socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        began_s = peer.cpu_s()
        for number, data in enumerate(on_time(datagrams)):
            udp.sendto(data, peer.address)
            if teaching and number == 2000:
                # The zones are not those that are hit, so the model needs forcing.
                lesson = [
                    "teach",
                    "dummy-0",
                    "--url",
                    peer.web,
                    "--zones",
                    "a,b",
                    "--strikes",
                    "3",
                    "--force",
                ]
                teacher = subprocess.Popen([RIGSIDE, *lesson], stdout=subprocess.DEVNULL)
        assert not teaching or teacher.poll() == 0, "the model was not installed while the packets came"
        result = {
            "us": (peer.cpu_s() - began_s) / len(datagrams) * 1e6,
            "mb": peer.process.memory_info().rss / 1e6,
        }
        while peer.subscriber.poll(0):
            peer.subscriber.recv_multipart()
        heartbeats = (
            payload
            for topic, payload in iter(peer.subscriber.recv_multipart, None)
            if topic == b"heartbeat//"
        )
        next(heartbeats)
        return result | json.loads(next(heartbeats))


def replay_s(seconds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "session.mcap")
        subprocess.run(
            [RIGSIDE, "sim", "target", "--out", path, "--seconds", str(seconds)],
            check=True,
            capture_output=True,
        )
        began_s = time.perf_counter()
        subprocess.run([RIGSIDE, "replay", path, "--json"], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began_s


def main():
    graph = subprocess.run(
        [sys.executable, Path(__file__).with_name("ezmsg_graph.py")], check=True, capture_output=True
    )
    ezmsg_us = float(graph.stdout)
    print(f"ezmsg, filter and state machine alone: {ezmsg_us:.1f} µs a frame")
    print(" rigs  arriving  µs a frame  to ezmsg  bare µs  of a core  lost    MB")
    for rigs, together in (1, False), (64, True), (64, False), (128, True), (128, False):
        datagrams = traffic(rigs, together)
        ours, bare = load("rigside", datagrams), load("receiver", datagrams)
        print(
            f"{rigs:5}{'together' if together else 'spread':>10}",
            f"{ours['us']:11.1f}{ours['us'] / ezmsg_us:10.3f}{bare['us']:9.1f}",
            f"{ours['us'] * rigs * 400 / 1e6:10.1%}{len(datagrams) - ours['packets']:6}{ours['mb']:6.0f}",
        )
    for rigs in 1, 64, 128:
        datagrams = traffic(rigs, together=False, seconds=30)
        lost = len(datagrams) - load("rigside", datagrams, teaching=True)["packets"]
        print(f"{rigs} rigs, while one is taught and takes its new model: {lost} packets lost")
    for seconds in 60, 3600:
        print(f"replay of {seconds} s of one target, start-up included: {replay_s(seconds):.1f} s")


if __name__ == "__main__":
    main()
