"""From the deciding packet to a ZeroMQ subscriber, beside a bare relay of the same packets."""

import json
import socket
import struct
import time
from collections import defaultdict

import numpy as np

from harness import running
from rigside_sim.target.blows import Workout
from rigside_sim.target.firmware import Target

ROUNDS, SECONDS, RATE_HZ = 5, 12, 400


def exchange(name, datagrams):
    """When each packet left, and each message with when it came. One clock times both."""
    sent, received = [], []
    with running(name) as peer, socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        origin = time.perf_counter()
        for time_s, data in datagrams:
            # It blocks for an answer as a subscriber would, but spins through the last millisecond.
            while (left_s := origin + time_s - time.perf_counter()) > 0:
                if peer.subscriber.poll(int(left_s * 1000)):
                    topic, payload = peer.subscriber.recv(), peer.subscriber.recv()
                    received.append((time.perf_counter(), topic, payload))
            sent.append(time.perf_counter())
            udp.sendto(data, peer.address)
    return sent, [each for each in received if each[1] != b"heartbeat//"]


def measure(rigs):
    delays, firsts = defaultdict(list), defaultdict(list)
    for turn in range(ROUNDS):
        targets = [
            Target(SECONDS, 200 + turn * rigs + rig, rig=rig, workout=Workout(pause_s=0.4))
            for rig in range(rigs)
        ]
        # Evenly spread, so that a rig's frame n is packet n * rigs + its id.
        datagrams = sorted(
            (time_s + each.rig / rigs / RATE_HZ, data)
            for each in targets
            for time_s, data in each.datagrams()
        )
        for relay in "relay", "sparse-relay":
            sent, received = exchange(relay, datagrams)
            for at, _, data in received:
                rig, _, frame = struct.unpack_from("<HHI", data, 4)
                delays[relay].append(at - sent[frame * rigs + rig])
        sent, received = exchange("rigside", datagrams)
        for at, _, payload in received:
            if (event := json.loads(payload))["kind"] != "health":
                packet = round(event["decided_s"] * RATE_HZ) * rigs + int(event["rig"].removeprefix("dummy-"))
                delays[event["kind"]].append(at - sent[packet])
                if len(firsts[event["kind"]]) <= turn:
                    firsts[event["kind"]].append(at - sent[packet])

    print(
        f"{f'{rigs} rigs, µs':14}{'count':>8}{'median':>8}{'p99':>8}{'to relay':>10}  first after each start"
    )
    for name, seconds in delays.items():
        median, p99 = np.percentile(seconds, [50, 99]) * 1e6
        ratio = np.median(seconds) / np.median(delays["relay"])
        first = " ".join(f"{each * 1e6:.0f}" for each in firsts[name])
        print(f"{name:14}{len(seconds):8}{median:8.0f}{p99:8.0f}{ratio:10.2f}  {first}")


if __name__ == "__main__":
    for count in 1, 16:
        measure(count)
