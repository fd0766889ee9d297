"""The history of a year, through the daemon's HTTP API and `rigside export`."""

import itertools
import json
import multiprocessing
import os
import random
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from msgspec.structs import replace

from harness import running
from rigside import events
from rigside.coaching.athletes import Athlete
from rigside.history.database import path_in
from rigside.history.store import History
from rigside.history.writer import Writer
from rigside.judges.vault.features import FEATURES, MARGINS
from rigside_sim.target.blows import Workout
from rigside_sim.target.firmware import Target

CAPTURES = Path(__file__).parents[1] / "tests" / "captures"
NEW_YEAR, RUNS, ATHLETES = datetime(2025, 1, 1, tzinfo=UTC), 250, 20
LISTED = ["round", "drill", "vault", "label", "gait", "repetition", "strike"]
PER_THOUSAND = {"contact": 370, "strike": 360, "stride": 50, "posture": 60, "repetition": 50, "cue": 35}
PER_THOUSAND |= {
    "answer": 35,
    "bell": 15,
    "vault": 8,
    "round": 6,
    "gait": 5,
    "health": 3,
    "drill": 2,
    "label": 1,
}
RIGS = dict.fromkeys(["stride", "gait", "vault", "label"], "runway") | {"posture": "mat", "repetition": "mat"}
LIVE_RIGS, LIVE_S, RATE_HZ = 8, 10, 400
fetch = build_opener(ProxyHandler({})).open


def examples():
    """One event of each kind: from the tests' captures where they have it."""
    lines = [line for path in sorted(CAPTURES.glob("*.jsonl")) for line in path.read_bytes().splitlines()]
    found = {each.kind: each for each in map(events.decode, lines)}
    strength, usual = events.Strength(2.31, 1.62, []), {"rig": "", "began_at": NEW_YEAR, "flags": []}
    measures = ["takeoff_speed_m_s", "takeoff_angle_deg", "peak_height_m", "clearance_m", "bar_height_m"]
    made = [
        events.Vault(
            time_s=12.345, flags=[], model=found["strike"].model, verdict="cleared", probability=0.912,
            observed=None, advice=[], path_m=[(-1.234, 3.456)] * 60, **dict.fromkeys(measures, 4.321),
            features=dict.fromkeys(FEATURES, -1.234), margins=dict.fromkeys(MARGINS, 0.123),
        ),
        events.Round(
            **usual, bout=1, round=1, rounds=3, duration_s=180.0, outage_s=0.0, outages_s=[],
            rate_per_min=41.3, strikes=126, measure="delta_v_m_s", strength=strength,
            zones=[events.ZoneReport(zone, "chest_left", 14, 1, None, strength) for zone in range(1, 10)],
        ),
        events.Drill(
            **usual, drill=1, scores={"right": 18}, accuracy=0.9, best_reaction_s=0.3, median_reaction_s=0.4
        ),
        events.Label(rig="", vault_run="0" * 12, vault_seq=1, time_s=12.345, cleared=True),
        events.Health(rig="", state="silent", cause="no packets for 2 s"),
        events.Bell(rig="", bout=1, round=1, rounds=3, phase="work", left_s=180.0),
        events.Cue(rig="", drill=1, cue=1, zones=[1], zone_names=["head"]),
        events.Answer(rig="", drill=1, cue=1, zones=[1], struck=[1], score="right", reaction_s=0.42),
    ]  # fmt: skip
    return found | {each.kind: each for each in made}


def athlete(number):
    return f"a{number:010}"


def run_id(number):
    return f"{number:012x}"


