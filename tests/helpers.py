import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from rigside import events
from rigside.cli import main
from rigside.config import Config
from rigside.core import Core
from rigside.files.batch import Arrival, with_ticks
from rigside.loadout import Loadout
from rigside.settings import with_keys
from rigside_sim.target.firmware import encode_packet

REAL = Path(__file__).parents[2] / "shared" / "real"
RIGSIDE = Path(sys.executable).with_name("rigside")
PATIENCE_S = 120  # a first start compiles the detector
SHIPPED = Loadout.load(Config(), taught=False)


def with_table(**keys):
    return replace(SHIPPED, config=with_keys(Config(), keys))


def judge(datagrams, loadout=SHIPPED):
    """Every event that a daemon would publish for these (time, bytes)."""
    published = []
    core = Core(loadout, "run", published.append)
    for batch in with_ticks(Arrival(loadout.config.sources[0], *datagram) for datagram in datagrams):
        for arrival in batch.arrivals:
            core.receive(arrival.source, arrival.time_s, arrival.data)
        core.tick(batch.tick_s, batch.last)
    return published


def of_kind(kind, published):
    return [event for event in published if event.kind == kind]


def health(published):
    return [(each.rig, each.state, each.cause) for each in of_kind("health", published)]


def strikes(datagrams, loadout=SHIPPED):
    return of_kind("strike", judge(datagrams, loadout))


def verdicts(published, without=("decided_s", "occurred_at", "at", "seq", "run")):
    """Judgments, less the fields that tell of their delivery."""
    judgments = [msgspec.to_builtins(each) for each in published if isinstance(each, events.Judgment)]
    return [{key: value for key, value in each.items() if key not in without} for each in judgments]


def packets(frames_g, *, rate_hz=400, counts_per_g=1333, batch=1, rig=1, boot=1, counter=0, start_s=0.0):
    words = np.rint(frames_g * counts_per_g).clip(-32768, 32767).astype("<i2")
    stream = {"rig": rig, "boot": boot, "rate_hz": rate_hz, "counts_per_g": counts_per_g}
    return [
        (
            start_s + (at + batch - 1) / rate_hz,
            encode_packet(words[at : at + batch], counter=counter + at, **stream),
        )
        for at in range(0, len(words), batch)
    ]


def pulses(times_s, *, seconds, sensors=9, peak_g=8.0, duration_s=0.02, rate_hz=400):
    """Half sines on the first sensor of a rigid target, whose true figures are known exactly."""
    clock = np.arange(round(seconds * rate_hz)) / rate_hz
    frames = np.random.default_rng(0).normal(0, 0.005, (len(clock), sensors, 3)) + np.array([0, 0, 1])
    for time_s in times_s:
        frames[:, 0, 0] += peak_g * np.sin(np.pi * ((clock - time_s) / duration_s).clip(0, 1))
    return frames


def rigside(*arguments, fails=False):
    """Run a command in this process and return its result."""
    result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def replayed(*arguments):
    return [events.decode(line) for line in rigside("replay", *arguments, "--json").stdout.splitlines()]


def send(datagrams, address):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        for _, data in datagrams:
            udp.sendto(data, address)


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([RIGSIDE, *map(str, arguments)], text=True, **pipes)


def real(name):
    if not (REAL / name).exists():
        pytest.skip("the real data is not beside this checkout")
    return REAL / name
