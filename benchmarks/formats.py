"""Each format's cost a frame: as a log beside a plain read of it, and live through the core."""

import json
import logging
import re
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from rigside.config import DEFAULT_SOURCE, Config
from rigside.core import Core
from rigside.loadout import Loadout
from rigside.overrides import Overrides
from rigside.replay import Replay
from rigside.settings import with_keys
from rigside_sim.target.dialects import BANNER
from rigside_sim.target.firmware import Target

RATE_HZ = 400
SKIPPED = BANNER.count(b"\n")


def read_labels(path):
    lines = path.read_text().splitlines()[SKIPPED:]
    return np.array([re.findall(r":(\S+)", line) for line in lines], float)


# The keys that a log needs, and the usual way to read it with nothing judged.
FORMATS = {
    "numbers": ({"time_unit": "ms"}, partial(np.loadtxt, delimiter=",", skiprows=SKIPPED)),
    "labels": ({"rate_hz": RATE_HZ}, read_labels),
    "json": ({}, lambda path: list(map(json.loads, path.read_text().splitlines()[SKIPPED:]))),
    "struct": ({"struct": "<I{axes}h", "time_unit": "us"}, None),
}


def least_cpu_s(work):
    def once():
        began_s = time.process_time()
        work()
        return time.process_time() - began_s

    return min(once() for _ in range(3))


def live(datagrams, keys):
    core = Core(Loadout.load(with_keys(Config(), keys), taught=False), "", lambda event: None)
    for time_s, data in datagrams:
        core.receive(DEFAULT_SOURCE, time_s, data)
    assert core.seq


def replay(path, keys):
    Replay(Overrides(settings=[f"{key}={value}" for key, value in keys.items()]), lambda event: None).play(
        [path]
    )


def row(folder, dialect, sensors, seconds):
    keys, plain_read = FORMATS.get(dialect, ({}, None))
    keys = {key: value.format(axes=3 * sensors) if key == "struct" else value for key, value in keys.items()}
    datagrams = list(
        Target(seconds, 24_000, wiring=tuple(range(1, sensors + 1)), dialect=dialect).datagrams()
    )
    path, to_us = Path(folder, "log.txt"), 1e6 / seconds / RATE_HZ
    live_us = least_cpu_s(partial(live, datagrams, keys)) * to_us
    text = f"{dialect or 'packets':9}{sensors:8}{seconds:9}{live_us:9.1f}"
    if dialect:
        path.write_bytes(b"".join(data for _, data in datagrams))
        ours = least_cpu_s(partial(replay, path, keys)) * to_us
        text += f"{ours:9.1f}"
        if plain_read:
            theirs = least_cpu_s(partial(plain_read, path)) * to_us
            text += f"{theirs:12.2f}{ours / theirs:7.1f}"
    return text


if __name__ == "__main__":
    logging.disable()
    print("format    sensors  seconds  live µs   log µs  plain read  ratio")
    with tempfile.TemporaryDirectory() as scratch:
        for name in None, *FORMATS:
            for size in (1, 600), (9, 60), (9, 600):
                print(row(scratch, name, *size), flush=True)
