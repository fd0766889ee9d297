"""`teach`, `calibrate` and the HTTP API, against the daemon in a process of its own."""

import json
import re
import socket
import threading
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest

from daemons import configure, is_strike, press, read_until, running
from helpers import judge, of_kind, packets, pulses, replayed, rigside, start
from rigside import events
from rigside.coaching.lesson import Lesson
from rigside.judges.strike.model import DUMMY_ZONES
from rigside.loadout import read_model
from rigside_sim.target.blows import Workout
from rigside_sim.target.firmware import Target, encode_packet
from test_calibrate import GAIN, OFFSET_G, POSES

LESSON = "/api/rigs/dummy-1/lesson"


class Athlete:
    """Hits one dummy, whose board sends on without a break in its counter."""

    def __init__(self, daemon, seed=100, **how):
        self.daemon, self.sent, self.events = daemon, 0, []
        self._dummy, self._sessions = Target(1.8, seed, **how), count()
        self.hit(1)

    def hit(self, zone, times=1):
        for _ in range(times):
            workout = Workout(pause_s=9, scatter_cm=1.5, zones=(zone,))
            frames = np.concatenate(
                [*islice(replace(self._dummy, session=next(self._sessions), workout=workout).frames(), 4)]
            )
            stream = {"rig": 1, "boot": 1, "rate_hz": 400, "counts_per_g": 1333}
            self.daemon.send(
                (0, encode_packet(frames[at : at + 100], counter=self.sent + at, **stream))
                for at in range(0, 1600, 100)
            )
            self.sent += 1600
            self.events += self.daemon.until(is_strike)
        return self.events[-1]


def settled(daemon):
    status = daemon.request("GET", LESSON)[1]
    while status["phase"] in {"collecting", "training"}:
        status = daemon.request("GET", f"{LESSON}?after={status['revision']}")[1]
    return status


@pytest.fixture
def daemon(tmp_path):
    with running(configure(tmp_path)) as daemon:
        yield daemon