def fill(path, count):
    """Athlete 0 is rare, having left after the first 20 events, and athlete 1 has a third of the rest."""
    pick, example, per_run = random.Random(0), examples(), count // RUNS
    with closing(Writer(path, run_id(0))) as writer:
        for number in range(ATHLETES):
            writer.save_athlete(athlete(number), Athlete(f"Athlète {number}"))
        for run in range(RUNS):
            batch = []
            for seq, kind in enumerate(pick.choices([*PER_THOUSAND], PER_THOUSAND.values(), k=per_run), 1):
                at = NEW_YEAR + timedelta(days=run * 365 / RUNS, hours=2 * seq / per_run)
                rig = RIGS.get(kind) or f"dummy-{pick.randint(1, 4)}"
                event = replace(example[kind], rig=rig, run=run_id(run), seq=seq, at=at)
                if kind != "health":
                    who = 1 if pick.random() < 1 / 3 else pick.randrange(2, ATHLETES)
                    event.athlete = athlete(who if run or seq > 20 else 0)
                batch.append((event, events.encode(event)))
            writer.insert(batch)


def page_queries():
    day, latest = timedelta(days=1), {"limit": 50, "latest": "true"}
    places = {
        "latest page": [{}],
        "a middle or the oldest page": [{"run": run_id(125), "before": 99}, {"run": run_id(0), "before": 99}],
        "between dates": [
            {"until": NEW_YEAR + day},
            {"since": NEW_YEAR + 358 * day},
            {"since": NEW_YEAR, "until": NEW_YEAR + 180 * day},
            {"since": NEW_YEAR + 400 * day},
        ],
    }
    for name, wheres in places.items():
        for where, kind, who, rig in itertools.product(
            wheres,
            [*LISTED, "round,drill,vault,gait", ",".join(LISTED)],
            [{}, {"athlete": athlete(0)}, {"athlete": athlete(1)}],
            [{}, {"rig": "dummy-1"}, {"rig": "runway"}, {"rig": "unused"}],
        ):
            yield name, {"kind": kind} | latest | where | who | rig
    for run in map(run_id, range(0, RUNS, 10)):
        for rig in "dummy-1", "unused":
            yield "a drill's answers", {"kind": "answer", "run": run, "after": 99, "rig": rig, "limit": 200}
        yield "one event", {"run": run, "after": 99, "limit": 1}


