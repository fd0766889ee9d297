"""What a default lesson of postures teaches, through the camera's own tracking and the daemon's training."""

import csv
import gzip
import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from rigside.coaching import notebook
from rigside.coaching.posing import Posing
from rigside.coaching.posture_lesson import PostureLesson
from rigside.config import DEFAULT_CAMERA, Camera
from rigside.judges.posture.model import PostureModel, posture_name
from rigside.judges.posture.rig import CameraRig
from rigside.training.homework import train_postures
from rigside_sim.pose.practice import Practice
from rigside_sim.pose.routine import POSTURES

TABLE = Path(__file__).resolve().parents[2] / "shared" / "real" / "postures" / "pck_body25.csv.gz"
SHIPPED = PostureModel.shipped()
TURNS_DEG = 0, -20, 20
TABLE_HZ = 15  # the table does not say


def follow(frames, rate_hz, see):
    rig = CameraRig(Camera("hall", DEFAULT_CAMERA), (SHIPPED, True), lambda *_: None, lambda _: None)
    rig.tap = see
    for number, data in enumerate(frames):
        rig.receive(number / rate_hz, data)
        yield


def take_hold(lesson, frames, rate_hz):
    """Whether the frames gave one. Those after it are left unread."""
    before = len(lesson.holds)
    return any(len(lesson.holds) > before for _ in follow(frames, rate_hz, Posing(lesson).see))


def trained(lesson):
    with tempfile.TemporaryDirectory() as folder:
        notebook.write_postures(Path(folder), lesson, SHIPPED.content)
        began_s = time.process_time()
        outcome = train_postures(Path(folder), "hall")
        print(f"  training {time.process_time() - began_s:.1f} s, its own score {outcome.accuracy:.1%}")
        return PostureModel(Path(outcome.model).read_bytes(), "taught")


def share_right(model, posture, frames, rate_hz):
    bodies = []
    list(follow(frames, rate_hz, lambda _, tracked: bodies.extend(tracked.bodies)))
    return np.mean(model.judge(np.array(bodies))[0] == model.postures.index(posture))


def simulated(posture, seed, seconds, turn_deg=0):
    practice = Practice(seconds, seed, routine=f"{posture}:99", azimuth=POSTURES[posture].azimuth + turn_deg)
    return (data for _, data in practice.datagrams(times=False))


def on_others(model, postures):
    shares = [
        share_right(model, each, simulated(each, seed, 1), 30)
        for each in postures
        for seed in range(100, 110)
    ]
    return f"{np.mean(shares):.1%}"


def simulated_lessons():
    new, kept = ["lunge", "guard", "star", "bow"], [each for each in SHIPPED.postures if each in POSTURES]
    print(f"Simulated. The shipped model names {on_others(SHIPPED, kept)} of its own postures")
    for seed in 11, 12, 13:
        lesson = PostureLesson(new, countdown_s=0)
        assert all(
            take_hold(lesson, simulated(each, seed, 9, turn), 30) for each in new for turn in TURNS_DEG
        )
        model = trained(lesson)
        print(f"  on ten other people: taught {on_others(model, new)}, kept {on_others(model, kept)}")


def real_lesson(table):
    clips = defaultdict(list)
    with gzip.open(table, "rt") as file:
        for _, _, _, label, *joints in list(csv.reader(file))[1:]:
            person = {"pose_keypoints_2d": [*map(float, joints)]}
            clips[posture_name(label)].append(json.dumps({"people": [person]}).encode())
    holds, rest = [], {}
    for posture in sorted(set(clips) - set(SHIPPED.postures)):
        alone, frames = PostureLesson([posture], countdown_s=0), iter(clips[posture])
        if all(take_hold(alone, frames, TABLE_HZ) for _ in range(3)) and len(left := list(frames)[15:]) > 50:
            holds, rest[posture] = holds + alone.holds, left
        else:
            print(f"Real: {posture} gave {len(alone.holds)} holds, or left too few frames")
    lesson = PostureLesson([*rest], holds=holds)
    print(f"Real: {len(rest)} postures, scored on what follows their holds")
    model = trained(lesson)
    for posture, frames in rest.items():
        print(f"  {posture}: {share_right(model, posture, frames, TABLE_HZ):.1%} of {len(frames)}")
    kept = [share_right(model, each, clips[each], TABLE_HZ) for each in SHIPPED.postures if each in clips]
    print(f"  kept, on the frames that the shipped model was fitted to: {np.mean(kept):.1%}")


if __name__ == "__main__":
    simulated_lessons()
    if TABLE.exists():
        real_lesson(TABLE)