def test_own_zones_with_undo_a_restart_and_no_lost_packet(tmp_path):
    with running(configure(tmp_path)) as daemon:
        athlete = Athlete(daemon)
        with start(
            "teach", "dummy", "--url", daemon.url, "--zones", "Top, low<b>", "--strikes", 4
        ) as teaching:
            read_until(teaching, "Hit Top 4 times")
            athlete.hit(1, 2)
            athlete.hit(9)
            read_until(teaching, "Top 3 of 4")
            press(teaching, "u")
            read_until(teaching, "Took back")
            press(teaching, "q")
            assert "Paused with 2 strikes" in read_until(teaching, "to go on")
        athlete.hit(9)
        daemon.stop()

    with running(configure(tmp_path)) as daemon:
        athlete = Athlete(daemon)
        with start("teach", "dummy-1", "--url", daemon.url) as teaching:
            read_until(teaching, "Hit Top 2 times")
            athlete.hit(1, 2)
            read_until(teaching, "Hit low<b> 4 times")
            athlete.hit(9, 4)
            said = read_until(teaching, "Installed")
        assert teaching.returncode == 0
        assert "100.0% of 8 strikes" in said
        strike = athlete.hit(9)
        assert (strike.zone_name, strike.model.name, "untaught" in strike.flags) == (
            "low<b>",
            "dummy-1",
            False,
        )
        heartbeat = daemon.until(lambda event: event.kind == "heartbeat")[-1]
        assert (heartbeat.packets, heartbeat.lost) == (athlete.sent // 100, 0)
        daemon.stop()

    live = [events.encode(each) for each in athlete.events if each.kind != "heartbeat"]
    again = [
        events.encode(each) for each in replayed(tmp_path / "data" / "recordings") if each.run == strike.run
    ]
    assert again[: len(live)] == live
    [folder] = (tmp_path / "data" / "lessons" / "dummy-1").iterdir()
    assert "low&lt;b&gt;" in (folder / "report.html").read_text()
    assert "8 of 8 labels" in rigside("train", "strike", folder, "--out", "again.npz", "--no-report").stdout
    with running(configure(tmp_path)) as daemon:
        assert Athlete(daemon).events[-1].zone_name == "Top"


def test_another_wiring_order_is_noticed_and_learnt(daemon):
    athlete = Athlete(daemon, wiring=(9, 2, 3, 5, 4, 6, 7, 8, 1))
    assert daemon.request("PUT", LESSON, {"per_zone": 5})[1]["zones"] == list(DUMMY_ZONES)
    for zone in range(1, 10):
        athlete.hit(zone, 5)
    status = settled(daemon)
    moved = re.findall(r"sensor (\d) is at (\w+)", status["outcome"]["wiring"])
    assert moved == [("9", "head"), ("5", "chest_left"), ("4", "chest_right"), ("1", "abdomen")]
    assert status["phase"] == "installed"
    assert athlete.hit(1).zone_name == "head"


def test_a_worse_model_waits_for_consent_and_the_old_one_is_kept(daemon, tmp_path):
    athlete = Athlete(daemon)
    daemon.request("PUT", LESSON, {"zones": ["head", "abdomen"], "per_zone": 4})
    athlete.hit(1, 4)
    athlete.hit(9, 4)
    good = Path(settled(daemon)["installed"]["path"]).read_bytes()

    daemon.request("PUT", LESSON, {"per_zone": 4})
    for zone in 1, 9, 1, 1, 9, 1, 9, 9:
        athlete.hit(zone)
    assert settled(daemon)["objection"] == "it is worse than the model in use"
    assert "not installed: it is worse" in rigside("teach", "dummy-1", "--url", daemon.url, fails=True).stderr
    assert (tmp_path / "data" / "models" / "dummy-1.npz").read_bytes() == good
    assert daemon.request("POST", f"{LESSON}/install")[1]["phase"] == "installed"
    previous = tmp_path / "data" / "models" / "dummy-1.npz.previous"
    assert previous.read_bytes() == good
    rigside("teach", "dummy-1", "--url", daemon.url, "--install", previous)
    assert read_model(tmp_path / "data" / "models" / "dummy-1.npz").content == good


def test_strikes_that_never_reached_the_disk_are_asked_for_again(daemon):
    athlete = Athlete(daemon)
    status = daemon.request("PUT", LESSON, {"zones": ["head", "abdomen"], "per_zone": 3})[1]
    athlete.hit(1, 3)
    daemon.request("POST", f"{LESSON}/pause")
    [take] = Path(status["folder"]).glob("*.mcap")
    take.write_bytes(b"")
    daemon.request("PUT", LESSON, {"zones": ["a", "typo"]})
    assert daemon.request("PUT", LESSON, {})[1]["counts"] == [3, 0]
    athlete.hit(9, 3)
    status = daemon.request("GET", LESSON)[1]
    while status["phase"] == "training":
        status = daemon.request("GET", f"{LESSON}?after={status['revision']}")[1]
    assert (status["phase"], status["counts"]) == ("collecting", [0, 3])


def test_a_mismatched_model_is_not_installed_silently(daemon, tmp_path):
    athlete = Athlete(daemon)
    for name, wiring in ("other", "1,2,3,4,5,6,7,8,9"), ("small", "1,9"):
        how = [
            "--seed",
            101,
            "--seconds",
            12,
            "--zones",
            "1,9",
            "--scatter",
            1,
            "--wiring",
            wiring,
            "--batch",
            50,
        ]
        rigside("sim", "target", "--out", f"{name}.mcap", *how)
        rigside("train", "strike", f"{name}.mcap", "--out", f"{name}.npz", "--no-report")
    install = ["teach", "dummy-1", "--url", daemon.url, "--install"]
    assert "lie otherwise" in rigside(*install, "other.npz", fails=True).stderr
    assert "for 2 sensors" in rigside(*install, "small.npz", "--force", fails=True).stderr
    assert "not a usable model" in rigside(*install, "other.mcap", "--force", fails=True).stderr
    assert athlete.hit(1).model.name == "shipped"
    rigside(*install, "other.npz", "--force")
    assert athlete.hit(1).model.name == "other"


def test_the_api_names_bad_requests(daemon):
    Athlete(daemon)
    assert daemon.request("GET", "/api/rigs", Origin=daemon.url)[1]["dummy-1"]["sensors"] == 9
    for method, path, body, status, named in [
        ("GET", LESSON, None, 404, "no lesson"),
        ("PUT", "/api/rigs/..%2F..%2Fbob/lesson", {}, 404, "dummy-1"),
        ("PUT", LESSON, {"per_zone": 1}, 400, "per_zone"),
        ("PUT", LESSON, {"zones": ["=1+1", "b"]}, 400, "letter or digit"),
        ("PUT", LESSON, {"zones": ["Jaw left", "jaw_left"]}, 400, "of its own"),
        ("PUT", LESSON, b"[" * 50_000, 400, ""),
        ("PUT", LESSON, b" " * 200_000, 413, ""),
        ("PUT", "/api/rigs/dummy-1/calibration", {"counts_per_g": 1, "sensors": []}, 400, "0 sensors"),
    ]:
        answer = daemon.request(method, path, body)
        assert (answer[0], named in answer[1]["error"]) == (status, True)
    daemon.stop()


def test_teach_says_when_there_is_no_daemon():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = rigside("teach", "dummy", "--url", f"127.0.0.1:{unused.getsockname()[1]}", fails=True)
    assert "start `rigside run`" in result.stderr


def test_a_spoiled_strike_is_not_counted():
    [strike] = of_kind("strike", judge(packets(pulses([1.0], seconds=2))))
    lesson = Lesson(["high", "low"], 3)
    assert lesson.hear(strike, "take") == "high 1 of 3: 8.0 g"
    strike.flags.append("gap")
    assert "lost" in lesson.hear(strike, "take")
    assert (lesson.counts, lesson.due) == ([1, 0], 1)


def held(pose, frames):
    return pose + np.random.default_rng(0).normal(0, 0.004, (frames, 1, 3))


def test_live_calibration_is_applied_kept_and_replayed(daemon, tmp_path):
    pose, sent, done = [POSES[0]], [0], threading.Event()

    def send(readings):
        daemon.send(packets(readings, batch=len(readings), counter=sent[0]))
        sent[0] += len(readings)

    def hold():
        while not done.wait(0.05):
            send(held(pose[0], 100))

    (holding := threading.Thread(target=hold)).start()
    try:
        daemon.until(lambda event: "dummy-1" in getattr(event, "rigs", ()))
        with start("calibrate", "--url", daemon.url, "--poses", 6, "--json") as calibrating:
            for line in calibrating.stderr:
                if number := re.match(r"Pose (\d)", line):
                    pose[0] = POSES[int(number[1])]
            [fit] = json.loads(calibrating.stdout.read())["sensors"]
    finally:
        done.set()
        holding.join()
    assert [*fit["offset_g"], *fit["gain"]] == pytest.approx([*OFFSET_G, *GAIN], abs=0.003)
    send(
        np.concatenate(
            [held(pose[0], 1600), (pulses([0.5], seconds=1, sensors=1) - [0, 0, 1]) / GAIN + pose[0]]
        )
    )
    strike = daemon.until(is_strike)[-1]
    assert strike.peak_g == pytest.approx(8, rel=0.01)
    daemon.stop()
    assert of_kind("strike", replayed(tmp_path / "data"))[-1] == strike
    assert (tmp_path / "data" / "calibrations" / "dummy-1.json").exists()