def time_queries(url, path):
    """Cold is with the file dropped from the kernel's cache before each request."""
    for cold in False, True:
        times = {}
        for name, query in page_queries():
            if cold:
                with path.open("rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            began = time.perf_counter()
            json.load(fetch(f"{url}/api/events?{urlencode(query)}"))
            times.setdefault(name, []).append((time.perf_counter() - began) * 1e3)
        for name, each in times.items():
            label = f"{name}{', cold' * cold}"
            print(
                f"  {label:36}{len(each):4} queries, median {np.median(each):5.1f} ms, worst {max(each):5.1f}"
            )


def download(address):
    with fetch(address) as response:
        while response.read(1 << 20):
            pass


def peak_mb(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def time_exports(daemon, url, config, path):
    began = time.perf_counter()
    with closing(sqlite3.connect(path)) as database:
        count = sum(1 for _ in database.execute("SELECT json FROM events"))
    floor_s = time.perf_counter() - began
    print(f"  a plain sqlite3 read of {count} events: {floor_s:.2f} s")
    for name in "jsonl", "csv":
        command = [Path(sys.executable).with_name("rigside"), "export", "--config", config, "--format", name]
        began, peak = time.perf_counter(), 0
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            while child.stdout.read(1 << 20):
                with suppress(IndexError):  # it has just ended
                    peak = peak_mb(child.pid)
        took_s = time.perf_counter() - began
        print(f"  rigside export, {name:6}{took_s:6.2f} s, {took_s / floor_s:4.1f} reads, peak {peak:.0f} MB")
    for target in "events", "export?format=jsonl", "export?format=csv":
        Path(f"/proc/{daemon.process.pid}/clear_refs").write_text("5")  # resets the peak
        began, before = time.perf_counter(), peak_mb(daemon.process.pid)
        download(f"{url}/api/{target}")
        took_s, grown = time.perf_counter() - began, peak_mb(daemon.process.pid) - before
        print(f"  /api/{target:20}{took_s:6.2f} s, {took_s / floor_s:4.1f} reads, peak {grown:+.1f} MB")


def forget(url, number):
    fetch(Request(f"{url}/api/athletes/{athlete(number)}", method="DELETE")).close()


def delays_ms(daemon, turn, load):
    """From the deciding packet to the subscriber, while `load` runs in another process."""
    ids = range(turn * LIVE_RIGS, (turn + 1) * LIVE_RIGS)
    targets = [Target(LIVE_S, rig % LIVE_RIGS, rig=rig, workout=Workout(pause_s=0.4)) for rig in ids]
    datagrams = sorted(
        (time_s + each.rig % LIVE_RIGS / LIVE_RIGS / RATE_HZ, f"dummy-{each.rig}", frame, data)
        for each in targets
        for frame, (time_s, data) in enumerate(each.datagrams())
    )
    sent, delays, loader = {}, [], multiprocessing.Process(target=load)
    loader.start()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        origin = time.perf_counter()
        for time_s, rig, frame, data in datagrams:
            while time.perf_counter() < origin + time_s:
                if daemon.subscriber.poll(1):
                    event, now = events.decode(daemon.subscriber.recv_multipart()[1]), time.perf_counter()
                    if isinstance(event, events.Judgment) and event.rig in sent and loader.is_alive():
                        delays.append(now - sent[event.rig][round(event.decided_s * RATE_HZ)])
            sent.setdefault(rig, {})[frame] = time.perf_counter()
            udp.sendto(data, daemon.address)
    loader.terminate()
    loader.join()
    return np.array(delays) * 1e3


def time_judgments(daemon, url):
    def again(target):
        return lambda: [download(f"{url}/api/{target}") for _ in itertools.count()]

    loads = {
        "nothing": lambda: time.sleep(2 * LIVE_S),
        "the page's queries": again("events?limit=50&latest=true&kind=" + ",".join(LISTED)),
        "all events": again("events"),
        "CSV export": again("export?format=csv"),
        "deletion": lambda: [forget(url, number) for number in range(3, ATHLETES)],
    }
    for turn, (name, load) in enumerate(loads.items(), 1):
        delays = delays_ms(daemon, turn, load)
        median, p99, worst = np.percentile(delays, [50, 99, 100])
        print(f"  {len(delays):4} judged beside {name:20}{median:.2f} ms, p99 {p99:.2f}, worst {worst:.2f}")


def measure(count, with_rigs):
    with running("rigside") as daemon:
        config, url = Path(daemon.process.cmdline()[-1]), f"http://{daemon.web}"
        path = path_in(config.parent)
        fill(path, count)
        with closing(sqlite3.connect(path)) as database:
            [(json_bytes,)] = database.execute("SELECT avg(length(json)) FROM events")
        print(f"{count} events: {path.stat().st_size / count:.0f} bytes each, {json_bytes:.0f} of them JSON")
        time_queries(url, path)
        time_exports(daemon, url, config, path)
        for number, share in (0, "20 events"), (2, "a 27th of all"), (1, "a third of all"):
            began = time.perf_counter()
            forget(url, number)
            print(f"  deleting an athlete with {share}: {time.perf_counter() - began:.2f} s")
        if with_rigs:
            time_judgments(daemon, url)


def time_adding(count=20_000):
    event = examples()["strike"]
    payload = events.encode(event)
    with tempfile.TemporaryDirectory() as folder:
        began, history = time.process_time(), History(folder, "run")
        on_loop = time.thread_time()
        for _ in range(count):
            history.add(event, payload)
        on_loop = time.thread_time() - on_loop
        history.close()
        in_all = time.process_time() - began
    print(
        f"an event costs the loop {on_loop / count * 1e6:.2f} µs, and {in_all / count * 1e6:.0f} µs to store"
    )


if __name__ == "__main__":
    time_adding()
    measure(100_000, with_rigs=False)
    measure(1_000_000, with_rigs=True)
